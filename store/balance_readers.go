package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/translate/balance"
)

// wakeReaders follows a query for (tenant, mode, account), and makes those readers due. It adds any that is missing.
const (
	addReaders  = `INSERT INTO balance_readers AS r (tenant, mode, account) `
	wakeReaders = ` ON CONFLICT (tenant, mode, account)
		DO UPDATE SET due_at = least(r.due_at, relay_now()), wakes = r.wakes + 1`
)

// watches is the condition that the connection is the one that looks for its mode's news.
func (c Connection) watches() string { return strconv.Itoa(int(c.Ref)) + ` = ` + firstReader(c.Mode) }

// WatchLedgers wakes the readers of the accounts that have new entries, and counts them.
// Looking for those here leaves nothing to pay for in Stripe's request.
func (q Queries) WatchLedgers(ctx context.Context, c Connection) (int, error) {
	woken, err := queryByIndex(ctx, q.db, "look for new ledger entries", pgx.RowTo[int64], `
		WITH news AS (
			SELECT t.ref AS tenant, e.seq, e.account_id FROM tenants t, LATERAL (
				SELECT seq, account_id FROM ledger WHERE tenant = t.ref AND mode = $1
					AND seq > coalesce((SELECT seq FROM balance_watches WHERE tenant = t.ref AND mode = $1), 0)
				ORDER BY seq LIMIT 20000) e
			WHERE t.deleted_at IS NULL AND `+c.watches()+` LIMIT 100000
		), watched AS (
			INSERT INTO balance_watches AS w SELECT tenant, $1, max(seq) FROM news GROUP BY 1 ORDER BY 1
			ON CONFLICT (tenant, mode) DO UPDATE SET seq = greatest(w.seq, excluded.seq)
		) `+addReaders+`SELECT tenant, $1, account_id FROM news WHERE account_id <> ''
		GROUP BY tenant, account_id ORDER BY tenant, account_id`+wakeReaders+` RETURNING ref`, c.Mode)
	return len(woken), err
}

// AddLiveReaders gives each newly linked account a reader in live mode, where even one with no events has a balance.
func (q Queries) AddLiveReaders(ctx context.Context) error {
	return perform(ctx, q.db, "add readers of balances", addReaders+`
		SELECT a.tenant, 'live', a.id FROM accounts a JOIN tenants t ON t.ref = a.tenant AND t.deleted_at IS NULL
		WHERE a.linked_at > relay_now() - interval '7 days'
			AND NOT EXISTS (SELECT FROM balance_readers WHERE (tenant, mode, account) = (a.tenant, 'live', a.id))
		ORDER BY a.tenant, a.id ON CONFLICT DO NOTHING`)
}

// HintReaders wakes the readers whose accounts had an event that books nothing but is worth a read, among the
// upstream events after one seq and through another. It gives the newest seq. One that it misses only waits longer.
func (q Queries) HintReaders(ctx context.Context, c Connection, after, through int64) (newest int64, err error) {
	return first(queryByIndex(ctx, q.db, "look for news of payouts", pgx.RowTo[int64], `
		WITH hinted AS (
			UPDATE balance_readers SET due_at = relay_now(), wakes = wakes + 1, hints = hints + 1
			WHERE `+c.watches()+` AND (tenant, mode, account) IN (
				SELECT tenant, mode, account FROM upstream_events WHERE seq > $2 AND seq <= $3 AND mode = $1
					AND type IN ('payout.reconciliation_completed', 'payout.paid', 'balance.available',
						'account.application.authorized'))
		) SELECT coalesce(max(seq), 0) FROM upstream_events`, c.Mode, after, through))
}

// BalanceReader is one account's reader, claimed for one step. It reads the Books that the step needs.
type BalanceReader struct {
	balance.Reader
	Tenant  tenants.Ref
	Deleted bool // its tenant is
	Moving  bool // its account is, so its ledger is not to be trusted
	Damaged bool // something that it stored cannot be read

	q          Queries
	ref, wakes int64
	claim      [16]byte
}

func (c Connection) dueReaders() string {
	return `mode = $1 AND due_at <= relay_now() AND claimed_until <= relay_now() AND ` + c.reads("due.account")
}

