package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payezz/connect-relay/relay/wire"
)

func TestCheckExitsWithOneAndNamesWhatFailed(t *testing.T) {
	t.Parallel()
	trusting := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(trusting.Close)
	var out, problems strings.Builder
	args := []string{"check", trusting.URL, "--secret", wire.NewSecret() + "\r\n", "--format", "BeZhas", "--timeout", "1m"}
	require.Equal(t, exitFailure, run(t.Context(), args, streams{Out: &out, Err: &problems}))
	require.Contains(t, out.String(), "ok    accepts a good delivery")
	require.Contains(t, problems.String(), "refuses a wrong secret")
}
