package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/work"
	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
)

// storedData is what an attempt sends of the event named e, still packed or sealed.
const storedData = `CASE WHEN e.raw IS NULL THEN e.data
	ELSE (SELECT body FROM upstream_events WHERE id = e.stripe_event_id) END`

// claimDue takes the requests as $1 to $4. It claims a row whose event is missing too, which would block its queue.
const claimDue = `WITH claimed AS (
		UPDATE queue d SET claim = $5, scheduled_at = relay_now(), due_at = relay_now() + $6,
			resends = greatest(d.resends - 1, 0)
		FROM unnest($1::integer[], $2::boolean[], $3::timestamptz[], $4::integer[]) r (webhook, bulk, due_from, count),
			LATERAL (SELECT tenant, mode, rate_limit > 0 AS limited, least(r.count, (
					SELECT greatest(0,
						floor(extract(epoch FROM relay_now() + $7 - next_at) / extract(epoch FROM gap)) + 1)
					FROM rate_limits WHERE webhook = ref AND rate_limit > 0)) AS count
				FROM webhooks WHERE ref = r.webhook AND enabled AND deleted_at IS NULL LIMIT 1) w,
			LATERAL (SELECT webhook, seq, due_at FROM ` + waitingInQueue + `
				AND due_at BETWEEN r.due_from AND relay_now()
				ORDER BY webhook, due_at LIMIT w.count FOR NO KEY UPDATE SKIP LOCKED) k
		WHERE ` + joinKey + `
		RETURNING k.*, d.tries, d.bulk, w.tenant, w.mode, w.limited
	), booked AS (
		UPDATE rate_limits l SET next_at = next_at + gap * used.count
		FROM (SELECT webhook, count(*) FROM claimed WHERE limited GROUP BY webhook) used
		WHERE l.webhook = ANY ($1) AND l.webhook = used.webhook
	)
	SELECT c.webhook, c.seq, c.tries, c.bulk, c.due_at, coalesce(e.id, ''), coalesce(e.type, ''),
		CASE WHEN isfinite(e.created_at) THEN e.created_at ELSE 'epoch' END, coalesce(e.raw, ''),
		coalesce(e.stripe_event_id, ''), CASE WHEN octet_length(e.stored) <= $8 THEN e.stored END
	FROM claimed c LEFT JOIN LATERAL (
		SELECT *, ` + storedData + ` AS stored FROM events e
		WHERE (tenant, mode, seq) = (c.tenant, c.mode, c.seq) LIMIT 1) e ON true`

// Claim takes due deliveries, oldest first in each queue, under the token for the time of the lease.
// It takes no more for a webhook than its rate limit allows, counted over all replicas.
func (s *Store) Claim(
	ctx context.Context, requests []work.ClaimRequest, token int64, lease time.Duration,
) (work.Claimed, error) {
	var (
		jobs   []work.Job
		rates  rateLimits
		check  routeCheck
		claim  = work.Claim{Token: token, Lease: lease}
		owners = make(map[tenants.WebhookRef]tenants.Ref, len(requests))
	)
	for _, r := range requests {
		owners[r.Webhook] = r.Tenant
	}
	err := s.inHot(ctx, "claim deliveries", func(tx *hotTx) error {
		var (
			job     work.Job
			webhook tenants.WebhookRef
			e       event.Event
			raw     tenants.RawEvents
			stored  work.Stored
		)
		webhooks := column(requests, func(r *work.ClaimRequest) int32 { return int32(r.Webhook) })
		tx.next.Queue(`SELECT relay_now()`).QueryRow(scanRow(&claim.At))
		rates = queueLockRates(tx.next, webhooks)
		tx.next.Queue(claimDue, webhooks,
			column(requests, func(r *work.ClaimRequest) bool { return r.Bulk }),
			column(requests, func(r *work.ClaimRequest) time.Time { return r.DueFrom }),
			column(requests, func(r *work.ClaimRequest) int { return r.Count }),
			token, lease, rateHorizon, work.MaxHeldData,
		).Query(eachRow(func() {
			job.Webhook = &tenants.Webhook{Ref: webhook} // until its route is read
			job.Event, job.Stored, job.Source, job.Claim = new(e), new(stored), tenants.SourceOf(true, raw), claim
			job.StartAt = rates.book(webhook)
			jobs = append(jobs, job)
		}, (*int32)(&webhook), &job.Seq, &job.Tries, &job.Bulk, &job.DueAt,
			&e.ID, (*string)(&e.Type), &e.CreatedAt, (*string)(&raw), &stored.StripeEventID, &stored.Data))
		check = s.routes.queueCheck(tx.next, slices.Collect(maps.Values(owners)))
		return nil
	})
	if err != nil {
		return work.Claimed{}, err
	}

	routes, err := check.load(ctx, Queries{db: s.hot, ring: s.ring})
	if err != nil {
		return work.Claimed{}, errors.Join(err, s.RecordOutcomes(ctx, column(jobs, (*work.Job).Unattempted)))
	}
	for i := range jobs {
		ref := jobs[i].Webhook.Ref
		jobs[i].Endpoint, _ = routes[owners[ref]].Endpoint(ref)
	}
	// A webhook that is missing was deleted just now, and its deliveries with it.
	jobs = slices.DeleteFunc(jobs, func(job work.Job) bool { return job.Webhook == nil })
	if err := s.holdBack(ctx, jobs); err != nil {
		return work.Claimed{}, errors.Join(err, s.RecordOutcomes(ctx, column(jobs, (*work.Job).Unattempted)))
	}
	claimed := work.Claimed{RetryIn: rates.exhausted(claim.At)}
	for _, job := range jobs {
		if job.Held { // the claim came out short, though more may be due
			claimed.Held, claimed.RetryIn[job.Webhook.Ref] = true, max(claimed.RetryIn[job.Webhook.Ref], 0)
		}
	}
	claimed.Jobs = slices.DeleteFunc(jobs, func(job work.Job) bool { return job.Held })
	return claimed, nil
}

// JobData gives the data that an attempt at a job sends. It asks the database only for what was too large to claim.
func (s *Store) JobData(ctx context.Context, job *work.Job) (data []byte, err error) {
	stored := *job.Stored
	if stored.Data == nil {
		stored.Data, err = one(ctx, s.hot, "read the event", pgx.RowTo[[]byte],
			`SELECT `+storedData+` FROM events e WHERE id = $1`, job.Event.ID)
		if err != nil {
			return nil, err
		}
	}
	return s.openStored(stored, job.Source.Raw())
}

func (q Queries) openStored(stored work.Stored, raw bool) (data []byte, err error) {
	if raw {
		data, err = q.openBody(stored.StripeEventID, stored.Data)
	} else {
		err = (*EventData)(&data).ScanBytes(stored.Data)
	}
	if err != nil {
		// Not wrapped: a decoder's io.ErrUnexpectedEOF must not pass for a lost connection.
		return nil, errors.New("the stored event cannot be read: " + err.Error())
	}
	return data, nil
}
