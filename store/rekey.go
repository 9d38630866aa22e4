package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Bounds of one chunk of a rekey.
const (
	rekeyRows  = 500
	rekeyBytes = 8 << 20
)

// SealedColumn is a column of values that are encrypted for their row's id.
type SealedColumn struct {
	Name               string // of its values, for people
	table, key, column string
}

// SealedColumns lists all that is encrypted at rest.
func SealedColumns() []SealedColumn {
	return []SealedColumn{{"webhook secrets", "webhooks", "ref", "private"}, {"Stripe bodies", "upstream_events", "seq", "body"}}
}

// stale selects the rows whose value does not begin with the header $1.
func (c SealedColumn) stale() string {
	return ` FROM ` + c.table + ` WHERE substring(` + c.column + ` FOR length($1::bytea)) <> $1`
}

// CountStale counts the values that are not under the first key. It reads the whole table.
func (s *Store) CountStale(ctx context.Context, c SealedColumn) (int64, error) {
	return one(ctx, s.db, "count "+c.Name, pgx.RowTo[int64], `SELECT count(*)`+c.stale(), s.ring.Header())
}

// RekeyProgress is how far a rekey of one column has come. It starts as the zero value.
type RekeyProgress struct {
	Done       int64
	Unreadable int64 // values that no key opens, and that were left as they are
	after      int64
}

// Rekey encrypts a chunk of values again, under the first key, and reports whether more may be left.
func (s *Store) Rekey(ctx context.Context, c SealedColumn, progress *RekeyProgress) (more bool, err error) {
	// Outside the transaction, because the next stale row may be a long way on.
	keys, err := walk(ctx, s.db, "find "+c.Name, pgx.RowTo[int64], `
		SELECT key FROM (
			SELECT key, sum(size) OVER (ORDER BY key) - size AS before
			FROM (SELECT `+c.key+`::bigint AS key, length(`+c.column+`) AS size`+c.stale()+` AND `+c.key+` > $2::bigint
				ORDER BY `+c.key+` LIMIT $3) found
		) sized WHERE before < $4 ORDER BY key`, s.ring.Header(), progress.after, rekeyRows, rekeyBytes)
	if err != nil || len(keys) == 0 {
		return false, err
	}

	type row struct {
		Key   int64
		ID    string
		Value []byte
	}
	var locked, opened []row
	err = s.Tx(ctx, func(tx *Tx) error {
		if locked, err = walk(ctx, tx.db, "lock "+c.Name, pgx.RowToStructByPos[row], `SELECT `+c.key+`, id, `+c.column+` FROM `+c.table+`
			WHERE `+c.key+` = ANY ($1::bigint[]) ORDER BY `+c.key+` FOR NO KEY UPDATE`, keys); err != nil {
			return err
		}
		opened = nil
		for _, r := range locked {
			if plain, err := s.ring.Open(r.Value, r.ID); err == nil {
				opened = append(opened, row{r.Key, r.ID, s.ring.Seal(plain, r.ID)})
			}
		}
		_, err := exec(ctx, tx.db, "write "+c.Name, `UPDATE `+c.table+` SET `+c.column+` = v.value
			FROM unnest($1::bigint[], $2::bytea[]) v (key, value) WHERE `+c.key+` = v.key`,
			column(opened, func(r *row) int64 { return r.Key }), column(opened, func(r *row) []byte { return r.Value }))
		return err
	})
	if err != nil {
		return false, err
	}
	progress.Done += int64(len(opened))
	progress.Unreadable += int64(len(locked) - len(opened))
	progress.after = keys[len(keys)-1]
	return true, nil
}
