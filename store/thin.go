package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
)

// noticeDueAt is spelled as in the index upstream_events_pending.
const noticeDueAt = `coalesce(fetch_at, 'epoch')`

// pendingNotices is the condition that a row of upstream_events, in the mode $1, waits for this connection.
func (c Connection) pendingNotices() string {
	return `status = 'pending' AND mode = $1 AND ` + c.readsOr("upstream_events.account",
		`(SELECT ref FROM stripe_connections WHERE ref = upstream_events.connection AND mode = $1)`)
}

// PendingNotice is a thin event that waits to be completed from Stripe's API.
type PendingNotice struct {
	Seq    int64
	ID     string
	Tenant tenants.Ref // 0 if its account was not linked when it came
	Tries  int
}

// ClaimNotices takes thin events that are due, from accounts in turns, and hides them from others for the lease.
func (q Queries) ClaimNotices(
	ctx context.Context, c Connection, limit int, lease time.Duration,
) ([]PendingNotice, error) {
	return queryByIndex(ctx, q.db, "claim thin events", pgx.RowToStructByPos[PendingNotice],
		dueInTurns("upstream_events", c.pendingNotices(), "account", noticeDueAt)+`
		UPDATE upstream_events SET fetch_at = relay_now() + $3 WHERE seq IN (SELECT seq FROM due)
		RETURNING seq, id, coalesce(tenant, 0), coalesce(fetch_tries, 0)`, c.Mode, limit, lease)
}

// PostponeNotice sets the time of a thin event's next try, and the reason that it shows meanwhile. With
// an empty reason, the try does not count.
func (q Queries) PostponeNotice(ctx context.Context, n *PendingNotice, wait time.Duration, reason string) error {
	return perform(ctx, q.db, "postpone a thin event", `
		UPDATE upstream_events SET fetch_at = relay_now() + $2,
			fetch_tries = CASE WHEN $4 = '' THEN fetch_tries ELSE $3 END,
			reason = coalesce(nullif($4, ''), reason)
		WHERE seq = $1 AND status = 'pending'`, n.Seq, wait, n.Tries, reason)
}

// CompleteNotice ends a thin event's wait if its snapshot event is stored, and
// reports whether it did.
func (q Queries) CompleteNotice(ctx context.Context, n *PendingNotice, snapshotID string) (bool, error) {
	return one(ctx, q.db, "complete a thin event", pgx.RowTo[bool], `
		WITH completed AS (
			UPDATE upstream_events notice SET fetch_at = NULL, fetch_tries = NULL,
				reason = 'completed as ' || snapshot.id,
				status = CASE snapshot.status WHEN 'ignored' THEN 'ignored' ELSE 'routed' END,
				event_id = snapshot.event_id, tenant = coalesce(notice.tenant, snapshot.tenant),
				link = CASE WHEN notice.tenant IS NULL THEN snapshot.link ELSE notice.link END
			FROM upstream_events snapshot
			WHERE notice.seq = $1 AND notice.status = 'pending' AND snapshot.id = $2 AND snapshot.mode = notice.mode
			RETURNING 1
		), erased AS (
			DELETE FROM upstream_events WHERE seq = $1 AND EXISTS (SELECT FROM erased_events WHERE id = $2) RETURNING id
		), tombstone AS (INSERT INTO erased_events SELECT id FROM erased)
		SELECT EXISTS (SELECT FROM completed) OR EXISTS (SELECT FROM erased)`, n.Seq, snapshotID)
}

// AbandonNotice ends a thin event that cannot be completed, as ignored or, with an alert, as untranslatable.
func (s *Store) AbandonNotice(
	ctx context.Context, mode tenants.Mode, n *PendingNotice, status model.UpstreamStatus, reason string,
) error {
	return s.Tx(ctx, func(tx *Tx) error {
		ended, err := exec(ctx, tx.db, "give up on a thin event", `
			UPDATE upstream_events SET fetch_at = NULL, fetch_tries = NULL, status = $2, reason = $3
			WHERE seq = $1 AND status = 'pending'`, n.Seq, status, reason)
		if err != nil || ended == 0 || status != model.Untranslatable {
			return err
		}
		return tx.RaiseAlert(ctx, Alert{
			Cause: AlertUntranslatable, Mode: mode, Tenant: n.Tenant, Count: 1, Samples: []string{n.ID}, Detail: reason,
		})
	})
}

// RaiseWaitingNotices alerts about the thin events that have waited for so long:
// at once, and then daily until none is pending. The alert gives the reason
// of the oldest that was tried, or else whyUntried.
func (q Queries) RaiseWaitingNotices(ctx context.Context, c Connection, long time.Duration, whyUntried string) error {
	_, err := queryByIndex(ctx, q.db, "alert about waiting thin events", pgx.RowTo[struct{}], `
		WITH pending AS NOT MATERIALIZED (
			SELECT seq, id, reason, fetch_tries, received_at FROM upstream_events WHERE `+c.pendingNotices()+`
		), waiting AS NOT MATERIALIZED (
			SELECT * FROM pending WHERE received_at <= relay_now() - $2::interval
		), alerted AS (
			UPDATE stripe_connections SET pending_alerted_at = relay_now()
			WHERE ref = $6 AND pending_alerted_at < relay_now() - interval '24h' AND EXISTS (TABLE waiting)
			RETURNING ref
		), cleared AS (
			UPDATE stripe_connections SET pending_alerted_at = 'epoch'
			WHERE ref = $6 AND pending_alerted_at > 'epoch' AND NOT EXISTS (TABLE pending)
		)
		INSERT INTO alerts (cause, mode, count, samples, detail)
		SELECT $4, $1, (SELECT count(*) FROM waiting), ARRAY(SELECT id FROM waiting ORDER BY seq LIMIT $5),
			coalesce((SELECT reason FROM waiting WHERE fetch_tries IS NOT NULL ORDER BY seq LIMIT 1), $3)
		FROM alerted`, c.Mode, long, whyUntried, AlertThinWaiting, maxSamples, c.Ref)
	return err
}
