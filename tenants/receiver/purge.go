package receiver

import "context"

const purgeBatch = 1000

// purge forgets old events that are done. A failed one stays until a person has dealt with it.
func (in *Inbox) purge(ctx context.Context) (more bool, err error) {
	purged, err := in.exec(ctx, "purge old events", `
		DELETE FROM relay_inbox WHERE id = ANY (ARRAY(
			SELECT id FROM relay_inbox WHERE status = 'done' AND processed_at < now() - make_interval(secs => $1)
			LIMIT $2 FOR UPDATE SKIP LOCKED))`, in.config.KeepDone.Seconds(), purgeBatch)
	return purged == purgeBatch, err
}
