package seal_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/payezz/connect-relay/internal/seal"
)

func ring(t require.TestingT, keys ...byte) *seal.Ring {
	var secrets [][]byte
	for _, key := range keys {
		secrets = append(secrets, bytes.Repeat([]byte{key}, seal.KeySize))
	}
	r, err := seal.NewRing(secrets)
	require.NoError(t, err)
	return r
}

func TestAValueOpensOnlyWholeForItsOwnerWithItsKey(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		plain, owner := rapid.SliceOfN(rapid.Byte(), 1, 300).Draw(t, "plain"), rapid.String().Draw(t, "owner")
		sealed := ring(t, 1).Seal(plain, owner)

		opened, err := ring(t, 2, 1).Open(sealed, owner)
		require.NoError(t, err)
		require.Equal(t, plain, opened)

		_, err = ring(t, 2).Open(sealed, owner)
		require.ErrorIs(t, err, seal.ErrUnknownKey)
		_, err = ring(t, 1).Open(sealed, owner+"x")
		require.Error(t, err)

		at := rapid.IntRange(0, len(sealed)-1).Draw(t, "at")
		_, err = ring(t, 1).Open(sealed[:at], owner)
		require.Error(t, err)
		sealed[at] ^= 1
		_, err = ring(t, 1).Open(sealed, owner)
		require.Error(t, err)
	})
}
