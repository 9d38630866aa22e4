package manage

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/payezz/connect-relay/store"
	"github.com/payezz/connect-relay/tenants"
)

// Tenant is one customer's instance.
type Tenant struct {
	ID              string     `json:"id"`
	Name            string     `json:"name"`
	Accounts        []string   `json:"accounts" nullable:"false"`
	AlertEmail      string     `json:"alert_email"`
	AllowedNetworks []string   `json:"allowed_networks" nullable:"false"`
	DeliverFrom     *time.Time `json:"deliver_from"`
	CreatedAt       time.Time  `json:"created_at"`
}

func showTenant(t *store.TenantRow) Tenant {
	return Tenant{t.ID, t.Name, t.Accounts, t.AlertEmail, each(t.AllowedNetworks, netip.Prefix.String), t.DeliverFrom, t.CreatedAt}
}

// NewTenant asks for a tenant.
type NewTenant struct {
	ID string `json:"id" doc:"Yours to pick, and never used twice: up to 64 letters, digits, dots, hyphens and underscores." example:"acme"`
	TenantSettings
}

// CreateTenant makes a tenant.
func (s *Service) CreateTenant(ctx context.Context, c Caller, in NewTenant) (Tenant, error) {
	if err := c.RequireOperator(); err != nil {
		return Tenant{}, err
	}
	id := storable(in.ID)
	if !tenantIDPattern.MatchString(id) {
		return Tenant{}, invalid("id", "must be 1 to 64 letters, digits, dots, hyphens and underscores, starting with a letter or digit")
	}
	return s.saveTenant(ctx, c, change{action: "tenant.create", detail: in}, in.apply, func(tx *store.Tx) (*store.TenantRow, error) {
		tenant, err := tx.ReserveTenant(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			return nil, conflict("the tenant id %q is taken; an id is never used twice, even after deletion", id)
		}
		if err != nil {
			return nil, err
		}
		return tenant, tx.ChangeRouting(ctx, tenant.Ref)
	})
}

// UpdateTenant changes the settings that are given.
func (s *Service) UpdateTenant(ctx context.Context, c Caller, id string, in TenantSettings) (Tenant, error) {
	return s.editTenant(ctx, c, id, change{action: "tenant.update", detail: in}, in.apply)
}

// LinkAccount gives a tenant a Stripe account, and releases the events that waited for it.
func (s *Service) LinkAccount(ctx context.Context, c Caller, id, account string) (Tenant, error) {
	return s.editTenant(ctx, c, id, accountChange("account.link", account), func(t *store.TenantRow, _ time.Time) error {
		var wrong problems
		t.Accounts = readAccounts(&wrong, "account", append(t.Accounts, account))
		return wrong.err()
	})
}

// UnlinkAccount takes an account from its tenant. Its later events wait as unrouted.
func (s *Service) UnlinkAccount(ctx context.Context, c Caller, id, account string) (Tenant, error) {
	return s.editTenant(ctx, c, id, accountChange("account.unlink", account), func(t *store.TenantRow, _ time.Time) error {
		i := slices.Index(t.Accounts, storable(account))
		if i < 0 {
			return notFound("linked account", account)
		}
		t.Accounts = slices.Delete(t.Accounts, i, i+1)
		return nil
	})
}

func accountChange(action, account string) change {
	return change{action: action, detail: map[string]string{"account": storable(account)}}
}

type tenantEdit func(t *store.TenantRow, now time.Time) error

func (s *Service) editTenant(ctx context.Context, c Caller, id string, ch change, edit tenantEdit) (Tenant, error) {
	tenant, err := s.tenant(ctx, c, id)
	if err != nil {
		return Tenant{}, err
	}
	return s.saveTenant(ctx, c, ch, edit, func(tx *store.Tx) (*store.TenantRow, error) {
		return changeTenant(ctx, tx, tenant.Ref)
	})
}

func (s *Service) saveTenant(
	ctx context.Context, c Caller, ch change, edit tenantEdit, lock func(*store.Tx) (*store.TenantRow, error),
) (shown Tenant, err error) {
	err = s.store.Tx(ctx, func(tx *store.Tx) error {
		tenant, err := lock(tx)
		if err != nil {
			return err
		}
		now, err := tx.Now(ctx)
		if err != nil {
			return err
		}
		if err := edit(tenant, now); err != nil {
			return err
		}
		taken, err := tx.SaveTenant(ctx, tenant)
		if err != nil {
			return err
		}
		if len(taken) > 0 {
			return conflict("the account %s belongs to the tenant %q; unlink it there first", taken[0].Account, taken[0].TenantID)
		}
		shown, ch.about, ch.target = showTenant(tenant), store.View{Tenant: tenant.Ref}, tenant.ID
		return audit(ctx, tx.Queries, c, ch)
	})
	if err != nil {
		return Tenant{}, err
	}
	s.ingest.Release()
	return shown, nil
}

// changeTenant begins a change to a tenant, or to its accounts or webhooks, and reads it as it is under the lock.
func changeTenant(ctx context.Context, tx *store.Tx, ref tenants.Ref) (*store.TenantRow, error) {
	if err := tx.ChangeRouting(ctx, ref); err != nil {
		return nil, err
	}
	return standing(tx.TenantByRef(ctx, ref))
}

// standing refuses a tenant that is deleted.
func standing(tenant *store.TenantRow, err error) (*store.TenantRow, error) {
	if err == nil && tenant.DeletedAt != nil {
		return nil, notFound("tenant", tenant.ID)
	}
	return tenant, err
}

// tenant reads, for an operator, a tenant that is not deleted.
func (s *Service) tenant(ctx context.Context, c Caller, id string) (*store.TenantRow, error) {
	if err := c.RequireOperator(); err != nil {
		return nil, err
	}
	tenant, err := standing(s.store.TenantByID(ctx, storable(id)))
	return tenant, orNotFound(err, "tenant", id)
}

// Tenant reads a tenant.
func (s *Service) Tenant(ctx context.Context, c Caller, id string) (Tenant, error) {
	tenant, err := s.tenant(ctx, c, id)
	if err != nil {
		return Tenant{}, err
	}
	return showTenant(tenant), nil
}

// Tenants lists the tenants.
func (s *Service) Tenants(ctx context.Context, c Caller, paging Paging) (List[Tenant], error) {
	if err := c.RequireOperator(); err != nil {
		return List[Tenant]{}, err
	}
	return page(s, paging,
		func(p store.Page) ([]*store.TenantRow, error) { return s.store.Tenants(ctx, p) },
		func(t *store.TenantRow) int64 { return int64(t.Ref) }, showTenant)
}
