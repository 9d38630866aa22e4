-- +goose Up

-- Each of a connection's endpoints has its own periods of refused signatures. Empty is none in particular.
ALTER TABLE refusal_spells ADD scope text NOT NULL DEFAULT '';
DROP INDEX refusal_spells_open;
CREATE UNIQUE INDEX refusal_spells_open ON refusal_spells (connection, scope) NULLS NOT DISTINCT WHERE ended_at IS NULL;
