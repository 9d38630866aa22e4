package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// KeyRow is a tenant's API key, without the key itself.
type KeyRow struct {
	Ref       int64
	ID        string
	Tenant    tenants.Ref
	TenantID  string
	Mode      tenants.Mode
	LastFour  string
	CreatedAt time.Time
}

const selectKeys = `SELECT k.ref, k.id, k.tenant, t.id, k.mode, k.last_four, k.created_at
	FROM api_keys k JOIN tenants t ON t.ref = k.tenant WHERE t.deleted_at IS NULL AND `

// KeyByHash reads the key whose SHA-256 this is.
func (q Queries) KeyByHash(ctx context.Context, hash []byte) (KeyRow, error) {
	return one(ctx, q.db, "read the key", pgx.RowToStructByPos[KeyRow], selectKeys+`k.hash = $1`, hash)
}

// KeyByID reads a key.
func (q Queries) KeyByID(ctx context.Context, id string) (KeyRow, error) {
	return one(ctx, q.db, "read the key", pgx.RowToStructByPos[KeyRow], selectKeys+`k.id = $1`, id)
}

// Keys lists a tenant's keys, newest first, by ref.
func (q Queries) Keys(ctx context.Context, tenant tenants.Ref, page Page) ([]KeyRow, error) {
	return many(ctx, q.db, "list keys", pgx.RowToStructByPos[KeyRow],
		selectKeys+`k.tenant = $1 AND k.ref < $2::bigint ORDER BY k.ref DESC LIMIT $3`, tenant, page.After.Seq, page.Limit)
}

// CreateKey stores a key's hash and fills in CreatedAt.
func (tx *Tx) CreateKey(ctx context.Context, key *KeyRow, hash []byte) (err error) {
	key.CreatedAt, err = one(ctx, tx.db, "create the key", pgx.RowTo[time.Time],
		`INSERT INTO api_keys (id, tenant, mode, hash, last_four) VALUES ($1, $2, $3, $4, $5) RETURNING created_at`,
		key.ID, key.Tenant, key.Mode, hash, key.LastFour)
	return err
}

// RevokeKey deletes one of a tenant's keys and gives its mode.
func (tx *Tx) RevokeKey(ctx context.Context, tenant tenants.Ref, id string) (tenants.Mode, error) {
	return one(ctx, tx.db, "revoke the key", pgx.RowTo[tenants.Mode],
		`DELETE FROM api_keys WHERE tenant = $1 AND id = $2 RETURNING mode`, tenant, id)
}
