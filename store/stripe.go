package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

const today = `(relay_now() AT TIME ZONE 'UTC')::date`

// dueInTurns starts a WITH whose query "due" locks up to $2 rows of a table and
// gives their seq. It takes one row of each owner before a second of any, and
// draws the owners at random if there are more than $2, so that no backlog
// holds up another owner's work. It needs an index on (mode, owner, dueAt),
// along which it skips from one owner to the next.
func dueInTurns(table, condition, owner, dueAt string) string {
	waiting := ` FROM ` + table + ` WHERE ` + condition + ` AND ` + dueAt + ` <= relay_now()`
	return `
		WITH RECURSIVE owners (id) AS (
			(SELECT ` + owner + waiting + ` ORDER BY 1 LIMIT 1)
			UNION ALL
			SELECT (SELECT ` + owner + waiting + ` AND ` + owner + ` > owners.id ORDER BY 1 LIMIT 1)
			FROM owners WHERE id IS NOT NULL
		), due AS MATERIALIZED (
			SELECT oldest.seq
			FROM (SELECT id FROM owners WHERE id IS NOT NULL ORDER BY random() LIMIT $2) drawn, LATERAL (
				SELECT seq` + waiting + ` AND ` + owner + ` = drawn.id ORDER BY ` + dueAt + `
				LIMIT $2 FOR UPDATE SKIP LOCKED
			) oldest
			ORDER BY row_number() OVER (PARTITION BY drawn.id ORDER BY oldest.seq) LIMIT $2
		)`
}

// DueReads says which kinds of work wait to call Stripe's API.
type DueReads struct{ Sweeps, Balances, Notices bool }

// DueReads looks without claiming.
func (q Queries) DueReads(ctx context.Context, c Connection) (DueReads, error) {
	return first(queryByIndex(ctx, q.db, "look for reads of Stripe that are due", pgx.RowToStructByPos[DueReads],
		`SELECT
		EXISTS (SELECT FROM sweeps WHERE `+c.dueSweeps()+`),
		EXISTS (SELECT FROM balance_readers due WHERE `+c.dueReaders()+`),
		EXISTS (SELECT FROM upstream_events WHERE `+c.pendingNotices()+` AND `+noticeDueAt+` <= relay_now())`, c.Mode))
}

// ReadPermit answers a request to call Stripe's API.
type ReadPermit struct {
	Granted     bool
	Wait        time.Duration // if not granted, the time until the next can be
	LastFailure string        // empty unless Stripe's last answer was a 429 or a failure
}

// TakeReadPermit grants one call, and counts it, unless any replica was granted
// one less than gap ago or calls are being held back.
func (q Queries) TakeReadPermit(ctx context.Context, c Connection, gap time.Duration) (ReadPermit, error) {
	return one(ctx, q.db, "ask to call Stripe's API", pgx.RowToStructByPos[ReadPermit], `
		WITH granted AS (
			UPDATE stripe_connections SET next_read_at = relay_now() + $2
			WHERE ref = $1 AND next_read_at <= relay_now() RETURNING ref
		), counted AS (
			INSERT INTO stripe_usage AS u (connection, day, reads) SELECT ref, `+today+`, 1 FROM granted
			ON CONFLICT (connection, day) DO UPDATE SET reads = u.reads + 1
		)
		SELECT EXISTS (SELECT FROM granted), greatest(next_read_at - relay_now(), '0'), last_failure
		FROM stripe_connections WHERE ref = $1`, c.Ref, gap)
}

// UncountRead takes back the count of a call that Stripe did not serve, so that an outage spends no budget.
func (q Queries) UncountRead(ctx context.Context, c Connection) error {
	return perform(ctx, q.db, "uncount a read of Stripe",
		`UPDATE stripe_usage SET reads = reads - 1 WHERE connection = $1 AND day = `+today+` AND reads > 0`, c.Ref)
}

// longestHoldBack is the most that Stripe's Retry-After is followed for.
const longestHoldBack = 10 * time.Minute

// HoldBackReads stops every replica's calls for a second, doubled with each
// failure in a row up to about a minute, and for atLeast.
func (q Queries) HoldBackReads(ctx context.Context, c Connection, atLeast time.Duration, why string) error {
	return perform(ctx, q.db, "back off from Stripe", `
		UPDATE stripe_connections SET strikes = least(strikes + 1, 6), last_failure = $3,
			next_read_at = greatest(next_read_at, relay_now() + greatest($2, interval '1s' * 2 ^ strikes))
		WHERE ref = $1`, c.Ref, min(atLeast, longestHoldBack), why)
}

// NoteStripeAnswers ends a run of failures.
func (q Queries) NoteStripeAnswers(ctx context.Context, c Connection) error {
	return perform(ctx, q.db, "note that Stripe answers",
		`UPDATE stripe_connections SET strikes = 0, last_failure = '' WHERE ref = $1`, c.Ref)
}

// StripeUsage covers the last 30 days.
type StripeUsage struct{ Reads, Payments int64 }

// StripeUsage counts the calls of every replica, and the payments whose fees were looked up.
func (q Queries) StripeUsage(ctx context.Context, c Connection) (StripeUsage, error) {
	return one(ctx, q.db, "count reads of Stripe", pgx.RowToStructByPos[StripeUsage], `
		SELECT coalesce(sum(reads), 0)::bigint, coalesce(sum(payments), 0)::bigint
		FROM stripe_usage WHERE connection = $1 AND day >= `+today+` - 30`, c.Ref)
}

// CountPayments enlarges the connection's budget of reads.
func (q Queries) CountPayments(ctx context.Context, c Connection, payments int64) error {
	return perform(ctx, q.db, "count payments", `
		INSERT INTO stripe_usage AS u (connection, day, payments) VALUES ($1, `+today+`, $2)
		ON CONFLICT (connection, day) DO UPDATE SET payments = u.payments + $2`, c.Ref, payments)
}

// Obstacle is what keeps a connection from reading. Its value is the column that has the time of its last alert.
type Obstacle string

// The obstacles.
const (
	RefusedKey  Obstacle = "key_alerted_at"
	SpentBudget Obstacle = "budget_alerted_at"
)

// RaiseObstacle alerts about one, at most once a day.
func (s *Store) RaiseObstacle(ctx context.Context, c Connection, o Obstacle, detail string) error {
	return s.Tx(ctx, func(tx *Tx) error {
		due, err := exec(ctx, tx.db, "note an obstacle to reading", `
			UPDATE stripe_connections SET `+string(o)+` = relay_now()
			WHERE ref = $1 AND `+string(o)+` < relay_now() - interval '24h'`, c.Ref)
		if err != nil || due == 0 {
			return err
		}
		return tx.RaiseAlert(ctx, Alert{Cause: AlertUnread, Mode: c.Mode, Count: 1, Detail: detail})
	})
}
