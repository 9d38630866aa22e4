-- +goose Up

-- The tables that ingest writes have no foreign keys and few indexes: each one
-- is paid for with every event.

-- A batch takes one value and numbers its rows upward from it. It does so while
-- it holds its tenants' locks, so within a tenant the order of seq is the order
-- of commit, and a feed that follows seq skips nothing.
CREATE SEQUENCE batch_seq INCREMENT BY 1024 START WITH 1024;

CREATE TABLE upstream_events (
    seq         bigint PRIMARY KEY,
    created_at  timestamptz NOT NULL, -- Stripe's
    received_at timestamptz NOT NULL,
    tenant      integer,
    id          text COLLATE "C" NOT NULL UNIQUE, -- Stripe's
    type        text NOT NULL,
    mode        text COLLATE "C" NOT NULL,
    account     text COLLATE "C" NOT NULL, -- as Stripe named it; '' on the platform's endpoint
    status      text COLLATE "C" NOT NULL, -- routed, unrouted, ignored, untranslatable, dismissed
    reason      text NOT NULL,
    waits_for   text COLLATE "C", -- while unrouted: the id of an account or of a parent object; otherwise, with no tenant: the destination
    event_id    text COLLATE "C", -- once routed
    body        bytea NOT NULL    -- compressed, then encrypted
);
ALTER TABLE upstream_events ALTER body SET STORAGE EXTERNAL;
CREATE INDEX upstream_events_of_account ON upstream_events (account, seq);
CREATE INDEX upstream_events_by_status ON upstream_events (status, seq) WHERE status <> 'routed';
CREATE INDEX upstream_events_waiting ON upstream_events (waits_for, seq) WHERE status = 'unrouted';

CREATE TABLE events (
    seq             bigint PRIMARY KEY,
    created_at      timestamptz NOT NULL, -- the envelope's
    received_at     timestamptz NOT NULL,
    tenant          integer NOT NULL,
    mode            text COLLATE "C" NOT NULL,
    id              text COLLATE "C" NOT NULL UNIQUE,
    type            text COLLATE "C" NOT NULL,
    stripe_event_id text COLLATE "C", -- null for the platform's own events
    data            bytea NOT NULL    -- JSON, compressed unless short; bytes, so that every attempt sends the same ones
);
CREATE INDEX events_feed ON events (tenant, mode, seq);

CREATE TABLE ledger (
    seq               bigint NOT NULL, -- its event's, or just after
    created_at        timestamptz NOT NULL,
    received_at       timestamptz NOT NULL,
    amount_minor      bigint NOT NULL,
    fee_minor         bigint NOT NULL,
    tenant            integer NOT NULL,
    currency_exponent smallint NOT NULL,
    mode              text COLLATE "C" NOT NULL,
    id                text COLLATE "C" PRIMARY KEY,
    kind              text NOT NULL,
    currency          text NOT NULL,
    object_id         text NOT NULL,
    event_id          text NOT NULL,
    reference_kind    bytea, -- bytes, because metadata may hold a NUL
    reference_id      bytea  -- null when there is no reference
);
CREATE INDEX ledger_feed ON ledger (tenant, mode, seq);
