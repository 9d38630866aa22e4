-- +goose Up

-- Something that people must hear of, written with the change that caused it.
CREATE TABLE alerts (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cause      text NOT NULL,
    mode       text NOT NULL,
    tenant     integer,
    webhook    integer,
    count      bigint NOT NULL,
    samples    text[] NOT NULL, -- ids of a few of the events
    detail     text NOT NULL,   -- the last error or reason
    created_at timestamptz NOT NULL DEFAULT relay_now(),
    account    text NOT NULL DEFAULT '',      -- the Stripe account that it is about, if any
    addressed  boolean NOT NULL DEFAULT false -- it has been put in each recipient's outbox
);
CREATE INDEX alerts_unaddressed ON alerts (id) WHERE NOT addressed;

-- A row for each webhook whose attempts have all failed since some time.
CREATE TABLE failing_webhooks (
    webhook      integer PRIMARY KEY,
    since        timestamptz NOT NULL,
    last_at      timestamptz NOT NULL,
    failures     bigint NOT NULL,
    last_error   text NOT NULL,
    sample_event text NOT NULL,
    alerted      boolean NOT NULL DEFAULT false -- if so, its recovery is an alert too
);

-- Attempts by five-minute period, for the console's chart.
CREATE TABLE traffic (
    mode      text NOT NULL,
    period    timestamptz NOT NULL,
    delivered bigint NOT NULL,
    failed    bigint NOT NULL,
    PRIMARY KEY (mode, period)
);
