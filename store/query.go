package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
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
func many[T any](ctx context.Context, db conn, doing string, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, _ := db.Query(ctx, sql, args...) // rows carries the error too
	values, err := pgx.CollectRows(rows, scan)
	return values, while(doing, err)
}

// exec runs a statement and counts the rows that it changed.
func exec(ctx context.Context, db conn, doing, sql string, args ...any) (int64, error) {
	tag, err := db.Exec(ctx, sql, args...)
	return tag.RowsAffected(), while(doing, err)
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
