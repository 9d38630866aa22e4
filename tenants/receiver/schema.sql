CREATE TABLE IF NOT EXISTS relay_inbox (
    id           text COLLATE "C" PRIMARY KEY,
    type         text NOT NULL,
    created_at   timestamptz NOT NULL,
    -- JSON, kept as bytes: jsonb refuses \u0000, which a customer can type into metadata.
    data         bytea NOT NULL,
    received_at  timestamptz NOT NULL DEFAULT now(),
    -- received, processing, done or failed
    status       text NOT NULL DEFAULT 'received',
    -- When the event is due or, while it is processing, when its lease ends.
    -- Null when it is done, and in the failure queue.
    run_after    timestamptz DEFAULT now(),
    -- Set while processing. Only the worker that knows it can move the event on.
    claim        bigint,
    -- Failed attempts.
    attempts     integer NOT NULL DEFAULT 0,
    last_error   text NOT NULL DEFAULT '',
    alerted      boolean NOT NULL DEFAULT false,
    processed_at timestamptz
) WITH (autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX IF NOT EXISTS relay_inbox_unfinished ON relay_inbox (run_after) WHERE status <> 'done';
CREATE INDEX IF NOT EXISTS relay_inbox_done ON relay_inbox (processed_at) WHERE status = 'done';

CREATE TABLE IF NOT EXISTS relay_inbox_cursors (
    feed   text PRIMARY KEY,
    cursor text NOT NULL
);
