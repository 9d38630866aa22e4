package store

// A delivery to an ordered webhook is claimed like any other, and then checked. If an earlier one with
// one of its keys is pending, it is parked, and the trigger unpark_next makes it due when that one goes.

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/work"
	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/translate/object"
)

// withEachKey selects one value, for each key of the delivery named d, from the rows of the queue that share it.
func withEachKey(value, rest string) string {
	return `(SELECT ` + value + ` FROM queue WHERE payment_key = d.payment_key AND ` + rest + `),
		(SELECT ` + value + ` FROM queue WHERE subscription_key = d.subscription_key AND ` + rest + `)`
}

// firstAhead is the seq of the oldest delivery that the row of the queue named d must not overtake, or null.
var firstAhead = `least(` + withEachKey(`seq`, `seq < d.seq ORDER BY seq LIMIT 1`) + `)`

// waitsForEvent is the id of the event whose delivery the one with the key k waits for, given its webhook as w.
var waitsForEvent = `coalesce(CASE WHEN w.ordered THEN (SELECT id FROM events WHERE (tenant, mode, seq) =
	(w.tenant, w.mode, (SELECT CASE WHEN claim IS NULL THEN ` + firstAhead + ` END FROM queue d WHERE ` + hasKey + `)))
	END, '')`

// queueHoldBack sets Held on the claimed jobs of ordered webhooks that must wait, and ends their claims.
// Each job's Seq is counted from base, which is SQL.
//
// A job is parked only under a lock on a row ahead of it, which therefore leaves later and unparks it. It is
// instead put off for a moment if those rows are just leaving, if a later delivery has a request open, or
// if a task is still to queue earlier events or give them their keys.
func queueHoldBack(batch *pgx.Batch, jobs []work.Job, base string) {
	var ordered []*work.Job
	for i := range jobs {
		if jobs[i].Webhook.Ordered && jobs[i].Claim.Token != 0 {
			ordered = append(ordered, &jobs[i])
		}
	}
	if len(ordered) == 0 {
		return
	}
	var position int
	batch.Queue(`WITH tasks AS MATERIALIZED (
			SELECT webhook, after_seq FROM chores WHERE kind IN ('`+string(TaskBackfill)+`', '`+string(TaskOrder)+`')
		)
		UPDATE queue d SET claim = NULL, scheduled_at = relay_now(), due_at = CASE WHEN coalesce(`+
		withEachKey(`seq`, `seq < d.seq ORDER BY seq DESC LIMIT 1 FOR KEY SHARE SKIP LOCKED`)+`) IS NULL
			THEN relay_now() + interval '200 ms' END
		FROM (SELECT generate_series(0, cardinality($1::bigint[]) - 1) AS position,
			`+base+` + unnest($1::bigint[]) AS seq, unnest($2::integer[]) AS webhook, unnest($3::bigint[]) AS claim) k
		WHERE `+holdsClaim+` AND (`+firstAhead+` IS NOT NULL
			OR true IN (`+withEachKey(`bool_or(claim <> d.claim)`, `seq > d.seq`)+`)
			OR d.seq > (SELECT min(after_seq) FROM tasks WHERE webhook = d.webhook))
		RETURNING k.position`,
		column(ordered, func(j **work.Job) int64 { return (*j).Seq }),
		column(ordered, func(j **work.Job) int32 { return int32((*j).Webhook.Ref) }),
		column(ordered, func(j **work.Job) int64 { return (*j).Claim.Token }),
	).Query(eachRow(func() { ordered[position].Held = true }, &position))
}

// holdBack checks jobs whose claims are committed, so of two that were claimed at once, one sees the other.
func (s *Store) holdBack(ctx context.Context, jobs []work.Job) error {
	if !slices.ContainsFunc(jobs, func(j work.Job) bool { return j.Webhook.Ordered }) {
		return nil
	}
	return s.inHot(ctx, "keep deliveries in order", func(tx *hotTx) error {
		queueHoldBack(tx.next, jobs, "0")
		return nil
	})
}

// ordersOf gives the subjects' keys. It reads the records that they need and that are not known yet.
func ordersOf(ctx context.Context, db conn, known object.Known, subjects []work.Subject) ([]work.Order, error) {
	for {
		var missing []object.Key
		for i := range subjects {
			missing = append(missing, subjects[i].Follow(known)...)
		}
		if len(missing) == 0 {
			return column(subjects, (*work.Subject).Order), nil
		}
		var batch pgx.Batch
		batch.Queue(indexesOnly)
		queueReadObjects(&batch, missing, known)
		if err := db.SendBatch(ctx, &batch).Close(); err != nil {
			return nil, while("follow the links of ordered events", err)
		}
	}
}

