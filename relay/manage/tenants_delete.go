package manage

import (
	"context"

	"github.com/payezz/connect-relay/store"
)

// Deletion says how far a deletion has come.
type Deletion struct {
	// Finished is false if the relay is still canceling deliveries or erasing, which it goes on with by itself.
	Finished bool
}

// DeleteTenant frees a tenant's accounts, revokes its keys and deletes its
// webhooks. With erase it also removes its history, even if it was deleted before.
func (s *Service) DeleteTenant(ctx context.Context, c Caller, id string, erase bool) (Deletion, error) {
	if err := c.RequireOperator(); err != nil {
		return Deletion{}, err
	}
	tenant, err := s.store.TenantByID(ctx, storable(id))
	if !erase {
		tenant, err = standing(tenant, err)
	}
	if err != nil {
		return Deletion{}, orNotFound(err, "tenant", id)
	}

	var chores []int64
	err = s.store.Tx(ctx, func(tx *store.Tx) error {
		if err := tx.ChangeRouting(ctx, tenant.Ref); err != nil {
			return err
		}
		if chores, err = tx.DeleteTenant(ctx, tenant.Ref, erase); err != nil {
			return err
		}
		return audit(ctx, tx.Queries, c, change{store.View{Tenant: tenant.Ref}, store.AuditTenantDelete, tenant.ID, map[string]bool{"erase": erase}})
	})
	if err != nil {
		return Deletion{}, err
	}
	return Deletion{Finished: s.finishChores(ctx, chores...)}, nil
}
