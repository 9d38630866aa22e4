package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/payezz/connect-relay/tenants"
)

// one runs a query for a single row. With no row, the error is ErrNotFound.
func one[T any](ctx context.Context, db conn, doing string, scan pgx.RowToFunc[T], sql string, args ...any) (T, error) {
	rows, _ := db.Query(ctx, sql, args...) // rows carries the error too
	value, err := pgx.CollectOneRow(rows, scan)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNotFound
	}
	return value, while(doing, err)
}

// many runs a query and collects its rows.
func many[T any](
	ctx context.Context, db conn, doing string, scan pgx.RowToFunc[T], sql string, args ...any,
) ([]T, error) {
	rows, _ := db.Query(ctx, sql, args...) // rows carries the error too
	values, err := pgx.CollectRows(rows, scan)
	return values, while(doing, err)
}

// exec runs a statement and counts the rows that it changed.
func exec(ctx context.Context, db conn, doing, sql string, args ...any) (int64, error) {
	tag, err := db.Exec(ctx, sql, args...)
	return tag.RowsAffected(), while(doing, err)
}

// perform is exec for a statement whose count does not matter.
func perform(ctx context.Context, db conn, doing, sql string, args ...any) error {
	_, err := exec(ctx, db, doing, sql, args...)
	return err
}

// countUpTo is SQL that counts the rows of a table, or of what follows FROM, and stops at a limit.
func countUpTo(from, limit string) string {
	return `(SELECT count(*) FROM (SELECT FROM ` + from + ` LIMIT ` + limit + `) capped)`
}

// column picks one field of every row, as an array parameter for unnest.
func column[R, T any](rows []R, field func(*R) T) pgtype.FlatArray[T] {
	values := make([]T, len(rows))
	for i := range rows {
		values[i] = field(&rows[i])
	}
	return values
}

// while says what was being done when err happened. It keeps nil.
func while(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// first gives the only row of a result, or ErrNotFound.
func first[T any](rows []T, err error) (row T, _ error) {
	if err != nil {
		return row, err
	}
	if len(rows) == 0 {
		return row, ErrNotFound
	}
	return rows[0], nil
}

// Storable turns what PostgreSQL would refuse in text into U+FFFD, which no id holds, so a look-up finds nothing.
func Storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Position is a row's place in a list. Each list uses the fields that it is ordered by.
type Position struct {
	Seq     int64              `json:"s,omitempty"`
	Webhook tenants.WebhookRef `json:"w,omitempty"`
}

// Newest comes before every row of a list that runs newest first.
var Newest = Position{Seq: 1 << 62}

// Page asks for the rows that follow a position.
type Page struct {
	After Position
	Limit int
}

// View is the rows that a caller may see. A zero field does not narrow it.
type View tenants.Scope

// inView is the condition that a row of the named table is within the View passed as $1 and $2.
func inView(table string) string {
	return `($1::integer = 0 OR ` + table + `.tenant = $1) AND ($2::relay_mode = '' OR ` + table + `.mode = $2)`
}

const (
	// bothModes is a table of the two modes.
	bothModes = `unnest('{live,test}'::relay_mode[])`
	// modesAsked is an array of the mode $1, or of both if that is empty.
	modesAsked = `CASE $1::relay_mode WHEN '' THEN '{live,test}' ELSE ARRAY[$1] END`
)

// filterToView is inView for rows that another condition finds. No index can be chosen for it.
func filterToView(table string) string { return `CASE WHEN ` + inView(table) + ` THEN true END` }

// ErrNotFound means that the row asked for does not exist.
var ErrNotFound = errors.New("not found")

// Unavailable reports whether an error means that the database is away or
// overloaded, so that the same call may work later.
func Unavailable(err error) bool {
	if _, refused := errors.AsType[*pgconn.ConnectError](err); refused {
		return true
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connection, transaction state (read-only, idle), rollback, resources, lock timeout, shutdown, I/O.
		return strings.Contains("08 25 40 53 55 57 58", pgErr.Code[:2])
	}
	_, network := errors.AsType[net.Error](err) // deadlines too
	return network || pgconn.SafeToRetry(err) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) ||
		errors.Is(err, context.Canceled) || errors.Is(err, ErrOutdated)
}

// IsRefusal reports whether the database refused the values in a statement,
// and not the work as such: the same work without them may succeed.
func IsRefusal(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	// The classes are data exception, integrity violation and program limit exceeded.
	return ok && slices.Contains([]string{"22", "23", "54"}, pgErr.Code[:2]) || errors.Is(err, errTooManyRows)
}

// PostgreSQL's error codes.
const (
	uniqueViolation  = "23505"
	deadlockDetected = "40P01"
)

func hasCode(err error, code string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == code
}
