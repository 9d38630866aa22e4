-- +goose Up

-- One event (seq) owed to one webhook, with its latest attempt. A first-try
-- success changes no indexed column and finds room on its page, so it writes no
-- index entry.
CREATE TABLE deliveries (
    seq           bigint NOT NULL,
    created_at    timestamptz NOT NULL,
    attempted_at  timestamptz, -- this and the columns down to old_secret are null before the first attempt
    webhook       integer NOT NULL,
    attempt_count integer NOT NULL DEFAULT 0,
    duration_ms   integer,
    status_code   smallint, -- null when no response came
    cause         text,     -- '' on success, else a word such as timeout or http_500
    error         text,
    response      bytea,    -- its first KiB
    old_secret    boolean,  -- the request that counted was signed with the overlapping secret
    status        text COLLATE "C" NOT NULL DEFAULT 'pending', -- pending, delivered, dead, dismissed, canceled
    -- The status, where it is one of the rare ones. Filter on this to use an index.
    setback       text COLLATE "C" GENERATED ALWAYS AS
                      (CASE WHEN status NOT IN ('pending', 'delivered') THEN status END) STORED,
    PRIMARY KEY (seq, webhook)
) WITH (fillfactor = 50);
-- Two halves, so that a list of delivered ones need not step over a failure queue. The
-- second's condition is spelled so that only a query that repeats it can use it.
CREATE INDEX deliveries_of_webhook ON deliveries (webhook, seq) WHERE setback IS NULL;
CREATE INDEX deliveries_of_webhook_set_back ON deliveries (webhook, seq) WHERE length(setback) > 0;
CREATE INDEX deliveries_set_back ON deliveries (setback, webhook, seq) WHERE setback IS NOT NULL;

-- Every attempt but a delivery's latest.
CREATE TABLE earlier_attempts (
    seq          bigint NOT NULL,
    attempted_at timestamptz NOT NULL,
    webhook      integer NOT NULL,
    duration_ms  integer NOT NULL,
    status_code  smallint,
    old_secret   boolean NOT NULL,
    cause        text NOT NULL,
    error        text NOT NULL,
    response     bytea NOT NULL
);
CREATE INDEX earlier_attempts_of_delivery ON earlier_attempts (seq, webhook);

CREATE VIEW attempts AS
    SELECT seq, webhook, attempted_at, duration_ms, status_code, old_secret, cause, error, response
    FROM earlier_attempts
    UNION ALL
    SELECT seq, webhook, attempted_at, duration_ms, status_code, old_secret, cause, error, response
    FROM deliveries WHERE attempted_at IS NOT NULL;

-- A row for each pending delivery, and no other. Whoever changes both tables
-- locks the row here first.
CREATE TABLE queue (
    seq     bigint NOT NULL,
    due_at  timestamptz NOT NULL, -- of the next attempt; while claimed, when the claim runs out
    claim   bigint,               -- a random token; only its holder may move the delivery on
    webhook integer NOT NULL,
    rung    smallint NOT NULL DEFAULT 0, -- attempts spent of the present ladder
    -- Single retries that a person asked for and that are not claimed yet. While
    -- it is above 0 an outcome starts the ladder again, so each gets its request.
    asked   smallint NOT NULL DEFAULT 0,
    bulk    boolean NOT NULL DEFAULT false, -- a replay, backfill or bulk retry: fresh events go first
    PRIMARY KEY (webhook, seq)
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000, vacuum_truncate = false);
CREATE INDEX queue_lanes ON queue (webhook, bulk, due_at) WHERE claim IS NULL;
-- "rung >= 0" is always true. Only a query that repeats it can use this index, so
-- the planner cannot pick it for a claim and read through other webhooks' backlogs.
CREATE INDEX queue_due ON queue (due_at) WHERE claim IS NULL AND rung >= 0;
CREATE INDEX queue_claims ON queue (due_at) WHERE claim IS NOT NULL;
