package store

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// IncidentsEnded is no alert. It stands in a pager's outbox while there are incidents to resolve.
const IncidentsEnded AlertCause = "incidents_ended"

// Incident is a problem that a pager has been told of.
type Incident struct {
	Key     string
	Cause   AlertCause
	Mode    tenants.Mode
	Subject *OutboxEntry // nil for all that the pager is being sent of this cause and mode
}

const webhookIsLive = `(SELECT deleted_at IS NULL FROM webhooks WHERE ref = i.webhook)`

// stillWrong says, for each cause whose end can be seen, whether row i of incidents is still a problem.
var stillWrong = map[AlertCause]string{
	AlertDead: webhookIsLive + ` AND (SELECT min(seq) FROM dead WHERE webhook = i.webhook) IS NOT NULL`,
	AlertFailing: `EXISTS (SELECT FROM failing_webhooks f JOIN webhooks w ON w.ref = f.webhook
		WHERE f.webhook = i.webhook AND alerted AND enabled AND deleted_at IS NULL)`,
	AlertGone:         `(SELECT NOT enabled AND deleted_at IS NULL FROM webhooks WHERE ref = i.webhook)`,
	AlertSignatures:   `EXISTS (SELECT FROM refusal_spells WHERE ended_at IS NULL AND alerted_at IS NOT NULL)`,
	AlertEndpoints:    `EXISTS (SELECT FROM stripe_connections WHERE mode = i.mode AND problems <> '{}')`,
	AlertProxyFailing: `EXISTS (SELECT FROM outages WHERE cause = i.cause)`,
	AlertRevoked: `EXISTS (SELECT FROM stripe_accounts s
		JOIN accounts a ON a.id = s.account JOIN tenants t ON t.ref = a.tenant
		WHERE (s.mode, s.account) = (i.mode, i.account) AND s.stopped <> '' AND t.deleted_at IS NULL)`,
	AlertUnrouted: `CASE WHEN i.account <> '' THEN ` + upstreamRemains("unrouted", `waits_for = i.account`) +
		` ELSE ` + upstreamRemains("unrouted", awaitedAccount+` = '' AND NOT `+lacksMetadata) + ` END`,
	AlertUnowned:        upstreamRemains("unrouted", lacksMetadata),
	AlertUntranslatable: upstreamRemains("untranslatable", `coalesce(tenant, 0) + 0 = i.tenant`),
	AlertThinWaiting:    upstreamRemains("pending", `true`),
}

func upstreamRemains(status, condition string) string {
	return `EXISTS (SELECT FROM upstream_events
		WHERE status = '` + status + `' AND mode = i.mode AND ` + condition + ` OFFSET 0)`
}

// OpenIncident records what an incident is about, from the outbox of the pager at the address, which must be claimed.
// It records nothing for a cause whose end cannot be seen: a person resolves those.
func (q Queries) OpenIncident(ctx context.Context, address string, incident Incident) error {
	if stillWrong[incident.Cause] == "" {
		return nil
	}
	var subject OutboxEntry
	if incident.Subject != nil {
		subject = *incident.Subject
	}
	return perform(ctx, q.db, "record an incident", `
		INSERT INTO incidents (key, cause, mode, tenant, webhook, account)
		SELECT $1, cause, mode, tenant, webhook, account FROM alert_outbox
		WHERE address = $2 AND cause = $3 AND mode = $4 AND taken > 0
			AND ($5 OR (tenant, webhook, account) = ($6, $7, $8))
		ON CONFLICT DO NOTHING`,
		incident.Key, address, incident.Cause, incident.Mode, incident.Subject == nil,
		subject.Tenant, subject.Webhook, subject.Account)
}

// EndedIncidents lists the keys of incidents that are about no present problem.
func (q Queries) EndedIncidents(ctx context.Context, limit int) ([]string, error) {
	var cases strings.Builder
	for _, cause := range slices.Sorted(maps.Keys(stillWrong)) {
		cases.WriteString(` WHEN '` + string(cause) + `' THEN ` + stillWrong[cause])
	}
	// A cause that only a later release knows is left to that release.
	return queryByIndex(ctx, q.db, "look for incidents that have ended", pgx.RowTo[string], `
		SELECT key FROM (SELECT DISTINCT key FROM incidents) open
		WHERE NOT EXISTS (SELECT FROM incidents i
			WHERE key = open.key AND CASE i.cause`+cases.String()+` ELSE true END OFFSET 0)
		LIMIT $1`, limit)
}

// CloseIncident forgets an incident that the pager has resolved.
func (q Queries) CloseIncident(ctx context.Context, key string) error {
	return perform(ctx, q.db, "forget an incident", `DELETE FROM incidents WHERE key = $1`, key)
}

// WakeForEndedIncidents makes the pager at the address due a message if an incident has ended.
// Resolving under the outbox's claim keeps it in order with triggers, and gives it their retries.
func (s *Store) WakeForEndedIncidents(ctx context.Context, address string) error {
	if ended, err := s.EndedIncidents(ctx, 1); err != nil || len(ended) == 0 {
		return err
	}
	return s.changeOutbox(ctx, func(tx *Tx) error {
		return perform(ctx, tx.db, "wake the pager", `
			WITH due AS (
				INSERT INTO alert_outbox (address, operator, cause, mode, tenant, webhook, account,
					count, samples, detail, first_at, last_at)
				VALUES ($1, true, $2, '', 0, 0, '', 1, '{}', '', relay_now(), relay_now())
				ON CONFLICT DO NOTHING RETURNING address
			) `+markDue, address, IncidentsEnded)
	})
}
