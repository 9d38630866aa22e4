package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
	"github.com/payezz/connect-relay/translate/redact"
)

// The kinds of task that erase customers, in one mode.
const (
	TaskRedact         TaskKind = "redact"          // from a tenant's history; it may end as a TaskRedactPlatform
	TaskRedactPlatform TaskKind = "redact_platform" // from what is stored of their sales under no tenant
)

// Tombstones reads those of the keys that a scope has erased. The tenant 0 is the platform.
func (q Queries) Tombstones(ctx context.Context, scope tenants.Scope, keys []redact.Key) (redact.Tombstones, error) {
	var batch pgx.Batch
	batch.Queue(indexesOnly)
	found := queueTombstones(&batch, scope, keys)
	return found, while("read tombstones", q.db.SendBatch(ctx, &batch).Close())
}

// Tombstones is Queries.Tombstones within the batch, at the cost of a round trip.
func (b *Batch) Tombstones(ctx context.Context, scope tenants.Scope, keys []redact.Key) (redact.Tombstones, error) {
	if scope.Tenant == 0 {
		b.tx.next.Queue(`SELECT pg_advisory_xact_lock_shared(` + settingsLock + `, 0)`)
	}
	found := queueTombstones(b.tx.next, scope, keys)
	return found, while("read tombstones", b.tx.send(ctx))
}

// AwaitPlatformsBatches waits out the batches that have read the platform's tombstones. Commit straight afterwards.
func (tx *Tx) AwaitPlatformsBatches(ctx context.Context) error {
	return perform(ctx, tx.db, "wait for batches", `SELECT pg_advisory_xact_lock(`+settingsLock+`, 0)`)
}

func queueTombstones(batch *pgx.Batch, scope tenants.Scope, keys []redact.Key) redact.Tombstones {
	var (
		found = redact.Tombstones{}
		key   redact.Key
		stone redact.Tombstone
	)
	batch.Queue(`SELECT key, erased_at, account FROM erased_customers
		WHERE tenant = $1 AND mode = $2 AND key = ANY ($3)`, scope.Tenant, scope.Mode, keys).
		Query(eachRow(func() { found[key] = append(found[key], stone) }, &key, &stone.At, &stone.Account))
	return found
}

// InheritTombstones gives a tenant those that held for a link's account, for that
// account alone. They do not cover what was sold after the link had ended.
func (tx *Tx) InheritTombstones(ctx context.Context, from Link, to tenants.Ref) error {
	return perform(ctx, tx.db, "inherit tombstones", `
		INSERT INTO erased_customers AS e (key, erased_at, tenant, mode, account)
		SELECT key, least(max(erased_at), $4), $3, mode, $2 FROM erased_customers
		WHERE tenant = $1 AND account IN ('', $2) GROUP BY mode, key
		ON CONFLICT (tenant, mode, key, account) DO UPDATE SET erased_at = greatest(e.erased_at, excluded.erased_at)`,
		from.Tenant, from.Account, to, from.EndedAt)
}

// Redaction is what an erasure of customers changes in one scope's stored rows.
type Redaction struct {
	Scope      tenants.Scope
	Tombstones []redact.Key
	Bodies     []RedactedBody
	Events     []SeqEvent
	Entries    []int64 // the seqs of those that lose their reference
}

// RedactedBody takes the place of a stored one.
type RedactedBody struct {
	ID     string
	Sealed []byte
	Terms  []string
}

// Empty reports whether the redaction changes nothing.
func (r *Redaction) Empty() bool {
	return len(r.Tombstones)+len(r.Bodies)+len(r.Events)+len(r.Entries) == 0
}

