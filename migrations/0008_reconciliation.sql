-- +goose Up

-- Payments whose fees Stripe has not reported yet. Ingest adds a row when the
-- payment's mode has an API key.
CREATE TABLE unsettled_payments (
    seq    bigint PRIMARY KEY,   -- of its payment_intent.succeeded in events
    due_at timestamptz NOT NULL, -- of the next look-up; during one, when another replica may take over
    tries  smallint NOT NULL DEFAULT 0,
    mode   text COLLATE "C" NOT NULL
);
CREATE INDEX unsettled_payments_due ON unsettled_payments (mode, due_at);

-- What replicas share about their use of Stripe's API, which limits each mode apart.
CREATE TABLE stripe_modes (
    mode           text COLLATE "C" PRIMARY KEY,
    next_read_at   timestamptz NOT NULL DEFAULT 'epoch',
    strikes        integer NOT NULL DEFAULT 0, -- 429s and failures since the last answer
    alive_at       timestamptz, -- when a replica with this mode's key last ran; a gap is downtime
    swept_at       timestamptz, -- when the daily sweep last started
    spell          bigint NOT NULL DEFAULT 0, -- the last of refusal_spells that was reconciled
    spell_at       timestamptz NOT NULL DEFAULT 'epoch', -- and when
    key_alerted_at timestamptz NOT NULL DEFAULT 'epoch'
);
INSERT INTO stripe_modes (mode) VALUES ('live'), ('test');

-- By day: the calls made, and the payments that enlarge Stripe's allowance.
CREATE TABLE stripe_usage (
    mode     text COLLATE "C" NOT NULL,
    day      date NOT NULL,
    reads    bigint NOT NULL DEFAULT 0,
    payments bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (mode, day)
);

CREATE TABLE stripe_accounts (
    mode        text COLLATE "C" NOT NULL,
    account     text COLLATE "C" NOT NULL, -- '' is the platform's own
    stopped     text NOT NULL DEFAULT '',  -- why it is not read; '' while it is
    access_at   timestamptz NOT NULL DEFAULT 'epoch', -- when stopped was decided; older news is ignored
    swept_until timestamptz, -- where the next daily sweep starts
    PRIMARY KEY (mode, account)
);

-- Finds the accounts that connected or disconnected lately. Other events write no entry.
CREATE INDEX upstream_events_authorizations ON upstream_events (received_at)
    WHERE type IN ('account.application.authorized', 'account.application.deauthorized');

CREATE TABLE reconciliations (
    ref           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id            text COLLATE "C" NOT NULL UNIQUE,
    mode          text COLLATE "C" NOT NULL,
    cause         text NOT NULL, -- requested, downtime, signatures, daily
    tenant        integer,       -- null for all
    since         timestamptz NOT NULL,
    until         timestamptz,   -- null for the present
    created_at    timestamptz NOT NULL DEFAULT relay_now(),
    finished_at   timestamptz,
    halted        text NOT NULL DEFAULT '', -- why its remaining accounts are not read
    accounts      integer NOT NULL DEFAULT 0,
    accounts_done integer NOT NULL DEFAULT 0,
    unread        integer NOT NULL DEFAULT 0, -- of those done
    listed        bigint NOT NULL DEFAULT 0,
    recovered     bigint NOT NULL DEFAULT 0,
    samples       text[] NOT NULL DEFAULT '{}'
);

-- One account's part in a reconciliation. It is deleted when done, unless it has an error to show.
CREATE TABLE sweeps (
    run      bigint NOT NULL REFERENCES reconciliations ON DELETE CASCADE,
    place    integer NOT NULL, -- the order of reading
    account  text COLLATE "C" NOT NULL,
    mode     text COLLATE "C" NOT NULL,
    priority smallint NOT NULL, -- lowest first
    since    timestamptz NOT NULL,
    after    text NOT NULL DEFAULT '', -- the oldest event listed so far
    listed   bigint NOT NULL DEFAULT 0,
    draining boolean NOT NULL DEFAULT false, -- listing has ended
    failures smallint NOT NULL DEFAULT 0,
    error    text NOT NULL DEFAULT '',
    due_at   timestamptz, -- while claimed, when the claim runs out; null when done
    claim    uuid,
    PRIMARY KEY (run, place)
);
CREATE INDEX sweeps_waiting ON sweeps (mode, priority, run, place) WHERE due_at IS NOT NULL;

-- Stripe lists newest first, but a refund needs its payment's reference. So
-- events wait here until their account's list has ended, and leave oldest first.
CREATE TABLE missed_events (
    run   bigint NOT NULL,
    place integer NOT NULL,
    age   bigint NOT NULL, -- its position in Stripe's list
    body  bytea NOT NULL,  -- encrypted
    PRIMARY KEY (run, place, age),
    FOREIGN KEY (run, place) REFERENCES sweeps ON DELETE CASCADE
);
