package store

import (
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// webhookColumns reads, from webhooks named w, what scanWebhook expects.
const webhookColumns = `w.ref, w.id, w.tenant, w.mode, w.url, w.format, w.api_version, w.events, w.retry_ladder,
	w.max_in_flight, w.enabled, w.private, w.overlap_ends_at, w.created_at, w.deleted_at`

func (q Queries) scanWebhook(row pgx.CollectableRow) (*tenants.Webhook, error) {
	var (
		w      tenants.Webhook
		sealed []byte
	)
	if err := row.Scan(&w.Ref, &w.ID, &w.Scope.Tenant, &w.Scope.Mode, &w.URL, &w.Format, &w.APIVersion, &w.Events, &w.Ladder,
		&w.MaxInFlight, &w.Enabled, &sealed, &w.OverlapEndsAt, &w.CreatedAt, &w.DeletedAt); err != nil {
		return nil, err
	}
	private, err := q.ring.Open(sealed, w.ID)
	if err != nil {
		return nil, while("open the secret of "+w.ID, err)
	}
	return &w, json.Unmarshal(private, &w.Private)
}
