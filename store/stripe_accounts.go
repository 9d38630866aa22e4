package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants"
)

// Why an account is not read. The texts are a stored format. Nobody is alerted about the first three.
const (
	TestOnlyAccount     = "the account exists only in test mode"
	otherModeAccount    = "the account is known only in the other mode"
	keylessAccount      = "the account's connection has no API key"
	disconnectedAccount = "the account disconnected from the platform"
)

// firstReader is SQL for the connection that is offered a mode's accounts first.
func firstReader(mode tenants.Mode) string {
	return fmt.Sprintf(`(SELECT coalesce(min(ref), %d) FROM stripe_connections WHERE mode = '%s' AND has_key)`,
		SettingsConnection(mode).Ref, mode)
}

// reads is the condition that an account, given as SQL, is this connection's to read.
func (c Connection) reads(account string) string { return c.readsOr(account, "NULL") }

// readsOr is reads with SQL for the connection that comes first if the account has none yet.
func (c Connection) readsOr(account, likely string) string {
	return fmt.Sprintf(`%d = coalesce(
		(SELECT placed.connection FROM stripe_accounts placed WHERE placed.mode = '%s' AND placed.account = %s),
		%s, %s)`,
		c.Ref, c.Mode, account, likely, firstReader(c.Mode))
}

// AccountAccess is what a connection must know before it reads an account.
type AccountAccess struct {
	Stopped   string // why it is not to be read; "" if it may be
	Confirmed bool   // it is known to be this connection's
}

// AccountAccess also applies the latest news of accounts that connected or disconnected.
func (q Queries) AccountAccess(ctx context.Context, c Connection, account string) (AccountAccess, error) {
	if err := q.NoteAuthorizations(ctx, c); err != nil {
		return AccountAccess{}, err
	}
	access, err := one(ctx, q.db, "check an account's access", pgx.RowToStructByPos[AccountAccess], `
		SELECT stopped, known AND refused_by = '{}' AND connection IS NOT DISTINCT FROM $3
		FROM stripe_accounts WHERE mode = $1 AND account = $2`, c.Mode, account, c.Ref)
	if errors.Is(err, ErrNotFound) {
		return AccountAccess{}, nil
	}
	return access, err
}

// ConfirmAccount records that a connection has read an account.
func (q Queries) ConfirmAccount(ctx context.Context, c Connection, account string) error {
	return perform(ctx, q.db, "note an account's connection", `
		INSERT INTO stripe_accounts (mode, account, connection, known)
		SELECT mode, $2, ref, true FROM stripe_connections WHERE ref = $1
		ON CONFLICT (mode, account) DO UPDATE SET connection = $1, known = true, refused_by = '{}'`, c.Ref, account)
}

// PassAccount gives an account that a connection could not read to the next one that Stripe has not refused it, and
// reports whether another has it now. Unless Stripe refused, an account that is known to be the connection's stays.
func (q Queries) PassAccount(ctx context.Context, c Connection, account string, refused bool) (bool, error) {
	var (
		batch  pgx.Batch
		passed bool
	)
	batch.Queue(`INSERT INTO stripe_accounts (mode, account) VALUES ($1, $2) ON CONFLICT DO NOTHING`, c.Mode, account)
	batch.Queue(`
		UPDATE stripe_accounts a SET refused_by = CASE WHEN $4 THEN refused_by || $3::integer ELSE refused_by END,
			connection = (SELECT ref FROM stripe_connections
				WHERE mode = $1 AND has_key AND ref <> ALL (a.refused_by) AND NOT ($4 AND ref = $3)
				ORDER BY ref <= $3, ref LIMIT 1)
		WHERE mode = $1 AND account = $2
			AND (connection IS NULL OR connection = $3 AND ($4 OR NOT known OR refused_by <> '{}'))`,
		c.Mode, account, c.Ref, refused)
	batch.Queue(`SELECT EXISTS (SELECT FROM stripe_accounts WHERE mode = $1 AND account = $2 AND connection <> $3)`,
		c.Mode, account, c.Ref).QueryRow(scanRow(&passed))
	err := q.db.SendBatch(ctx, &batch).Close()
	return passed, while("offer an account to another connection", err)
}

