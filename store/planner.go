package store

// Tenants differ in size by a million times, and the queue grows and empties faster than its
// statistics change. Left to choose, the planner would sometimes read a whole table for one page.
// So tables have few indexes, and statements leave it one plan, in these ways and no others:
//
//	Indexes only    The settings below, through queryUnder, execByIndex and every hot transaction.
//	Look-up a row   LATERAL (SELECT … LIMIT 1) reads one row for each row on its left. OFFSET 0 is
//	                the same for any number of rows.
//	Keyed order     x = ANY (ARRAY[$1]) ORDER BY x, seq. With "=" the planner would drop x from
//	                the order, and could walk another index and filter it. In a join, the
//	                same form makes it look up each key.
//	Keys first      key = ANY (ARRAY(SELECT …)) runs the subquery once, and then looks up its keys.
//	Filter only     CASE WHEN condition THEN true END hides a column from the wrong index.
//
// plans_test.go checks the plans that result, and fails if its workload misses a use of these.

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// indexesOnly leaves the planner nothing but index scans and nested loops for the rest of the transaction.
const indexesOnly = `SELECT set_config('jit', 'off', true), ` + indexesOnlySettings

const indexesOnlySettings = `set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
	set_config('enable_sort', 'off', true), set_config('enable_hashjoin', 'off', true),
	set_config('enable_mergejoin', 'off', true), set_config('max_parallel_workers_per_gather', '0', true)`

// searchKeysIndex leaves the planner the index of search_keys, which only a bitmap scan can read. It undoes
// an indexesOnly earlier in the transaction.
const searchKeysIndex = `SELECT set_config('jit', 'off', true), set_config('enable_seqscan', 'off', true),
	set_config('enable_bitmapscan', 'on', true), set_config('enable_sort', 'on', true)`

// The planner may think the queue empty when it holds a million rows. These keep it to the right index.
const (
	// joinKey joins a table of deliveries, named d, to keys named k, by looking up each key.
	joinKey = `d.webhook = ANY (ARRAY[k.webhook]) AND d.seq = k.seq`
	// holdsClaim is joinKey for claimed rows. With "=" the planner could read all of queue_claims for each key.
	holdsClaim = joinKey + ` AND d.claim IS NOT DISTINCT FROM k.claim`
	// waitingInQueue is the unclaimed rows of the queue (r.webhook, r.bulk). Ordered by
	// webhook and due_at, they are not sought in queue_due, among other webhooks' backlogs.
	waitingInQueue = `queue WHERE webhook = ANY (ARRAY[r.webhook]) AND bulk = r.bulk AND claim IS NULL`
)

// queryByIndex is many under indexesOnly.
func queryByIndex[T any](
	ctx context.Context, db conn, doing string, scan pgx.RowToFunc[T], sql string, args ...any,
) ([]T, error) {
	return queryUnder(ctx, db, indexesOnly, doing, scan, sql, args...)
}

// queryUnder is many after a statement that sets the planner's settings, in one round trip.
func queryUnder[T any](
	ctx context.Context, db conn, settings, doing string, scan pgx.RowToFunc[T], sql string, args ...any,
) ([]T, error) {
	var (
		batch  pgx.Batch
		values []T
	)
	batch.Queue(settings)
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		values, err = pgx.CollectRows(rows, scan)
		return err
	})
	err := db.SendBatch(ctx, &batch).Close()
	return values, while(doing, err)
}

// execByIndex runs statements with the same arguments under indexesOnly, in one round trip. It counts their rows.
func execByIndex(ctx context.Context, db conn, doing string, statements []string, args ...any) (int, error) {
	var (
		batch pgx.Batch
		rows  int64
	)
	batch.Queue(indexesOnly)
	for _, sql := range statements {
		batch.Queue(sql, args...).Exec(addRows(&rows))
	}
	err := db.SendBatch(ctx, &batch).Close()
	return int(rows), while(doing, err)
}

// addRows makes a queued statement's callback, which adds the rows that it changed to a sum.
func addRows(sum *int64) func(pgconn.CommandTag) error {
	return func(tag pgconn.CommandTag) error {
		*sum += tag.RowsAffected()
		return nil
	}
}
