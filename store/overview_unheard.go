package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// TenantsWithoutWebhook lists the tenants whose newest event has reached nobody: they have no webhook in its mode,
// and have not read their feed for a day.
func (q Queries) TenantsWithoutWebhook(ctx context.Context, view View, limit int) ([]string, error) {
	return queryByIndex(ctx, q.db, "list the tenants without a webhook", pgx.RowTo[string], `
		WITH unheard AS MATERIALIZED (
			SELECT t.id, t.ref, m.mode FROM tenants t, `+bothModes+` m (mode)
			WHERE $1::integer IN (0, t.ref) AND $2::relay_mode IN ('', m.mode) AND t.deleted_at IS NULL AND NOT EXISTS (
				SELECT FROM webhooks w WHERE (w.tenant, w.mode) = (t.ref, m.mode) AND w.deleted_at IS NULL)
		)
		SELECT DISTINCT u.id FROM unheard u, LATERAL (
			SELECT tenant, mode, seq, received_at FROM events WHERE (tenant, mode) = (u.ref, u.mode)
			ORDER BY seq DESC LIMIT 1) e
		WHERE NOT EXISTS (SELECT FROM feeds f WHERE (f.tenant, f.mode) = (u.ref, u.mode)
				AND f.read_at > least(e.received_at, relay_now() - interval '1 day'))
			AND NOT EXISTS (SELECT FROM delivered d WHERE `+deliveryOfEvent("e")+`)
		ORDER BY u.id LIMIT $3`, view.Tenant, view.Mode, limit)
}
