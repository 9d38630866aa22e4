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
	require.Equal(t, "732e6dd6f3976e710d491505c625ca612fbda1c632479a64414f094474f13545", fmt.Sprintf("%x", sha256.Sum256(bodyWords)))
	stored, err := base64.StdEncoding.DecodeString("AXgRubJ0f9i+BGu5fs3MAe/fiBBdnRB84BnUz/pg1uVrd6YhH5fJcJ68tSDzQufePjUI4g9m8B8jJ5ouNp0=")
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
