package alert

import (
	"slices"

	"github.com/payezz/connect-relay/store"
)

// severity is how urgent a cause is. The values appear in the JSON webhook.
type severity string

const (
	bad     severity = "error"
	warning severity = "warning"
	good    severity = "info"
	neutral severity = "reminder"
)

// noun is a phrase in the singular and the plural.
type noun [2]string

var (
	deliveries = noun{"delivery", "deliveries"}
	events     = noun{"event", "events"}
	failures   = noun{"failed attempt", "failed attempts"}
	outages    = noun{"outage", "outages"}
	accounts   = noun{"account", "accounts"}
)

// cause is what a report says about one kind of alert. In command and link,
// {mode}, {tenant}, {webhook} and {account} stand for the entry's.
type cause struct {
	name       store.AlertCause
	severity   severity
	headline   noun // follows a number
	perWebhook bool // the headline counts entries, not the sum of their counts
	counts     noun // what an entry's count is of
	meaning    string
	detail     string // the label of an entry's detail
	command    string // after "connect-relay"
	action     string // the link's label
	link       string
	all        string // where to see the entries that did not fit
}

const (
	failuresOfMode    = "/console/failures?mode={mode}"
	failuresOfWebhook = failuresOfMode + "&webhook={webhook}"
	webhookPage       = "/console/webhooks/{webhook}"
	unroutedPage      = "/console/upstream?mode={mode}&status=unrouted"
	untranslatedPage  = "/console/upstream?mode={mode}&status=untranslatable"
	pendingPage       = "/console/upstream?mode={mode}&status=pending"
	reconciliations   = "/console/reconciliations?mode={mode}"
	ledgers           = "/console/ledger?mode={mode}"
	overview          = "/console"
	overviewOfMode    = overview + "?mode={mode}"
	tenantPage        = "/console/tenants/{tenant}?mode={mode}"

	resumeCommand = "webhooks resume {webhook}"
)

var (
	dead = cause{
		name: store.AlertDead, severity: bad, headline: noun{"dead delivery", "dead deliveries"}, counts: deliveries,
		meaning: "Every attempt failed, and no more will be made. " +
			"Nothing is lost: fix the receiver, then retry from the failure queue.",
		detail: "Last error", command: "deliveries retry --webhook {webhook}",
		action: "Open the failure queue", link: failuresOfWebhook, all: failuresOfMode,
	}
	unrouted = cause{
		name: store.AlertUnrouted, severity: warning,
		headline: noun{"unrouted event", "unrouted events"}, counts: events,
		meaning: "No tenant is known for these. " +
			"They are kept, and are routed as soon as their account is linked or their payment is seen.",
		detail: "Reason", command: "tenants link TENANT {account}",
		action: "See unrouted events", link: unroutedPage, all: unroutedPage,
	}
	untranslatable = cause{
		name: store.AlertUntranslatable, severity: bad,
		headline: noun{"untranslatable event", "untranslatable events"}, counts: events,
		meaning: "The relay could not make sense of what Stripe sent, so no tenant has heard of it. " +
			"Look at each, then retry or dismiss it.",
		detail: "Reason", command: "events upstream list --status untranslatable --mode {mode}",
		action: "See untranslatable events", link: untranslatedPage, all: untranslatedPage,
	}
)

// listUnrouted replaces the command for events that wait for a parent, and so have no account to link.
const listUnrouted = "events upstream list --status unrouted --mode {mode}"

