// Package alert tells people what needs them: by email, Slack, PagerDuty or a webhook.
//
// Most alerts are rows written with the change that caused them. The Watcher
// adds those that only the passing of time can cause, and the daily reminder.
// The Notifier copies each alert to an outbox for each recipient, and removes it
// from there only when that recipient's Channel has accepted a report of it.
// Any number of replicas may run both.
package alert

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/payezz/connect-relay/internal/loop"
	"github.com/payezz/connect-relay/store"
)

const (
	failingAfter = time.Hour
	remindEvery  = 24 * time.Hour
	// remindTimeout is long because the reminder counts everything that waits.
	remindTimeout = 5 * time.Minute
)

// pollEvery is a small part of the alert interval: looking more often would only make an idle relay cost more.
func pollEvery(interval time.Duration) time.Duration {
	return min(max(interval/200, 250*time.Millisecond), 5*time.Second)
}

// Watcher raises the alerts that no single change causes.
type Watcher struct {
	Store    *store.Store
	Interval time.Duration
	// Signatures counts the Stripe signatures that this replica has accepted of each sender,
	// and those that it has refused since they were last cleared.
	Signatures func() (accepted map[store.Sender]uint64, refused map[store.Sender]store.Refused)
	Log        *zap.Logger

	accepted, refused map[store.Sender]uint64 // as far as the database has been told
}

// Run watches until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	w.accepted, w.refused = map[store.Sender]uint64{}, map[store.Sender]uint64{}
	loop.Loop{Name: "raise alerts", Every: pollEvery(w.Interval), Log: w.Log, Step: w.watch}.Run(ctx)
}

// Remind makes the daily reminder until ctx ends.
func (w *Watcher) Remind(ctx context.Context) {
	loop.Loop{
		Name: "make the daily reminder", Every: 2 * pollEvery(w.Interval), Timeout: remindTimeout, Log: w.Log,
		Step: func(ctx context.Context) (bool, error) {
			return false, w.Store.RaiseReminder(ctx, remindEvery, remindTimeout)
		},
	}.Run(ctx)
}

func (w *Watcher) watch(ctx context.Context) (bool, error) {
	if err := w.Store.ResetFutureTimes(ctx, store.AlertTimes(max(w.Interval, lease))); err != nil {
		return false, err
	}
	if err := w.shareSignatures(ctx); err != nil {
		return false, err
	}
	if err := w.Store.RaiseRefusals(ctx, w.Interval); err != nil {
		return false, err
	}
	if err := w.Store.RaiseFailing(ctx, failingAfter); err != nil {
		return false, err
	}
	return w.Store.RaiseUnrouted(ctx, w.Interval)
}

// shareSignatures writes counts, not refusals, so a flood of forged requests
// costs the database one statement a poll for each sender.
func (w *Watcher) shareSignatures(ctx context.Context) error {
	accepted, refused := w.Signatures()
	for sender, count := range accepted {
		if count != w.accepted[sender] {
			if err := w.Store.NoteAccepted(ctx, sender); err != nil {
				return err
			}
			w.accepted[sender] = count
			for _, cleared := range sender.Clears() {
				delete(w.refused, cleared)
			}
		}
	}
	for sender, all := range refused {
		if all.Count > w.refused[sender] {
			news := store.Refused{Count: all.Count - w.refused[sender], Account: all.Account}
			if err := w.Store.NoteRefused(ctx, sender, news); err != nil {
				return err
			}
			w.refused[sender] = all.Count
		}
	}
	return nil
}
