package store_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/payezz/connect-relay/internal/localpg"
	"github.com/payezz/connect-relay/internal/testing/relaytest"
	"github.com/payezz/connect-relay/internal/testing/stockpile"
)

// plan is a node of what EXPLAIN ANALYZE gives. Its counts are for one loop.
type plan struct {
	Type      string `json:"Node Type"`
	Table     string `json:"Relation Name"`
	Index     string `json:"Index Name"`
	Filter    string
	Loops     float64 `json:"Actual Loops"`
	Rows      float64 `json:"Actual Rows"`
	Filtered  float64 `json:"Rows Removed by Filter"`
	Rechecked float64 `json:"Rows Removed by Index Recheck"`
	Plans     []plan
}

const (
	// mostWasted is how many rows of a table that grows a statement may read and not use.
	mostWasted = 1500
	// These are just above the largest cap on a count: on a page, and in a gauge.
	mostCounted, mostGauged = 11_000, 101_000
)

// growing are the tables that grow with history or with a backlog.
var growing = strings.Fields("upstream_events events objects ledger queue dead dismissed canceled delivered attempts")

// faults lists the scans whose cost would grow with them.
func (p plan) faults(mostRead float64) (found []string) {
	if slices.Contains(growing, p.Table) {
		wasted := (p.Filtered + p.Rechecked) * p.Loops
		read := wasted + p.Rows*p.Loops
		if wasted > mostWasted || read > mostRead || p.Type == "Seq Scan" && read > mostWasted {
			found = append(found, fmt.Sprintf("%s on %s %s reads %.0f rows, and drops %.0f by %.300s",
				p.Type, p.Table, p.Index, read, wasted, p.Filter))
		}
	}
	for _, child := range p.Plans {
		found = append(found, child.faults(mostRead)...)
	}
	return found
}

// readsItsPeriod is true of the ledger's totals and export.
func readsItsPeriod(statement string) bool {
	has := func(text string) bool { return strings.Contains(statement, text) }
	return has("FROM ledger") && (has("created_at BETWEEN") || has("GROUP BY tenant") || has("AND created_at >= "))
}

// forgetStatistics is SQL that makes the planner know no more of tables than when they were empty.
func forgetStatistics(tables ...string) string {
	return fmt.Sprintf(`DELETE FROM pg_statistic WHERE starelid = ANY (%[1]s);
		UPDATE pg_class SET reltuples = 0, relpages = greatest(relpages, 1)
		WHERE coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = oid), oid) = ANY (%[1]s)`,
		"'{"+strings.Join(tables, ",")+"}'::regclass[]")
}