// awaitBatches locks the feeds of some deliveries' tenants. A batch checks its new deliveries under that lock,
// so either it sees these, or it has committed before they can be claimed.
func (tx *Tx) awaitBatches(ctx context.Context, refs []DeliveryRef) error {
	return perform(ctx, tx.db, "wait for new events", `SELECT pg_advisory_xact_lock(`+feedLock+`, tenant)
		FROM (SELECT DISTINCT tenant FROM webhooks WHERE ref = ANY ($1) ORDER BY tenant) owners`,
		keyArrays(refs)[0])
}

// setOrderKeys gives their keys to those of some pending deliveries whose webhooks are ordered.
func (tx *Tx) setOrderKeys(ctx context.Context, refs []DeliveryRef) error {
	var subjects []work.Subject
	scan := func(row pgx.CollectableRow) (ref DeliveryRef, err error) {
		var (
			webhookID string
			raw       bool
			stored    work.Stored
		)
		err = row.Scan(&ref.Webhook, &ref.Seq, &webhookID, &raw, &stored.StripeEventID, &stored.Data)
		data, _ := tx.openStored(stored, raw) // a damaged event has no keys, and its attempt raises the alert
		subjects = append(subjects, work.SubjectOf(webhookID, raw, data))
		return ref, err
	}
	ordered, err := queryByIndex(ctx, tx.db, "read the events to order", scan, `
		SELECT k.webhook, k.seq, w.id, e.raw IS NOT NULL, coalesce(e.stripe_event_id, ''), `+storedData+`
		FROM `+givenKeys+`, `+webhookOfKey+`, `+eventOfKey+` WHERE w.ordered`, keyArrays(refs)...)
	if err != nil || len(ordered) == 0 {
		return err
	}
	orders, err := ordersOf(ctx, tx.db, object.Known{}, subjects)
	if err != nil {
		return err
	}
	_, err = execByIndex(ctx, tx.db, "order deliveries", []string{`
		UPDATE queue d SET payment_key = nullif(k.payment, 0), subscription_key = nullif(k.subscription, 0)
		FROM unnest($1::integer[], $2::bigint[], $3::bigint[], $4::bigint[]) k (webhook, seq, payment, subscription)
		WHERE ` + joinKey}, append(keyArrays(ordered),
		column(orders, func(o *work.Order) int64 { return o.Payment }),
		column(orders, func(o *work.Order) int64 { return o.Subscription }))...)
	if err != nil {
		return err
	}
	return tx.awaitBatches(ctx, ordered)
}

// PlanOrder gives the task, if one is needed, that applies a change of a webhook's
// order to its pending deliveries. Call it after ChangeRouting.
func (tx *Tx) PlanOrder(ctx context.Context, w *tenants.Webhook) (tasks []int64, err error) {
	return queryByIndex(ctx, tx.db, "plan the change of order", pgx.RowTo[int64], `
		INSERT INTO chores (kind, tenant, webhook) SELECT $1, $2, webhook FROM queue WHERE webhook = $3 LIMIT 1
		RETURNING id`, TaskOrder, w.Scope.Tenant, w.Ref)
}

// Reorder does a chunk of a TaskOrder, moves it on, and reports whether more may be left. Parked
// deliveries fall due, and are parked again only if the webhook is ordered when they are claimed.
func (tx *Tx) Reorder(ctx context.Context, task *BackgroundTask, limit int) (more bool, err error) {
	refs, err := queryByIndex(ctx, tx.db, "unpark deliveries", pgx.RowToStructByPos[DeliveryRef], `
		WITH k AS (SELECT webhook, seq FROM queue WHERE webhook = $1 AND seq > $2 ORDER BY seq LIMIT $3), unparked AS (
			UPDATE queue d SET due_at = relay_now(), scheduled_at = relay_now()
			FROM k WHERE `+joinKey+` AND d.due_at IS NULL
		) SELECT * FROM k ORDER BY seq`, task.Webhook, task.AfterSeq, limit)
	if err != nil || len(refs) == 0 {
		return false, err
	}
	task.AfterSeq = refs[len(refs)-1].Seq
	return len(refs) == limit, tx.setOrderKeys(ctx, refs)
}
