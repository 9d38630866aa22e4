package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// lockOutbox takes an advisory lock. Every change to the outbox holds it:
// they are short and rare, and taking turns spares them an order of row locks.
const lockOutbox = `SELECT pg_advisory_xact_lock(1919249507, 0)`

// addressBatch is how many alerts one transaction puts in the outbox.
const addressBatch = 2000

// ChannelAddress begins the address of a recipient that is a channel, such as Slack, and not a mailbox.
const ChannelAddress = "channel:"

// Operators says who hears of every tenant, and in which modes.
type Operators struct {
	Addresses []string
	Modes     []tenants.Mode
}

func (s *Store) changeOutbox(ctx context.Context, work func(*Tx) error) error {
	return s.Tx(ctx, func(tx *Tx) error {
		if err := perform(ctx, tx.db, "lock the outbox", lockOutbox); err != nil {
			return err
		}
		return work(tx)
	})
}

// OutboxWork says what there is to do for the outbox.
type OutboxWork struct {
	Unaddressed bool // AddressAlerts has work
	Due         bool // ClaimOutbox may find a recipient
}

// OutboxWork is cheap enough to poll: it takes no lock and writes nothing.
func (q Queries) OutboxWork(ctx context.Context) (OutboxWork, error) {
	return one(ctx, q.db, "look for alerts", pgx.RowToStructByPos[OutboxWork], `
		SELECT (SELECT min(id) FROM alerts WHERE NOT addressed) IS NOT NULL,
		       EXISTS (SELECT FROM alert_recipients WHERE owed AND next_at <= relay_now())`)
}

// markDue notes that the addresses in the table "due" have rows in the outbox.
const markDue = `INSERT INTO alert_recipients AS r (address, owed, next_at)
	SELECT DISTINCT address, true, relay_now() FROM due
	ON CONFLICT (address) DO UPDATE SET owed = true, next_at = greatest(r.next_at, relay_now()) WHERE NOT r.owed`

// AddressAlerts puts new alerts in the outbox of the operators and, where one
// is about a webhook, of that webhook's tenant. It reports whether more wait.
func (s *Store) AddressAlerts(ctx context.Context, operators Operators) (more bool, err error) {
	err = s.changeOutbox(ctx, func(tx *Tx) error {
		more, err = one(ctx, tx.db, "address alerts", pgx.RowTo[bool], `
			WITH fresh AS (
				UPDATE alerts SET addressed = true
				WHERE id = ANY (ARRAY(SELECT id FROM alerts WHERE NOT addressed ORDER BY id LIMIT $3))
				RETURNING *
			), merged AS (
				SELECT cause, mode, coalesce(tenant, 0) AS tenant, coalesce(webhook, 0) AS webhook, account,
				       sum(greatest(count, 1)) AS count, array_agg(id) AS ids,
				       (array_agg(detail ORDER BY id DESC))[1] AS detail,
				       min(created_at) AS first_at, max(created_at) AS last_at
				FROM fresh GROUP BY 1, 2, 3, 4, 5
			), due AS (
				INSERT INTO alert_outbox AS o (address, operator, cause, mode, tenant, webhook, account,
					count, samples, detail, first_at, last_at)
				SELECT r.address, r.operator, m.cause, m.mode, m.tenant, m.webhook, m.account, m.count,
				       ARRAY(SELECT DISTINCT unnest(samples) FROM alerts WHERE id = ANY (m.ids[:$4]) LIMIT $4),
				       m.detail, m.first_at, m.last_at
				FROM merged m, LATERAL (
					SELECT address, bool_or(operator) AS operator FROM (
						SELECT unnest($1::text[]), true WHERE m.mode = '' OR m.mode::text = ANY ($2)
						UNION ALL
						SELECT t.alert_email, false FROM webhooks w JOIN tenants t ON t.ref = w.tenant
						WHERE w.ref = m.webhook AND m.cause <> $5 AND t.alert_email <> '' AND t.deleted_at IS NULL
					) everyone (address, operator) GROUP BY address
				) r
				ON CONFLICT (address, cause, mode, tenant, webhook, account) DO UPDATE
				SET count = o.count + excluded.count, detail = excluded.detail, last_at = excluded.last_at,
				    samples = ARRAY(SELECT s FROM unnest(excluded.samples || o.samples) WITH ORDINALITY AS u (s, n)
				                    GROUP BY s ORDER BY min(n) LIMIT $4)
				RETURNING address
			), recipients AS (
				`+markDue+`
			)
			SELECT count(*) = $3 FROM fresh`,
			operators.Addresses, operators.Modes, addressBatch, maxSamples, AlertDamaged)
		return err
	})
	return more, err
}

// OutboxClaim is the right to send one recipient its next message.
type OutboxClaim struct {
	Address  string
	Token    string
	Failures int // since its last message
}

// OutboxRequest says whose message may be claimed. Operators' always may, and go first.
type OutboxRequest struct {
	Operators []string
	Tenants   bool // also that of tenants whose last sending went well
	Retries   bool // and of those whose last sending failed
	Lease     time.Duration
	Entries   int // at most this many are read
}

