package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/payezz/connect-relay/tenants"
)

// guardTx is every transaction's first statement. A replica that freezes inside
// a transaction loses it, and its locks, well before the others give up on
// Stripe. A server whose default is not to flush commits flushes these. JIT
// compilation takes longer than any statement here.
var guardTx = `SELECT
	set_config('application_name', '` + inTransaction + `', true),
	set_config('idle_in_transaction_session_timeout', '2s', true),
	set_config('lock_timeout', '4s', true),
	set_config('statement_timeout', '15s', true),
	set_config('jit', 'off', true),
	CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', true) END,
	` + requireSchema

// inTransaction marks, in pg_stat_activity, a session that is inside one of the relay's transactions.
const inTransaction = "connect-relay in transaction"

// Tx is an open transaction. It must not sit idle: the server ends it after two seconds.
type Tx struct {
	Queries
	keptAlive time.Time
}

// KeepAlive must be called often by work that computes for long between statements. If it finds the
// transaction lost, the next statement or the commit fails.
func (tx *Tx) KeepAlive(ctx context.Context) {
	if time.Since(tx.keptAlive) > 250*time.Millisecond {
		tx.keptAlive = time.Now()
		_ = perform(ctx, tx.db, "keep the transaction alive", `SELECT`)
	}
}

// Tx runs work in a transaction, which it commits unless work fails. It runs
// work again if the transaction lost a deadlock.
func (s *Store) Tx(ctx context.Context, work func(*Tx) error) error {
	const tries = 3
	for try := 1; ; try++ {
		err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: begin + ";" + guardTx}, func(tx pgx.Tx) error {
			return work(&Tx{Queries: Queries{db: tx, ring: s.ring}})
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
	err := perform(ctx, tx.db, "lock the tenant's webhooks",
		`SELECT FROM webhooks WHERE tenant = $1 AND deleted_at IS NULL ORDER BY ref FOR NO KEY UPDATE`, tenant)
	if err != nil {
		return err
	}
	// This waits out the batches of the tenant's events. New ones set those events aside until the transaction ends.
	if err := perform(ctx, tx.db, "lock the tenant",
		`SELECT pg_advisory_xact_lock(`+settingsLock+`, $1)`, tenant); err != nil {
		return err
	}
	return perform(ctx, tx.db, "mark routes stale",
		`INSERT INTO route_versions (ref) VALUES ($1) ON CONFLICT (ref) DO UPDATE SET version = DEFAULT`, tenant)
}

// lockAll takes advisory locks that share their first key. It takes them in order, so that two callers cannot deadlock.
func (tx *Tx) lockAll(ctx context.Context, doing, first string, keys []int32) error {
	return perform(ctx, tx.db, doing,
		`SELECT count(pg_advisory_xact_lock(`+first+`, key)) FROM unnest($1::integer[]) key`,
		slices.Compact(slices.Sorted(slices.Values(keys))))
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

// guardHotTx leaves the planner only index look-ups, and has it keep each plan.
// The queue grows and empties faster than its statistics change, so a statement
// on it must leave no choice: a scan that suited an empty table would be run on
// a million rows.
var guardHotTx = guardTx + `, ` + indexesOnlySettings + `, set_config('plan_cache_mode', 'force_generic_plan', true)`

// hotTx is a transaction of ingest or dispatch. Its statements travel in as few
// round trips as possible: BEGIN with the first and COMMIT with the last.
type hotTx struct {
	conn *pgxpool.Conn
	next *pgx.Batch // the statements of the next round trip
}

func (s *Store) beginHot(ctx context.Context) (*hotTx, error) {
	conn, err := s.hot.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	tx := &hotTx{conn: conn, next: &pgx.Batch{}}
	tx.next.Queue(begin)
	tx.next.Queue(guardHotTx)
	return tx, nil
}

// send makes a round trip and runs the statements' callbacks.
func (tx *hotTx) send(ctx context.Context) error {
	batch := tx.next
	tx.next = &pgx.Batch{}
	if conn := tx.conn.Conn(); conn.PgConn().CustomData()[ownsSession] == true {
		for _, query := range batch.QueuedQueries {
			// pgx remembers the statement, and uses it wherever its text is sent.
			if _, err := conn.Prepare(ctx, query.SQL, query.SQL); err != nil {
				return err
			}
		}
	}
	return tx.conn.SendBatch(ctx, batch).Close()
}

// ownsSession is the key under which a connection says that it keeps one server session.
const ownsSession = "owns session"

// noteSession finds out whether a new connection may keep prepared statements,
// which spare PostgreSQL most of its work for a small batch. Through a pooler it
// may not, and a pooler makes up the process id that it gives a client.
func noteSession(ctx context.Context, conn *pgx.Conn) error {
	var pid uint32
	err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid)
	conn.PgConn().CustomData()[ownsSession] = pid == conn.PgConn().PID()
	return err
}

func (tx *hotTx) commit(ctx context.Context) error {
	tx.next.Queue("COMMIT")
	return tx.send(ctx)
}

// closeHot rolls back what was not committed and gives up the connection.
func (s *Store) closeHot(ctx context.Context, tx *hotTx) {
	conn := tx.conn.Conn()
	if !conn.IsClosed() && conn.PgConn().TxStatus() != 'I' {
		_, _ = conn.Exec(ctx, "ROLLBACK") // if it fails, the pool drops the connection
	}
	// What broke one connection has usually broken them all, and finding that
	// out one timeout at a time would prolong the outage.
	if conn.IsClosed() {
		s.hot.Reset()
	}
	tx.conn.Release()
}

// inHot runs work in a transaction and commits it with whatever work left unsent.
func (s *Store) inHot(ctx context.Context, doing string, work func(*hotTx) error) error {
	tx, err := s.beginHot(ctx)
	if err != nil {
		return while(doing, err)
	}
	defer s.closeHot(ctx, tx)
	if err := work(tx); err != nil {
		return while(doing, err)
	}
	return while(doing, tx.commit(ctx))
}

// eachRow makes a queued query's callback: it scans each row into fields, then calls visit.
func eachRow(visit func(), fields ...any) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, fields, func() error { visit(); return nil })
		return err
	}
}

// scanRow makes the callback of a queued query that gives one row.
func scanRow(fields ...any) func(pgx.Row) error {
	return func(row pgx.Row) error { return row.Scan(fields...) }
}
