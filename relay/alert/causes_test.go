package alert_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payezz/connect-relay/internal/sample"
	"github.com/payezz/connect-relay/internal/testing/relaytest"
	"github.com/payezz/connect-relay/store"
	"github.com/payezz/connect-relay/tenants"
)

func TestTheDefaultLadderEndsInAnEmail(t *testing.T) {
	w := setup(t, settings{"RELAY_RETRY_LADDER": ""})
	receiver := relaytest.NewReceiver(t).Answer(http.StatusBadGateway)
	w.AddTenant("acme", fields{"name": "Acme Hosting"})
	webhook := w.AddWebhook("acme", receiver.URL+"/hook?token=hunter2").ID
	w.Exec(`DELETE FROM reminded`)
	w.Send(payment("acme"))
	eventID := receiver.Wait(1)[0].Get("id").Str

	for i, planned := range []time.Duration{30 * time.Second, 2 * time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour, 24 * time.Hour} {
		w.counts(i+1, `SELECT attempt_count FROM deliveries`)
		if planned == 6*time.Hour {
			failing := w.email(operator, 1)
			require.Equal(t, "[connect-relay] 1 webhook failing for an hour (live)", failing.Subject)
			says(t, failing, webhook, eventID, "502", "https://relay.example.com/console/webhooks/"+webhook)
		}
		wait := relaytest.Value[time.Duration](w.World,
			`SELECT due_at - max(attempted_at) FROM queue JOIN attempts USING (seq, webhook) GROUP BY due_at`)
		require.GreaterOrEqual(t, wait, planned)
		require.Less(t, wait, planned*11/10+10*time.Second)
		w.Advance(wait)
	}

	email := w.email(operator, 2)
	require.Len(t, receiver.Requests(), 7)
	require.Equal(t, "relay@example.com", email.From)
	require.Equal(t, "[connect-relay] 1 dead delivery (live)", email.Subject)
	for _, part := range []string{email.Text, strings.ReplaceAll(email.HTML, "&amp;", "&")} {
		for _, phrase := range []string{
			"live mode", "acme (Acme Hosting)", webhook, receiver.URL + "/hook", "1 delivery", eventID, "502",
			"connect-relay deliveries retry --webhook " + webhook, "https://relay.example.com/console/failures?mode=live&webhook=" + webhook,
		} {
			require.Contains(t, part, phrase)
		}
		require.NotContains(t, part, "hunter2")
	}

	w.Advance(interval)
	receiver.Answer(http.StatusOK)
	w.Must(http.MethodPost, "/v1/deliveries/retry", fields{"webhook_id": webhook})
	recovered := w.email(operator, 3)
	require.Equal(t, "[connect-relay] 1 webhook recovered (live)", recovered.Subject)
	says(t, recovered, webhook, "7 failed attempts")
}

func TestOneOldFailureIsNotAnHourOfThem(t *testing.T) {
	w := setup(t)
	w.brokenTenant("once")
	still := w.brokenTenant("still", fields{"retry_ladder": []string{"0s", "5h"}})
	w.Send(payment("once"), payment("still"))
	w.counts(2, `SELECT count(*) FROM failing_webhooks`)
	w.email(operator, 1)

	w.Advance(time.Hour)
	email := w.email(operator, 2)
	require.Equal(t, "[connect-relay] 1 webhook failing for an hour (live)", email.Subject)
	says(t, email, still)
}

func TestAWebhookThatIsGoneIsReported(t *testing.T) {
	w := setup(t, settings{"RELAY_RETRY_LADDER": "0s,1h"})
	w.AddTenant("acme")
	webhook := w.AddWebhook("acme", relaytest.NewReceiver(t).Answer(http.StatusGone).URL, fields{"format": "standard-webhooks"}).ID
	w.Send(payment("acme"))
	says(t, w.email(operator, 1), "1 webhook paused by a 410", "connect-relay webhooks resume "+webhook)
}

const senseless = `{"id":"evt_senseless","object":"event","type":"payment_intent.succeeded","account":"acct_acme",
	"livemode":true,"created":1790000000,"data":{"object":{"object":"payment_intent"}}}`

