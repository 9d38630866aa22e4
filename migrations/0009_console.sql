-- +goose Up

-- A browser that is signed in, or a link that will sign one in.
CREATE TABLE sessions (
    hash       bytea PRIMARY KEY, -- SHA-256 of the token
    link       boolean NOT NULL,
    key_id     text NOT NULL, -- the key that signed in or made the link; the row is void without it
    actor      text NOT NULL, -- its name in the audit log
    tenant     integer,       -- null for an operator
    mode       text NOT NULL, -- '' for an operator
    expires_at timestamptz NOT NULL
);
CREATE INDEX sessions_expiring ON sessions (expires_at);