// ClaimOutbox takes one recipient who is due a message, with what the message must
// say. With none the error is ErrNotFound. The entries are empty if the
// recipient should no longer hear what was due to it; nothing is claimed then.
// A channel that is not among the operators is left for ten minutes to replicas that have it.
func (s *Store) ClaimOutbox(
	ctx context.Context, request OutboxRequest,
) (claim OutboxClaim, entries []OutboxEntry, err error) {
	err = s.changeOutbox(ctx, func(tx *Tx) error {
		claim, err = one(ctx, tx.db, "claim a message", pgx.RowToStructByPos[OutboxClaim], `
			UPDATE alert_recipients SET claim = gen_random_uuid(), next_at = relay_now() + $4::interval
			WHERE address = (
				SELECT address FROM alert_recipients
				WHERE owed AND next_at <= relay_now() AND (address = ANY ($1::text[]) OR $2 AND (failures = 0 OR $3))
				  AND (address = ANY ($1::text[]) OR NOT starts_with(address, $5)
				       OR next_at < relay_now() - interval '10m')
				ORDER BY address = ANY ($1::text[]) DESC, failures, next_at LIMIT 1)
			RETURNING address, claim::text, failures`,
			request.Operators, request.Tenants, request.Retries, request.Lease, ChannelAddress)
		if err != nil {
			return err
		}
		if entries, err = tx.takeOutbox(ctx, claim, request); err != nil || len(entries) > 0 {
			return err
		}
		return tx.releaseOutbox(ctx, claim, 0, 0)
	})
	return claim, entries, err
}

// OutboxSent records that its channel accepted the message. What was added to
// the outbox meanwhile stays there, and goes out after the interval.
func (s *Store) OutboxSent(ctx context.Context, claim OutboxClaim, interval time.Duration) error {
	return s.changeOutbox(ctx, func(tx *Tx) error {
		const held = ` AND address = (SELECT address FROM alert_recipients WHERE address = $1 AND claim = $2::uuid)`
		var batch pgx.Batch
		batch.Queue(`DELETE FROM alert_outbox WHERE taken = count`+held, claim.Address, claim.Token)
		batch.Queue(`UPDATE alert_outbox SET count = count - taken, taken = 0, first_at = last_at WHERE taken > 0`+held,
			claim.Address, claim.Token)
		return errors.Join(
			while("mark alerts sent", tx.db.SendBatch(ctx, &batch).Close()),
			tx.releaseOutbox(ctx, claim, 0, interval))
	})
}

// OutboxFailed leaves everything due, to be tried again after the wait.
func (s *Store) OutboxFailed(ctx context.Context, claim OutboxClaim, wait time.Duration) error {
	return s.changeOutbox(ctx, func(tx *Tx) error { return tx.releaseOutbox(ctx, claim, claim.Failures+1, wait) })
}

func (tx *Tx) releaseOutbox(ctx context.Context, claim OutboxClaim, failures int, wait time.Duration) error {
	return perform(ctx, tx.db, "release a message's claim", `
		UPDATE alert_recipients
		SET claim = NULL, failures = $3, next_at = relay_now() + $4::interval,
			owed = EXISTS (SELECT FROM alert_outbox WHERE address = $1)
		WHERE address = $1 AND claim = $2::uuid`, claim.Address, claim.Token, failures, wait)
}

// maxSamples is how many event ids a message gives for one entry.
const maxSamples = 3

// OutboxEntry is all the alerts of one cause about one thing that are due to a recipient.
type OutboxEntry struct {
	Cause      AlertCause
	Mode       tenants.Mode // empty when it concerns both
	Tenant     tenants.Ref
	Webhook    tenants.WebhookRef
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

// takeOutbox notes how much the claimed message reports, and reads its entries:
// the largest of each cause and mode in turn, so that a flood of one hides no other.
func (tx *Tx) takeOutbox(ctx context.Context, claim OutboxClaim, request OutboxRequest) ([]OutboxEntry, error) {
	// An address that a tenant has replaced must hear no more. One that has left
	// RELAY_ALERT_TO gets a try, because this replica's settings may be the older.
	operator := claim.Failures == 0 && !strings.HasPrefix(claim.Address, ChannelAddress) ||
		slices.Contains(request.Operators, claim.Address)
	if err := perform(ctx, tx.db, "drop alerts for a former recipient", `
		DELETE FROM alert_outbox o WHERE address = $1 AND NOT (operator AND $2) AND NOT EXISTS (
			SELECT FROM webhooks w JOIN tenants t ON t.ref = w.tenant
			WHERE w.ref = o.webhook AND t.alert_email = $1 AND t.deleted_at IS NULL)`,
		claim.Address, operator); err != nil {
		return nil, err
	}
	return many(ctx, tx.db, "read the outbox", pgx.RowToStructByPos[OutboxEntry], `
		WITH taken AS (
			UPDATE alert_outbox SET taken = count WHERE address = $1 RETURNING *
		), shown AS (
			SELECT *, row_number() OVER (kind ORDER BY count DESC, tenant, webhook, account) AS rank,
			       count(*) OVER kind AS entries, (sum(count) OVER kind)::bigint AS total
			FROM taken WINDOW kind AS (PARTITION BY cause, mode)
			ORDER BY rank, mode, cause LIMIT $2
		)
		SELECT s.cause, s.mode, s.tenant, s.webhook,
		       coalesce(t.id, ''), coalesce(t.name, ''), coalesce(w.id, ''), coalesce(w.url, ''),
		       s.account, s.count, array_remove(s.samples, NULL), s.detail, s.first_at, s.last_at, s.entries, s.total
		FROM shown s
		LEFT JOIN webhooks w ON w.ref = s.webhook
		LEFT JOIN tenants t ON t.ref = coalesce(w.tenant, s.tenant)
		ORDER BY s.rank`, claim.Address, request.Entries)
}