func TestAnUntranslatableEventIsReportedToOperatorsAlone(t *testing.T) {
	w := setup(t)
	w.brokenTenant("acme")
	w.Send([]byte(senseless))
	says(t, w.email(operator, 1), "1 untranslatable event (live mode)", "evt_senseless",
		relaytest.Value[string](w.World, `SELECT reason FROM upstream_events`), "/console/upstream?mode=live&status=untranslatable")
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM alert_recipients`))
}

func TestEachUnroutedEventIsReportedOnceAfterAnInterval(t *testing.T) {
	w := setup(t)
	w.Start()
	w.Send(payment("stranger"), payment("stranger"), payment("early"))
	w.Advance(interval / 2)
	w.AddTenant("early")
	w.counts(1, `SELECT count(*) FROM events`)
	w.Send(sample.Payment(sample.Options{EventID: "evt_young", Account: "acct_stranger", Livemode: true}))

	w.Advance(interval / 2)
	first := w.email(operator, 1)
	require.Equal(t, "[connect-relay] 2 unrouted events (live)", first.Subject)
	says(t, first, "connect-relay tenants link TENANT acct_stranger", "/console/upstream?mode=live&status=unrouted")
	require.NotContains(t, first.Text, "evt_young")

	w.Advance(interval)
	second := w.email(operator, 2)
	require.Equal(t, "[connect-relay] 1 unrouted event (live)", second.Subject)
	says(t, second, "evt_young")
}

func TestAnEventThatNamesNoAccountIsReportedWithTheKeyToSet(t *testing.T) {
	w := setup(t)
	w.Send([]byte(`{"id":"evt_expired","object":"event",
		"type":"checkout.session.expired","livemode":true,"created":1790000000,"data":{"object":{"id":"cs_1","object":"checkout.session",
		"mode":"payment","status":"expired","currency":"eur","amount_total":100,"metadata":{"reference_kind":"order","reference_id":"7"}}}}`))
	w.Advance(interval)
	says(t, w.email(operator, 1), "1 event that names no account", "metadata key connect_relay_account", "evt_expired")
}

func refuse(t *testing.T, replica *relaytest.Replica) { refuseBody(t, replica, payment("acme")) }

func refuseBody(t *testing.T, replica *relaytest.Replica, body []byte) {
	header := http.Header{"Stripe-Signature": {sample.Sign(body, "whsec_another", time.Now())}}
	require.Equal(t, http.StatusBadRequest, replica.Do(http.MethodPost, "/webhooks/stripe", header, body).Status)
}

func TestOneEndpointsEventsDoNotHideAnothersRefusedSignatures(t *testing.T) {
	direct := func(account string) []byte { return sample.Payment(sample.Options{Account: account, Livemode: true}) }
	onPlatform := func(account string) []byte {
		return sample.Payment(sample.Options{Destination: account, Livemode: true})
	}
	for name, c := range map[string]struct{ refused, accepted func(string) []byte }{
		"connected accounts": {direct, onPlatform}, "own account": {onPlatform, direct},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t, settings{"RELAY_ALERT_MODES": "live"})
			other := w.Start()
			w.AddTenant("acme")

			refuseBody(t, w.Replica, c.refused("acct_stranger"))
			w.counts(1, `SELECT count(*) FROM refusal_spells`)
			other.Send(c.accepted("acct_acme"))
			w.counts(0, `SELECT count(*) FROM refusal_spells`)

			refuseBody(t, w.Replica, c.refused("acct_acme"))
			w.Send(c.accepted("acct_acme"))
			w.counts(1, `SELECT count(*) FROM refusal_spells`)
			refuseBody(t, other, []byte(`{}`)) // its end shows that the next acceptance has been noted
			w.counts(2, `SELECT count(*) FROM refusal_spells`)
			other.Send(c.accepted("acct_acme"))
			w.counts(1, `SELECT count(*) FROM refusal_spells`)
			w.Advance(interval)
			require.Equal(t, "[connect-relay] 1 refused Stripe signature", w.email(operator, 1).Subject)

			other.Send(c.refused("acct_acme"))
			w.counts(1, `SELECT count(ended_at) FROM refusal_spells`)
		})
	}
}

func TestRefusedSignaturesAreReportedOnlyWhileNoReplicaAcceptsOne(t *testing.T) {
	w := setup(t, settings{"RELAY_ALERT_MODES": "live"})
	other := w.Start()
	w.AddTenant("acme")

	refuse(t, w.Replica)
	w.counts(1, `SELECT count(*) FROM refusal_spells`)
	other.Send(payment("acme"))
	w.counts(0, `SELECT count(*) FROM refusal_spells`)

	refuse(t, w.Replica)
	refuse(t, other)
	refuse(t, other)
	w.counts(3, `SELECT coalesce(sum(unreported), 0) FROM refusal_spells`)
	require.Zero(t, w.Count(`SELECT count(*) FROM alerts`))
	w.Advance(interval)
	email := w.email(operator, 1)
	require.Equal(t, "[connect-relay] 3 refused Stripe signatures", email.Subject)
	says(t, email, "RELAY_STRIPE_WEBHOOK_SECRETS", "connect-relay doctor")

	w.Send(payment("acme"))
	w.counts(1, `SELECT count(ended_at) FROM refusal_spells`)
	db, err := store.Open(t.Context(), w.DatabaseURL, nil)
	require.NoError(t, err)
	defer db.Close()
	spells, err := db.EndedRefusalPeriods(t.Context(), store.SettingsConnection(tenants.Live).Ref, 0)
	require.NoError(t, err)
	require.Len(t, spells, 1)
	require.GreaterOrEqual(t, spells[0].EndedAt.Sub(spells[0].StartedAt), interval)
}

func TestTheDailyReminderListsWhatStillWaits(t *testing.T) {
	w := setup(t)
	w.Start()
	dead, dismissed, paused := w.brokenTenant("acme"), w.brokenTenant("tidy"), w.brokenTenant("paused")
	w.Must(http.MethodPatch, "/v1/webhooks/"+paused, fields{"enabled": false})
	w.AddTenant("deaf")
	w.AddTenant("reader")
	w.AddTenant("idle")
	w.Send(payment("acme"), payment("acme"), payment("tidy"), payment("paused"), payment("deaf"), payment("reader"),
		payment("stranger"), []byte(senseless))
	w.counts(3, `SELECT count(*) FROM deliveries WHERE status = 'dead'`)
	w.Must(http.MethodPost, "/v1/deliveries/dismiss", fields{"webhook_id": dismissed})
	key := w.Must(http.MethodPost, "/v1/tenants/reader/keys", fields{"mode": "live"}).Get("key").Str

	w.Advance(23 * time.Hour)
	require.Equal(t, http.StatusOK, w.Call(key, http.MethodGet, "/v1/events", nil).Status)
	w.counts(1, `SELECT count(*) FROM alerts WHERE cause = 'unrouted' AND addressed`)
	relaytest.Until(t, "the first day's emails are out", func() bool {
		w.Exec(`UPDATE alert_recipients SET next_at = relay_now() WHERE claim IS NULL`)
		return w.Count(`SELECT count(*) FROM alert_outbox`) == 0
	})
	before, tenantBefore := len(w.Mail.To(operator)), len(w.Mail.To("acme@example.com"))

	w.Advance(time.Hour)
	email := w.email(operator, before+1)
	require.Equal(t, "[connect-relay] Daily reminder: 2 dead deliveries (live), 1 delivery behind a paused webhook (live), "+
		"1 untranslatable event (live), and more", email.Subject)
	says(t, email, dead, "connect-relay webhooks resume "+paused, "evt_senseless", "tenants link TENANT acct_stranger",
		"1 event with no webhook", "/console/tenants/deaf")
	for _, absent := range []string{dismissed, "tenants/reader", "tenants/idle"} {
		require.NotContains(t, email.Text, absent)
	}
	require.Equal(t, "[connect-relay] Daily reminder: 2 dead deliveries (live)", w.email("acme@example.com", tenantBefore+1).Subject)
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM alerts WHERE cause = 'reminder_dead'`), "one reminder between the replicas")
}

func TestAReminderReplacesOneThatWasNeverSent(t *testing.T) {
	w := setup(t)
	w.Mail.Down()
	w.brokenTenant("acme")
	w.Send(payment("acme"))
	w.Drained()
	for day := range 2 {
		w.Advance(24 * time.Hour)
		w.counts(day+1, `SELECT count(*) FROM alerts WHERE cause = 'reminder_dead' AND addressed`)
	}
	require.Equal(t, 1, w.Count(`SELECT count FROM alert_outbox WHERE cause = 'reminder_dead' AND address = $1`, operator))
}
