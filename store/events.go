package store

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
)

// Feed is rows that a reader follows by seq.
type Feed string

// The feeds.
const (
	EventFeed    Feed = "events"
	LedgerFeed   Feed = "ledger"
	RawEventFeed Feed = "raw events"
)

func (f Feed) table() string {
	if f == LedgerFeed {
		return "ledger"
	}
	return "events"
}

// FeedMark names a feed's row in a way that a restored database cannot mistake for another.
type FeedMark struct {
	ID         string
	ReceivedAt time.Time
}

// FeedPage asks for the rows after a seq.
type FeedPage struct {
	Scope    tenants.Scope
	AfterSeq int64
	Limit    int
	MaxBytes int // a page of events ends with the one that brings their data to this size; 0 is no limit

	// For the event feed alone. Zero values do not narrow it.
	Types      tenants.Filter
	ThroughSeq int64
}

// FeedRow is an item of a feed with its mark.
type FeedRow[T any] struct {
	Mark FeedMark
	Item T
}

// ofScope selects the rows of the scope ($1, $2).
const ofScope = `tenant = $1 AND mode = $2`

// SampleOrigin stands in stripe_event_id for a sample, which was sent to one webhook on request.
const SampleOrigin = "sample"

const (
	notATest = `type <> '` + string(event.NotificationTest) + `'
		AND stripe_event_id IS DISTINCT FROM '` + SampleOrigin + `'`
	inFeed       = `raw IS NULL AND ` + notATest
	selectEvents = `SELECT received_at, id, type, created_at, data FROM events e WHERE `
	feedPage     = ofScope + ` AND seq > $3 ORDER BY seq LIMIT $4`
)

func scanFeedEvent(row pgx.CollectableRow) (r FeedRow[event.Event], err error) {
	err = row.Scan(&r.Mark.ReceivedAt, &r.Item.ID, &r.Item.Type, &r.Item.CreatedAt, (*EventData)(&r.Item.Data))
	r.Mark.ID = r.Item.ID
	return r, err
}

// FeedEvents reads a page of the event feed.
func (q Queries) FeedEvents(ctx context.Context, p FeedPage) ([]FeedRow[event.Event], error) {
	maxBytes, size, count := cmp.Or(p.MaxBytes, math.MaxInt32), 0, 0
	// Packed data is never twice its true size, so the database can hold back most of what would not fit.
	rows, err := queryByIndex(ctx, q.db, "read the event feed", func(
		row pgx.CollectableRow,
	) (r FeedRow[event.Event], err error) {
		if size < maxBytes {
			r, err = scanFeedEvent(row)
			size, count = size+len(r.Item.Data), count+1
		}
		return r, err
	}, `SELECT received_at, id, type, created_at, data FROM (
			SELECT *, sum(octet_length(data)) OVER (ROWS UNBOUNDED PRECEDING) - octet_length(data) AS bytes_before
			FROM (`+selectEvents+inFeed+` AND seq <= $6 AND type LIKE ANY ($7) AND `+feedPage+`) page) sized
		WHERE bytes_before < 2 * $5::bigint`, p.Scope.Tenant, p.Scope.Mode, p.AfterSeq, p.Limit, maxBytes,
		cmp.Or(p.ThroughSeq, Newest.Seq), likePatterns(p.Types))
	return rows[:min(count, len(rows))], err
}

var toLike = strings.NewReplacer("*", "%", "_", `\_`)

func likePatterns(types tenants.Filter) []string {
	if len(types) == 0 {
		return []string{"%"}
	}
	return column(types, func(pattern *string) string { return toLike.Replace(*pattern) })
}

// FeedStretch is the end of some events that follow one another in a feed.
type FeedStretch struct {
	FeedMark
	Seq    int64
	Length int
}

// FeedStretch finds the last of the next events, up to a length. With none, the error is ErrNotFound.
func (q Queries) FeedStretch(ctx context.Context, p FeedPage, length int) (FeedStretch, error) {
	return first(queryByIndex(ctx, q.db, "look ahead in the event feed", pgx.RowToStructByPos[FeedStretch], `
		SELECT id, received_at, seq, count(*) OVER ()
		FROM (SELECT id, received_at, seq FROM events WHERE `+inFeed+` AND `+feedPage+`) stretch
		ORDER BY seq DESC LIMIT 1`, p.Scope.Tenant, p.Scope.Mode, p.AfterSeq, length))
}

// EventByID reads an event that is in view.
func (q Queries) EventByID(ctx context.Context, view View, id string) (event.Event, error) {
	row, err := one(ctx, q.db, "read the event", scanFeedEvent,
		selectEvents+`raw IS NULL AND `+byID("e"), view.Tenant, view.Mode, id)
	return row.Item, err
}

