package event

import "slices"

// The types of the catalog.
const (
	PaymentIntentCreated        Type = "payment_intent.created"
	PaymentIntentRequiresAction Type = "payment_intent.requires_action"
	PaymentIntentProcessing     Type = "payment_intent.processing"
	PaymentIntentAuthorized     Type = "payment_intent.authorized"
	PaymentIntentSucceeded      Type = "payment_intent.succeeded"
	PaymentIntentFeesSettled    Type = "payment_intent.fees_settled"
	PaymentIntentFailed         Type = "payment_intent.payment_failed"
	PaymentIntentCanceled       Type = "payment_intent.canceled"
	PaymentIntentRefunded       Type = "payment_intent.refunded"
	RefundFailed                Type = "refund.failed"
	CheckoutPaid                Type = "checkout.paid"
	CheckoutPending             Type = "checkout.pending"
	CheckoutFailed              Type = "checkout.failed"
	CheckoutExpired             Type = "checkout.expired"
	CheckoutSetupCompleted      Type = "checkout.setup_completed"
	DisputeOpened               Type = "dispute.opened"
	DisputeUpdated              Type = "dispute.updated"
	DisputeClosed               Type = "dispute.closed"
	DisputeFundsWithdrawn       Type = "dispute.funds_withdrawn"
	DisputeFundsReinstated      Type = "dispute.funds_reinstated"
	InvoicePaid                 Type = "invoice.paid"
	InvoicePaymentFailed        Type = "invoice.payment_failed"
	InvoiceActionRequired       Type = "invoice.payment_action_required"
	SubscriptionCreated         Type = "subscription.created"
	SubscriptionUpdated         Type = "subscription.updated"
	SubscriptionCanceled        Type = "subscription.canceled"
	SubscriptionPaused          Type = "subscription.paused"
	SubscriptionResumed         Type = "subscription.resumed"
	SubscriptionTrialWillEnd    Type = "subscription.trial_will_end"
	SetupIntentSucceeded        Type = "setup_intent.succeeded"
	SetupIntentFailed           Type = "setup_intent.setup_failed"
	PayoutPaid                  Type = "payout.paid"
	PayoutFailed                Type = "payout.failed"
	PayoutCanceled              Type = "payout.canceled"
	AccountUpdated              Type = "account.updated"
	AccountDeauthorized         Type = "account.deauthorized"
)

// Definition describes one type of the catalog.
type Definition struct {
	Type        Type
	Description string
	// From lists the Stripe event types that can give this one.
	From []string
	// Once is set when an object has at most one such event, however often Stripe reports it.
	Once bool
	// Fulfils names the ways of selling for which this is the event to act on, if any.
	Fulfils string
	// Example is a value of the struct that the event's data decodes into.
	Example any
}

// Catalog lists every type of version APIVersion, family by family.
func Catalog() []Definition { return slices.Clone(catalog) }

// Lookup finds a type in the catalog.
func Lookup(t Type) (Definition, bool) {
	for i := range catalog {
		if catalog[i].Type == t {
			return catalog[i], true
		}
	}
	return Definition{}, false
}
