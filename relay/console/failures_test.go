package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/payezz/connect-relay/internal/testing/relaytest"
)

func TestInABrowserAnActionDoesNoMoreThanItsPageSaid(t *testing.T) {
	w, console := behindHTTPS(t)
	account, receiver, webhook := w.Shop("acme", oneTry)
	receiver.Answer(http.StatusBadGateway)
	fail := func(n int) { w.Flood(account, n); w.Drained() }
	fail(5)
	queue := console + "/failures?webhook=" + webhook.ID
	ann := newBrowser(t)
	ann.signIn(queue, relaytest.OperatorKey)
	bob := ann.colleague()
	bob.signIn(queue, w.AddOperatorKey("support"))

	// The second half of a double click lands on the next page, where another row has moved up.
	dismiss := `(() => { const box = document.querySelector("#dead .quiet").getBoundingClientRect(); return [box.x + 9, box.y + 9] })()`
	ann.press("Dismiss") // from now on the page has a notice, and its rows keep their places
	ann.settle()
	at := evaluate[[]float64](ann, dismiss)
	ann.runAnimationsAt(0) // however slow the machine, the second click comes soon enough
	ann.load(chromedp.MouseClickXY(at[0], at[1]))
	require.Equal(t, at, evaluate[[]float64](ann, dismiss))
	ann.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))
	ann.runAnimationsAt(1)
	ann.settle()
	require.Equal(t, 2, statusCount(w, "dismissed"))

	// Ann's page is held as it was, as it is between two updates, while Bob delivers its first row.
	receiver.Answer(http.StatusOK)
	evaluate[bool](ann, `(update = () => {}, true)`)
	bob.open(queue)
	bob.press("Retry")
	w.Drained()
	ann.press("Retry")
	require.Contains(t, ann.text("#question"), "has been delivered in the meantime")
	require.Zero(t, statusCount(w, "pending"))
	require.Len(t, receiver.Requests(), 6)
	ann.press("Cancel")

	// More fail while the question is open, and more again before the second answer.
	receiver.Answer(http.StatusBadGateway)
	bob.open(queue)
	require.Contains(t, bob.ask("Dismiss all"), "2 dead deliveries")
	fail(2)
	bob.press("Dismiss all")
	require.Contains(t, bob.text("#question"), "4 dead deliveries")
	require.Equal(t, 4, statusCount(w, "dead"))
	fail(1)
	bob.press("Dismiss them")
	require.Contains(t, bob.text("[role=status]"), "4 deliveries are dismissed")
	require.Equal(t, 1, statusCount(w, "dead"))

	ann.open(console + "/deliveries?status=dismissed")
	require.Contains(t, ann.text("#list"), "by A support")
}

