package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
)

// The actions that statements look for.
const (
	AuditTest         = "webhook.test"  // its entries are counted to limit test events
	AuditTenantDelete = "tenant.delete" // its detail survives an erasure
	AuditTenantErase  = "tenant.erase"  // likewise
)

// AuditRow is an entry of the audit log, with its place.
type AuditRow struct {
	Seq int64
	model.AuditEntry
}

// Audit records a change to what is in a view, which gives the entry its tenant and mode.
// Call it in the transaction that makes the change.
func (q Queries) Audit(ctx context.Context, about View, e model.AuditEntry) error {
	_, err := q.BeginAudit(ctx, about, e)
	return err
}

// BeginAudit is Audit for an entry that CountAudit may complete. It gives its seq.
func (q Queries) BeginAudit(ctx context.Context, about View, e model.AuditEntry) (int64, error) {
	return one(ctx, q.db, "write the audit log", pgx.RowTo[int64], `
		INSERT INTO audit (tenant, mode, actor, actor_name, action, target, detail, changes, count)
		VALUES (nullif($1, 0), $2, $3, $4, $5, $6, $7, $8, $9) RETURNING seq`,
		about.Tenant, about.Mode, e.Actor, e.ActorName, e.Action, e.Target, []byte(e.Detail), e.Changes, e.Count)
}

// CountAudit records how many things a bulk action changed.
func (q Queries) CountAudit(ctx context.Context, seq int64, count int) error {
	return perform(ctx, q.db, "complete the audit log", `UPDATE audit SET count = $2 WHERE seq = $1`, seq, count)
}

// AuditLog lists the entries in view, newest first, by seq. Those that concern both modes are in view of either.
func (q Queries) AuditLog(
	ctx context.Context, view View, filter model.AuditFilter, period Period, page Page,
) ([]AuditRow, error) {
	order := `seq DESC`
	if view.Tenant != 0 {
		order = `tenant DESC, seq DESC`
	}
	matches := `lower(@action) IN ('', action, split_part(action, '.', 1), split_part(action, '.', 1) || '.*')
		AND lower(@actor) IN ('', lower(actor), lower(actor_name)) AND @target::text IN ('', target)`
	account := typed(filter.Account)
	if filter.Partial {
		matches = `strpos(action, rtrim(lower(@action), '*')) > 0 AND strpos(lower(target), lower(@target)) > 0
			AND strpos(lower(actor || ' ' || actor_name), lower(@actor)) > 0`
	} else if account != "" {
		account = `"` + account + `"`
	}
	return queryByIndex(ctx, q.db, "read the audit log", func(row pgx.CollectableRow) (r AuditRow, err error) {
		err = row.Scan(&r.Seq, &r.CreatedAt, &r.TenantID, &r.Mode, &r.Actor, &r.ActorName, &r.Action, &r.Target,
			(*[]byte)(&r.Detail), &r.Changes, &r.Count)
		return r, err
	}, `SELECT seq, created_at, coalesce((SELECT id FROM tenants WHERE ref = a.tenant), ''), mode, actor, actor_name,
			action, target, detail, changes, count
		FROM audit a
		WHERE (@tenant::integer = 0 OR tenant = ANY (ARRAY[@tenant::integer]))
			AND (@mode::relay_mode = '' OR mode IN ('', @mode)) AND `+matches+`
			AND (@account::text = ''
				OR strpos(concat('"', target, '"', encode(detail, 'escape'), changes), @account) > 0)
			AND `+inPeriod+` AND seq < @after
		ORDER BY `+order+` LIMIT @limit`, pgx.StrictNamedArgs{
		"tenant": view.Tenant, "mode": view.Mode, "since": period.Since, "until": period.Until,
		"after": page.After.Seq, "limit": page.Limit, "account": account,
		"action": typed(filter.Action), "actor": typed(filter.Actor), "target": typed(filter.Target),
	})
}

// TestWait says how long a tenant must wait until fewer than limit of its test
// events lie within the window. Call it after LockTenantRow.
func (tx *Tx) TestWait(
	ctx context.Context, tenant tenants.Ref, limit int, window time.Duration,
) (time.Duration, error) {
	return one(ctx, tx.db, "count test events", pgx.RowTo[time.Duration], `
		SELECT greatest('0', (SELECT created_at FROM audit
			WHERE tenant = $1 AND action = '`+AuditTest+`' AND created_at <= relay_now()
			ORDER BY created_at DESC OFFSET $2 LIMIT 1) + $3::interval - relay_now())`, tenant, limit-1, window)
}
