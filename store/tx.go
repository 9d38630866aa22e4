package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// guardTx is every transaction's first statement. A replica that freezes inside
// a transaction loses it, and its locks, well before the others give up on
// Stripe. A server whose default is not to flush commits flushes these. JIT
// compilation takes longer than any statement here.
const guardTx = `SELECT
	set_config('application_name', '` + inTransaction + `', true),
	set_config('idle_in_transaction_session_timeout', '2s', true),
	set_config('lock_timeout', '4s', true),
	set_config('statement_timeout', '15s', true),
	set_config('jit', 'off', true),
	CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', true) END`

// inTransaction marks, in pg_stat_activity, a session that is inside one of the relay's transactions.
const inTransaction = "connect-relay transaction"

// lockTenants takes the advisory locks of the tenants in $1, which must be sorted.
// The first key, "rela" in ASCII, keeps them apart from other programs' locks.
const lockTenants = `SELECT count(pg_advisory_xact_lock(1919249505, ref)) FROM unnest($1::integer[]) ref`

// Tx is an open transaction. It must not sit idle: the server ends it after two seconds.
type Tx struct{ Queries }

// Tx runs work in a transaction, which it commits unless work fails. It runs
// work again if the transaction lost a deadlock.
func (s *Store) Tx(ctx context.Context, work func(*Tx) error) error {
	const tries = 3
	for try := 1; ; try++ {
		err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: begin + ";" + guardTx}, func(tx pgx.Tx) error {
			return work(&Tx{Queries{db: tx, ring: s.ring}})
		})
		if try == tries || !hasCode(err, deadlockDetected) {
			return err
		}
	}
}

// begin names the isolation level because locks protect only statements that take a new snapshot.
const begin = "BEGIN ISOLATION LEVEL READ COMMITTED"

// ChangeRouting must come first in a transaction that changes a tenant, or one
// of its accounts or webhooks. Once that commits, every replica obeys the
// change for the events that it accepts and the attempts that it claims.
func (tx *Tx) ChangeRouting(ctx context.Context, tenant tenants.Ref) error {
	// Bulk work holds its webhook's row. Waiting for that with the tenant's lock in hand would hold up ingest.
	_, err := exec(ctx, tx.db, "lock the tenant's webhooks",
		`SELECT FROM webhooks WHERE tenant = $1 AND deleted_at IS NULL ORDER BY ref FOR NO KEY UPDATE`, tenant)
	if err != nil {
		return err
	}
	// This waits out any batch of the tenant's events, and keeps new ones out until the transaction ends.
	if _, err := exec(ctx, tx.db, "lock the tenant", lockTenants, []int32{int32(tenant)}); err != nil {
		return err
	}
	_, err = exec(ctx, tx.db, "mark routes stale", `UPDATE routing SET version = DEFAULT`)
	return err
}

// EndStalledTransactions ends the relay's transactions whose replica froze or
// was cut off partway through sending or reading a round trip. PostgreSQL counts
// those as active, not idle, so no timeout of its own would free their locks.
func (s *Store) EndStalledTransactions(ctx context.Context) (int64, error) {
	return exec(ctx, s.pool, "end stalled transactions", `
		SELECT pg_terminate_backend(pid) FROM pg_stat_get_activity(NULL)
		WHERE application_name = $1 AND datid = (SELECT oid FROM pg_database WHERE datname = current_database())
		  AND state = 'active' AND wait_event_type = 'Client' AND query_start < now() - interval '3s'`, inTransaction)
}
