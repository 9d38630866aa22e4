package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// TaskKind says what a task does. The values are a stored format.
type TaskKind string

// The kinds of task.
const (
	TaskBackfill TaskKind = "backfill" // send a first webhook the events that came before it
	TaskCancel   TaskKind = "cancel"   // cancel a deleted webhook's deliveries
	TaskWithdraw TaskKind = "withdraw" // cancel a webhook's deliveries that its tenant's raw_events no longer covers
	TaskOrder    TaskKind = "order"    // apply a change of a webhook's order to its pending deliveries
	TaskErase    TaskKind = "erase"    // remove a deleted tenant's rows
	TaskLink     TaskKind = "link"     // route the events that waited for an account
	TaskMove     TaskKind = "move"     // give an account's history to its present tenant; it ends as a TaskLink
)

// BackgroundTask is work that follows from a change, and how far it has come.
type BackgroundTask struct {
	ID         int64
	Kind       TaskKind
	Tenant     tenants.Ref
	Webhook    tenants.WebhookRef
	Stage      int
	AfterSeq   int64
	ThroughSeq int64
	AfterID    string
	Account    string
	Detail     []byte // JSON that only its kind reads, or nil
}

const selectTasks = `SELECT id, kind, tenant, webhook, stage, after_seq, through_seq, after_id, account, detail
	FROM chores `

var scanTask = pgx.RowToAddrOfStructByPos[BackgroundTask]

// AbandonedTasks lists tasks that nobody has worked on for a while, oldest first.
func (q Queries) AbandonedTasks(ctx context.Context, idle time.Duration, limit int) ([]int64, error) {
	return many(ctx, q.db, "look for abandoned tasks", pgx.RowTo[int64],
		`SELECT id FROM chores WHERE worked_at <= relay_now() - $1::interval ORDER BY id LIMIT $2`, idle, limit)
}

// LockTask reads a task for one step. Once it is finished, the error is ErrNotFound.
func (tx *Tx) LockTask(ctx context.Context, id int64) (*BackgroundTask, error) {
	return one(ctx, tx.db, "lock the task", scanTask, selectTasks+`WHERE id = $1 FOR UPDATE`, id)
}

// TaskInTheWay gives the oldest link or move that must end before some accounts change hands, or before a
// tenant is deleted or erased. With none, the error is ErrNotFound. Call it after LockLinks.
func (tx *Tx) TaskInTheWay(ctx context.Context, accounts []string, tenant tenants.Ref) (*BackgroundTask, error) {
	return one(ctx, tx.db, "look for a task in the way", scanTask, selectTasks+`
		WHERE kind IN ('link', 'move') AND (account = ANY ($1) OR tenant = $2
			OR kind = 'move' AND account IN (SELECT account FROM links WHERE tenant = $2))
		ORDER BY id LIMIT 1`, accounts, tenant)
}

// RedactionInTheWay gives the oldest erasure of a customer that must end before a move between some tenants.
// With none, the error is ErrNotFound. Call it after LockLinks.
func (tx *Tx) RedactionInTheWay(ctx context.Context, between []tenants.Ref) (*BackgroundTask, error) {
	return one(ctx, tx.db, "look for an erasure in the way", scanTask,
		selectTasks+`WHERE kind = $1 AND tenant = ANY ($2) ORDER BY id LIMIT 1`, TaskRedact, refColumn(between))
}

// SaveTask records a task's progress or, if no more is left, deletes it.
func (tx *Tx) SaveTask(ctx context.Context, t *BackgroundTask, more bool) (err error) {
	if more {
		err = perform(ctx, tx.db, "save the task", `
			UPDATE chores SET kind = $2, stage = $3, after_seq = $4, after_id = $5, detail = $6, worked_at = DEFAULT
			WHERE id = $1`, t.ID, t.Kind, t.Stage, t.AfterSeq, t.AfterID, t.Detail)
	} else {
		err = perform(ctx, tx.db, "finish the task", `DELETE FROM chores WHERE id = $1`, t.ID)
	}
	return err
}
