package tenants_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/payezz/connect-relay/tenants"
)

func TestLaddersAreReadAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	ladder, err := tenants.ParseLadder([]string{"0", " 30 S", "2m", "600s", "1H", "5h 60m", "24h\r"})
	require.NoError(t, err)
	require.Equal(t, tenants.DefaultLadder(), ladder)
	require.Equal(t, []string{"0s", "30s", "2m", "10m", "1h", "6h", "24h"}, ladder.Strings())

	for cause, rungs := range map[string][]string{
		"at least one": nil, `"30" is not a wait`: {"30"}, `"-1s" is not between`: {"-1s"}, "the limit is 32": make([]string, 33),
	} {
		_, err := tenants.ParseLadder(rungs)
		require.ErrorContains(t, err, cause)
	}
}

func TestALadderReadsBackAsItIsWritten(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{time.Millisecond, time.Second, time.Minute, time.Hour}).Draw(t, "unit")
		ladder := tenants.Ladder{time.Duration(rapid.Int64Range(0, int64(tenants.MaxWait/unit)).Draw(t, "count")) * unit}
		again, err := tenants.ParseLadder(ladder.Strings())
		require.NoError(t, err)
		require.Equal(t, ladder, again)
	})
}

func TestFilters(t *testing.T) {
	t.Parallel()
	require.True(t, tenants.Filter{}.Matches("payout.paid"))
	require.True(t, tenants.Filter{"invoice.paid", "payout.*"}.Matches("payout.paid"))
	require.False(t, tenants.Filter{"payment.*", "payment_intent"}.Matches("payment_intent.succeeded"))
}
