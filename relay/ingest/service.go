// Package ingest accepts events: it verifies and translates what Stripe sends,
// finds its tenant, and answers once the event and its deliveries are committed.
//
// Whatever arrives during one commit shares the next, so a lone event waits for
// one commit and a flood costs few. Stripe's webhook, reconciliation, the release
// of unrouted events and the platform's own events all enter through enqueue.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/payezz/connect-relay/internal/loop"
	"github.com/payezz/connect-relay/relay/config"
	"github.com/payezz/connect-relay/relay/dispatch"
	"github.com/payezz/connect-relay/relay/metrics"
	"github.com/payezz/connect-relay/store"
)

// commitTimeout leaves time to answer 503 within five seconds.
const commitTimeout = 4 * time.Second

// ErrBusy means that an event could not be committed in time. It may be stored all the same.
var ErrBusy = errors.New("the relay is overloaded or its database is away")

// ErrMoving means that what was asked for must wait until an account's move has ended.
var ErrMoving = errors.New("the account is being moved to another tenant")

// Config is what the Service needs to know.
type Config struct {
	Secrets       []string // vouch for any event
	TestSecrets   []string // vouch for test events only
	ReferenceKeys [2]string
}

// ConfigOf picks a Config out of the relay's settings.
func ConfigOf(c config.Config) Config {
	return Config{
		Secrets: c.StripeWebhookSecrets, TestSecrets: c.StripeTestWebhookSecrets, ReferenceKeys: c.ReferenceKeys,
	}
}

// Service is one replica's way in.
type Service struct {
	config     Config
	store      *store.Store
	dispatcher *dispatch.Dispatcher
	metrics    *metrics.Metrics
	log        *zap.Logger
	errorLog   *loop.ErrorLimiter
	refusals   *loop.ErrorLimiter

	queue       *queue
	largeBodies *semaphore.Weighted
	release     loop.Signal

	signatures signatureCounts
}

// New makes a Service. It commits nothing before Run.
func New(c Config, st *store.Store, dispatcher *dispatch.Dispatcher, m *metrics.Metrics, log *zap.Logger) *Service {
	return &Service{
		config: c, store: st, dispatcher: dispatcher, metrics: m, log: log,
		errorLog: loop.NewErrorLimiter(log, "commit events"),
		refusals: loop.NewErrorLimiter(log, "read Stripe's requests"),
		queue:    newQueue(), largeBodies: semaphore.NewWeighted(largeBodyBudget), release: loop.NewSignal(),
		signatures: signatureCounts{
			accepted: map[store.Sender]uint64{}, refused: map[store.Sender]store.Refused{},
		},
	}
}

// Run commits events, and releases those that waited for an owner, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	writing, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	go s.refuseOverdue(writing)

	var writers sync.WaitGroup
	for range s.store.Writers() {
		writers.Go(s.write)
	}
	loop.Loop{
		Name: "release unrouted events", Every: releaseEvery, Wake: s.release, Log: s.log,
		Step: (&releaser{Service: s}).step,
	}.Run(ctx)
	s.queue.close()
	writers.Wait()
}

// Receipt says what became of an event.
type Receipt struct {
	store.UpstreamState
	Duplicate bool // it was known, and nothing changed
}

func (r Receipt) outcome() string {
	if r.Duplicate {
		return "duplicate"
	}
	return string(r.Status)
}

// submit waits for the item to be committed or refused, which is within commitTimeout.
func (s *Service) submit(it *item) (Receipt, error) {
	s.enqueue(it)
	return it.wait()
}

// submitAll is submit for items that keep their order and share commits. It gives the first error.
func (s *Service) submitAll(items []*item) (err error) {
	for _, it := range items {
		s.enqueue(it)
	}
	for _, it := range items {
		_, failed := it.wait()
		err = cmp.Or(err, failed)
	}
	return err
}

func (s *Service) enqueue(it *item) {
	key := shardKey{tenant: it.tenant}
	if it.tenant == 0 {
		key.account = it.upstream.NamedAccount()
	}
	it.deadline = time.Now().Add(commitTimeout)
	it.answered.Add(1)
	if !s.push(it, key) {
		it.answered.Done()
	}
}

// push queues an item with the events of the tenant that a key probably leads to.
// It fails one for which there is no space.
func (s *Service) push(it *item, key shardKey) bool {
	var webhooks int
	if route := s.store.LikelyRoute(key.tenant, key.account); route != nil {
		key, webhooks = shardKey{tenant: route.Tenant.Ref}, len(route.Webhooks)
	}
	it.shard = key
	queued := s.queue.push(key, webhooks, it)
	if !queued {
		it.fail(ErrBusy)
	}
	return queued
}
