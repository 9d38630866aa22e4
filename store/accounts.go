package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
)

// ReadWaiting fills in an account's counts of the events that have no tenant. It stops each at the limit.
func (q Queries) ReadWaiting(ctx context.Context, a *model.Account, limit int) error {
	count := func(where string) string {
		return countUpTo(`upstream_events u WHERE tenant IS NULL AND `+namedAccount+` = $1 AND `+where, "$2")
	}
	counts, err := first(queryByIndex(ctx, q.db, "count the account's waiting events", pgx.RowTo[[]int],
		`SELECT ARRAY[`+count(`awaits_link AND mode = 'live'`)+`, `+count(`awaits_link AND mode = 'test'`)+`,
			`+count(`status = 'dismissed'`)+`]`, a.ID, limit+1))
	for i, tally := range []*model.Tally{&a.WaitingLive, &a.WaitingTest, &a.Dismissed}[:len(counts)] {
		*tally = model.TallyOf(counts[i], limit)
	}
	return err
}
