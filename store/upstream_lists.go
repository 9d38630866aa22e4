package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
)

// UpstreamRow is an upstream event, without its body, and where it is filed.
type UpstreamRow struct {
	model.UpstreamEvent
	Seq    int64
	Tenant tenants.Ref
}

const selectUpstream = `SELECT u.seq, coalesce(u.tenant, 0), u.id, u.type, u.mode, u.account,
	coalesce((SELECT id FROM tenants WHERE ref = u.tenant), ''), u.status, u.reason,
	CASE WHEN u.status = 'unrouted' THEN coalesce(u.waits_for, '') ELSE '' END, coalesce(u.event_id, ''),
	u.created_at, u.received_at, u.dismissed_at, coalesce(u.dismissed_by, '')
	FROM upstream_events u WHERE `

func scanUpstream(row pgx.CollectableRow) (u UpstreamRow, err error) {
	var (
		dismissedAt *time.Time
		dismissedBy string
	)
	err = row.Scan(&u.Seq, &u.Tenant, &u.ID, &u.Type, &u.Mode, &u.Account, &u.TenantID, &u.Status, &u.Reason,
		&u.WaitsFor, &u.EventID, &u.CreatedAt, &u.ReceivedAt, &dismissedAt, &dismissedBy)
	if u.Status == model.UpstreamDismissed && dismissedAt != nil {
		u.Dismissed = &model.Dismissal{At: *dismissedAt, Operator: true, By: dismissedBy}
	}
	return u, err
}

// UpstreamByID reads an upstream event by Stripe's id.
func (q Queries) UpstreamByID(ctx context.Context, id string) (UpstreamRow, error) {
	return one(ctx, q.db, "read the upstream event", scanUpstream, selectUpstream+`u.id = $1`, id)
}

// UpstreamStatuses gives the status of each of the upstream events, in no order.
func (q Queries) UpstreamStatuses(ctx context.Context, ids []string) ([]model.UpstreamStatus, error) {
	return queryByIndex(ctx, q.db, "read the upstream events' statuses", pgx.RowTo[model.UpstreamStatus],
		`SELECT status FROM upstream_events WHERE id = ANY ($1)`, ids)
}

// UpstreamFilter selects upstream events. An empty field selects all.
type UpstreamFilter struct {
	View
	Status       model.UpstreamStatus
	Account      string     // that it names, waits for or belongs to
	Type         string     // a name, or a prefix and "*"
	Since, Until *time.Time // of arrival, both included
}

// ofAccount is the condition that an upstream event u names @account, waits for it, or was routed by a link with it.
const ofAccount = namedAccount + ` = @account OR u.account = '' AND EXISTS (
	SELECT FROM links l WHERE l.account = @account AND l.tenant = u.tenant
		AND (l.id = u.link OR u.link IS NULL AND NOT l.mixed AND l.listed_from IS DISTINCT FROM 0))`

// matchesUpstream is an UpstreamFilter's condition on u. The CASE hides it from the choice of index.
const matchesUpstream = `CASE WHEN @tenant::integer IN (0, u.tenant) AND @mode::relay_mode IN ('', u.mode)
	AND @status::text IN ('', u.status)
	AND (@account::text = '' OR ` + ofAccount + `)
	AND (u.type = @type OR @wild AND starts_with(u.type, @type))
	AND coalesce(u.received_at >= @since, true) AND coalesce(u.received_at <= @until, true) THEN true END`

func (f UpstreamFilter) args(seq int64, limit int) pgx.NamedArgs {
	prefix, wild := strings.CutSuffix(f.Type, "*")
	return pgx.NamedArgs{
		"tenant": f.Tenant, "mode": f.Mode, "status": f.Status, "account": f.Account,
		"type": prefix, "wild": wild || prefix == "",
		"since": f.Since, "until": f.Until, "seq": seq, "limit": limit,
	}
}

// forReview is the condition of the index upstream_events_for_review.
const forReview = `array_position('{unrouted,untranslatable}', status) > 0`

