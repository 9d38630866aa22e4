package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/internal/object"
	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
)

// Writes is everything that a batch stores.
type Writes struct {
	Upstream  []NewUpstream
	Rerouted  []NewUpstream // stored before; only their state changes
	Events    []NewEvent
	Entries   []NewEntry
	Objects   []*object.Record
	Jobs      []Job
	Unsettled []NewEvent // the payments whose fees are to be looked up
	Alerts    []Alert
}

// NewEvent is a domain event to store.
type NewEvent struct {
	*event.Event
	Seq           int64
	Scope         tenants.Scope
	StripeEventID string
}

// NewEntry is a ledger entry to store.
type NewEntry struct {
	*event.LedgerEntry
	Seq   int64
	Scope tenants.Scope
}

// Commit stores the writes in one round trip. When it returns nil they are durable.
func (b *Batch) Commit(ctx context.Context, w *Writes) error {
	next := b.tx.next
	queueIfAny(next, b.Now, w.Upstream, queueNewUpstream)
	queueIfAny(next, b.Now, w.Rerouted, queueRerouted)
	queueIfAny(next, b.Now, w.Events, queueNewEvents)
	if len(w.Entries) > 0 {
		queueNewEntries(next, b.Now, w.Entries, len(w.Events) == 1)
	}
	queueIfAny(next, b.Now, w.Jobs, queueNewJobs)
	if len(w.Objects) > 0 {
		queueWriteObjects(next, w.Objects)
	}
	queueIfAny(next, b.Now, w.Unsettled, queueUnsettled)
	for _, alert := range w.Alerts {
		queueAlert(next, alert)
	}
	if next.Len() == 0 {
		// Only duplicates. Their first copies are visible, but a commit whose wait for a
		// synchronous standby was cut short is visible too. A row lock is a write, so this
		// commit waits until the standby has everything before it.
		next.Queue(`SELECT FROM routing FOR KEY SHARE`)
	}
	return while("commit a batch", b.tx.commit(ctx))
}

func queueIfAny[T any](batch *pgx.Batch, now time.Time, rows []T, queue func(*pgx.Batch, time.Time, []T)) {
	if len(rows) > 0 {
		queue(batch, now, rows)
	}
}

func queueNewEvents(batch *pgx.Batch, now time.Time, rows []NewEvent) {
	batch.Queue(`INSERT INTO events (received_at, seq, created_at, tenant, mode, id, type, stripe_event_id, data)
		SELECT $1, unnest($2::bigint[]), unnest($3::timestamptz[]), unnest($4::integer[]), unnest($5::text[]),
		       unnest($6::text[]), unnest($7::text[]), nullif(unnest($8::text[]), ''), unnest($9::bytea[])`,
		now,
		column(rows, func(r *NewEvent) int64 { return r.Seq }),
		column(rows, func(r *NewEvent) time.Time { return r.CreatedAt }),
		column(rows, func(r *NewEvent) int32 { return int32(r.Scope.Tenant) }),
		column(rows, func(r *NewEvent) string { return string(r.Scope.Mode) }),
		column(rows, func(r *NewEvent) string { return r.ID }),
		column(rows, func(r *NewEvent) string { return string(r.Type) }),
		column(rows, func(r *NewEvent) string { return r.StripeEventID }),
		column(rows, func(r *NewEvent) []byte { return packData(r.Data) }))
}

func queueUnsettled(batch *pgx.Batch, now time.Time, rows []NewEvent) {
	batch.Queue(`INSERT INTO unsettled_payments (due_at, seq, mode) SELECT $1, unnest($2::bigint[]), unnest($3::text[])`,
		now,
		column(rows, func(r *NewEvent) int64 { return r.Seq }),
		column(rows, func(r *NewEvent) string { return string(r.Scope.Mode) }))
}

// queueNewEntries books entries. An entry outlives its event, so an event that
// comes again after its purge finds it booked. Looking for that costs every row,
// so only a lone event does: a batch that is refused is split until it is alone.
func queueNewEntries(batch *pgx.Batch, now time.Time, rows []NewEntry, alone bool) {
	unlessBooked := ""
	if alone {
		unlessBooked = ` ON CONFLICT DO NOTHING`
	}
	kinds, ids := make([][]byte, len(rows)), make([][]byte, len(rows))
	for i, row := range rows {
		if row.Reference != nil {
			kinds[i], ids[i] = []byte(row.Reference.Kind), []byte(row.Reference.ID)
		}
	}
	batch.Queue(`INSERT INTO ledger (received_at, seq, created_at, amount_minor, fee_minor, tenant, currency_exponent,
		                    mode, id, kind, currency, object_id, event_id, reference_kind, reference_id)
		SELECT $1, unnest($2::bigint[]), unnest($3::timestamptz[]), unnest($4::bigint[]), unnest($5::bigint[]),
		       unnest($6::integer[]), unnest($7::smallint[]), unnest($8::text[]), unnest($9::text[]), unnest($10::text[]),
		       unnest($11::text[]), unnest($12::text[]), unnest($13::text[]), unnest($14::bytea[]), unnest($15::bytea[])`+unlessBooked,
		now,
		column(rows, func(r *NewEntry) int64 { return r.Seq }),
		column(rows, func(r *NewEntry) time.Time { return r.CreatedAt }),
		column(rows, func(r *NewEntry) int64 { return r.AmountMinor }),
		column(rows, func(r *NewEntry) int64 { return r.FeeMinor }),
		column(rows, func(r *NewEntry) int32 { return int32(r.Scope.Tenant) }),
		column(rows, func(r *NewEntry) int { return r.CurrencyExponent }),
		column(rows, func(r *NewEntry) string { return string(r.Scope.Mode) }),
		column(rows, func(r *NewEntry) string { return r.ID }),
		column(rows, func(r *NewEntry) string { return string(r.Kind) }),
		column(rows, func(r *NewEntry) string { return r.Currency }),
		column(rows, func(r *NewEntry) string { return r.ObjectID }),
		column(rows, func(r *NewEntry) string { return r.EventID }),
		kinds, ids)
}

func queueNewJobs(batch *pgx.Batch, now time.Time, jobs []Job) {
	seqs := column(jobs, func(j *Job) int64 { return j.Seq })
	webhooks := column(jobs, func(j *Job) int32 { return int32(j.Webhook.Ref) })
	batch.Queue(`INSERT INTO deliveries (created_at, seq, webhook) SELECT $1, unnest($2::bigint[]), unnest($3::integer[])`,
		now, seqs, webhooks)
	batch.Queue(`INSERT INTO queue (seq, webhook, claim, due_at)
		SELECT unnest($1::bigint[]), unnest($2::integer[]), nullif(unnest($3::bigint[]), 0), unnest($4::timestamptz[])`,
		seqs, webhooks,
		column(jobs, func(j *Job) int64 { return j.Claim.Token }),
		column(jobs, func(j *Job) time.Time {
			if j.Claim.Token != 0 {
				return j.Claim.At.Add(j.Claim.Lease)
			}
			return j.DueAt
		}))
}
