-- +goose Up

-- A row for each address that has been owed an email.
CREATE TABLE alert_recipients (
    address  text COLLATE "C" PRIMARY KEY,
    owed     boolean NOT NULL,     -- it has rows in the outbox
    next_at  timestamptz NOT NULL, -- no email before then; while claimed, when the claim runs out
    claim    uuid,                 -- only its holder may record how the sending went
    failures integer NOT NULL DEFAULT 0 -- since the last email that was accepted
);
CREATE INDEX alert_recipients_due ON alert_recipients (next_at) WHERE owed;

-- What each recipient has yet to hear. Alerts about the same thing share a row,
-- so an address that never works cannot make the table grow.
CREATE TABLE alert_outbox (
    address  text COLLATE "C" NOT NULL,
    cause    text NOT NULL,
    mode     text NOT NULL,
    tenant   integer NOT NULL, -- 0 for none
    webhook  integer NOT NULL, -- 0 for none
    account  text NOT NULL,
    operator boolean NOT NULL, -- owed to an operator, and not only to the tenant
    count    bigint NOT NULL,
    taken    bigint NOT NULL DEFAULT 0, -- how much of count the email being sent reports
    samples  text[] NOT NULL,
    detail   text NOT NULL,
    first_at timestamptz NOT NULL,
    last_at  timestamptz NOT NULL,
    PRIMARY KEY (address, cause, mode, tenant, webhook, account)
);

-- One row: events up to this seq have had their alert, if they were unrouted.
CREATE TABLE unrouted_alerted (through bigint NOT NULL);
INSERT INTO unrouted_alerted VALUES (0);

-- One row: when the daily reminder was last made.
CREATE TABLE reminded (at timestamptz NOT NULL);
INSERT INTO reminded VALUES (relay_now());

-- A time in which Stripe signatures were refused and none accepted, on any
-- replica. Anyone can cause a refusal, so a spell that ends before it has
-- lasted an alert interval leaves no row.
CREATE TABLE refusal_spells (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    started_at timestamptz NOT NULL DEFAULT relay_now(),
    alerted_at timestamptz,
    ended_at   timestamptz,
    unreported bigint NOT NULL -- refusals since the last alert
);
CREATE UNIQUE INDEX refusal_spells_open ON refusal_spells ((true)) WHERE ended_at IS NULL;
