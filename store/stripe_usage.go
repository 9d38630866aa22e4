package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

const today = `(relay_now() AT TIME ZONE 'UTC')::date`

// DueReads says which kinds of work wait to call Stripe's API.
type DueReads struct{ Sweeps, Fees bool }

// DueReads looks without claiming.
func (q Queries) DueReads(ctx context.Context, mode tenants.Mode) (DueReads, error) {
	return one(ctx, q.db, "look for reads of Stripe that are due", pgx.RowToStructByPos[DueReads], `SELECT
		EXISTS (SELECT FROM sweeps WHERE mode = $1 AND due_at <= relay_now()),
		EXISTS (SELECT FROM unsettled_payments WHERE mode = $1 AND due_at <= relay_now())`, mode)
}

// ReadTurn answers a request to call Stripe's API.
type ReadTurn struct {
	Granted  bool
	Wait     time.Duration // if not granted, the time until the next turn
	Troubled bool          // Stripe's last answer was a 429 or a failure
}

// TakeReadTurn grants one call, and counts it, unless any replica was granted
// one less than gap ago or calls are being held back.
func (q Queries) TakeReadTurn(ctx context.Context, mode tenants.Mode, gap time.Duration) (ReadTurn, error) {
	return one(ctx, q.db, "take a turn at Stripe's API", pgx.RowToStructByPos[ReadTurn], `
		WITH turn AS (
			UPDATE stripe_modes SET next_read_at = relay_now() + $2
			WHERE mode = $1 AND next_read_at <= relay_now() RETURNING mode
		), counted AS (
			INSERT INTO stripe_usage AS u (mode, day, reads) SELECT mode, `+today+`, 1 FROM turn
			ON CONFLICT (mode, day) DO UPDATE SET reads = u.reads + 1
		)
		SELECT EXISTS (SELECT FROM turn), greatest(next_read_at - relay_now(), '0'), strikes > 0
		FROM stripe_modes WHERE mode = $1`, mode, gap)
}

// HoldBackReads stops every replica's calls for a second, doubled with each
// failure in a row up to about a minute, and for atLeast.
func (q Queries) HoldBackReads(ctx context.Context, mode tenants.Mode, atLeast time.Duration) error {
	_, err := exec(ctx, q.db, "back off from Stripe", `
		UPDATE stripe_modes SET strikes = least(strikes + 1, 6),
			next_read_at = greatest(next_read_at, relay_now() + greatest($2, interval '1s' * 2 ^ strikes))
		WHERE mode = $1`, mode, atLeast)
	return err
}

// NoteStripeAnswers ends a run of failures.
func (q Queries) NoteStripeAnswers(ctx context.Context, mode tenants.Mode) error {
	_, err := exec(ctx, q.db, "note that Stripe answers", `UPDATE stripe_modes SET strikes = 0 WHERE mode = $1`, mode)
	return err
}

// StripeUsage covers the last 30 days.
type StripeUsage struct{ Reads, Payments int64 }

// StripeUsage counts the calls of every replica, and the payments whose fees were looked up.
func (q Queries) StripeUsage(ctx context.Context, mode tenants.Mode) (StripeUsage, error) {
	return one(ctx, q.db, "count reads of Stripe", pgx.RowToStructByPos[StripeUsage], `
		SELECT coalesce(sum(reads), 0)::bigint, coalesce(sum(payments), 0)::bigint
		FROM stripe_usage WHERE mode = $1 AND day >= `+today+` - 30`, mode)
}

// RaiseKeyRefused alerts about the mode's API key, at most once a day.
func (s *Store) RaiseKeyRefused(ctx context.Context, mode tenants.Mode, detail string) error {
	return s.Tx(ctx, func(tx *Tx) error {
		due, err := exec(ctx, tx.db, "note a refused key", `
			UPDATE stripe_modes SET key_alerted_at = relay_now()
			WHERE mode = $1 AND key_alerted_at < relay_now() - interval '24h'`, mode)
		if err != nil || due == 0 {
			return err
		}
		return tx.RaiseAlert(ctx, Alert{Cause: AlertUnread, Mode: mode, Count: 1, Detail: detail})
	})
}
