package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/work"
	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
	"github.com/payezz/connect-relay/translate/object"
)

// seqsPerBatch is the increment of feed_seq.
const seqsPerBatch = 1 << 16

var errTooManyRows = errors.New("more events or entries than one batch can number")

// Writes is everything that a batch stores.
type Writes struct {
	Upstream []NewUpstream
	Rerouted []NewUpstream // stored before; only their state changes
	Erased   []string      // Stripe's ids of events that get a tombstone and no row
	Waits    []Wait        // of those in Upstream and Rerouted, whose earlier ones end
	Events   []NewEvent
	Entries  []NewEntry
	Dropped  []RecordKey // records to remove, before Objects are stored
	Objects  []NewObject
	// Jobs are the deliveries. Each Seq is a position in Events, until Commit replaces it with that event's seq.
	Jobs   []work.Job
	Alerts []Alert
	// Redactions come after Rerouted.
	Redactions []*Redaction
	// Lone says that they come from one Stripe event. An entry outlives its event, so an event that comes
	// again after its purge may find it booked. Looking for that costs every row, so only a lone event does.
	Lone bool

	// EndedWaits is set by Commit if it made an event's wait due.
	EndedWaits bool

	orders []work.Order // of Jobs
}

// NewEvent is an event to store.
type NewEvent struct {
	*event.Event
	Scope         tenants.Scope
	Link          LinkRef
	Source        tenants.Source
	StripeEventID string
}

// NewEntry is a ledger entry to store.
type NewEntry struct {
	*event.LedgerEntry
	Scope tenants.Scope
	Link  LinkRef
}

// AddEvent adds an event of a route's tenant, with a delivery to each webhook that is to get it or,
// unless only is 0, to that webhook alone.
func (w *Writes) AddEvent(route *Route, e NewEvent, only tenants.WebhookRef) {
	position := int64(len(w.Events))
	w.Events = append(w.Events, e)
	offer := tenants.Offer{Source: e.Source, Mode: e.Scope.Mode, Type: e.Type, Created: e.CreatedAt}
	for _, webhook := range route.Webhooks {
		endpoint := tenants.Endpoint{Tenant: route.Tenant, Webhook: webhook}
		if webhook.Ref == only && webhook.Scope == e.Scope || only == 0 && endpoint.Judge(offer) == tenants.Due {
			w.Jobs = append(w.Jobs, work.Job{Endpoint: endpoint, Seq: position, Event: e.Event, Source: e.Source})
		}
	}
}

// AddEntry adds a ledger entry.
func (w *Writes) AddEntry(scope tenants.Scope, link LinkRef, e *event.LedgerEntry) {
	w.Entries = append(w.Entries, NewEntry{e, scope, link})
}

// firstSeq is the number that the batch took under its feed locks.
const firstSeq = `(SELECT currval('feed_seq'))`

// Commit stores the writes in one round trip. When it returns nil they are durable.
func (b *Batch) Commit(ctx context.Context, w *Writes) error {
	if max(len(w.Events), len(w.Entries)) > seqsPerBatch {
		return errTooManyRows
	}
	if err := w.orderJobs(ctx, b.tx.conn, b.Objects); err != nil {
		return err
	}
	var seq int64
	w.queue(b.tx.next, b.Now, &seq)
	if b.tx.next.Len() == 0 {
		// Only duplicates. Their first copies are visible, but a commit whose wait for a
		// synchronous standby was cut short is visible too. A row lock is a write, so this
		// commit waits until the standby has everything before it.
		b.tx.next.Queue(`SELECT FROM commit_barrier FOR KEY SHARE`)
	}
	if err := b.tx.commit(ctx); err != nil {
		return while("commit a batch", err)
	}
	for i := range w.Jobs {
		w.Jobs[i].Seq += seq
	}
	return nil
}

