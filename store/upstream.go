package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
)

// UpstreamState is what became of an upstream event.
type UpstreamState struct {
	Status model.UpstreamStatus
	Reason string
	Tenant tenants.Ref
}

const deletedSuffix = " is deleted"

// DeletedTenantReason is why an event is ignored whose account's tenant is deleted. It is a stored format.
func DeletedTenantReason(tenantID string) string { return "tenant " + tenantID + deletedSuffix }

// ForDeletedTenant reports whether that is an event's reason.
func ForDeletedTenant(reason string) bool { return strings.HasSuffix(reason, deletedSuffix) }

// ErasedUpstream is the state of an event of which only a tombstone is left.
var ErasedUpstream = UpstreamState{Status: model.Ignored, Reason: "it was erased with its tenant"}

// StoredUpstream is what a batch reads of an upstream event that is stored already.
type StoredUpstream struct {
	UpstreamState
	Seq        int64
	Link       LinkRef
	AwaitsLink bool
	Planned    bool // the batch has routed it already
}

// queueReadUpstream reads rows and tombstones in one statement, so that an erasure cannot come between.
func queueReadUpstream(batch *pgx.Batch, ids []string, into map[string]StoredUpstream) {
	var (
		id string
		u  StoredUpstream
	)
	batch.Queue(`SELECT id, status, reason, coalesce(tenant, 0), seq, coalesce(link, 0), awaits_link
		FROM upstream_events WHERE id = ANY ($1)
		UNION ALL SELECT id, $2, $3, 0, 0, 0, false FROM erased_events WHERE id = ANY ($1)`,
		ids, ErasedUpstream.Status, ErasedUpstream.Reason).
		Query(eachRow(func() { into[id] = u }, &id, &u.Status, &u.Reason, &u.Tenant, &u.Seq, &u.Link, &u.AwaitsLink))
}

// neverArrived is the condition that the relay has neither stored nor erased the event with the id listed.id.
const neverArrived = `NOT EXISTS (SELECT FROM upstream_events u WHERE u.id = listed.id)
	AND NOT EXISTS (SELECT FROM erased_events e WHERE e.id = listed.id)`

// namedAccount is the first column of the index upstream_events_without_tenant, for an event named u.
const namedAccount = `coalesce(nullif(u.account, ''), u.waits_for)`

// NewUpstream is an upstream event to store.
type NewUpstream struct {
	UpstreamState
	Seq        int64
	Link       LinkRef
	ID         string
	Type       string
	Account    string
	Mode       tenants.Mode
	Created    time.Time
	Body       []byte // from SealBody
	WaitsFor   string
	AwaitsLink bool // WaitsFor is an account
	EventID    string
	Connection ConnectionRef
	Terms      []string // what FindUpstream finds it by
}

// MadeEvent reports whether an event of its own leads to it, so that a search needs no terms.
func (u *NewUpstream) MadeEvent() bool { return u.EventID != "" && u.Reason == "" }

// upstreamStateColumns reads the parameters that upstreamStateArgs gives.
const upstreamStateColumns = `unnest($1::bigint[]) AS seq, unnest($2::text[]) AS status, unnest($3::text[]) AS reason,
	nullif(unnest($4::integer[]), 0) AS tenant, nullif(unnest($5::text[]), '') AS waits_for,
	unnest($6::boolean[]) AS awaits_link, nullif(unnest($7::text[]), '') AS event_id,
	nullif(unnest($8::text[]), '')::bigint[] AS search_keys, nullif(unnest($9::integer[]), 0) AS link`

func upstreamStateArgs(rows []NewUpstream) []any {
	return []any{
		column(rows, func(r *NewUpstream) int64 { return r.Seq }),
		column(rows, func(r *NewUpstream) string { return string(r.Status) }),
		column(rows, func(r *NewUpstream) string { return r.Reason }),
		column(rows, func(r *NewUpstream) int32 { return int32(r.Tenant) }),
		column(rows, func(r *NewUpstream) string { return r.WaitsFor }),
		column(rows, func(r *NewUpstream) bool { return r.AwaitsLink }),
		column(rows, func(r *NewUpstream) string { return r.EventID }),
		column(rows, func(r *NewUpstream) string { return searchKeys(r.Terms...) }),
		column(rows, func(r *NewUpstream) int32 { return int32(r.Link) }),
	}
}

