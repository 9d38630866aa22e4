package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/relay/wire"
	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
)

// The deliveries of the webhook named w: pending ones from the oldest, dead ones from the newest.
const (
	pendingOfWebhook = `queue WHERE webhook = w.ref ORDER BY seq`
	deadOfWebhook    = `dead WHERE webhook = w.ref ORDER BY seq DESC`
)

// firstDue is when the next attempt that is not begun is due, for the webhook named w.
const firstDue = `(SELECT min(due_at) FROM (VALUES (w.ref, false), (w.ref, true)) r (webhook, bulk),
	LATERAL (SELECT due_at FROM ` + waitingInQueue + ` ORDER BY webhook, due_at LIMIT 1) head)`

// overdueSince is firstDue if that is overdue. A minute's delay is ordinary, and so is any while the webhook is paused.
const overdueSince = `(SELECT due_at FROM ` + firstDue + ` head (due_at)
	WHERE w.enabled AND due_at < relay_now() - interval '1 minute')`

// undeletedInView is the condition that the webhook named w is in the view and not deleted.
const undeletedInView = webhookInView + ` AND w.deleted_at IS NULL`

// withheld is the condition that the tenant named t keeps all of Stripe's events from the webhook named w.
const withheld = `(w.format = '` + wire.Stripe + `' AND t.raw_events = '` + string(tenants.RawNone) + `'
	OR coalesce(t.deliver_from > relay_now(), false))`

// BacklogLimits keep the cost of reading a backlog from growing with it.
type BacklogLimits struct {
	Deliveries int // to count, of each status
	Webhooks   int // to count in, of those that have deliveries of each status
	Troubled   int
}

// Backlog sums up the deliveries in a view, and gives the ids of its webhooks in trouble, the worst first.
func (q Queries) Backlog(
	ctx context.Context, view View, limits BacklogLimits,
) (o model.Overview, troubled []string, err error) {
	const (
		oldest   = `(SELECT seq FROM ` + pendingOfWebhook + ` LIMIT 1)`
		lastDead = `(SELECT seq FROM ` + deadOfWebhook + ` LIMIT 1)`
		gone     = `(NOT w.enabled AND w.paused_reason = '` + string(tenants.PausedByGone) + `')`
		some     = `SELECT w.ref, w.id, w.enabled, ` + gone + ` AS gone FROM webhooks w `
	)
	var pending, dead, withPending, withDead int
	scan := func(row pgx.CollectableRow) (ids []string, err error) {
		err = row.Scan(&pending, &dead, &withPending, &withDead, &o.PendingSince, &o.OverdueSince, &o.PausedWebhooks,
			&o.FailingWebhooks, &o.WithheldWebhooks, &ids)
		return ids, err
	}
	troubled, err = first(queryByIndex(ctx, q.db, "read the backlog", scan, `
		WITH waiting AS MATERIALIZED (
			SELECT w.*, `+overdueSince+` AS overdue
			FROM (SELECT w.ref, w.id, w.enabled, `+gone+` AS gone, `+oldest+` AS oldest
				FROM webhooks w WHERE `+undeletedInView+` OFFSET 0) w WHERE oldest IS NOT NULL
		), w AS MATERIALIZED (
			SELECT w.*, `+overdueSince+` AS overdue, `+oldest+` AS oldest, `+lastDead+` AS last_dead,
				(SELECT failures FROM failing_webhooks WHERE webhook = w.ref) AS failures
			FROM ((SELECT ref, id, enabled, gone FROM waiting ORDER BY oldest LIMIT @webhooks)
				UNION (SELECT ref, id, enabled, gone FROM waiting ORDER BY overdue LIMIT @troubled)
				UNION (`+some+`WHERE `+undeletedInView+` AND `+lastDead+` IS NOT NULL LIMIT @webhooks)
				UNION (`+some+`WHERE `+undeletedInView+` AND `+gone+` LIMIT @webhooks)
				UNION (`+some+`JOIN failing_webhooks f ON f.webhook = w.ref WHERE `+undeletedInView+`
					ORDER BY failures DESC LIMIT @troubled)) w
		)
		SELECT
			`+countUpTo(`w, LATERAL (SELECT FROM `+pendingOfWebhook+` LIMIT @count) k`, "@count")+`,
			`+countUpTo(`w, LATERAL (SELECT FROM `+deadOfWebhook+` LIMIT @count) k`, "@count")+`,
			(SELECT count(oldest) FROM w), (SELECT count(last_dead) FROM w),
			(SELECT created_at FROM queue WHERE (seq, webhook) = (SELECT oldest, ref FROM w ORDER BY oldest LIMIT 1)),
			(SELECT min(overdue) FROM w),
			(SELECT count(*) FROM w WHERE gone OR NOT enabled AND oldest IS NOT NULL),
			(SELECT count(*) FROM w WHERE enabled AND oldest IS NOT NULL AND failures IS NOT NULL),
			(SELECT count(*) FROM tenants t, LATERAL (SELECT FROM webhooks w WHERE w.tenant = t.ref AND w.enabled
				AND `+undeletedInView+` AND `+withheld+`) w
			 WHERE @tenant::integer IN (0, t.ref)),
			ARRAY(SELECT id FROM w
				WHERE gone OR last_dead IS NOT NULL OR overdue IS NOT NULL OR oldest IS NOT NULL
					AND (failures IS NOT NULL OR NOT enabled)
				ORDER BY gone DESC, failures DESC NULLS LAST, overdue, last_dead DESC NULLS LAST LIMIT @troubled)`,
		pgx.StrictNamedArgs{
			"tenant": view.Tenant, "mode": view.Mode,
			"count": limits.Deliveries + 1, "webhooks": limits.Webhooks, "troubled": limits.Troubled,
		}))
	o.Pending, o.Dead = model.TallyOf(pending, limits.Deliveries), model.TallyOf(dead, limits.Deliveries)
	o.Pending.More = o.Pending.More || withPending >= limits.Webhooks
	o.Dead.More = o.Dead.More || withDead >= limits.Webhooks
	return o, troubled, err
}