// This holds every statement that the relay runs for ingest, delivery, retention, the API and the console to
// the rows that it may read, whatever plan PostgreSQL picks: with true statistics; with those of a database in
// which nothing had failed yet, as when an outage begins; and with none, as in a new or restored database.
func TestNoHotOrListedQueryReadsThroughHistory(t *testing.T) {
	t.Parallel()
	server, err := localpg.Start(t.Context(), localpg.Options{Settings: map[string]string{
		"shared_preload_libraries": "auto_explain", "auto_explain.log_analyze": "on", "auto_explain.log_timing": "off",
		"auto_explain.log_format": "json", "auto_explain.log_nested_statements": "on",
		"autovacuum": "off", "fsync": "off",
		"logging_collector": "on", "log_destination": "jsonlog", "log_rotation_size": "0",
	}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	w := newWorkload(t, relaytest.New(t, relaytest.Settings{
		"RELAY_DATABASE_URL": server.URL(), "RELAY_ALERT_PAGERDUTY_KEY": strings.Repeat("0", 32),
		"RELAY_ALERT_PAGERDUTY_URL": relaytest.NewReceiver(t).Answer(http.StatusAccepted).URL,
	}))
	w.Stop()
	require.NoError(t, stockpile.Fill(t.Context(), w.DB, []stockpile.Stock{
		{Count: 1000, State: stockpile.Expired, End: shops},
		{Count: 15_000, State: stockpile.Finished, End: shops, Serial: 1e5},
		{Count: 15_000, State: stockpile.Finished, End: 1, Serial: 2e5},
		{Count: 3000, State: stockpile.Dead, End: 1, Serial: 3e5},
		{Count: 12_000, State: stockpile.Future, End: 1, Serial: 4e5},
		{Count: 4000, State: stockpile.Due, First: pausedShop, End: pausedShop + 1, Serial: 5e5},
	}))
	w.Exec(`UPDATE upstream_events SET status = 'ignored' WHERE seq % 3 = 0`) // as one event of each real sale is
	w.Exec(`ANALYZE upstream_events`)

	for _, sql := range []string{
		`ALTER ROLE CURRENT_USER SET auto_explain.log_min_duration = 0`,
		forgetStatistics("queue", "dead", "dismissed", "canceled", "attempts"),
		forgetStatistics(growing...),
	} {
		w.Exec(sql)
		w.run()
	}
	server.Stop() // which flushes its log

	plans := loggedPlans(t, server.DataDir())
	statements := strings.Join(slices.Collect(maps.Keys(plans)), "\n")
	for _, expected := range []string{
		"INSERT INTO ledger", "FROM objects", "INSERT INTO delivered", "INSERT INTO dead", "INSERT INTO dismissed",
		"FOR KEY SHARE SKIP LOCKED", "(OLD.webhook, next)", "DELETE FROM events", "SET response = ''",
		"u WHERE search_keys",
	} {
		require.Contains(t, statements, expected, "the run must reach every hot path")
	}
	statements = parameter.ReplaceAllString(statements, "?")
	for _, sql := range steeringSQL(t) {
		require.True(t, strings.Contains(statements, sql), "the workload must reach %q", sql)
	}
	for statement, runs := range plans {
		mostRead := float64(mostCounted)
		if strings.Contains(statement, "FROM pg_stat_activity") {
			mostRead = mostGauged
		}
		i := slices.IndexFunc(runs, func(p plan) bool { return len(p.faults(mostRead)) > 0 })
		if i >= 0 && !readsItsPeriod(statement) && !strings.Contains(statement, testsOwn) {
			t.Errorf("%s:\n%s", runs[i].faults(mostRead), statement)
		}
	}
}

var (
	// steering matches one line's stretch of SQL that steers the planner in a way that planner.go describes.
	steering  = regexp.MustCompile("[^`\n]*(OFFSET 0|ANY \\(ARRAY|THEN true END)[^`\n]*")
	parameter = regexp.MustCompile(`[@$]\w+`)
)

// steeringSQL finds those in the package's source, with "?" for each parameter.
func steeringSQL(t *testing.T) (found []string) {
	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(name) //nolint:gosec // the package's own
		require.NoError(t, err)
		for _, sql := range steering.FindAllString(string(source), -1) {
			if !strings.HasPrefix(strings.TrimSpace(sql), "//") {
				found = append(found, parameter.ReplaceAllString(sql, "?"))
			}
		}
	}
	require.NotEmpty(t, found)
	return found
}

// loggedPlans reads what auto_explain wrote, by statement.
func loggedPlans(t *testing.T, dataDir string) map[string][]plan {
	logs, err := filepath.Glob(filepath.Join(dataDir, "log", "*.json"))
	require.NoError(t, err)
	plans := map[string][]plan{}
	for _, path := range logs {
		file, err := os.Open(path) //nolint:gosec // the test's own server wrote it
		require.NoError(t, err)
		for lines := json.NewDecoder(file); lines.More(); {
			var line struct{ Message string }
			require.NoError(t, lines.Decode(&line))
			if _, text, ok := strings.Cut(line.Message, " plan:\n"); ok {
				var explained struct {
					Statement string `json:"Query Text"`
					Plan      plan
				}
				require.NoError(t, json.Unmarshal([]byte(text), &explained))
				plans[explained.Statement] = append(plans[explained.Statement], explained.Plan)
			}
		}
		require.NoError(t, file.Close())
	}
	return plans
}
