package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
	"github.com/payezz/connect-relay/translate/object"
)

// HoldAccount sets or ends the wait of an account's events for its move. Every replica obeys it from the commit.
func (tx *Tx) HoldAccount(ctx context.Context, account string, to tenants.Ref, held bool) error {
	owners, err := many(ctx, tx.db, "list the account's tenants", pgx.RowTo[tenants.Ref],
		`SELECT tenant FROM links WHERE account = $1 UNION SELECT $2 ORDER BY 1`, account, to)
	if err != nil {
		return err
	}
	for _, owner := range owners {
		if err := tx.ChangeRouting(ctx, owner); err != nil {
			return err
		}
	}
	return perform(ctx, tx.db, "hold the account", `UPDATE links SET moving = $2 WHERE account = $1`, account, held)
}

// HandOver records that a link's time from a moment on was rightly that of its account's present link.
func (tx *Tx) HandOver(ctx context.Context, from Link, since time.Time) error {
	return perform(ctx, tx.db, "correct the links", `
		WITH shortened AS (
			UPDATE links SET ended_at = $3 WHERE id = $1 AND ended_at > $3 RETURNING released, started_at
		)
		UPDATE links l SET started_at = least(l.started_at, $3),
			released = l.released OR s.released AND s.started_at = $3
		FROM shortened s WHERE account = $2 AND ended_at IS NULL`, from.Ref, from.Account, since)
}

// PlanMove gives the task of a move to the account's present link, which it holds from now on.
func (tx *Tx) PlanMove(ctx context.Context, account string, detail []byte) (task int64, err error) {
	return one(ctx, tx.db, "plan the move", pgx.RowTo[int64], `
		WITH target AS (
			UPDATE links SET moving = true, moved_events = 0, moved_entries = 0
			WHERE account = $1 AND ended_at IS NULL RETURNING tenant
		)
		INSERT INTO chores (kind, tenant, webhook, account, detail) SELECT 'move', tenant, 0, $1, $2 FROM target
		RETURNING id`, account, detail)
}

// CountMoved adds to what a move has given an account's present link.
func (tx *Tx) CountMoved(ctx context.Context, account string, events, entries int) error {
	return perform(ctx, tx.db, "count what is moved", `
		UPDATE links SET moved_events = moved_events + $2, moved_entries = moved_entries + $3
		WHERE account = $1 AND ended_at IS NULL`, account, events, entries)
}

// LinkChunk asks for some of the rows that a link may have routed, oldest first.
type LinkChunk struct {
	Link Link
	// Unlisted is a mode for the tenant's rows from before Link.ListedFrom, and empty for those that name the link.
	Unlisted tenants.Mode
	AfterSeq int64
	AfterID  string
	Limit    int
}

// LinkRow is what a move asks of each row of a chunk.
type LinkRow struct {
	Seq     int64
	Link    LinkRef
	Mode    tenants.Mode
	Created time.Time // when Stripe created the event that it follows from
}

// linkRows reads a chunk of a table, as l. tenant is the first column of the table's index by tenant.
func linkRows[T any](
	ctx context.Context, q Queries, c LinkChunk, table, tenant, columns string, scan pgx.RowToFunc[T],
) ([]T, error) {
	next := `link IS NOT NULL AND (link, seq) > (@link, @after) ORDER BY link, seq LIMIT @limit) l WHERE link = @link`
	if c.Unlisted != "" {
		key := tenant + `, mode, seq`
		next = `(` + key + `) > (@tenant, @mode, @after) ORDER BY ` + key + ` LIMIT @limit) l
			WHERE tenant = @tenant AND mode = @mode AND seq < @listed_from`
	}
	return queryByIndex(ctx, q.db, "select "+table+" to move", scan,
		`SELECT `+columns+` FROM (SELECT * FROM `+table+` WHERE `+next, pgx.NamedArgs{
			"link": c.Link.Ref, "tenant": c.Link.Tenant, "mode": c.Unlisted, "listed_from": c.Link.ListedFrom,
			"after": c.AfterSeq, "limit": c.Limit,
		})
}

// createdByStripe is the time of the upstream event that an event was made from, or else its own.
func createdByStripe(event string) string {
	return `coalesce((SELECT created_at FROM upstream_events WHERE id = ` + event + `.stripe_event_id), ` +
		event + `.created_at)`
}

// LinkEntry is a ledger entry that a link may have routed.
type LinkEntry struct {
	LinkRow
	event.LedgerEntry
	EventKept bool
}

// LinkEntries reads a chunk of entries.
func (q Queries) LinkEntries(ctx context.Context, c LinkChunk) ([]LinkEntry, error) {
	announced := `(SELECT ` + createdByStripe("e") + ` FROM events e WHERE id = l.event_id COLLATE "C")`
	return linkRows(ctx, q, c, "ledger", "tenant", entryColumns+`, (seq, coalesce(link, 0), mode::text, `+announced+`)`,
		func(row pgx.CollectableRow) (e LinkEntry, err error) {
			var at pgtype.Timestamptz
			err = scanEntry(row, &e.LedgerEntry, &pgtype.CompositeFields{&e.Seq, &e.Link, &e.Mode, &at})
			e.Created, e.EventKept = e.CreatedAt, at.Valid
			if e.EventKept {
				e.Created = at.Time
			}
			return e, err
		})
}

