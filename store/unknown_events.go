package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
)

// AlertUnknown says that a reconciliation found stored events that Stripe does not have.
const AlertUnknown AlertCause = "unknown_events"

// MarkSelfMade notes that the relay wrote an upstream event itself, for a thin one.
func (q Queries) MarkSelfMade(ctx context.Context, id string) error {
	return perform(ctx, q.db, "mark the snapshot", `UPDATE upstream_events SET self_made = true WHERE id = $1`, id)
}

// Unlisted picks, of some upstream events, those that a sweep's list lacked and that it must ask Stripe for.
// A platform's own events are for the connection that they came through.
func (q Queries) Unlisted(ctx context.Context, c Connection, sweep *Sweep, ids []string) ([]string, error) {
	return queryByIndex(ctx, q.db, "find unlisted events", pgx.RowTo[string], `
		SELECT id FROM upstream_events WHERE id = ANY ($3) AND self_made IS NULL
			AND (account <> '' OR coalesce(connection, $4) = $5)
		EXCEPT SELECT id FROM listed_events WHERE (run, place) = ($1, $2) AND id = ANY ($3)`,
		sweep.Run, sweep.Place, ids, SettingsConnection(c.Mode).Ref, c.Ref)
}

// AddUnknown adds to a reconciliation's unknown events.
func (tx *Tx) AddUnknown(ctx context.Context, run int64, events []model.UnknownEvent) error {
	return perform(ctx, tx.db, "note unknown events",
		`INSERT INTO unknown_events SELECT $1, unnest($2::text[]), unnest($3::boolean[]) ON CONFLICT DO NOTHING`, run,
		column(events, func(e *model.UnknownEvent) string { return e.ID }),
		column(events, func(e *model.UnknownEvent) bool { return e.Differs }))
}

// UnknownEvents counts a reconciliation's, and lists the first of them.
func (q Queries) UnknownEvents(ctx context.Context, run int64, limit int) (found model.Unknown, err error) {
	found.UnknownEvents, err = many(ctx, q.db, "list unknown events",
		func(row pgx.CollectableRow) (e model.UnknownEvent, err error) {
			err = row.Scan(&e.ID, &e.Differs, &found.EventsUnknown)
			return e, err
		}, `SELECT id, differs, count(*) OVER () FROM unknown_events WHERE run = $1 ORDER BY id LIMIT $2`, run, limit)
	return found, err
}
