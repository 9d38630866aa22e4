package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/internal/ident"
	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
)

// StripeKeepsEvents is how far back Stripe lists events.
const StripeKeepsEvents = 30 * 24 * time.Hour

var mostUrgentFirst = []model.ReconcileCause{
	model.ReconcileRequested, model.ReconcileEndpoints, model.ReconcileDowntime, model.ReconcileSignatures,
	model.ReconcileDaily,
}

// Reconciliation is one pass over the events that Stripe has for some accounts.
type Reconciliation struct {
	Ref int64
	model.Reconciliation
}

// reconciliationColumns lack the last one, WaitingFor, which only a reader needs.
const reconciliationColumns = `r.ref, r.id,
	CASE WHEN r.canceled THEN 'canceled' WHEN r.finished_at IS NULL THEN 'running' ELSE 'finished' END,
	r.cause, r.mode, coalesce((SELECT id FROM tenants WHERE ref = r.tenant), ''),
	coalesce((SELECT name FROM stripe_connections WHERE ref = r.connection), ''), r.since, r.created_at, r.finished_at,
	r.accounts, r.accounts_done, r.unread, r.listed, r.recovered, r.samples`

const selectReconciliations = `SELECT ` + reconciliationColumns + `,
	CASE WHEN r.finished_at IS NOT NULL THEN '' ELSE coalesce(
		(SELECT last_failure FROM stripe_connections
			WHERE mode = r.mode AND ref = coalesce(r.connection, ref) AND last_failure <> '' LIMIT 1),
		(SELECT last_failure FROM sweeps WHERE run = r.ref AND last_failure <> '' LIMIT 1), '') END
	FROM reconciliations r`

var scanReconciliation = pgx.RowToStructByPos[Reconciliation]

// ReconcilePlan says what a reconciliation reads.
type ReconcilePlan struct {
	Scope        tenants.Scope // its Tenant is 0 for all
	Connection   ConnectionRef // 0 for all
	Cause        model.ReconcileCause
	Since        time.Time
	Until        *time.Time // nil for the present
	ActiveSince  time.Time  // leaves out tenants that had no event, and were not linked, since then
	MostAccounts int64      // 0 for no limit
}

// StartReconciliation records a reconciliation, with a sweep for each account.
//
// Each platform's own account is always read, and first: destination charges
// are among its events. Only a person's request reaches back before an account
// was linked, because what happened then may have been handled by other means.
// The daily sweep carries on from where it left each account, longest left first.
func (tx *Tx) StartReconciliation(ctx context.Context, plan ReconcilePlan) (Reconciliation, error) {
	ref, err := one(ctx, tx.db, "start a reconciliation", pgx.RowTo[int64], `
		INSERT INTO reconciliations (id, mode, cause, tenant, since, until, connection)
		VALUES ($1, $2, $3, nullif($4, 0), $5, $6, nullif($7, 0)) RETURNING ref`,
		ident.Random("rec_"), plan.Scope.Mode, plan.Cause, plan.Scope.Tenant, plan.Since, plan.Until, plan.Connection)
	if err != nil {
		return Reconciliation{}, err
	}
	return first(queryByIndex(ctx, tx.db, "choose the accounts to reconcile", scanReconciliation, `
		WITH candidates AS MATERIALIZED (
			SELECT a.id, a.linked_at, greatest(a.linked_at, (SELECT received_at FROM events
				WHERE tenant = a.tenant AND mode = $2 ORDER BY seq DESC LIMIT 1)) AS active_at,
				NULL::integer AS connection, s.swept_until, coalesce(s.stopped, '') AS stopped
			FROM accounts a JOIN tenants t ON t.ref = a.tenant
				LEFT JOIN stripe_accounts s ON s.mode = $2 AND s.account = a.id
			WHERE t.deleted_at IS NULL AND $3 IN (0, a.tenant)
				AND $9 IN (0, coalesce(s.connection, `+firstReader(plan.Scope.Mode)+`))
			UNION ALL
			SELECT '', greatest(created_at, (SELECT coalesce(min(linked_at), relay_now()) FROM accounts)), 'infinity',
				ref, swept_until, ''
			FROM stripe_connections WHERE mode = $2 AND has_key AND $9 IN (0, ref)
		), chosen AS (
			SELECT c.id, c.connection, CASE r.cause
					WHEN 'requested' THEN r.since
					WHEN 'daily' THEN greatest(c.linked_at, coalesce(c.swept_until, r.since))
					ELSE greatest(c.linked_at, r.since) END AS since,
				row_number() OVER (ORDER BY c.id <> '', CASE r.cause WHEN 'daily' THEN c.swept_until END NULLS FIRST,
					c.active_at DESC, c.id) AS place
			FROM reconciliations r, candidates c
			WHERE r.ref = $1 AND c.active_at >= $4
				AND (c.stopped = '' OR r.cause = 'requested' AND c.stopped <> ALL ($8))
		), added AS (
			INSERT INTO sweeps (run, place, account, connection, mode, priority, since, due_at)
			SELECT $1, place, id, connection, $2, $5, greatest(since, relay_now() - $7::interval), relay_now()
			FROM chosen WHERE $6::bigint = 0 OR place <= $6
			RETURNING since
		)
		UPDATE reconciliations r SET (accounts, since, finished_at) = (
			SELECT count(*), coalesce(min(since), r.since), CASE count(*) WHEN 0 THEN relay_now() END FROM added)
		WHERE ref = $1 RETURNING `+reconciliationColumns+`, ''`,
		ref, plan.Scope.Mode, plan.Scope.Tenant, plan.ActiveSince, slices.Index(mostUrgentFirst, plan.Cause),
		plan.MostAccounts, StripeKeepsEvents, []string{TestOnlyAccount, otherModeAccount}, plan.Connection))
}

