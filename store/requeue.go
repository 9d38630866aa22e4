package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Ask says why deliveries are queued.
type Ask int

// The reasons for queueing deliveries. They differ for one that is in flight.
const (
	AskBulk   Ask = iota // behind fresh events; an attempt in flight is enough
	AskReplay            // behind fresh events; an attempt in flight began too early to count
	AskSingle            // like a fresh event, and each ask gets a request of its own
)

// maxResends keeps a flood of single retries within queue.resends.
const maxResends = 100

// historyLock is the key of an advisory lock. Ingest never takes it.
const historyLock = `1919249506, 0`

// shareHistory keeps events and their deliveries from being removed until the transaction ends.
const shareHistory = `SELECT pg_advisory_xact_lock_shared(` + historyLock + `)`

// deliveryLocks is the first key of the advisory locks on single deliveries.
const deliveryLocks = `1684829810`

// LockHistory keeps finished deliveries from becoming pending until the transaction ends, so that it can remove them.
func (tx *Tx) LockHistory(ctx context.Context) error {
	return perform(ctx, tx.db, "lock the history", `SELECT pg_advisory_xact_lock(`+historyLock+`)`)
}

// queueKeys makes the deliveries givenKeys pending. $3 says that it is a single retry, and $4 a replay.
const queueKeys = `WITH live AS MATERIALIZED (
		SELECT ref, tenant, mode FROM webhooks WHERE ref = ANY ($1) AND deleted_at IS NULL ORDER BY ref FOR SHARE
	)
	INSERT INTO queue AS q (webhook, seq, created_at, due_at, resends, bulk)
	SELECT k.webhook, k.seq, coalesce((SELECT created_at FROM deliveries WHERE ` + hasKey + ` LIMIT 1), relay_now()),
		relay_now(), $3::boolean::integer, NOT $3
	FROM ` + givenKeys + ` JOIN live w ON w.ref = k.webhook, ` + eventOfKey + `
	ON CONFLICT (webhook, seq) DO UPDATE SET
		tries        = CASE WHEN q.claim IS NULL THEN 0 ELSE q.tries END,
		due_at       = CASE WHEN q.claim IS NULL THEN excluded.due_at ELSE q.due_at END,
		scheduled_at = CASE WHEN q.claim IS NULL THEN excluded.scheduled_at ELSE q.scheduled_at END,
		bulk         = excluded.bulk AND q.bulk,
		resends      = CASE WHEN $3 THEN least(q.resends + 1, $5)
			WHEN $4 AND q.claim IS NOT NULL THEN greatest(q.resends, 1) ELSE q.resends END
	RETURNING webhook, seq`

// Requeue makes deliveries pending, due now and at the start of their ladders, and
// creates those that do not exist. It counts them, leaving out any whose webhook
// is deleted or whose event is purged: its locks keep both from happening meanwhile.
func (tx *Tx) Requeue(ctx context.Context, refs []DeliveryRef, ask Ask) (int, error) {
	if err := perform(ctx, tx.db, "wait for the purge", shareHistory); err != nil {
		return 0, err
	}
	queued, err := queryByIndex(ctx, tx.db, "queue deliveries", pgx.RowToStructByPos[DeliveryRef], queueKeys,
		append(keyArrays(refs), ask == AskSingle, ask == AskReplay, maxResends)...)
	if err != nil {
		return 0, err
	}
	_, err = execByIndex(ctx, tx.db, "reopen deliveries", []string{
		`DELETE FROM dead d ` + withGivenKeys,
		`DELETE FROM dismissed d ` + withGivenKeys,
		`DELETE FROM canceled d ` + withGivenKeys,
		`WITH moved AS (DELETE FROM delivered d ` + withGivenKeys + ` RETURNING d.*, '' AS cause, '' AS error) ` +
			keepAttempt,
	}, keyArrays(queued)...)
	if err == nil {
		_, err = execByIndex(ctx, tx.db, "trim attempts", []string{trimAttempts},
			append(keyArrays(queued), MaxAttempts)...)
	}
	if err != nil {
		return 0, err
	}
	return len(queued), tx.setOrderKeys(ctx, queued)
}

// LockDelivery makes other people's single actions on a delivery wait until the transaction ends.
func (tx *Tx) LockDelivery(ctx context.Context, d DeliveryRef) error {
	return perform(ctx, tx.db, "lock the delivery",
		`SELECT pg_advisory_xact_lock(`+deliveryLocks+`, hashint8($1::bigint + $2::integer))`, d.Seq, d.Webhook)
}

// Waits is what a chunk of a webhook's pending deliveries wait for.
type Waits struct {
	OnLadder []DeliveryRef // their next attempt is still to fall due
	InOrder  int           // an earlier delivery must go first
	Due      int           // or being attempted
	LastSeq  int64
}

// LockWaits reads a chunk of a webhook's pending deliveries, and keeps them as they are until the transaction ends.
func (tx *Tx) LockWaits(ctx context.Context, after DeliveryRef, limit int) (waits Waits, err error) {
	type row struct {
		DeliveryRef
		InOrder, OnLadder bool
	}
	rows, err := queryByIndex(ctx, tx.db, "select pending deliveries", pgx.RowToStructByPos[row], `
		SELECT webhook, seq, claim IS NULL AND (SELECT ordered FROM webhooks WHERE ref = $1)
			AND `+firstAhead+` IS NOT NULL,
			claim IS NULL AND coalesce(due_at > relay_now(), true)
		FROM queue d WHERE webhook = $1 AND seq > $2 ORDER BY seq LIMIT $3 FOR NO KEY UPDATE`,
		after.Webhook, after.Seq, limit)
	for _, r := range rows {
		waits.LastSeq = r.Seq
		switch {
		case r.InOrder:
			waits.InOrder++
		case r.OnLadder:
			waits.OnLadder = append(waits.OnLadder, r.DeliveryRef)
		default:
			waits.Due++
		}
	}
	return waits, err
}

// EndWaits makes deliveries that LockWaits gave due now, at the start of their ladders, and counts them.
func (tx *Tx) EndWaits(ctx context.Context, refs []DeliveryRef) (int, error) {
	return execByIndex(ctx, tx.db, "end the waits", []string{`UPDATE queue d
		SET due_at = relay_now(), scheduled_at = relay_now(), tries = 0 FROM ` + givenKeys + ` WHERE ` + joinKey,
	}, keyArrays(refs)...)
}
