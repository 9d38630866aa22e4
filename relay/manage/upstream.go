package manage

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/payezz/connect-relay/relay/ingest"
	"github.com/payezz/connect-relay/store"
	"github.com/payezz/connect-relay/tenants"
)

// UpstreamEvent is an event that Stripe sent, and what became of it.
type UpstreamEvent struct {
	ID         string               `json:"id" doc:"Stripe's."`
	Type       string               `json:"type"`
	Mode       tenants.Mode         `json:"mode"`
	Account    string               `json:"account" doc:"As Stripe named it; empty on the platform's own endpoint."`
	TenantID   string               `json:"tenant_id,omitempty"`
	Status     store.UpstreamStatus `json:"status" enum:"routed,unrouted,ignored,untranslatable,dismissed"`
	Reason     string               `json:"reason,omitempty"`
	WaitsFor   string               `json:"waits_for,omitempty" doc:"While it is unrouted: the account to be linked, or the object to be seen."`
	EventID    string               `json:"event_id,omitempty" doc:"The event that was made from it."`
	CreatedAt  time.Time            `json:"created_at"`
	ReceivedAt time.Time            `json:"received_at"`
	Body       json.RawMessage      `json:"body,omitempty" doc:"What Stripe sent, with client secrets hidden. Not in lists."`
}

func showUpstream(u store.UpstreamRow) UpstreamEvent {
	return UpstreamEvent{u.ID, u.Type, u.Mode, u.Account, u.TenantID, u.Status, u.Reason, u.WaitsFor, u.EventID, u.CreatedAt, u.ReceivedAt, nil}
}

// UpstreamQuery filters the list of upstream events.
type UpstreamQuery struct {
	Status  string `query:"status" doc:"routed, unrouted, ignored, untranslatable or dismissed."`
	Account string `query:"account"`
	Paging
}

// UpstreamEvents lists what Stripe sent.
func (s *Service) UpstreamEvents(ctx context.Context, c Caller, in UpstreamQuery) (List[UpstreamEvent], error) {
	view, err := s.operatorView(ctx, c)
	if err != nil {
		return List[UpstreamEvent]{}, err
	}
	var wrong problems
	filter := store.UpstreamFilter{View: view, Account: storable(in.Account), Status: oneOf(&wrong, "status", in.Status,
		store.Routed, store.Unrouted, store.Ignored, store.Untranslatable, store.UpstreamDismissed)}
	if len(wrong) > 0 {
		return List[UpstreamEvent]{}, wrong.err()
	}
	return page(s, in.Paging,
		func(p store.Page) ([]store.UpstreamRow, error) { return s.store.UpstreamEvents(ctx, filter, p) },
		func(u store.UpstreamRow) int64 { return u.Seq }, showUpstream)
}

func (s *Service) upstream(ctx context.Context, c Caller, id string) (store.UpstreamRow, error) {
	if err := c.RequireOperator(); err != nil {
		return store.UpstreamRow{}, err
	}
	row, err := s.store.UpstreamByID(ctx, storable(id))
	return row, orNotFound(err, "upstream event", id)
}

// A client secret is a field of its own, and is also repeated inside redirect URLs, perhaps percent-encoded.
var (
	secretField = regexp.MustCompile(`([{,]\s*"\w*client_secret"\s*:\s*)"(?:[^"\\]|\\.)*"`)
	secretInURL = regexp.MustCompile(`((?:pi|seti|src|cs)_\w+?_secret_)\w+`)
)

// UpstreamEvent reads an upstream event with its body.
func (s *Service) UpstreamEvent(ctx context.Context, c Caller, id string) (UpstreamEvent, error) {
	row, err := s.upstream(ctx, c, id)
	if err != nil {
		return UpstreamEvent{}, err
	}
	stored, err := s.store.StoredBody(ctx, row.ID)
	if err != nil {
		return UpstreamEvent{}, orNotFound(err, "upstream event", id)
	}
	shown := showUpstream(row)
	shown.Body = secretInURL.ReplaceAll(secretField.ReplaceAll(stored.Body, []byte(`$1"[hidden]"`)), []byte(`${1}[hidden]`))
	if !json.Valid(shown.Body) { // ingest's parser is more forgiving than the encoder of answers
		shown.Body, err = json.Marshal(string(shown.Body))
	}
	return shown, err
}

// UpstreamRetry asks for an upstream event to be translated and routed again.
type UpstreamRetry struct {
	TenantID string `json:"tenant_id,omitempty" doc:"The owner, for an event that has no account."`
	Mode     string `json:"mode,omitempty" doc:"If given, it must be the event's."`
}

// RetryUpstream translates and routes an upstream event again. One that is routed stays as it is.
func (s *Service) RetryUpstream(ctx context.Context, c Caller, id string, in UpstreamRetry) (UpstreamEvent, error) {
	row, err := s.upstream(ctx, c, id)
	if err != nil {
		return UpstreamEvent{}, err
	}
	var mode tenants.Mode
	if in.TenantID, mode, err = c.In(Scope(in)).naming(); err != nil {
		return UpstreamEvent{}, err
	}
	if mode != "" && mode != row.Mode {
		return UpstreamEvent{}, invalid("mode", "is %s for this event", row.Mode)
	}
	var owner tenants.Ref
	if in.TenantID != "" {
		tenant, err := s.tenant(ctx, c, in.TenantID)
		if err != nil {
			return UpstreamEvent{}, err
		}
		owner = tenant.Ref
	}
	switch _, err := s.ingest.Retry(ctx, row.ID, owner); {
	case errors.Is(err, ingest.ErrNamesAccount), errors.Is(err, ingest.ErrNoAccount):
		return UpstreamEvent{}, invalid("tenant_id", "%v", err)
	case err != nil:
		return UpstreamEvent{}, orNotFound(err, "upstream event", id)
	}
	if row, err = s.upstream(ctx, c, id); err != nil {
		return UpstreamEvent{}, err
	}
	return showUpstream(row), audit(ctx, s.store.Queries, c, change{store.View{Tenant: row.Tenant, Mode: row.Mode}, "upstream_event.retry", row.ID, in})
}

// DismissUpstream marks an unrouted or untranslatable event as reviewed. Linking its account no longer releases it.
func (s *Service) DismissUpstream(ctx context.Context, c Caller, id string) (UpstreamEvent, error) {
	row, err := s.upstream(ctx, c, id)
	if err != nil || row.Status == store.UpstreamDismissed {
		return showUpstream(row), err
	}
	err = s.store.Tx(ctx, func(tx *store.Tx) error {
		dismissed, err := tx.DismissUpstream(ctx, row.ID)
		if err != nil {
			return err
		}
		if !dismissed {
			return conflict("only an unrouted or untranslatable event can be dismissed")
		}
		return audit(ctx, tx.Queries, c, change{store.View{Tenant: row.Tenant, Mode: row.Mode}, "upstream_event.dismiss", row.ID, nil})
	})
	row.Status, row.WaitsFor = store.UpstreamDismissed, ""
	return showUpstream(row), err
}
