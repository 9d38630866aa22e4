package ingest

import (
	"cmp"
	"context"
	"time"

	"github.com/payezz/connect-relay/internal/loop"
	"github.com/payezz/connect-relay/store"
)

// releaseEvery is the longest that an event waits for the sweep when its account
// was linked, or its parent arrived, on another replica just as it came in.
const releaseEvery = 2 * time.Second

// Release has unrouted events looked at now, as after an account is linked.
func (s *Service) Release() { s.release.Raise() }

// releaser routes the events whose owner has become known. The things that they
// waited for take turns, so one account's large backlog does not hold up another's.
type releaser struct {
	*Service
	after string // the awaited id that had the last turn; "" starts a pass
	moved bool   // this pass has released something
}

func (r *releaser) step(ctx context.Context) (more bool, err error) {
	began := time.Now()
	ids, last, err := r.store.Releasable(ctx, r.after, store.MaxBatch)
	if err != nil {
		return false, err
	}
	took := time.Since(began)
	moved, err := r.routeAgain(ctx, ids)
	r.after, r.moved = last, r.moved || moved
	if len(ids) == store.MaxBatch {
		return true, err
	}

	more, r.after, r.moved = r.moved, "", false
	if !more {
		// Each destination charge is a hint, and events that wait for good make a pass ever longer.
		loop.Sleep(ctx, min(max(20*took, 50*time.Millisecond), 5*releaseEvery), nil)
	}
	return more, err
}

// routeAgain reports whether any of the unrouted events changed.
func (s *Service) routeAgain(ctx context.Context, ids []string) (moved bool, err error) {
	var (
		items  []*item
		failed error // one event that cannot be read does not hold up the others
	)
	for _, id := range ids {
		if it, err := s.stored(ctx, id, released); err != nil {
			failed = err
		} else {
			items = append(items, it)
		}
	}

	// Queued one after another, so that they keep the order in which they came.
	for _, it := range items {
		s.enqueue(it)
	}
	for _, it := range items {
		receipt, err := it.wait()
		failed, moved = cmp.Or(err, failed), moved || err == nil && !receipt.Duplicate
	}
	return moved, failed
}