// ClaimReaders takes the readers that have been due longest, and hides them from other replicas for the lease.
//
// A reader's span is that of its tenant's latest link, unless a move has left that with no length. It begins
// where the account's previous tenant's ends.
func (q Queries) ClaimReaders(
	ctx context.Context, c Connection, limit int, lease time.Duration,
) ([]BalanceReader, error) {
	return queryByIndex(ctx, q.db, "claim balances to read", func(row pgx.CollectableRow) (BalanceReader, error) {
		r := BalanceReader{q: q}
		var state []byte
		err := row.Scan(&r.ref, &r.wakes, &r.claim, &r.Tenant, &r.TenantID, &r.Mode, &r.Account, &r.Hints, &state,
			&r.LinkedAt, &r.Began, &r.Now, &r.Span.From, &r.Span.Until,
			&r.Deleted, &r.Moving, &r.Recovering, &r.Requests)
		r.Damaged = json.Unmarshal(state, &r.State) != nil
		return r, err
	}, `WITH claimed AS (
			UPDATE balance_readers SET claim = gen_random_uuid(), claimed_until = relay_now() + $3
			WHERE ref IN (SELECT ref FROM balance_readers due WHERE `+c.dueReaders()+`
				ORDER BY due_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED)
			RETURNING *
		)
		SELECT r.ref, wakes, claim, r.tenant, t.id, r.mode, r.account, hints, state,
			coalesce(floor(extract(epoch FROM own.started_at)), 0)::bigint,
			floor(extract(epoch FROM began_at))::bigint, floor(extract(epoch FROM relay_now()))::bigint,
			(SELECT coalesce(ceil(extract(epoch FROM max(least(ended_at, o.deleted_at)))), 0)::bigint
			 FROM links l JOIN tenants o ON o.ref = l.tenant
			 WHERE account = r.account AND l.id < own.id AND l.tenant <> r.tenant AND ended_at > started_at),
			CASE WHEN own.lasted THEN coalesce(ceil(extract(epoch FROM own.ended_at)), 0) ELSE 1 END::bigint,
			t.deleted_at IS NOT NULL, EXISTS (SELECT FROM links WHERE account = r.account AND moving),
			EXISTS (SELECT FROM sweeps WHERE mode = r.mode AND priority < $4 AND due_at IS NOT NULL),
			ARRAY(SELECT (run, floor(extract(epoch FROM since))::bigint) FROM balance_requests
				WHERE reader = r.ref AND answer IS NULL)
		FROM claimed r JOIN tenants t ON t.ref = r.tenant LEFT JOIN LATERAL (
			SELECT id, started_at, ended_at, ended_at IS NULL OR ended_at > started_at AS lasted FROM links
			WHERE account = r.account AND tenant = r.tenant ORDER BY lasted DESC, id DESC LIMIT 1) own ON true`,
		c.Mode, limit, lease, slices.Index(mostUrgentFirst, model.ReconcileDaily))
}

// Release ends the claim with nothing saved. The reader is due after the wait, or at its next news if that is nil.
func (r *BalanceReader) Release(ctx context.Context, wait *time.Duration) error {
	return perform(ctx, r.q.db, "put back a balance to read", `
		UPDATE balance_readers SET claim = NULL, claimed_until = 'epoch', due_at = relay_now() + $3::interval
		WHERE ref = $1 AND claim = $2`, r.ref, r.claim, wait)
}

// SaveReader stores what a step came to, and ends the claim. The error is ErrNotFound if another replica has taken it.
func (tx *Tx) SaveReader(ctx context.Context, r *BalanceReader, out *balance.Result) error {
	_, err := one(ctx, tx.db, "save a balance's reader", pgx.RowTo[int64], `
		UPDATE balance_readers SET claim = NULL, claimed_until = 'epoch', state = $4, comparison = $5,
			due_at = CASE WHEN wakes <> $3 THEN relay_now()
				WHEN $6::bigint > 0 THEN greatest(to_timestamp($6), relay_now()) END
		WHERE ref = $1 AND claim = $2 RETURNING ref`, r.ref, r.claim, r.wakes, &out.State, out.Comparison, out.DueAt)
	if err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(indexesOnly)
	if out.Restart {
		batch.Queue(`WITH subjects AS (DELETE FROM balance_subjects WHERE reader = $1),
				payouts AS (DELETE FROM balance_payouts WHERE reader = $1)
			DELETE FROM ledger_matches WHERE (tenant, mode, account) = ($2, $3, $4)`,
			r.ref, r.Tenant, r.Mode, r.Account)
	}
	if out.Recheck {
		batch.Queue(`UPDATE balance_subjects SET due_at = $2 WHERE reader = $1 AND due_at > $2`, r.ref, r.Now)
	}
	r.queueSubjects(&batch, out)
	if ids := slices.Collect(maps.Keys(out.Payouts)); len(ids) > 0 {
		batch.Queue(`INSERT INTO balance_payouts SELECT $1, unnest($2::text[]), unnest($3::text[])
			ON CONFLICT (reader, id) DO UPDATE SET contents = excluded.contents`,
			r.ref, ids, column(ids, func(id *string) string { return string(out.Payouts[*id]) }))
	}
	if len(out.Answered) > 0 {
		batch.Queue(`UPDATE balance_requests SET answer = $3 WHERE reader = $1 AND run = ANY ($2)`,
			r.ref, out.Answered, out.Unanswered)
		batch.Queue(`UPDATE sweeps SET due_at = relay_now() WHERE (run, place) IN (
			SELECT run, place FROM balance_requests JOIN sweeps USING (run, place)
			WHERE reader = $1 AND run = ANY ($2) AND claim IS NULL AND due_at IS NOT NULL
			FOR UPDATE OF sweeps SKIP LOCKED)`, r.ref, out.Answered)
	}
	return while("save a balance's subjects", tx.db.SendBatch(ctx, &batch).Close())
}

