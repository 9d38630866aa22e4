package store

import (
	"context"
	"time"
)

// Due is what a look at the queue found.
type Due struct {
	Lanes []Lane     // those with deliveries to claim
	Now   time.Time  // how far the look went
	Next  *time.Time // when the next delivery falls due; nil if none waits
}

// DueSince frees the claims that ran out after a time, and finds the lanes with
// deliveries that fell due after it. Its cost follows their number alone.
func (s *Store) DueSince(ctx context.Context, since time.Time) (Due, error) {
	return s.findDue(ctx, since, `
		due AS (SELECT webhook, bulk, min(due_at) AS floor
		        FROM (SELECT webhook, bulk, due_at FROM queue
		              WHERE claim IS NULL AND rung >= 0 AND due_at > $1 AND due_at <= relay_now() ORDER BY due_at OFFSET 0) fell_due
		        GROUP BY webhook, bulk)`, since)
}

// firstOfLanes is a recursive table, due, of each lane and its first due time. It reads one row of each.
const firstOfLanes = `due(webhook, bulk, floor) AS (
	(SELECT webhook, bulk, due_at FROM queue WHERE claim IS NULL ORDER BY webhook, bulk, due_at LIMIT 1)
	UNION ALL
	SELECT next.* FROM due, LATERAL (
		SELECT webhook, bulk, due_at FROM queue WHERE claim IS NULL AND (webhook, bulk) > (due.webhook, due.bulk)
		ORDER BY webhook, bulk, due_at LIMIT 1) next)`

// AllDue is DueSince for all time, and so also finds what committed late or was
// resumed. It steps from lane to lane, however long each is. It cancels
// deliveries that were queued for a webhook while it was being deleted.
func (s *Store) AllDue(ctx context.Context) (Due, error) {
	return s.findDue(ctx, time.Time{}, `RECURSIVE `+firstOfLanes+`,
		strays AS (
			DELETE FROM queue WHERE ctid = ANY (ARRAY(
				SELECT stray.ctid FROM due, `+webhookOfLane+`,
					LATERAL (SELECT ctid FROM queue WHERE webhook = w.ref LIMIT 1000 FOR UPDATE SKIP LOCKED) stray
				WHERE w.deleted_at IS NOT NULL))
			RETURNING seq, webhook),
		canceled AS (
			UPDATE deliveries d SET status = 'canceled' FROM strays
			WHERE d.seq = ANY (ARRAY[strays.seq]) AND d.webhook + 0 = strays.webhook)`)
}

// webhookOfLane is the webhook w of a row of due, if that lane's time has come.
const webhookOfLane = `LATERAL (SELECT ref, tenant, max_in_flight, enabled, deleted_at FROM webhooks
	WHERE ref = due.webhook AND due.floor <= relay_now() OFFSET 0) w`

// findDue takes common table expressions, of which "due" gives each lane's first due time.
func (s *Store) findDue(ctx context.Context, since time.Time, with string, args ...any) (Due, error) {
	var (
		due  Due
		lane Lane
	)
	err := s.inHot(ctx, "look at the queue", func(tx *hotTx) error {
		tx.next.Queue(`SELECT relay_now(),
			(SELECT due_at FROM queue WHERE claim IS NULL AND rung >= 0 AND due_at > relay_now() ORDER BY due_at LIMIT 1)`).
			QueryRow(scanRow(&due.Now, &due.Next))
		tx.next.Queue(`UPDATE queue SET claim = NULL WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM queue WHERE claim IS NOT NULL AND due_at > $1 AND due_at <= relay_now() FOR UPDATE SKIP LOCKED))`, since)
		tx.next.Queue(`WITH `+with+`
			SELECT w.ref, w.tenant, w.max_in_flight, due.bulk, due.floor FROM due, `+webhookOfLane+`
			WHERE w.enabled AND w.deleted_at IS NULL`, args...).
			Query(eachRow(func() { due.Lanes = append(due.Lanes, lane) }, &lane.Webhook, &lane.Tenant, &lane.MaxInFlight, &lane.Bulk, &lane.Floor))
		return nil
	})
	return due, err
}
