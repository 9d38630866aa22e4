package store

import (
	"context"
	"time"

	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
)

// Claim is the sole right to attempt some deliveries, for a while.
type Claim struct {
	Token int64     // 0 is no claim
	At    time.Time // on the database's clock
	Lease time.Duration
}

// Job is a pending delivery with all that an attempt at it needs.
type Job struct {
	Endpoint
	Seq   int64
	Event *event.Event
	Rung  int // attempts spent of the present ladder
	Bulk  bool
	Fresh bool // made by the batch that claimed it, so never attempted
	DueAt time.Time
	Claim Claim
}

// Lane is one webhook's waiting deliveries, either the bulk ones or the others.
type Lane struct {
	Webhook     tenants.WebhookRef
	Tenant      tenants.Ref
	MaxInFlight int
	Bulk        bool
	// Floor is when the first of them fell due. Starting there skips the index
	// entries of finished deliveries, which an old snapshot keeps from vacuum.
	Floor time.Time
}

// Lane gives the lane that the job waits in, from the time that it is due.
func (j *Job) Lane() Lane {
	return Lane{j.Webhook.Ref, j.Tenant.Ref, j.Webhook.MaxInFlight, j.Bulk, j.DueAt}
}

// Turn asks for up to Count deliveries from a lane.
type Turn struct {
	Lane
	Count int
}

// Claim takes due deliveries, oldest first in each lane, under the token for the time of the lease.
func (s *Store) Claim(ctx context.Context, turns []Turn, token int64, lease time.Duration) ([]Job, error) {
	var (
		jobs     []Job
		webhooks []tenants.WebhookRef
		version  routingVersion
		claim    = Claim{Token: token, Lease: lease}
	)
	err := s.inHot(ctx, "claim deliveries", func(tx *hotTx) error {
		var (
			job     Job
			webhook tenants.WebhookRef
			e       event.Event
		)
		tx.next.Queue(`SELECT version, relay_now() FROM routing`).QueryRow(scanRow(&version, &claim.At))
		tx.next.Queue(`
			UPDATE queue q SET claim = $5, due_at = relay_now() + $6, asked = greatest(q.asked - 1, 0)
			FROM unnest($1::integer[], $2::boolean[], $3::timestamptz[], $4::integer[]) turn(webhook, bulk, floor, count),
				LATERAL (SELECT webhook, seq, due_at FROM queue
				         WHERE webhook = turn.webhook AND bulk = turn.bulk AND claim IS NULL
				           AND due_at BETWEEN turn.floor AND relay_now()
				           AND (SELECT enabled AND deleted_at IS NULL FROM webhooks WHERE ref = turn.webhook)
				         ORDER BY due_at LIMIT turn.count FOR UPDATE SKIP LOCKED) due,
				LATERAL (SELECT id, type, created_at, data FROM events WHERE seq = due.seq OFFSET 0) e
			WHERE `+queueRowOf("due")+`
			RETURNING q.webhook, q.seq, q.rung, q.bulk, due.due_at, e.id, e.type, e.created_at, e.data`,
			column(turns, func(t *Turn) int32 { return int32(t.Webhook) }),
			column(turns, func(t *Turn) bool { return t.Bulk }),
			column(turns, func(t *Turn) time.Time { return t.Floor }),
			column(turns, func(t *Turn) int { return t.Count }),
			token, lease,
		).Query(eachRow(func() {
			job.Event, job.Claim = new(e), claim
			jobs, webhooks = append(jobs, job), append(webhooks, webhook)
		}, &webhook, &job.Seq, &job.Rung, &job.Bulk, &job.DueAt, &e.ID, (*string)(&e.Type), &e.CreatedAt, (*EventData)(&e.Data)))
		return nil
	})
	if err != nil {
		return nil, err
	}

	routes := s.routes.at(version)
	if err := routes.load(ctx, Queries{db: s.hot, ring: s.ring}, routeKeys{webhooks: webhooks}); err != nil {
		return nil, err
	}
	live := jobs[:0]
	for i, job := range jobs {
		// A webhook that is missing was deleted just now, and its deliveries with it.
		if endpoint, ok := routes.endpoint(webhooks[i]); ok {
			job.Endpoint = endpoint
			live = append(live, job)
		}
	}
	return live, nil
}

// queueRowOf joins queue, named q, to a table with a row's key. Unlike "=", the
// array leaves the planner no way to read q but by looking up each key.
func queueRowOf(table string) string {
	return `q.webhook = ANY (ARRAY[` + table + `.webhook]) AND q.seq = ` + table + `.seq`
}

// PauseGone pauses a webhook whose URL says that it is gone for good, and raises an alert.
func (s *Store) PauseGone(ctx context.Context, job *Job, detail string) error {
	// Every request that was open gets the same answer, and only the first need change anything.
	const toPause = `WHERE ref = $1 AND url = $2 AND enabled`
	if live, err := exec(ctx, s.db, "read the webhook", `SELECT FROM webhooks `+toPause, job.Webhook.Ref, job.Webhook.URL); err != nil || live == 0 {
		return err
	}
	return s.Tx(ctx, func(tx *Tx) error {
		if err := tx.ChangeRouting(ctx, job.Tenant.Ref); err != nil {
			return err
		}
		paused, err := exec(ctx, tx.db, "pause the webhook",
			`UPDATE webhooks SET enabled = false `+toPause, job.Webhook.Ref, job.Webhook.URL)
		if err != nil || paused == 0 {
			return err
		}
		return tx.RaiseAlert(ctx, job.alert(AlertGone, detail))
	})
}

func (j *Job) alert(cause AlertCause, detail string) Alert {
	return Alert{
		Cause: cause, Mode: j.Webhook.Scope.Mode, Tenant: j.Tenant.Ref, Webhook: j.Webhook.Ref,
		Count: 1, Samples: []string{j.Event.ID}, Detail: detail,
	}
}