// byID finds the row with the id $3 if it is in view.
func byID(table string) string {
	return table + `.id = $3 AND ` + filterToView(table)
}

// SeqOfMark finds the row that a mark was taken from.
func (q Queries) SeqOfMark(ctx context.Context, feed Feed, scope tenants.Scope, mark FeedMark) (int64, error) {
	return one(ctx, q.db, "find the cursor's row", pgx.RowTo[int64],
		`SELECT seq FROM `+feed.table()+` f WHERE `+byID("f")+` AND received_at = $4`,
		scope.Tenant, scope.Mode, mark.ID, mark.ReceivedAt)
}

// LastMark gives the mark of a feed's last row.
func (q Queries) LastMark(ctx context.Context, feed Feed, scope tenants.Scope) (FeedMark, error) {
	where := ofScope
	if feed == EventFeed {
		where += ` AND ` + inFeed
	}
	return first(queryByIndex(ctx, q.db, "find the feed's end", pgx.RowToStructByPos[FeedMark],
		`SELECT id, received_at FROM `+feed.table()+` WHERE `+where+` ORDER BY seq DESC LIMIT 1`,
		scope.Tenant, scope.Mode))
}

// SeqOfPurgedMark gives the seq of the last event that retention took from a feed, if the mark is that event's.
func (q Queries) SeqOfPurgedMark(ctx context.Context, scope tenants.Scope, mark FeedMark) (int64, error) {
	return one(ctx, q.db, "read what was purged", pgx.RowTo[int64], `
		SELECT purged_seq FROM feeds
		WHERE tenant = $1 AND mode = $2 AND coalesce(purged_id, $3) = $3 AND purged_through = $4`,
		scope.Tenant, scope.Mode, mark.ID, mark.ReceivedAt)
}

// NoteFeedRead records that a tenant reads its feed. It writes at most once an hour.
func (q Queries) NoteFeedRead(ctx context.Context, scope tenants.Scope) error {
	return perform(ctx, q.db, "note that the feed is read", `
		INSERT INTO feeds (tenant, mode, read_at) SELECT $1::integer, $2::relay_mode, relay_now()
		WHERE NOT EXISTS (SELECT FROM feeds
			WHERE tenant = $1 AND mode = $2 AND read_at > relay_now() - interval '1 hour')
		ON CONFLICT (tenant, mode) DO UPDATE SET read_at = excluded.read_at`, scope.Tenant, scope.Mode)
}

// LastSeqs gives the seq of each scope's last event, or 0. The ledger grows only with an event.
func (q Queries) LastSeqs(ctx context.Context, scopes []tenants.Scope) ([]int64, error) {
	return queryByIndex(ctx, q.db, "find the feeds' ends", pgx.RowTo[int64], `
		SELECT coalesce((SELECT seq FROM events WHERE (tenant, mode) = (s.tenant, s.mode) ORDER BY seq DESC LIMIT 1), 0)
		FROM unnest($1::integer[], $2::text[]::relay_mode[]) WITH ORDINALITY s (tenant, mode, n) ORDER BY s.n`,
		column(scopes, func(s *tenants.Scope) tenants.Ref { return s.Tenant }),
		column(scopes, func(s *tenants.Scope) tenants.Mode { return s.Mode }))
}

// LastSeq is LastSeqs for one scope.
func (q Queries) LastSeq(ctx context.Context, scope tenants.Scope) (int64, error) {
	return first(q.LastSeqs(ctx, []tenants.Scope{scope}))
}

// Period is a stretch of time that includes both ends. A nil end is open.
type Period struct{ Since, Until *time.Time }

// inPeriod is the condition that created_at is within @since and @until.
const inPeriod = `created_at BETWEEN coalesce(@since::timestamptz, '-infinity')
	AND coalesce(@until::timestamptz, 'infinity')`

// EventScan asks for a chunk of a scope's events, after one seq and through another.
type EventScan struct {
	Scope          tenants.Scope
	After, Through int64
	Period         Period // by created_at
	// Unreceived leaves out an event that was delivered to, or dismissed by, the last webhook that it was due to.
	Unreceived bool
	Limit      int
}

// StoredOffer is a stored event, as the rule for what is due sees it.
type StoredOffer struct {
	Seq int64
	tenants.Offer
}

// skipPerOffer is how many events outside its period a chunk may read for each one that it may give.
// Seq does not follow created_at, nor even received_at once a clock has jumped, so all of them are read.
const skipPerOffer = 20

