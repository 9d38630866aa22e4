package ingest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/payezz/connect-relay/internal/loop"
	"github.com/payezz/connect-relay/internal/tracing"
	"github.com/payezz/connect-relay/store"
)

// write commits whatever is queued, again and again, until the queue is closed.
func (s *Service) write() {
	for g := s.queue.take(); g != nil; g = s.queue.take() {
		items, deadline := s.prepare(g.items)
		if len(items) > 0 {
			s.metrics.BatchEvents.Observe(float64(len(items)))
			ctx, cancel := context.WithDeadline(context.Background(), deadline)
			s.commitOrSplit(ctx, items, s.commit)
			cancel()
		}
		for i, it := range g.items {
			if it.postponed && (it.owner == 0 || it.shard.tenant == it.owner) {
				it.tries++
				continue
			}
			// One that named no account waits with its own tenant's from now on, and no longer holds up
			// the others that name none.
			if g.items[i] = nil; it.postponed && s.push(it, shardKey{tenant: it.owner}) {
				continue
			}
			s.answer(it)
		}
		s.queue.finish(g)
	}
}

// refuseOverdue answers the events that wait too long for a writer, since a stalled database can hold every writer.
func (s *Service) refuseOverdue(ctx context.Context) {
	for ; ctx.Err() == nil; loop.Sleep(ctx, leastTime, nil) {
		for _, it := range s.queue.expire(time.Now()) {
			it.fail(ErrBusy)
			s.answer(it)
		}
	}
}

func (s *Service) answer(it *item) {
	s.trace(it)
	it.answered.Done()
}

// prepare fails the items that have waited too long, and gives the others with the earliest of their deadlines.
func (s *Service) prepare(queued []*item) (items []*item, deadline time.Time) {
	now := time.Now()
	items, deadline = make([]*item, 0, len(queued)), now.Add(commitTimeout)
	for _, it := range queued {
		if it.overdue(now) {
			it.fail(ErrBusy)
			continue
		}
		if items = append(items, it); it.deadline.Before(deadline) {
			deadline = it.deadline
		}
		// Compressing takes 64 KiB of stack, which every waiting request would grow and keep if it did this itself.
		if it.upstream != nil && it.again == nil && it.sealed == nil {
			it.sealed = s.store.SealBody(it.upstream.ID, it.body)
		}
	}
	return items, deadline
}

// commitOrSplit leaves every item with a receipt or an error, or postponed. If the batch fails
// although the database works, it tries each half, and stores a Stripe event that is refused alone as untranslatable.
func (s *Service) commitOrSplit(ctx context.Context, items []*item, commit func(context.Context, []*item) error) {
	err := commit(ctx, items)
	if half := len(items) / 2; half > 0 && err != nil && !store.Unavailable(err) {
		s.commitOrSplit(ctx, items[:half], commit)
		s.commitOrSplit(ctx, items[half:], commit)
		return
	}
	if store.IsRefusal(err) {
		err = commit(ctx, items) // another batch may have stored one of its ids at the same moment
	}
	if store.IsRefusal(err) && items[0].upstream != nil {
		items[0].fault = store.Storable("the database refused its rows: " + err.Error())
		err = commit(ctx, items)
	}
	if err != nil && !store.Unavailable(err) && items[0].upstream != nil {
		u := items[0].upstream
		s.dispatcher.AlertDamage(store.Alert{
			Mode: u.Mode, Account: u.NamedAccount(), Count: 1, Samples: []string{u.ID},
			Detail: "refused, for Stripe to send again: " + err.Error(),
		})
	}
	if s.errorLog.Note(err); err != nil {
		for _, it := range items {
			it.fail(errors.Join(ErrBusy, err))
		}
	}
}

// commit is one transaction.
func (s *Service) commit(ctx context.Context, items []*item) error {
	asked := time.Now()
	batch, err := s.store.OpenBatch(ctx, keysOf(items))
	if err != nil {
		return err
	}
	defer batch.Close(ctx)

	p := s.newPlan(batch, len(items))
	if err := p.addAll(ctx, items); err != nil {
		return err
	}
	if !slices.ContainsFunc(items, func(it *item) bool { return !it.postponed }) {
		return nil
	}
	done := s.dispatcher.Offer(p.writes.Jobs, batch.Now, asked)
	err = batch.Commit(ctx, &p.writes)
	done(err == nil)
	if p.writes.EndedWaits {
		s.Release()
	}
	return err
}

// keysOf names all that can be known of the items before anything is read.
func keysOf(items []*item) store.BatchKeys {
	var keys store.BatchKeys
	for _, it := range items {
		if it.tenant != 0 {
			keys.Tenants = append(keys.Tenants, it.tenant)
		}
		keys.Locks = append(keys.Locks, it.ownLocks()...)
		if it.publication != nil {
			it.publication.addKeys(&keys)
			continue
		}
		if it.notice != "" {
			keys.StripeIDs = append(keys.StripeIDs, it.notice)
		}
		u := it.upstream
		keys.Accounts, keys.StripeIDs = append(keys.Accounts, u.NamedAccount()), append(keys.StripeIDs, u.ID)
		keys.EventIDs, keys.Objects = append(keys.EventIDs, u.EventID), append(keys.Objects, it.keys...)
		if u.Ignored != "" && u.Terms().Payment != "" {
			keys.Unlocked = append(keys.Unlocked, u.Terms().Payment) // for paymentLeadsTo
		}
	}
	return keys
}

// trace reports a span for each event that an item made, or one for the item if it made none.
func (s *Service) trace(it *item) {
	tracer := s.metrics.Tracer
	if tracer == nil {
		return
	}
	span := tracing.Ingest{Began: it.deadline.Add(-commitTimeout), Outcome: it.receipt.outcome()}
	if u := it.upstream; u != nil {
		span.StripeEventID, span.StripeType, span.Mode = u.ID, u.Type, string(u.Mode)
	}
	if it.err != nil {
		span.Outcome, span.Failed = "unavailable", true
	}
	if len(it.made) == 0 {
		tracer.Ingested(span)
	}
	for _, e := range it.made {
		span.EventID, span.EventType, span.Mode = e.ID, string(e.Type), string(e.Scope.Mode)
		if route := s.store.LikelyRoute(e.Scope.Tenant, ""); route != nil {
			span.Tenant = route.Tenant.ID
		}
		tracer.Ingested(span)
	}
}
