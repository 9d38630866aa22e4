-- +goose Up

-- What is remembered of Stripe's objects between events. A plain payment costs
-- one row here, and an entry in each of the first three indexes.
CREATE TABLE objects (
    created_at    timestamptz, -- Stripe's; null while the object is known only from others' links
    tenant        integer NOT NULL, -- 0 for the platform's own
    kind          smallint NOT NULL,
    id            text COLLATE "C" NOT NULL,
    account       text COLLATE "C" NOT NULL, -- as Stripe named it; '' on the platform's endpoint
    mode          text COLLATE "C" NOT NULL,
    charge_id     text COLLATE "C", -- a payment's
    reference_key bytea,            -- the reference's id, or the hash of a long one
    heir_of       text COLLATE "C", -- without a reference: the object whose reference it takes
    facts         bytea NOT NULL,   -- JSON, as bytes because metadata may hold a NUL
    PRIMARY KEY (id, account, mode, kind)
);
CREATE INDEX objects_by_charge ON objects (charge_id) WHERE charge_id IS NOT NULL;
CREATE INDEX objects_by_reference ON objects (tenant, reference_key, kind, created_at) WHERE reference_key IS NOT NULL;
CREATE INDEX objects_heirs ON objects (heir_of) WHERE heir_of IS NOT NULL;
