package manage

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/payezz/connect-relay/store"
	"github.com/payezz/connect-relay/tenants"
)

const (
	maxRunningReconciliations = 10
	// clockSlack lets "now" and "30 days ago" pass when the caller's clock worked them out.
	clockSlack = time.Minute
)

var apiKeySettings = map[tenants.Mode]string{tenants.Live: "RELAY_STRIPE_API_KEY", tenants.Test: "RELAY_STRIPE_TEST_API_KEY"}

// NewReconciliation asks for Stripe's events to be compared with those that arrived.
// With no tenant it covers all, and the default mode is live.
type NewReconciliation struct {
	Scope
	Since        string `json:"since" doc:"RFC 3339, a date (UTC), or an age such as 2h or 3d. At most 30 days back."`
	RetryStopped bool   `json:"retry_stopped,omitempty" doc:"Also try the accounts that disconnected, or that Stripe refused before."`
}

// Reconciliation is the progress and result of one.
type Reconciliation struct {
	ID               string               `json:"id"`
	Status           string               `json:"status" enum:"running,finished"`
	Cause            store.ReconcileCause `json:"cause" enum:"requested,downtime,signatures,daily"`
	Mode             tenants.Mode         `json:"mode"`
	TenantID         string               `json:"tenant_id,omitempty"`
	Since            time.Time            `json:"since"`
	CreatedAt        time.Time            `json:"created_at"`
	FinishedAt       *time.Time           `json:"finished_at"`
	Accounts         int                  `json:"accounts" doc:"The platform's own is one of them."`
	AccountsDone     int                  `json:"accounts_done"`
	AccountsUnread   int                  `json:"accounts_unread" doc:"Those done that could not be read to the end."`
	EventsListed     int64                `json:"events_listed"`
	EventsRecovered  int64                `json:"events_recovered" doc:"Those that had not arrived, not counting ignored ones."`
	RecoveredSamples []string             `json:"recovered_samples" nullable:"false" doc:"Stripe's ids of up to ten of them."`
}

// ReconciliationDetail is a Reconciliation with its errors.
type ReconciliationDetail struct {
	Reconciliation
	UnreadAccounts []UnreadAccount `json:"unread_accounts" nullable:"false" doc:"The first 1,000."`
}

// UnreadAccount is an account that a reconciliation could not read to the end.
type UnreadAccount struct {
	AccountID string `json:"account_id" doc:"Empty for the platform's own."`
	TenantID  string `json:"tenant_id,omitempty"`
	Error     string `json:"error"`
}

func showReconciliation(r store.Reconciliation) Reconciliation {
	status := "running"
	if r.FinishedAt != nil {
		status = "finished"
	}
	return Reconciliation{
		ID: r.ID, Status: status, Cause: r.Cause, Mode: r.Mode, TenantID: r.TenantID,
		Since: r.Since, CreatedAt: r.CreatedAt, FinishedAt: r.FinishedAt,
		Accounts: r.Accounts, AccountsDone: r.AccountsDone, AccountsUnread: r.Unread,
		EventsListed: r.Listed, EventsRecovered: r.Recovered, RecoveredSamples: r.Samples,
	}
}

// MissingAPIKey names the setting without which a mode cannot be reconciled, or is "" if it is set.
func (s *Service) MissingAPIKey(mode tenants.Mode) string {
	if s.config.StripeAPIKeys[mode] != "" {
		return ""
	}
	return apiKeySettings[mode]
}

// Reconcile starts a reconciliation, which any replica takes up within a second.
func (s *Service) Reconcile(ctx context.Context, c Caller, in NewReconciliation) (Reconciliation, error) {
	view, err := s.operatorView(ctx, c.In(in.Scope))
	if err != nil {
		return Reconciliation{}, err
	}
	view.Mode = cmp.Or(view.Mode, tenants.Live)
	since, err := s.checkReconciliation(ctx, view.Mode, in.Since)
	if err != nil {
		return Reconciliation{}, err
	}

	var run store.Reconciliation
	err = s.store.Tx(ctx, func(tx *store.Tx) error {
		running, err := tx.RunningReconciliations(ctx, view.Mode, store.ReconcileRequested)
		if err != nil {
			return err
		}
		if running >= maxRunningReconciliations {
			return conflict("%d requested reconciliations are still running; wait for one to finish", running)
		}
		if in.RetryStopped {
			if err := tx.RestartAccounts(ctx, tenants.Scope(view)); err != nil {
				return err
			}
		}
		run, err = tx.StartReconciliation(ctx, store.ReconcilePlan{Scope: tenants.Scope(view), Cause: store.ReconcileRequested, Since: since})
		if err != nil {
			return err
		}
		in.Since = since.Format(time.RFC3339)
		return audit(ctx, tx.Queries, c, change{view, "reconciliation.start", run.ID, in})
	})
	return showReconciliation(run), err
}

func (s *Service) checkReconciliation(ctx context.Context, mode tenants.Mode, sinceText string) (time.Time, error) {
	now, err := s.store.Now(ctx)
	if err != nil {
		return time.Time{}, err
	}
	var wrong problems
	if setting := s.MissingAPIKey(mode); setting != "" {
		wrong.add("mode", "%s mode has no Stripe API key; set %s on the relay", mode, setting)
	}
	switch since, err := ParseTime(sinceText, now); {
	case strings.TrimSpace(sinceText) == "":
		wrong.add("since", "is required")
	case err != nil:
		wrong.note("since", err)
	case now.Sub(since) > store.StripeKeepsEvents+clockSlack:
		wrong.add("since", "is more than 30 days back, and Stripe lists no older events")
	case since.Sub(now) > clockSlack:
		wrong.add("since", "is in the future")
	default:
		return since, wrong.err()
	}
	return time.Time{}, wrong.err()
}

// Reconciliation reads one.
func (s *Service) Reconciliation(ctx context.Context, c Caller, id string) (ReconciliationDetail, error) {
	if err := c.RequireOperator(); err != nil {
		return ReconciliationDetail{}, err
	}
	run, err := s.store.Reconciliation(ctx, storable(id))
	if err != nil {
		return ReconciliationDetail{}, orNotFound(err, "reconciliation", id)
	}
	unread, err := s.store.UnreadAccounts(ctx, run.Ref, MaxLimit)
	return ReconciliationDetail{
		Reconciliation: showReconciliation(run),
		UnreadAccounts: each(unread, func(a store.UnreadAccount) UnreadAccount { return UnreadAccount(a) }),
	}, err
}

// Reconciliations lists them. With a tenant, it lists those that were asked for that tenant alone.
func (s *Service) Reconciliations(ctx context.Context, c Caller, paging Paging) (List[Reconciliation], error) {
	view, err := s.operatorView(ctx, c)
	if err != nil {
		return List[Reconciliation]{}, err
	}
	return page(s, paging,
		func(p store.Page) ([]store.Reconciliation, error) { return s.store.Reconciliations(ctx, view, p) },
		func(r store.Reconciliation) int64 { return r.Ref }, showReconciliation)
}
