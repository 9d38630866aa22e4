package sample

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"github.com/payezz/connect-relay/tenants/event"
)

// Each file is a Stripe object in which a string such as "$amount" is a slot.
//
//go:embed stripe/*.json
var objects embed.FS

// slots gives JSON for some of an object's slots. It can name other slots.
type slots map[string]string

const declined = `{"code": "card_declined", "decline_code": "insufficient_funds", "message": "The card has insufficient funds.", "type": "card_error"}`

var usual = slots{
	"customer": `"cus_R4mT8xKq2LpZ7v"`, "method": `"pm_1QfT7g2LkV9xWm4CyR8uC5eV"`,
	"capture": `"automatic_async"`, "capturable": `0`, "received": `0`, "remaining": `"$amount"`, "paid": `false`,
	"mode": `"payment"`, "total": `"$amount"`, "payment_status": `"unpaid"`,
	"error": `null`, "reason": `null`, "setup": `null`, "retry": `null`, "ended": `null`, "trial": `null`,
}

type recipe struct {
	object, prefix, status string
	slots                  slots
	previous               string // previous_attributes
}

var recipes = map[event.Type]recipe{
	event.PaymentIntentCreated:        {"payment_intent", "pi_", "requires_payment_method", slots{"charge": `null`}, ""},
	event.PaymentIntentRequiresAction: {"payment_intent", "pi_", "requires_action", slots{"charge": `null`}, ""},
	event.PaymentIntentProcessing:     {"payment_intent", "pi_", "processing", nil, ""},
	event.PaymentIntentAuthorized:     {"payment_intent", "pi_", "requires_capture", slots{"capture": `"manual"`, "capturable": `"$amount"`}, ""},
	event.PaymentIntentSucceeded:      {"payment_intent", "pi_", "succeeded", slots{"received": `"$amount"`}, ""},
	event.PaymentIntentFailed:         {"payment_intent", "pi_", "requires_payment_method", slots{"error": declined}, ""},
	event.PaymentIntentCanceled:       {"payment_intent", "pi_", "canceled", slots{"reason": `"abandoned"`}, ""},
	event.PaymentIntentRefunded:       {"charge", "ch_", "", nil, `{"amount_refunded": "$refunded_before"}`},
	event.RefundFailed:                {"refund", "re_", "", nil, ""},
	event.CheckoutPaid:                {"checkout", "cs_", "complete", slots{"payment_status": `"paid"`}, ""},
	event.CheckoutPending:             {"checkout", "cs_", "complete", nil, ""},
	event.CheckoutFailed:              {"checkout", "cs_", "complete", nil, ""},
	event.CheckoutExpired:             {"checkout", "cs_", "expired", slots{"payment": `null`}, ""},
	event.CheckoutSetupCompleted: {"checkout", "cs_", "complete", slots{
		"mode": `"setup"`, "payment_status": `"no_payment_required"`, "total": `null`, "payment": `null`, "setup": `"seti_1QfT7d2LkV9xWm4CeN4wF7tM"`,
	}, ""},
	event.DisputeOpened:            {"dispute", "dp_", "needs_response", nil, ""},
	event.DisputeUpdated:           {"dispute", "dp_", "under_review", nil, `{"status": "needs_response"}`},
	event.DisputeClosed:            {"dispute", "dp_", "won", nil, ""},
	event.DisputeFundsWithdrawn:    {"dispute", "dp_", "needs_response", nil, ""},
	event.DisputeFundsReinstated:   {"dispute", "dp_", "won", nil, ""},
	event.InvoicePaid:              {"invoice", "in_", "paid", slots{"received": `"$amount"`, "remaining": `0`, "paid": `true`}, ""},
	event.InvoicePaymentFailed:     {"invoice", "in_", "open", slots{"retry": `"$later"`}, ""},
	event.InvoiceActionRequired:    {"invoice", "in_", "open", nil, ""},
	event.SubscriptionCreated:      {"subscription", "sub_", "incomplete", nil, ""},
	event.SubscriptionUpdated:      {"subscription", "sub_", "active", nil, `{"status": "incomplete"}`},
	event.SubscriptionCanceled:     {"subscription", "sub_", "canceled", slots{"ended": `"$sent"`}, ""},
	event.SubscriptionPaused:       {"subscription", "sub_", "paused", nil, ""},
	event.SubscriptionResumed:      {"subscription", "sub_", "active", nil, ""},
	event.SubscriptionTrialWillEnd: {"subscription", "sub_", "trialing", slots{"trial": `"$later"`}, ""},
	event.SetupIntentSucceeded:     {"setup_intent", "seti_", "succeeded", nil, ""},
	event.SetupIntentFailed:        {"setup_intent", "seti_", "requires_payment_method", slots{"error": declined}, ""},
	event.PayoutPaid:               {"payout", "po_", "paid", nil, ""},
	event.PayoutFailed:             {"payout", "po_", "failed", slots{"reason": `"account_closed"`, "error": `"The bank account is closed."`}, ""},
	event.PayoutCanceled:           {"payout", "po_", "canceled", nil, ""},
	event.AccountUpdated:           {"account", "acct_", "", nil, `{"payouts_enabled": true}`},
	event.AccountDeauthorized:      {"application", "ca_", "", nil, ""},
}

// variant is a whole event, cut at its slots, so that making one is only copying.
type variant struct {
	stripeType, prefix string
	pieces             []piece
	size               int
}

type piece struct{ text, slot string }

var variants = sync.OnceValue(func() map[event.Type]variant {
	compiled := make(map[event.Type]variant, len(recipes))
	for t, r := range recipes {
		definition, _ := event.Lookup(t)
		compiled[t] = r.compile(definition.From[0])
	}
	return compiled
})

var slotPattern = regexp.MustCompile(`"\$(\w+)"`)

func (r recipe) compile(stripeType string) variant {
	object, err := objects.ReadFile("stripe/" + r.object + ".json")
	if err != nil {
		panic(err)
	}
	data := slotPattern.ReplaceAllStringFunc(string(object), func(slot string) string {
		name := strings.Trim(slot, `"$`)
		if name == "status" {
			return `"` + r.status + `"`
		}
		return cmp.Or(r.slots[name], usual[name], slot)
	})
	if r.previous != "" {
		data += `, "previous_attributes": ` + r.previous
	}
	var pretty bytes.Buffer // Stripe indents what it sends
	if err := json.Indent(&pretty, []byte(`{"id": "$event", "object": "event", "api_version": "2024-06-20", "created": "$sent",
		"data": {"object": `+data+`}, "livemode": "$livemode", "pending_webhooks": 1,
		"request": {"id": "req_Hy7Kd2Wn5Qs8Tb", "idempotency_key": "6f1d0c9a-52be-4e73-9a48-d3b7c15e80f2"}, "type": "$type"}`), "", "  "); err != nil {
		panic(err)
	}
	text := strings.Replace(pretty.String(), `"object": "event",`, `"object": "event","$envelope_account"`, 1)

	v := variant{stripeType: stripeType, prefix: r.prefix, size: len(text)}
	from := 0
	for _, at := range slotPattern.FindAllStringSubmatchIndex(text, -1) {
		v.pieces = append(v.pieces, piece{text[from:at[0]], text[at[2]:at[3]]})
		from = at[1]
	}
	v.pieces = append(v.pieces, piece{text: text[from:]})
	return v
}