func (r *Redaction) queue(batch *pgx.Batch, now time.Time) {
	if len(r.Tombstones) > 0 {
		batch.Queue(`INSERT INTO erased_customers
			SELECT DISTINCT unnest($3::bigint[]), $4::timestamptz, $1::integer, $2::relay_mode
			ORDER BY 1 ON CONFLICT (tenant, mode, key, account) DO UPDATE SET erased_at = excluded.erased_at`,
			r.Scope.Tenant, r.Scope.Mode, r.Tombstones, now)
	}
	for _, body := range r.Bodies {
		batch.Queue(`UPDATE upstream_events
			SET body = $2, search_keys = CASE WHEN event_id IS NOT NULL AND reason = '' THEN search_keys
				ELSE nullif($3, '')::bigint[] END
			WHERE id = $1`,
			body.ID, body.Sealed, searchKeys(body.Terms...))
	}
	for _, e := range r.Events {
		batch.Queue(`UPDATE events SET data = $2 WHERE id = $1`, e.ID, packData(e.Data))
	}
	if len(r.Entries) > 0 {
		batch.Queue(`UPDATE ledger SET reference_kind = NULL, reference_id = NULL
			WHERE tenant = $1 AND mode = $2 AND seq = ANY ($3)`, r.Scope.Tenant, r.Scope.Mode, r.Entries)
	}
}

// RedactDeliveries removes what receivers answered to a redaction's events and bodies, as an answer
// may repeat what was sent. If asked to, it first cancels their pending and dead deliveries.
func (tx *Tx) RedactDeliveries(ctx context.Context, r *Redaction, cancel bool) error {
	seqs, err := queryByIndex(ctx, tx.db, "find raw events", pgx.RowTo[int64],
		`SELECT seq FROM events WHERE stripe_event_id = ANY ($2) AND tenant = $1 AND raw IS NOT NULL`,
		r.Scope.Tenant, column(r.Bodies, func(b *RedactedBody) string { return b.ID }))
	seqs = append(seqs, column(r.Events, func(e *SeqEvent) int64 { return e.Seq })...)
	if err == nil && cancel {
		_, err = tx.CancelDeliveriesOf(ctx, r.Scope.Tenant, seqs)
	}
	if err != nil {
		return err
	}
	webhooks, err := tx.webhookRefs(ctx, r.Scope.Tenant)
	if err == nil {
		const blank = ` d SET response = '' FROM ` + eventsKeys + ` WHERE ` + joinKey
		_, err = execByIndex(ctx, tx.db, "remove receivers' answers",
			[]string{`UPDATE delivered` + blank, `UPDATE attempts` + blank}, webhooks, seqs)
	}
	return err
}

// CountUnfinished counts the pending and dead deliveries of some events.
func (q Queries) CountUnfinished(ctx context.Context, eventIDs []string) (int, error) {
	return first(queryByIndex(ctx, q.db, "count unfinished deliveries", pgx.RowTo[int], `
		SELECT coalesce(sum((SELECT count(*) FROM deliveries d
			WHERE `+deliveryOfEvent("e")+` AND d.status IN ('pending', 'dead'))), 0)::bigint
		FROM events e WHERE e.id = ANY ($1)`, eventIDs))
}

// PlanRedaction gives a task that redacts a scope's history, or 0 if it has erased no customer.
func (tx *Tx) PlanRedaction(ctx context.Context, scope tenants.Scope, detail []byte) (task int64, err error) {
	return one(ctx, tx.db, "plan the redaction", pgx.RowTo[int64], `
		WITH planned AS (
			INSERT INTO chores (kind, tenant, webhook, detail) SELECT $3, $1, 0, $4
			WHERE EXISTS (SELECT FROM erased_customers WHERE tenant = $1 AND mode = $2) RETURNING id
		) SELECT coalesce(max(id), 0) FROM planned`, scope.Tenant, scope.Mode, TaskRedact, detail)
}

// Chunk asks for the rows of a scope that follow a position, which reading them moves on.
type Chunk struct {
	Scope    tenants.Scope
	AfterSeq int64
	AfterID  string
	Limit    int
	Last     bool // set by the read: no rows follow
}

