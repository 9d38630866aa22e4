package reconcile

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/stripe/stripe-go/v79"
	"github.com/stripe/stripe-go/v79/form"
)

const (
	callTimeout = 15 * time.Second
	pageSize    = 100 // Stripe's most
)

// api makes single calls to Stripe with one key. Its errors are *failure.
type api struct {
	backend stripe.Backend
	key     string
}

func newAPI(apiURL, key string) api {
	config := &stripe.BackendConfig{
		HTTPClient:        &http.Client{Timeout: callTimeout},
		EnableTelemetry:   stripe.Bool(false),
		LeveledLogger:     &stripe.LeveledLogger{Level: stripe.LevelNull}, // it would log response bodies
		MaxNetworkRetries: stripe.Int64(0),                                // a retry must wait for its turn
	}
	if apiURL != "" {
		config.URL = &apiURL
	}
	return api{backend: stripe.GetBackendWithConfig(stripe.APIBackend, config), key: key}
}

// get decodes into this package's own types. The library's fail on old event
// shapes, lose the bytes of an event, and read a missing fee as 0.
func (a api) get(ctx context.Context, account, path string, query *form.Values, into stripe.LastResponseSetter) error {
	params := &stripe.Params{Context: ctx}
	if account != "" {
		params.SetStripeAccount(account)
	}
	if err := a.backend.CallRaw(http.MethodGet, path, a.key, query, params, into); err != nil {
		return a.explain(err, account)
	}
	return nil
}

type eventPage struct {
	stripe.APIResource
	Data    []json.RawMessage `json:"data"`
	HasMore bool              `json:"has_more"`
}

// events lists a page of an account's events, newest first, from the one older than after.
func (a api) events(ctx context.Context, account string, since time.Time, until *time.Time, after string) (*eventPage, error) {
	query := &form.Values{}
	query.Add("limit", strconv.Itoa(pageSize))
	query.Add("created[gte]", strconv.FormatInt(since.Unix(), 10))
	if until != nil {
		query.Add("created[lte]", strconv.FormatInt(until.Unix(), 10))
	}
	if after != "" {
		query.Add("starting_after", after)
	}
	var page eventPage
	if err := a.get(ctx, account, "/v1/events", query, &page); err != nil {
		return nil, err
	}
	if page.Data == nil {
		return nil, &failure{kind: unavailable, text: notStripe}
	}
	return &page, nil
}

// payment reads a payment intent with its charge's balance transaction.
func (a api) payment(ctx context.Context, account, id string) (*paymentIntent, error) {
	query := &form.Values{}
	query.Add("expand[0]", "latest_charge.balance_transaction")
	var intent paymentIntent
	return &intent, a.get(ctx, account, "/v1/payment_intents/"+url.PathEscape(id), query, &intent)
}

// CheckKey tries each kind of read that the relay makes with an API key, on
// the platform's own account. An empty apiURL is Stripe's.
func CheckKey(ctx context.Context, apiURL, key string) error {
	stripeAPI := newAPI(apiURL, key)
	for _, read := range []struct{ permission, path, expand string }{
		{"Events", "/v1/events", ""},
		{"PaymentIntents, Charges and Balance", "/v1/payment_intents", "data.latest_charge.balance_transaction"},
	} {
		query := &form.Values{}
		query.Add("limit", "1")
		if read.expand != "" {
			query.Add("expand[0]", read.expand)
		}
		err := stripeAPI.get(ctx, "", read.path, query, &eventPage{})
		if kindOf(err) == keyRefused {
			return fmt.Errorf("%w (the key must be current, and able to read %s)", err, read.permission)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