func queueNewUpstream(batch *pgx.Batch, now time.Time, rows []NewUpstream) {
	batch.Queue(`INSERT INTO upstream_events (seq, status, reason, tenant, waits_for, awaits_link, event_id,
			search_keys, link, received_at, id, created_at, type, mode, account, body, connection)
		SELECT `+upstreamStateColumns+`, $10, unnest($11::text[]), unnest($12::timestamptz[]), unnest($13::text[]),
			unnest($14::text[]::relay_mode[]), unnest($15::text[]), unnest($16::bytea[]),
			nullif(unnest($17::integer[]), 0)`,
		append(upstreamStateArgs(rows),
			now,
			column(rows, func(r *NewUpstream) string { return r.ID }),
			column(rows, func(r *NewUpstream) time.Time { return r.Created }),
			column(rows, func(r *NewUpstream) string { return r.Type }),
			column(rows, func(r *NewUpstream) string { return string(r.Mode) }),
			column(rows, func(r *NewUpstream) string { return r.Account }),
			column(rows, func(r *NewUpstream) []byte { return r.Body }),
			column(rows, func(r *NewUpstream) int32 { return int32(r.Connection) }))...)
}

func queueRerouted(batch *pgx.Batch, _ time.Time, rows []NewUpstream) {
	batch.Queue(`UPDATE upstream_events u
		SET (status, reason, tenant, waits_for, awaits_link, event_id, search_keys, link) =
		    (n.status, n.reason, n.tenant, n.waits_for, n.awaits_link, n.event_id, n.search_keys, n.link),
		    alerted = u.alerted AND (u.status, u.reason) = (n.status, n.reason)
		FROM (SELECT `+upstreamStateColumns+`) n WHERE u.seq = ANY ($1) AND u.seq = n.seq`, upstreamStateArgs(rows)...)
}

// DismissUpstream takes those of the upstream events that still wait off the list, and counts them.
func (tx *Tx) DismissUpstream(ctx context.Context, by string, ids ...string) (int, error) {
	return first(queryByIndex(ctx, tx.db, "dismiss upstream events", pgx.RowTo[int], `
		WITH dismissed AS (
			UPDATE upstream_events
			SET status = 'dismissed', awaits_link = false, dismissed_at = relay_now(), dismissed_by = $2
			WHERE id = ANY ($1) AND CASE WHEN status IN ('unrouted', 'untranslatable', 'pending') THEN true END
			RETURNING seq
		), ended AS (DELETE FROM upstream_waits WHERE seq IN (SELECT seq FROM dismissed))
		SELECT count(*) FROM dismissed`, ids, by))
}

// SealBody compresses and encrypts what Stripe sent, which holds client secrets and personal data.
func (q Queries) SealBody(stripeID string, body []byte) []byte {
	return q.ring.Seal(pack(body), stripeID)
}

// StoredBody is what Stripe sent, with what it was filed under.
type StoredBody struct {
	ID, Type, Account string
	Mode              tenants.Mode
	Created, Received time.Time
	Tenant            tenants.Ref
	Body              []byte
	Unreadable        error `db:"-"` // why there is no Body
}

// maxStoredBytes bounds the bodies that one call of StoredBodies opens, beyond the first.
const maxStoredBytes = 8 << 20

// StoredBodies reads upstream events with their bodies, in the order given, leaving out any
// that is gone. If the bodies are large it stops early, and gives the ids that are left.
func (q Queries) StoredBodies(ctx context.Context, ids []string) (bodies []StoredBody, left []string, err error) {
	var size int
	rows, err := queryByIndex(ctx, q.db, "read Stripe's bodies", pgx.RowToStructByPos[StoredBody], `
		SELECT id, type, account, mode, created_at, received_at, coalesce(tenant, 0),
			CASE WHEN bytes_before < $2 THEN body END
		FROM (SELECT u.*, n, sum(length(u.body)) OVER (ORDER BY n) - length(u.body) AS bytes_before
		      FROM unnest($1::text[]) WITH ORDINALITY given (id, n),
		           LATERAL (SELECT * FROM upstream_events WHERE id = given.id LIMIT 1) u) found
		ORDER BY n`, ids, maxStoredBytes)
	for _, row := range rows {
		if row.Body == nil || size >= maxStoredBytes {
			left = append(left, row.ID)
			continue
		}
		row.Body, row.Unreadable = q.openBody(row.ID, row.Body)
		bodies, size = append(bodies, row), size+len(row.Body)
	}
	return bodies, left, err
}

// StoredBody reads one upstream event with its body.
func (q Queries) StoredBody(ctx context.Context, stripeID string) (StoredBody, error) {
	bodies, _, err := q.StoredBodies(ctx, []string{stripeID})
	stored, err := first(bodies, err)
	if err != nil {
		return stored, err
	}
	return stored, while("open "+stripeID, stored.Unreadable)
}

func (q Queries) openBody(stripeID string, sealed []byte) ([]byte, error) {
	packed, err := q.ring.Open(sealed, stripeID)
	if err != nil {
		return nil, err
	}
	return unpack(packed)
}
