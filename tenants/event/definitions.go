package event

import "time"

var catalog = []Definition{
	{
		Type: PaymentIntentCreated, From: []string{"payment_intent.created"}, Once: true,
		Description: "A payment was started. amount_minor is what is asked for.",
		Example:     examplePayment("requires_payment_method", Failure{}, ""),
	},
	{
		Type: PaymentIntentRequiresAction, From: []string{"payment_intent.requires_action"},
		Description: "The customer has a step to complete, such as 3D Secure.",
		Example:     examplePayment("requires_action", Failure{}, ""),
	},
	{
		Type: PaymentIntentProcessing, From: []string{"payment_intent.processing"},
		Description: "A slow payment method, such as a bank debit, is under way. It can still fail.",
		Example:     examplePayment("processing", Failure{}, ""),
	},
	{
		Type: PaymentIntentAuthorized, From: []string{"payment_intent.amount_capturable_updated"},
		Description: "Money is held and waits to be captured. amount_minor is the amount held.",
		Example:     examplePayment("requires_capture", Failure{}, ""),
	},
	{
		Type: PaymentIntentSucceeded, From: []string{"payment_intent.succeeded"}, Once: true,
		Description: "The customer paid. amount_minor is what was received, which after a partial capture is less than was asked for.",
		Fulfils:     "One-off payments through your own form, Elements or Terminal",
		Example:     PaymentSucceeded{Common: exampleCommon(paymentLinks), Money: price, Fee: Fee{48, "eur"}, LedgerEntryID: exampleEntry},
	},
	{
		Type: PaymentIntentFeesSettled, Once: true,
		Description: "Stripe has worked out a payment's fees. It follows payment_intent.succeeded, by up to an hour, when the relay has a Stripe API key.",
		Example:     PaymentFeesSettled{Common: exampleCommon(paymentLinks), Money: price, Settlement: exampleSettlement},
	},
	{
		Type: PaymentIntentFailed, From: []string{"payment_intent.payment_failed"},
		Description: "An attempt to pay failed. The customer can try again on the same payment.",
		Example:     examplePayment("requires_payment_method", declined, ""),
	},
	{
		Type: PaymentIntentCanceled, From: []string{"payment_intent.canceled"}, Once: true,
		Description: "The payment was canceled, and any hold released.",
		Example:     examplePayment("canceled", Failure{}, "abandoned"),
	},
	{
		Type: PaymentIntentRefunded, From: []string{"charge.refunded"},
		Description: "Money went back to the customer. amount_minor is this refund alone. Releasing money that was never captured is not a refund.",
		Example:     PaymentRefunded{Common: exampleCommon(paymentLinks), Money: NewMoney(500, "eur"), TotalRefundedMinor: 500, LedgerEntryID: exampleEntry},
	},
	{
		Type: RefundFailed, From: []string{"refund.failed", "refund.updated", "charge.refund.updated"}, Once: true,
		Description: "A refund failed or was canceled, so the customer did not get the money.",
		Example:     exampleRefundFailure,
	},
	{
		Type: CheckoutPaid, From: []string{"checkout.session.completed", "checkout.session.async_payment_succeeded"}, Once: true,
		Description: "A Checkout Session is paid, or is complete with nothing due.",
		Fulfils:     "One-off payments through Checkout or a Payment Link (checkout_mode is payment)",
		Example:     exampleCheckout("paid"),
	},
	{
		Type: CheckoutPending, From: []string{"checkout.session.completed"}, Once: true,
		Description: "The customer finished Checkout with a slow payment method. checkout.paid or checkout.failed follows.",
		Example:     exampleCheckout("unpaid"),
	},
	{
		Type: CheckoutFailed, From: []string{"checkout.session.async_payment_failed"}, Once: true,
		Description: "The slow payment of a Checkout Session failed.",
		Example:     exampleCheckout("unpaid"),
	},
	{
		Type: CheckoutExpired, From: []string{"checkout.session.expired"}, Once: true,
		Description: "A Checkout Session ran out before the customer finished.",
		Example:     exampleCheckout("unpaid"),
	},
	{
		Type: CheckoutSetupCompleted, From: []string{"checkout.session.completed"}, Once: true,
		Description: "The customer saved a payment method through Checkout.",
		Fulfils:     "Saving a payment method through Checkout",
		Example:     exampleSetupCheckout,
	},
	{
		Type: DisputeOpened, From: []string{"charge.dispute.created"}, Once: true,
		Description: "The customer's bank disputes a payment, or asks about it. amount_minor is the amount disputed.",
		Example:     exampleDispute("needs_response", ""),
	},
	{
		Type: DisputeUpdated, From: []string{"charge.dispute.updated"},
		Description: "A dispute changed, usually because evidence was sent.",
		Example:     exampleDispute("under_review", ""),
	},
	{
		Type: DisputeClosed, From: []string{"charge.dispute.closed"},
		Description: "A dispute was decided; status says how. It comes once for each outcome, since a lost dispute can later be won.",
		Example:     exampleDispute("won", ""),
	},
	{
		Type: DisputeFundsWithdrawn, From: []string{"charge.dispute.funds_withdrawn"}, Once: true,
		Description: "The disputed money was taken from the balance.",
		Example:     exampleDispute("needs_response", exampleEntry),
	},
	{
		Type: DisputeFundsReinstated, From: []string{"charge.dispute.funds_reinstated"}, Once: true,
		Description: "The disputed money came back.",
		Example:     exampleDispute("won", exampleEntry),
	},
	{
		Type: InvoicePaid, From: []string{"invoice.paid", "invoice.payment_succeeded"}, Once: true,
		Description: "An invoice is paid, also when nothing was due or it was paid outside Stripe. amount_minor is what was paid.",
		Fulfils:     "Subscriptions, however they began (grant service until period_end), and invoices that you send",
		Example:     exampleInvoice(1499, time.Time{}),
	},
	{
		Type: InvoicePaymentFailed, From: []string{"invoice.payment_failed"},
		Description: "An attempt to collect an invoice failed. amount_minor is what is due.",
		Example:     exampleInvoice(0, exampleTime.AddDate(0, 0, 3)),
	},
	{
		Type: InvoiceActionRequired, From: []string{"invoice.payment_action_required"},
		Description: "The customer must confirm an invoice's payment. amount_minor is what is due.",
		Example:     exampleInvoice(0, time.Time{}),
	},
	{
		Type: SubscriptionCreated, From: []string{"customer.subscription.created"}, Once: true,
		Description: "A subscription began. It may not be paid yet.",
		Example:     exampleSubscription("incomplete"),
	},
	{
		Type: SubscriptionUpdated, From: []string{"customer.subscription.updated"},
		Description: "A subscription renewed, or its status or prices changed.",
		Example:     exampleSubscription("active"),
	},
	{
		Type: SubscriptionCanceled, From: []string{"customer.subscription.deleted"}, Once: true,
		Description: "A subscription ended.",
		Example:     exampleSubscription("canceled"),
	},
	{
		Type: SubscriptionPaused, From: []string{"customer.subscription.paused"},
		Description: "A subscription was paused, as when a trial ends with no payment method.",
		Example:     exampleSubscription("paused"),
	},
	{
		Type: SubscriptionResumed, From: []string{"customer.subscription.resumed"},
		Description: "A paused subscription runs again.",
		Example:     exampleSubscription("active"),
	},
	{
		Type: SubscriptionTrialWillEnd, From: []string{"customer.subscription.trial_will_end"},
		Description: "A trial is about to end.",
		Example:     exampleSubscription("trialing"),
	},
	{
		Type: SetupIntentSucceeded, From: []string{"setup_intent.succeeded"}, Once: true,
		Description: "A payment method was saved for later.",
		Fulfils:     "Saving a payment method through your own form",
		Example:     exampleSetupIntent(Failure{}),
	},
	{
		Type: SetupIntentFailed, From: []string{"setup_intent.setup_failed"},
		Description: "An attempt to save a payment method failed.",
		Example:     exampleSetupIntent(declined),
	},
	{
		Type: PayoutPaid, From: []string{"payout.paid"}, Once: true,
		Description: "A payout was sent to the bank. It can still fail.",
		Example:     examplePayout(Failure{}, exampleEntry),
	},
	{
		Type: PayoutFailed, From: []string{"payout.failed"}, Once: true,
		Description: "The bank refused or returned a payout.",
		Example:     examplePayout(Failure{FailureCode: "account_closed", FailureMessage: "The bank account is closed."}, exampleEntry),
	},
	{
		Type: PayoutCanceled, From: []string{"payout.canceled"}, Once: true,
		Description: "A payout was canceled.",
		Example:     examplePayout(Failure{}, ""),
	},
	{
		Type: AccountUpdated, From: []string{"account.updated"},
		Description: "The connected account, or what Stripe needs from it, changed.",
		Example:     exampleAccount,
	},
	{
		Type: AccountDeauthorized, From: []string{"account.application.deauthorized"},
		Description: "The account disconnected from the platform. No more of its events will come.",
		Example:     exampleBare,
	},
	{
		Type:        NotificationTest,
		Description: "Sent to one webhook on request, whatever its filter.",
		Example:     Test{WebhookID: "wh_7KQ2M4XW5TZ3RB", Message: "This is a test event."},
	},
}
