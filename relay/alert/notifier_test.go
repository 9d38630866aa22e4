package alert_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payezz/connect-relay/internal/sample"
	"github.com/payezz/connect-relay/internal/testing/relaytest"
)

func TestOneEmailAtOnceThenADigestAnInterval(t *testing.T) {
	w := setup(t)
	acme, globex := w.brokenTenant("acme"), w.brokenTenant("globex")
	w.Send(payment("acme"))
	require.Equal(t, "[connect-relay] 1 dead delivery (live)", w.email(operator, 1).Subject)

	w.Send(payment("acme"), payment("acme"), payment("globex"))
	w.holds(operator, "dead", 3)
	w.email("globex@example.com", 1) // the mailer is at work, and globex has had a quiet interval
	require.Len(t, w.Mail.To(operator), 1)

	w.Advance(interval)
	digest := w.email(operator, 2)
	require.Equal(t, "[connect-relay] 3 dead deliveries (live)", digest.Subject)
	says(t, digest, acme, globex, "2 deliveries")

	own := w.email("acme@example.com", 2)
	require.Equal(t, "[connect-relay] 2 dead deliveries (live)", own.Subject)
	require.NotContains(t, own.Text+own.HTML, "globex")
}

func TestDeathsOnThreeReplicasDuringAMailOutageMakeOneEmail(t *testing.T) {
	const total = 5000
	w := setup(t)
	w.Mail.Down()
	w.Start()
	w.Start()
	w.brokenTenant("acme")
	// Written as ingest would, and due for whichever replica claims them.
	w.Exec(`WITH made AS (
			INSERT INTO events (seq, created_at, received_at, tenant, mode, id, type, data)
			SELECT n, now(), now(), 1, 'live', 'evt_' || lpad(n::text, 26, '0'), 'payment_intent.succeeded', '{}' FROM generate_series(1, $1) n
			RETURNING seq
		)
		INSERT INTO queue (seq, webhook, due_at) SELECT seq, 1, now() FROM made`, total)
	w.holds(operator, "dead", total)
	w.counts(2, `SELECT count(*) FROM alert_recipients WHERE failures > 0 AND claim IS NULL`)

	require.NoError(t, w.Mail.Up())
	for _, to := range []string{operator, "acme@example.com"} {
		require.Equal(t, "[connect-relay] 5000 dead deliveries (live)", w.email(to, 1).Subject)
	}
	require.Zero(t, w.Count(`SELECT count(*) FROM alert_outbox`))
}

