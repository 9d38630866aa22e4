package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
	"github.com/payezz/connect-relay/translate/balance"
	"github.com/payezz/connect-relay/translate/object"
)

// A step takes up to entriesPerStep of its account's entries, from up to entriesSearched of its tenant's.
const (
	entriesPerStep  = 500
	entriesSearched = 10_000
)

// Entries implements balance.Books.
func (r *BalanceReader) Entries(
	ctx context.Context, after int64,
) (_ []balance.Booked, through int64, more bool, _ error) {
	type stretch struct {
		Through int64
		More    bool
	}
	next, err := first(queryByIndex(ctx, r.q.db, "find the ledger's end", pgx.RowToStructByPos[stretch], `
		SELECT coalesce(max(seq), $3), count(*) = $4
		FROM (SELECT seq FROM ledger WHERE tenant = $1 AND mode = $2 AND seq > $3 ORDER BY seq LIMIT $4) next`,
		r.Tenant, r.Mode, after, entriesSearched))
	if err != nil || next.Through == after {
		return nil, after, false, err
	}
	scan := func(row pgx.CollectableRow) (e balance.Booked, err error) {
		err = scanEntry(row, &e.LedgerEntry, &pgtype.CompositeFields{&through, &e.Subject})
		return e, err
	}
	entries, err := queryByIndex(ctx, r.q.db, "follow the ledger", scan, `SELECT `+entryColumns+`, (seq, coalesce(
			(SELECT subject FROM ledger_matches WHERE (tenant, mode, seq) = ($1, $2, l.seq)),
			(SELECT subject FROM ledger_matches
			 WHERE (tenant, mode, seq) = ($1, $2, (SELECT seq FROM ledger WHERE id = l.corrects))), ''))
		FROM ledger l WHERE tenant = $1 AND mode = $2 AND seq > $3 AND seq <= $4 AND account_id = $5
		ORDER BY seq LIMIT $6`, r.Tenant, r.Mode, after, next.Through, r.Account, entriesPerStep)
	if len(entries) == entriesPerStep {
		return entries, through, true, err
	}
	return entries, next.Through, next.More, err
}

// EntriesByID implements balance.Books.
func (r *BalanceReader) EntriesByID(ctx context.Context, ids []string) ([]event.LedgerEntry, error) {
	return queryByIndex(ctx, r.q.db, "read ledger entries", func(row pgx.CollectableRow) (event.LedgerEntry, error) {
		e, err := scanNumberedEntry(row)
		return e.LedgerEntry, err
	}, `SELECT `+entryColumns+`, seq FROM ledger l WHERE id = ANY ($1)`, ids)
}

// Subjects implements balance.Books.
func (r *BalanceReader) Subjects(ctx context.Context, ids []string) ([]*balance.Subject, error) {
	return queryByIndex(ctx, r.q.db, "read subjects", func(row pgx.CollectableRow) (*balance.Subject, error) {
		var s balance.Subject
		var facts []byte
		if err := row.Scan(&s.ID, &s.DueAt, &s.NewsAt, &s.Holds, &facts); err != nil {
			return nil, err
		}
		err := json.Unmarshal(facts, &s)
		r.Damaged = r.Damaged || err != nil
		return &s, err
	}, `SELECT id, coalesce(due_at, 0), news_at, holds, facts
		FROM balance_subjects WHERE reader = $1 AND id = ANY ($2)`, r.ref, ids)
}

// Records implements balance.Books.
func (r *BalanceReader) Records(ctx context.Context, ids []string) ([]*object.Record, error) {
	records, err := r.q.records(ctx, ids)
	return slices.DeleteFunc(records, func(o *object.Record) bool {
		return o.Tenant != r.Tenant || o.Mode != r.Mode || o.Owner() != r.Account || o.Damaged
	}), err
}

// Events implements balance.Books.
func (r *BalanceReader) Events(ctx context.Context, ids []string) ([]event.Event, error) {
	type owned struct {
		event.Event
		tenant tenants.Ref
	}
	found, err := queryByIndex(ctx, r.q.db, "read events", func(row pgx.CollectableRow) (e owned, err error) {
		err = row.Scan(&e.ID, &e.Type, &e.CreatedAt, (*EventData)(&e.Data), &e.tenant)
		return e, err
	}, `SELECT id, type, created_at, data, tenant FROM events WHERE id = ANY ($1)`, ids)
	found = slices.DeleteFunc(found, func(e owned) bool { return e.tenant != r.Tenant })
	return column(found, func(e *owned) event.Event { return e.Event }), err
}

// Taken implements balance.Books.
func (r *BalanceReader) Taken(ctx context.Context, ids []string) ([]string, error) {
	holders, err := r.q.Holders(ctx, ids)
	return slices.Collect(maps.Keys(holders)), err
}

// Waiting implements balance.Books.
func (r *BalanceReader) Waiting(ctx context.Context, limit int) (q balance.Queue, err error) {
	const waiting = ` FROM balance_subjects WHERE reader = $1 AND due_at IS NOT NULL`
	scan := func(row pgx.CollectableRow) (d balance.Due, err error) {
		err = row.Scan(&d.ID, &d.At, &pgtype.CompositeFields{&q.Holds, &q.NewsAt})
		return d, err
	}
	due, err := queryByIndex(ctx, r.q.db, "read what waits", scan,
		`SELECT id, due_at, (SELECT (bool_or(holds), min(news_at))`+waiting+`)`+waiting+` ORDER BY due_at LIMIT $2`,
		r.ref, limit)
	q.First = due
	return q, err
}
