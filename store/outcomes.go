package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// Verdict says where an outcome leaves its delivery. The values are delivery statuses.
type Verdict string

// The verdicts.
const (
	VerdictDelivered Verdict = "delivered"
	VerdictDead      Verdict = "dead"
	VerdictAgain     Verdict = "pending"
)

// Tried is what an attempt leaves to record.
type Tried struct {
	At         time.Time // on the database's clock
	Duration   time.Duration
	StatusCode int    // 0 when no response came
	Cause      string // empty on success
	Error      string
	Response   []byte
	OldSecret  bool
}

// Outcome ends the claim on one job.
type Outcome struct {
	*Job
	Tried    *Tried // nil gives the job back unattempted
	Verdict  Verdict
	NextRung int           // with VerdictAgain
	Wait     time.Duration // with VerdictAgain
}

// RecordOutcomes records the attempts and moves on the deliveries whose claims
// are still held, with the alerts that follow. It is safe to repeat.
func (s *Store) RecordOutcomes(ctx context.Context, outcomes []Outcome) error {
	// One order for every replica and for bulk work, so that they take shared rows without deadlock.
	outcomes = slices.Clone(outcomes)
	slices.SortFunc(outcomes, func(a, b Outcome) int {
		return cmp.Or(cmp.Compare(a.Webhook.Ref, b.Webhook.Ref), cmp.Compare(a.Seq, b.Seq))
	})

	return s.inHot(ctx, "record outcomes", func(tx *hotTx) error {
		final, again := split(outcomes, func(_ int, o *Outcome) bool { return o.Verdict != VerdictAgain })
		finished, unfinished, err := tx.moveClaimed(ctx, final, `DELETE FROM queue q USING`, `AND q.asked = 0`)
		if err != nil {
			return err
		}
		// A person has asked for these again, or their claims are lost.
		for i := range unfinished {
			unfinished[i].Verdict = VerdictAgain
		}
		requeued, lost, err := tx.moveClaimed(ctx, append(again, unfinished...), `
			UPDATE queue q SET claim = NULL,
				rung = CASE WHEN q.asked > 0 THEN 0 ELSE o.rung END,
				due_at = CASE WHEN q.asked > 0 THEN relay_now() WHEN o.tried THEN relay_now() + o.wait ELSE o.due_at END
			FROM`, ``)
		if err != nil {
			return err
		}

		tx.next.Queue(planAfresh)
		queueAttempts(tx.next, attempted(append(finished, requeued...)))
		queueLateAttempts(tx.next, attempted(lost))
		tx.next.Queue(keepPlans)
		queueDeadAlerts(tx.next, finished)
		queueHealth(tx.next, attempted(outcomes))
		return nil
	})
}

// moveClaimed runs a statement, given up to its list of tables, on the queue
// rows whose claims the outcomes still hold, and says which those were.
func (tx *hotTx) moveClaimed(ctx context.Context, outcomes []Outcome, statement, condition string) (moved, others []Outcome, err error) {
	if len(outcomes) == 0 {
		return nil, nil, nil
	}
	var position int
	held := make([]bool, len(outcomes))
	tx.next.Queue(statement+`
			unnest($1::bigint[], $2::integer[], $3::bigint[], $4::smallint[], $5::boolean[], $6::interval[], $7::timestamptz[])
			WITH ORDINALITY o(seq, webhook, claim, rung, tried, wait, due_at, position)
		WHERE `+queueRowOf("o")+` AND coalesce(q.claim, 0) = o.claim `+condition+` RETURNING o.position`,
		append(outcomeKeys(outcomes),
			column(outcomes, func(o *Outcome) int64 { return o.Claim.Token }),
			column(outcomes, func(o *Outcome) int { return o.NextRung }),
			column(outcomes, func(o *Outcome) bool { return o.Tried != nil }),
			column(outcomes, func(o *Outcome) time.Duration { return o.Wait }),
			column(outcomes, func(o *Outcome) time.Time { return o.DueAt }))...,
	).Query(eachRow(func() { held[position-1] = true }, &position))
	if err := tx.send(ctx); err != nil {
		return nil, nil, err
	}
	moved, others = split(outcomes, func(i int, _ *Outcome) bool { return held[i] })
	return moved, others, nil
}

