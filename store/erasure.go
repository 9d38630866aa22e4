package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// An eraseStage removes up to limit of a tenant's rows, and reports whether more may be left.
type eraseStage func(tx *Tx, ctx context.Context, tenant tenants.Ref, limit int) (more bool, err error)

// eraseStages are the stages of an erasure, in order. A stage's number is stored, so a migration
// that comes with a change of this list sends the erasures under way back to stage 0.
var eraseStages = []eraseStage{
	(*Tx).eraseObjects,
	eraseUpstream(`SELECT seq FROM upstream_events WHERE coalesce(tenant, 0) = $1`),
	// What was dismissed before its account was linked has no tenant. What waits is the next tenant's.
	eraseUpstream(`SELECT seq FROM links l JOIN tenants t ON t.ref = l.tenant, LATERAL (
			SELECT seq FROM upstream_events u
			WHERE u.tenant IS NULL AND ` + namedAccount + ` = l.account AND NOT awaits_link AND status <> 'pending'
				AND received_at < coalesce(l.ended_at, t.deleted_at)
				AND received_at >= ALL (SELECT ended_at FROM links WHERE account = l.account AND id < l.id)
			LIMIT $2) left_over
		WHERE l.tenant = $1`),
	(*Tx).EraseDeliveries,
	eraseRows("events", `tenant = $1`),
	eraseRows("ledger", `tenant = $1`),
	eraseRows("failing_webhooks", ofTenantsWebhooks),
	eraseRows("alerts", `tenant = $1`),
	eraseRows("alert_outbox", `tenant = $1`),
	// The audit log has every address that the tenant has had, until its own stage.
	eraseRows("alert_recipients", `address NOT IN (
		SELECT address FROM alert_outbox UNION SELECT alert_email FROM tenants)
		AND EXISTS (SELECT FROM audit WHERE tenant = $1 AND action IN ('tenant.create', 'tenant.update')
			AND strpos(lower(convert_from(detail, 'UTF8')), lower(address)) > 0 AND address LIKE '%@%')`),
	eraseRows("erased_customers", `tenant = $1`),
	eraseRows("feeds", `tenant = $1`),
	eraseRows("audit_allowances", `tenant = $1`),
	eraseRows("reconciliations", `tenant = $1`),
	eraseRows("stripe_accounts", `account IN (SELECT id FROM accounts WHERE tenant = $1)`),
	eraseRows("ledger_matches", `tenant = $1`),
	eraseRows("balance_subjects", `reader IN (SELECT ref FROM balance_readers WHERE tenant = $1)`),
	eraseRows("balance_readers", `tenant = $1`),
	eraseRows("balance_watches", `tenant = $1`),
	eraseRows("webhook_traffic", ofTenantsWebhooks),
	eraseRows("webhooks", `tenant = $1`),
	eraseRows("sessions", `tenant = $1`),
	// Who did what stays; the details may name people and hosts.
	eraseBy(`UPDATE audit SET detail = '{}', changes = NULL WHERE seq IN (
		SELECT seq FROM audit WHERE tenant = $1 AND (detail <> '{}' OR changes IS NOT NULL)
			AND action NOT IN ('` + AuditTenantDelete + `', '` + AuditTenantErase + `') LIMIT $2)`),
}

const ofTenantsWebhooks = `webhook IN (SELECT ref FROM webhooks WHERE tenant = $1)`

// eraseBy is a stage that repeats a statement, for tenant $1 and up to $2 rows, until it changes none.
func eraseBy(statement string) eraseStage {
	return func(tx *Tx, ctx context.Context, tenant tenants.Ref, limit int) (bool, error) {
		changed, err := queryByIndex(ctx, tx.db, "erase the tenant's rows", pgx.RowTo[int],
			statement+` RETURNING 1`, tenant, limit)
		return len(changed) > 0, err
	}
}

// eraseRows is a stage for a table that is small, or has an index for the condition.
func eraseRows(table, where string) eraseStage {
	return eraseBy(`DELETE FROM ` + table + `
		WHERE ctid IN (SELECT ctid FROM ` + table + ` WHERE ` + where + ` LIMIT $2)`)
}

// eraseUpstream is a stage that puts tombstones in place of the upstream events whose seqs a query selects.
func eraseUpstream(seqs string) eraseStage { return eraseBy(buryUpstream(seqs + ` LIMIT $2`)) }

func buryUpstream(seqs string) string {
	return `WITH gone AS (DELETE FROM upstream_events WHERE seq = ANY (ARRAY(` + seqs + `)) RETURNING id)
		INSERT INTO erased_events SELECT id FROM gone ON CONFLICT (id) DO UPDATE SET id = excluded.id`
}

// eraseObjects puts tombstones in place of records.
func (tx *Tx) eraseObjects(ctx context.Context, tenant tenants.Ref, limit int) (more bool, err error) {
	ids, err := queryByIndex(ctx, tx.db, "select records to erase", pgx.RowTo[string], `
		SELECT o.id FROM (SELECT id FROM links WHERE tenant = $1 UNION ALL SELECT -$1) l,
			LATERAL (`+linksObjectIDs("l.id", `tenant > 0`)+` LIMIT $2) o
		LIMIT $2`, tenant, min(limit, MaxBatch))
	if err != nil || len(ids) == 0 {
		return false, err
	}
	known, err := tx.LockObjects(ctx, ids)
	if err != nil {
		return false, err
	}
	var (
		w          Writes
		onPlatform []string
	)
	for _, latest := range known {
		if latest.Tenant == tenant && latest.Account == "" {
			onPlatform = append(onPlatform, latest.ID)
		}
		if own := latest.Of(tenant); own != nil {
			w.Dropped = append(w.Dropped, RecordKey{own.Key, tenant})
			w.Objects = append(w.Objects, NewObject{Record: own.Tombstone()})
		}
	}
	if err := tx.eraseUnfiled(ctx, onPlatform); err != nil {
		return false, err
	}
	return true, tx.Write(ctx, &w)
}

// eraseUnfiled puts tombstones in place of the upstream events that are about some objects on the platform's
// endpoint, but were never given to their tenant. Those that are about to be routed are the next tenant's.
func (tx *Tx) eraseUnfiled(ctx context.Context, objectIDs []string) error {
	if len(objectIDs) == 0 {
		return nil
	}
	_, err := queryUnder(ctx, tx.db, searchKeysIndex, "erase events that name no account", pgx.RowTo[struct{}],
		buryUpstream(`
		SELECT seq FROM upstream_events u WHERE search_keys && $1
			AND CASE WHEN `+platformsOwn+` AND status <> 'pending'
				AND NOT EXISTS (SELECT FROM upstream_waits WHERE seq = u.seq AND due) THEN true END`),
		soughtKeys(objectIDs))
	return err
}

// Erase removes a chunk of a deleted tenant's rows, moves the task on, and reports whether more may be left.
func (tx *Tx) Erase(ctx context.Context, task *BackgroundTask, limit int) (more bool, err error) {
	for ; task.Stage < len(eraseStages); task.Stage++ {
		if more, err = eraseStages[task.Stage](tx, ctx, task.Tenant, limit); more || err != nil {
			break
		}
	}
	return more, err
}
