package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Gauges is the state of the database as monitoring sees it.
type Gauges struct {
	Pending         float64
	Backlog         float64 // due and not begun, for webhooks that are not paused
	OldestFresh     float64 // seconds since the first of those fell due, bulk work apart
	OldestBulk      float64
	Dead            float64
	Unrouted        float64
	Untranslatable  float64
	FailingWebhooks float64

	UnsentAlerts     float64
	FailingOperators float64 // recipients whose last email could not be sent
	FailingTenants   float64

	SnapshotSeconds      float64
	SnapshotTransactions float64
}

// Gauges stops each count at the limit, so its cost does not grow with the database.
func (q Queries) Gauges(ctx context.Context, limit int) (Gauges, error) {
	return first(walk(ctx, q.db, "read the gauges", pgx.RowToStructByPos[Gauges], gaugesQuery, limit))
}

// gaugesQuery orders what it counts, to keep the planner on the small indexes.
// PostgreSQL shows when another role's transaction began only to
// pg_read_all_stats, but shows its age in transactions to everyone.
const gaugesQuery = `
	WITH RECURSIVE ` + firstOfLanes + `,
	late AS MATERIALIZED (
		SELECT due.* FROM due WHERE floor <= relay_now() AND (SELECT enabled AND deleted_at IS NULL FROM webhooks WHERE ref = due.webhook)
	), failing AS (
		SELECT EXISTS (SELECT FROM alert_outbox WHERE address = r.address AND operator) AS operator
		FROM alert_recipients r WHERE owed AND failures > 0
	), snapshots (began, age) AS (
		SELECT xact_start, greatest(age(backend_xmin), age(backend_xid)) FROM pg_stat_activity
		WHERE usesysid IS NOT NULL AND pid <> pg_backend_pid() AND (datname = current_database() OR datname IS NULL)
		UNION ALL SELECT prepared, age(transaction) FROM pg_prepared_xacts WHERE database = current_database()
		UNION ALL SELECT NULL, age(xmin) FROM pg_replication_slots
	)
	SELECT
		(SELECT count(*) FROM (SELECT FROM queue ORDER BY webhook, seq LIMIT $1) capped),
		(SELECT count(*) FROM (SELECT FROM late, LATERAL (
			SELECT FROM queue WHERE webhook = late.webhook AND bulk = late.bulk AND claim IS NULL AND due_at BETWEEN late.floor AND relay_now()
			ORDER BY due_at LIMIT $1) lane LIMIT $1) capped),
		(SELECT coalesce(extract(epoch FROM relay_now() - min(floor)), 0) FROM late WHERE NOT bulk),
		(SELECT coalesce(extract(epoch FROM relay_now() - min(floor)), 0) FROM late WHERE bulk),
		(SELECT count(*) FROM (SELECT FROM deliveries WHERE setback = 'dead' ORDER BY webhook, seq LIMIT $1) capped),
		(SELECT count(*) FROM (SELECT FROM upstream_events WHERE status = 'unrouted' ORDER BY waits_for LIMIT $1) capped),
		(SELECT count(*) FROM (SELECT FROM upstream_events WHERE status = ANY ('{untranslatable}') ORDER BY status, seq LIMIT $1) capped),
		(SELECT count(*) FROM failing_webhooks f WHERE alerted AND (SELECT enabled AND deleted_at IS NULL FROM webhooks WHERE ref = f.webhook)),
		(SELECT count(*) FROM (SELECT FROM alert_outbox UNION ALL SELECT FROM alerts WHERE NOT addressed LIMIT $1) capped),
		(SELECT count(*) FROM failing WHERE operator),
		(SELECT count(*) FROM failing WHERE NOT operator),
		(SELECT greatest(extract(epoch FROM statement_timestamp() - min(began)), 0) FROM snapshots WHERE age IS NOT NULL),
		(SELECT coalesce(max(age), 0) FROM snapshots)`
