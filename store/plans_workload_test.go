package store_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/payezz/connect-relay/internal/sample"
	"github.com/payezz/connect-relay/internal/seal"
	"github.com/payezz/connect-relay/internal/testing/relaytest"
	"github.com/payezz/connect-relay/store"
	"github.com/payezz/connect-relay/tenants/event"
)

const (
	shops = 20 // shop00 has most of the history, and every dead delivery
	// pausedShop has a backlog that is due, which no other webhook's claim may read through.
	pausedShop = 1

	// testsOwn marks a statement that is not the relay's.
	testsOwn = "/* test */"
)

// workload does once everything whose cost must not grow with history.
type workload struct {
	*relaytest.World
	t        *testing.T
	receiver *relaytest.Receiver
	webhook  string // shop00's
	round    int
}

func newWorkload(t *testing.T, world *relaytest.World) *workload {
	w := &workload{World: world, t: t, receiver: relaytest.NewReceiver(t)}
	for n := shops - 1; n >= 0; n-- {
		id := fmt.Sprintf("shop%02d", n)
		w.AddTenant(id)
		w.webhook = w.AddWebhook(id, w.receiver.URL, relaytest.JSON{"enabled": n != pausedShop}).ID
	}
	w.Send(relaytest.Payment("acct_shop00"))
	w.Drained()
	return w
}

func (w *workload) get(path string) relaytest.Response { return w.Must(http.MethodGet, path, nil) }

func (w *workload) post(path string, body relaytest.JSON) { w.Must(http.MethodPost, path, body) }

func (w *workload) run() {
	w.round++
	w.Replica = w.Start()
	defer w.Stop()
	w.deliver()
	w.read()
	w.change()
	w.sendRaw()
	w.review()
	w.browse(relaytest.OperatorKey)
	w.browse(w.AddKey("shop00", "live"))
	require.Equal(w.t, http.StatusOK, w.At(w.MetricsURL).Do(http.MethodGet, "/metrics", nil, nil).Status)
	relaytest.Until(w.t, "history is purged", func() bool { return w.Logs.FilterMessage("history purged").Len() > 0 })
}

// deliver sends sales to the webhook with the backlog: taken, then refused until they die, and last in order.
func (w *workload) deliver() {
	for _, step := range []struct {
		answer   int
		settings relaytest.JSON
	}{
		{http.StatusOK, relaytest.JSON{"ordered": false}},
		{http.StatusBadGateway, relaytest.JSON{"retry_ladder": []string{"0s", "0s"}, "rate_limit": 1000}},
		{http.StatusOK, relaytest.JSON{"ordered": true, "rate_limit": 0}},
	} {
		w.receiver.Answer(step.answer)
		w.Must(http.MethodPatch, "/v1/webhooks/"+w.webhook, step.settings)
		before := len(w.receiver.Requests())
		for _, o := range []sample.Options{{Account: "acct_shop00"}, {Destination: "acct_shop00"}} {
			o.Livemode, o.PaymentID = true, sample.NewID("pi_")
			w.Send(sample.Event(event.CheckoutPaid, o), sample.Event(event.InvoicePaid, o))
			refund := sample.Event(event.PaymentIntentRefunded, o)
			o.ObjectID = o.PaymentID
			w.Send(sample.Payment(o), refund)
		}
		w.Flood("acct_shop00", 10)
		w.receiver.Wait(before + 10)
		relaytest.Until(w.t, "the new deliveries have ended", func() bool {
			return w.Count(testsOwn+`SELECT count(*) FROM queue WHERE seq > 50000`) == 0
		})
	}
}

func (w *workload) read() {
	var ids [4]string
	require.NoError(w.t, w.DB.QueryRow(w.t.Context(), testsOwn+`
		SELECT event_id, id, object_id, convert_from(reference_id, 'UTF8') FROM ledger WHERE seq = 20000`).
		Scan(&ids[0], &ids[1], &ids[2], &ids[3]))
	for _, path := range []string{
		"events/" + ids[0], "ledger/" + ids[1], "payments/" + ids[2], "payments/by-ref/" + ids[3], "overview",
		"deliveries/" + w.get("/v1/deliveries?event_id="+ids[0]).Get("data.0.id").Str,
	} {
		w.get("/v1/" + path + "?tenant_id=shop00")
	}
	lists := []string{
		"events?tenant_id=shop00", "events?tenant_id=shop00&type=payment_intent.*", "ledger?tenant_id=shop00",
		"upstream-events?tenant_id=shop19", "upstream-events?mode=test", "upstream-events?account=acct_shop19",
		"failures?", "deliveries?webhook_id=" + w.webhook, "deliveries?mode=test",
	}
	for _, status := range []string{"", "pending", "delivered", "dead", "dismissed", "canceled"} {
		lists = append(lists, "deliveries?status="+status, "deliveries?tenant_id=shop00&status="+status)
	}
	for _, list := range lists {
		w.get("/v1/" + list + "&cursor=" + url.QueryEscape(w.get("/v1/"+list+"&limit=100").Get("next_cursor").Str))
	}
	for _, id := range ids {
		w.get("/v1/search?q=" + id)
	}
}

