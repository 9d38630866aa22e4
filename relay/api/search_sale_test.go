package api_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/payezz/connect-relay/internal/sample"
	"github.com/payezz/connect-relay/internal/testing/connectsim"
	"github.com/payezz/connect-relay/internal/testing/relaytest"
	"github.com/payezz/connect-relay/migrations"
	"github.com/payezz/connect-relay/tenants/event"
)

// idOfASale matches, anywhere in a body, the ids by which Stripe ties a sale together.
var idOfASale = regexp.MustCompile(`"((?:cs|sub|in|pi|ch|py|dp|du|tr)_[a-z0-9]+)"`)

// sales groups a history's events by the ids that they share, with no knowledge of what the fields mean.
func sales(events []connectsim.Event) (all []map[string]bool) {
	for _, e := range events {
		sale := map[string]bool{e.ID: true}
		for _, id := range idOfASale.FindAllStringSubmatch(gjson.GetBytes(e.Body, "data.object").Raw, -1) {
			sale[id[1]] = true
		}
		all = slices.DeleteFunc(all, func(other map[string]bool) bool {
			shares := slices.ContainsFunc(slices.Collect(maps.Keys(other)), func(id string) bool { return sale[id] })
			if shares {
				maps.Copy(sale, other)
			}
			return shares
		})
		all = append(all, sale)
	}
	return all
}

func TestEveryIDOfASimulatedSaleFindsAllOfItsEventsAndNoOthers(t *testing.T) {
	w := setup(t)
	account, searched := w.AddTenant("acme"), 0
	for seed := range uint64(8) {
		history := connectsim.Simulate(seed, connectsim.Options{
			Accounts: []string{account}, Livemode: true, Steps: 6, Subscribes: true,
		})
		for _, e := range history.Events {
			w.Send(e.Body)
		}
		relaytest.Until(t, "no event waits for another", func() bool {
			return w.Count(`SELECT count(*) FROM upstream_events WHERE status = 'unrouted'`) == 0
		})
		for _, sale := range sales(history.Events) {
			ids := slices.Sorted(maps.Keys(sale))
			want := relaytest.Value[[]string](w,
				`SELECT ARRAY(SELECT id FROM events WHERE stripe_event_id = ANY ($1) AND raw IS NULL)`, ids)
			for _, id := range ids {
				if len(want) > 0 && idOfASale.MatchString(`"`+id+`"`) {
					got := texts(w.Must(get, "/v1/search?q="+id, nil).Get("events.#.id"))
					require.ElementsMatch(t, want, got, "seed %d, %s of %v", seed, id, ids)
					searched++
				}
			}
		}
	}
	require.Greater(t, searched, 30)
	requireMigrationFilesAlike(t, w)
}

// These ids are of objects that the relay gets no event about, or that a link alone would not lead to.
func TestACopyARefundATransferAndAPayoutLeadToTheirSale(t *testing.T) {
	w := setup(t)
	account := w.AddTenant("acme")
	o := sample.Options{Destination: account, Livemode: true, PaymentID: "pi_1", Metadata: map[string]string{}}
	w.Send(sample.Payment(o), sample.Event(event.PayoutPaid, sample.Options{Account: account, Livemode: true, ObjectID: "po_1"}))
	o.ObjectID, o.Amount, o.Metadata = "tr_1", 100, nil // with a reference of its own
	w.Send(sample.Event(event.TransferCreated, o))
	w.Send([]byte(`{"id":"evt_1","type":"charge.refunded","livemode":true,"created":1790000000,"data":{"object":{
		"id":"ch_1","object":"charge","payment_intent":"pi_1","amount":1499,"amount_captured":1499,"captured":true,
		"amount_refunded":200,"currency":"eur","refunds":{"data":[{"id":"re_1","amount":200,"status":"succeeded"}]}}}}`))
	w.Send(sample.Payment(sample.Options{Account: account, Livemode: true, ObjectID: "pi_2"}))
	w.Exec(`INSERT INTO balance_readers (tenant, mode, account) SELECT DISTINCT tenant, mode, account_id FROM ledger
		ON CONFLICT DO NOTHING`)
	w.Exec(`INSERT INTO ledger_matches (seq, tenant, mode, account, subject, transaction_id, refund_id, payout_id)
		SELECT seq, tenant, mode, account_id, object_id, '', '', 'po_1' FROM ledger WHERE kind = 'payment'`)

	key := w.AddKey("acme", "live")
	sale := []string{"payment_intent.succeeded", "transfer.created", "payment_intent.refunded", "payout.paid"}
	types := func(id string) []string { return texts(w.Call(key, get, "/v1/search?q="+id, nil).Get("events.#.type")) }
	for _, id := range []string{"pi_1", "ch_1", "tr_1", "py_1", "re_1"} {
		require.ElementsMatch(t, sale, types(id), id)
	}
	require.ElementsMatch(t, append(sale, "payment_intent.succeeded"), types("po_1"))
}

