package ingest

import (
	"cmp"
	"context"
	"time"

	"github.com/payezz/connect-relay/store"
)

// releaseEvery is the longest that an event waits for the sweep when its account
// was linked, or its parent arrived, on another replica just as it came in.
const releaseEvery = 2 * time.Second

// Release has unrouted events looked at now, as after an account is linked.
func (s *Service) Release() { s.release.Raise() }

// releaseSome routes a batch of the events whose owner has become known.
func (s *Service) releaseSome(ctx context.Context) (more bool, err error) {
	ids, err := s.store.Releasable(ctx, store.MaxBatch)
	if err != nil {
		return false, err
	}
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
		failed, more = cmp.Or(err, failed), more || err == nil && !receipt.Duplicate
	}
	return more, failed
}
