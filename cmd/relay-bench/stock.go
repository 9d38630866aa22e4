package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// stock is stored events with one delivery each. Sending millions would take too
// long, so SQL copies the rows that the relay wrote for one real payment.
type stock struct {
	count   int // at scale 1
	state   state
	tenants span // in turns; empty means all
	arrives bool // the scenario has them delivered, so the tally must know them
}

type state int

const (
	expired  state = iota // delivered, and old enough to purge; these must come first
	finished              // delivered
	dead
	future // failed once, with the retry hours away
	due    // failed once, with the retry due
)

// copies describes the rows of a stock, as g. Ids sort before those of today's events, as Stripe's and the relay's do.
const copies = `(SELECT seq, at, tenant, webhook, account, object, 'evt_' || object AS stripe_id,
		convert_to('order_' || hashint8(seq), 'UTF8') AS reference,
		'01' || upper(lpad(to_hex(seq), 8, '0') || lpad(to_hex(hashint8extended(seq, 0)), 16, '0')) AS ulid
	FROM (SELECT @first::bigint + n AS seq, n, 1 + n % cardinality(@tenants::integer[]) AS turn FROM (SELECT generate_series(0, @count::integer - 1) AS n) n) numbered,
	LATERAL (SELECT (@tenants::integer[])[turn] AS tenant, (@webhooks::integer[])[turn] AS webhook, (@accounts::text[])[turn] AS account,
		@since::timestamptz + n * @gap::interval AS at) owner,
	LATERAL (SELECT '3' || lpad(to_hex(seq >> 4), 5, '0') || right(account, 10)
		|| lpad(to_hex((@serial::bigint + n) * @scatter::bigint & 4294967295), 8, '0') AS object) named) g`

// changes says, by column, how a copy differs from the real row p.
func changes(table string, s state) map[string]string {
	columns := map[string]string{
		"seq": "g.seq", "created_at": "g.at", "received_at": "g.at", "attempted_at": "g.at",
		"tenant": "g.tenant", "webhook": "g.webhook", "account": "g.account",
		"event_id": "'evt_' || g.ulid", "stripe_event_id": "g.stripe_id", "object_id": "'pi_' || g.object",
		"charge_id": "'ch_' || g.object", "reference_id": "g.reference", "reference_key": "g.reference",
	}
	switch table {
	case "upstream_events":
		// Nothing measured reads a stored Stripe body, and they would be gigabytes.
		columns["id"], columns["body"] = "g.stripe_id", "''"
	case "events":
		columns["id"] = "'evt_' || g.ulid"
		columns["data"] = "overlay(p.data PLACING convert_to(g.stripe_id, 'UTF8') FROM position(convert_to(p.stripe_event_id, 'UTF8') IN p.data))"
	case "ledger":
		columns["id"] = "'cle_' || g.ulid"
	case "objects":
		columns["id"] = "'pi_' || g.object"
	case "deliveries":
		if s >= dead {
			maps.Copy(columns, map[string]string{"status": "'pending'", "status_code": "500", "cause": "'http_500'", "error": "'HTTP 500'"})
		}
		if s == dead {
			columns["status"] = "'dead'"
		}
	}
	return columns
}

var stockedTables = []string{"events", "objects", "upstream_events", "ledger", "deliveries"}

// batch is a stock with the arguments of copies.
type batch struct {
	state state
	args  pgx.NamedArgs
}

// fill replaces the database's events with stocks. The relay is down meanwhile.
func (b *bench) fill(ctx context.Context, r *rig, stocks []stock) error {
	if _, err := b.measure(ctx, r.system, "one real payment", traffic{tenants: span{0, 1}, connections: 1, rate: 10, duration: 100 * time.Millisecond}); err != nil {
		return err
	}
	for _, server := range r.servers {
		if err := server.Stop(ctx); err != nil { // which records the delivery
			return err
		}
	}
	r.servers = nil

	batches, total, err := b.planStocks(ctx, r, stocks)
	if err != nil {
		return err
	}
	b.say("storing %s events", figure(float64(total)))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for _, table := range stockedTables {
		group.Go(func() error {
			defer b.say("stored %s", table)
			return r.fillTable(groupCtx, table, batches)
		})
	}
	group.Go(func() error { return r.fillQueue(groupCtx, batches) })
	if err := group.Wait(); err != nil {
		return fmt.Errorf("store events: %w", err)
	}
	err = r.exec(ctx, fmt.Sprintf(`SELECT setval('batch_seq', greatest(nextval('batch_seq'), %d))`, (total/1024+1)*1024), `CHECKPOINT`)
	if err != nil {
		return err
	}
	return r.launch(ctx)
}

