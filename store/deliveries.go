package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/internal/ident"
	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
)

// DeliveryFilter selects deliveries in a view. An empty field selects all.
type DeliveryFilter struct {
	View
	WebhookID string
	EventID   string // ours, or that of the upstream event that made it
	Status    model.DeliveryStatus
}

// args are the parameters of the fragments below.
func (f DeliveryFilter) args(page Page) pgx.NamedArgs {
	return pgx.NamedArgs{
		"tenant": f.Tenant, "mode": f.Mode, "webhook_id": f.WebhookID, "event_id": f.EventID, "status": f.Status,
		"after_seq": page.After.Seq, "after_webhook": page.After.Webhook, "limit": page.Limit,
	}
}

// webhookInView is the condition that the webhook named w is in the view (@tenant, @mode).
const webhookInView = `(@tenant::integer = 0 OR w.tenant = @tenant) AND (@mode::relay_mode = '' OR w.mode = @mode)`

// filteredWebhooks is the filter's condition on the webhook named w.
const filteredWebhooks = webhookInView + ` AND (@webhook_id::text = '' OR w.id = @webhook_id)`

// hasStatus is the filter's condition on a row of the view deliveries.
const hasStatus = `@status::text IN ('', status)`

// deliveryOfEvent is the condition that the delivery named d is of the named row of events.
func deliveryOfEvent(e string) string {
	return `d.webhook = ANY (ARRAY(SELECT ref FROM webhooks WHERE (tenant, mode) = (` + e + `.tenant, ` + e + `.mode)))
		AND d.seq = ` + e + `.seq`
}

// Given the key of a delivery, as k, these look up its webhook, its event, its row and its last attempt.
const (
	webhookOfKey  = `LATERAL (SELECT * FROM webhooks WHERE ref = k.webhook LIMIT 1) w`
	eventOfKey    = `LATERAL (SELECT * FROM events WHERE (tenant, mode, seq) = (w.tenant, w.mode, k.seq) LIMIT 1) e`
	deliveryOfKey = `LATERAL (SELECT * FROM deliveries WHERE ` + hasKey + ` AND ` + hasStatus + ` LIMIT 1) d`
	attemptOfKey  = `LATERAL (SELECT * FROM all_attempts WHERE ` + hasKey + ` ORDER BY attempted_at DESC LIMIT 1) a`
	hasKey        = `(webhook, seq) = (k.webhook, k.seq)`
)

// keysOfWebhook selects the keys of the filter's deliveries to the webhook named w whose seq meets a condition.
func keysOfWebhook(seq, direction, limit string) string {
	return `LATERAL (SELECT webhook, seq FROM deliveries WHERE webhook = w.ref AND ` + hasStatus + ` AND seq ` + seq + `
		ORDER BY seq ` + direction + ` LIMIT ` + limit + `) k`
}

// keysOfEvent selects every key that a delivery of the filter's event could have.
var keysOfEvent = `SELECT DISTINCT w.ref AS webhook, e.seq
	FROM (` + eventsNamed("@event_id::text") + `) e JOIN webhooks w USING (tenant, mode) WHERE ` + filteredWebhooks

// newestKeys selects the keys of a page, by merging the webhooks' lists. Only those whose newest delivery is on the
// page can add to it. A few rows from each already fill a page, so nothing older than the last of those is read.
var newestKeys = `WITH recent AS (
		SELECT w.ref, k.seq AS newest FROM webhooks w,
			` + keysOfWebhook(`< @after_seq::bigint + (w.ref < @after_webhook::integer)::integer`, "DESC", "1") + `
		WHERE ` + filteredWebhooks + ` ORDER BY k.seq DESC, w.ref DESC LIMIT @limit
	), oldest AS (
		SELECT k.seq FROM recent w,
			` + keysOfWebhook(`<= w.newest`, "DESC", "2 + @limit / (SELECT count(*) FROM recent)") + `
		ORDER BY k.seq DESC OFFSET @limit LIMIT 1
	)
	SELECT k.* FROM recent w,
		` + keysOfWebhook(`BETWEEN coalesce((SELECT seq FROM oldest), 0) AND w.newest`, "DESC", "@limit") + `
	ORDER BY k.seq DESC, k.webhook DESC LIMIT @limit`