// Write stores writes as part of a task's step. Their deliveries are due at once.
func (tx *Tx) Write(ctx context.Context, w *Writes) error {
	now, err := tx.Now(ctx)
	if err != nil {
		return err
	}
	for i := range w.Jobs {
		w.Jobs[i].DueAt = now
	}
	if err := w.orderJobs(ctx, tx.db, object.Known{}); err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(indexesOnly)
	w.queue(&batch, now, new(int64))
	return while("write a task's rows", tx.db.SendBatch(ctx, &batch).Close())
}

// queue adds the statements to a round trip, after which seq is that of the first event and entry.
func (w *Writes) queue(next *pgx.Batch, now time.Time, seq *int64) {
	queueIfAny(next, now, w.Upstream, queueNewUpstream)
	queueIfAny(next, now, w.Rerouted, queueRerouted)
	if len(w.Erased) > 0 {
		next.Queue(`INSERT INTO erased_events SELECT unnest($1::text[]) ON CONFLICT DO NOTHING`, w.Erased)
	}
	for _, redaction := range w.Redactions {
		redaction.queue(next, now)
	}
	queueWriteObjects(next, w.Dropped, w.Objects)
	queueWaits(next, w)
	for _, alert := range w.Alerts {
		queueAlert(next, alert)
	}

	// What follows the feed locks is done one batch at a time for each tenant, but takes no round trip.
	if len(w.Events)+len(w.Entries) > 0 {
		next.Queue(`SELECT nextval('feed_seq') FROM (
				SELECT count(pg_advisory_xact_lock(`+feedLock+`, ref)) AS locked FROM unnest($1::integer[]) ref) feeds
			WHERE locked > 0`, w.feedOwners()).QueryRow(scanRow(seq))
	}
	queueIfAny(next, now, w.Events, queueNewEvents)
	if len(w.Entries) > 0 {
		queueNewEntries(next, now, w.Entries, w.Lone)
	}
	queueIfAny(next, now, w.Jobs, w.queueJobs)
}

// feedOwners lists the tenants whose feeds grow. It is sorted, so that two batches cannot deadlock.
func (w *Writes) feedOwners() []int32 {
	refs := append(
		column(w.Events, func(e *NewEvent) int32 { return int32(e.Scope.Tenant) }),
		column(w.Entries, func(e *NewEntry) int32 { return int32(e.Scope.Tenant) })...)
	slices.Sort(refs)
	return slices.Compact(refs)
}

func queueIfAny[T any](batch *pgx.Batch, now time.Time, rows []T, queue func(*pgx.Batch, time.Time, []T)) {
	if len(rows) > 0 {
		queue(batch, now, rows)
	}
}

func queueNewEvents(batch *pgx.Batch, now time.Time, rows []NewEvent) {
	batch.Queue(`INSERT INTO events (received_at, seq, created_at, tenant, link, mode, id, type,
			stripe_event_id, raw, data)
		SELECT $1, `+firstSeq+` + generate_series(0, $2::integer - 1), unnest($3::timestamptz[]), unnest($4::integer[]),
			nullif(unnest($5::integer[]), 0), unnest($6::text[]::relay_mode[]), unnest($7::text[]), unnest($8::text[]),
			nullif(unnest($9::text[]), ''), nullif(unnest($10::text[]), ''), unnest($11::bytea[])`,
		now, len(rows),
		column(rows, func(r *NewEvent) time.Time { return r.CreatedAt }),
		column(rows, func(r *NewEvent) int32 { return int32(r.Scope.Tenant) }),
		column(rows, func(r *NewEvent) int32 { return int32(r.Link) }),
		column(rows, func(r *NewEvent) string { return string(r.Scope.Mode) }),
		column(rows, func(r *NewEvent) string { return r.ID }),
		column(rows, func(r *NewEvent) string { return string(r.Type) }),
		column(rows, func(r *NewEvent) string { return r.StripeEventID }),
		column(rows, func(r *NewEvent) string { return rawColumn(r.Source) }),
		column(rows, func(r *NewEvent) []byte {
			if r.Source.Raw() {
				return rawData
			}
			return packData(r.Data)
		}))
}
