package store

import (
	"cmp"
	"context"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/translate/object"
)

// MaxBatch is the most events that one batch may hold.
const MaxBatch = 256

// The first keys of a batch's advisory locks. Each is four letters in ASCII, to differ from other programs' keys.
const (
	// settingsLock, with a tenant, is shared by its batches and taken alone by ChangeRouting.
	settingsLock = `1919249505`
	// objectLock, with the hash of an id, guards a Stripe object from the read of its record to the commit.
	objectLock = `1868720756`
	// feedLock, with a tenant, is held from taking sequence numbers to the commit,
	// which puts its feeds in commit order.
	feedLock = `1717921124`
)

// BatchKeys names what a batch is about, so that one round trip can lock and read it.
type BatchKeys struct {
	Accounts []string
	Tenants  []tenants.Ref
	Objects  []object.Key
	Locks    []string // ids to lock like an object's, for events that have none

	StripeIDs, EventIDs, EntryIDs []string
	Unlocked                      []string // ids of objects to read without their locks
}

// Batch is the open transaction in which a group of events is accepted. What it
// has locked and read stays true until it ends.
//
// It never waits for a lock before its commit. A tenant or an object that is
// locked elsewhere is busy, and the events that need it must join a later batch.
type Batch struct {
	Now      time.Time
	Upstream map[string]StoredUpstream // those of the Stripe ids that are stored
	Stored   map[string]bool           // those of the event and entry ids that are stored
	Objects  object.Known              // without those that are busy or damaged
	// Unlocked has records that may change meanwhile.
	Unlocked map[RecordKey]*object.Record

	store       *Store
	tx          *hotTx
	upstreamSeq int64
	routes      map[tenants.Ref]*Route // of the tenants asked for; nil if busy or absent
	busyTenants []tenants.Ref
	owners      map[string]tenants.Ref // of the accounts asked for; 0 if not linked
	locks       map[int32]bool         // true if held, false if busy
	damaged     []object.Key
}

// OpenBatch locks and reads what the keys name. The caller must Close the batch.
func (s *Store) OpenBatch(ctx context.Context, keys BatchKeys) (*Batch, error) {
	tx, err := s.beginHot(ctx)
	if err != nil {
		return nil, while("open a batch", err)
	}
	b := &Batch{
		Upstream: map[string]StoredUpstream{},
		Stored:   map[string]bool{},
		Unlocked: map[RecordKey]*object.Record{},
		Objects:  make(object.Known, len(keys.Objects)),
		store:    s,
		tx:       tx,
		routes:   map[tenants.Ref]*Route{},
		owners:   map[string]tenants.Ref{},
		locks:    make(map[int32]bool, len(keys.Objects)),
	}
	if err := b.Read(ctx, keys); err != nil {
		b.Close(ctx)
		return nil, err
	}
	return b, nil
}

// Close ends the batch. Unless it was committed, nothing of it is stored.
func (b *Batch) Close(ctx context.Context) { b.store.closeHot(ctx, b.tx) }

// Read locks and reads more. It takes one round trip, unless a route is stale or not cached.
func (b *Batch) Read(ctx context.Context, keys BatchKeys) error {
	var lookUp []string // accounts that the cache cannot answer for
	for _, account := range keys.Accounts {
		if _, asked := b.owners[account]; asked || account == "" {
			continue
		}
		b.owners[account] = 0
		if route := b.store.LikelyRoute(0, account); route != nil {
			b.owners[account], keys.Tenants = route.Tenant.Ref, append(keys.Tenants, route.Tenant.Ref)
		} else {
			lookUp = append(lookUp, account)
		}
	}

	lookedUp := map[string]bool{}
	for {
		if err := b.readOnce(ctx, keys, lookUp); err != nil {
			return while("lock and read", err)
		}
		for _, account := range lookUp {
			lookedUp[account] = true
		}
		next := BatchKeys{Accounts: keys.Accounts, Objects: b.dropUnlocked()}
		lookUp = nil
		for _, account := range keys.Accounts {
			owner := b.owners[account]
			switch route, asked := b.routes[owner]; {
			case owner == 0 || slices.Contains(b.busyTenants, owner):
			case !asked:
				next.Tenants = append(next.Tenants, owner)
			case route == nil || !route.Link(account).Present || route.Tenant.DeletedAt != nil && !lookedUp[account]:
				b.owners[account], lookUp = 0, append(lookUp, account)
			}
		}
		if len(next.Objects)+len(next.Tenants)+len(lookUp) == 0 {
			return nil
		}
		keys = next
	}
}