// Health reads those of the webhooks that are in view, deleted or not, in the order given. It stops
// each count at the limit.
func (q Queries) Health(ctx context.Context, view View, ids []string, limit int) ([]model.Health, error) {
	scan := func(row pgx.CollectableRow) (h model.Health, err error) {
		var pending, dead int
		err = row.Scan(&h.ID, &h.TenantID, &h.TenantName, &h.Mode, &h.URL, &h.Enabled, &h.Deleted, &h.PausedReason,
			&h.Withheld, &h.FailingSince, &h.LastError, &h.OverdueSince, &h.NextAttemptAt, &pending, &dead)
		h.Pending, h.Dead = model.TallyOf(pending, limit), model.TallyOf(dead, limit)
		return h, err
	}
	return queryByIndex(ctx, q.db, "read the webhooks' health", scan, `
		SELECT w.id, t.id, t.name, w.mode, w.url, w.enabled, w.deleted_at IS NOT NULL, w.paused_reason, `+withheld+`,
			f.since, coalesce(f.last_error, ''), `+overdueSince+`, `+firstDue+`,
			`+countUpTo(pendingOfWebhook, "$4")+`, `+countUpTo(deadOfWebhook, "$4")+`
		FROM webhooks w JOIN tenants t ON t.ref = w.tenant LEFT JOIN failing_webhooks f ON f.webhook = w.ref
		WHERE w.id = ANY ($3) AND `+inView("w")+` ORDER BY array_position($3, w.id)`,
		view.Tenant, view.Mode, ids, limit+1)
}

