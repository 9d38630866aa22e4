package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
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
	ThinWaiting     float64
	FailingWebhooks float64

	UnsentAlerts     float64
	FailingOperators float64 // recipients whose last message could not be sent
	FailingTenants   float64

	SnapshotSeconds      float64
	SnapshotTransactions float64
}

// Gauges stops each count at the limit, so its cost does not grow with the database.
func (q Queries) Gauges(ctx context.Context, limit int) (Gauges, error) {
	return first(queryByIndex(ctx, q.db, "read the gauges", pgx.RowToStructByPos[Gauges], gaugesQuery, limit))
}

// gaugesQuery orders what it counts, to keep the planner on the small indexes.
// PostgreSQL shows when another role's transaction began only to
// pg_read_all_stats, but shows its age in transactions to everyone.
var gaugesQuery = `
	WITH RECURSIVE ` + firstOfQueues + `,
	late AS MATERIALIZED (
		SELECT due.* FROM due, ` + webhookOfQueue + ` WHERE w.enabled AND w.deleted_at IS NULL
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
		` + countUpTo(`queue ORDER BY webhook, seq`, "$1") + `,
		` + countUpTo(`late r, LATERAL (SELECT FROM `+waitingInQueue+` AND due_at BETWEEN r.due_from AND relay_now()
			ORDER BY webhook, due_at LIMIT $1) waiting`, "$1") + `,
		(SELECT coalesce(extract(epoch FROM relay_now() - min(due_from)), 0) FROM late WHERE NOT bulk),
		(SELECT coalesce(extract(epoch FROM relay_now() - min(due_from)), 0) FROM late WHERE bulk),
		` + countUpTo(`dead`, "$1") + `,
		` + countUpTo(`upstream_events WHERE status = 'unrouted' ORDER BY waits_for`, "$1") + `,
		` + countUpTo(`upstream_events WHERE status = ANY ('{untranslatable}') ORDER BY status, seq`, "$1") + `,
		` + countUpTo(`upstream_events WHERE status = ANY ('{pending}') ORDER BY status, seq`, "$1") + `,
		(SELECT count(*) FROM failing_webhooks f WHERE alerted
			AND (SELECT enabled AND deleted_at IS NULL FROM webhooks WHERE ref = f.webhook)),
		` + countUpTo(`alert_outbox UNION ALL SELECT FROM alerts WHERE NOT addressed`, "$1") + `,
		(SELECT count(*) FROM failing WHERE operator),
		(SELECT count(*) FROM failing WHERE NOT operator),
		(SELECT greatest(extract(epoch FROM statement_timestamp() - min(began)), 0) FROM snapshots
			WHERE age IS NOT NULL),
		(SELECT coalesce(max(age), 0) FROM snapshots)`

// TenantTrouble is one measure of how badly one tenant's deliveries go.
type TenantTrouble struct {
	Measure  string // backlog or failing, in seconds, or dead, in deliveries
	TenantID string
	Mode     tenants.Mode
	Value    float64
}

// TenantsInTrouble gives the worst few by each measure. A backlog counts from a minute old, so that
// healthy tenants never pass through the list. The count of a webhook's dead deliveries stops at the limit.
func (q Queries) TenantsInTrouble(ctx context.Context, few, limit int) ([]TenantTrouble, error) {
	return queryByIndex(ctx, q.db, "find the tenants in most trouble", pgx.RowToStructByPos[TenantTrouble], `
		WITH RECURSIVE `+firstOfQueues+`,
		has_dead (webhook) AS (
			(SELECT webhook FROM dead ORDER BY webhook LIMIT 1)
			UNION ALL
			SELECT next.webhook FROM has_dead, LATERAL (
				SELECT webhook FROM dead WHERE webhook > has_dead.webhook ORDER BY webhook LIMIT 1) next
		), measured (measure, webhook, value) AS (
			SELECT 'backlog', webhook, extract(epoch FROM relay_now() - due_from) FROM due
			WHERE NOT bulk AND due_from < relay_now() - interval '1m'
			UNION ALL
			SELECT 'failing', webhook, extract(epoch FROM relay_now() - since) FROM failing_webhooks f
			WHERE since < relay_now() - interval '1m'
				AND (SELECT min(seq) FROM queue WHERE webhook = f.webhook) IS NOT NULL
			UNION ALL
			SELECT 'dead', webhook, `+countUpTo(`dead WHERE webhook = has_dead.webhook`, "$2")+` FROM has_dead
		), of_tenant AS (
			SELECT measure, w.tenant, w.mode, CASE measure WHEN 'dead' THEN sum(value) ELSE max(value) END AS value
			FROM measured k, `+webhookOfKey+` WHERE w.deleted_at IS NULL AND (w.enabled OR measure = 'dead')
			GROUP BY 1, 2, 3
		)
		SELECT measure, (SELECT id FROM tenants WHERE ref = ranked.tenant), mode, value::float8
		FROM (SELECT *, row_number() OVER (PARTITION BY measure, mode ORDER BY value DESC, tenant) AS rank
			FROM of_tenant) ranked
		WHERE rank <= $1`, few, limit)
}
