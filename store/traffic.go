package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/work"
)

// AddTraffic adds counts of attempts to the tables behind the charts.
func (s *Store) AddTraffic(ctx context.Context, counts []work.Traffic) error {
	const rows = `unnest($1::integer[], $2::text[]::relay_mode[], $3::timestamptz[], $4::bigint[],
		$5::bigint[], $6::bigint[]) c (webhook, mode, period, delivered, failed, duration_ms)`
	const add = `DO UPDATE SET delivered = t.delivered + excluded.delivered, failed = t.failed + excluded.failed,
		duration_ms = t.duration_ms + excluded.duration_ms`
	args := []any{
		column(counts, func(c *work.Traffic) int32 { return int32(c.Webhook) }),
		column(counts, func(c *work.Traffic) string { return string(c.Mode) }),
		column(counts, func(c *work.Traffic) time.Time { return c.Period }),
		column(counts, func(c *work.Traffic) int { return c.Delivered }),
		column(counts, func(c *work.Traffic) int { return c.Failed }),
		column(counts, func(c *work.Traffic) int64 { return c.Duration.Milliseconds() }),
	}
	// Each in the order of its key, so that replicas cannot deadlock.
	return s.inHot(ctx, "count attempts", func(tx *hotTx) error {
		tx.next.Queue(`INSERT INTO webhook_traffic AS t (webhook, minutes, period, delivered, failed, duration_ms)
			SELECT webhook, minutes, date_bin(minutes * interval '1 minute', period, 'epoch'), sum(delivered),
				sum(failed), sum(duration_ms)
			FROM `+rows+`, (VALUES (5), (180)) lengths (minutes) GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
			ON CONFLICT (webhook, minutes, period) `+add, args...)
		tx.next.Queue(`INSERT INTO traffic AS t (mode, period, delivered, failed, duration_ms)
			SELECT mode, period, sum(delivered), sum(failed), sum(duration_ms) FROM `+rows+` GROUP BY 1, 2 ORDER BY 1, 2
			ON CONFLICT (mode, period) `+add, args...)
		return nil
	})
}

// TrimWebhookTraffic removes webhooks' counts from before a time, and their
// five-minute ones after two days. It reports whether more wait.
func (q Queries) TrimWebhookTraffic(ctx context.Context, before time.Time, limit int) (more bool, err error) {
	oldest := func(minutes, before string) string {
		return `DELETE FROM webhook_traffic WHERE minutes = ` + minutes + ` AND period <= (SELECT max(period) FROM (
			SELECT period FROM webhook_traffic WHERE minutes = ` + minutes + ` AND period < ` + before + `
			ORDER BY period LIMIT $2) oldest)`
	}
	removed, err := execByIndex(ctx, q.db, "trim the webhooks' traffic",
		[]string{oldest("5", `greatest($1, relay_now() - interval '48 hours')`), oldest("180", `$1`)}, before, limit)
	return removed >= limit, err
}

// Traffic is the attempts that ended in one period.
type Traffic struct {
	Start     time.Time
	Delivered int
	Failed    int
	// DurationMS is the sum over Timed attempts, which are all but those that an earlier release counted.
	DurationMS, Timed int
}

// Traffic gives the latest periods, the present one last, for the filter's view and
// webhook. Their length is a multiple of five minutes, and beyond two days of three hours.
func (q Queries) Traffic(
	ctx context.Context, filter DeliveryFilter, length time.Duration, periods int,
) ([]Traffic, error) {
	const inSpan = `period >= (SELECT min(start) FROM periods)`
	rows := `SELECT * FROM traffic WHERE mode = @mode AND ` + inSpan
	if filter.Tenant != 0 || filter.WebhookID != "" {
		rows = `SELECT t.* FROM webhooks w,
			LATERAL (SELECT * FROM webhook_traffic WHERE webhook = w.ref AND minutes = @minutes
				AND ` + inSpan + ` OFFSET 0) t
			WHERE ` + filteredWebhooks
	}
	args := filter.args(Page{Limit: periods})
	if args["seconds"], args["minutes"] = int(length.Seconds()), 5; length%(3*time.Hour) == 0 {
		args["minutes"] = 180
	}
	return many(ctx, q.db, "read the traffic", pgx.RowToStructByPos[Traffic], `
		WITH periods (start) AS (
			SELECT to_timestamp((floor(extract(epoch FROM relay_now()) / @seconds::integer) - back) * @seconds)
			FROM generate_series(0, @limit::integer - 1) back
		), sums AS (
			SELECT date_bin(make_interval(secs => @seconds), period, 'epoch') AS start, sum(delivered) AS delivered,
				sum(failed) AS failed,
				sum(duration_ms) AS duration_ms, sum(delivered + failed) FILTER (WHERE duration_ms IS NOT NULL) AS timed
			FROM (`+rows+`) t GROUP BY 1
		)
		SELECT start, coalesce(delivered, 0)::bigint, coalesce(failed, 0)::bigint, coalesce(duration_ms, 0)::bigint,
			coalesce(timed, 0)::bigint
		FROM periods LEFT JOIN sums USING (start) ORDER BY start`, args)
}