// changeAccess applies news, a query for (account, why it is stopped, as of
// when), and alerts about each linked account that it newly stops.
func (q Queries) changeAccess(ctx context.Context, mode tenants.Mode, news string, args ...any) error {
	quiet := []string{"", TestOnlyAccount, otherModeAccount, keylessAccount}
	return perform(ctx, q.db, "note which accounts can be read", `
		WITH changed AS (
			INSERT INTO stripe_accounts AS s (mode, account, stopped, access_at)
			SELECT $1::relay_mode, * FROM (`+news+`) news
			ON CONFLICT (mode, account) DO UPDATE
			SET stopped = excluded.stopped, access_at = excluded.access_at, refused_by = '{}'
			WHERE s.access_at < excluded.access_at AND (s.stopped = '' OR excluded.stopped = '')
			RETURNING account, stopped
		)
		INSERT INTO alerts (cause, mode, tenant, account, count, samples, detail)
		SELECT '`+string(AlertRevoked)+`', $1, a.tenant, a.id, 1, '{}', c.stopped
		FROM changed c JOIN accounts a ON a.id = c.account JOIN tenants t ON t.ref = a.tenant
		WHERE c.stopped <> ALL ($2) AND t.deleted_at IS NULL`, append([]any{mode, quiet}, args...)...)
}

// NoteAuthorizations stops and restarts accounts as Stripe's events have said since the connection's last heartbeat.
// The extra minute is for events that were then still being committed. An account that leaves one platform is still
// read by another that it is known to have joined.
func (q Queries) NoteAuthorizations(ctx context.Context, c Connection) error {
	return q.changeAccess(ctx, c.Mode, `
		SELECT DISTINCT ON (account) account,
			CASE type WHEN 'account.application.authorized' THEN '' ELSE $4 END, created_at
		FROM upstream_events u
		WHERE type IN ('account.application.authorized', 'account.application.deauthorized')
			AND received_at > (
				SELECT coalesce(alive_at, created_at) - interval '1m' FROM stripe_connections WHERE ref = $3)
			AND mode = $1 AND account <> ''
			AND (type = 'account.application.authorized' OR NOT EXISTS (
				SELECT FROM stripe_accounts s WHERE (s.mode, s.account) = (u.mode, u.account) AND s.known
					AND s.connection <> coalesce(u.connection, $5) AND s.connection <> $5))
		ORDER BY account, created_at DESC, seq DESC`, c.Ref, disconnectedAccount, SettingsConnection(c.Mode).Ref)
}

// StopAccount ends the reads of an account that Stripe refuses to every connection.
// A refusal is no news if the account is a sandbox's and the key is live, or the reverse, or if it has no key here.
func (q Queries) StopAccount(ctx context.Context, c Connection, account, why string) error {
	return q.changeAccess(ctx, c.Mode, `
		SELECT $3::text, CASE
			WHEN own.heard_by IN (SELECT ref FROM stripe_connections WHERE NOT has_key) THEN $5
			WHEN NOT own.known AND other.known AND greatest(other.heard_by, other.connection, $7) > $8 THEN $6
			ELSE $4 END, relay_now()
		FROM (SELECT) one LEFT JOIN stripe_accounts own ON own.mode = $1 AND own.account = $3
			LEFT JOIN stripe_accounts other ON other.mode = $9 AND other.account = $3`,
		account, why, keylessAccount, otherModeAccount, c.Ref, testSettings, tenants.ModeOf(c.Mode != tenants.Live))
}

// RestartAccounts lets the stopped accounts of one tenant, or of all if it is 0, be tried again.
func (q Queries) RestartAccounts(ctx context.Context, scope tenants.Scope) error {
	return q.changeAccess(ctx, scope.Mode, `
		SELECT s.account, '', relay_now() FROM stripe_accounts s JOIN accounts a ON a.id = s.account
		WHERE s.mode = $1 AND s.stopped <> '' AND $3 IN (0, a.tenant)`, scope.Tenant)
}

// RestartRefusedAccounts lets a mode's new key try the accounts that the others were refused.
func (q Queries) RestartRefusedAccounts(ctx context.Context, mode tenants.Mode) error {
	return q.changeAccess(ctx, mode, `
		SELECT account, '', relay_now() FROM stripe_accounts WHERE mode = $1 AND stopped NOT IN ('', $3, $4)`,
		TestOnlyAccount, disconnectedAccount)
}
