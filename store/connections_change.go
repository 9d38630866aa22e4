package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/relay/wire"
	"github.com/payezz/connect-relay/tenants"
)

// connectionLease outlasts one call to Stripe. Each save renews it.
const connectionLease = 25 * time.Second

// LeasedConnection is a connection whose endpoints no other replica is changing. Each write under a lease that has
// passed to another gives ErrNotFound.
type LeasedConnection struct {
	StoredConnection
	lease string
}

// LeaseConnection takes a connection, or gives ErrNotFound if it is taken or gone.
func (q Queries) LeaseConnection(ctx context.Context, ref ConnectionRef) (*LeasedConnection, error) {
	lease := rand.Text()
	c, err := one(ctx, q.db, "take the Stripe connection", q.scanConnection, `
		UPDATE stripe_connections SET lease = $2, leased_until = relay_now() + $3
		WHERE ref = $1 AND leased_until <= relay_now() RETURNING `+connectionColumns, ref, lease, connectionLease)
	return &LeasedConnection{c, lease}, err
}

// CreateConnection makes an empty connection and takes it, or gives ErrNotFound if the name is in use.
// Refusals of signatures from before it existed are not its to recover from.
func (tx *Tx) CreateConnection(ctx context.Context, name string, mode tenants.Mode) (*LeasedConnection, error) {
	lease := rand.Text()
	c, err := one(ctx, tx.db, "add the Stripe connection", tx.scanConnection, `
		INSERT INTO stripe_connections (name, mode, lease, leased_until, spell)
		VALUES ($1, $2, $3, relay_now() + $4, (SELECT coalesce(max(id), 0) FROM refusal_spells))
		ON CONFLICT DO NOTHING RETURNING `+connectionColumns, name, mode, lease, connectionLease)
	return &LeasedConnection{c, lease}, err
}

// SaveSetup stores a connection's encrypted part and renews the lease. An unfinished change is due to be finished by
// any replica once the lease has run out.
func (q Queries) SaveSetup(ctx context.Context, c *LeasedConnection) error {
	plain, err := json.Marshal(c.Setup) //nolint:gosec // it is encrypted below
	if err != nil {
		return while("encode the Stripe connection", err)
	}
	_, err = one(ctx, q.db, "save the Stripe connection", pgx.RowTo[string], `
		UPDATE stripe_connections SET private = $3, has_key = $4, gets_thin = gets_thin OR $5,
			leased_until = relay_now() + $7, check_at = CASE WHEN $6 THEN relay_now() ELSE check_at END
		WHERE ref = $1 AND lease = $2 RETURNING name`,
		c.Ref, c.lease, q.ring.Seal(plain, connectionOwner(c.Mark)), c.Setup.APIKey != "", c.Setup.Thin,
		c.Setup.Unfinished, connectionLease)
	return err
}

// SaveCheck stores what a check of the connection's endpoints found, and when the next is due.
func (q Queries) SaveCheck(ctx context.Context, c *LeasedConnection, next time.Duration) (err error) {
	c.CheckedAt, err = one(ctx, q.db, "save the check of a Stripe connection", pgx.RowTo[*time.Time], `
		UPDATE stripe_connections SET checked_at = relay_now(), check_at = relay_now() + $3,
			checked_for = coalesce($4::text[], '{}'), problems = coalesce($5::text[], '{}'),
			notes = coalesce($6::text[], '{}')
		WHERE ref = $1 AND lease = $2 RETURNING checked_at`, c.Ref, c.lease, next, c.CheckedFor, c.Problems, c.Notes)
	return err
}

// ReleaseConnection ends a lease.
func (q Queries) ReleaseConnection(ctx context.Context, c *LeasedConnection) error {
	return perform(ctx, q.db, "release the Stripe connection",
		`UPDATE stripe_connections SET leased_until = 'epoch' WHERE ref = $1 AND lease = $2`, c.Ref, c.lease)
}

// DeleteConnection forgets a connection. Its accounts are offered to the others.
func (q Queries) DeleteConnection(ctx context.Context, c *LeasedConnection) error {
	_, err := one(ctx, q.db, "remove the Stripe connection", pgx.RowTo[string],
		`DELETE FROM stripe_connections WHERE ref = $1 AND lease = $2 RETURNING name`, c.Ref, c.lease)
	return err
}

// RawFilter is what some webhooks of the stripe format ask for.
type RawFilter struct {
	Mode   tenants.Mode
	Grant  tenants.RawEvents
	Events tenants.Filter
}

// RawFilters lists each different one, of paused webhooks too.
func (q Queries) RawFilters(ctx context.Context) ([]RawFilter, error) {
	return many(ctx, q.db, "read what stripe webhooks ask for", pgx.RowToStructByPos[RawFilter], `
		SELECT DISTINCT w.mode, t.raw_events, w.events FROM webhooks w JOIN tenants t ON t.ref = w.tenant
		WHERE w.format = $1 AND w.deleted_at IS NULL AND t.deleted_at IS NULL`, wire.Stripe)
}

// SampleAccount is an account whose events should have reached the relay since a time.
type SampleAccount struct {
	ID    string // "" is the platform's own
	Since time.Time
}

// SampleAccounts gives a connection's platform and one of its accounts: one with recent events, or else the newest.
// With no account linked it gives none.
func (q Queries) SampleAccounts(ctx context.Context, c Connection) ([]SampleAccount, error) {
	return many(ctx, q.db, "choose accounts to check", pgx.RowToStructByPos[SampleAccount], `
		SELECT '', min(linked_at) FROM accounts HAVING count(*) > 0
		UNION ALL (
			SELECT a.id, a.linked_at FROM accounts a JOIN tenants t ON t.ref = a.tenant
			WHERE t.deleted_at IS NULL AND `+c.reads("a.id")+`
				AND a.id NOT IN (SELECT account FROM stripe_accounts WHERE mode = $1 AND stopped <> '')
			ORDER BY (a.id, $1) IN (SELECT account, mode FROM upstream_events ORDER BY seq DESC LIMIT 1000) DESC,
				a.linked_at DESC
			LIMIT 1)`, c.Mode)
}

// NeverArrived gives those of Stripe's event ids that the relay has not stored.
func (q Queries) NeverArrived(ctx context.Context, ids []string) ([]string, error) {
	return many(ctx, q.db, "look for events that never arrived", pgx.RowTo[string],
		`SELECT id FROM unnest($1::text[]) listed (id) WHERE `+neverArrived, ids)
}
