package main

import (
	"context"
	"fmt"
	"time"
)

// written is what the database has done so far.
type written struct{ Sales, Bytes, WAL float64 }

func (r *rig) written(ctx context.Context) (w written, err error) {
	err = r.db.QueryRow(ctx, `SELECT (SELECT count(*) FROM ledger WHERE kind = 'payment'),
		(SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables), pg_current_wal_lsn() - '0/0'`).
		Scan(&w.Sales, &w.Bytes, &w.WAL)
	if err != nil {
		return w, fmt.Errorf("measure the database: %w", err)
	}
	return w, nil
}

// sale measures by how much the files of all tables and indexes grow, dead rows and free space included.
func (b *bench) sale(ctx context.Context, r *rig) error {
	t := b.flatOut()
	t.stories = []*story{b.stories.sale}
	if !r.keyed { // the fees of a warm-up would come late, and be counted
		if err := b.warmUp(ctx, r.system, t); err != nil {
			return err
		}
	}
	before, err := r.written(ctx)
	if err != nil {
		return err
	}
	all, err := b.rounds(ctx, r, t)
	if err == nil && r.keyed {
		err = b.awaitFees(ctx, r)
	}
	if err != nil {
		return err
	}
	after, err := r.written(ctx)
	if err != nil {
		return err
	}

	const deliveries = 2 // of a sale's three events
	rounds, sales := all[0], after.Sales-before.Sales
	b.report.note("sales", rounds.rate()/deliveries, "/s")
	kept, wal := atMost(4500), atMost(6300)
	if r.keyed {
		kept, wal = target{}, target{}
	}
	b.report.add("kept for a sale", (after.Bytes-before.Bytes)/sales, " bytes", kept)
	b.report.add("WAL for a sale", (after.WAL-before.WAL)/sales, " bytes", wal)
	database := rounds.median(func(r round) float64 { return r.cpu.database })
	b.report.note("CPU a sale: PostgreSQL", known(database*deliveries), " µs")
	return nil
}

// saleAfterCheckpoint counts the whole pages that PostgreSQL logs when it first changes them after a checkpoint. At
// modest rates they are most of the WAL, and their number follows how widely new keys scatter among the old.
func (b *bench) saleAfterCheckpoint(ctx context.Context, r *rig) error {
	t := b.flatOut()
	t.stories, t.age = []*story{b.stories.sale}, time.Hour
	if _, err := b.rounds(ctx, r, t); err != nil {
		return err
	}
	if err := r.exec(ctx, "VACUUM", "CHECKPOINT"); err != nil {
		return err
	}
	before, err := r.written(ctx)
	if err != nil {
		return err
	}
	t.age, t.rate, t.duration = 0, 500, 3*b.Duration/2 // by default, as many as five minutes bring at 10 a second
	if _, err := b.measure(ctx, r.system, "after it", t); err != nil {
		return err
	}
	after, err := r.written(ctx)
	b.report.note("sales before the checkpoint", before.Sales, "")
	b.report.note("sales after it", after.Sales-before.Sales, "")
	b.report.note("WAL for each of those", (after.WAL-before.WAL)/(after.Sales-before.Sales), " bytes")
	return err
}
