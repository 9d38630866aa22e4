package store

import (
	"context"
	"slices"
	"time"

	"github.com/payezz/connect-relay/internal/object"
	"github.com/payezz/connect-relay/tenants"
)

// MaxBatch is the most events that one batch may hold. It bounds the advisory
// locks that a batch takes.
const MaxBatch = 256

// seqStep leaves numbers for an event's further ledger entries. MaxBatch steps are the increment of batch_seq.
const seqStep = 4

// BatchKeys names what a batch is about, so that one round trip can lock and read it.
type BatchKeys struct {
	Accounts  []string // "" stands for events that name no account
	Tenants   []tenants.Ref
	StripeIDs []string
	EventIDs  []string
	Objects   []object.Key
}

// Batch is the open transaction in which a group of events is accepted. It holds
// a lock for each of their tenants, so what it has read stays true until it ends.
type Batch struct {
	Now      time.Time
	Upstream map[string]UpstreamState // those of the Stripe ids that are stored
	Events   map[string]bool          // those of the event ids that are stored
	Objects  object.Known

	store  *Store
	tx     *hotTx
	routes *routes
	seq    int64
	locked []int32 // sorted
	named  routeKeys
}

// OpenBatch locks the tenants that the keys seem to lead to and reads what is
// stored under the keys. The caller must Close the batch.
func (s *Store) OpenBatch(ctx context.Context, keys BatchKeys) (*Batch, error) {
	tx, err := s.beginHot(ctx)
	if err != nil {
		return nil, while("open a batch", err)
	}
	b := &Batch{
		Upstream: map[string]UpstreamState{}, Events: map[string]bool{}, Objects: make(object.Known, len(keys.Objects)),
		store: s, tx: tx, routes: s.routes.last(),
		named: routeKeys{accounts: slices.DeleteFunc(slices.Clone(keys.Accounts), func(a string) bool { return a == "" }), tenants: keys.Tenants},
	}
	if err := b.open(ctx, keys); err != nil {
		b.Close(ctx)
		return nil, while("open a batch", err)
	}
	return b, nil
}

func (b *Batch) open(ctx context.Context, keys BatchKeys) error {
	if err := b.routes.load(ctx, b.queries(), b.named); err != nil {
		return err
	}
	for _, account := range keys.Accounts {
		b.locked = append(b.locked, lockOf(b.routes.ofAccount(account)))
	}
	for _, tenant := range keys.Tenants {
		b.locked = append(b.locked, int32(tenant))
	}
	slices.Sort(b.locked)
	b.locked = slices.Compact(b.locked)

	var (
		version routingVersion
		id      string
		state   UpstreamState
	)
	// The locks come in a statement of their own, so that the later ones see all that came before.
	b.tx.next.Queue(lockTenants, b.locked)
	b.tx.next.Queue(`SELECT version, relay_now(), nextval('batch_seq') FROM routing`).QueryRow(scanRow(&version, &b.Now, &b.seq))
	b.tx.next.Queue(`SELECT id, status, reason FROM upstream_events WHERE id = ANY ($1)`, keys.StripeIDs).
		Query(eachRow(func() { b.Upstream[id] = state }, &id, &state.Status, &state.Reason))
	b.tx.next.Queue(`SELECT id FROM events WHERE id = ANY ($1)`, keys.EventIDs).
		Query(eachRow(func() { b.Events[id] = true }, &id))
	if err := b.ReadObjects(ctx, keys.Objects); err != nil {
		return err
	}

	if version == b.routes.version {
		return nil
	}
	b.routes = b.store.routes.at(version)
	return b.routes.load(ctx, b.queries(), b.named)
}

// Seq gives the number of the batch's event at a position.
func (b *Batch) Seq(position int) int64 { return b.seq + seqStep*int64(position) }

// ReadObjects adds the objects with these keys to b.Objects.
func (b *Batch) ReadObjects(ctx context.Context, keys []object.Key) error {
	if len(keys) > 0 {
		queueReadObjects(b.tx.next, keys, b.Objects)
	}
	return while("lock and read", b.tx.send(ctx))
}

// RouteOfAccount gives the route of an account, or nil if nobody has linked it.
// If sure is false the batch holds the wrong locks: open another that names the account.
func (b *Batch) RouteOfAccount(account string) (route *Route, sure bool) {
	route = b.routes.ofAccount(account)
	_, locked := slices.BinarySearch(b.locked, lockOf(route))
	return route, locked && (route != nil || slices.Contains(b.named.accounts, account))
}

// RouteOfTenant gives the route of a tenant in the batch's keys, or nil if there is no such tenant.
func (b *Batch) RouteOfTenant(tenant tenants.Ref) *Route { return b.routes.ofTenant(tenant) }

// Close ends the batch. Unless it was committed, nothing of it is stored.
func (b *Batch) Close(ctx context.Context) { b.store.closeHot(ctx, b.tx) }

func (b *Batch) queries() Queries { return Queries{db: b.tx.conn, ring: b.store.ring} }

// lockOf gives a route's lock. Lock 0 guards everything that has no tenant.
func lockOf(route *Route) int32 {
	if route == nil {
		return 0
	}
	return int32(route.Tenant.Ref)
}
