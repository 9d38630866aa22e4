package wire

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

const secretPrefix = "whsec_"

// Limits of a secret's text, and of the key that Standard Webhooks decodes from it.
const (
	minSecret, maxSecret = 16, 256
	minKey, maxKey       = 24, 64
)

// NewSecret makes a secret that suits every format.
func NewSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // documented never to fail
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// CheckSecret says why the format cannot sign with a secret that a person
// supplied. The error never quotes the secret.
func (f *Format) CheckSecret(secret string) error {
	if len(secret) < minSecret || len(secret) > maxSecret {
		return fmt.Errorf("must have %d to %d characters", minSecret, maxSecret)
	}
	if strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("must be printable ASCII, without spaces")
	}
	if key, ok := f.scheme.key(secret); f.scheme.base64 && (!ok || len(key) < minKey || len(key) > maxKey) {
		return fmt.Errorf("must be %s and the base64 of %d to %d bytes, for %s", secretPrefix, minKey, maxKey, f.Name)
	}
	return nil
}

// key gives the HMAC key that a secret stands for. Anyone could sign with an empty one.
func (s scheme) key(secret string) (key []byte, ok bool) {
	if !s.base64 {
		return []byte(secret), secret != ""
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix))
	return key, err == nil && len(key) > 0
}
