package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
)

// AlertCause says why people are told. The values are a stored format.
type AlertCause string

// The causes of alerts.
const (
	AlertDead           AlertCause = "dead"                // deliveries ran out of attempts
	AlertFailing        AlertCause = "failing"             // a webhook has failed every attempt for an hour
	AlertRecovered      AlertCause = "recovered"           // a failing webhook took a delivery
	AlertGone           AlertCause = "gone"                // a webhook answered 410 and was paused
	AlertUntranslatable AlertCause = "untranslatable"      // upstream events made no sense
	AlertUnrouted       AlertCause = "unrouted"            // upstream events have had no owner for an interval
	AlertSignatures     AlertCause = "signatures"          // Stripe signatures were refused and none accepted
	AlertReconciled     AlertCause = "reconciled"          // a reconciliation found missed events
	AlertRevoked        AlertCause = "revoked"             // Stripe no longer lets the platform read an account
	AlertUnread         AlertCause = "unread"              // a reconciliation could not read from Stripe
	AlertBalance        AlertCause = "balance"             // a ledger and Stripe's books disagree
	AlertDamaged        AlertCause = "damaged"             // a stored row is unreadable, or one item failed for good
	AlertThinWaiting    AlertCause = "thin_events_waiting" // thin events cannot be completed from Stripe's API
	AlertUnowned        AlertCause = "unowned"             // unrouted, for want of a metadata key
	AlertProxyFailing   AlertCause = "proxy_failing"       // the egress proxy itself fails
	AlertProxyRecovered AlertCause = "proxy_recovered"
)

// The causes that make up the daily reminder.
const (
	RemindDead           AlertCause = "reminder_dead"
	RemindPaused         AlertCause = "reminder_paused" // deliveries wait behind a paused webhook
	RemindUnrouted       AlertCause = "reminder_unrouted"
	RemindUntranslatable AlertCause = "reminder_untranslatable"
	RemindUnheard        AlertCause = "reminder_unheard" // a tenant has events, but no webhook, and reads no feed
)

// Alert is something that people must hear of. A zero Tenant or Webhook means none.
type Alert struct {
	Cause   AlertCause
	Mode    tenants.Mode
	Tenant  tenants.Ref
	Webhook tenants.WebhookRef
	Account string // the Stripe account that it is about, if any
	Count   int64
	Samples []string // ids of a few of the events
	Detail  string   // the last error or reason
}

// RaiseAlert records an alert. Call it in the transaction that makes the change.
func (q Queries) RaiseAlert(ctx context.Context, alert Alert) error {
	var batch pgx.Batch
	queueAlert(&batch, alert)
	return while("raise an alert", q.db.SendBatch(ctx, &batch).Close())
}

func queueAlert(batch *pgx.Batch, a Alert) {
	batch.Queue(`INSERT INTO alerts (cause, mode, tenant, webhook, count, samples, detail, account)
		VALUES ($1, $2, nullif($3, 0), nullif($4, 0), $5, coalesce($6::text[], '{}'), $7, $8)`,
		a.Cause, a.Mode, a.Tenant, a.Webhook, a.Count, a.Samples, Storable(a.Detail), a.Account)
}

// GatherAlert adds an alert to a list, or merges it into the last if that has the same subject.
func GatherAlert(alerts []Alert, a Alert) []Alert {
	if len(alerts) > 0 {
		last := &alerts[len(alerts)-1]
		if last.Cause == a.Cause && last.Mode == a.Mode && last.Tenant == a.Tenant &&
			last.Webhook == a.Webhook && last.Account == a.Account {
			last.Count, last.Detail = last.Count+a.Count, a.Detail
			if len(last.Samples) < maxSamples {
				last.Samples = append(last.Samples, a.Samples...)
			}
			return alerts
		}
	}
	return append(alerts, a)
}

// ProxyFailed alerts that the egress proxy fails, unless that is known already. Any replica may repeat it.
func (q Queries) ProxyFailed(ctx context.Context, detail string) error {
	return perform(ctx, q.db, "alert about the egress proxy", `
		WITH began AS (INSERT INTO outages (cause) VALUES ($1) ON CONFLICT DO NOTHING RETURNING cause)
		INSERT INTO alerts (cause, mode, count, samples, detail) SELECT cause, '', 1, '{}', $2 FROM began`,
		AlertProxyFailing, Storable(detail))
}

