package ingest

import (
	"context"
	"errors"

	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
	"github.com/payezz/connect-relay/translate"
)

// ErrNamesAccount means that a tenant was named for an event whose account decides that.
var ErrNamesAccount = errors.New("the event names its account, so link that account instead of naming a tenant")

// ErrNoAccount means that the tenant named has no account for the event to belong to.
var ErrNoAccount = errors.New("the tenant has no Stripe account; link an account first")

// Malformed says why a body is not a Stripe event at all. Sending it again will not help.
type Malformed struct{ error }

// Publication is an event that does not come from a Stripe event's translation.
type Publication struct {
	Scope         tenants.Scope
	Event         event.Event
	StripeEventID string             // of the event that it follows from, if any
	Only          tenants.WebhookRef // its one webhook, whatever the filter; 0 is all that subscribe
}

// Accept takes an event that was read from Stripe's API on behalf of an account.
// Calls made together share a commit.
func (s *Service) Accept(body []byte, account string) (Receipt, error) {
	upstream, err := s.parse(body, account)
	if err != nil {
		return Receipt{}, err
	}
	return s.submit(&item{upstream: upstream, body: body})
}

// Retry translates and routes a stored event again. For an event without an
// account, tenant may name the owner; otherwise it is 0.
func (s *Service) Retry(ctx context.Context, stripeID string, tenant tenants.Ref) (Receipt, error) {
	it, err := s.stored(ctx, stripeID, retried)
	if err != nil {
		return Receipt{}, err
	}
	if tenant != 0 {
		if it.upstream.Account != "" {
			return Receipt{}, ErrNamesAccount
		}
		it.tenant = tenant
		if it.account, err = s.store.FirstAccount(ctx, tenant); err != nil {
			return Receipt{}, err
		}
		if it.account == "" {
			return Receipt{}, ErrNoAccount
		}
	}
	return s.submit(it)
}

// Publish stores and sends an event. If its id is known already, nothing happens.
func (s *Service) Publish(p Publication) (Receipt, error) {
	return s.submit(&item{publication: &p})
}

func (s *Service) parse(body []byte, account string) (*translate.Upstream, error) {
	upstream, err := translate.Parse(body, translate.Options{ReferenceKeys: s.config.ReferenceKeys, Account: account})
	if err != nil {
		return nil, &Malformed{err}
	}
	return upstream, nil
}

func (s *Service) stored(ctx context.Context, stripeID string, origin origin) (*item, error) {
	stored, err := s.store.StoredBody(ctx, stripeID)
	if err != nil {
		return nil, err
	}
	upstream, err := s.parse(stored.Body, stored.Account)
	return &item{upstream: upstream, origin: origin}, err
}
