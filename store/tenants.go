package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// tenantColumns reads, from tenants named t, what tenantFields receives.
const tenantColumns = `t.ref, t.id, t.name, t.alert_email, t.allowed_networks, t.deliver_from, t.created_at, t.deleted_at`

func tenantFields(t *tenants.Tenant) []any {
	return []any{&t.Ref, &t.ID, &t.Name, &t.AlertEmail, &t.AllowedNetworks, &t.DeliverFrom, &t.CreatedAt, &t.DeletedAt}
}

// TenantRow is a tenant with its accounts.
type TenantRow struct {
	tenants.Tenant
	Accounts []string
}

const selectTenants = `SELECT ` + tenantColumns + `, ARRAY(SELECT id FROM accounts WHERE tenant = t.ref ORDER BY id) FROM tenants t `

func scanTenantRow(row pgx.CollectableRow) (*TenantRow, error) {
	var t TenantRow
	return &t, row.Scan(append(tenantFields(&t.Tenant), &t.Accounts)...)
}

// TenantByID reads a tenant, also a deleted one.
func (q Queries) TenantByID(ctx context.Context, id string) (*TenantRow, error) {
	return one(ctx, q.db, "read the tenant", scanTenantRow, selectTenants+`WHERE t.id = $1`, id)
}

// Tenants lists the tenants that are not deleted, newest first, by ref.
func (q Queries) Tenants(ctx context.Context, page Page) ([]*TenantRow, error) {
	return many(ctx, q.db, "list tenants", scanTenantRow,
		selectTenants+`WHERE t.deleted_at IS NULL AND t.ref < $1::bigint ORDER BY t.ref DESC LIMIT $2`, page.After.Seq, page.Limit)
}

// ReserveTenant makes an empty tenant. If the id was ever used, the error is ErrNotFound.
func (tx *Tx) ReserveTenant(ctx context.Context, id string) (*TenantRow, error) {
	return one(ctx, tx.db, "create the tenant", scanTenantRow,
		`INSERT INTO tenants AS t (id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING `+tenantColumns+`, '{}'::text[]`, id)
}

// SaveTenant writes a tenant's settings.
func (tx *Tx) SaveTenant(ctx context.Context, t *tenants.Tenant) error {
	_, err := exec(ctx, tx.db, "save the tenant", `
		UPDATE tenants SET name = $2, alert_email = $3, allowed_networks = coalesce($4::cidr[], '{}'), deliver_from = $5
		WHERE ref = $1`, t.Ref, t.Name, t.AlertEmail, t.AllowedNetworks, t.DeliverFrom)
	return err
}

// DeleteTenant marks a tenant deleted and revokes its keys.
func (tx *Tx) DeleteTenant(ctx context.Context, tenant tenants.Ref) error {
	_, err := exec(ctx, tx.db, "delete the tenant", `
		WITH revoked AS (DELETE FROM api_keys WHERE tenant = $1)
		UPDATE tenants SET deleted_at = relay_now() WHERE ref = $1 AND deleted_at IS NULL`, tenant)
	return err
}

// Link is an account and the id of its tenant.
type Link struct{ Account, TenantID string }

// LinkAccounts gives a tenant the accounts that are free or a deleted tenant's.
// It returns those that another tenant owns. The accounts must be distinct.
func (tx *Tx) LinkAccounts(ctx context.Context, tenant tenants.Ref, accounts []string) ([]Link, error) {
	if _, err := exec(ctx, tx.db, "link accounts", `
		INSERT INTO accounts AS a (id, tenant) SELECT unnest($2::text[]), $1
		ON CONFLICT (id) DO UPDATE SET tenant = $1, linked_at = DEFAULT
		WHERE (SELECT deleted_at FROM tenants WHERE ref = a.tenant) IS NOT NULL`, tenant, accounts); err != nil {
		return nil, err
	}
	return many(ctx, tx.db, "read the accounts' owners", pgx.RowToStructByPos[Link], `
		SELECT a.id, t.id FROM accounts a JOIN tenants t ON t.ref = a.tenant
		WHERE a.id = ANY ($2) AND a.tenant <> $1 ORDER BY a.id`, tenant, accounts)
}

// UnlinkAccounts takes from a tenant every account but those to keep.
func (tx *Tx) UnlinkAccounts(ctx context.Context, tenant tenants.Ref, keep []string) error {
	_, err := exec(ctx, tx.db, "unlink accounts",
		`DELETE FROM accounts WHERE tenant = $1 AND id <> ALL (coalesce($2::text[], '{}'))`, tenant, keep)
	return err
}
