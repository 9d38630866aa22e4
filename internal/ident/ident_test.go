package ident_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/payezz/connect-relay/internal/ident"
)

func TestTheDerivationNeverChanges(t *testing.T) {
	t.Parallel()
	id := ident.Event(time.Unix(1789459260, 0), "acct_1", "live", "payment_intent.succeeded", "pi_1")
	require.Equal(t, "evt_01M2J1ARK01TNSMPFSZG54ZRWS", id)
	require.Equal(t, "cle_"+id[4:], ident.Entry(id))
}

func TestPartsDoNotRunTogether(t *testing.T) {
	t.Parallel()
	require.NotEqual(t, ident.Event(time.Time{}, "ab", "c"), ident.Event(time.Time{}, "a", "bc"))
}

func TestADeliveryIDLeadsBackToItsEventAndWebhook(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		event := ident.Event(time.Unix(rapid.Int64().Draw(t, "time"), 0), rapid.String().Draw(t, "part"))
		require.Regexp(t, `^evt_[0-7][0-9A-HJKMNP-TV-Z]{25}$`, event)

		webhook := ident.Random(ident.WebhookPrefix)
		gotEvent, gotWebhook, ok := ident.SplitDelivery(ident.Delivery(event, webhook))
		require.True(t, ok)
		require.Equal(t, []string{event, webhook}, []string{gotEvent, gotWebhook})
	})
}