// ReadPlatformTrouble fills in the parts of an overview that only operators can fix, for a mode or for both.
// It stops each count at the limit. A thin event is ordinarily pending for a moment, so a new one is not counted.
func (q Queries) ReadPlatformTrouble(ctx context.Context, mode tenants.Mode, limit int, o *model.Overview) error {
	// Each condition is that of a partial index that begins with the mode.
	count := func(where string) string {
		return countUpTo(`upstream_events WHERE mode = ANY (`+modesAsked+`) AND `+where+` ORDER BY mode`, "$2")
	}
	scan := func(row pgx.CollectableRow) (counts [3]int, err error) {
		err = row.Scan(&counts[0], &counts[1], &counts[2], &o.SignaturesRefused, &o.ProxyFailing, &o.AccountsUnread)
		return counts, err
	}
	counts, err := first(queryByIndex(ctx, q.db, "count what waits for an operator", scan, `
		SELECT `+count(forReview+` AND status = 'unrouted'`)+`, `+count(forReview+` AND status = 'untranslatable'`)+`,
			`+count(`status = 'pending' AND received_at < relay_now() - interval '5 minutes'`)+`,
			EXISTS (SELECT FROM refusal_spells WHERE ended_at IS NULL AND alerted_at IS NOT NULL),
			EXISTS (SELECT FROM outages WHERE cause = $3),
			(SELECT coalesce(sum(unread), 0) FROM `+bothModes+` m, LATERAL (
				SELECT unread FROM reconciliations WHERE mode = m AND finished_at IS NOT NULL AND NOT canceled
					ORDER BY ref DESC LIMIT 1) last
			 WHERE $1 IN ('', m))`,
		mode, limit+1, AlertProxyFailing))
	o.Unrouted, o.Untranslatable = model.TallyOf(counts[0], limit), model.TallyOf(counts[1], limit)
	o.Incomplete = model.TallyOf(counts[2], limit)
	return err
}

// FailedWebhook is a webhook that has dead deliveries.
type FailedWebhook struct {
	Position // of the newest
	ID       string
}

// FailedWebhooks lists the webhooks that have dead deliveries, by their newest. It reads the filter's view and webhook.
func (q Queries) FailedWebhooks(ctx context.Context, filter DeliveryFilter, page Page) ([]FailedWebhook, error) {
	return queryByIndex(ctx, q.db, "list the webhooks with failures", pgx.RowToStructByPos[FailedWebhook], `
		SELECT head.seq, w.ref, w.id FROM webhooks w, LATERAL (SELECT seq FROM `+deadOfWebhook+` LIMIT 1) head
		WHERE `+filteredWebhooks+` AND w.deleted_at IS NULL
			AND (head.seq, w.ref) < (@after_seq::bigint, @after_webhook::integer)
		ORDER BY head.seq DESC, w.ref DESC LIMIT @limit`, filter.args(page))
}

// Causes groups each webhook's newest dead deliveries, up to the limit. The largest groups come first,
// and each shows the delivery that failed last.
func (q Queries) Causes(ctx context.Context, webhookIDs []string, limit int) (map[string][]model.Cause, error) {
	causes := map[string][]model.Cause{}
	scan := func(row pgx.CollectableRow) (id string, err error) {
		var c model.Cause
		err = row.Scan(&id, &c.Cause, &c.Count, &c.FirstAt, &c.LastAt, &c.EventID, &c.Raw, &c.Error,
			(*responseText)(&c.Response))
		causes[id] = append(causes[id], c)
		return id, err
	}
	_, err := queryByIndex(ctx, q.db, "group the failures", scan, `
		SELECT w.id, k.cause, k.count, k.first_at, k.last_at, e.id, e.raw IS NOT NULL, coalesce(a.error, ''), a.response
		FROM webhooks w, LATERAL (
			SELECT webhook, cause, count(*), min(at) AS first_at, max(at) AS last_at,
				(array_agg(seq ORDER BY at DESC, seq DESC))[1] AS seq
			FROM (SELECT k.webhook, k.seq, `+failureCause+` AS cause, coalesce(a.attempted_at, k.created_at) AS at
				FROM (SELECT * FROM `+deadOfWebhook+` LIMIT $2) k LEFT JOIN LATERAL (
					SELECT * FROM attempts WHERE `+hasKey+` ORDER BY attempted_at DESC LIMIT 1) a ON true) newest
			GROUP BY webhook, cause
		) k LEFT JOIN `+attemptOfKey+` ON true, `+eventOfKey+`
		WHERE w.id = ANY ($1) ORDER BY k.count DESC, k.cause`, webhookIDs, limit)
	return causes, err
}
