package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// AlertCause says why people are told. The values are a stored format.
type AlertCause string

// The causes of alerts.
const (
	AlertDead           AlertCause = "dead"           // deliveries ran out of rungs
	AlertFailing        AlertCause = "failing"        // a webhook has failed every attempt for an hour
	AlertRecovered      AlertCause = "recovered"      // a failing webhook took a delivery
	AlertGone           AlertCause = "gone"           // a webhook answered 410 and was paused
	AlertUntranslatable AlertCause = "untranslatable" // upstream events made no sense
	AlertUnrouted       AlertCause = "unrouted"       // upstream events have had no owner for an interval
	AlertSignatures     AlertCause = "signatures"     // Stripe signatures were refused and none accepted
	AlertReconciled     AlertCause = "reconciled"     // a reconciliation found missed events
	AlertRevoked        AlertCause = "revoked"        // Stripe no longer lets the platform read an account
	AlertUnread         AlertCause = "unread"         // a reconciliation could not read from Stripe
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
		a.Cause, a.Mode, a.Tenant, a.Webhook, a.Count, a.Samples, a.Detail, a.Account)
}

// GatherAlert adds an alert to a list, or merges it into the last if that has the same subject.
func GatherAlert(alerts []Alert, a Alert) []Alert {
	if len(alerts) > 0 {
		last := &alerts[len(alerts)-1]
		if last.Cause == a.Cause && last.Mode == a.Mode && last.Tenant == a.Tenant && last.Webhook == a.Webhook {
			last.Count, last.Detail = last.Count+a.Count, a.Detail
			if len(last.Samples) < maxSamples {
				last.Samples = append(last.Samples, a.Samples...)
			}
			return alerts
		}
	}
	return append(alerts, a)
}
