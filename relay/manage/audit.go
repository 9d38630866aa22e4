package manage

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/payezz/connect-relay/store"
	"github.com/payezz/connect-relay/tenants"
)

// AuditEntry says who changed what.
type AuditEntry struct {
	CreatedAt time.Time       `json:"created_at"`
	Actor     string          `json:"actor" doc:"A tenant key's id, or operator_ and the first 12 hex digits of the operator key's SHA-256."`
	Action    string          `json:"action" example:"webhook.update"`
	Target    string          `json:"target" doc:"The id of what was changed."`
	TenantID  string          `json:"tenant_id,omitempty"`
	Mode      tenants.Mode    `json:"mode,omitempty"`
	Detail    json.RawMessage `json:"detail" doc:"The request or its result, without secrets."`
}

// change is an audit entry to write.
type change struct {
	about          store.View
	action, target string
	detail         any // something with no secrets that is a JSON object, or nil
}

// audit records a change. Call it in the transaction that makes the change.
func audit(ctx context.Context, q store.Queries, c Caller, ch change) error {
	if ch.detail == nil {
		ch.detail = struct{}{}
	}
	detail, err := json.Marshal(ch.detail)
	if err != nil {
		return fmt.Errorf("describe %s for the audit log: %w", ch.action, err)
	}
	return q.Audit(ctx, ch.about, c.ID, ch.action, ch.target, detail)
}

// Audit lists changes. With a tenant and no mode it lists that tenant's in both modes.
func (s *Service) Audit(ctx context.Context, c Caller, paging Paging) (List[AuditEntry], error) {
	view, err := s.operatorView(ctx, c)
	if err != nil {
		return List[AuditEntry]{}, err
	}
	_, view.Mode, _ = c.naming() // view has checked it
	return page(s, paging,
		func(p store.Page) ([]store.AuditRow, error) { return s.store.AuditLog(ctx, view, p) },
		func(r store.AuditRow) int64 { return r.Seq },
		func(r store.AuditRow) AuditEntry {
			return AuditEntry{r.CreatedAt, r.Actor, r.Action, r.Target, r.TenantID, r.Mode, r.Detail}
		})
}
