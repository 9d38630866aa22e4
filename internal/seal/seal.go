// Package seal encrypts what the relay keeps secret at rest.
//
// A sealed value is a version byte (1), four bytes that name the key, a
// 24-byte random nonce, and the XChaCha20-Poly1305 ciphertext with its tag.
// The long nonce lets one key seal any number of values.
package seal

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"

	"golang.org/x/crypto/chacha20poly1305"
)

// KeySize is the length of a key in bytes.
const KeySize = chacha20poly1305.KeySize

const (
	version    = 1
	headerSize = 5
	bodyStart  = headerSize + chacha20poly1305.NonceSizeX
)

// ErrUnknownKey means that a value was sealed under a key that the ring lacks.
var ErrUnknownKey = errors.New("encrypted under a key that is not in RELAY_ENCRYPTION_KEYS")

type key struct {
	header []byte
	aead   cipher.AEAD
}

// Ring seals under its first key and opens under any of them.
type Ring struct{ keys []key }

// NewRing makes a ring of at least one key.
func NewRing(secrets [][]byte) (*Ring, error) {
	if len(secrets) == 0 {
		return nil, errors.New("no encryption key")
	}
	ring := &Ring{}
	for i, secret := range secrets {
		aead, err := chacha20poly1305.NewX(secret)
		if err != nil {
			return nil, fmt.Errorf("encryption key %d: %w", i+1, err)
		}
		name := sha256.Sum256(append([]byte("connect-relay key name\x00"), secret...))
		ring.keys = append(ring.keys, key{header: append([]byte{version}, name[:headerSize-1]...), aead: aead})
	}
	return ring, nil
}

// Header is how every value sealed under the first key begins.
func (r *Ring) Header() []byte { return r.keys[0].header }

// Seal encrypts a value for one owner, such as its row's id, so that it opens nowhere else.
func (r *Ring) Seal(plain []byte, owner string) []byte {
	sealed := make([]byte, bodyStart, bodyStart+len(plain)+r.keys[0].aead.Overhead())
	copy(sealed, r.Header())
	nonce := sealed[headerSize:]
	_, _ = rand.Read(nonce) // documented never to fail
	return r.keys[0].aead.Seal(sealed, nonce, plain, []byte(owner))
}

// Open decrypts what Seal made for the same owner.
func (r *Ring) Open(sealed []byte, owner string) ([]byte, error) {
	if len(sealed) < bodyStart {
		return nil, errors.New("decrypt: the value is cut short")
	}
	for _, k := range r.keys {
		if !bytes.HasPrefix(sealed, k.header) {
			continue
		}
		plain, err := k.aead.Open(nil, sealed[headerSize:bodyStart], sealed[bodyStart:], []byte(owner))
		if err != nil {
			return nil, fmt.Errorf("decrypt: %w", err)
		}
		return plain, nil
	}
	return nil, ErrUnknownKey
}
