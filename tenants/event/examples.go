package event

import "time"

const (
	exampleEntry    = "cle_01M40ECB70Y2V8N5QJ6T3HXW9D"
	exampleCustomer = "cus_R4mT8xKq2LpZ7v"
)

var (
	exampleTime  = time.Date(2026, 10, 3, 9, 14, 20, 0, time.UTC)
	price        = NewMoney(1499, "eur")
	declined     = Failure{FailureCode: "card_declined", DeclineCode: "insufficient_funds", FailureMessage: "The card has insufficient funds."}
	paymentLinks = Links{PaymentIntentID: "pi_3QfT7b2LkV9xWm4C1aZ8nR5d", ChargeID: "ch_3QfT7b2LkV9xWm4C1hY6pS2e", CustomerID: exampleCustomer}
	billingLinks = Links{SubscriptionID: "sub_1QfT7c2LkV9xWm4CuB3jD9gK", CustomerID: exampleCustomer}
	setupLinks   = Links{SetupIntentID: "seti_1QfT7d2LkV9xWm4CeN4wF7tM", CustomerID: exampleCustomer}

	exampleBare = Common{
		StripeEventID: "evt_3QfT7b2LkV9xWm4C1cX0qU3f",
		Origin:        Origin{AccountID: "acct_1PzK5e2LkV9xWm4C", Livemode: true, Metadata: map[string]string{}},
	}
	exampleSettlement = Settlement{
		GrossMinor: 1499, PlatformFeeMinor: 48, StripeFeeMinor: new(int64(47)), NetMinor: 1404,
		Currency: "eur", CurrencyExponent: 2, AvailableAt: exampleTime.AddDate(0, 0, 7),
	}
	exampleRefundFailure = RefundFailure{
		Common: exampleCommon(paymentLinks), Money: NewMoney(500, "eur"), RefundID: "re_3QfT7b2LkV9xWm4C1kW2rV8g",
		Status: "failed", Reason: "expired_or_canceled_card", LedgerEntryID: exampleEntry,
	}
	exampleSetupCheckout = Checkout{
		exampleCommon(withCheckout(setupLinks)), CheckoutDetails{CheckoutMode: "setup", PaymentStatus: "no_payment_required"},
	}
	exampleAccount = Account{
		Common: exampleBare, ChargesEnabled: true,
		RequirementsDue: []string{"external_account"}, RequirementsDueAt: exampleTime.AddDate(0, 0, 14),
	}
)

func exampleCommon(links Links) Common {
	common := exampleBare
	common.Reference = &Reference{Kind: "service", ID: "svc_4821"}
	common.Metadata = map[string]string{"reference_kind": "service", "reference_id": "svc_4821"}
	common.Links = links
	return common
}

func withCheckout(links Links) Links {
	links.CheckoutID = "cs_live_a1Jd8Wq3Zt6Yx0Vb5Nm2Kc7Rf"
	return links
}

func examplePayment(status string, failure Failure, cancellation string) Payment {
	return Payment{exampleCommon(paymentLinks), price, status, failure, cancellation}
}

func exampleCheckout(paymentStatus string) Checkout {
	links := withCheckout(paymentLinks)
	links.ChargeID = ""
	return Checkout{exampleCommon(links), CheckoutDetails{"payment", paymentStatus, &price.AmountMinor, price.Currency, &price.CurrencyExponent}}
}

func exampleDispute(status, entry string) Dispute {
	return Dispute{exampleCommon(paymentLinks), price, "dp_1QfT7e2LkV9xWm4CsH5yG1bP", status, "fraudulent", exampleTime.AddDate(0, 0, 10), entry}
}

func exampleInvoice(paid int64, nextAttempt time.Time) Invoice {
	links := billingLinks
	links.InvoiceID = "in_1QfT7f2LkV9xWm4CoL6zA4cT"
	return Invoice{
		Common: exampleCommon(links), Money: price,
		AmountDueMinor: &price.AmountMinor, AmountPaidMinor: &paid, AmountRemainingMinor: new(price.AmountMinor - paid), TotalMinor: &price.AmountMinor,
		Number: "A41C7E02-0007", BillingReason: "subscription_cycle",
		PeriodStart: exampleTime, PeriodEnd: exampleTime.AddDate(0, 1, 0), AttemptCount: 1, NextAttemptAt: nextAttempt,
	}
}

func exampleSubscription(status string) Subscription {
	return Subscription{exampleCommon(billingLinks), status, SubscriptionDetails{
		CurrentPeriodStart: exampleTime, CurrentPeriodEnd: exampleTime.AddDate(0, 1, 0),
		Prices: []Price{{
			PriceID: "price_1PzK6a2LkV9xWm4CiE7vB2dQ", ProductID: "prod_Qr3Hn6Uy9Wc1Xs", Quantity: new(int64(1)),
			UnitAmountMinor: &price.AmountMinor, Currency: price.Currency, CurrencyExponent: &price.CurrencyExponent,
			Interval: "month", IntervalCount: 1,
		}},
	}}
}

func exampleSetupIntent(failure Failure) SetupIntent {
	return SetupIntent{exampleCommon(setupLinks), "pm_1QfT7g2LkV9xWm4CyR8uC5eV", failure}
}

func examplePayout(failure Failure, entry string) Payout {
	return Payout{exampleBare, PayoutDetails{"po_1QfT7h2LkV9xWm4CmD9tE6fW", NewMoney(120000, "eur"), exampleTime, failure}, entry}
}
