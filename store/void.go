package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// UpstreamLink gives the link that an upstream event names.
func (q Queries) UpstreamLink(ctx context.Context, seq int64) (LinkRef, error) {
	return one(ctx, q.db, "read the upstream event's link", pgx.RowTo[LinkRef],
		`SELECT coalesce(link, 0) FROM upstream_events WHERE seq = $1`, seq)
}

// VoidUpstream removes an upstream event, so that Stripe's own can come under its id. Others, which
// came to something else because of it, are routed again.
func (tx *Tx) VoidUpstream(ctx context.Context, seq int64, again []int64) error {
	return perform(ctx, tx.db, "void the upstream event", `
		WITH gone AS (DELETE FROM upstream_events WHERE seq = $1), reopened AS (
			UPDATE upstream_events SET status = 'unrouted', reason = 'a forged event was in its way', event_id = NULL
			WHERE seq = ANY ($2) RETURNING seq
		)
		INSERT INTO upstream_waits (seq, object_id, needs_owner, due) SELECT seq, '', false, true FROM reopened
		ON CONFLICT DO NOTHING`, seq, again)
}
