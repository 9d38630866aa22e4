package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// FailedWebhook is a webhook that has dead deliveries.
type FailedWebhook struct {
	Position // of the newest
	ID       string
}

// FailedWebhooks lists the webhooks in view that have dead deliveries, by their newest. An id, if given, picks one.
func (q Queries) FailedWebhooks(ctx context.Context, view View, id string, page Page) ([]FailedWebhook, error) {
	return walk(ctx, q.db, "list the webhooks with failures", pgx.RowToStructByPos[FailedWebhook], `
		SELECT head.seq, w.ref, w.id FROM webhooks w, LATERAL (SELECT seq FROM `+deadOfWebhook+` LIMIT 1) head
		WHERE `+standingInView+` AND ($3::text = '' OR w.id = $3) AND (head.seq, w.ref) < ($4::bigint, $5::integer)
		ORDER BY head.seq DESC, w.ref DESC LIMIT $6`, view.Tenant, view.Mode, id, page.After.Seq, page.After.Webhook, page.Limit)
}

// CauseRow is the dead deliveries to one webhook whose last attempts failed in the same way.
type CauseRow struct {
	WebhookID string
	Cause     string
	Count     int
	FirstAt   time.Time
	LastAt    time.Time

	// Of the newest.
	EventID  string
	Error    string
	Response []byte
}

// Causes groups each webhook's newest dead deliveries, up to the limit. The largest groups come first.
func (q Queries) Causes(ctx context.Context, webhookIDs []string, limit int) ([]CauseRow, error) {
	return walk(ctx, q.db, "group the failures", pgx.RowToStructByPos[CauseRow], `
		SELECT w.id, g.cause, g.count, g.first_at, g.last_at, (SELECT id FROM events WHERE seq = g.seq), coalesce(d.error, ''), d.response
		FROM webhooks w,
			LATERAL (SELECT cause, count(*), min(at) AS first_at, max(at) AS last_at, max(seq) AS seq
				FROM (SELECT coalesce(cause, '') AS cause, coalesce(attempted_at, created_at) AS at, seq FROM `+deadOfWebhook+` LIMIT $2) newest
				GROUP BY cause) g,
			LATERAL (SELECT error, response FROM deliveries WHERE seq = g.seq AND webhook = w.ref OFFSET 0) d
		WHERE w.id = ANY ($1) ORDER BY g.count DESC, g.cause`, webhookIDs, limit)
}

// DeadRef is a dead delivery with the cause of its last attempt's failure.
type DeadRef struct {
	DeliveryRef
	Cause string
}

// DeadRefs gives a chunk of a webhook's dead deliveries, in the order of seq.
func (q Queries) DeadRefs(ctx context.Context, webhook tenants.WebhookRef, after int64, limit int) ([]DeadRef, error) {
	return walk(ctx, q.db, "select dead deliveries", pgx.RowToStructByPos[DeadRef], `
		SELECT webhook, seq, created_at, coalesce(cause, '') FROM deliveries
		WHERE setback = ANY ('{dead}') AND setback IS NOT NULL AND webhook = $1 AND seq > $2
		ORDER BY setback, seq LIMIT $3`, webhook, after, limit)
}
