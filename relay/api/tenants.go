package api

import (
	"context"
	"net/http"

	"github.com/payezz/connect-relay/relay/manage"
)

type tenantToDelete struct {
	PathID
	Erase bool `query:"erase" doc:"Also remove its events, ledger, look-ups and deliveries, for good."`
	Body  *TenantDeletion
}

// TenantDeletion is the query's option, for a client that puts it in the body.
type TenantDeletion struct {
	Erase bool `json:"erase,omitempty" doc:"The same as in the query."`
}

type accountOfTenant struct {
	PathID
	Account string `path:"account"`
}

type keyOfTenant struct {
	PathID
	KeyID string `path:"key_id"`
}

func (f *face) tenantRoutes() {
	m := f.manage
	withBody(f, route{
		pattern: "POST /v1/tenants", id: "createTenant", summary: "Create a tenant", operator: true, status: http.StatusCreated,
	}, m.CreateTenant)
	withQuery(f, route{pattern: "GET /v1/tenants", id: "listTenants", summary: "List tenants", operator: true}, m.Tenants)
	withID(f, route{pattern: "GET /v1/tenants/{id}", id: "getTenant", summary: "Read a tenant", operator: true}, m.Tenant)
	withIDAndBody(f, route{pattern: "PATCH /v1/tenants/{id}", id: "updateTenant", summary: "Change a tenant", operator: true}, m.UpdateTenant)
	handle(f, route{
		pattern: "DELETE /v1/tenants/{id}", id: "deleteTenant", summary: "Delete or erase a tenant",
		operator: true, status: http.StatusNoContent, also: http.StatusAccepted,
	}, func(ctx context.Context, c manage.Caller, in *tenantToDelete) (*noContent, error) {
		return deleted(m.DeleteTenant(ctx, c, in.ID, in.Erase || in.Body != nil && in.Body.Erase))
	})

	handle(f, route{pattern: "PUT /v1/tenants/{id}/accounts/{account}", id: "linkAccount", summary: "Link a Stripe account", operator: true},
		func(ctx context.Context, c manage.Caller, in *accountOfTenant) (*answer[manage.Tenant], error) {
			return reply(m.LinkAccount(ctx, c, in.ID, in.Account))
		})
	handle(f, route{pattern: "DELETE /v1/tenants/{id}/accounts/{account}", id: "unlinkAccount", summary: "Unlink a Stripe account", operator: true},
		func(ctx context.Context, c manage.Caller, in *accountOfTenant) (*answer[manage.Tenant], error) {
			return reply(m.UnlinkAccount(ctx, c, in.ID, in.Account))
		})

	withIDAndBody(f, route{
		pattern: "POST /v1/tenants/{id}/keys", id: "createKey", summary: "Make a tenant key", operator: true, status: http.StatusCreated,
	}, m.CreateKey)
	withIDAndPaging(f, route{pattern: "GET /v1/tenants/{id}/keys", id: "listKeys", summary: "List a tenant's keys", operator: true}, m.Keys)
	handle(f, route{
		pattern: "DELETE /v1/tenants/{id}/keys/{key_id}", id: "revokeKey", summary: "Revoke a key", operator: true, status: http.StatusNoContent,
	}, func(ctx context.Context, c manage.Caller, in *keyOfTenant) (*noContent, error) {
		return &noContent{}, m.RevokeKey(ctx, c, in.ID, in.KeyID)
	})

	withIDAndBody(f, route{
		pattern: "POST /v1/tenants/{id}/portal-links", id: "createPortalLink", summary: "Make a link to a tenant's portal",
		operator: true, status: http.StatusCreated,
	}, m.CreatePortalLink)
	handle(f, route{
		pattern: "POST /v1/console-links", id: "createConsoleLink", summary: "Make a link that signs you in to the console",
		operator: true, status: http.StatusCreated,
	}, func(ctx context.Context, c manage.Caller, _ *struct{}) (*answer[manage.SignInLink], error) {
		return reply(m.CreateConsoleLink(ctx, c))
	})

	withQuery(f, route{pattern: "GET /v1/audit", id: "listAudit", summary: "List who changed what", operator: true, scoped: true}, m.Audit)
}
