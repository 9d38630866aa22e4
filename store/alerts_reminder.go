package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// RaiseReminder alerts about all that still waits for a person, unless that was
// done less than the given time ago. It replaces a reminder that was never sent.
func (s *Store) RaiseReminder(ctx context.Context, every, timeout time.Duration) error {
	const isDue = `at <= relay_now() - $1::interval`
	due, err := one(ctx, s.db, "look whether a reminder is due", pgx.RowTo[bool], `SELECT `+isDue+` FROM reminded`, every)
	if err != nil || !due {
		return err
	}
	return s.Tx(ctx, func(tx *Tx) error {
		mine, err := exec(ctx, tx.db, "take the reminder",
			`UPDATE reminded SET at = relay_now() WHERE ctid = (SELECT ctid FROM reminded WHERE `+isDue+` FOR UPDATE SKIP LOCKED)`, every)
		if err != nil || mine == 0 {
			return err
		}
		var batch pgx.Batch
		batch.Queue(`SELECT set_config('statement_timeout', $1::bigint::text, true)`, timeout.Milliseconds())
		batch.Queue(remindDead, RemindDead, maxSamples)
		batch.Queue(remindPaused, RemindPaused, maxSamples)
		batch.Queue(remindUpstream, RemindUnrouted, Unrouted)
		batch.Queue(remindUpstream, RemindUntranslatable, Untranslatable)
		batch.Queue(remindUnheard, RemindUnheard, maxSamples, every)
		batch.Queue(lockOutbox)
		batch.Queue(`DELETE FROM alert_outbox WHERE starts_with(cause, 'reminder_')`)
		return while("make the reminder", tx.db.SendBatch(ctx, &batch).Close())
	})
}

const remindDead = `
	INSERT INTO alerts (cause, mode, tenant, webhook, count, samples, detail)
	SELECT $1, w.mode, w.tenant, w.ref, dead.count,
	       ARRAY(SELECT (SELECT id FROM events WHERE seq = d.seq) FROM deliveries d
	             WHERE setback = 'dead' AND webhook = w.ref ORDER BY seq DESC LIMIT $2),
	       coalesce((SELECT error FROM deliveries WHERE (seq, webhook) = (dead.last, w.ref)), '')
	FROM (SELECT webhook, count(*), max(seq) AS last FROM deliveries WHERE setback = 'dead' GROUP BY webhook) dead
	JOIN webhooks w ON w.ref = dead.webhook AND w.deleted_at IS NULL`

const remindPaused = `
	INSERT INTO alerts (cause, mode, tenant, webhook, count, samples, detail)
	SELECT $1, w.mode, w.tenant, w.ref, backlog.count,
	       ARRAY(SELECT (SELECT id FROM events WHERE seq = q.seq) FROM queue q WHERE webhook = w.ref ORDER BY seq LIMIT $2), ''
	FROM webhooks w, LATERAL (SELECT count(*) FROM queue WHERE webhook = w.ref) backlog
	WHERE NOT w.enabled AND w.deleted_at IS NULL AND backlog.count > 0`

// remindUpstream gives two samples, the least and greatest id, which needs no memory for the rest.
const remindUpstream = `
	INSERT INTO alerts (cause, mode, tenant, account, count, samples, detail)
	SELECT $1, mode, tenant, ` + awaitedAccount + `, count(*), ARRAY[min(id), max(id)], max(reason)
	FROM upstream_events WHERE status = $2 GROUP BY 2, 3, 4`

// remindUnheard counts the events that came since the feed was last read.
const remindUnheard = `
	WITH unheard AS MATERIALIZED (
		SELECT t.ref, m.mode, coalesce(f.read_at, '-infinity') AS since
		FROM tenants t CROSS JOIN (VALUES ('live'), ('test')) m (mode)
		LEFT JOIN feeds f ON (f.tenant, f.mode) = (t.ref, m.mode)
		WHERE t.deleted_at IS NULL AND (f.read_at IS NULL OR f.read_at <= relay_now() - $3::interval)
		  AND NOT EXISTS (SELECT FROM webhooks w WHERE (w.tenant, w.mode) = (t.ref, m.mode) AND w.deleted_at IS NULL)
	)
	INSERT INTO alerts (cause, mode, tenant, count, samples, detail)
	SELECT $1, u.mode, u.ref, missed.count,
	       ARRAY(SELECT id FROM events WHERE (tenant, mode) = (u.ref, u.mode) ORDER BY seq DESC LIMIT least(missed.count, $2)), ''
	FROM unheard u, LATERAL (SELECT count(*) FROM events WHERE (tenant, mode) = (u.ref, u.mode) AND received_at > u.since) missed
	WHERE missed.count > 0`
