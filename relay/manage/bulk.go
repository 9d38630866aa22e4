package manage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/payezz/connect-relay/store"
	"github.com/payezz/connect-relay/tenants"
)

// wakeEvery spaces the hints that bulk work gives the dispatcher, each of which costs a sweep of the queue.
const wakeEvery = time.Second

// Count is how many deliveries a bulk operation changed, or would change.
type Count struct {
	Count int `json:"count"`
}

// Selection picks deliveries for a bulk operation. Its period is that of their created_at.
type Selection struct {
	Scope
	Status    string `json:"status,omitempty" doc:"dead by default."`
	WebhookID string `json:"webhook_id,omitempty"`
	EventID   string `json:"event_id,omitempty"`
	Period
	DryRun bool `json:"dry_run,omitempty" doc:"Only count them."`
}

// RetryDeliveries starts the ladder again for each selected delivery. They go behind fresh events.
func (s *Service) RetryDeliveries(ctx context.Context, c Caller, in Selection) (Count, error) {
	var wrong problems
	status := oneOf(&wrong, "status", in.Status, store.DeliveryDead, store.DeliveryPending, store.DeliveryDelivered, store.DeliveryDismissed)
	return s.onSelection(ctx, c, "deliveries.retry", in, cmp.Or(status, store.DeliveryDead), wrong,
		func(ctx context.Context, tx *store.Tx, refs []store.DeliveryRef) (int, error) {
			return tx.Requeue(ctx, refs, store.AskBulk)
		})
}

// DismissDeliveries marks each selected delivery as reviewed, and not to be sent.
func (s *Service) DismissDeliveries(ctx context.Context, c Caller, in Selection) (Count, error) {
	var wrong problems
	status := cmp.Or(oneOf(&wrong, "status", in.Status, store.DeliveryDead, store.DeliveryPending), store.DeliveryDead)
	return s.onSelection(ctx, c, "deliveries.dismiss", in, status, wrong,
		func(ctx context.Context, tx *store.Tx, refs []store.DeliveryRef) (int, error) {
			return tx.Settle(ctx, refs, status, store.DeliveryDismissed)
		})
}

type (
	// A picker gives the next chunk of deliveries, and a function that moves past it and says whether more follow.
	picker func(context.Context, *store.Tx) (refs []store.DeliveryRef, advance func() (more bool), err error)
	// A changer changes deliveries and counts those that it changed.
	changer func(context.Context, *store.Tx, []store.DeliveryRef) (int, error)
)

func (s *Service) onSelection(
	ctx context.Context, c Caller, action string, in Selection, status store.DeliveryStatus, wrong problems, act changer,
) (Count, error) {
	c = c.In(in.Scope)
	view, err := s.view(ctx, c)
	if err != nil {
		return Count{}, err
	}
	now, err := s.store.Now(ctx)
	if err != nil {
		return Count{}, err
	}
	period := in.read(&wrong, now)
	if len(wrong) > 0 {
		return Count{}, wrong.err()
	}
	webhookID, eventID := storable(in.WebhookID), storable(in.EventID)
	if webhookID == "" && eventID == "" {
		view.Mode = cmp.Or(view.Mode, tenants.Live)
	}
	filter := store.DeliveryFilter{View: view, WebhookID: webhookID, EventID: eventID, Status: status}
	if filter.WebhookID != "" {
		// A mistyped id must not look like an empty failure queue.
		endpoint, err := s.webhook(ctx, c, filter.WebhookID)
		if err != nil {
			return Count{}, err
		}
		view = store.View(endpoint.Webhook.Scope)
	}

	var after store.DeliveryRef
	return s.bulk(ctx, c, change{view, action, filter.WebhookID, in}, in.DryRun,
		func(ctx context.Context, tx *store.Tx) ([]store.DeliveryRef, func() bool, error) {
			refs, err := tx.DeliveryRefs(ctx, filter, after, chunk)
			if len(refs) == 0 {
				return nil, func() bool { return false }, err
			}
			last, full := refs[len(refs)-1], len(refs) == chunk
			refs = slices.DeleteFunc(refs, func(r store.DeliveryRef) bool { return !period.holds(r.CreatedAt) })
			return refs, func() bool { after = last; return full }, err
		}, act)
}

// bulk changes deliveries chunk by chunk. It audits first, so that work cut short is on record too.
func (s *Service) bulk(ctx context.Context, c Caller, ch change, dryRun bool, pick picker, act changer) (Count, error) {
	if !dryRun {
		if err := audit(ctx, s.store.Queries, c, ch); err != nil {
			return Count{}, err
		}
		defer s.dispatcher.Wake()
	}
	total, woken := 0, time.Now()
	err := s.inChunks(ctx, func(ctx context.Context, tx *store.Tx) (func() bool, error) {
		refs, advance, err := pick(ctx, tx)
		count := len(refs)
		if err == nil && !dryRun && count > 0 {
			count, err = act(ctx, tx, refs)
		}
		return func() bool {
			if total += count; !dryRun && time.Since(woken) > wakeEvery {
				woken = time.Now()
				s.dispatcher.Wake()
			}
			return advance()
		}, err
	})
	if err != nil && total > 0 && !dryRun {
		stopped := *Explain(err)
		stopped.Message = fmt.Sprintf("stopped after %d deliveries: %s", total, stopped.Message)
		return Count{total}, fmt.Errorf("%w (%w)", &stopped, err)
	}
	return Count{total}, err
}
