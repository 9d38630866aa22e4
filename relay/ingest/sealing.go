package ingest

import (
	"context"
	"errors"

	"github.com/payezz/connect-relay/translate"
)

// arrival makes the item of an event that has just come, and keeps no reference to body.
func (s *Service) arrival(ctx context.Context, upstream *translate.Upstream, body []byte) (*item, error) {
	it := &item{upstream: upstream, body: body, done: make(chan struct{}, 1)}
	select {
	case s.unsealed <- it:
		<-it.done
		return it, nil
	case <-ctx.Done():
		return nil, errors.Join(ErrBusy, ctx.Err())
	}
}

// sealBodies compresses and encrypts on the requests' behalf. That takes 64 KiB
// of stack, which each of thousands of waiting requests would otherwise grow and keep.
func (s *Service) sealBodies(ctx context.Context) {
	for {
		select {
		case it := <-s.unsealed:
			it.body = s.store.SealBody(it.upstream.ID, it.body)
			it.done <- struct{}{}
		case <-ctx.Done():
			return
		}
	}
}
