package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// UpstreamStatus says what became of an event that Stripe sent. The values are a stored format.
type UpstreamStatus string

// The statuses of an upstream event.
const (
	Routed            UpstreamStatus = "routed"
	Unrouted          UpstreamStatus = "unrouted"
	Ignored           UpstreamStatus = "ignored"
	Untranslatable    UpstreamStatus = "untranslatable"
	UpstreamDismissed UpstreamStatus = "dismissed"
)

// UpstreamState is an upstream event's status with its reason.
type UpstreamState struct {
	Status UpstreamStatus
	Reason string
}

// NewUpstream is an upstream event to store.
type NewUpstream struct {
	UpstreamState
	Seq      int64
	ID       string
	Type     string
	Account  string
	Mode     tenants.Mode
	Created  time.Time
	Body     []byte // from SealBody
	Tenant   tenants.Ref
	WaitsFor string
	EventID  string
}

// upstreamStateColumns reads the parameters that upstreamStateArgs gives.
const upstreamStateColumns = `unnest($1::text[]) AS id, unnest($2::text[]) AS status, unnest($3::text[]) AS reason,
	nullif(unnest($4::integer[]), 0) AS tenant, nullif(unnest($5::text[]), '') AS waits_for, nullif(unnest($6::text[]), '') AS event_id`

func upstreamStateArgs(rows []NewUpstream) []any {
	return []any{
		column(rows, func(r *NewUpstream) string { return r.ID }),
		column(rows, func(r *NewUpstream) string { return string(r.Status) }),
		column(rows, func(r *NewUpstream) string { return r.Reason }),
		column(rows, func(r *NewUpstream) int32 { return int32(r.Tenant) }),
		column(rows, func(r *NewUpstream) string { return r.WaitsFor }),
		column(rows, func(r *NewUpstream) string { return r.EventID }),
	}
}

func queueNewUpstream(batch *pgx.Batch, now time.Time, rows []NewUpstream) {
	batch.Queue(`INSERT INTO upstream_events (id, status, reason, tenant, waits_for, event_id,
		                             received_at, seq, created_at, type, mode, account, body)
		SELECT `+upstreamStateColumns+`, $7, unnest($8::bigint[]), unnest($9::timestamptz[]),
		       unnest($10::text[]), unnest($11::text[]), unnest($12::text[]), unnest($13::bytea[])`,
		append(upstreamStateArgs(rows),
			now,
			column(rows, func(r *NewUpstream) int64 { return r.Seq }),
			column(rows, func(r *NewUpstream) time.Time { return r.Created }),
			column(rows, func(r *NewUpstream) string { return r.Type }),
			column(rows, func(r *NewUpstream) string { return string(r.Mode) }),
			column(rows, func(r *NewUpstream) string { return r.Account }),
			column(rows, func(r *NewUpstream) []byte { return r.Body }))...)
}

func queueRerouted(batch *pgx.Batch, _ time.Time, rows []NewUpstream) {
	batch.Queue(`UPDATE upstream_events u
		SET status = n.status, reason = n.reason, tenant = n.tenant, waits_for = n.waits_for, event_id = n.event_id
		FROM (SELECT `+upstreamStateColumns+`) n
		WHERE u.id = ANY (ARRAY[n.id]) AND CASE WHEN u.status <> 'routed' THEN true END`, upstreamStateArgs(rows)...)
}

// Releasable lists, oldest first for each thing awaited, the Stripe ids of
// unrouted events whose account is now linked or whose parent has now been seen.
// It steps from one awaited id to the next, however many events wait for each,
// starting after the given one, and says which was the last that gave an event.
func (s *Store) Releasable(ctx context.Context, after string, limit int) (ids []string, last string, err error) {
	var id string
	err = s.inHot(ctx, "find events to release", func(tx *hotTx) error {
		tx.next.Queue(`
			WITH RECURSIVE awaited(id) AS (
				(SELECT waits_for FROM upstream_events WHERE status = 'unrouted' AND waits_for > $2 ORDER BY waits_for LIMIT 1)
				UNION ALL
				SELECT (SELECT waits_for FROM upstream_events WHERE status = 'unrouted' AND waits_for > awaited.id ORDER BY waits_for LIMIT 1)
				FROM awaited WHERE id IS NOT NULL)
			SELECT waiting.id, awaited.id FROM awaited,
				LATERAL (SELECT NULL AS mode FROM accounts WHERE id = awaited.id
				         UNION ALL SELECT mode FROM objects WHERE id = awaited.id AND account = '' OFFSET 0) found,
				LATERAL (SELECT id FROM upstream_events
				         WHERE status = 'unrouted' AND waits_for = ANY (ARRAY[awaited.id]) AND mode = coalesce(found.mode, mode)
				         ORDER BY waits_for, seq LIMIT $1) waiting
			LIMIT $1`, limit, after).Query(eachRow(func() { ids = append(ids, id) }, &id, &last))
		return nil
	})
	return ids, last, err
}

// FirstAccount gives the account that a tenant has had longest, or "" if it has none.
func (q Queries) FirstAccount(ctx context.Context, tenant tenants.Ref) (string, error) {
	return one(ctx, q.db, "read the tenant's account", pgx.RowTo[string],
		`SELECT coalesce((SELECT id FROM accounts WHERE tenant = $1 ORDER BY linked_at, id LIMIT 1), '')`, tenant)
}
