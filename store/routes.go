package store

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// Route is a tenant with its accounts and the webhooks that are not deleted. It is shared: do not change it.
type Route struct {
	Tenant   *tenants.Tenant
	Webhooks []*tenants.Webhook
	// ErasedCustomers says that it has tombstones of customers, in either mode.
	ErasedCustomers bool

	links   map[string]RouteLink // the latest with each account that it has had
	version routeVersion
}

// RouteLink is what ingest needs of a link.
type RouteLink struct {
	Ref       LinkRef
	First     LinkRef // the earliest of the tenant with the account
	Account   string
	StartedAt time.Time
	Present   bool
	Listed    bool // what it routes names it
	Moving    bool // its account's events wait until a move has ended
}

// routeVersion is a value of route_versions.version. The rest of a Route may be newer than it, never older.
type routeVersion = [16]byte

// Endpoint finds one of the route's webhooks. A nil route has none.
func (r *Route) Endpoint(webhook tenants.WebhookRef) (tenants.Endpoint, bool) {
	if r != nil {
		for _, w := range r.Webhooks {
			if w.Ref == webhook {
				return tenants.Endpoint{Tenant: r.Tenant, Webhook: w}, true
			}
		}
	}
	return tenants.Endpoint{}, false
}

// Scope gives the route's tenant in a mode.
func (r *Route) Scope(mode tenants.Mode) tenants.Scope {
	return tenants.Scope{Tenant: r.Tenant.Ref, Mode: mode}
}

// Link gives the tenant's latest link with an account, which is zero if it has had none.
func (r *Route) Link(account string) RouteLink { return r.links[account] }

// Links yields the tenant's latest link with each account that it has had.
func (r *Route) Links() iter.Seq[RouteLink] { return maps.Values(r.links) }

// Listing gives the link that a new row of the tenant's about an account is to name.
func (r *Route) Listing(account string) LinkRef {
	if link := r.links[account]; link.Listed {
		return link.Ref
	}
	return 0
}

// ListingAfter is Listing for a row that follows from a stored upstream event, whose link it shares.
func (r *Route) ListingAfter(origin StoredUpstream, account string) LinkRef {
	if link := r.links[account]; origin.Tenant == r.Tenant.Ref && link.Listed {
		return cmp.Or(origin.Link, link.First)
	}
	return r.Listing(account)
}

// routeCache keeps the routes that a replica has read. Any of them may be stale
// until a routeCheck has compared its version.
type routeCache struct {
	mu       sync.RWMutex
	tenants  map[tenants.Ref]*Route
	accounts map[string]*Route // not a deleted tenant's, which can be linked anew with no change of its version
}

// LikelyRoute gives the route that a tenant had when this replica last looked or,
// if the tenant is 0, that an account had. It is nil if the replica has not looked.
func (s *Store) LikelyRoute(tenant tenants.Ref, account string) *Route {
	s.routes.mu.RLock()
	defer s.routes.mu.RUnlock()
	if tenant != 0 {
		return s.routes.tenants[tenant]
	}
	return s.routes.accounts[account]
}

func (c *routeCache) put(route *Route) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tenants == nil {
		c.tenants, c.accounts = map[tenants.Ref]*Route{}, map[string]*Route{}
	}
	if old := c.tenants[route.Tenant.Ref]; old != nil {
		for account := range old.links {
			if c.accounts[account] == old {
				delete(c.accounts, account)
			}
		}
	}
	c.tenants[route.Tenant.Ref] = route
	for account, link := range route.links {
		if link.Present && route.Tenant.DeletedAt == nil {
			c.accounts[account] = route
		}
	}
}

// routeCheck compares some tenants' cached routes with the database.
type routeCheck struct {
	cache    *routeCache
	versions map[tenants.Ref]routeVersion
}

