package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// SessionRow is a signed-in browser, or a link that will sign one in.
type SessionRow struct {
	Link   bool
	KeyID  string
	Actor  string
	Tenant tenants.Ref // 0 for an operator
	Mode   tenants.Mode

	// These are only read.
	TenantID   string
	TenantName string
	Now        time.Time
}

// CreateSession stores a session or link, and gives its end. It removes more
// expired rows than it adds, so the table needs no sweeper.
func (tx *Tx) CreateSession(ctx context.Context, hash []byte, s SessionRow, life time.Duration) (time.Time, error) {
	return one(ctx, tx.db, "create the session", pgx.RowTo[time.Time], `
		WITH expired AS (
			DELETE FROM sessions WHERE hash = ANY (ARRAY(
				SELECT hash FROM sessions WHERE expires_at < relay_now() LIMIT 100 FOR UPDATE SKIP LOCKED))
		)
		INSERT INTO sessions (hash, link, key_id, actor, tenant, mode, expires_at)
		VALUES ($1, $2, $3, $4, nullif($5, 0), $6, relay_now() + $7::interval) RETURNING expires_at`,
		hash, s.Link, s.KeyID, s.Actor, s.Tenant, s.Mode, life)
}

// SessionByHash reads a session, or a link, unless it has expired or its tenant is deleted.
func (q Queries) SessionByHash(ctx context.Context, hash []byte, link bool) (SessionRow, error) {
	return one(ctx, q.db, "read the session", pgx.RowToStructByPos[SessionRow], `
		SELECT s.link, s.key_id, s.actor, coalesce(s.tenant, 0), s.mode, coalesce(t.id, ''), coalesce(t.name, ''), relay_now()
		FROM sessions s LEFT JOIN tenants t ON t.ref = s.tenant
		WHERE s.hash = $1 AND s.link = $2 AND s.expires_at > relay_now() AND t.deleted_at IS NULL`, hash, link)
}

// DeleteSession ends a session or spends a link, and reports whether this call did.
func (q Queries) DeleteSession(ctx context.Context, hash []byte) (bool, error) {
	deleted, err := exec(ctx, q.db, "end the session", `DELETE FROM sessions WHERE hash = $1`, hash)
	return deleted > 0, err
}