// causes is in the order of a report: what loses most by waiting comes first.
var causes = []cause{
	{
		name: store.AlertSignatures, severity: bad,
		headline: noun{"refused Stripe signature", "refused Stripe signatures"}, counts: noun{"request", "requests"},
		meaning: "An endpoint's signatures were refused, and none of its signatures accepted. " +
			"If these requests are Stripe's, none of its events is getting in: " +
			"check the clock, and run stripe replace-secrets for a connection, or compare " +
			"RELAY_STRIPE_WEBHOOK_SECRETS with the endpoint's signing secret. " +
			"Stripe retries live events for three days.",
		detail: "Connections", command: "doctor", action: "Open the console", link: overview, all: overview,
	},
	{
		name: store.AlertUnknown, severity: bad, counts: events,
		headline: noun{"event that Stripe does not have", "events that Stripe does not have"},
		meaning: "They had a valid signature, so a signing secret may have leaked, and a tenant may have acted on " +
			"a payment that was never made. Replace the secret, and then void them.",
		detail: "Found by", command: "events upstream void STRIPE_EVENT --dry-run",
		action: "See reconciliations", link: reconciliations, all: reconciliations,
	},
	{
		name: store.AlertEndpoints, severity: bad, counts: noun{"finding", "findings"},
		headline: noun{"fault in Stripe's endpoints", "faults in Stripe's endpoints"},
		meaning: "Some events may not be reaching the relay. Stripe keeps them for 30 days: " +
			"fix what the reason names, then reconcile.",
		detail: "Reason", command: "doctor",
		action: "See Stripe connections", link: overview + "/stripe", all: overview + "/stripe",
	},
	{
		name: store.AlertProxyFailing, severity: bad,
		headline: noun{"outage of the egress proxy", "outages of the egress proxy"}, counts: outages,
		meaning: "Deliveries cannot leave through RELAY_EGRESS_PROXY. " +
			"They wait, spend no attempts, and flow when the proxy works again.",
		detail: "Last error", command: "doctor", action: "Open the console", link: overview, all: overview,
	},
	{
		name: store.AlertDamaged, severity: bad,
		headline: noun{"item that cannot be processed", "items that cannot be processed"},
		counts:   noun{"failure", "failures"},
		meaning: "A stored row is damaged, or the relay failed on one event or delivery. Everything else flows. " +
			"For a webhook's secret, rotate it; for anything else, see the runbook. Then retry what failed.",
		detail: "Reason", command: "doctor",
		action: "Open the failure queue", link: failuresOfMode, all: failuresOfMode,
	},
	dead,
	{
		name: store.AlertGone, severity: bad, perWebhook: true,
		headline: noun{"webhook paused by a 410", "webhooks paused by a 410"},
		counts:   noun{"answer of 410", "answers of 410"},
		meaning: "The receiver answered 410 Gone, so the webhook is paused. " +
			"Its deliveries are kept, and flow again when it is resumed.",
		detail: "Last error", command: resumeCommand,
		action: "Open the webhook", link: webhookPage, all: overviewOfMode,
	},
	{
		name: store.AlertFailing, severity: warning, perWebhook: true,
		headline: noun{"webhook failing for an hour", "webhooks failing for an hour"}, counts: failures,
		meaning: "Every attempt has failed for an hour. " +
			"The relay is still retrying, so fixing the receiver now is enough.",
		detail: "Last error", command: "webhooks test {webhook}",
		action: "Open the webhook", link: webhookPage, all: overviewOfMode,
	},
	untranslatable,
	unrouted,
	{
		name: store.AlertUnowned, severity: warning, counts: events,
		headline: noun{"event that names no account", "events that name no account"},
		meaning: "These carry a reference, but nothing says whose they are, so they are kept as unrouted. " +
			"Retry each with its tenant. " +
			"From now on, set the metadata key connect_relay_account to the connected account's id " +
			"when you create such an object.",
		detail: "Reason", command: listUnrouted, action: "See unrouted events", link: unroutedPage, all: unroutedPage,
	},
	{
		name: store.AlertThinWaiting, severity: warning, counts: events,
		headline: noun{"thin event waiting to be completed", "thin events waiting to be completed"},
		meaning: "A thin event names an object without showing it. " +
			"The relay has stored these, but cannot read the rest from Stripe's API, " +
			"so no tenant has heard of them. Fix what the reason names, and they are delivered by themselves.",
		detail: "Reason", command: "events upstream list --status pending --mode {mode}",
		action: "See waiting events", link: pendingPage, all: pendingPage,
	},
	{
		name: store.AlertBalance, severity: warning, counts: noun{"difference", "differences"},
		headline: noun{"difference from Stripe's books", "differences from Stripe's books"},
		meaning: "Stripe's books do not bear out what its events said. The ledger's net follows Stripe's books, " +
			"but the tenant may have acted on a sale that brought no money. Look the events up in Stripe.",
		detail: "Reason", command: "ledger balances --tenant {tenant} --mode {mode}",
		action: "Open the ledger", link: ledgers + "&tenant={tenant}", all: ledgers,
	},
	{
		name: store.AlertUnread, severity: warning,
		headline: noun{"account not reconciled", "accounts not reconciled"}, counts: accounts,
		meaning: "Stripe's API could not be read, so missed events may go unnoticed. " +
			"Run connect-relay doctor, fix what it finds, then reconcile again.",
		detail: "Reason", command: "reconcile --since 3d --mode {mode}",
		action: "See reconciliations", link: reconciliations, all: reconciliations,
	},
	{
		name: store.AlertRevoked, severity: warning,
		headline: noun{"account revoked access", "accounts revoked access"}, counts: accounts,
		meaning: "Stripe no longer lets the platform read the account, " +
			"so its events and its balance are no longer read. Reconnect it, then reconcile.",
		detail: "Reason", command: "reconcile --since 3d --tenant {tenant} --mode {mode} --retry-stopped",
		action: "Open the tenant", link: tenantPage, all: reconciliations,
	},
	{
		name: store.AlertReconciled, severity: good,
		headline: noun{"missed event recovered", "missed events recovered"}, counts: events,
		meaning: "A reconciliation found events that had never arrived, and took them in. " +
			"They need nothing more, but look at why Stripe could not deliver them.",
		detail: "Found by", action: "See reconciliations", link: reconciliations, all: reconciliations,
	},
	{
		name: store.AlertRecovered, severity: good, perWebhook: true,
		headline: noun{"webhook recovered", "webhooks recovered"}, counts: failures,
		meaning: "The receiver takes deliveries again. " +
			"Pending ones follow on their ladders; any that died meanwhile need a retry.",
		detail: "Last error", command: dead.command,
		action: "Open the webhook", link: webhookPage, all: overviewOfMode,
	},
	{
		name: store.AlertProxyRecovered, severity: good,
		headline: noun{"recovery of the egress proxy", "recoveries of the egress proxy"}, counts: outages,
		meaning: "Deliveries leave through the proxy again, those that waited included.",
		action:  "Open the console", link: overview, all: overview,
	},
	dead.reminder(store.RemindDead),
	{
		name: store.RemindPaused, severity: neutral, counts: deliveries,
		headline: noun{"delivery behind a paused webhook", "deliveries behind a paused webhook"},
		meaning:  "These are kept, and flow when the webhook is resumed.",
		command:  resumeCommand, action: "Open the webhook", link: webhookPage, all: overviewOfMode,
	},
	untranslatable.reminder(store.RemindUntranslatable),
	unrouted.reminder(store.RemindUnrouted),
	{
		name: store.RemindUnheard, severity: neutral, counts: events,
		headline: noun{"event with no webhook", "events with no webhook"},
		meaning: "The tenant has events, but no webhook, and reads no feed. " +
			"Its first webhook will be sent those that are still kept.",
		command: "webhooks create URL --tenant {tenant} --mode {mode}",
		action:  "Open the tenant", link: tenantPage, all: overviewOfMode,
	},
}

// causesOf adds a bare description of any cause that this release does not know.
// During an upgrade a newer replica may raise one, and it must not vanish as sent.
func causesOf(entries []store.OutboxEntry) []cause {
	all := slices.Clone(causes)
	for _, e := range entries {
		if !slices.ContainsFunc(all, func(c cause) bool { return c.name == e.Cause }) {
			alerts := noun{string(e.Cause) + " alert", string(e.Cause) + " alerts"}
			all = append(all, cause{
				name: e.Cause, severity: warning, headline: alerts, counts: alerts,
				action: "Open the console", link: overview, all: overview,
			})
		}
	}
	return all
}

// reminder gives the cause's place in the daily reminder, whose causes alone are neutral.
func (c cause) reminder(name store.AlertCause) cause {
	c.name, c.severity = name, neutral
	return c
}

func (c cause) isReminder() bool { return c.severity == neutral }
