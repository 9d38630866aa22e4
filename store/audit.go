package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// The actions that statements look for.
const (
	AuditTest         = "webhook.test"  // its entries are counted to limit test events
	AuditTenantDelete = "tenant.delete" // its detail survives an erasure
)

// AuditRow is one entry of the audit log.
type AuditRow struct {
	Seq       int64
	CreatedAt time.Time
	TenantID  string
	Mode      tenants.Mode
	Actor     string
	Action    string
	Target    string
	Detail    []byte
}

// Audit records a change. Call it in the transaction that makes the change.
func (q Queries) Audit(ctx context.Context, about View, actor, action, target string, detail []byte) error {
	_, err := exec(ctx, q.db, "write the audit log",
		`INSERT INTO audit (tenant, mode, actor, action, target, detail) VALUES (nullif($1, 0), $2, $3, $4, $5, $6)`,
		about.Tenant, about.Mode, actor, action, target, detail)
	return err
}

// AuditLog lists the entries in view, newest first, by seq. Those that concern both modes are in view of either.
func (q Queries) AuditLog(ctx context.Context, view View, page Page) ([]AuditRow, error) {
	order := `a.seq DESC`
	if view.Tenant != 0 {
		order = `a.tenant DESC, a.seq DESC`
	}
	return walk(ctx, q.db, "read the audit log", pgx.RowToStructByPos[AuditRow], `
		SELECT a.seq, a.created_at, coalesce((SELECT id FROM tenants WHERE ref = a.tenant), ''), a.mode,
			a.actor, a.action, a.target, a.detail
		FROM audit a
		WHERE ($1::integer = 0 OR a.tenant = ANY (ARRAY[$1::integer])) AND ($2::text = '' OR a.mode IN ('', $2)) AND a.seq < $3
		ORDER BY `+order+` LIMIT $4`, view.Tenant, view.Mode, page.After.Seq, page.Limit)
}

// TestWait says how long a tenant must wait until fewer than limit of its test
// events lie within the window. Call it after LockTenantRow.
func (tx *Tx) TestWait(ctx context.Context, tenant tenants.Ref, limit int, window time.Duration) (time.Duration, error) {
	return one(ctx, tx.db, "count test events", pgx.RowTo[time.Duration], `
		SELECT greatest('0', (SELECT created_at FROM audit WHERE tenant = $1 AND action = '`+AuditTest+`'
			ORDER BY created_at DESC OFFSET $2 LIMIT 1) + $3::interval - relay_now())`, tenant, limit-1, window)
}
