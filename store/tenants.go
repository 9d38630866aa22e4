package store

import "github.com/payezz/connect-relay/tenants"

// tenantColumns reads, from tenants named t, what tenantFields receives.
const tenantColumns = `t.ref, t.id, t.name, t.alert_email, t.allowed_networks, t.deliver_from, t.created_at, t.deleted_at`

func tenantFields(t *tenants.Tenant) []any {
	return []any{&t.Ref, &t.ID, &t.Name, &t.AlertEmail, &t.AllowedNetworks, &t.DeliverFrom, &t.CreatedAt, &t.DeletedAt}
}
