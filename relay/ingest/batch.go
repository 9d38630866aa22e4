package ingest

import (
	"context"
	"errors"
	"hash/crc32"
	"runtime"
	"time"

	"github.com/payezz/connect-relay/store"
)

// maxBatchBytes closes a batch of large events early.
const maxBatchBytes = 4 << 20

// newQueues makes several, so that one batch is prepared while PostgreSQL works on another.
func newQueues() []chan *item {
	queues := make([]chan *item, min(max(2, runtime.GOMAXPROCS(0)/2), 4))
	for i := range queues {
		queues[i] = make(chan *item, maxQueued/len(queues))
	}
	return queues
}

// queueOf keeps an account to one queue, so that batches seldom wait for each
// other's locks. Every replica chooses alike, for the same reason.
func (s *Service) queueOf(it *item) chan *item {
	var account string
	if it.upstream != nil {
		account = it.upstream.Account
	}
	return s.queues[int(crc32.ChecksumIEEE([]byte(account))>>16)%len(s.queues)]
}

// commitBatches commits whatever is queued, again and again, until ctx ends.
func (s *Service) commitBatches(ctx context.Context, queue chan *item) {
	for {
		select {
		case first := <-queue:
			if items := gather(first, queue); len(items) > 0 {
				s.metrics.BatchEvents.Observe(float64(len(items)))
				s.commitOrSplit(ctx, items)
			}
		case <-ctx.Done():
			return
		}
	}
}

// gather takes what is waiting, without waiting for more.
func gather(next *item, queue chan *item) (items []*item) {
	for size := 0; ; {
		if !next.abandoned.Load() {
			items, size = append(items, next), size+len(next.body)
		}
		if len(items) == store.MaxBatch || size >= maxBatchBytes || len(queue) == 0 {
			return items
		}
		next = <-queue
	}
}

// commitOrSplit answers every item. If the database refuses the batch's values
// it tries each half, so that one bad event fails alone.
func (s *Service) commitOrSplit(ctx context.Context, items []*item) {
	err := s.commit(ctx, items)
	if store.IsRefusal(err) {
		if half := len(items) / 2; half > 0 {
			s.commitOrSplit(ctx, items[:half])
			s.commitOrSplit(ctx, items[half:])
			return
		}
		err = s.commit(ctx, items) // another replica may have stored it at the same moment
	}
	s.trouble.Note(err)
	for _, it := range items {
		if err != nil {
			it.receipt, it.err = Receipt{}, errors.Join(ErrBusy, err)
		}
		close(it.done)
	}
}

// errWrongLocks means that the batch led to accounts that it had not locked.
var errWrongLocks = errors.New("the batch needs other locks")

func (s *Service) commit(ctx context.Context, items []*item) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()

	keys := keysOf(items)
	for {
		if err := s.tryCommit(ctx, items, &keys); !errors.Is(err, errWrongLocks) {
			return err
		}
	}
}

// tryCommit is one transaction. It adds to keys the accounts that it lacked locks for.
func (s *Service) tryCommit(ctx context.Context, items []*item, keys *store.BatchKeys) error {
	asked := time.Now()
	batch, err := s.store.OpenBatch(ctx, *keys)
	if err != nil {
		return err
	}
	defer batch.Close(ctx)

	p := newPlan(batch, s.config.SettlesFees, len(items))
	if err := p.addAll(ctx, items); err != nil {
		return err
	}
	if len(p.unlocked) > 0 {
		keys.Accounts = append(keys.Accounts, p.unlocked...)
		return errWrongLocks
	}

	settle := s.dispatcher.Offer(p.writes.Jobs, batch.Now, asked)
	err = batch.Commit(ctx, &p.writes)
	settle(err == nil)
	if p.mayRelease {
		s.Release()
	}
	return err
}

// keysOf names all that can be known of the items before anything is read.
func keysOf(items []*item) store.BatchKeys {
	var keys store.BatchKeys
	for _, it := range items {
		if p := it.publication; p != nil {
			keys.Tenants, keys.EventIDs = append(keys.Tenants, p.Scope.Tenant), append(keys.EventIDs, p.Event.ID)
			continue
		}
		u := it.upstream
		keys.Accounts, keys.StripeIDs = append(keys.Accounts, u.Account), append(keys.StripeIDs, u.ID)
		if it.tenant != 0 {
			keys.Tenants = append(keys.Tenants, it.tenant)
		}
		if !it.translatable() {
			continue
		}
		keys.EventIDs, keys.Objects = append(keys.EventIDs, u.EventID), append(keys.Objects, u.Needs(nil)...)
		if u.Account == "" {
			keys.Accounts = append(keys.Accounts, u.Owner(nil).Account)
		}
	}
	return keys
}
