package manage

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/payezz/connect-relay/store"
)

const (
	// patience is how long a request works on its chores before it answers and leaves them to the background.
	patience = 15 * time.Second
	// abandonedAfter is how long a chore lies still before any replica takes it up.
	abandonedAfter = 5 * time.Second
	// choresPerRound is how many abandoned chores are listed at a time.
	choresPerRound = 100
)

// finishChores works on chores for a while, and reports whether they are done.
// If not, nothing is lost: they are on record.
func (s *Service) finishChores(ctx context.Context, chores ...int64) bool {
	deadline := time.Now().Add(patience)
	for _, id := range chores {
		done, err := s.workOn(ctx, id, deadline)
		if err != nil {
			s.log.Warn("chore left to the background", zap.Int64("chore", id), zap.Error(err))
		}
		if !done {
			return false
		}
	}
	return true
}

// resumeChores takes up what a request or a replica left unfinished.
func (s *Service) resumeChores(ctx context.Context) (more bool, err error) {
	chores, err := s.store.AbandonedChores(ctx, abandonedAfter, choresPerRound)
	for _, id := range chores {
		_, failed := s.workOn(ctx, id, time.Now().Add(patience))
		if err = errors.Join(err, failed); ctx.Err() != nil {
			break
		}
	}
	return len(chores) > 0, err
}

func (s *Service) workOn(ctx context.Context, id int64, deadline time.Time) (done bool, err error) {
	err = s.inChunks(ctx, func(ctx context.Context, tx *store.Tx) (func() bool, error) {
		chore, err := tx.LockChore(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			return func() bool { done = true; return false }, nil
		}
		if err != nil {
			return nil, err
		}
		more, err := choreStep(ctx, tx, chore)
		if err != nil {
			return nil, err
		}
		return func() bool {
			if chore.Kind == store.ChoreBackfill {
				s.dispatcher.Wake()
			}
			done = !more
			return more && time.Now().Before(deadline)
		}, tx.SaveChore(ctx, chore, more)
	})
	return done, err
}

func choreStep(ctx context.Context, tx *store.Tx, chore *store.Chore) (more bool, err error) {
	switch chore.Kind {
	case store.ChoreCancel:
		return tx.CancelDeliveries(ctx, chore.Webhook, chunk)
	case store.ChoreErase:
		return tx.Erase(ctx, chore, chunk)
	default:
		return backfillStep(ctx, tx, chore)
	}
}

func backfillStep(ctx context.Context, tx *store.Tx, chore *store.Chore) (more bool, err error) {
	endpoint, err := tx.WebhookByRef(ctx, chore.Webhook)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var refs []store.DeliveryRef
	if refs, chore.AfterSeq, err = owed(ctx, tx, endpoint, span{}, chore.AfterSeq, chore.ThroughSeq); err != nil {
		return false, err
	}
	_, err = tx.Requeue(ctx, refs, store.AskBulk)
	return chore.AfterSeq < chore.ThroughSeq, err
}