// NextObjects reads a chunk of a tenant's records, link by link. Only those of the scope's mode are given.
// With lock, no batch can use them until the commit.
func (tx *Tx) NextObjects(ctx context.Context, c *Chunk, lock bool) (records []NewObject, err error) {
	links := map[string]LinkRef{}
	after := *c
	ids, err := queryByIndex(ctx, tx.db, "select records", func(row pgx.CollectableRow) (string, error) {
		err := row.Scan(&c.AfterSeq, &c.AfterID)
		links[c.AfterID] = LinkRef(c.AfterSeq) //nolint:gosec // it is read from an integer
		return c.AfterID, err
	}, `SELECT l.id, o.id
		FROM (SELECT id, id AS key FROM links WHERE tenant = $1 UNION ALL SELECT 0, -$1 ORDER BY 1) l, LATERAL (
			`+linksObjectIDs("l.key", `tenant >= 0 AND id > CASE WHEN l.id = $2 THEN $3 ELSE '' END`)+` LIMIT $4) o
		WHERE l.id >= $2 ORDER BY 1, 2 LIMIT $4`, c.Scope.Tenant, after.AfterSeq, after.AfterID, c.Limit)
	c.Last = len(ids) < c.Limit
	if err == nil && lock {
		_, err = tx.LockObjects(ctx, ids)
	}
	if err != nil {
		return nil, err
	}
	read, err := tx.records(ctx, ids)
	for _, r := range read {
		if r.Tenant == c.Scope.Tenant && r.Mode == c.Scope.Mode {
			records = append(records, NewObject{Record: r, Link: links[r.ID]})
		}
	}
	return records, err
}

// platformsOwn is the condition that an upstream event has no tenant, no known account, and waits for neither.
const platformsOwn = `tenant IS NULL AND status <> 'unrouted' AND NOT awaits_link
	AND NOT starts_with(coalesce(waits_for, ''), 'acct_')`

// NextBodies reads a chunk of a scope's upstream events.
func (q Queries) NextBodies(ctx context.Context, c *Chunk) ([]StoredBody, error) {
	seqs := map[string]int64{}
	ids, err := nextRows(ctx, q, c, "upstream_events", "coalesce(tenant, 0)",
		`seq, CASE WHEN $1 <> 0 OR `+platformsOwn+` THEN id ELSE '' END`,
		func(row pgx.CollectableRow) (id string, err error) {
			err = row.Scan(&c.AfterSeq, &id)
			seqs[id] = c.AfterSeq
			return id, err
		})
	if err != nil {
		return nil, err
	}
	bodies, left, err := q.StoredBodies(ctx, ids)
	if len(left) > 0 {
		c.AfterSeq, c.Last = seqs[left[0]]-1, false
	}
	return bodies, err
}

// SeqEvent is an event with its place in the feed.
type SeqEvent struct {
	Seq int64
	event.Event
}

// NextEvents reads a chunk of a scope's events.
func (q Queries) NextEvents(ctx context.Context, c *Chunk) ([]SeqEvent, error) {
	return nextRows(ctx, q, c, "events", "tenant", `seq, id, type, created_at, data`,
		func(row pgx.CollectableRow) (e SeqEvent, err error) {
			err = row.Scan(&e.Seq, &e.ID, &e.Type, &e.CreatedAt, (*EventData)(&e.Data))
			c.AfterSeq = e.Seq
			return e, err
		})
}

// TracedEntry is what shows whose a ledger entry is.
type TracedEntry struct {
	Seq    int64
	Traces redact.Traces
}

// NextEntries reads a chunk of a scope's ledger.
func (q Queries) NextEntries(ctx context.Context, c *Chunk) ([]TracedEntry, error) {
	return nextRows(ctx, q, c, "ledger", "tenant", `seq, account_id, object_id, reference_id, created_at`,
		func(row pgx.CollectableRow) (TracedEntry, error) {
			var (
				e         event.LedgerEntry
				reference []byte
			)
			err := row.Scan(&c.AfterSeq, &e.AccountID, &e.ObjectID, &reference, &e.CreatedAt)
			e.Reference = &event.Reference{ID: string(reference)}
			return TracedEntry{c.AfterSeq, redact.OfEntry(&e)}, err
		})
}

// nextRows reads a chunk of a table. tenant is the first column of its index by tenant, mode and seq.
func nextRows[T any](
	ctx context.Context, q Queries, c *Chunk, table, tenant, columns string, scan pgx.RowToFunc[T],
) ([]T, error) {
	key := tenant + `, mode, seq`
	rows, err := queryByIndex(ctx, q.db, "read "+table, scan, `
		SELECT `+columns+` FROM (SELECT * FROM `+table+` WHERE (`+key+`) > ($1, $2, $3) ORDER BY `+key+` LIMIT $4) next
		WHERE `+tenant+` = $1 AND mode = $2`, c.Scope.Tenant, c.Scope.Mode, c.AfterSeq, c.Limit)
	c.Last = len(rows) < c.Limit
	return rows, err
}