// LinkEvent is an event that a link may have routed.
type LinkEvent struct {
	LinkRow
	event.Event
	StripeEventID string
	InFeed        bool // it is neither raw nor a test
}

// LinkEvents reads a chunk of events.
func (q Queries) LinkEvents(ctx context.Context, c LinkChunk) ([]LinkEvent, error) {
	return linkRows(ctx, q, c, "events", "tenant", `seq, coalesce(link, 0), mode, `+createdByStripe("l")+`,
			id, type, created_at, data, coalesce(stripe_event_id, ''), `+inFeed,
		func(row pgx.CollectableRow) (e LinkEvent, err error) {
			err = row.Scan(&e.Seq, &e.Link, &e.Mode, &e.Created,
				&e.ID, &e.Type, &e.CreatedAt, (*EventData)(&e.Data), &e.StripeEventID, &e.InFeed)
			return e, err
		})
}

// LinkUpstream is an upstream event that a link may have routed.
type LinkUpstream struct {
	LinkRow
	ID, Type, Account, EventID string
	Reason                     string
}

// LinkUpstreamEvents reads a chunk of upstream events.
func (q Queries) LinkUpstreamEvents(ctx context.Context, c LinkChunk) ([]LinkUpstream, error) {
	return linkRows(ctx, q, c, "upstream_events", "coalesce(tenant, 0)",
		`seq, coalesce(link, 0), mode, created_at, id, type, account, coalesce(event_id, ''), reason`,
		pgx.RowToStructByPos[LinkUpstream])
}

// LinkObjects reads a chunk of records, by id. The unlisted ones of both modes come together.
func (q Queries) LinkObjects(ctx context.Context, c LinkChunk) ([]*object.Record, error) {
	link := int32(c.Link.Ref)
	if c.Unlisted != "" {
		link = -int32(c.Link.Tenant)
	}
	return queryByIndex(ctx, q.db, "select records to move", scanObject, `SELECT `+objectColumns+` FROM (
			SELECT * FROM objects WHERE tenant > 0 AND (`+objectsLink+`, id) > ($1, $2)
			ORDER BY `+objectsLink+`, id LIMIT $3) o
		WHERE `+objectsLink+` = $1`, link, c.AfterID, c.Limit)
}

// Holders gives the tenant of each event and ledger entry that has one of the ids.
func (q Queries) Holders(ctx context.Context, ids []string) (map[string]tenants.Ref, error) {
	holders := map[string]tenants.Ref{}
	_, err := queryByIndex(ctx, q.db, "look for copies", func(row pgx.CollectableRow) (id string, err error) {
		var tenant tenants.Ref
		err = row.Scan(&id, &tenant)
		holders[id] = tenant
		return id, err
	}, `SELECT id, tenant FROM events WHERE id = ANY ($1)
		UNION ALL SELECT id, tenant FROM ledger WHERE id = ANY ($1)`, ids)
	return holders, err
}

// WithdrawEvents removes a tenant's events with their deliveries, so that no feed, replay or backfill
// gives them to it again. Call it after LockHistory.
func (tx *Tx) WithdrawEvents(ctx context.Context, tenant tenants.Ref, ids []string) error {
	seqs, err := queryByIndex(ctx, tx.db, "find events to withdraw", pgx.RowTo[int64],
		`SELECT seq FROM events WHERE id = ANY ($1)`, ids)
	if err != nil || len(seqs) == 0 {
		return err
	}
	if err := tx.DeleteDeliveriesOf(ctx, tenant, seqs); err != nil {
		return err
	}
	return perform(ctx, tx.db, "withdraw events", `DELETE FROM events WHERE id = ANY ($1)`, ids)
}

// MovedUpstream is what changes in an upstream event that goes to another tenant.
type MovedUpstream struct {
	Seq     int64
	EventID string
	Again   bool // it is to be routed again once the move has ended
}

// MoveUpstream gives upstream events of an account to the tenant of a route.
func (tx *Tx) MoveUpstream(ctx context.Context, account string, to *Route, rows []MovedUpstream) error {
	return perform(ctx, tx.db, "move upstream events", `
		UPDATE upstream_events u SET tenant = $4, link = nullif($5, 0), event_id = nullif(m.event_id, ''),
			awaits_link = m.again, waits_for = CASE WHEN m.again THEN $6 ELSE waits_for END
		FROM unnest($1::bigint[], $2::text[], $3::boolean[]) m (seq, event_id, again)
		WHERE u.seq = ANY ($1) AND u.seq = m.seq`,
		column(rows, func(r *MovedUpstream) int64 { return r.Seq }),
		column(rows, func(r *MovedUpstream) string { return r.EventID }),
		column(rows, func(r *MovedUpstream) bool { return r.Again }),
		to.Tenant.Ref, to.Listing(account), account)
}
