package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
)

// Sweep is one account's part in a reconciliation, claimed for one step.
type Sweep struct {
	Run     int64
	Place   int
	Claim   [16]byte
	Resumed bool // the claim before this one ran out, so its replica may have died midway
	Cause   model.ReconcileCause
	Halted  string
	Account string // "" is the platform's own
	Since   time.Time
	Until   *time.Time
	// ArrivedBy is Until or, with none, when the reconciliation began.
	ArrivedBy time.Time
	Thin      bool // the connection gets thin events

	// SaveSweep stores these.
	After    string // the oldest event listed so far; after those, the next page of thin events
	Listed   int64
	Draining bool // listing has ended; the missed events are being ingested
	Failures int  // in a row
	Error    string
	// ConfirmedTo is the seq down to which its stored events have been held against Stripe's, and 0 once all have.
	ConfirmedTo int64
}

func (s *Sweep) sealOwner() string { return fmt.Sprintf("sweep %d %s", s.Run, s.Account) }

// dueSweeps is the condition that a row of sweeps, in the mode $1, is due and for this connection.
func (c Connection) dueSweeps() string {
	return `mode = $1 AND due_at <= relay_now() AND ` + c.readsOr("sweeps.account", "sweeps.connection")
}

// ClaimSweeps takes the most urgent sweeps that are due, and hides them from other replicas for the lease.
func (q Queries) ClaimSweeps(ctx context.Context, c Connection, limit int, lease time.Duration) ([]Sweep, error) {
	return queryByIndex(ctx, q.db, "claim accounts to reconcile", pgx.RowToStructByPos[Sweep], `
		WITH due AS MATERIALIZED (
			SELECT run, place, claim FROM sweeps WHERE `+c.dueSweeps()+`
			ORDER BY priority, run, place LIMIT $2 FOR UPDATE SKIP LOCKED
		)
		UPDATE sweeps s SET due_at = relay_now() + $3, claim = gen_random_uuid()
		FROM due JOIN reconciliations r ON r.ref = due.run WHERE (s.run, s.place) = (due.run, due.place)
		RETURNING s.run, s.place, s.claim, due.claim IS NOT NULL, r.cause, coalesce(r.halted ->> $4::integer::text, ''),
			s.account, s.since, r.until, coalesce(r.until, r.created_at),
			EXISTS (SELECT FROM stripe_connections WHERE ref = $4 AND gets_thin),
			s.after, s.listed, s.draining, s.failures, s.error, s.confirmed_to`, c.Mode, limit, lease, c.Ref)
}

// ListedEvent is an event from Stripe's list.
type ListedEvent struct {
	ID   string // Stripe's; not kept
	Age  int64  // its position in the list
	Body []byte
}

// KeepMissed notes that the events were listed, and keeps those that the relay has not seen.
func (tx *Tx) KeepMissed(ctx context.Context, sweep *Sweep, events []ListedEvent) error {
	return perform(ctx, tx.db, "keep missed events", `
		WITH noted AS (INSERT INTO listed_events SELECT $1, $2, unnest($3::text[]) ON CONFLICT DO NOTHING)
		INSERT INTO missed_events (run, place, age, body)
		SELECT $1, $2, age, body FROM unnest($3::text[], $4::bigint[], $5::bytea[]) listed (id, age, body)
		WHERE `+neverArrived, sweep.Run, sweep.Place,
		column(events, func(e *ListedEvent) string { return e.ID }),
		column(events, func(e *ListedEvent) int64 { return e.Age }),
		column(events, func(e *ListedEvent) []byte { return tx.ring.Seal(e.Body, sweep.sealOwner()) }))
}

// OldestMissed reads the first of what KeepMissed kept, oldest first. A body
// is nil if its encryption key was withdrawn meanwhile.
func (q Queries) OldestMissed(ctx context.Context, sweep *Sweep, limit int) ([]ListedEvent, error) {
	return queryByIndex(ctx, q.db, "read missed events", func(row pgx.CollectableRow) (ListedEvent, error) {
		var e ListedEvent
		err := row.Scan(&e.Age, &e.Body)
		e.Body, _ = q.ring.Open(e.Body, sweep.sealOwner())
		return e, err
	}, `SELECT age, body FROM missed_events WHERE run = $1 AND place = $2 ORDER BY age DESC LIMIT $3`,
		sweep.Run, sweep.Place, limit)
}

// SweepStep is what one claim on a sweep achieved.
type SweepStep struct {
	Listed    int
	Ingested  []ListedEvent // from OldestMissed
	Recovered []string      // Stripe's ids of those that were news
	Unknown   []model.UnknownEvent
	Done      bool
	Wait      time.Duration // until the next step
	Failure   string        // of the read, if it will be tried again
}

// SaveSweep ends the claim and gives the reconciliation as it now stands. The
// error is ErrNotFound if the claim has passed to another replica, or the
// reconciliation was canceled.
func (tx *Tx) SaveSweep(ctx context.Context, sweep *Sweep, step SweepStep) (Reconciliation, error) {
	run, err := one(ctx, tx.db, "save a reconciliation's progress", scanReconciliation, `
		WITH saved AS (
			UPDATE sweeps SET claim = NULL, after = $4, listed = $5, draining = $6, failures = $7, error = $8,
				last_failure = $14, confirmed_to = $15, due_at = CASE WHEN NOT $9 THEN relay_now() + $10 END
			WHERE run = $1 AND place = $2 AND claim = $3 RETURNING run
		), ingested AS (
			DELETE FROM missed_events WHERE run = (SELECT run FROM saved) AND place = $2 AND age = ANY ($11)
		)
		UPDATE reconciliations r SET listed = listed + $12,
			recovered = recovered + coalesce(cardinality($13::text[]), 0), samples = (samples || $13)[:10],
			accounts_done = accounts_done + $9::integer, unread = unread + ($9 AND $8 <> '')::integer,
			finished_at = CASE WHEN accounts_done + $9::integer = accounts THEN relay_now() END
		WHERE ref = (SELECT run FROM saved) RETURNING `+reconciliationColumns+`, ''`,
		sweep.Run, sweep.Place, sweep.Claim, sweep.After, sweep.Listed, sweep.Draining, sweep.Failures, sweep.Error,
		step.Done, step.Wait, column(step.Ingested, func(e *ListedEvent) int64 { return e.Age }),
		step.Listed, step.Recovered, step.Failure, sweep.ConfirmedTo)
	if err == nil && len(step.Unknown) > 0 {
		err = tx.AddUnknown(ctx, sweep.Run, step.Unknown)
	}
	if err != nil || !step.Done || sweep.Error != "" {
		return run, err
	}
	err = perform(ctx, tx.db, "finish reconciling an account", `
		WITH done AS (DELETE FROM sweeps WHERE run = $1 AND place = $2 RETURNING mode, account, connection),
		platform AS (
			UPDATE stripe_connections SET swept_until = greatest(swept_until, $3)
			WHERE ref = (SELECT connection FROM done)
		)
		INSERT INTO stripe_accounts AS s (mode, account, swept_until)
		SELECT mode, account, $3 FROM done WHERE $3::timestamptz IS NOT NULL AND account <> ''
		ON CONFLICT (mode, account) DO UPDATE SET swept_until = greatest(s.swept_until, $3)`,
		sweep.Run, sweep.Place, sweep.Until)
	return run, err
}