// newestSeqs selects at least the seqs of a page of the filter's events, by an index that holds few others.
func (f UpstreamFilter) newestSeqs() string {
	newest := func(column, value, where, limit string) string {
		return `(SELECT u.seq FROM upstream_events u WHERE ` + column + ` = ANY (ARRAY[` + value + `]) AND ` + where +
			` AND u.seq < @seq AND ` + matchesUpstream + `
				ORDER BY ` + column + ` DESC, u.seq DESC LIMIT ` + limit + `)`
	}
	switch common := f.Status == "" || f.Status == model.Routed; {
	case f.Account != "" && (common || f.Status == model.Ignored):
		const ofLinks = ` page WHERE k.account = @account`
		unlisted := `u.mode = m AND u.seq < coalesce(k.listed_from, @seq)`
		return newest(namedAccount, `@account::text`, `u.tenant IS NULL AND `+namedAccount+` IS NOT NULL`, `@limit`) +
			` UNION SELECT seq FROM links k, LATERAL ` + newest(`u.link`, `k.id`, `u.link IS NOT NULL`, `@limit`) +
			ofLinks +
			` UNION SELECT seq FROM links k, ` + bothModes + ` m, LATERAL ` +
			newest(`coalesce(u.tenant, 0)`, `k.tenant`, unlisted, `@limit`) + ofLinks
	case f.Mode != "" && (f.Status == model.Unrouted || f.Status == model.Untranslatable):
		return newest(`u.mode`, `@mode::relay_mode`, forReview+` AND u.status = @status`, `@limit`)
	case !common && (f.Status != model.Ignored || f.Tenant == 0):
		return newest(`u.status`, `@status::text`, `u.status <> 'routed'`, `@limit`)
	case f.View == View{} && f.Status == "":
		return `SELECT u.seq FROM upstream_events u WHERE u.seq < @seq AND ` + matchesUpstream + `
			ORDER BY u.seq DESC LIMIT @limit`
	}
	// A merge over tenants and modes. Only those whose newest event makes the page can add to it.
	return `SELECT page.seq FROM (
			SELECT s.* FROM (SELECT ref FROM tenants WHERE @tenant = 0
				UNION ALL SELECT @tenant WHERE @tenant <> 0 OR @status = '') t,
				` + bothModes + ` mode, LATERAL (SELECT t.ref, mode WHERE @mode::relay_mode IN ('', mode)) s,
				LATERAL ` + newest(`coalesce(u.tenant, 0)`, `s.ref`, `u.mode = s.mode`, `1`) + ` head
			ORDER BY head.seq DESC LIMIT @limit) s,
		LATERAL ` + newest(`coalesce(u.tenant, 0)`, `s.ref`, `u.mode = s.mode`, `@limit`) + ` page`
}

// UpstreamEvents lists upstream events, newest first, by seq.
func (q Queries) UpstreamEvents(ctx context.Context, f UpstreamFilter, page Page) ([]UpstreamRow, error) {
	return queryByIndex(ctx, q.db, "list upstream events", scanUpstream,
		selectUpstream+`u.seq = ANY (ARRAY(SELECT seq FROM (`+f.newestSeqs()+`) found ORDER BY seq DESC LIMIT @limit))
		ORDER BY u.seq + 0 DESC`,
		f.args(page.After.Seq, page.Limit))
}

// UpstreamRef names an upstream event.
type UpstreamRef struct {
	Seq int64
	ID  string
}

// UpstreamRefs gives, oldest first, a chunk of the filter's events after a
// seq. The filter needs a status other than routed.
func (q Queries) UpstreamRefs(ctx context.Context, f UpstreamFilter, after int64, limit int) ([]UpstreamRef, error) {
	return queryByIndex(ctx, q.db, "select upstream events", pgx.RowToStructByPos[UpstreamRef], `
		SELECT u.seq, u.id FROM upstream_events u
		WHERE u.status = ANY (ARRAY[@status::text]) AND u.status <> 'routed' AND u.seq > @seq AND `+matchesUpstream+`
		ORDER BY u.status, u.seq LIMIT @limit`, f.args(after, limit))
}

// UpstreamAfter gives, oldest first, a chunk of all upstream events after a seq.
func (q Queries) UpstreamAfter(ctx context.Context, after int64, limit int) ([]UpstreamRow, error) {
	return queryByIndex(ctx, q.db, "select upstream events", scanUpstream,
		selectUpstream+`u.seq > $1 ORDER BY u.seq LIMIT $2`, after, limit)
}

// UnroutedByAccount counts the unrouted events that wait for each account, the
// largest group first. An empty mode is both.
func (q Queries) UnroutedByAccount(ctx context.Context, mode tenants.Mode, limit int) ([]model.UnroutedGroup, error) {
	return many(ctx, q.db, "count unrouted events", pgx.RowToStructByPos[model.UnroutedGroup], `
		SELECT CASE WHEN awaits_link THEN waits_for ELSE '' END, mode, count(*), min(received_at), max(received_at)
		FROM upstream_events
		WHERE `+forReview+` AND status = 'unrouted'
			AND mode = ANY (`+modesAsked+`)
		GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT $2`, mode, limit)
}
