package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
)

// KeyRow is a tenant's API key, without the key itself.
type KeyRow struct {
	model.Key
	Ref    int64
	Tenant tenants.Ref
}

func scanKey(row pgx.CollectableRow) (k KeyRow, err error) {
	err = row.Scan(&k.Ref, &k.ID, &k.Tenant, &k.TenantID, &k.Mode, &k.LastFour, &k.CreatedAt)
	return k, err
}

const selectKeys = `SELECT k.ref, k.id, k.tenant, t.id, k.mode, k.last_four, k.created_at
	FROM api_keys k JOIN tenants t ON t.ref = k.tenant WHERE t.deleted_at IS NULL AND `

// KeyByHash reads the key whose SHA-256 this is.
func (q Queries) KeyByHash(ctx context.Context, hash []byte) (KeyRow, error) {
	return one(ctx, q.db, "read the key", scanKey, selectKeys+`k.hash = $1`, hash)
}

// KeyByID reads a key.
func (q Queries) KeyByID(ctx context.Context, id string) (KeyRow, error) {
	return one(ctx, q.db, "read the key", scanKey, selectKeys+`k.id = $1`, id)
}

// Keys lists a tenant's keys, newest first, by ref.
func (q Queries) Keys(ctx context.Context, tenant tenants.Ref, page Page) ([]KeyRow, error) {
	return many(ctx, q.db, "list keys", scanKey,
		selectKeys+`k.tenant = $1 AND k.ref < $2::bigint ORDER BY k.ref DESC LIMIT $3`,
		tenant, page.After.Seq, page.Limit)
}

// CreateKey stores a key's hash and fills in CreatedAt.
func (tx *Tx) CreateKey(ctx context.Context, tenant tenants.Ref, key *model.Key, hash []byte) (err error) {
	key.CreatedAt, err = one(ctx, tx.db, "create the key", pgx.RowTo[time.Time],
		`INSERT INTO api_keys (id, tenant, mode, hash, last_four) VALUES ($1, $2, $3, $4, $5) RETURNING created_at`,
		key.ID, tenant, key.Mode, hash, key.LastFour)
	return err
}

// RevokeKey deletes one of a tenant's keys and gives its mode.
func (tx *Tx) RevokeKey(ctx context.Context, tenant tenants.Ref, id string) (tenants.Mode, error) {
	return one(ctx, tx.db, "revoke the key", pgx.RowTo[tenants.Mode],
		`DELETE FROM api_keys WHERE tenant = $1 AND id = $2 RETURNING mode`, tenant, id)
}

// OperatorKeyRow is an operator's key, without the key itself.
type OperatorKeyRow struct {
	model.OperatorKey
	Ref int64
}

const (
	operatorKeyColumns = `ref, id, name, role, last_four, created_at`
	selectOperatorKeys = `SELECT ` + operatorKeyColumns + ` FROM operator_keys WHERE `
)

func scanOperatorKey(row pgx.CollectableRow) (k OperatorKeyRow, err error) {
	err = row.Scan(&k.Ref, &k.ID, &k.Name, &k.Role, &k.LastFour, &k.CreatedAt)
	return k, err
}

// OperatorKeyByHash reads the operator key whose SHA-256 this is.
func (q Queries) OperatorKeyByHash(ctx context.Context, hash []byte) (OperatorKeyRow, error) {
	return one(ctx, q.db, "read the operator key", scanOperatorKey, selectOperatorKeys+`hash = $1`, hash)
}

// OperatorKeyByID reads an operator key.
func (q Queries) OperatorKeyByID(ctx context.Context, id string) (OperatorKeyRow, error) {
	return one(ctx, q.db, "read the operator key", scanOperatorKey, selectOperatorKeys+`id = $1`, id)
}

// OperatorKeys lists operator keys, newest first, by ref.
func (q Queries) OperatorKeys(ctx context.Context, page Page) ([]OperatorKeyRow, error) {
	return many(ctx, q.db, "list operator keys", scanOperatorKey,
		selectOperatorKeys+`ref < $1::bigint ORDER BY ref DESC LIMIT $2`, page.After.Seq, page.Limit)
}

// CreateOperatorKey stores an operator key's hash and fills in CreatedAt.
func (tx *Tx) CreateOperatorKey(ctx context.Context, key *model.OperatorKey, hash []byte) (err error) {
	key.CreatedAt, err = one(ctx, tx.db, "create the operator key", pgx.RowTo[time.Time],
		`INSERT INTO operator_keys (id, name, role, hash, last_four) VALUES ($1, $2, $3, $4, $5) RETURNING created_at`,
		key.ID, key.Name, key.Role, hash, key.LastFour)
	return err
}

// RevokeOperatorKey deletes an operator key and gives what it was.
func (tx *Tx) RevokeOperatorKey(ctx context.Context, id string) (OperatorKeyRow, error) {
	return one(ctx, tx.db, "revoke the operator key", scanOperatorKey,
		`DELETE FROM operator_keys WHERE id = $1 RETURNING `+operatorKeyColumns, id)
}

// SessionRow is a signed-in browser, or a link that will sign one in.
type SessionRow struct {
	Link      bool
	KeyID     string
	Actor     string
	ActorName string
	Tenant    tenants.Ref // 0 for an operator
	Mode      tenants.Mode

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
			DELETE FROM sessions WHERE hash IN (
				SELECT hash FROM sessions WHERE expires_at < relay_now() LIMIT 100 FOR UPDATE SKIP LOCKED)
		)
		INSERT INTO sessions (hash, link, key_id, actor, actor_name, tenant, mode, expires_at)
		VALUES ($1, $2, $3, $4, $5, nullif($6, 0), $7, relay_now() + $8::interval) RETURNING expires_at`,
		hash, s.Link, s.KeyID, s.Actor, s.ActorName, s.Tenant, s.Mode, life)
}

// SessionByHash reads a session, or a link, unless it has expired or its tenant is deleted. One that
// has far more than its life left was made while the clock was wrong, and counts as expired.
func (q Queries) SessionByHash(ctx context.Context, hash []byte, link bool, life time.Duration) (SessionRow, error) {
	return one(ctx, q.db, "read the session", pgx.RowToStructByPos[SessionRow], `
		SELECT s.link, s.key_id, s.actor, s.actor_name, coalesce(s.tenant, 0), s.mode,
			coalesce(t.id, ''), coalesce(t.name, ''), relay_now()
		FROM sessions s LEFT JOIN tenants t ON t.ref = s.tenant
		WHERE s.hash = $1 AND s.link = $2 AND t.deleted_at IS NULL
			AND s.expires_at > relay_now() AND s.expires_at < relay_now() + 2 * $3::interval`, hash, link, life)
}

// DeleteSession ends a session or spends a link, and reports whether this call did.
func (q Queries) DeleteSession(ctx context.Context, hash []byte) (bool, error) {
	deleted, err := exec(ctx, q.db, "end the session", `DELETE FROM sessions WHERE hash = $1`, hash)
	return deleted > 0, err
}