// triedColumns are an attempt's columns, in deliveries and in earlier_attempts.
const triedColumns = `attempted_at, duration_ms, status_code, cause, error, response, old_secret`

// attemptRows reads the parameters that attemptArgs gives.
const attemptRows = `(SELECT unnest($1::bigint[]) AS seq, unnest($2::integer[]) AS webhook, unnest($3::text[]) AS status,
	unnest($4::timestamptz[]) AS attempted_at, unnest($5::integer[]) AS duration_ms, nullif(unnest($6::smallint[]), 0) AS status_code,
	unnest($7::text[]) AS cause, unnest($8::text[]) AS error, unnest($9::bytea[]) AS response, unnest($10::boolean[]) AS old_secret) o`

func attemptArgs(outcomes []Outcome) []any {
	return append(outcomeKeys(outcomes),
		column(outcomes, func(o *Outcome) string { return string(o.Verdict) }),
		column(outcomes, func(o *Outcome) time.Time { return o.Tried.At }),
		column(outcomes, func(o *Outcome) int64 { return o.Tried.Duration.Milliseconds() }),
		column(outcomes, func(o *Outcome) int { return o.Tried.StatusCode }),
		column(outcomes, func(o *Outcome) string { return o.Tried.Cause }),
		column(outcomes, func(o *Outcome) string { return o.Tried.Error }),
		column(outcomes, func(o *Outcome) []byte { return append([]byte{}, o.Tried.Response...) }), // never null
		column(outcomes, func(o *Outcome) bool { return o.Tried.OldSecret }))
}

// queueAttempts makes each attempt its delivery's latest.
func queueAttempts(batch *pgx.Batch, outcomes []Outcome) {
	if _, repeated := split(outcomes, func(_ int, o *Outcome) bool { return o.Fresh }); len(repeated) > 0 {
		batch.Queue(`INSERT INTO earlier_attempts (seq, webhook, `+triedColumns+`)
			SELECT seq, webhook, `+triedColumns+`
			FROM unnest($1::bigint[], $2::integer[]) o(seq, webhook) JOIN deliveries USING (seq, webhook)
			WHERE attempted_at IS NOT NULL`, outcomeKeys(repeated)...)
	}
	if len(outcomes) > 0 {
		batch.Queue(`UPDATE deliveries d
			SET status = o.status, attempt_count = d.attempt_count + 1, (`+triedColumns+`) =
			    (o.attempted_at, o.duration_ms, o.status_code, o.cause, o.error, o.response, o.old_secret)
			FROM `+attemptRows+` WHERE (d.seq, d.webhook) = (o.seq, o.webhook)`, attemptArgs(outcomes)...)
	}
}

// queueLateAttempts adds attempts to their deliveries' history and changes nothing else.
func queueLateAttempts(batch *pgx.Batch, outcomes []Outcome) {
	if len(outcomes) == 0 {
		return
	}
	batch.Queue(`WITH counted AS (
			UPDATE deliveries d SET attempt_count = d.attempt_count + 1 FROM `+attemptRows+`
			WHERE (d.seq, d.webhook) = (o.seq, o.webhook) AND NOT EXISTS (
				SELECT FROM attempts a WHERE (a.seq, a.webhook, a.attempted_at) = (o.seq, o.webhook, o.attempted_at) OFFSET 0)
			RETURNING o.*)
		INSERT INTO earlier_attempts (seq, webhook, `+triedColumns+`) SELECT seq, webhook, `+triedColumns+` FROM counted`,
		attemptArgs(outcomes)...)
}

func outcomeKeys(outcomes []Outcome) []any {
	return []any{
		column(outcomes, func(o *Outcome) int64 { return o.Seq }),
		column(outcomes, func(o *Outcome) int32 { return int32(o.Webhook.Ref) }),
	}
}

func attempted(outcomes []Outcome) []Outcome {
	tried, _ := split(outcomes, func(_ int, o *Outcome) bool { return o.Tried != nil })
	return tried
}

func split(outcomes []Outcome, pick func(int, *Outcome) bool) (picked, others []Outcome) {
	picked = make([]Outcome, 0, len(outcomes))
	for i := range outcomes {
		if pick(i, &outcomes[i]) {
			picked = append(picked, outcomes[i])
		} else {
			others = append(others, outcomes[i])
		}
	}
	return picked, others
}
