package relay_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/payezz/connect-relay/internal/sample"
	"github.com/payezz/connect-relay/internal/testing/relayproc"
	"github.com/payezz/connect-relay/internal/testing/relaytest"
	"github.com/payezz/connect-relay/tenants/event"
)

// history is what a release was sent, and what its API said of it afterwards.
type history struct {
	MadeAt  time.Time
	Bodies  []string
	Answers []answer
	Paused  relaytest.Webhook // it has pending deliveries
	Dead    string            // a delivery
}

type answer struct{ Key, Path, Body string }

// makeHistory uses an old release as an operator and two tenants would, and leaves deliveries in every state.
func makeHistory(t *testing.T, w *relaytest.World, old *relaytest.Replica, release relayproc.Release) (h history) {
	send := func(kind event.Type, account string, o sample.Options) {
		o.Account, o.Livemode = account, true
		body := sample.Event(kind, o)
		old.Send(body)
		h.Bodies = append(h.Bodies, string(body))
	}
	deliveries := func(webhook relaytest.Webhook, status string, count int) (list []gjson.Result) {
		relaytest.Until(t, fmt.Sprintf("%d deliveries are %s", count, status), func() bool {
			list = old.Must(http.MethodGet, "/v1/deliveries?status="+status+"&webhook_id="+webhook.ID, nil).Get("data").Array()
			return len(list) == count
		})
		return list
	}

	shop, _, working := old.Shop("shop")
	broken := relaytest.NewReceiver(t).Answer(http.StatusBadGateway)
	dying := old.AddWebhook("shop", broken.URL+"/dying", relaytest.JSON{"retry_ladder": []string{"0s", "0s"}})
	old.AddWebhook("shop", broken.URL+"/slow", relaytest.JSON{"retry_ladder": []string{"0s", "24h"}})
	deleted := old.AddWebhook("shop", broken.URL+"/deleted", relaytest.JSON{"retry_ladder": []string{"0s"}})
	h.Paused = old.AddWebhook("shop", broken.URL+"/paused", relaytest.JSON{"enabled": false})
	market, _, _ := old.Shop("market")
	if release != relayproc.FirstRelease {
		old.Must(http.MethodPatch, "/v1/tenants/market", relaytest.JSON{"raw_events": "account"})
		old.AddWebhook("market", relaytest.NewReceiver(t).URL, relaytest.JSON{"format": "stripe"})
	}
	closed, _, _ := old.Shop("closed")

	send(event.PaymentIntentSucceeded, shop, sample.Options{PaymentID: "pi_shop", Amount: 6000})
	send(event.PaymentIntentRefunded, shop, sample.Options{PaymentID: "pi_shop", Amount: 6000, Refund: 1500})
	send(event.CheckoutPaid, shop, sample.Options{PaymentID: "pi_shop", ObjectID: "cs_shop"})
	send(event.PayoutPaid, shop, sample.Options{})
	send(event.PaymentIntentSucceeded, "", sample.Options{PaymentID: "pi_market", Destination: market})
	send(event.InvoicePaid, market, sample.Options{})
	send(event.PaymentIntentSucceeded, "acct_stranger", sample.Options{})
	send(event.PaymentIntentSucceeded, closed, sample.Options{})

	dead := deliveries(dying, "dead", 4)
	deliveries(deleted, "dead", 4)
	old.Must(http.MethodPost, "/v1/deliveries/"+deliveries(working, "delivered", 4)[0].Get("id").Str+"/retry", nil)
	old.Must(http.MethodDelete, "/v1/webhooks/"+deleted.ID+"?force=true", nil)
	old.Must(http.MethodPost, "/v1/deliveries/"+dead[0].Get("id").Str+"/dismiss", nil)
	old.Must(http.MethodPatch, "/v1/webhooks/"+dying.ID, relaytest.JSON{"url": relaytest.NewReceiver(t).URL})
	old.Must(http.MethodPost, "/v1/deliveries/"+dead[1].Get("id").Str+"/retry", nil)
	h.Dead = dead[2].Get("id").Str
	relaytest.Until(t, "only the paused webhook's and those of tomorrow are pending", func() bool {
		return w.Count(`SELECT count(*) FROM queue WHERE claim IS NOT NULL OR due_at < now() + interval '1 hour'`) == 4
	})
	old.Must(http.MethodDelete, "/v1/tenants/closed", nil)
	send(event.PaymentIntentSucceeded, closed, sample.Options{})

	h.readAll(t, old, old.AddKey("shop", "live"), "/v1/payments/pi_shop", "/v1/checkouts/cs_shop")
	h.readAll(t, old, old.AddKey("market", "live"), "/v1/payments/pi_market")
	for _, list := range []string{"tenants", "upstream-events", "deliveries", "audit"} {
		h.readList(t, old, relaytest.OperatorKey, "/v1/"+list+"?limit=7")
	}
	h.MadeAt = time.Now()
	return h
}

