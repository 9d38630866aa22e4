package store

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/payezz/connect-relay/tenants"
)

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
	return `($1::integer = 0 OR ` + table + `.tenant = $1) AND ($2::text = '' OR ` + table + `.mode = $2)`
}

// indexesOnly leaves the planner nothing but index walks and nested loops for
// the rest of the transaction. Without statistics, or with skewed ones, it
// would sometimes read and sort a whole table for one page.
//
// The statements that rely on it also write "x = ANY (ARRAY[$1]) ORDER BY x, seq"
// where "x = $1 ORDER BY seq" would do. That leaves one index which gives the
// order, so the planner cannot walk the primary key and filter it.
const indexesOnly = `SELECT set_config('jit', 'off', true), ` + indexesOnlySettings

const indexesOnlySettings = `set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
	set_config('enable_sort', 'off', true), set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true)`

// walk is many under indexesOnly, in one round trip.
func walk[T any](ctx context.Context, db conn, doing string, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	var (
		batch  pgx.Batch
		values []T
	)
	batch.Queue(indexesOnly)
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		values, err = pgx.CollectRows(rows, scan)
		return err
	})
	err := db.SendBatch(ctx, &batch).Close()
	return values, while(doing, err)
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
		errors.Is(err, context.Canceled)
}
