package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
)

// EventRow is an event with where it came from and whose it is.
type EventRow struct {
	ID            string
	Type          event.Type
	CreatedAt     time.Time
	ReceivedAt    time.Time
	TenantID      string
	Mode          tenants.Mode
	StripeEventID string
	Data          EventData
}

// FindEvents reads the events in view that the ids name, newest first. An id
// may also be that of the upstream event that made one, or of its ledger entry.
func (q Queries) FindEvents(ctx context.Context, view View, ids []string, limit int) ([]EventRow, error) {
	return walk(ctx, q.db, "find events", pgx.RowToStructByPos[EventRow], `
		SELECT e.id, e.type, e.created_at, e.received_at, (SELECT id FROM tenants WHERE ref = e.tenant), e.mode,
			coalesce(e.stripe_event_id, ''), e.data
		FROM events e
		WHERE e.id = ANY (ARRAY(
				SELECT coalesce((SELECT event_id FROM upstream_events WHERE id = given), (SELECT event_id COLLATE "C" FROM ledger WHERE id = given), given)
				FROM unnest($3::text[]) given))
			AND CASE WHEN `+inView("e")+` THEN true END
		ORDER BY e.created_at DESC, e.seq + 0 DESC LIMIT $4`, view.Tenant, view.Mode, ids, limit)
}

// FindTenants reads the tenants that own the account, or have the text in their id or name.
func (q Queries) FindTenants(ctx context.Context, text string, limit int) ([]*TenantRow, error) {
	return many(ctx, q.db, "find tenants", scanTenantRow, selectTenants+`
		WHERE t.deleted_at IS NULL AND (t.ref = (SELECT tenant FROM accounts WHERE id = $1)
			OR strpos(lower(t.id), lower($1)) > 0 OR strpos(lower(t.name), lower($1)) > 0)
		ORDER BY t.id <> $1, t.id LIMIT $2`, text, limit)
}

// Climb is where a delivery stands on its webhook's ladder.
type Climb struct {
	Ladder  tenants.Ladder // empty follows the relay's
	Spent   int            // rungs, while it is pending
	Paused  bool
	Deleted bool
}

// Climb reads where a delivery stands.
func (q Queries) Climb(ctx context.Context, seq int64, webhook tenants.WebhookRef) (Climb, error) {
	return one(ctx, q.db, "read the delivery's ladder", pgx.RowToStructByPos[Climb], `
		SELECT retry_ladder, coalesce((SELECT rung FROM queue WHERE webhook = $2 AND seq = $1), 0), NOT enabled, deleted_at IS NOT NULL
		FROM webhooks WHERE ref = $2`, seq, webhook)
}

// LatestEntries lists a ledger newest first, from before the entry with an id, or from its end if that is empty.
func (q Queries) LatestEntries(ctx context.Context, scope tenants.Scope, before string, limit int) ([]FeedRow[event.LedgerEntry], error) {
	return walk(ctx, q.db, "list the ledger", scanFeedEntry, selectLedger+ofScope+`
		AND seq < coalesce((SELECT seq FROM ledger WHERE id = $3), $4) ORDER BY tenant DESC, seq DESC LIMIT $5`,
		scope.Tenant, scope.Mode, before, Newest.Seq, limit)
}
