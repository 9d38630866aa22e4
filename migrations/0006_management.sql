-- +goose Up

-- A revoked key's row is deleted; the audit log remembers it.
CREATE TABLE api_keys (
    ref        integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id         text COLLATE "C" NOT NULL UNIQUE,
    tenant     integer NOT NULL REFERENCES tenants,
    mode       text COLLATE "C" NOT NULL CHECK (mode IN ('live', 'test')),
    hash       bytea NOT NULL UNIQUE, -- SHA-256: a key is random, so a slow hash would add nothing
    last_four  text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT relay_now()
);
CREATE INDEX api_keys_of_tenant ON api_keys (tenant, ref);

CREATE TABLE audit (
    seq        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT relay_now(),
    tenant     integer,
    mode       text NOT NULL, -- '' where the change concerns both
    actor      text NOT NULL,
    action     text NOT NULL,
    target     text NOT NULL,
    detail     bytea NOT NULL -- a JSON object
);
CREATE INDEX audit_of_tenant ON audit (tenant, seq);
-- The limit on test events is counted from here, so it holds across replicas.
CREATE INDEX audit_of_tests ON audit (tenant, created_at) WHERE action = 'webhook.test';

-- The platform's own event types.
CREATE TABLE event_types (
    name        text COLLATE "C" PRIMARY KEY,
    description text NOT NULL,
    schema      bytea, -- JSON, as is example
    example     bytea
);

-- What is known of one tenant's events in one mode. A row appears when it is first needed.
CREATE TABLE feeds (
    tenant         integer NOT NULL,
    mode           text COLLATE "C" NOT NULL,
    read_at        timestamptz, -- when the tenant last read its event feed, to within an hour
    -- The newest received_at that retention has removed from the feed. A reader
    -- whose cursor stands there has missed nothing.
    purged_through timestamptz,
    -- The last event at the time a webhook was last deleted. A first webhook's backfill starts after it.
    offered_seq    bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant, mode)
);

-- Work that follows from a change and is too large for its transaction. The
-- row is written with the change and deleted with the last chunk, so any
-- replica can finish what another began.
CREATE TABLE chores (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind        text NOT NULL CHECK (kind IN ('backfill', 'cancel', 'erase')),
    tenant      integer NOT NULL,
    webhook     integer NOT NULL,
    stage       integer NOT NULL DEFAULT 0,
    after_seq   bigint NOT NULL DEFAULT 0,
    through_seq bigint NOT NULL DEFAULT 0,
    after_id    text COLLATE "C" NOT NULL DEFAULT '',
    worked_at   timestamptz NOT NULL DEFAULT relay_now()
);