func (w *workload) change() {
	dead := "/v1/deliveries/" + w.get("/v1/deliveries?status=dead").Get("data.0.id").Str
	w.post(dead+"/dismiss", nil)
	w.post(dead+"/retry", nil)
	w.post("/v1/deliveries/retry", relaytest.JSON{"event_id": w.get(dead).Get("event_id").Str})
	for _, action := range []string{"retry", "dismiss"} {
		w.post("/v1/deliveries/"+action, relaytest.JSON{"webhook_id": w.webhook, "since": "1m"})
	}

	// A small tenant's webhook is replayed to, hurried, deleted and replaced.
	shop := fmt.Sprint("shop1", w.round)
	webhook := "/v1/webhooks/" + w.get("/v1/webhooks?tenant_id="+shop).Get("data.0.id").Str
	w.Must(http.MethodPatch, webhook, relaytest.JSON{"enabled": false})
	w.post(webhook+"/replay", relaytest.JSON{"since": "1d"})
	w.post(webhook+"/send-now", nil)
	w.Must(http.MethodDelete, webhook+"?force=true", nil)
	w.AddWebhook(shop, w.receiver.URL, relaytest.JSON{"enabled": false})

	// One of its customers is erased, and one of the largest tenant's events is voided.
	payment := relaytest.Payment("acct_" + shop)
	w.Send(payment)
	customer := gjson.GetBytes(payment, "data.object.customer").Str
	w.post("/v1/customer-erasures",
		relaytest.JSON{"tenant_id": shop, "mode": "live", "customer_id": customer, "force": true})
	w.Send(relaytest.Payment("acct_shop00"))
	w.post("/v1/upstream-events/"+w.get("/v1/upstream-events?tenant_id=shop00").Get("data.0.id").Str+"/void", nil)

	// An account with two payments is taken from the largest tenant, and erased with its new one.
	right, account := fmt.Sprint("right", w.round), fmt.Sprint("acct_moved", w.round)
	w.Must(http.MethodPut, "/v1/tenants/"+right, relaytest.JSON{})
	w.Must(http.MethodPut, "/v1/tenants/shop00/accounts/"+account, nil)
	w.Send(relaytest.Payment(account), sample.Payment(sample.Options{Destination: account, Livemode: true}))
	w.post("/v1/accounts/"+account+"/move", relaytest.JSON{"tenant_id": right})
	w.Must(http.MethodDelete, "/v1/tenants/"+right+"?erase=true", nil)
}

// sendRaw gives Stripe's own bodies to a small tenant, with those that it already has.
func (w *workload) sendRaw() {
	shop := fmt.Sprint("shop0", 1+w.round)
	w.Must(http.MethodPatch, "/v1/tenants/"+shop, relaytest.JSON{"raw_events": "account"})
	webhook := w.AddWebhook(shop, w.receiver.URL+"/raw", relaytest.JSON{"format": "stripe", "enabled": false})
	w.post("/v1/webhooks/"+webhook.ID+"/replay", relaytest.JSON{"since": "1d"})
	w.Must(http.MethodDelete, "/v1/webhooks/"+webhook.ID+"?force=true", nil)
	w.Exec(testsOwn + `DELETE FROM events WHERE raw IS NOT NULL`) // the stock's bodies are empty
	w.Send(relaytest.Payment("acct_" + shop))
	require.Len(w.t, w.get("/v1/raw-events?tenant_id="+shop).Get("data").Array(), 1)
}

// review has events wait for a person until an incident is open about them, and then dismisses them. It also
// begins a rekey.
func (w *workload) review() {
	w.Send(relaytest.Payment("acct_stranger"))
	w.Exec(`INSERT INTO incidents (key, cause, mode, tenant, webhook, account)
		SELECT cause, cause, 'live', 1, 1, 'acct_stranger'
		FROM unnest('{dead, failing, unrouted, unowned, untranslatable, thin_events_waiting}'::text[]) cause
		ON CONFLICT DO NOTHING`)
	ring, err := seal.NewRing([][]byte{make([]byte, seal.KeySize)})
	require.NoError(w.t, err)
	db, err := store.Open(w.t.Context(), w.DatabaseURL, ring)
	require.NoError(w.t, err)
	defer db.Close()
	ended, err := db.EndedIncidents(w.t.Context(), 10)
	require.NoError(w.t, err)
	require.NotContains(w.t, ended, "unrouted")
	w.post("/v1/upstream-events/dismiss", relaytest.JSON{"account": "acct_stranger"})

	columns := store.SealedColumns()
	_, err = db.Rekey(w.t.Context(), columns[len(columns)-1], &store.RekeyProgress{})
	require.NoError(w.t, err)
	_, err = db.TryKeys(w.t.Context())
	require.NoError(w.t, err)
}

var (
	consoleLink = regexp.MustCompile(`href="(/console[^"#]*)`)
	// particular is what tells two pages of one kind apart.
	particular = regexp.MustCompile(`[\w.%-]*[0-9A-Z][\w.%-]*`)
)

// browse opens one page of each kind that the console's links lead to.
func (w *workload) browse(key string) {
	jar, _ := cookiejar.New(nil) // it never fails
	browser := &http.Client{Jar: jar}
	defer browser.CloseIdleConnections()
	open := func(method, path, form string) string {
		req, err := http.NewRequestWithContext(w.t.Context(), method, w.URL+path, strings.NewReader(form))
		require.NoError(w.t, err)
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		resp, err := browser.Do(req)
		require.NoError(w.t, err)
		defer func() { _ = resp.Body.Close() }()
		page, err := io.ReadAll(resp.Body)
		require.NoError(w.t, err)
		return string(page)
	}
	open(http.MethodPost, "/console/sign-in", url.Values{"do": {"sign-in"}, "key": {key}}.Encode())
	seen := map[string]bool{}
	for paths := []string{"/console", "/console/webhooks/" + w.webhook}; len(paths) > 0; paths = paths[1:] {
		for _, link := range consoleLink.FindAllStringSubmatch(open(http.MethodGet, paths[0], ""), -1) {
			path := html.UnescapeString(link[1])
			if kind := particular.ReplaceAllString(path, ""); !seen[kind] && !strings.Contains(kind, "mode=test") {
				seen[kind], paths = true, append(paths, path)
			}
		}
	}
	require.Greater(w.t, len(seen), 15, "the key must have signed in")
}
