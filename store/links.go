package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// LinkRef names a link. In a row that a link routed, 0 means that it was then its tenant's only one.
type LinkRef int32

// Link is a time in which a tenant had an account.
type Link struct {
	Ref       LinkRef
	Account   string
	Tenant    tenants.Ref
	TenantID  string
	StartedAt time.Time
	EndedAt   *time.Time // nil while the tenant has it

	ListedFrom int64 // its rows with a lower seq do not name it
	Mixed      bool  // and other links of its tenant have such rows too
	Released   bool  // it began with events that had waited
	Erased     bool  // its tenant is

	Moved                     bool // a move has given it history
	MovedEvents, MovedEntries int  // by the latest
}

// Links lists an account's links, oldest first. One that a move took whole ends when it starts.
func (q Queries) Links(ctx context.Context, account string) ([]Link, error) {
	return many(ctx, q.db, "read the account's links", pgx.RowToStructByPos[Link], `
		SELECT l.id, account, tenant, t.id, started_at, coalesce(ended_at, t.deleted_at),
			coalesce(listed_from, $2), mixed, released, t.erased_at IS NOT NULL,
			moved_events IS NOT NULL, coalesce(moved_events, 0), coalesce(moved_entries, 0)
		FROM links l JOIN tenants t ON t.ref = l.tenant WHERE account = $1 ORDER BY l.id`, account, Newest.Seq)
}

// AccountTenant gives the tenant that has an account, or 0.
func (q Queries) AccountTenant(ctx context.Context, account string) (tenants.Ref, error) {
	return one(ctx, q.db, "read the account's tenant", pgx.RowTo[tenants.Ref],
		`SELECT coalesce((SELECT tenant FROM accounts WHERE id = $1), 0)`, account)
}

// linksLock is an advisory lock's key: "link" in ASCII.
const linksLock = `1818848875`

// LockLinks must come first, even before ChangeRouting, in a transaction that begins a move, a void, a deletion or
// an erasure. Those take turns, and no link changes meanwhile. What they leave to do afterwards is a task.
func (tx *Tx) LockLinks(ctx context.Context) error {
	return perform(ctx, tx.db, "lock the links", `SELECT pg_advisory_xact_lock(`+linksLock+`, 0)`)
}

// ShareLinks takes the place of LockLinks where a transaction at most links or unlinks one tenant's
// accounts. Several of those can run at once, so each calls LockAccounts before it looks at any.
func (tx *Tx) ShareLinks(ctx context.Context) error {
	return perform(ctx, tx.db, "wait for moves and erasures", `SELECT pg_advisory_xact_lock_shared(`+linksLock+`, 0)`)
}

// accountLocks is how many locks all accounts share, so that linking thousands cannot fill PostgreSQL's lock table.
const accountLocks = 256

// LockAccounts keeps others from linking or unlinking accounts. Call it once in a transaction.
func (tx *Tx) LockAccounts(ctx context.Context, accounts []string) error {
	keys := column(accounts, func(id *string) int32 { return 1 + lockHash(*id)&(accountLocks-1) })
	return tx.lockAll(ctx, "lock the accounts", linksLock, keys)
}

// TakenAccount is an account and the id of the tenant that has it.
type TakenAccount struct{ Account, TenantID string }

// TakenAccounts gives those of the accounts that belong to a tenant which is not deleted.
func (tx *Tx) TakenAccounts(ctx context.Context, accounts []string) ([]TakenAccount, error) {
	return many(ctx, tx.db, "read the accounts' owners", pgx.RowToStructByPos[TakenAccount], `
		SELECT a.id, t.id FROM accounts a JOIN tenants t ON t.ref = a.tenant
		WHERE a.id = ANY ($1) AND t.deleted_at IS NULL ORDER BY a.id`, accounts)
}

// EndLinks takes accounts from their tenants.
func (tx *Tx) EndLinks(ctx context.Context, accounts []string) error {
	return perform(ctx, tx.db, "unlink accounts", `
		UPDATE links l SET ended_at = coalesce((SELECT deleted_at FROM tenants WHERE ref = l.tenant), relay_now())
		WHERE account = ANY ($1) AND ended_at IS NULL`, accounts)
}

// StartLinks gives a tenant accounts, which must be distinct, in place of any tenant that has them.
func (tx *Tx) StartLinks(ctx context.Context, tenant tenants.Ref, accounts []string) error {
	if err := tx.EndLinks(ctx, accounts); err != nil {
		return err
	}
	return perform(ctx, tx.db, "link accounts", `
		WITH no_longer_alone AS (
			UPDATE links SET listed_from = nextval('feed_seq') WHERE tenant = $1 AND listed_from IS NULL
		)
		INSERT INTO links (account, tenant, listed_from, released)
		SELECT given, $1, CASE WHEN cardinality($2) > 1 OR EXISTS (SELECT FROM links WHERE tenant = $1) THEN 0 END,
			(SELECT count(*) FROM (`+awaiting("given", "0", "1")+`) waiting) > 0
		FROM unnest($2::text[]) given`, tenant, accounts)
}

// PlanReleases gives the tasks that route the events which waited for accounts that were just linked.
func (tx *Tx) PlanReleases(ctx context.Context, accounts []string) (tasks []int64, err error) {
	return many(ctx, tx.db, "plan the release", pgx.RowTo[int64], `
		INSERT INTO chores (kind, tenant, webhook, account) SELECT 'link', tenant, 0, account FROM links
		WHERE account = ANY ($1) AND ended_at IS NULL AND released RETURNING id`, accounts)
}

// FormerTenant gives the tenant that had an account at a time and has it no longer, or else 0.
func (q Queries) FormerTenant(ctx context.Context, account string, at time.Time) (tenants.Ref, error) {
	return one(ctx, q.db, "find the account's former tenant", pgx.RowTo[tenants.Ref], `
		SELECT coalesce(max(l.tenant), 0) FROM links l JOIN tenants t ON t.ref = l.tenant
		WHERE account = $1 AND ended_at IS NOT NULL AND started_at <= $2
			AND $2 + interval '1s' <= least(ended_at, t.deleted_at)`, account, at) // Stripe's times are whole seconds
}
