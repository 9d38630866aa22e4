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
	require.Equal(t, "15e9195385952385fa2bb3d970c9c8466cea2d9f2a6963d37d04e283dab1aa70", fmt.Sprintf("%x", sha256.Sum256(packWords)))
	stored, err := base64.StdEncoding.DecodeString("AXgRubKWuGo5E2RxVwjYXOnaYJ9AcpoWnQZuWRx9ew1GKzQ3wBPRnNcVxTsExmKEAdvnvQiKJMB1ko4tRds=")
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
