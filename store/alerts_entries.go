package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// maxSamples is how many event ids an email gives for one entry.
const maxSamples = 3

// OutboxEntry is all the alerts of one cause about one thing that a recipient is owed.
type OutboxEntry struct {
	Cause      AlertCause
	Mode       tenants.Mode // empty when it concerns both
	TenantID   string
	TenantName string
	WebhookID  string
	WebhookURL string
	Account    string
	Count      int64
	Samples    []string
	Detail     string
	FirstAt    time.Time
	LastAt     time.Time
	// Of every entry with this cause and mode, including those that were not read:
	GroupEntries int64
	GroupCount   int64
}

// takeOutbox notes how much the claimed email reports, and reads its entries:
// the largest of each cause and mode in turn, so that a flood of one hides no other.
func (tx *Tx) takeOutbox(ctx context.Context, claim EmailClaim, turn EmailTurn) ([]OutboxEntry, error) {
	// An address that a tenant has replaced must hear no more. One that has left
	// RELAY_ALERT_TO gets a try, because this replica's settings may be the older.
	operator := claim.Failures == 0 || slices.Contains(turn.Operators, claim.Address)
	if _, err := exec(ctx, tx.db, "drop alerts for a former recipient", `
		DELETE FROM alert_outbox o WHERE address = $1 AND NOT (operator AND $2) AND NOT EXISTS (
			SELECT FROM webhooks w JOIN tenants t ON t.ref = w.tenant
			WHERE w.ref = o.webhook AND t.alert_email = $1 AND t.deleted_at IS NULL)`, claim.Address, operator); err != nil {
		return nil, err
	}
	return many(ctx, tx.db, "read the outbox", pgx.RowToStructByPos[OutboxEntry], `
		WITH taken AS (
			UPDATE alert_outbox SET taken = count WHERE address = $1 RETURNING *
		), shown AS (
			SELECT *, row_number() OVER (kind ORDER BY count DESC, tenant, webhook, account) AS place,
			       count(*) OVER kind AS entries, (sum(count) OVER kind)::bigint AS total
			FROM taken WINDOW kind AS (PARTITION BY cause, mode)
			ORDER BY place, mode, cause LIMIT $2
		)
		SELECT s.cause, s.mode, coalesce(t.id, ''), coalesce(t.name, ''), coalesce(w.id, ''), coalesce(w.url, ''),
		       s.account, s.count, array_remove(s.samples, NULL), s.detail, s.first_at, s.last_at, s.entries, s.total
		FROM shown s
		LEFT JOIN webhooks w ON w.ref = s.webhook
		LEFT JOIN tenants t ON t.ref = coalesce(w.tenant, s.tenant)
		ORDER BY s.place`, claim.Address, turn.Entries)
}
