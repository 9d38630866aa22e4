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
    FOREACH name IN ARRAY '{upstream_events, events, ledger, webhooks, api_keys, sessions, feeds, traffic,
        audit, audit_allowances, alerts, alert_outbox, incidents, erased_customers, stripe_connections, stripe_accounts,
        reconciliations, sweeps, balance_readers, balance_watches, ledger_matches}'::text[]
    LOOP
        EXECUTE format('ALTER TABLE %I ALTER mode TYPE relay_mode USING mode::relay_mode', name);
    END LOOP;
END $$;

-- In the same rewrite, a customer's id gives way to its search key: see searchKey in store/upstream_search.go.
DROP INDEX objects_by_customer;
ALTER TABLE objects
    ALTER mode TYPE relay_mode USING mode::relay_mode,
    ALTER customer_id TYPE bigint USING (
        (('x' || encode(sha256(substring(convert_to(customer_id, 'UTF8') FOR 8)), 'hex'))::bit(64) >> 1)::bit(16) ||
        substring(('x' || encode(sha256(convert_to(customer_id, 'UTF8')), 'hex'))::bit(64) >> 1 FROM 17))::bit(64)::bigint;
ALTER TABLE objects RENAME customer_id TO customer_key;
CREATE INDEX objects_by_customer ON objects (customer_key, created_at) WHERE customer_key IS NOT NULL;

ALTER TABLE webhooks ADD CHECK (mode <> '');
ALTER TABLE api_keys ADD CHECK (mode <> '');
ALTER TABLE ledger_matches ADD FOREIGN KEY (tenant, mode, account) REFERENCES balance_readers ON DELETE CASCADE;

ANALYZE upstream_events, events, ledger, objects;
