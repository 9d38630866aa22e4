package store

import (
	"bytes"
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/internal/ident"
	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
)

// A raw event is a row of events that stands for Stripe's own body, so that it
// has deliveries like any other. The body itself stays in upstream_events.
//
// Ingest makes the row if the tenant's grant covers the body. For what came
// before the grant, AddRawEvents makes it later, at the seq after the upstream
// event's, which is kept free for that.

// rawData is the data of every raw event.
var rawData = []byte("{}")

// RawEventID derives the id under which a tenant is sent a Stripe event's body.
func RawEventID(stripeID string, created time.Time, tenant *tenants.Tenant) string {
	return ident.Event(created, "raw", stripeID, tenant.ID)
}

// AddRaw adds the raw event of a Stripe event that has just become a tenant's, if the tenant's grant covers it.
// The event has Stripe's id, type and time, and the body as its data. The account is the one in the envelope.
func (w *Writes) AddRaw(route *Route, mode tenants.Mode, account string, e event.Event) {
	source, stripeID := RawSource(account), e.ID
	if route.Tenant.RawEvents.Covers(source) && HasRawForm(string(e.Type)) {
		raw := event.Event{
			ID: RawEventID(stripeID, e.CreatedAt, route.Tenant), Type: e.Type, CreatedAt: e.CreatedAt,
			Data: bytes.Clone(e.Data),
		}
		w.AddEvent(route, NewEvent{Event: &raw, Scope: route.Scope(mode), Source: source, StripeEventID: stripeID}, 0)
	}
}

// HasRawForm reports whether Stripe's libraries can read a body of this type. They cannot read a thin event.
func HasRawForm(stripeType string) bool {
	return !strings.HasPrefix(stripeType, "v1.") && !strings.HasPrefix(stripeType, "v2.")
}

// RawSource says what kind of body a Stripe event has, by the account in its envelope.
func RawSource(account string) tenants.Source {
	if account == "" {
		return tenants.RawOfPlatform
	}
	return tenants.RawOfAccount
}

// rawColumn gives a source's value of events.raw, with "" for null.
func rawColumn(source tenants.Source) string {
	switch source {
	case tenants.RawOfAccount:
		return string(tenants.RawAccount)
	case tenants.RawOfPlatform:
		return string(tenants.RawAll)
	}
	return ""
}

// upstreamOfScope selects the upstream events of the scope ($1, $2) for
// ORDER BY coalesce(tenant, 0), seq: see indexesOnly.
const upstreamOfScope = `coalesce(tenant, 0) = ANY (ARRAY[$1::integer]) AND mode = $2`

// LastUpstreamSeq gives a seq through which AddRawEvents covers all of a scope's upstream events.
func (q Queries) LastUpstreamSeq(ctx context.Context, scope tenants.Scope) (int64, error) {
	return first(queryByIndex(ctx, q.db, "find the last upstream event", pgx.RowTo[int64], `
		SELECT coalesce((SELECT seq + 1 FROM upstream_events WHERE `+upstreamOfScope+`
			ORDER BY coalesce(tenant, 0) DESC, seq DESC LIMIT 1), 0)`, scope.Tenant, scope.Mode))
}

// RawRange is a stretch of a tenant's history: after one seq and through another,
// and created by Stripe between two times, both included. A nil time does not narrow it.
type RawRange struct {
	Mode           tenants.Mode
	After, Through int64
	Since, Until   *time.Time
}

