package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// unroutedBatch is how many unrouted events one statement alerts about.
const unroutedBatch = 5000

// awaitedAccount is the account that an unrouted event waits for; empty if it waits for a parent object.
const awaitedAccount = `CASE WHEN starts_with(waits_for, 'acct_') THEN waits_for ELSE '' END`

// RaiseFailing alerts, once, about each webhook that has failed every attempt
// for so long. One whose only failures were brief, and which is owed nothing
// now, is left out: nothing says that it still fails.
func (q Queries) RaiseFailing(ctx context.Context, long time.Duration) error {
	_, err := exec(ctx, q.db, "alert about failing webhooks", `
		WITH due AS (
			SELECT f.webhook, w.tenant, w.mode FROM failing_webhooks f JOIN webhooks w ON w.ref = f.webhook
			WHERE NOT f.alerted AND f.since <= relay_now() - $1::interval AND w.enabled AND w.deleted_at IS NULL
			  AND (f.last_at >= f.since + $1::interval OR (SELECT min(seq) FROM queue WHERE webhook = f.webhook) IS NOT NULL)
			FOR UPDATE OF f SKIP LOCKED
		), marked AS (
			UPDATE failing_webhooks f SET alerted = true FROM due WHERE f.webhook = due.webhook
			RETURNING due.*, f.failures, f.sample_event, f.last_error
		)
		INSERT INTO alerts (cause, mode, tenant, webhook, count, samples, detail)
		SELECT $2, mode, tenant, webhook, failures, ARRAY[sample_event], last_error FROM marked`, long, AlertFailing)
	return err
}

// RaiseUnrouted alerts, once for each, about events that have been unrouted for
// so long, and reports whether more wait. One mark is enough to remember which:
// events without an owner are written under one lock, so their seq is in commit order.
func (q Queries) RaiseUnrouted(ctx context.Context, long time.Duration) (more bool, err error) {
	return one(ctx, q.db, "alert about unrouted events", pgx.RowTo[bool], `
		WITH mark AS (
			SELECT through FROM unrouted_alerted m
			WHERE (SELECT received_at FROM upstream_events WHERE status = 'unrouted' AND seq > m.through ORDER BY seq LIMIT 1)
			      <= relay_now() - $1::interval
			FOR UPDATE SKIP LOCKED
		), next AS (
			SELECT seq, id, mode, reason, waits_for, bool_and(received_at <= relay_now() - $1::interval) OVER (ORDER BY seq) AS due
			FROM upstream_events WHERE status = 'unrouted' AND seq > (SELECT through FROM mark) ORDER BY seq LIMIT $2
		), raised AS (
			INSERT INTO alerts (cause, mode, account, count, samples, detail)
			SELECT $3, mode, `+awaitedAccount+`, count(*), (array_agg(id))[:$4], max(reason) FROM next WHERE due GROUP BY 2, 3
		), marked AS (
			UPDATE unrouted_alerted SET through = last FROM (SELECT max(seq) AS last FROM next WHERE due) l WHERE last IS NOT NULL
		)
		SELECT count(*) = $2 FROM next WHERE due`, long, unroutedBatch, AlertUnrouted, maxSamples)
}