func TestAnIgnoredChargeIsFoundByEachOfItsTermsWhateverItsPaymentSays(t *testing.T) {
	w := setup(t)
	account := w.AddTenant("acme")
	for name, c := range map[string]struct {
		before, after bool   // the payment's event comes
		differs       string // the charge's term that its payment lacks
		keys          int
	}{
		"a": {before: true, keys: 2}, "b": {after: true, keys: 4}, "c": {keys: 4},
		"d": {before: true, differs: "cus_d", keys: 4}, "e": {before: true, differs: "order-e", keys: 4},
	} {
		terms := []string{"pi_" + name, "ch_" + name, "cus_" + name, "order-" + name}
		shared := fmt.Sprintf(`"amount":100,"currency":"eur","created":1790000000,"customer":%q,
			"metadata":{"reference_kind":"order","reference_id":%q}`, terms[2], terms[3])
		send := func(comes bool, stripeType, object string) {
			if comes {
				w.Send(fmt.Appendf(nil, `{"id":"evt_%s%s","type":%q,"account":%q,"livemode":true,"created":1790000000,
					"data":{"object":{%s}}}`, stripeType[:2], name, stripeType, account, object))
			}
		}
		payment := fmt.Sprintf(`"id":%q,"object":"payment_intent","status":"requires_payment_method",%s`, terms[0], shared)
		if c.differs != "" {
			payment = strings.Replace(payment, c.differs, c.differs+"2", 1)
		}
		send(c.before, "payment_intent.created", payment)
		send(true, "charge.succeeded", fmt.Sprintf(`"id":%q,"object":"charge","payment_intent":%q,%s`, terms[1], terms[0], shared))
		send(c.after, "payment_intent.created", payment)

		for _, term := range terms {
			found := w.Must(get, "/v1/search?q="+term, nil)
			require.Equal(t, []string{"evt_ch" + name}, texts(found.Get("upstream_events.#.id")), term)
		}
		require.Equal(t, c.keys, w.Count(`SELECT cardinality(search_keys) FROM upstream_events WHERE id = $1`, "evt_ch"+name), name)
	}
}

func TestASubscriptionLeadsToItsInvoicesWhateverTheirReferenceAndHowBusyTheCustomer(t *testing.T) {
	w := setup(t)
	account := w.AddTenant("acme")
	for _, owner := range []string{account, "acct_unlinked"} {
		o := sample.Options{
			Account: owner, Livemode: true, SubscriptionID: "sub_" + owner, Created: time.Now().Add(-time.Hour),
		}
		ids := []string{o.SubscriptionID, "in_1" + owner, "in_2" + owner}
		for i, of := range []event.Type{event.SubscriptionCreated, event.InvoicePaid, event.InvoicePaid} {
			o.ObjectID, o.Metadata = ids[i], map[string]string{"reference_kind": "order", "reference_id": fmt.Sprint(i)}
			w.Send(sample.Event(of, o))
		}
		w.Flood(owner, 210) // of the same customer

		for _, id := range ids {
			found := w.Must(get, "/v1/search?q="+id, nil)
			require.EqualValues(t, 3, found.Get("events.#").Int()+found.Get("upstream_events.#").Int(), id)
		}
	}
	require.Zero(t, w.Count(`SELECT count(heir_of) FROM objects WHERE reference_key = 'svc_4821'`),
		"a plain payment is filed under nothing")
	requireMigrationFilesAlike(t, w)
}

// requireMigrationFilesAlike makes the objects as 0.2.0 left them, and has the migration file them again.
func requireMigrationFilesAlike(t *testing.T, w *world) {
	const filed = `SELECT array_agg(id || ' ' || heir_of ORDER BY id, kind) FROM objects WHERE heir_of IS NOT NULL`
	want := relaytest.Value[[]string](w, filed)
	migration, err := migrations.Files.ReadFile("0025_console.sql")
	require.NoError(t, err)
	w.Exec(`UPDATE objects SET heir_of = NULL WHERE reference_key IS NOT NULL`)
	w.Exec(regexp.MustCompile(`(?s)UPDATE objects .*?;`).FindString(string(migration)))
	require.Equal(t, want, relaytest.Value[[]string](w, filed))
}
