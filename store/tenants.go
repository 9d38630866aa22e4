package store

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
)

// tenantColumns reads, from tenants named t, what tenantFields receives.
const tenantColumns = `t.ref, t.id, t.name, t.alert_email, t.allowed_networks, t.deliver_from, t.raw_events,
	t.created_at, t.deleted_at, t.erased_at`

func tenantFields(t *tenants.Tenant) []any {
	return []any{&t.Ref, &t.ID, &t.Name, &t.AlertEmail, &t.AllowedNetworks, &t.DeliverFrom, &t.RawEvents, &t.CreatedAt,
		&t.DeletedAt, &t.ErasedAt}
}

// TenantRow is a tenant with its accounts.
type TenantRow struct {
	tenants.Tenant
	Accounts []string
}

const selectTenants = `SELECT ` + tenantColumns + `, ARRAY(SELECT id FROM accounts WHERE tenant = t.ref ORDER BY id)
	FROM tenants t `

func scanTenantRow(row pgx.CollectableRow) (*TenantRow, error) {
	var t TenantRow
	return &t, row.Scan(append(tenantFields(&t.Tenant), &t.Accounts)...)
}

// TenantByID reads a tenant, also a deleted one.
func (q Queries) TenantByID(ctx context.Context, id string) (*TenantRow, error) {
	return one(ctx, q.db, "read the tenant", scanTenantRow, selectTenants+`WHERE t.id = $1`, id)
}

// TenantByRef reads a tenant, also a deleted one.
func (q Queries) TenantByRef(ctx context.Context, ref tenants.Ref) (*TenantRow, error) {
	return one(ctx, q.db, "read the tenant", scanTenantRow, selectTenants+`WHERE t.ref = $1`, ref)
}

// LockTenantRow reads a tenant and keeps out its deletion, and other calls of
// this, until the transaction ends. Unlike ChangeRouting it does not hold up ingest.
func (tx *Tx) LockTenantRow(ctx context.Context, ref tenants.Ref) (*TenantRow, error) {
	return one(ctx, tx.db, "lock the tenant's row", scanTenantRow,
		selectTenants+`WHERE t.ref = $1 FOR NO KEY UPDATE`, ref)
}

// TenantLike reads the tenant, also a deleted one, whose id differs from this one by letter case at most.
func (q Queries) TenantLike(ctx context.Context, id string) (*TenantRow, error) {
	return one(ctx, q.db, "read the tenant", scanTenantRow,
		selectTenants+`WHERE lower(t.id) = lower($1 COLLATE "C") AND NOT t.case_twin`, id)
}

// Tenants lists tenants, newest first, by ref.
func (q Queries) Tenants(ctx context.Context, filter model.TenantFilter, page Page) ([]*TenantRow, error) {
	return many(ctx, q.db, "list tenants", scanTenantRow, selectTenants+`
		WHERE (t.deleted_at IS NOT NULL) = @deleted
			AND (@account = '' OR t.ref = (SELECT tenant FROM accounts WHERE id = @account))
			AND t.ref < @after::bigint ORDER BY t.ref DESC LIMIT @limit`,
		pgx.StrictNamedArgs{"deleted": filter.Deleted, "account": typed(filter.Account), "after": page.After.Seq,
			"limit": page.Limit})
}

// typed makes a filter's text, as a person typed it, fit to look up.
func typed(text string) string { return Storable(strings.TrimSpace(text)) }

// ReserveTenant makes an empty tenant. If the id was ever used, in any letter case, the error is ErrNotFound.
func (tx *Tx) ReserveTenant(ctx context.Context, id string) (*TenantRow, error) {
	return one(ctx, tx.db, "create the tenant", scanTenantRow,
		`INSERT INTO tenants AS t (id) VALUES ($1) ON CONFLICT DO NOTHING
		RETURNING `+tenantColumns+`, '{}'::text[]`, id)
}

// SaveTenant writes a tenant's settings.
func (tx *Tx) SaveTenant(ctx context.Context, t *tenants.Tenant) error {
	return perform(ctx, tx.db, "save the tenant", `
		UPDATE tenants SET name = $2, alert_email = $3, allowed_networks = coalesce($4::cidr[], '{}'),
			deliver_from = $5, raw_events = $6
		WHERE ref = $1`, t.Ref, t.Name, t.AlertEmail, t.AllowedNetworks, t.DeliverFrom, t.RawEvents)
}

// DeleteTenant marks a tenant and its webhooks deleted and revokes its keys. It
// gives the tasks that cancel its deliveries or, with erase, remove its rows.
func (tx *Tx) DeleteTenant(ctx context.Context, tenant tenants.Ref, erase bool) (tasks []int64, err error) {
	// First, so that a key being made is committed before the keys are revoked.
	if err := perform(ctx, tx.db, "delete the tenant",
		`UPDATE tenants SET deleted_at = coalesce(deleted_at, relay_now()) WHERE ref = $1`, tenant); err != nil {
		return nil, err
	}
	return many(ctx, tx.db, "delete the tenant's keys and webhooks", pgx.RowTo[int64], `
		WITH revoked AS (
			DELETE FROM api_keys WHERE tenant = $1
		), blanked AS (
			UPDATE tenants SET name = '', alert_email = '', allowed_networks = '{}',
				erased_at = coalesce(erased_at, relay_now())
			WHERE ref = $1 AND $2
		), deleted AS (
			UPDATE webhooks SET deleted_at = relay_now() WHERE tenant = $1 AND deleted_at IS NULL RETURNING ref
		), erasing AS (
			SELECT id FROM chores WHERE kind = 'erase' AND tenant = $1
		), planned AS (
			INSERT INTO chores (kind, tenant, webhook) SELECT 'cancel', $1, ref FROM deleted WHERE NOT $2
			UNION ALL SELECT 'erase', $1, 0 WHERE $2 AND NOT EXISTS (SELECT FROM erasing)
			RETURNING id
		)
		SELECT id FROM planned UNION ALL SELECT id FROM erasing WHERE $2`, tenant, erase)
}
