package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// UpstreamRow is an event as Stripe sent it, and what became of it.
type UpstreamRow struct {
	Seq        int64
	ID         string
	Type       string
	Mode       tenants.Mode
	Account    string
	Tenant     tenants.Ref
	TenantID   string
	Status     UpstreamStatus
	Reason     string
	WaitsFor   string
	EventID    string
	CreatedAt  time.Time
	ReceivedAt time.Time
}

// UpstreamFilter selects upstream events. An empty field selects all.
type UpstreamFilter struct {
	View
	Status  UpstreamStatus
	Account string
}

const selectUpstream = `SELECT u.seq, u.id, u.type, u.mode, u.account, coalesce(u.tenant, 0),
	coalesce((SELECT id FROM tenants WHERE ref = u.tenant), ''), u.status, u.reason,
	CASE WHEN u.status = 'unrouted' THEN coalesce(u.waits_for, '') ELSE '' END, coalesce(u.event_id, ''), u.created_at, u.received_at FROM upstream_events u WHERE `

// UpstreamEvents lists upstream events, newest first, by seq.
func (q Queries) UpstreamEvents(ctx context.Context, f UpstreamFilter, page Page) ([]UpstreamRow, error) {
	index := `ORDER BY u.seq DESC`
	switch {
	case f.Account != "":
		index = `AND u.account = ANY (ARRAY[$4::text]) ORDER BY u.account DESC, u.seq DESC`
	case f.Status != "" && f.Status != Routed:
		index = `AND u.status = ANY (ARRAY[$3::text]) AND u.status <> 'routed' ORDER BY u.status DESC, u.seq DESC`
	}
	return walk(ctx, q.db, "list upstream events", pgx.RowToStructByPos[UpstreamRow],
		selectUpstream+inView("u")+` AND $3::text IN ('', u.status) AND $4::text IN ('', u.account) AND u.seq < $5 `+index+` LIMIT $6`,
		f.Tenant, f.Mode, f.Status, f.Account, page.After.Seq, page.Limit)
}

// UpstreamByID reads an upstream event by Stripe's id.
func (q Queries) UpstreamByID(ctx context.Context, id string) (UpstreamRow, error) {
	return one(ctx, q.db, "read the upstream event", pgx.RowToStructByPos[UpstreamRow], selectUpstream+`u.id = $1`, id)
}

// DismissUpstream takes an unrouted or untranslatable event off the list of what waits, and reports whether it was one.
func (tx *Tx) DismissUpstream(ctx context.Context, id string) (bool, error) {
	changed, err := exec(ctx, tx.db, "dismiss the upstream event", `
		UPDATE upstream_events SET status = 'dismissed'
		WHERE id = $1 AND CASE WHEN status IN ('unrouted', 'untranslatable') THEN true END`, id)
	return changed > 0, err
}