// ProxyRecovered alerts that the egress proxy works, if it was known to fail. Any replica may repeat it.
func (q Queries) ProxyRecovered(ctx context.Context) error {
	return perform(ctx, q.db, "alert that the egress proxy recovered", `
		WITH ended AS (DELETE FROM outages WHERE cause = $1 RETURNING cause)
		INSERT INTO alerts (cause, mode, count, samples, detail) SELECT $2, '', 1, '{}', '' FROM ended`,
		AlertProxyFailing, AlertProxyRecovered)
}

// unroutedBatch is how many unrouted events one statement alerts about.
const unroutedBatch = 1000

// awaitedAccount is the account that an unrouted event waits for; empty if it waits for a parent object.
const awaitedAccount = `CASE WHEN starts_with(waits_for, 'acct_') THEN waits_for ELSE '' END`

// lacksMetadata is true of an unrouted event that the platform could have given an owner, by a metadata key.
const lacksMetadata = `reason LIKE '%connect\_relay\_account%'`

// RaiseFailing alerts, once, about each webhook that has failed every attempt
// for so long. One whose only failures were brief, and to which nothing is due
// now, is left out: nothing says that it still fails.
func (q Queries) RaiseFailing(ctx context.Context, long time.Duration) error {
	return perform(ctx, q.db, "alert about failing webhooks", `
		WITH due AS (
			SELECT f.webhook, w.tenant, w.mode FROM failing_webhooks f JOIN webhooks w ON w.ref = f.webhook
			WHERE NOT f.alerted AND f.since <= relay_now() - $1::interval AND w.enabled AND w.deleted_at IS NULL
			  AND (f.last_at >= f.since + $1::interval
			       OR (SELECT min(seq) FROM queue WHERE webhook = f.webhook) IS NOT NULL)
			FOR UPDATE OF f SKIP LOCKED
		), marked AS (
			UPDATE failing_webhooks f SET alerted = true FROM due WHERE f.webhook = due.webhook
			RETURNING due.*, f.failures, f.sample_event, f.last_error
		)
		INSERT INTO alerts (cause, mode, tenant, webhook, count, samples, detail)
		SELECT $2, mode, tenant, webhook, failures, ARRAY[sample_event], last_error FROM marked`, long, AlertFailing)
}

// RaiseUnrouted alerts, once for each, about events that have been unrouted for
// so long, and reports whether more wait. One from the future came under a wrong clock, so its age is unknown.
func (q Queries) RaiseUnrouted(ctx context.Context, long time.Duration) (more bool, err error) {
	return first(queryByIndex(ctx, q.db, "alert about unrouted events", pgx.RowTo[bool], `
		WITH due AS (
			UPDATE upstream_events SET alerted = true WHERE seq = ANY (ARRAY(
				SELECT seq FROM upstream_events
				WHERE seq = ANY (ARRAY(
					SELECT seq FROM upstream_events WHERE status = 'unrouted' AND NOT alerted ORDER BY seq LIMIT $2))
				  -- again under the lock, spelled so that no index suits it
				  AND (status, alerted) IS NOT DISTINCT FROM ('unrouted', false)
				  AND received_at NOT BETWEEN relay_now() - $1::interval AND relay_now() + '1m'
				FOR NO KEY UPDATE SKIP LOCKED))
			RETURNING id, mode, reason, waits_for
		), raised AS (
			INSERT INTO alerts (cause, mode, account, count, samples, detail)
			SELECT CASE WHEN `+lacksMetadata+` THEN $4 ELSE $3 END, mode, `+awaitedAccount+`,
				count(*), (array_agg(id))[:$5], max(reason)
			FROM due GROUP BY 1, 2, 3
		)
		SELECT count(*) = $2 FROM due`, long, unroutedBatch, AlertUnrouted, AlertUnowned, maxSamples))
}

