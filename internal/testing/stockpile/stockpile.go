// Package stockpile fills a database with history for the benchmark and for tests of plans. Sending
// millions of events would take too long, so SQL copies the rows that the relay wrote for one real payment.
package stockpile

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/payezz/connect-relay/store"
)

// State is what has become of an event's one delivery.
type State int

// The states.
const (
	Expired  State = iota // delivered, and old enough to purge; these must come first
	Finished              // delivered
	Dead
	Future // failed once, with the retry hours away
	Due    // failed once, with the retry due
)

// Scatter multiplies the serial number that ends a Stripe id, so that ids do not come in order.
const Scatter = 0x9e3779b1

// gap is the time from one event to the next.
const gap = 100 * time.Millisecond

// Stock is some events in one state.
type Stock struct {
	Count      int
	State      State
	First, End int // the tenants that have them in turns, counted from 0 in the order of their ids
	Serial     int // of the first event
}

// batch is a stock with the arguments of copies.
type batch struct {
	state State
	args  pgx.NamedArgs
}

type database struct{ *pgxpool.Pool }

// Fill replaces the events of a database that has delivered one payment, and whose
// tenants have one account and one webhook each. No relay may be running.
func Fill(ctx context.Context, pool *pgxpool.Pool, stocks []Stock) error {
	db := database{pool}
	if err := db.unpackData(ctx); err != nil {
		return err
	}
	batches, total, err := db.plan(ctx, stocks)
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for _, table := range []string{"events", "objects", "upstream_events", "ledger", "delivered"} {
		group.Go(func() error { return db.fillTable(groupCtx, table, batches) })
	}
	group.Go(func() error { return db.fillFailures(groupCtx, batches) })
	if err := group.Wait(); err != nil {
		return fmt.Errorf("store events: %w", err)
	}
	_, err = db.Exec(ctx, `SELECT setval('feed_seq', greatest(nextval('feed_seq'), $1))`, (total/1024+1)*1024)
	return err
}

func (db database) plan(ctx context.Context, stocks []Stock) (batches []batch, total int, err error) {
	var (
		tenants, webhooks []int32
		accounts          []string
	)
	err = db.QueryRow(ctx, `
		SELECT array_agg(t.ref ORDER BY t.id), array_agg(w.ref ORDER BY t.id), array_agg(a.id ORDER BY t.id)
		FROM tenants t JOIN webhooks w ON w.tenant = t.ref JOIN accounts a ON a.tenant = t.ref`).
		Scan(&tenants, &webhooks, &accounts)
	if err != nil {
		return nil, 0, fmt.Errorf("list the tenants: %w", err)
	}
	for _, s := range stocks {
		total += s.Count
	}
	stored := 0
	for _, s := range stocks {
		since := time.Now().Add(-time.Duration(total-stored) * gap)
		if s.State == Expired {
			since = since.AddDate(0, 0, -100)
		}
		batches = append(batches, batch{s.State, pgx.NamedArgs{
			"first": 1 + stored, "count": s.Count, "since": since, "gap": gap, "serial": s.Serial, "scatter": Scatter,
			"tenants": tenants[s.First:s.End], "webhooks": webhooks[s.First:s.End], "accounts": accounts[s.First:s.End],
		}})
		stored += s.Count
	}
	return batches, total, nil
}

// copies describes the rows of a stock, as g. Ids sort before those of today's events, as Stripe's and the relay's do.
const copies = `(SELECT seq, at, tenant, webhook, account, object, 'evt_' || object AS stripe_id,
		convert_to('order_' || hashint8(seq), 'UTF8') AS reference,
		'01' || upper(lpad(to_hex(seq), 8, '0') || lpad(to_hex(hashint8extended(seq, 0)), 16, '0')) AS ulid
	FROM (SELECT @first::bigint + n AS seq, n, 1 + n % cardinality(@tenants::integer[]) AS turn
		FROM (SELECT generate_series(0, @count::integer - 1) AS n) n) numbered,
	LATERAL (SELECT (@tenants::integer[])[turn] AS tenant, (@webhooks::integer[])[turn] AS webhook,
		(@accounts::text[])[turn] AS account, @since::timestamptz + n * @gap::interval AS at) owner,
	LATERAL (SELECT '3' || lpad(to_hex(seq >> 4), 5, '0') || right(account, 10)
		|| lpad(to_hex((@serial::bigint + n) * @scatter::bigint & 4294967295), 8, '0') AS object) named) g`