// unreceived counts Stripe's body and the catalog's event that was made from it as one event.
const unreceived = `coalesce((
	SELECT (array_agg(d.status NOT IN ('delivered', 'dismissed') ORDER BY k.deleted_at DESC))[1]
	FROM unnest(e.seq || CASE WHEN e.raw IS NULL
			THEN ARRAY(SELECT seq FROM events
				WHERE raw IS NOT NULL AND stripe_event_id = e.stripe_event_id AND tenant = e.tenant)
			ELSE ARRAY(SELECT seq FROM events
				WHERE id = (SELECT event_id FROM upstream_events WHERE id = e.stripe_event_id))
		END) seq,
		LATERAL (SELECT ref AS webhook, seq, deleted_at FROM webhooks WHERE tenant = e.tenant AND mode = @mode) k,
		LATERAL (SELECT status FROM deliveries WHERE ` + hasKey + ` LIMIT 1) d), true)`

// Offers reads a chunk of the events that a replay or backfill may send, and gives the seq to go on after.
func (q Queries) Offers(ctx context.Context, scan EventScan) (offers []StoredOffer, reached int64, err error) {
	wanted, toRead := notATest+` AND `+inPeriod, scan.Limit*skipPerOffer
	if scan.Unreceived {
		wanted, toRead = wanted+` AND `+unreceived, scan.Limit
	}
	type row struct {
		Seq, Read  int64
		Wanted     bool
		Type       event.Type
		Created    time.Time
		FromStripe bool
		Raw        tenants.RawEvents
	}
	rows, err := queryByIndex(ctx, q.db, "select events", pgx.RowToStructByPos[row], `
		SELECT * FROM (
			SELECT seq, row_number() OVER () AS n, `+wanted+` AS wanted,
				type, created_at, stripe_event_id IS NOT NULL, coalesce(raw, '')
			FROM (SELECT seq, tenant, type, created_at, stripe_event_id, raw FROM events
			      WHERE tenant = @tenant AND mode = @mode AND seq > @after AND seq <= @through
			      ORDER BY seq LIMIT @to_read) e
		) read WHERE wanted OR n = @to_read LIMIT @limit`, pgx.StrictNamedArgs{
		"tenant": scan.Scope.Tenant, "mode": scan.Scope.Mode, "after": scan.After, "through": scan.Through,
		"since": scan.Period.Since, "until": scan.Period.Until, "to_read": toRead, "limit": scan.Limit,
	})
	reached = scan.Through
	for i, r := range rows {
		if r.Wanted {
			offer := tenants.Offer{
				Source: tenants.SourceOf(r.FromStripe, r.Raw), Mode: scan.Scope.Mode, Type: r.Type, Created: r.Created,
			}
			offers = append(offers, StoredOffer{r.Seq, offer})
		}
		if i+1 == scan.Limit || r.Read == int64(toRead) {
			reached = r.Seq
		}
	}
	return offers, reached, err
}

// EventTypeRow is one of the platform's own event types. Schema and Example are JSON, or nil.
type EventTypeRow struct {
	Name        string
	Description string
	Schema      []byte
	Example     []byte
}

const selectEventTypes = `SELECT name, description, schema, example FROM event_types `

// EventTypes lists the platform's own event types by name.
func (q Queries) EventTypes(ctx context.Context) ([]EventTypeRow, error) {
	return many(ctx, q.db, "list event types", pgx.RowToStructByPos[EventTypeRow], selectEventTypes+`ORDER BY name`)
}

// EventTypeNames lists the names of the platform's own event types.
func (q Queries) EventTypeNames(ctx context.Context) ([]string, error) {
	return many(ctx, q.db, "list event types", pgx.RowTo[string], `SELECT name FROM event_types`)
}

// EventTypeByName reads one of the platform's own event types.
func (q Queries) EventTypeByName(ctx context.Context, name string) (EventTypeRow, error) {
	return one(ctx, q.db, "read the event type", pgx.RowToStructByPos[EventTypeRow],
		selectEventTypes+`WHERE name = $1`, name)
}

// SaveEventType creates or replaces one of the platform's own event types.
func (tx *Tx) SaveEventType(ctx context.Context, t EventTypeRow) error {
	return perform(ctx, tx.db, "save the event type", `
		INSERT INTO event_types (name, description, schema, example) VALUES ($1, $2, $3, $4)
		ON CONFLICT (name) DO UPDATE SET description = $2, schema = $3, example = $4`,
		t.Name, t.Description, t.Schema, t.Example)
}

// DeleteEventType removes one of the platform's own event types. Its events stay.
func (tx *Tx) DeleteEventType(ctx context.Context, name string) error {
	_, err := one(ctx, tx.db, "delete the event type", pgx.RowTo[string],
		`DELETE FROM event_types WHERE name = $1 RETURNING name`, name)
	return err
}
