package store

import (
	"context"
	_ "embed"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/s2"
)

// bodyFormat is the first byte of a stored body once decrypted. After it comes
// an S2 block that refers to bodyWords.
const bodyFormat = 1

// bodyWords is the field names of Stripe's objects, laid out as Stripe lays them
// out, which is most of any event. Stored bodies cannot be read without these
// exact bytes: other words need another bodyFormat.
//
//go:embed bodies.dict
var bodyWords []byte

var bodyDictionary = s2.MakeDict(bodyWords, nil)

var compressionBuffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// SealBody compresses and encrypts what Stripe sent, which holds client secrets and personal data.
func (q Queries) SealBody(stripeID string, body []byte) []byte {
	buffer := compressionBuffers.Get().(*[16 << 10]byte)
	defer compressionBuffers.Put(buffer)
	// Encode writes into the buffer where that is large enough, and append then copies nothing.
	buffer[0] = bodyFormat
	return q.ring.Seal(append(buffer[:1], bodyDictionary.Encode(buffer[1:], body)...), stripeID)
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

// UpstreamBody gives the bytes that Stripe sent.
func (q Queries) UpstreamBody(ctx context.Context, stripeID string) ([]byte, error) {
	stored, err := q.StoredBody(ctx, stripeID)
	return stored.Body, err
}

func (q Queries) openBody(stripeID string, sealed []byte) ([]byte, error) {
	packed, err := q.ring.Open(sealed, stripeID)
	if err != nil {
		return nil, err
	}
	if len(packed) == 0 || packed[0] != bodyFormat {
		return nil, errors.New("stored by a later release")
	}
	return bodyDictionary.Decode(nil, packed[1:])
}