// queueCheck reads the tenants' versions in a round trip that is made anyway.
func (c *routeCache) queueCheck(batch *pgx.Batch, refs []tenants.Ref) routeCheck {
	check := routeCheck{c, make(map[tenants.Ref]routeVersion, len(refs))}
	for _, ref := range refs {
		check.versions[ref] = routeVersion{} // that of a tenant with no row
	}
	if len(refs) > 0 {
		var (
			ref     tenants.Ref
			version routeVersion
		)
		batch.Queue(`SELECT ref, version FROM route_versions WHERE ref = ANY ($1)`, refColumn(refs)).
			Query(eachRow(func() { check.versions[ref] = version }, (*int32)(&ref), &version))
	}
	return check
}

// load gives the routes once the check has run. Only one that is stale or new costs a round trip.
func (check routeCheck) load(ctx context.Context, q Queries) (map[tenants.Ref]*Route, error) {
	routes := make(map[tenants.Ref]*Route, len(check.versions))
	var stale []tenants.Ref
	check.cache.mu.RLock()
	for ref, version := range check.versions {
		if route := check.cache.tenants[ref]; route != nil && route.version == version {
			routes[ref] = route
		} else {
			stale = append(stale, ref)
		}
	}
	check.cache.mu.RUnlock()
	if len(stale) == 0 {
		return routes, nil
	}

	read, err := q.readRoutes(ctx, stale)
	if err != nil {
		return nil, err
	}
	for ref, route := range read {
		routes[ref] = route
		check.cache.put(route)
	}
	return routes, nil
}

func (q Queries) readRoutes(ctx context.Context, refs []tenants.Ref) (map[tenants.Ref]*Route, error) {
	var batch pgx.Batch
	routes := map[tenants.Ref]*Route{}
	batch.Queue(`SELECT `+tenantColumns+`,
			coalesce((SELECT version FROM route_versions WHERE ref = t.ref), '00000000000000000000000000000000'),
			EXISTS (SELECT FROM erased_customers WHERE tenant = t.ref)
		FROM tenants t WHERE t.ref = ANY ($1)`, refColumn(refs)).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			route := &Route{Tenant: &tenants.Tenant{}, links: map[string]RouteLink{}}
			fields := append(tenantFields(route.Tenant), &route.version, &route.ErasedCustomers)
			if err := rows.Scan(fields...); err != nil {
				return err
			}
			routes[route.Tenant.Ref] = route
		}
		return rows.Err()
	})
	var (
		owner tenants.Ref
		link  RouteLink
	)
	batch.Queue(`SELECT tenant, id, account, started_at, ended_at IS NULL, listed_from IS NOT NULL, moving
		FROM links WHERE tenant = ANY ($1) ORDER BY tenant, id`, refColumn(refs)).Query(eachRow(func() {
		if route := routes[owner]; route != nil {
			link.First = cmp.Or(route.links[link.Account].First, link.Ref)
			route.links[link.Account] = link
		}
	}, &owner, &link.Ref, &link.Account, &link.StartedAt, &link.Present, &link.Listed, &link.Moving))
	batch.Queue(`SELECT `+webhookColumns+` FROM webhooks w
		WHERE tenant = ANY ($1) AND deleted_at IS NULL ORDER BY tenant, ref`, refColumn(refs)).
		Query(func(rows pgx.Rows) error {
			webhooks, err := pgx.CollectRows(rows, q.scanWebhook)
			for _, webhook := range webhooks {
				if route := routes[webhook.Scope.Tenant]; route != nil {
					route.Webhooks = append(route.Webhooks, webhook)
				}
			}
			return err
		})
	return routes, while("read routes", q.db.SendBatch(ctx, &batch).Close())
}

// ShareRoutes reads routes, and keeps out any change to them until the transaction ends.
func (tx *Tx) ShareRoutes(ctx context.Context, refs ...tenants.Ref) (map[tenants.Ref]*Route, error) {
	slices.Sort(refs)
	if err := perform(ctx, tx.db, "share the tenants' locks",
		`SELECT count(pg_advisory_xact_lock_shared(`+settingsLock+`, ref)) FROM unnest($1::integer[]) ref`,
		refColumn(refs)); err != nil {
		return nil, err
	}
	return tx.readRoutes(ctx, refs)
}

func refColumn(refs []tenants.Ref) []int32 {
	return column(refs, func(ref *tenants.Ref) int32 { return int32(*ref) })
}