// Reconciliation reads one by its id.
func (q Queries) Reconciliation(ctx context.Context, id string) (Reconciliation, error) {
	return one(ctx, q.db, "read the reconciliation", scanReconciliation, selectReconciliations+` WHERE id = $1`, id)
}

// Reconciliations lists them, newest first.
func (q Queries) Reconciliations(ctx context.Context, view View, page Page) ([]Reconciliation, error) {
	return many(ctx, q.db, "list reconciliations", scanReconciliation, selectReconciliations+`
		WHERE @mode::relay_mode IN ('', mode) AND @tenant IN (0, tenant) AND ref < @after
		ORDER BY ref DESC LIMIT @limit`,
		pgx.NamedArgs{"mode": view.Mode, "tenant": view.Tenant, "after": page.After.Seq, "limit": page.Limit})
}

// RunningReconciliations counts the unfinished ones of one cause, and of one connection unless its Ref is 0.
func (q Queries) RunningReconciliations(ctx context.Context, c Connection, cause model.ReconcileCause) (int, error) {
	return one(ctx, q.db, "count running reconciliations", pgx.RowTo[int], `
		SELECT count(*) FROM reconciliations WHERE mode = $1 AND cause = $2 AND finished_at IS NULL
			AND $3 IN (0, connection)`,
		c.Mode, cause, c.Ref)
}

// UnreadAccounts lists the first of a reconciliation's.
func (q Queries) UnreadAccounts(ctx context.Context, run int64, limit int) ([]model.UnreadAccount, error) {
	return queryByIndex(ctx, q.db, "list unread accounts", pgx.RowToStructByPos[model.UnreadAccount], `
		SELECT s.account, coalesce(t.id, ''), s.error
		FROM sweeps s LEFT JOIN accounts a ON a.id = s.account LEFT JOIN tenants t ON t.ref = a.tenant
		WHERE s.run = $1 AND s.due_at IS NULL ORDER BY s.place LIMIT $2`, run, limit)
}

// UnexplainedUnread counts the unread accounts that are not stopped ones, which
// had an alert of their own, and gives the first one's error.
func (q Queries) UnexplainedUnread(ctx context.Context, run int64) (count int64, why string, err error) {
	err = q.db.QueryRow(ctx, `
		SELECT count(*), coalesce((array_agg(s.error ORDER BY s.place))[1], '')
		FROM sweeps s
		WHERE run = $1
			AND (SELECT stopped <> '' FROM stripe_accounts WHERE mode = s.mode AND account = s.account) IS NOT TRUE`,
		run).Scan(&count, &why)
	return count, why, while("count unread accounts", err)
}

// HaltReconciliation makes one connection's remaining accounts end unread.
func (q Queries) HaltReconciliation(ctx context.Context, run int64, c Connection, why string) error {
	return perform(ctx, q.db, "halt the reconciliation",
		`UPDATE reconciliations SET halted = halted || jsonb_build_object($2::integer, $3::text) WHERE ref = $1`,
		run, c.Ref, why)
}

// CancelReconciliation ends a running one, and drops what it has listed but not
// ingested. It reports false if the reconciliation has ended already.
func (tx *Tx) CancelReconciliation(ctx context.Context, run int64) (bool, error) {
	// Sweeps are locked before their reconciliation, as in SaveSweep.
	err := perform(ctx, tx.db, "drop the accounts left to reconcile",
		`DELETE FROM sweeps WHERE run = $1 AND due_at IS NOT NULL`, run)
	if err != nil {
		return false, err
	}
	canceled, err := exec(ctx, tx.db, "cancel the reconciliation",
		`UPDATE reconciliations SET canceled = true, finished_at = relay_now() WHERE ref = $1 AND finished_at IS NULL`,
		run)
	return canceled > 0, err
}

// PurgeReconciliations removes a few that finished, and the counts of reads, older than the age.
func (q Queries) PurgeReconciliations(ctx context.Context, age time.Duration) error {
	return perform(ctx, q.db, "purge reconciliations", `
		WITH counts AS (DELETE FROM stripe_usage WHERE day < relay_now() - $1::interval)
		DELETE FROM reconciliations WHERE ref IN (
			SELECT ref FROM reconciliations WHERE finished_at < relay_now() - $1::interval ORDER BY ref LIMIT 5)`, age)
}

// Schedule is what decides when a connection is reconciled unasked.
type Schedule struct {
	Now             time.Time
	AliveAt         time.Time // the last heartbeat of any replica
	SweptAt         time.Time // when the daily sweep last started
	RefusalPeriod   int64     // the last period of refused signatures that was reconciled
	RefusalPeriodAt time.Time // and when
}

// LockSchedule reads a connection's schedule, and keeps other replicas from it until the transaction ends.
func (tx *Tx) LockSchedule(ctx context.Context, c Connection) (Schedule, error) {
	return one(ctx, tx.db, "read the schedule of reconciliations", pgx.RowToStructByPos[Schedule], `
		SELECT relay_now(), coalesce(alive_at, relay_now()), coalesce(swept_at, relay_now()), spell, spell_at
		FROM stripe_connections WHERE ref = $1 FOR NO KEY UPDATE`, c.Ref)
}

// SaveSchedule writes what LockSchedule read, with a heartbeat.
func (tx *Tx) SaveSchedule(ctx context.Context, c Connection, s Schedule) error {
	return perform(ctx, tx.db, "save the schedule of reconciliations",
		`UPDATE stripe_connections SET has_key = true, alive_at = $2, swept_at = $3, spell = $4, spell_at = $5
		WHERE ref = $1`,
		c.Ref, s.Now, s.SweptAt, s.RefusalPeriod, s.RefusalPeriodAt)
}
