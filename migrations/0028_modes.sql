-- +goose Up

-- As four bytes, a mode lets (tenant, mode, seq) fit an index entry of 24. PostgreSQL fills the pages of such an index
-- where each tenant's entries end, and splits those of a wider one in half. The empty mode is both, or neither.
CREATE TYPE relay_mode AS ENUM ('', 'live', 'test');

ALTER TABLE webhooks DROP CONSTRAINT webhooks_mode_check;
ALTER TABLE api_keys DROP CONSTRAINT api_keys_mode_check;
ALTER TABLE ledger_matches DROP CONSTRAINT ledger_matches_tenant_mode_account_fkey;

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{upstream_events, events, ledger, objects, webhooks, api_keys, sessions, feeds, traffic,
        audit, audit_allowances, alerts, alert_outbox, incidents, erased_customers, stripe_connections, stripe_accounts,
        reconciliations, sweeps, balance_readers, balance_watches, ledger_matches}'::text[]
    LOOP
        EXECUTE format('ALTER TABLE %I ALTER mode TYPE relay_mode USING mode::relay_mode', name);
    END LOOP;
END $$;

ALTER TABLE webhooks ADD CHECK (mode <> '');
ALTER TABLE api_keys ADD CHECK (mode <> '');
ALTER TABLE ledger_matches ADD FOREIGN KEY (tenant, mode, account) REFERENCES balance_readers ON DELETE CASCADE;

ANALYZE upstream_events, events, ledger, objects;