// RaiseReminder alerts about all that still waits for a person, unless that was
// done less than the given time ago. It replaces a reminder that was never sent.
func (s *Store) RaiseReminder(ctx context.Context, every, timeout time.Duration) error {
	const isDue = `at <= relay_now() - $1::interval`
	due, err := one(ctx, s.db, "look whether a reminder is due", pgx.RowTo[bool],
		`SELECT `+isDue+` FROM reminded`, every)
	if err != nil || !due {
		return err
	}
	return s.Tx(ctx, func(tx *Tx) error {
		mine, err := exec(ctx, tx.db, "take the reminder",
			`UPDATE reminded SET at = relay_now()
			WHERE ctid = (SELECT ctid FROM reminded WHERE `+isDue+` FOR UPDATE SKIP LOCKED)`, every)
		if err != nil || mine == 0 {
			return err
		}
		var batch pgx.Batch
		batch.Queue(`SELECT set_config('statement_timeout', $1::bigint::text, true)`, timeout.Milliseconds())
		batch.Queue(remindDead, RemindDead, maxSamples)
		batch.Queue(remindPaused, RemindPaused, maxSamples)
		batch.Queue(remindUpstream, RemindUnrouted, model.Unrouted)
		batch.Queue(remindUpstream, RemindUntranslatable, model.Untranslatable)
		batch.Queue(remindUnheard, RemindUnheard, maxSamples, every)
		batch.Queue(lockOutbox)
		batch.Queue(`DELETE FROM alert_outbox WHERE starts_with(cause, 'reminder_')`)
		return while("make the reminder", tx.db.SendBatch(ctx, &batch).Close())
	})
}

// remindDeliveries is about each webhook that meets a condition and has rows in a table of deliveries.
func remindDeliveries(table, where, order, detail string) string {
	return `INSERT INTO alerts (cause, mode, tenant, webhook, count, samples, detail)
		SELECT $1, w.mode, w.tenant, w.ref, k.count, ARRAY(
			SELECT e.id FROM (SELECT seq FROM ` + table + ` WHERE webhook = w.ref ORDER BY ` + order + ` LIMIT $2) k,
				` + eventOfKey + `), ` + detail + `
		FROM webhooks w,
			LATERAL (SELECT w.ref AS webhook, max(seq) AS seq, count(*) FROM ` + table + ` WHERE webhook = w.ref) k
		WHERE w.deleted_at IS NULL AND k.count > 0 AND ` + where
}

var (
	remindDead   = remindDeliveries("dead", `true`, `seq DESC`, `coalesce((SELECT error FROM `+attemptOfKey+`), '')`)
	remindPaused = remindDeliveries("queue", `NOT w.enabled`, `seq`, `''`)
)

// remindUpstream gives two samples, the least and greatest id, which needs no memory for the rest.
const remindUpstream = `
	INSERT INTO alerts (cause, mode, tenant, account, count, samples, detail)
	SELECT $1, mode, tenant, ` + awaitedAccount + `, count(*), ARRAY[min(id), max(id)], max(reason)
	FROM upstream_events WHERE status = $2 GROUP BY 2, 3, 4`

// remindUnheard counts the events that came since the feed was last read.
const remindUnheard = `
	WITH unheard AS MATERIALIZED (
		SELECT t.ref, m.mode, coalesce(f.read_at, '-infinity') AS since
		FROM tenants t CROSS JOIN ` + bothModes + ` m (mode)
		LEFT JOIN feeds f ON (f.tenant, f.mode) = (t.ref, m.mode)
		WHERE t.deleted_at IS NULL AND (f.read_at IS NULL OR f.read_at <= relay_now() - $3::interval)
		  AND NOT EXISTS (SELECT FROM webhooks w WHERE (w.tenant, w.mode) = (t.ref, m.mode) AND w.deleted_at IS NULL)
	)
	INSERT INTO alerts (cause, mode, tenant, count, samples, detail)
	SELECT $1, u.mode, u.ref, missed.count,
	       ARRAY(SELECT id FROM events WHERE (tenant, mode) = (u.ref, u.mode)
	             ORDER BY seq DESC LIMIT least(missed.count, $2)), ''
	FROM unheard u,
		LATERAL (SELECT count(*) FROM events WHERE (tenant, mode) = (u.ref, u.mode) AND received_at > u.since) missed
	WHERE missed.count > 0`
