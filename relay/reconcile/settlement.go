package reconcile

import (
	"strings"
	"time"

	"github.com/stripe/stripe-go/v79"

	"github.com/payezz/connect-relay/tenants/event"
)

// paymentIntent is what a settlement is made from. Pointers tell a missing amount from 0.
type paymentIntent struct {
	stripe.APIResource
	TransferData struct {
		Amount *int64 `json:"amount"` // set when the platform passes on only a part
	} `json:"transfer_data"`
	LatestCharge struct {
		BalanceTransaction struct {
			Amount       *int64   `json:"amount"`
			Fee          *int64   `json:"fee"` // all of FeeDetails
			Net          *int64   `json:"net"`
			Currency     string   `json:"currency"`
			ExchangeRate *float64 `json:"exchange_rate"`
			AvailableOn  int64    `json:"available_on"`
			FeeDetails   []struct {
				Type   string `json:"type"`
				Amount int64  `json:"amount"`
			} `json:"fee_details"`
		} `json:"balance_transaction"`
	} `json:"latest_charge"`
}

// settlement gives the account's view of a payment, or false while Stripe has not settled it.
func (p *paymentIntent) settlement(payment *event.PaymentSucceeded, destination bool) (event.Settlement, bool) {
	t := &p.LatestCharge.BalanceTransaction
	if t.Amount == nil || t.Fee == nil || t.Net == nil || t.Currency == "" {
		return event.Settlement{}, false
	}
	s := event.Settlement{AvailableAt: time.Unix(t.AvailableOn, 0).UTC()}

	if destination {
		// The balance transaction is the platform's own, so only its date is the account's business.
		s.GrossMinor, s.NetMinor, s.Currency = payment.AmountMinor, payment.AmountMinor, payment.Currency
		if part := p.TransferData.Amount; part != nil {
			s.NetMinor = min(*part, s.GrossMinor)
		}
		s.NetMinor -= payment.Fee.TotalMinor
		s.PlatformFeeMinor = s.GrossMinor - s.NetMinor
	} else {
		s.GrossMinor, s.NetMinor, s.Currency, s.ExchangeRate = *t.Amount, *t.Net, strings.ToLower(t.Currency), t.ExchangeRate
		for _, detail := range t.FeeDetails {
			if detail.Type == string(stripe.BalanceTransactionTypeApplicationFee) {
				s.PlatformFeeMinor += detail.Amount
			}
		}
		s.StripeFeeMinor = new(*t.Fee - s.PlatformFeeMinor)
	}
	s.CurrencyExponent = event.Exponent(s.Currency)
	return s, true
}
