-- +goose Up

-- Payments whose fees Stripe has not reported yet. Ingest adds a row when the
-- payment's mode has an API key.
CREATE TABLE unsettled_payments (
    seq    bigint PRIMARY KEY,   -- of its payment_intent.succeeded in events
    due_at timestamptz NOT NULL, -- of the next look-up; during one, when another replica may take over
    tries  smallint NOT NULL DEFAULT 0,
    mode   text COLLATE "C"
);
CREATE INDEX unsettled_payments_due ON unsettled_payments (mode, due_at);
