package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
)

// eventsNamed selects the key and time of the event whose id is an SQL expression's value, or of
// each event, raw ones too, that was made from the upstream event with that id.
// One upstream event's events follow one another, and the first is its event_id.
func eventsNamed(id string) string {
	const some = `SELECT tenant, mode, seq, created_at FROM events WHERE `
	return some + `id = ` + id + `
		UNION ALL ` + some + `stripe_event_id = ` + id + ` AND raw IS NOT NULL
		UNION ALL SELECT e.*
			FROM (` + some + `id = (SELECT event_id FROM upstream_events WHERE id = ` + id + `) LIMIT 1) head,
			LATERAL (` + some + `(tenant, mode) = (head.tenant, head.mode) AND seq BETWEEN head.seq AND head.seq + 127
				AND (seq = head.seq OR stripe_event_id = ` + id + `) LIMIT 128) e
		LIMIT 256`
}

// EventRow is an event with where it came from and whose it is.
type EventRow struct {
	model.FoundEvent
	Tenant     tenants.Ref
	Source     tenants.Source
	Test       bool // it was sent to one webhook on request, and is in no replay
	ReceivedAt time.Time
	Data       EventData
}

func scanEventRow(row pgx.CollectableRow) (e EventRow, err error) {
	var raw tenants.RawEvents
	err = row.Scan(&e.ID, &e.Type, &e.CreatedAt, &e.ReceivedAt, &e.Tenant, &e.TenantID, &e.Mode,
		&e.StripeEventID, &raw, &e.Data, &e.Deliveries)
	if e.Test = e.Type == event.NotificationTest || e.StripeEventID == SampleOrigin; e.Test {
		e.StripeEventID = ""
	}
	e.Sale, e.Raw, e.Source = model.SaleOf(e.Data), raw != "", tenants.SourceOf(e.StripeEventID != "", raw)
	return e, err
}

// FindEvents reads the events in view that the ids name, newest first. An id may
// also be that of the upstream event that made some, or of a ledger entry.
func (q Queries) FindEvents(ctx context.Context, view View, ids []string, limit int) ([]EventRow, error) {
	return queryByIndex(ctx, q.db, "find events", scanEventRow, `
		SELECT e.id, e.type, e.created_at, e.received_at, e.tenant,
			(SELECT id FROM tenants WHERE ref = e.tenant), e.mode,
			coalesce(e.stripe_event_id, ''), coalesce(e.raw, ''), e.data,
			(SELECT coalesce(jsonb_object_agg(status, count), '{}') FROM (
				SELECT status, count(*)
				FROM (SELECT e.seq UNION SELECT (SELECT seq FROM events
						WHERE stripe_event_id = e.stripe_event_id AND tenant = e.tenant
							AND raw IS NOT NULL)) both_forms,
					LATERAL (SELECT ref AS webhook, seq FROM webhooks WHERE (tenant, mode) = (e.tenant, e.mode)) k,
					LATERAL (SELECT status FROM deliveries WHERE `+hasKey+` LIMIT 1) d
				GROUP BY status) counts)
		FROM (SELECT DISTINCT e.* FROM unnest($3::text[]) text,
				LATERAL (SELECT coalesce(min(event_id COLLATE "C"), text) FROM ledger WHERE id = text) given (id),
				LATERAL (`+eventsNamed("given.id")+`) e
			WHERE `+inView("e")+` ORDER BY e.created_at DESC, e.seq DESC LIMIT $4) found,
			LATERAL (SELECT * FROM events WHERE (tenant, mode, seq) = (found.tenant, found.mode, found.seq) LIMIT 1) e
		ORDER BY e.created_at DESC, e.seq DESC`, view.Tenant, view.Mode, ids, limit)
}

// FindTenants reads the tenants that own the account, or have the text in their id or name, those
// that it names whole first. A deleted one is found by its whole id.
func (q Queries) FindTenants(ctx context.Context, text string, limit int) ([]*TenantRow, error) {
	return many(ctx, q.db, "find tenants", scanTenantRow, selectTenants+`
		WHERE t.id = $1 OR t.deleted_at IS NULL AND (t.ref = (SELECT tenant FROM accounts WHERE id = $1)
			OR strpos(lower(t.id), lower($1)) > 0 OR strpos(lower(t.name), lower($1)) > 0)
		ORDER BY t.id <> $1, lower($1) NOT IN (lower(t.id), lower(t.name)), t.id LIMIT $2`, text, limit)
}