// AddRawEvents makes the raw events that a range lacks, as far as the tenant's grant covers
// them. It looks at up to limit upstream events, and gives the seq through which none is lacking now.
func (tx *Tx) AddRawEvents(
	ctx context.Context, tenant *tenants.Tenant, r RawRange, limit int,
) (reached int64, err error) {
	if err := perform(ctx, tx.db, "wait for the purge", shareHistory); err != nil {
		return 0, err
	}
	type candidate struct {
		Seq               int64
		ID, Type, Account string
		Created           time.Time
		Wanted            bool
	}
	rows, err := queryByIndex(ctx, tx.db, "select upstream events", pgx.RowToStructByPos[candidate], `
		SELECT seq, id, type, account, created_at,
			coalesce(created_at >= $6, true) AND coalesce(created_at <= $7, true) AND NOT awaits_link
			AND (account = '' OR (SELECT tenant FROM accounts WHERE id = u.account) IS NOT DISTINCT FROM $1)
			AND (SELECT seq FROM events WHERE stripe_event_id = u.id AND tenant = $1 AND raw IS NOT NULL) IS NULL
		FROM upstream_events u WHERE `+upstreamOfScope+` AND seq >= $3 AND seq < $4
		ORDER BY coalesce(tenant, 0), seq LIMIT $5`,
		tenant.Ref, r.Mode, r.After, r.Through, limit, r.Since, r.Until)
	if err != nil {
		return 0, err
	}
	if reached = r.Through; len(rows) == limit {
		reached = rows[limit-1].Seq + 1
	}

	var stripeIDs, ids, grants []string
	for _, row := range rows {
		if source := RawSource(row.Account); row.Wanted && HasRawForm(row.Type) && tenant.RawEvents.Covers(source) {
			stripeIDs = append(stripeIDs, row.ID)
			ids = append(ids, RawEventID(row.ID, row.Created, tenant))
			grants = append(grants, rawColumn(source))
		}
	}
	if len(ids) == 0 {
		return reached, nil
	}
	err = perform(ctx, tx.db, "add raw events", `
		INSERT INTO events (seq, created_at, received_at, tenant, mode, id, type, stripe_event_id, raw, data)
		SELECT u.seq + 1, u.created_at, u.received_at, u.tenant, u.mode, n.id, u.type, u.id, n.raw, $5
		FROM unnest($2::text[], $3::text[], $4::text[]) n (stripe_id, id, raw),
			LATERAL (SELECT * FROM upstream_events WHERE id = n.stripe_id OFFSET 0) u
		WHERE u.tenant = $1 ON CONFLICT DO NOTHING`, tenant.Ref, stripeIDs, ids, grants, rawData)
	return reached, err
}

// FeedRawEvents reads a page of the raw events that a grant covers, with Stripe's
// bodies as their data. It ends with the body that brings them to maxBytes.
func (q Queries) FeedRawEvents(
	ctx context.Context, p FeedPage, grant tenants.RawEvents, maxBytes int,
) ([]FeedRow[event.Event], error) {
	var stripeIDs []string
	rows, err := queryByIndex(ctx, q.db, "read the raw feed", func(
		row pgx.CollectableRow,
	) (r FeedRow[event.Event], err error) {
		var stripeID string
		err = row.Scan(&r.Mark.ReceivedAt, &r.Item.ID, &r.Item.Type, &r.Item.CreatedAt,
			&stripeID, (*[]byte)(&r.Item.Data))
		r.Mark.ID, stripeIDs = r.Item.ID, append(stripeIDs, stripeID)
		return r, err
	}, `SELECT received_at, id, type, created_at, stripe_event_id, body FROM (
			SELECT *, sum(length(body)) OVER (ORDER BY seq) - length(body) AS bytes_before
			FROM (SELECT *, `+storedData+` AS body FROM events e WHERE `+ofScope+` AND seq > $3
			        AND CASE WHEN $5::text = 'all' THEN raw IS NOT NULL ELSE raw = $5 END
			      ORDER BY tenant, seq LIMIT $4) e) page
		WHERE bytes_before < 2 * $6::bigint ORDER BY seq`,
		p.Scope.Tenant, p.Scope.Mode, p.AfterSeq, p.Limit, grant, maxBytes)
	if err != nil {
		return nil, err
	}
	size := 0
	for i := range rows {
		if size >= maxBytes {
			return rows[:i], nil
		}
		if rows[i].Item.Data, err = q.openBody(stripeIDs[i], rows[i].Item.Data); err != nil {
			return nil, while("open "+stripeIDs[i], err)
		}
		size += len(rows[i].Item.Data)
	}
	return rows, nil
}
