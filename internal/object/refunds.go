package object

import (
	"cmp"
	"slices"
)

// Refunds is all that Stripe has reported of one charge's refunds. What the
// ledger should hold is worked out from the whole of it, never from the last
// report, which is why the order of arrival does not matter.
type Refunds struct {
	Reports  []RefundReport  `json:"r,omitempty"`
	Failures []RefundFailure `json:"f,omitempty"`
	Booked   int64           `json:"b,omitempty"` // the sum of the ledger's refund entries
}

// RefundReport is one charge.refunded event.
type RefundReport struct {
	At       int64  `json:"t"`
	Total    int64  `json:"n"`           // refunded so far, less what had failed by then
	Amount   int64  `json:"a,omitempty"` // 0 when Stripe gave only the total
	RefundID string `json:"i,omitempty"`
}

// RefundFailure is one refund that failed.
type RefundFailure struct {
	At     int64 `json:"t"`
	Amount int64 `json:"a"`
}

// sameMoment is how many seconds apart Stripe may date two reports of one refund.
const sameMoment = 1

// Report adds a refund's report, and gives the amount that it adds to the ledger.
func (r *Refunds) Report(report RefundReport) int64 {
	r.Reports = append(slices.Clip(r.Reports), report)
	slices.SortFunc(r.Reports, func(a, b RefundReport) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.RefundID, b.RefundID))
	})
	return r.catchUp()
}

// Fail adds a failure. It can show that a report which looked like a repeat
// was the refund being made again: Fail gives the amount that is so revealed.
func (r *Refunds) Fail(failure RefundFailure) int64 {
	r.Failures = append(slices.Clip(r.Failures), failure)
	return r.catchUp()
}

// Net gives what was refunded and did not fail.
func (r *Refunds) Net() int64 {
	net := r.Booked
	for _, failure := range r.Failures {
		net -= failure.Amount
	}
	return max(net, 0)
}

func (r *Refunds) catchUp() int64 {
	owed := max(r.gross()-r.Booked, 0)
	r.Booked += owed
	return owed
}

// gross gives the least sum of refunds, failed ones included, that explains every report.
func (r *Refunds) gross() int64 {
	distinct := r.distinct()
	above := func(floor int64) int64 {
		sum := floor
		for _, report := range distinct {
			if r.reached(report) > floor {
				sum += report.Amount
			}
		}
		return sum
	}
	gross := above(0)
	for _, report := range r.Reports {
		if report.Amount == 0 {
			gross = max(gross, above(r.reached(report)))
		}
	}
	return gross
}

// reached gives the sum of all refunds up to a report's, failed ones included.
func (r *Refunds) reached(report RefundReport) int64 {
	sum := report.Total
	for _, failure := range r.Failures {
		if failure.At < report.At {
			sum += failure.Amount
		}
	}
	return sum
}

// distinct keeps one report of each refund whose amount is known. A total can
// be reached twice only if a refund failed in between.
func (r *Refunds) distinct() []RefundReport {
	var kept []RefundReport
	for _, report := range r.Reports {
		twins, since := 0, report.At
		for _, earlier := range kept {
			if alike(earlier, report) {
				twins, since = twins+1, min(since, earlier.At)
			}
		}
		for _, failure := range r.Failures {
			if since <= failure.At && failure.At <= report.At {
				twins--
			}
		}
		if report.Amount > 0 && twins <= 0 {
			kept = append(kept, report)
		}
	}
	return kept
}

func alike(earlier, later RefundReport) bool {
	if earlier.Total != later.Total || earlier.Amount != later.Amount {
		return false
	}
	if earlier.RefundID != "" && later.RefundID != "" {
		return earlier.RefundID == later.RefundID
	}
	return later.At-earlier.At <= sameMoment
}
