package event

import "time"

// EntryKind says what moved the money in a ledger entry.
type EntryKind string

// The kinds of ledger entry.
const (
	EntryPayment         EntryKind = "payment"
	EntryRefund          EntryKind = "refund"
	EntryRefundReversal  EntryKind = "refund_reversal"
	EntryDispute         EntryKind = "dispute"
	EntryDisputeReversal EntryKind = "dispute_reversal"
	EntryPayout          EntryKind = "payout"
	EntryPayoutReversal  EntryKind = "payout_reversal"
)

// LedgerEntry is one movement of a tenant's money, as Stripe reported it. It never changes.
type LedgerEntry struct {
	ID               string     `json:"id"`
	Kind             EntryKind  `json:"kind"`
	AmountMinor      int64      `json:"amount_minor"` // negative when money leaves the tenant's balance
	FeeMinor         int64      `json:"fee_minor"`
	Currency         string     `json:"currency"`
	CurrencyExponent int        `json:"currency_exponent"`
	ObjectID         string     `json:"object_id"`
	Reference        *Reference `json:"reference"`
	EventID          string     `json:"event_id"`
	CreatedAt        time.Time  `json:"created_at"`
}