func (b *bench) planStocks(ctx context.Context, r *rig, stocks []stock) (batches []batch, total int, err error) {
	var tenants, webhooks []int32
	var accounts []string
	err = r.db.QueryRow(ctx, `
		SELECT array_agg(t.ref ORDER BY t.id), array_agg(w.ref ORDER BY t.id), array_agg(a.id ORDER BY t.id)
		FROM tenants t JOIN webhooks w ON w.tenant = t.ref JOIN accounts a ON a.tenant = t.ref`).Scan(&tenants, &webhooks, &accounts)
	if err != nil {
		return nil, 0, fmt.Errorf("list the tenants: %w", err)
	}
	for _, s := range stocks {
		total += b.scaled(s.count)
	}

	const gap = 100 * time.Millisecond
	stored := 0
	for _, s := range stocks {
		if s.tenants.size() == 0 {
			s.tenants = span{0, len(tenants)}
		}
		count, first, end := b.scaled(s.count), s.tenants.first, s.tenants.end
		since := time.Now().Add(-time.Duration(total-stored) * gap)
		if s.state == expired {
			since = since.AddDate(0, 0, -100)
		}
		// Past every serial that a run can send, so that one of these arriving counts as a bad delivery.
		serial := 1<<30 + stored
		f := r.tally.newFlow()
		if s.arrives {
			serial = int(r.tally.count)
			for n := range count {
				r.tally.answer(f.send(first+n%s.tenants.size(), time.Since(epoch)), http.StatusOK)
			}
		}
		r.stocked = append(r.stocked, f)
		batches = append(batches, batch{s.state, pgx.NamedArgs{
			"first": 1 + stored, "count": count, "since": since, "gap": gap, "serial": serial, "scatter": scatter,
			"tenants": tenants[first:end], "webhooks": webhooks[first:end], "accounts": accounts[first:end],
		}})
		stored += count
	}
	return batches, total, nil
}

// fillTable builds the table's indexes after its rows, which is several times quicker.
func (r *rig) fillTable(ctx context.Context, table string, batches []batch) error {
	var columns, drops, builds []string
	err := r.db.QueryRow(ctx, `
		SELECT ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''),
			array_agg(coalesce('ALTER TABLE ' || $1 || ' DROP CONSTRAINT ' || conname, 'DROP INDEX ' || indexrelid::regclass)),
			array_agg(coalesce('ALTER TABLE ' || $1 || ' ADD CONSTRAINT ' || conname || ' ' || pg_get_constraintdef(c.oid), pg_get_indexdef(indexrelid)))
		FROM pg_index LEFT JOIN pg_constraint c ON conindid = indexrelid WHERE indrelid = $1::text::regclass`, table).Scan(&columns, &drops, &builds)
	if err != nil {
		return fmt.Errorf("describe %s: %w", table, err)
	}
	err = pgx.BeginFunc(ctx, r.db, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, fmt.Sprintf(`SET LOCAL maintenance_work_mem = '512MB';
			CREATE TEMPORARY TABLE p ON COMMIT DROP AS TABLE %s LIMIT 1; ANALYZE p; TRUNCATE %[1]s; %s`, table, strings.Join(drops, ";")))
		if err != nil {
			return err
		}
		for _, batch := range batches {
			changed, values := changes(table, batch.state), make([]string, len(columns))
			for i, column := range columns {
				if values[i] = changed[column]; values[i] == "" {
					values[i] = "p." + column
				}
			}
			insert := fmt.Sprintf(`INSERT INTO %s (%s) SELECT %s FROM p, %s`, table, strings.Join(columns, ","), strings.Join(values, ","), copies)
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
	return r.exec(ctx, "VACUUM ANALYZE "+table)
}

func (r *rig) fillQueue(ctx context.Context, batches []batch) error {
	for _, batch := range batches {
		dueAt, pending := map[state]string{due: "g.at", future: "now() + interval '6 hours' + (now() - g.at) / 10"}[batch.state]
		if !pending {
			continue
		}
		if _, err := r.db.Exec(ctx, `INSERT INTO queue (seq, webhook, rung, due_at) SELECT g.seq, g.webhook, 1, `+dueAt+` FROM `+copies, batch.args); err != nil {
			return fmt.Errorf("fill queue: %w", err)
		}
	}
	return r.exec(ctx, "VACUUM ANALYZE queue")
}
