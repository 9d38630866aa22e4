package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// RefusalSpell is a time, at least an alert interval long, in which Stripe
// signatures were refused and none accepted.
type RefusalSpell struct {
	ID        int64
	StartedAt time.Time // the first refusal
	EndedAt   time.Time // the next accepted signature
}

// EndedRefusalSpells lists the spells that are over and have an id above after, oldest first.
func (q Queries) EndedRefusalSpells(ctx context.Context, after int64) ([]RefusalSpell, error) {
	return many(ctx, q.db, "list spells of refused signatures", pgx.RowToStructByPos[RefusalSpell],
		`SELECT id, started_at, ended_at FROM refusal_spells WHERE ended_at IS NOT NULL AND id > $1 ORDER BY id`, after)
}

// NoteAccepted records that a signature was accepted, which ends any spell of refusals.
func (q Queries) NoteAccepted(ctx context.Context) error {
	var batch pgx.Batch
	batch.Queue(`DELETE FROM refusal_spells WHERE ended_at IS NULL AND alerted_at IS NULL`)
	batch.Queue(`UPDATE refusal_spells SET ended_at = relay_now() WHERE ended_at IS NULL AND alerted_at IS NOT NULL`)
	return while("note an accepted signature", q.db.SendBatch(ctx, &batch).Close())
}

// NoteRefused adds refused signatures to the present spell, or starts one.
func (q Queries) NoteRefused(ctx context.Context, count uint64) error {
	_, err := exec(ctx, q.db, "note refused signatures", `
		INSERT INTO refusal_spells AS s (unreported) VALUES ($1)
		ON CONFLICT ((true)) WHERE ended_at IS NULL DO UPDATE SET unreported = s.unreported + $1`, count)
	return err
}

// RaiseRefusals alerts about the present spell once an interval, as long as it has new refusals.
func (q Queries) RaiseRefusals(ctx context.Context, interval time.Duration) error {
	_, err := exec(ctx, q.db, "alert about refused signatures", `
		WITH due AS (
			SELECT id, unreported FROM refusal_spells
			WHERE ended_at IS NULL AND unreported > 0 AND coalesce(alerted_at, started_at) <= relay_now() - $1::interval
			FOR UPDATE SKIP LOCKED
		), marked AS (
			UPDATE refusal_spells s SET alerted_at = relay_now(), unreported = 0 FROM due WHERE s.id = due.id
		)
		INSERT INTO alerts (cause, mode, count, samples, detail) SELECT $2, '', unreported, '{}', '' FROM due`,
		interval, AlertSignatures)
	return err
}
