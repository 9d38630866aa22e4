package receiver_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/payezz/connect-relay/tenants/event"
	"github.com/payezz/connect-relay/tenants/receiver"
)

func TestOneEventsFailureLeavesItsNeighboursAlone(t *testing.T) {
	t.Parallel()
	type fault struct {
		cause string
		do    func(ctx context.Context, tx pgx.Tx) error
	}
	statement := func(sql string) func(context.Context, pgx.Tx) error {
		return func(ctx context.Context, tx pgx.Tx) error {
			_, _ = tx.Exec(ctx, sql)
			return nil
		}
	}
	faults := map[string]fault{
		"evt_10": {`no\x00 ?`, func(context.Context, pgx.Tx) error { return errors.New("no\x00 \xff") }},
		"evt_15": {"panic: oh", func(context.Context, pgx.Tx) error { panic("oh") }},
		"evt_20": {"the inbox ends this transaction", func(ctx context.Context, tx pgx.Tx) error { return tx.Commit(ctx) }},
		"evt_25": {"transaction is aborted", statement(`SELECT 1 / 0`)},
		"evt_30": {"duplicate key", statement(`INSERT INTO checked_at_commit VALUES (1), (1)`)},
		"evt_35": {"commit the attempt", statement(`SELECT pg_terminate_backend(pg_backend_pid())`)},
	}
	f := setup(t, receiver.Config{Waits: []time.Duration{time.Hour}})
	f.exec(`CREATE TABLE checked_at_commit (n integer UNIQUE DEFERRABLE INITIALLY DEFERRED)`)
	const events = 50
	for i := range events {
		f.deliver(fmt.Sprint("evt_", i))
	}

	calls := make(chan string, 2*events)
	stop := f.run(func(ctx context.Context, tx pgx.Tx, e event.Event) error {
		calls <- e.ID
		if err := activate(ctx, tx, e); err != nil || faults[e.ID].do == nil {
			return err
		}
		return faults[e.ID].do(ctx, tx)
	})
	f.await(len(faults), `relay_inbox WHERE status = 'failed' AND attempts = 1 AND run_after > now() + interval '55 minutes'`)
	f.awaitOnce(events - len(faults))
	stop()
	require.Len(t, calls, events)
	for id, fault := range faults {
		require.Equal(t, 1, f.count(fmt.Sprintf(`relay_inbox WHERE id = '%s' AND strpos(last_error, '%s') > 0`, id, fault.cause)), id)
	}
}

func TestWorkerThatOutlivesItsLeaseCannotCommit(t *testing.T) {
	t.Parallel()
	f := setup(t, receiver.Config{Workers: 1})
	f.deliver("evt_1")
	started, resume := make(chan struct{}), make(chan struct{})
	stopSlow := f.run(func(ctx context.Context, tx pgx.Tx, e event.Event) error {
		close(started)
		<-resume
		return activate(ctx, tx, e)
	})
	<-started
	// Only the database's clock moves, so the worker's own deadline does not save it.
	f.exec(`UPDATE relay_inbox SET run_after = now()`)

	f.another(receiver.Config{Waits: []time.Duration{0}}).run(func(ctx context.Context, tx pgx.Tx, e event.Event) error {
		close(resume)
		stopSlow()
		return activate(ctx, tx, e)
	})
	f.awaitOnce(1)
	require.Equal(t, 1, f.count(`relay_inbox WHERE attempts = 1`))
}

func TestFrozenWorkersLocksEndWithItsLease(t *testing.T) {
	t.Parallel()
	f := setup(t, receiver.Config{Lease: time.Second, Waits: make([]time.Duration, 30)})
	f.deliver("evt_1")
	first := make(chan struct{}, 1)
	first <- struct{}{}
	f.run(func(ctx context.Context, tx pgx.Tx, e event.Event) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(1)`); err != nil {
			return err
		}
		select {
		case <-first:
			<-t.Context().Done()
		default:
		}
		return activate(ctx, tx, e)
	})
	f.awaitOnce(1)
}

func TestSlowEventHoardsNoOthersAndStoppingLetsItFinish(t *testing.T) {
	t.Parallel()
	f := setup(t, receiver.Config{Workers: 1})
	const events = 30
	for i := range events {
		f.deliver(fmt.Sprint("evt_", i))
	}
	started, resume := make(chan struct{}), make(chan struct{})
	stop := f.run(func(ctx context.Context, tx pgx.Tx, e event.Event) error {
		if e.ID == "evt_17" {
			close(started)
			<-resume
		}
		return activate(ctx, tx, e)
	})
	<-started
	f.another(receiver.Config{}).run(activate)
	f.awaitOnce(events - 1)

	var stopping sync.WaitGroup
	stopping.Go(stop)
	close(resume)
	stopping.Wait()
	require.Equal(t, events, f.count(`relay_inbox WHERE status = 'done' AND attempts = 0`))
}

func TestEventsOfNoInterestAreDoneAmongOthers(t *testing.T) {
	t.Parallel()
	f := setup(t, receiver.Config{})
	for i := range 20 {
		f.deliver(fmt.Sprint("ignored_", i), fmt.Sprint("evt_", i))
	}
	f.run(func(ctx context.Context, tx pgx.Tx, e event.Event) error {
		if e.ID[0] == 'i' {
			return nil
		}
		return activate(ctx, tx, e)
	})
	f.await(40, `relay_inbox WHERE status = 'done' AND attempts = 0 AND processed_at IS NOT NULL`)
	require.Equal(t, 20, f.count(`activations`))
}
