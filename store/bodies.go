package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// SealBody compresses and encrypts what Stripe sent, which holds client secrets and personal data.
func (q Queries) SealBody(stripeID string, body []byte) []byte {
	return q.ring.Seal(pack(body), stripeID)
}

// StoredBody is what Stripe sent, with the account that it was filed under.
type StoredBody struct {
	Account string
	Body    []byte
}

// StoredBody reads an upstream event's body.
func (q Queries) StoredBody(ctx context.Context, stripeID string) (StoredBody, error) {
	stored, err := one(ctx, q.db, "read "+stripeID, pgx.RowToStructByPos[StoredBody],
		`SELECT account, body FROM upstream_events WHERE id = $1`, stripeID)
	if err != nil {
		return stored, err
	}
	stored.Body, err = q.openBody(stripeID, stored.Body)
	return stored, while("open "+stripeID, err)
}

func (q Queries) openBody(stripeID string, sealed []byte) ([]byte, error) {
	packed, err := q.ring.Open(sealed, stripeID)
	if err != nil {
		return nil, err
	}
	return unpack(packed)
}