// nextKeys selects the keys of a chunk of bulk work, in the order of webhook and seq.
var nextKeys = `SELECT k.*
	FROM (SELECT ref FROM webhooks w
		WHERE ` + filteredWebhooks + ` AND deleted_at IS NULL AND ref >= @after_webhook ORDER BY ref) w,
		` + keysOfWebhook(`> CASE WHEN w.ref = @after_webhook THEN @after_seq::bigint ELSE 0 END`, "ASC", "@limit") + `
	ORDER BY w.ref, k.seq LIMIT @limit`

// DeliveryRef names a delivery.
type DeliveryRef struct {
	Webhook tenants.WebhookRef
	Seq     int64
}

// DeliveryRow is a delivery with its keys.
type DeliveryRow struct {
	DeliveryRef
	Tenant tenants.Ref
	model.Delivery
}

// attemptColumns reads, from a row of all_attempts named a that may be missing, what attemptFields expects.
const attemptColumns = `coalesce(a.attempted_at, 'epoch'), coalesce(a.duration_ms, 0), a.status_code,
	coalesce(a.old_secret, false), coalesce(a.cause, ''), coalesce(a.error, ''), a.response,
	coalesce(a.number, 0), coalesce(a.ladder_length, 0), coalesce(a.url, '')`

func attemptFields(a *model.Attempt) []any {
	return []any{
		&a.AttemptedAt, &a.DurationMS, &a.StatusCode, &a.OldSecret, &a.Cause, &a.Error, (*responseText)(&a.Response),
		&a.Number, &a.LadderLength, &a.URL,
	}
}

// responseText reads a receiver's response, which can be any bytes, as text.
type responseText string

// ScanBytes is for pgx.
func (t *responseText) ScanBytes(stored []byte) error {
	*t = responseText(strings.ToValidUTF8(string(stored), "\uFFFD"))
	return nil
}

// saleData is the data that tells of the sale of the event named e. A raw event
// has none of its own. Large data, which only the platform's own events have, is left unread.
const saleData = `CASE WHEN e.raw IS NOT NULL THEN (
		SELECT CASE WHEN tenant = e.tenant THEN data END FROM events
		WHERE id = (SELECT event_id FROM upstream_events WHERE id = e.stripe_event_id))
	WHEN octet_length(e.data) <= 32768 THEN e.data END`

func scanDelivery(row pgx.CollectableRow) (d DeliveryRow, err error) {
	var (
		data      EventData
		attempt   model.Attempt
		dismissal model.Dismissal
		dismissed bool
	)
	err = row.Scan(append([]any{
		&d.Seq, &d.Webhook, &d.Tenant, &d.TenantID, &d.Mode, &d.WebhookID, &d.URL, &d.WebhookPaused,
		&d.EventID, &d.EventType, &d.StripeEventID, &d.Raw, &data,
		&d.Status, &d.AttemptCount, &d.CreatedAt, &d.NextAttemptAt, &d.WaitsForEvent,
		&dismissed, &dismissal.At, &dismissal.By, &dismissal.Operator,
	}, attemptFields(&attempt)...)...)
	d.ID, d.Sale = ident.Delivery(d.EventID, d.WebhookID), model.SaleOf(data)
	if d.AttemptCount > 0 {
		d.LastAttempt = &attempt
	}
	if d.WaitsForEvent != "" {
		d.WaitsFor, d.NextAttemptAt = ident.Delivery(d.WaitsForEvent, d.WebhookID), nil
	}
	if dismissed {
		d.Dismissed = &dismissal
	}
	return d, err
}

