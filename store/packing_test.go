package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/payezz/connect-relay/internal/sample"
	"github.com/payezz/connect-relay/internal/seal"
)

func sealing(t *testing.T) Queries {
	ring, err := seal.NewRing([][]byte{bytes.Repeat([]byte{7}, seal.KeySize)})
	require.NoError(t, err)
	return Queries{ring: ring}
}

func TestBodiesOfTheFirstFormatStillOpen(t *testing.T) {
	t.Parallel()
	require.Equal(t, "a6ab2b3080c1eee9a07ea0e082359a32bdc4e027817431af7c1ce06e0dc57b95", fmt.Sprintf("%x", sha256.Sum256(packWords)))
	stored, err := base64.StdEncoding.DecodeString("AXgRubKW+IpC7XfpFckTWS2H+hOB1iXKpqZdxDKxJgoJw8C6v6Xth+FwEPj1lUV7Sb38nAxOgS5kWMyUggk=")
	require.NoError(t, err)
	body, err := sealing(t).openBody("evt_1", stored)
	require.NoError(t, err)
	require.Equal(t, "{\n  \"id\": \"evt_1\",\n  \"object\": \"event\",\n  \"account\": \"acct_1\"\n}", string(body))
}

func TestABodyOfAnySizeComesBackByteForByte(t *testing.T) {
	t.Parallel()
	q := sealing(t)
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.OneOf(rapid.Just(sample.Payment(sample.Options{})), rapid.SliceOfN(rapid.Byte(), 1, 200))
		body := bytes.Repeat(bytes.Join(rapid.SliceOfN(piece, 1, 10).Draw(t, "pieces"), nil), rapid.IntRange(1, 20).Draw(t, "times"))
		opened, err := q.openBody("evt_1", q.SealBody("evt_1", body))
		require.NoError(t, err)
		require.Equal(t, body, opened)
	})
}
