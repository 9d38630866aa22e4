package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// guardHotTx leaves the planner only index look-ups, and has it keep each plan.
// The queue grows and empties faster than its statistics change, so a statement
// on it must leave no choice: a scan that suited an empty table would be run on
// a million rows.
const guardHotTx = guardTx + `, ` + indexesOnlySettings + `, set_config('plan_cache_mode', 'force_generic_plan', true)`

// Statements whose best plan depends on their tables' sizes go between these two.
const (
	planAfresh = `SET LOCAL plan_cache_mode = force_custom_plan`
	keepPlans  = `SET LOCAL plan_cache_mode = force_generic_plan`
)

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
