package store

// What a tenant's key can add to the database is bounded here, or goes with its events.

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

const (
	// MaxAttempts is how many of a delivery's attempts are kept: the latest.
	MaxAttempts = 500
	// keptAudit is how many of a tenant's own audit entries outlast retention: the latest.
	keptAudit = 1000
)

// trimAttempts removes, from each of the deliveries givenKeys, the attempts before the latest $3.
const trimAttempts = `DELETE FROM attempts d USING (
		SELECT k.*, a.* FROM ` + givenKeys + `, LATERAL (
			SELECT attempted_at FROM attempts WHERE ` + hasKey + ` ORDER BY attempted_at DESC OFFSET $3 LIMIT 1) a) k
	WHERE ` + joinKey + ` AND d.attempted_at <= k.attempted_at`

// SpendAudit counts bytes that a tenant adds to the audit log, unless it has used up
// the day's allowance. Then it says how long the day, in UTC, still lasts.
func (q Queries) SpendAudit(ctx context.Context, by tenants.Scope, bytes, allowance int) (time.Duration, error) {
	return one(ctx, q.db, "count the tenant's changes", pgx.RowTo[time.Duration], `
		WITH spent AS (
			INSERT INTO audit_allowances AS a VALUES ($1, $2, relay_now() AT TIME ZONE 'UTC', $3)
			ON CONFLICT (tenant, mode) DO UPDATE
			SET day = excluded.day, bytes = $3 + CASE WHEN a.day = excluded.day THEN a.bytes ELSE 0 END
			WHERE a.day <> excluded.day OR a.bytes < $4 RETURNING true
		)
		SELECT CASE WHEN EXISTS (TABLE spent) THEN '0'
			ELSE date_trunc('day', relay_now(), 'UTC') + interval '24 hours' - relay_now() END`,
		by.Tenant, by.Mode, bytes, allowance)
}

// TrimAudit removes up to limit of the entries that tenants made before a time, but none of
// a tenant's latest, and none of an operator's. It reports whether more wait.
func (q Queries) TrimAudit(ctx context.Context, before time.Time, limit int) (more bool, err error) {
	const own = `audit WHERE tenant = t.ref AND (actor ^@ 'key_' OR actor ^@ 'portal_')`
	seqs, err := queryByIndex(ctx, q.db, "find old audit entries", pgx.RowTo[int64], `
		SELECT old.seq FROM tenants t,
			LATERAL (SELECT created_at FROM `+own+` ORDER BY created_at DESC OFFSET $3 LIMIT 1) kept,
			LATERAL (SELECT seq FROM `+own+` AND created_at < least(kept.created_at, $1) ORDER BY created_at
				LIMIT $2) old
		LIMIT $2`, before, limit, keptAudit-1)
	if err == nil {
		err = perform(ctx, q.db, "trim the audit log", `DELETE FROM audit WHERE seq = ANY ($1)`, seqs)
	}
	return len(seqs) == limit, err
}

// TrimWebhooks removes up to limit of the webhooks that were deleted before a time and have no
// delivery left, with their secrets and URLs. It reports whether more wait.
func (q Queries) TrimWebhooks(ctx context.Context, before time.Time, limit int) (more bool, err error) {
	refs, err := queryByIndex(ctx, q.db, "find old deleted webhooks", pgx.RowTo[tenants.WebhookRef], `
		SELECT ref FROM webhooks w
		WHERE deleted_at < $1 AND (SELECT seq FROM deliveries WHERE webhook = w.ref LIMIT 1) IS NULL LIMIT $2`,
		before, limit)
	if err == nil {
		err = perform(ctx, q.db, "remove deleted webhooks", `DELETE FROM webhooks WHERE ref = ANY ($1)`, refs)
	}
	return len(refs) == limit, err
}

// DeletedWebhooks counts those of a scope that are still kept.
func (q Queries) DeletedWebhooks(ctx context.Context, scope tenants.Scope) (int, error) {
	return one(ctx, q.db, "count deleted webhooks", pgx.RowTo[int],
		`SELECT count(deleted_at) FROM webhooks WHERE `+ofScope, scope.Tenant, scope.Mode)
}