func TestInABrowserPagesKeepUpAndGiveNoFalseAllClear(t *testing.T) {
	w, console := behindHTTPS(t)
	account, receiver, webhook := w.Shop("acme", pausesOnGone)
	attempted := func(n int) {
		relaytest.Until(t, "the attempt has failed", func() bool {
			return w.Count(`SELECT count(*) FROM queue WHERE tries = $1 AND claim IS NULL`, n) == 1
		})
	}
	overview := newBrowser(t)
	overview.signIn(console, w.AddKey("acme", "live"))
	require.Contains(t, overview.text(".head"), "Nothing in live mode waits")
	queue := overview.tab()
	queue.open(console + "/failures")
	require.Contains(t, queue.text("main"), "The failure queue is empty")
	require.Contains(t, queue.text("#alerts"), "You have no alert address")
	queue.fill("alert_email", "ops@acme.example")

	receiver.Answer(http.StatusServiceUnavailable)
	id := pay(w, account)
	attempted(1)
	w.Advance(time.Minute)
	attempted(2)

	// The next attempt is two minutes away, and the focus is on one of the delivery's buttons.
	story := overview.tab()
	story.open(console + "/events/" + id)
	story.do(chromedp.Focus(chromedp.CSS(".story .primary")))
	w.Must(http.MethodPatch, "/v1/webhooks/"+webhook.ID, body{"url": receiver.URL + "/moved", "retry_ladder": []string{"0s", "1m", "1m"}})
	w.Advance(5 * time.Minute)
	story.shows(".attempts", "The ladder has ended")
	require.Regexp(t, `(?s)attempt 2 of 7 · to `+receiver.URL+`\n.*attempt 3 of 3\n`, story.text(".attempts"))
	overview.shows(".head", "1 dead delivery")
	queue.shows(".causes", "503 Service Unavailable")
	queue.press("Save") // what was typed has outlived the updates
	require.Contains(t, queue.text("#alerts"), "An email to ops@acme.example")

	// A retry that fails again leaves the queue with nothing dead in it, and with nothing to be glad of.
	queue.press("Retry all")
	attempted(1)
	queue.shows("#none", "not all is well")
	require.NotContains(t, queue.text("main"), "is empty")

	receiver.Answer(http.StatusGone)
	w.Advance(2 * time.Minute)
	overview.shows(".head", "1 paused webhook")
	require.Contains(t, overview.text("#webhooks"), "Its receiver answered 410 Gone")
	story.open(console + "/events/" + id)
	story.press("Retry now")
	require.Contains(t, story.text(".notice.warn[role=status]"), "The webhook is paused")
	overview.shows("#chart", "mean response time")
}

func TestAnEmptiedPageOrAFilterDoesNotPassForAnEmptyList(t *testing.T) {
	w := setup(t)
	account, receiver, webhook := w.Shop("acme", oneTry)
	w.AddTenant("quiet")
	receiver.Answer(http.StatusBadGateway)
	w.Flood(account, 51)
	pay(w, "acct_stray")
	w.Drained()
	p := operator(t, w)

	second := p.get(attribute(p.get("/console/failures?webhook="+webhook.ID).having("rel", "next")[0], "href"))
	emptied := p.press(second, "Dismiss")
	require.Len(t, emptied.having("value", "dismiss"), 50)
	require.Empty(t, emptied.having("rel", "next"))

	// The same button, pressed again, changes nothing and does not look as if it had.
	again := p.press(second, "Dismiss")
	require.Contains(t, text(again.having("class", "notice info")[0]), "has been dismissed by operator_")
	require.Contains(t, holding(t, w, w.AddKey("acme", "live")).get("/console/deliveries?status=dismissed").text(), "by the platform")

	require.Contains(t, p.get("/console/failures?tenant=quiet").textOf("none"), "deliveries of this tenant in live mode")
	filtered := p.get("/console/upstream?status=unrouted&account=acct_acme")
	require.Contains(t, filtered.text(), "No unrouted events of this account")
	require.Empty(t, filtered.having("class", "card empty good"))
}

func TestTheOverviewNamesWhatOnlyAnOperatorCanFix(t *testing.T) {
	w := setup(t)
	w.AddTenant("acme")
	w.Exec(`INSERT INTO upstream_events (seq, created_at, received_at, id, type, mode, account, status, reason, alerted, body)
		SELECT n, now(), now() - interval '1 hour', 'evt_' || n, 'x', CASE WHEN n < 3 THEN 'live' ELSE 'test' END::relay_mode, 'acct_stray',
			CASE WHEN n = 1 THEN 'pending' ELSE 'unrouted' END, '', true, '' FROM generate_series(1, 1500) n;
		INSERT INTO outages VALUES ('proxy_failing')`)
	p := operator(t, w)
	require.Contains(t, p.get("/console").text(), "To look at in live mode: 1 unrouted event, 1 pending thin event, the egress proxy is failing.")
	require.Contains(t, p.get("/console?mode=test").text(), "1,000+ unrouted events")
	require.Contains(t, holding(t, w, w.AddKey("acme", "live")).get("/console").text(), "Nothing in live mode waits")
}