func TestARefusedOrSlowRecipientHoldsUpNoOther(t *testing.T) {
	const refused, slow = "refused@example.com", "slow@example.com"
	w := setup(t, settings{"RELAY_ALERT_TO": refused + "," + slow + "," + operator})
	w.Mail.Refuse(refused)
	w.Mail.Stall(slow)
	w.brokenTenant("acme")
	w.Send(payment("acme"))
	w.email(operator, 1)
	w.email("acme@example.com", 1)
	w.counts(1, `SELECT count(*) FROM alert_recipients WHERE failures > 0`)
	require.Len(t, w.Mail.Messages(), 2)
	w.counts(0, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'`)

	// This death comes while slow's email is on its way, and must be left for the next.
	w.Send(payment("acme"))
	w.holds(slow, "dead", 2)
	w.Mail.Accept(slow)
	require.Equal(t, "[connect-relay] 1 dead delivery (live)", w.email(slow, 1).Subject)
	w.holds(slow, "dead", 1)

	w.Mail.Accept(refused)
	require.Equal(t, "[connect-relay] 2 dead deliveries (live)", w.email(refused, 1).Subject)
	require.Len(t, w.Mail.To(operator), 1)
}

func TestManySlowTenantsDoNotHoldUpOperators(t *testing.T) {
	w := setup(t, settings{"RELAY_ALERT_MODES": "live"})
	w.brokenTenant("acme")
	var payments [][]byte
	for i := range 17 {
		id := fmt.Sprint("slow", i)
		w.Mail.Stall(id + "@example.com")
		w.brokenTenant(id, fields{"mode": "test"})
		payments = append(payments, sample.Payment(sample.Options{Account: "acct_" + id}))
	}
	w.Send(payments...)
	w.counts(16, `SELECT count(claim) FROM alert_recipients`)

	w.Send(payment("acme"))
	require.Equal(t, "[connect-relay] 1 dead delivery (live)", w.email(operator, 1).Subject, "and nothing of test mode")
	require.Zero(t, w.Count(`SELECT sum(failures) FROM alert_recipients`), "none had to time out first")
	for i := range payments {
		w.Mail.Accept(fmt.Sprint("slow", i, "@example.com"))
	}
	require.Equal(t, "[connect-relay] 1 dead delivery (test)", w.email("slow0@example.com", 1).Subject)
}

func TestAnEmailOutlivesTheReplicaThatClaimedIt(t *testing.T) {
	w := setup(t)
	w.Mail.Stall(operator)
	w.Send([]byte(senseless))
	w.counts(1, `SELECT count(claim) FROM alert_recipients`)
	w.Stop()
	require.Zero(t, w.Count(`SELECT count(claim) FROM alert_recipients`), "a graceful stop gives the claim back")

	w.Exec(`UPDATE alert_recipients SET claim = gen_random_uuid(), next_at = relay_now() + '40s'`) // as a killed replica leaves it
	w.Mail.Accept(operator)
	w.Start()
	w.Advance(40 * time.Second)
	says(t, w.email(operator, 1), "evt_senseless")
}

func TestAReplacedAddressHearsNoMore(t *testing.T) {
	w := setup(t, settings{"RELAY_ALERT_TO": "typo@example.com"})
	w.Mail.Down()
	w.brokenTenant("acme")
	w.Send(payment("acme"))
	w.counts(2, `SELECT count(*) FROM alert_recipients WHERE failures > 0`)
	w.Must(http.MethodPatch, "/v1/tenants/acme", fields{"alert_email": "new@example.com"})
	w.Stop()

	require.NoError(t, w.Mail.Up())
	w.Start(settings{"RELAY_ALERT_TO": operator})
	w.counts(0, `SELECT count(*) FROM alert_recipients WHERE owed`)
	require.Empty(t, w.Mail.Messages())
}

func TestTenThousandWebhooksMakeASmallEmail(t *testing.T) {
	w := setup(t)
	w.AddTenant("acme", fields{"name": strings.Repeat("n", 100)})
	w.Exec(`WITH made AS (
			INSERT INTO webhooks (id, tenant, mode, url, format, api_version, max_in_flight, private)
			SELECT 'wh_' || n, 1, 'live', 'https://example.com/' || repeat('p', 500), 'payezz', '', 1, '' FROM generate_series(1, 10000) n
			RETURNING ref
		)
		INSERT INTO alerts (cause, mode, tenant, webhook, count, samples, detail)
		SELECT 'dead', 'live'::relay_mode, 1, ref, 2, array_fill(repeat('e', 30), '{5}'), repeat('x', 1000) FROM made
		UNION ALL SELECT 'untranslatable', 'test', NULL, NULL, 1, '{evt_rare}', 'no amount'`)

	email := w.email(operator, 1)
	require.Equal(t, "[connect-relay] 20000 dead deliveries (live), 1 untranslatable event (test)", email.Subject)
	says(t, email, "And 9958 others, with 19916 deliveries.", "evt_rare")
	require.Less(t, len(email.HTML), 100_000)
	require.Zero(t, w.Count(`SELECT count(*) FROM alert_outbox`))
}

func TestAlertsCanGoToTheLog(t *testing.T) {
	w := setup(t, settings{"RELAY_SMTP_URL": "log", "RELAY_ALERT_TO": "", "RELAY_ALERT_FROM": ""})
	w.Send([]byte(senseless))
	relaytest.Until(t, "the alert is logged", func() bool { return w.Logs.FilterMessage("alert").Len() == 1 })
	require.Contains(t, w.Logs.FilterMessage("alert").All()[0].ContextMap()["text"], "evt_senseless")
	w.counts(0, `SELECT count(*) FROM alert_outbox`)
}

func TestAReplicaOnHoldKeepsItsAlertsForLater(t *testing.T) {
	t.Parallel()
	w := world{relaytest.Empty(t, settings{"RELAY_ALERT_INTERVAL": interval.String()}), t}
	held := w.Config()
	held.Hold = true
	w.Replica = w.StartWith(held)
	w.Send([]byte(senseless), payment("stranger"))
	w.Advance(interval)
	w.counts(2, `SELECT count(*) FROM alerts WHERE NOT addressed`)
	w.Stop()
	require.Empty(t, w.Mail.Messages())

	w.Start()
	says(t, w.email(operator, 1), "evt_senseless", "acct_stranger")
}
