package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
)

// Sender is one of a connection's endpoints at Stripe, each of which has its own secret. An empty scope is any of them.
type Sender struct {
	Connection ConnectionRef
	Scope      model.EndpointScope
}

// Clears lists the senders whose refusals are over once a signature of this one's is accepted.
func (s Sender) Clears() [3]Sender {
	return [3]Sender{s, {Connection: s.Connection}, {Connection: NoConnection}}
}

// Refused counts requests whose signatures were refused.
type Refused struct {
	Count   uint64
	Account string // that the latest named
}

// RefusalPeriod is a time, at least an alert interval long, in which Stripe signatures were refused
// of one sender and none accepted.
type RefusalPeriod struct {
	ID        int64
	StartedAt time.Time // the first refusal
	EndedAt   time.Time // the next accepted signature
}

// endPeriods numbers them anew, so that the ids of those that are over are in the order of their ends.
const endPeriods = `UPDATE refusal_spells SET ended_at = relay_now(), id = DEFAULT WHERE ended_at IS NULL AND `

// EndedRefusalPeriods lists the periods that are over and have an id above after, the earliest begun first.
// It leaves out those that another connection has an API key to recover from.
func (q Queries) EndedRefusalPeriods(ctx context.Context, of ConnectionRef, after int64) ([]RefusalPeriod, error) {
	return many(ctx, q.db, "list periods of refused signatures", pgx.RowToStructByPos[RefusalPeriod], `
		SELECT id, started_at, ended_at FROM refusal_spells LEFT JOIN stripe_connections ON ref = connection
		WHERE ended_at IS NOT NULL AND id > $2 AND (ref = $1 OR has_key IS NOT TRUE) ORDER BY started_at`, of, after)
}

// NoteAccepted records that a sender's signature was accepted, which ends the periods of those that it Clears.
func (q Queries) NoteAccepted(ctx context.Context, by Sender) error {
	const its = `coalesce(connection, $1) = $1 AND scope IN ('', $2)`
	var batch pgx.Batch
	batch.Queue(`DELETE FROM refusal_spells WHERE ended_at IS NULL AND alerted_at IS NULL AND `+its,
		by.Connection, by.Scope)
	batch.Queue(endPeriods+`alerted_at IS NOT NULL AND `+its, by.Connection, by.Scope)
	return while("note an accepted signature", q.db.SendBatch(ctx, &batch).Close())
}

// NoteRefused adds refused signatures to a sender's present period, or starts one. They count for one endpoint only if
// they name a linked account. Otherwise a stranger could raise an alert that only a quiet endpoint's events would end.
func (q Queries) NoteRefused(ctx context.Context, by Sender, r Refused) error {
	return perform(ctx, q.db, "note refused signatures", `
		INSERT INTO refusal_spells AS s (connection, scope, unreported)
		VALUES ((SELECT ref FROM stripe_connections WHERE ref = $1),
			coalesce((SELECT $2 FROM accounts WHERE id = $3), ''), $4)
		ON CONFLICT (connection, scope) WHERE ended_at IS NULL DO UPDATE SET unreported = s.unreported + $4`,
		by.Connection, by.Scope, Storable(r.Account), r.Count)
}

// RaiseRefusals alerts about each present period once an interval, as long as it has new refusals. Alerts are gathered,
// so each names every connection in trouble. A period ends once it has been quiet for as long as Stripe retries.
func (q Queries) RaiseRefusals(ctx context.Context, interval time.Duration) error {
	return perform(ctx, q.db, "alert about refused signatures", `
		WITH due AS (
			SELECT id, unreported FROM refusal_spells
			WHERE ended_at IS NULL AND unreported > 0 AND coalesce(alerted_at, started_at) <= relay_now() - $1::interval
			FOR UPDATE SKIP LOCKED
		), marked AS (
			UPDATE refusal_spells s SET alerted_at = relay_now(), unreported = 0 FROM due WHERE s.id = due.id
		), quiet AS (`+endPeriods+`unreported = 0 AND alerted_at < relay_now() - interval '3 days')
		INSERT INTO alerts (cause, mode, count, samples, detail) SELECT $2, '', unreported, '{}', (
			SELECT coalesce(string_agg(DISTINCT name, ', ' ORDER BY name), '')
			FROM refusal_spells JOIN stripe_connections ON ref = connection
			WHERE ended_at IS NULL AND started_at <= relay_now() - $1::interval) FROM due`,
		interval, AlertSignatures)
}