func (b *Batch) readOnce(ctx context.Context, keys BatchKeys, lookUp []string) error {
	var (
		next  = b.tx.next
		refs  = b.queueLocks(keys)
		id    string
		owner int32
	)
	check := b.store.routes.queueCheck(next, refs)
	if len(lookUp) > 0 {
		next.Queue(`SELECT id, tenant FROM accounts WHERE id = ANY ($1)`, lookUp).
			Query(eachRow(func() { b.owners[id] = tenants.Ref(owner) }, &id, &owner))
	}
	if len(keys.StripeIDs) > 0 {
		queueReadUpstream(next, keys.StripeIDs, b.Upstream)
	}
	if len(keys.EventIDs) > 0 {
		next.Queue(`SELECT id FROM events WHERE id = ANY ($1)`, keys.EventIDs).
			Query(eachRow(func() { b.Stored[id] = true }, &id))
	}
	if len(keys.EntryIDs) > 0 {
		next.Queue(`SELECT id FROM ledger WHERE id = ANY ($1)`, keys.EntryIDs).
			Query(eachRow(func() { b.Stored[id] = true }, &id))
	}
	queueReadObjects(next, keys.Objects, b.Objects)
	queueRecords(next, selectObjects, keys.Unlocked, func(records []*object.Record) {
		for _, r := range records {
			b.Unlocked[RecordKey{r.Key, r.Tenant}] = r
		}
	})
	if err := b.tx.send(ctx); err != nil {
		return err
	}

	for _, ref := range b.busyTenants {
		delete(check.versions, ref)
	}
	routes, err := check.load(ctx, Queries{db: b.tx.conn, ring: b.store.ring})
	maps.Copy(b.routes, routes)
	return err
}

// queueLocks tries the locks that have not been tried, and gives their tenants. They
// come in a statement of their own, so that the later ones see all that came before.
func (b *Batch) queueLocks(keys BatchKeys) (refs []tenants.Ref) {
	for _, ref := range keys.Tenants {
		if _, asked := b.routes[ref]; !asked {
			b.routes[ref], refs = nil, append(refs, ref)
		}
	}
	hashes := make([]int32, 0, len(keys.Objects)+len(keys.Locks))
	want := func(id string) {
		hash := lockHash(id)
		if _, tried := b.locks[hash]; !tried {
			b.locks[hash], hashes = true, append(hashes, hash)
		}
	}
	for _, key := range keys.Objects {
		want(key.ID)
	}
	for _, id := range keys.Locks {
		want(id)
	}

	b.tx.next.Queue(`SELECT relay_now(), nextval('feed_seq'),
			ARRAY(SELECT ref FROM unnest($1::integer[]) ref
				WHERE NOT pg_try_advisory_xact_lock_shared(`+settingsLock+`, ref)),
			ARRAY(SELECT hash FROM unnest($2::integer[]) hash
				WHERE NOT pg_try_advisory_xact_lock(`+objectLock+`, hash))`,
		refColumn(refs), hashes).QueryRow(func(row pgx.Row) error {
		var busyTenants, busyIDs []int32
		var seq int64
		err := row.Scan(&b.Now, &seq, &busyTenants, &busyIDs)
		b.upstreamSeq = cmp.Or(b.upstreamSeq, seq)
		for _, ref := range busyTenants {
			b.busyTenants = append(b.busyTenants, tenants.Ref(ref))
		}
		for _, hash := range busyIDs {
			b.locks[hash] = false
		}
		return err
	})
	return refs
}

func lockHash(id string) int32 { return int32(crc32.ChecksumIEEE([]byte(id))) } //nolint:gosec // any 32 bits will do

// dropUnlocked forgets the records that the batch cannot rely on, and gives those to be locked and
// read again: a charge brings its payment along, whose id was not known beforehand.
func (b *Batch) dropUnlocked() (again []object.Key) {
	for key, record := range b.Objects {
		held, tried := b.locks[lockHash(key.ID)]
		switch {
		case !tried:
			again = append(again, key)
		case !held && record != nil && key.Kind == object.KindPayment && record.ChargeID != "" &&
			b.Objects[key.Sibling(object.KindCharge, record.ChargeID)] == nil:
			// Without its payment the charge would look as if it had none.
			b.locks[lockHash(record.ChargeID)] = false
			delete(b.Objects, key.Sibling(object.KindCharge, record.ChargeID))
		case held && record != nil && record.Damaged:
			b.damaged = append(b.damaged, key)
		case held:
			continue
		}
		delete(b.Objects, key)
	}
	return again
}

// Busy reports whether an id that the batch has asked for is locked elsewhere.
func (b *Batch) Busy(id string) bool {
	held, tried := b.locks[lockHash(id)]
	return tried && !held
}

// Damaged reports whether an object's stored record could not be decoded.
func (b *Batch) Damaged(key object.Key) bool { return slices.Contains(b.damaged, key) }

// OwnerOf gives an account's tenant, or 0 if it is not linked. If known is false, Read the account first.
func (b *Batch) OwnerOf(account string) (tenant tenants.Ref, known bool) {
	tenant, known = b.owners[account]
	return tenant, known
}

// RouteOf gives the route of a tenant that the batch has asked for. It is nil if the tenant is busy or does not exist.
func (b *Batch) RouteOf(tenant tenants.Ref) (route *Route, busy bool) {
	return b.routes[tenant], slices.Contains(b.busyTenants, tenant)
}

// UpstreamSeq gives the seq of the upstream event at a position in the batch. The next is kept for AddRawEvents.
func (b *Batch) UpstreamSeq(position int) int64 { return b.upstreamSeq + 2*int64(position) }