// changes says, by column, how a copy differs from the real row p.
func changes(table string) map[string]string {
	columns := map[string]string{
		"seq": "g.seq", "created_at": "g.at", "received_at": "g.at", "attempted_at": "g.at",
		"tenant": "g.tenant", "webhook": "g.webhook", "account": "g.account",
		"event_id": "'evt_' || g.ulid", "stripe_event_id": "g.stripe_id", "object_id": "'pi_' || g.object",
		"account_id": "g.account", "charge_id": "'ch_' || g.object",
		"reference_id": "g.reference", "reference_key": "g.reference",
		"customer_key": "(hashint8(g.seq / 600)::bigint & 32767) << 48 | hashint8extended(g.seq, 0) & 281474976710655",
	}
	switch table {
	case "upstream_events":
		// Only Go can seal a body, and they would be gigabytes.
		columns["id"], columns["body"] = "g.stripe_id", "''"
	case "events":
		columns["id"] = "'evt_' || g.ulid"
		columns["data"] = "overlay(p.data PLACING convert_to(g.stripe_id, 'UTF8') " +
			"FROM position(convert_to(p.stripe_event_id, 'UTF8') IN p.data))"
	case "ledger":
		columns["id"] = "'cle_' || g.ulid"
	case "objects":
		columns["id"] = "'pi_' || g.object"
	}
	return columns
}

// fillTable builds the table's indexes after its rows, which is several times quicker.
func (db database) fillTable(ctx context.Context, table string, batches []batch) error {
	var columns, drops, builds []string
	err := db.QueryRow(ctx, `
		SELECT ARRAY(SELECT attname::text FROM pg_attribute
				WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''),
			array_agg(coalesce('ALTER TABLE ' || $1 || ' DROP CONSTRAINT ' || conname,
				'DROP INDEX ' || indexrelid::regclass)),
			array_agg(coalesce('ALTER TABLE ' || $1 || ' ADD CONSTRAINT ' || conname || ' '
				|| pg_get_constraintdef(c.oid), pg_get_indexdef(indexrelid)))
		FROM pg_index LEFT JOIN pg_constraint c ON conindid = indexrelid WHERE indrelid = $1::text::regclass
		  AND indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE contype = 'f')`, table).
		Scan(&columns, &drops, &builds)
	if err != nil {
		return fmt.Errorf("describe %s: %w", table, err)
	}
	err = pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, fmt.Sprintf(`SET LOCAL maintenance_work_mem = '512MB';
			CREATE TEMPORARY TABLE p ON COMMIT DROP AS TABLE %s LIMIT 1; ANALYZE p; TRUNCATE %[1]s CASCADE; %s`,
			table, strings.Join(drops, ";")))
		if err != nil {
			return err
		}
		for _, batch := range batches {
			if table == "delivered" && batch.state >= Dead {
				continue
			}
			changed, values := changes(table), make([]string, len(columns))
			for i, column := range columns {
				if values[i] = changed[column]; values[i] == "" {
					values[i] = "p." + column
				}
			}
			insert := fmt.Sprintf(`INSERT INTO %s (%s) SELECT %s FROM p, %s`,
				table, strings.Join(columns, ","), strings.Join(values, ","), copies)
			if _, err := tx.Exec(ctx, insert, batch.args); err != nil {
				return err
			}
		}
		_, err = tx.Exec(ctx, strings.Join(builds, ";"))
		return err
	})
	if err != nil {
		return fmt.Errorf("fill %s: %w", table, err)
	}
	_, err = db.Exec(ctx, "VACUUM ANALYZE "+table)
	return err
}

// fillFailures stores the deliveries that have failed once, each with that attempt.
func (db database) fillFailures(ctx context.Context, batches []batch) error {
	const pending = `INSERT INTO queue (seq, created_at, webhook, tries, due_at) SELECT seq, at, webhook, 1, `
	inserts := map[State]string{
		Dead: `INSERT INTO dead SELECT seq, at, webhook`, Due: pending + `at`,
		Future: pending + `now() + interval '6 hours' + (now() - at) / 10`,
	}
	for _, batch := range batches {
		if batch.state < Dead {
			continue
		}
		_, err := db.Exec(ctx, `WITH failed AS (`+inserts[batch.state]+` FROM `+copies+` RETURNING *)
			INSERT INTO attempts (seq, webhook, attempted_at, duration_ms, status_code, old_secret, cause, error,
				response)
			SELECT seq, webhook, created_at, 1, 500, false, 'http_500', 'HTTP 500', '' FROM failed`, batch.args)
		if err != nil {
			return fmt.Errorf("store failed deliveries: %w", err)
		}
	}
	_, err := db.Exec(ctx, "VACUUM ANALYZE queue, dead, attempts")
	return err
}

// unpackData stores the real event's data as plain JSON, which the relay reads too and SQL can change.
func (db database) unpackData(ctx context.Context) error {
	var data store.EventData
	if err := db.QueryRow(ctx, `SELECT data FROM events LIMIT 1`).Scan(&data); err != nil {
		return fmt.Errorf("read the real event: %w", err)
	}
	_, err := db.Exec(ctx, `UPDATE events SET data = $1, stripe_event_id = $2`,
		[]byte(data), gjson.GetBytes(data, "stripe_event_id").Str)
	return err
}