func (h *history) readAll(t *testing.T, old *relaytest.Replica, key string, lookUps ...string) {
	for _, path := range lookUps {
		h.read(t, old, key, path)
	}
	for _, list := range []string{"events", "ledger", "payments/by-ref/svc_4821"} {
		h.readList(t, old, key, "/v1/"+list+"?limit=2")
	}
	for _, status := range []string{"pending", "delivered", "dead", "dismissed", "canceled"} {
		for _, delivery := range h.readList(t, old, key, "/v1/deliveries?limit=3&status="+status) {
			h.read(t, old, key, "/v1/deliveries/"+delivery.Get("id").Str)
		}
	}
}

// readList follows a list's cursors, so that the answers hold them.
func (h *history) readList(t *testing.T, old *relaytest.Replica, key, path string) (items []gjson.Result) {
	for cursor := ""; ; {
		page := h.read(t, old, key, path+cursor)
		items = append(items, page.Get("data").Array()...)
		if len(page.Get("data").Array()) == 0 || page.Get("next_cursor").Str == "" {
			return items
		}
		cursor = "&cursor=" + url.QueryEscape(page.Get("next_cursor").Str)
	}
}

func (h *history) read(t *testing.T, old *relaytest.Replica, key, path string) relaytest.Response {
	got := old.Call(key, http.MethodGet, path, nil)
	require.Equal(t, http.StatusOK, got.Status, "%s: %s", path, got.Body)
	h.Answers = append(h.Answers, answer{key, path, string(got.Body)})
	return got
}

// requireWhole checks that this release gives every answer again, and goes on where the old one stopped.
func (h *history) requireWhole(t *testing.T, w *relaytest.World) {
	for _, body := range h.Bodies {
		require.Equal(t, "duplicate", w.Post([]byte(body)).Get("status").Str)
	}
	for _, before := range h.Answers {
		after := w.Call(before.Key, http.MethodGet, before.Path, nil)
		require.Equal(t, http.StatusOK, after.Status, "%s: %s", before.Path, after.Body)
		requireWithin(t, before.Path, gjson.Parse(before.Body), gjson.ParseBytes(after.Body))
	}

	customer := gjson.Get(h.Bodies[0], "data.object.customer").Str
	require.Contains(t, w.Must(http.MethodGet, "/v1/search?tenant_id=shop&q="+customer, nil).Get("events.#.type").Raw,
		event.PaymentIntentSucceeded, "the migration must give a customer the key that the relay seeks")

	receiver := relaytest.NewReceiver(t)
	w.Must(http.MethodPatch, "/v1/webhooks/"+h.Paused.ID, relaytest.JSON{"url": receiver.URL, "enabled": true})
	for _, got := range receiver.Wait(4) {
		requireSigned(t, got, h.Paused.Secret)
	}
	webhook := w.Must(http.MethodGet, "/v1/deliveries/"+h.Dead, nil).Get("webhook_id").Str
	w.Must(http.MethodPatch, "/v1/webhooks/"+webhook, relaytest.JSON{"url": receiver.URL + "/fixed"})
	w.Must(http.MethodPost, "/v1/deliveries/"+h.Dead+"/retry", nil)
	relaytest.Until(t, "the dead one is delivered at its third attempt", func() bool {
		delivery := w.Must(http.MethodGet, "/v1/deliveries/"+h.Dead, nil)
		return delivery.Get("status").Str == "delivered" && delivery.Get("attempts.#").Int() == 3
	})

	// The record of an old payment gives the next refund its right amount.
	w.Send(sample.Event(event.PaymentIntentRefunded, sample.Options{
		Account: "acct_shop", Livemode: true, PaymentID: "pi_shop", Amount: 6000, RefundedBefore: 1500, Refund: 500,
	}))
	require.Equal(t, -2000, w.Count(`SELECT sum(amount_minor) FROM ledger WHERE kind = 'refund'`))

	// What waited for a tenant still does, and the deleted tenant's own payment stays its own.
	for _, account := range []string{"stranger", "closed"} {
		w.Must(http.MethodPost, "/v1/tenants", relaytest.JSON{"id": "new-" + account, "accounts": []string{"acct_" + account}})
		relaytest.Until(t, "the event of "+account+" is routed", func() bool {
			return w.Must(http.MethodGet, "/v1/events?mode=live&tenant_id=new-"+account, nil).Get("data.#").Int() == 1
		})
	}
}

// requireWithin checks that a JSON value has kept all that it had. An object may have gained fields.
func requireWithin(t *testing.T, path string, before, after gjson.Result) {
	t.Helper()
	switch {
	case before.IsObject():
		for field, value := range before.Map() {
			// The next answer shows that an old cursor works. What came after a deletion no longer has that tenant.
			waits := field == "tenant_id" && strings.HasSuffix(before.Get("reason").Str, " is deleted")
			if field != "next_cursor" && !waits {
				requireWithin(t, path+" "+field, value, after.Map()[field])
			}
		}
	case before.IsArray():
		require.Len(t, after.Array(), len(before.Array()), path)
		for i, item := range before.Array() {
			requireWithin(t, fmt.Sprint(path, " ", i), item, after.Array()[i])
		}
	default:
		require.Equal(t, before.Value(), after.Value(), path)
	}
}
