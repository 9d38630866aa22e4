-- +goose Up

-- Every statement reads the time through this function, so replicas share one
-- clock and a test can replace it.
CREATE FUNCTION relay_now() RETURNS timestamptz
    LANGUAGE sql STABLE PARALLEL SAFE AS 'SELECT statement_timestamp()';

-- One row. Its version changes with any tenant, account or webhook, which is how
-- a replica learns that its cached copies are stale. It is random, not counted,
-- so that a restored database cannot repeat a version with another meaning.
CREATE TABLE routing (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    version   uuid NOT NULL DEFAULT gen_random_uuid()
);
INSERT INTO routing DEFAULT VALUES;

-- A deleted tenant keeps its row, so that its id is never used twice.
CREATE TABLE tenants (
    ref              integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id               text COLLATE "C" NOT NULL UNIQUE,
    name             text NOT NULL DEFAULT '',
    alert_email      text NOT NULL DEFAULT '',
    allowed_networks cidr[] NOT NULL DEFAULT '{}',
    deliver_from     timestamptz,
    created_at       timestamptz NOT NULL DEFAULT relay_now(),
    deleted_at       timestamptz
);

-- An account of a deleted tenant is free to be linked again. Until then its row
-- stays, so that its events are ignored and do not wait for an owner.
CREATE TABLE accounts (
    id        text COLLATE "C" PRIMARY KEY,
    tenant    integer NOT NULL REFERENCES tenants,
    linked_at timestamptz NOT NULL DEFAULT relay_now()
);
CREATE INDEX accounts_of_tenant ON accounts (tenant);

CREATE TABLE webhooks (
    ref             integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id              text COLLATE "C" NOT NULL UNIQUE,
    tenant          integer NOT NULL REFERENCES tenants,
    mode            text COLLATE "C" NOT NULL CHECK (mode IN ('live', 'test')),
    url             text NOT NULL,
    format          text NOT NULL,
    api_version     text NOT NULL,
    events          text[] NOT NULL DEFAULT '{}',
    retry_ladder    interval[] NOT NULL DEFAULT '{}', -- empty follows the relay's
    max_in_flight   integer NOT NULL CHECK (max_in_flight > 0),
    enabled         boolean NOT NULL DEFAULT true,
    private         bytea NOT NULL, -- secrets and custom headers, encrypted
    overlap_ends_at timestamptz,
    created_at      timestamptz NOT NULL DEFAULT relay_now(),
    deleted_at      timestamptz
);
CREATE INDEX webhooks_of_tenant ON webhooks (tenant, mode);
