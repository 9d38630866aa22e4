package store

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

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
		errors.Is(err, context.Canceled)
}

// IsRefusal reports whether the database refused the values in a statement,
// and not the work as such: the same work without them may succeed.
func IsRefusal(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	// The classes are data exception, integrity violation and program limit exceeded.
	return ok && slices.Contains([]string{"22", "23", "54"}, pgErr.Code[:2])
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
