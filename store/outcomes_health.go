package store

import (
	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// queueDeadAlerts takes outcomes in the order of their webhooks.
func queueDeadAlerts(batch *pgx.Batch, finished []Outcome) {
	var alerts []Alert
	for _, o := range finished {
		if o.Verdict == VerdictDead {
			alerts = GatherAlert(alerts, o.alert(AlertDead, o.Tried.Error))
		}
	}
	for _, alert := range alerts {
		queueAlert(batch, alert)
	}
}

// webhookRun is one webhook's attempts in a group of outcomes.
type webhookRun struct {
	first, last *Outcome
	successes   int
	failures    int
}

// queueHealth keeps failing_webhooks and traffic. It takes attempts in the order of their webhooks.
func queueHealth(batch *pgx.Batch, attempts []Outcome) {
	var runs []webhookRun
	for i := range attempts {
		o := &attempts[i]
		if i == 0 || o.Webhook.Ref != attempts[i-1].Webhook.Ref {
			runs = append(runs, webhookRun{first: o, last: o})
		}
		run := &runs[len(runs)-1]
		if o.Tried.At.Before(run.first.Tried.At) {
			run.first = o
		}
		if o.Tried.At.After(run.last.Tried.At) {
			run.last = o
		}
		if o.Tried.Cause == "" {
			run.successes++
		} else {
			run.failures++
		}
	}

	var (
		working []int32
		traffic = map[tenants.Mode]webhookRun{}
	)
	for _, run := range runs {
		mode := run.last.Webhook.Scope.Mode
		traffic[mode] = webhookRun{successes: traffic[mode].successes + run.successes, failures: traffic[mode].failures + run.failures}
		if run.successes > 0 {
			working = append(working, int32(run.last.Webhook.Ref))
			continue
		}
		batch.Queue(`INSERT INTO failing_webhooks AS f (webhook, since, last_at, failures, last_error, sample_event)
			VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (webhook) DO UPDATE SET last_at = $3, failures = f.failures + $4, last_error = $5, sample_event = $6`,
			run.last.Webhook.Ref, run.first.Tried.At, run.last.Tried.At, run.failures, run.last.Tried.Error, run.last.Event.ID)
	}
	if len(working) > 0 {
		// A locked row is another replica's failure, just as recent. Waiting for it could deadlock.
		batch.Queue(`WITH mended AS (DELETE FROM failing_webhooks WHERE webhook = ANY (ARRAY(
				SELECT webhook FROM failing_webhooks WHERE webhook = ANY ($1) FOR UPDATE SKIP LOCKED)) RETURNING *)
			INSERT INTO alerts (cause, mode, tenant, webhook, count, samples, detail)
			SELECT $2, w.mode, w.tenant, w.ref, failures, ARRAY[sample_event], last_error
			FROM mended JOIN webhooks w ON w.ref = mended.webhook WHERE alerted`, working, AlertRecovered)
	}
	for _, mode := range []tenants.Mode{tenants.Live, tenants.Test} {
		if sum, ok := traffic[mode]; ok {
			batch.Queue(`INSERT INTO traffic AS t VALUES ($1, date_bin('5 minutes', relay_now(), 'epoch'), $2, $3)
				ON CONFLICT (mode, period) DO UPDATE SET delivered = t.delivered + $2, failed = t.failed + $3`,
				mode, sum.successes, sum.failures)
		}
	}
}