func (r *BalanceReader) queueSubjects(batch *pgx.Batch, out *balance.Result) {
	if len(out.Subjects) == 0 {
		return
	}
	batch.Queue(`INSERT INTO balance_subjects (reader, id, due_at, news_at, holds, facts)
		SELECT $1, unnest($2::text[]), nullif(unnest($3::bigint[]), 0), unnest($4::bigint[]), unnest($5::boolean[]),
			unnest($6::bytea[])
		ON CONFLICT (reader, id) DO UPDATE
		SET due_at = excluded.due_at, news_at = excluded.news_at, holds = excluded.holds, facts = excluded.facts`,
		r.ref,
		column(out.Subjects, func(s **balance.Subject) string { return (*s).ID }),
		column(out.Subjects, func(s **balance.Subject) int64 { return (*s).DueAt }),
		column(out.Subjects, func(s **balance.Subject) int64 { return (*s).NewsAt }),
		column(out.Subjects, func(s **balance.Subject) bool { return (*s).Holds }),
		column(out.Subjects, func(s **balance.Subject) []byte {
			facts, _ := json.Marshal(*s) // its one float came from JSON
			return facts
		}))
	batch.Queue(`INSERT INTO ledger_matches AS old
		SELECT seq, tenant, mode, account_id, subject, transaction, refund, nullif(payout, '')
		FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[])
			found (id, subject, transaction, refund, payout) JOIN ledger USING (id)
		WHERE tenant = $1
		ON CONFLICT (tenant, mode, seq) DO UPDATE SET (subject, transaction_id, refund_id, payout_id) =
			(excluded.subject, excluded.transaction_id, excluded.refund_id, excluded.payout_id)
		WHERE old IS DISTINCT FROM excluded`, r.Tenant,
		column(out.Matches, func(m *balance.Match) string { return m.EntryID }),
		column(out.Matches, func(m *balance.Match) string { return m.Subject }),
		column(out.Matches, func(m *balance.Match) string { return m.TransactionID }),
		column(out.Matches, func(m *balance.Match) string { return m.RefundID }),
		column(out.Matches, func(m *balance.Match) string { return m.PayoutID }))
}

// BalanceAnswer is how far a sweep's request to read its account's balance has come.
type BalanceAnswer struct {
	Asked bool    // it is not while the platform's events, which may be the account's, are still being read
	Error *string // nil until it is answered
}

// AskBalance has the account of a sweep read from the sweep's start, unless it has asked before.
func (q Queries) AskBalance(ctx context.Context, mode tenants.Mode, sweep *Sweep) (BalanceAnswer, error) {
	return one(ctx, q.db, "ask for an account's balance", pgx.RowToStructByPos[BalanceAnswer], `
		WITH linked AS (
			SELECT tenant FROM accounts a JOIN tenants t ON t.ref = a.tenant WHERE a.id = $4 AND t.deleted_at IS NULL
		), earlier AS (
			SELECT answer FROM linked JOIN balance_readers r USING (tenant) JOIN balance_requests ON reader = r.ref
			WHERE mode = $1 AND account = $4 AND run = $2
		), turn AS (
			SELECT NOT EXISTS (SELECT FROM sweeps WHERE run = $2 AND account = '' AND due_at IS NOT NULL) AS come
		), woken AS (
			`+addReaders+`SELECT tenant, $1, $4 FROM linked, turn WHERE come AND NOT EXISTS (TABLE earlier)
			`+wakeReaders+` RETURNING ref
		), asked AS (
			INSERT INTO balance_requests (run, place, reader, since) SELECT $2, $3, ref, $5 FROM woken
			ON CONFLICT DO NOTHING
		)
		SELECT come, CASE WHEN EXISTS (TABLE linked) THEN (TABLE earlier) ELSE '' END FROM turn`,
		mode, sweep.Run, sweep.Place, sweep.Account, sweep.Since)
}
