package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// ChoreKind says what a chore does. The values are a stored format.
type ChoreKind string

// The kinds of chore.
const (
	ChoreBackfill ChoreKind = "backfill" // owe a first webhook the events that came before it
	ChoreCancel   ChoreKind = "cancel"   // cancel a deleted webhook's deliveries
	ChoreErase    ChoreKind = "erase"    // remove a deleted tenant's rows
)

// Chore is work that follows from a change, and how far it has come.
type Chore struct {
	ID         int64
	Kind       ChoreKind
	Tenant     tenants.Ref
	Webhook    tenants.WebhookRef
	Stage      int
	AfterSeq   int64
	ThroughSeq int64
	AfterID    string
}

// AbandonedChores lists chores that nobody has worked on for a while, oldest first.
func (q Queries) AbandonedChores(ctx context.Context, idle time.Duration, limit int) ([]int64, error) {
	return many(ctx, q.db, "look for abandoned chores", pgx.RowTo[int64],
		`SELECT id FROM chores WHERE worked_at <= relay_now() - $1::interval ORDER BY id LIMIT $2`, idle, limit)
}

// LockChore reads a chore for one step. Once it is finished, the error is ErrNotFound.
func (tx *Tx) LockChore(ctx context.Context, id int64) (*Chore, error) {
	return one(ctx, tx.db, "lock the chore", pgx.RowToAddrOfStructByPos[Chore],
		`SELECT id, kind, tenant, webhook, stage, after_seq, through_seq, after_id FROM chores WHERE id = $1 FOR UPDATE`, id)
}

// SaveChore records a chore's progress or, if no more is left, deletes it.
func (tx *Tx) SaveChore(ctx context.Context, c *Chore, more bool) (err error) {
	if more {
		_, err = exec(ctx, tx.db, "save the chore",
			`UPDATE chores SET stage = $2, after_seq = $3, after_id = $4, worked_at = DEFAULT WHERE id = $1`, c.ID, c.Stage, c.AfterSeq, c.AfterID)
	} else {
		_, err = exec(ctx, tx.db, "finish the chore", `DELETE FROM chores WHERE id = $1`, c.ID)
	}
	return err
}
