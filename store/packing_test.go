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

func TestBodiesOfEveryFormatStillOpen(t *testing.T) {
	t.Parallel()
	require.Equal(t, "15e9195385952385fa2bb3d970c9c8466cea2d9f2a6963d37d04e283dab1aa70", fmt.Sprintf("%x", sha256.Sum256(firstWords)))
	require.Equal(t, "4d9812d4f7cedce7aa682fcfa9fdb04186955924d3d26357d46b76d91206e22e", fmt.Sprintf("%x", sha256.Sum256(laterWords)))
	for sealed, lastLine := range map[string]string{
		"AXgRubKWuGo5E2RxVwjYXOnaYJ9AcpoWnQZuWRx9ew1GKzQ3wBPRnNcVxTsExmKEAdvnvQiKJMB1ko4tRds=":         `"account": "acct_1"`,
		"AXgRubLPNX92c1FMUKWNnpstQ4f6e7Qmln2roUdgSyTbmfWi0O5Qa7oz2k0KWLe92pBX6s31q3aznZuFaTKDNKjm3g==": `"api_version": "2025-02-24.acacia"`,
	} {
		stored, err := base64.StdEncoding.DecodeString(sealed)
		require.NoError(t, err)
		body, err := sealing(t).openBody("evt_1", stored)
		require.NoError(t, err)
		require.Equal(t, "{\n  \"id\": \"evt_1\",\n  \"object\": \"event\",\n  "+lastLine+"\n}", string(body))
	}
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