// Deliveries lists deliveries, newest first, by seq and webhook.
func (q Queries) Deliveries(ctx context.Context, filter DeliveryFilter, page Page) ([]DeliveryRow, error) {
	keys := newestKeys
	if filter.EventID != "" {
		keys = keysOfEvent
	}
	return queryByIndex(ctx, q.db, "list deliveries", scanDelivery, `
		SELECT k.seq, k.webhook, w.tenant, (SELECT id FROM tenants WHERE ref = w.tenant), w.mode, w.id, w.url,
			NOT w.enabled AND w.deleted_at IS NULL,
			e.id, e.type, coalesce(nullif(e.stripe_event_id, '`+SampleOrigin+`'), ''), e.raw IS NOT NULL, `+saleData+`,
			d.status, d.attempt_count, d.created_at, d.next_attempt_at, `+waitsForEvent+`,
			d.dismissed_at IS NOT NULL, coalesce(d.dismissed_at, 'epoch'), coalesce(d.dismissed_by, ''),
			coalesce(d.dismissed_by_operator, false), `+attemptColumns+`
		FROM (`+keys+`) k LEFT JOIN `+attemptOfKey+` ON true, `+deliveryOfKey+`, `+webhookOfKey+`, `+eventOfKey+`
		WHERE (k.seq, k.webhook) < (@after_seq::bigint, @after_webhook::integer)
		ORDER BY k.seq DESC, k.webhook DESC LIMIT @limit`, filter.args(page))
}

// DeliveryByID reads the delivery of one event to one webhook.
func (q Queries) DeliveryByID(ctx context.Context, view View, eventID, webhookID string) (DeliveryRow, error) {
	filter := DeliveryFilter{View: view, EventID: eventID, WebhookID: webhookID}
	return first(q.Deliveries(ctx, filter, Page{Newest, 1}))
}

// Attempts lists a delivery's latest attempts, oldest first.
func (q Queries) Attempts(ctx context.Context, d DeliveryRef, limit int) ([]model.Attempt, error) {
	scan := func(row pgx.CollectableRow) (a model.Attempt, err error) {
		err = row.Scan(attemptFields(&a)...)
		return a, err
	}
	return queryByIndex(ctx, q.db, "list attempts", scan, `
		SELECT `+attemptColumns+`
		FROM (SELECT * FROM all_attempts WHERE (webhook, seq) = ($1, $2) ORDER BY attempted_at DESC LIMIT $3) a
		ORDER BY a.attempted_at`, d.Webhook, d.Seq, limit)
}

// RetryPosition is where a delivery stands on its webhook's present ladder.
type RetryPosition struct {
	Ladder  tenants.Ladder // empty follows the relay's
	Spent   int            // attempts of it, while the delivery is pending
	Deleted bool           // the webhook is
}

// RetryPosition reads where a delivery stands.
func (q Queries) RetryPosition(ctx context.Context, d DeliveryRef) (RetryPosition, error) {
	return one(ctx, q.db, "read the delivery's ladder", pgx.RowToStructByPos[RetryPosition], `
		SELECT retry_ladder, coalesce((SELECT tries FROM queue WHERE (webhook, seq) = ($1, $2)), 0),
			deleted_at IS NOT NULL
		FROM webhooks WHERE ref = $1`, d.Webhook, d.Seq)
}

// failureCause names why the attempt named a failed.
const failureCause = `coalesce(nullif(a.cause, ''), 'none')`

// DeliveryHead is what a bulk operation needs to know of a delivery to select it.
type DeliveryHead struct {
	DeliveryRef
	CreatedAt time.Time
	Cause     string    // see failureCause
	EndedAt   time.Time // of its last attempt, or CreatedAt
}

// DeliveryHeads gives a chunk of the filter's deliveries to webhooks that are
// not deleted, in the order of webhook and seq.
func (q Queries) DeliveryHeads(
	ctx context.Context, filter DeliveryFilter, after DeliveryRef, limit int,
) ([]DeliveryHead, error) {
	keys := nextKeys
	if filter.EventID != "" {
		keys = keysOfEvent + ` AND w.deleted_at IS NULL`
	}
	return queryByIndex(ctx, q.db, "select deliveries", pgx.RowToStructByPos[DeliveryHead], `
		SELECT k.webhook, k.seq, d.created_at, `+failureCause+`,
			coalesce(a.attempted_at + a.duration_ms * interval '1 ms', d.created_at)
		FROM (`+keys+`) k LEFT JOIN `+attemptOfKey+` ON true, `+deliveryOfKey+`
		WHERE (k.webhook, k.seq) > (@after_webhook::integer, @after_seq::bigint)
		ORDER BY k.webhook, k.seq LIMIT @limit`, filter.args(Page{Position{after.Seq, after.Webhook}, limit}))
}
