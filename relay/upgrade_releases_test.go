package relay_test

import (
	"encoding/json"
	"errors"
	"flag"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/payezz/connect-relay/internal/testing/pgtest"
	"github.com/payezz/connect-relay/internal/testing/relayproc"
	"github.com/payezz/connect-relay/internal/testing/relaytest"
)

var saveRelease = flag.String("save-release", "", "write this release's database and answers to testdata/saved-release")

// startRelease runs the real binary of a release on the World's database.
func startRelease(t *testing.T, w *relaytest.World, release relayproc.Release) *relayproc.Relay {
	binary, err := release.Binary(t.Context())
	if errors.Is(err, relayproc.ErrNoHistory) {
		t.Skip(err)
	}
	require.NoError(t, err)
	process, err := relayproc.Start(t.Context(), relayproc.Options{
		Binary: binary, Dir: t.TempDir(), DatabaseURL: w.DatabaseURL, Env: []string{"RELAY_KEY_REQUESTS_PER_SECOND=1000000"},
	})
	require.NoError(t, err)
	t.Cleanup(func() { process.Kill() })
	return process
}

func TestEachReleaseIsUpgradedWholeAndItsReplicasLockedOut(t *testing.T) {
	t.Parallel()
	for _, release := range []relayproc.Release{relayproc.FirstRelease, relayproc.SecondRelease} {
		t.Run(string(release), func(t *testing.T) {
			t.Parallel()
			w := relaytest.Empty(t, relaytest.Settings{"RELAY_DATABASE_URL": pgtest.Empty(t)})
			old := w.At(startRelease(t, w, release).URL)
			h := makeHistory(t, w, old, release)
			if *saveRelease == string(release) {
				save(t, w, h, "testdata/saved-release")
			}

			w.Replica = w.Start()
			for _, account := range []string{"acct_shop", "acct_nobody", ""} {
				require.Equal(t, http.StatusServiceUnavailable, old.Post(relaytest.Payment(account)).Status)
			}
			for _, change := range [][2]string{
				{http.MethodPut, "/v1/tenants/shop/accounts/acct_late"}, {http.MethodDelete, "/v1/tenants/shop?erase=true"},
				{http.MethodDelete, "/v1/webhooks/" + h.Paused.ID + "?force=true"},
				{http.MethodPost, "/v1/deliveries/" + h.Dead + "/dismiss"},
			} {
				require.GreaterOrEqual(t, old.Call(relaytest.OperatorKey, change[0], change[1], nil).Status, 500, change)
			}
			h.requireWhole(t, w)
		})
	}
}

// psqlOnly matches what in a dump is a comment, or is not for the server.
var psqlOnly = regexp.MustCompile(`(?m)^(--.*|\\.*|SELECT pg_catalog.set_config.*|)\n`)

func save(t *testing.T, w *relaytest.World, h history, folder string) {
	//nolint:gosec // the test's own database
	dump, err := exec.CommandContext(t.Context(), pgtest.Program(t, "pg_dump"), "--inserts", "--no-owner", w.DatabaseURL).Output()
	require.NoError(t, err)
	answers, err := json.MarshalIndent(h, "", " ")
	require.NoError(t, err)
	require.NoError(t, errors.Join(os.MkdirAll(folder, 0o750),
		os.WriteFile(folder+"/database.sql", psqlOnly.ReplaceAll(dump, nil), 0o600),
		os.WriteFile(folder+"/answers.json", answers, 0o600)))
}

func TestADatabaseOfTheSecondReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	w, answers := restore(t, "testdata/second-release")
	var h history
	require.NoError(t, json.Unmarshal(answers, &h))
	w.Advance(time.Until(h.MadeAt))
	w.Replica = w.Start()
	waiting := w.Must(http.MethodGet, "/v1/search?q=svc_4821", nil).Get("upstream_events.#.account").Array()
	require.ElementsMatch(t, []string{"acct_stranger", "acct_closed"}, []string{waiting[0].Str, waiting[1].Str},
		"events with no record are found by the search keys that they were stored with")
	h.requireWhole(t, w)
}
