package manage

import (
	"context"
	"strings"
	"time"

	"github.com/payezz/connect-relay/internal/ident"
	"github.com/payezz/connect-relay/store"
	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
)

// maxAttemptsShown bounds the history of a delivery that was retried over and over.
const maxAttemptsShown = 500

// Delivery is one event owed to one webhook.
type Delivery struct {
	ID            string               `json:"id"`
	TenantID      string               `json:"tenant_id"`
	Mode          tenants.Mode         `json:"mode"`
	WebhookID     string               `json:"webhook_id"`
	URL           string               `json:"url" doc:"The webhook's present URL."`
	EventID       string               `json:"event_id"`
	EventType     event.Type           `json:"event_type"`
	StripeEventID string               `json:"stripe_event_id,omitempty"`
	Status        store.DeliveryStatus `json:"status" enum:"pending,delivered,dead,dismissed,canceled"`
	AttemptCount  int                  `json:"attempt_count"`
	NextAttemptAt *time.Time           `json:"next_attempt_at" doc:"Null unless it is pending with no attempt in flight."`
	LastAttempt   *Attempt             `json:"last_attempt,omitempty"`
	CreatedAt     time.Time            `json:"created_at"`
}

// DeliveryHistory is a delivery with its attempts.
type DeliveryHistory struct {
	Delivery
	Attempts []Attempt `json:"attempts" nullable:"false" doc:"The latest 500, oldest first."`
}

// Attempt is one try at a delivery.
type Attempt struct {
	AttemptedAt time.Time `json:"attempted_at"`
	StatusCode  *int      `json:"status_code" doc:"Null when no response came."`
	Cause       string    `json:"cause" doc:"Empty on success, else a word such as timeout or http_500."`
	Error       string    `json:"error"`
	DurationMS  int       `json:"duration_ms"`
	Response    string    `json:"response" doc:"The first KiB of the response's body."`
	OldSecret   bool      `json:"old_secret" doc:"The request that counted was signed with the overlapping old secret."`
}

func showAttempt(a store.AttemptRow) Attempt {
	return Attempt{*a.AttemptedAt, a.StatusCode, a.Cause, a.Error, a.DurationMS, strings.ToValidUTF8(string(a.Response), "\uFFFD"), a.OldSecret}
}

func showDelivery(d store.DeliveryRow) Delivery {
	shown := Delivery{
		ID: ident.Delivery(d.EventID, d.WebhookID), TenantID: d.TenantID, Mode: d.Mode, WebhookID: d.WebhookID, URL: d.URL,
		EventID: d.EventID, EventType: d.EventType, StripeEventID: d.StripeEventID,
		Status: d.Status, AttemptCount: d.AttemptCount, NextAttemptAt: d.NextAttemptAt, CreatedAt: d.CreatedAt,
	}
	if d.AttemptedAt != nil {
		shown.LastAttempt = new(showAttempt(d.AttemptRow))
	}
	return shown
}

// DeliveryQuery filters the list of deliveries.
type DeliveryQuery struct {
	Status    string `query:"status" doc:"pending, delivered, dead, dismissed or canceled."`
	WebhookID string `query:"webhook_id"`
	EventID   string `query:"event_id" doc:"The event's id, or Stripe's id of the event that it was made from."`
	Paging
}

// Deliveries lists deliveries, those of the newest events first.
func (s *Service) Deliveries(ctx context.Context, c Caller, in DeliveryQuery) (List[Delivery], error) {
	view, err := s.view(ctx, c)
	if err != nil {
		return List[Delivery]{}, err
	}
	var wrong problems
	filter := store.DeliveryFilter{
		View: view, WebhookID: storable(in.WebhookID), EventID: storable(in.EventID),
		Status: oneOf(&wrong, "status", in.Status,
			store.DeliveryPending, store.DeliveryDelivered, store.DeliveryDead, store.DeliveryDismissed, store.DeliveryCanceled),
	}
	if len(wrong) > 0 {
		return List[Delivery]{}, wrong.err()
	}
	return pageFrom(s, in.Paging, store.Newest,
		func(after store.Position, limit int) ([]store.DeliveryRow, error) {
			return s.store.Deliveries(ctx, filter, store.Page{After: after, Limit: limit})
		},
		func(d store.DeliveryRow) store.Position { return store.Position{Seq: d.Seq, Webhook: d.Webhook} }, showDelivery)
}

// delivery reads a delivery that the caller may see.
func (s *Service) delivery(ctx context.Context, c Caller, id string) (store.DeliveryRow, error) {
	view, err := s.view(ctx, c)
	if err != nil {
		return store.DeliveryRow{}, err
	}
	eventID, webhookID, ok := ident.SplitDelivery(storable(id))
	if !ok {
		return store.DeliveryRow{}, notFound("delivery", id)
	}
	row, err := s.store.DeliveryByID(ctx, view, storable(eventID), storable(webhookID))
	return row, orNotFound(err, "delivery", id)
}

// Delivery reads a delivery with its attempts.
func (s *Service) Delivery(ctx context.Context, c Caller, id string) (DeliveryHistory, error) {
	row, err := s.delivery(ctx, c, id)
	if err != nil {
		return DeliveryHistory{}, err
	}
	attempts, err := s.store.Attempts(ctx, row.Seq, row.Webhook, maxAttemptsShown)
	return DeliveryHistory{showDelivery(row), each(attempts, showAttempt)}, err
}

// RetryDelivery sends a delivery again now, and starts its ladder again. Each call gets a request of its own.
func (s *Service) RetryDelivery(ctx context.Context, c Caller, id string) (Delivery, error) {
	shown, err := s.changeDelivery(ctx, c, id, "delivery.retry", func(tx *store.Tx, d store.DeliveryRow) error {
		queued, err := tx.Requeue(ctx, d.Refs(), store.AskSingle)
		if err == nil && queued == 0 {
			return conflict("the delivery's webhook was deleted; replay its event to another")
		}
		return err
	})
	if err == nil {
		s.dispatcher.Wake()
	}
	return shown, err
}

// DismissDelivery marks a dead or pending delivery as reviewed, and not to be sent.
func (s *Service) DismissDelivery(ctx context.Context, c Caller, id string) (Delivery, error) {
	return s.changeDelivery(ctx, c, id, "delivery.dismiss", func(tx *store.Tx, d store.DeliveryRow) error {
		// Pending first, because its last attempt may fail meanwhile.
		for _, from := range []store.DeliveryStatus{store.DeliveryPending, store.DeliveryDead} {
			if settled, err := tx.Settle(ctx, d.Refs(), from, store.DeliveryDismissed); err != nil || settled > 0 {
				return err
			}
		}
		if d.Status == store.DeliveryDismissed {
			return nil
		}
		return conflict("only a dead or pending delivery can be dismissed")
	})
}

func (s *Service) changeDelivery(
	ctx context.Context, c Caller, id, action string, edit func(*store.Tx, store.DeliveryRow) error,
) (shown Delivery, err error) {
	seen, err := s.delivery(ctx, c, id)
	if err != nil {
		return Delivery{}, err
	}
	view := store.View{Tenant: seen.Tenant, Mode: seen.Mode}
	err = s.store.Tx(ctx, func(tx *store.Tx) error {
		if err := edit(tx, seen); err != nil {
			return err
		}
		row, err := tx.DeliveryByID(ctx, view, seen.EventID, seen.WebhookID)
		if err != nil {
			return orNotFound(err, "delivery", id)
		}
		shown = showDelivery(row)
		return audit(ctx, tx.Queries, c, change{view, action, shown.ID, nil})
	})
	return shown, err
}
