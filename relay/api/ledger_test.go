package api_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/payezz/connect-relay/internal/sample"
	"github.com/payezz/connect-relay/internal/testing/relaytest"
)

// plantLedger books n entries of the tenants 1 and 2, in both modes, at random times from 30 August to 2 October 2026.
func plantLedger(w *world, n int) {
	w.Exec(`SELECT setseed(0.5);
		INSERT INTO ledger (seq, created_at, received_at, amount_minor, fee_minor, net_minor, tenant, currency_exponent,
			mode, id, kind, currency, object_id, event_id, account_id)
		SELECT i, timestamptz '2026-08-30Z' + floor(random() * 34 * 24) * interval '1 hour', relay_now(),
			floor(random() * 9000) - 3000, floor(random() * 90), floor(random() * 9000) - 3000, 1 + (random() < 0.2)::integer, 2,
			CASE WHEN random() < 0.1 THEN 'test' ELSE 'live' END::relay_mode, 'cle_' || lpad(i::text, 26, '0'),
			(ARRAY['payment', 'refund', 'dispute'])[1 + i % 3], (ARRAY['eur', 'usd'])[1 + i % 2], 'pi_' || i, 'evt_' || i, 'acct_1'
		FROM generate_series(1, ` + strconv.Itoa(n) + `) i`)
}

func exported(t *testing.T, resp relaytest.Response) (rows []map[string]string) {
	t.Helper()
	require.Equal(t, http.StatusOK, resp.Status, "%s", resp.Body)
	require.Equal(t, "text/csv; charset=utf-8", resp.Header.Get("Content-Type"))
	records, err := csv.NewReader(bytes.NewReader(resp.Body)).ReadAll()
	require.NoError(t, err)
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, heading := range records[0] {
			row[heading] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestTotalsAndTheExportAgreeWithTheFeed(t *testing.T) {
	w := setup(t)
	w.AddTenant("acme")
	w.AddTenant("other")
	plantLedger(w, 4000)
	type sums = map[string][4]int64
	add := func(to sums, field func(name string) string) {
		key, count := field("tenant_id")+" "+field("currency")+" "+field("kind"), cmp.Or(field("count"), "1")
		sum := to[key]
		for i, text := range []string{count, field("amount_minor"), field("fee_minor"), field("net_minor")} {
			n, err := strconv.ParseInt(text, 10, 64)
			require.NoError(t, err)
			sum[i] += n
		}
		to[key] = sum
	}
	want := sums{}
	for _, tenant := range []string{"acme", "other"} {
		for _, entry := range pages(w, "/v1/ledger?limit=1000&tenant_id="+tenant, "@this") {
			if entry = `{"tenant_id":"` + tenant + `",` + entry[1:]; strings.HasPrefix(gjson.Get(entry, "created_at").Str, "2026-09") {
				add(want, func(name string) string { return gjson.Get(entry, name).String() })
			}
		}
	}
	require.Len(t, want, 12)

	for _, september := range []string{"since=2026-09-01&until=2026-09-30", "since=2026-09-01T00:00:00Z&until=2026-10-01T00:00:00Z"} {
		totals, file := sums{}, sums{}
		for _, row := range w.Must(get, "/v1/ledger/totals?"+september, nil).Get("data").Array() {
			add(totals, func(name string) string { return row.Get(name).String() })
		}
		for _, row := range exported(t, w.Call(operator, get, "/v1/ledger/export?"+september, nil)) {
			add(file, func(name string) string { return row[name] })
		}
		require.Equal(t, want, totals, september)
		require.Equal(t, want, file, september)
	}

	key := w.AddKey("other", "test")
	own := w.Count(`SELECT count(*) FROM ledger WHERE tenant = 2 AND mode = 'test'`)
	require.Len(t, exported(t, w.Call(key, get, "/v1/ledger/export", nil)), own)
	for _, count := range w.Call(key, get, "/v1/ledger/totals", nil).Get("data.#.count").Array() {
		own -= int(count.Int())
	}
	require.Zero(t, own)
	require.Equal(t, "[]", w.Must(get, "/v1/ledger/totals?since=2030-01-01", nil).Get("data").Raw)
	refused(t, w.Call(key, get, "/v1/ledger/export?since=01/02/2026", nil), http.StatusUnprocessableEntity, "since")
	refused(t, w.Call(key, get, "/v1/ledger/export?tenant_id=acme", nil), http.StatusNotFound, "acme")
}

func TestAnExportKeepsReferencesAsText(t *testing.T) {
	w := setup(t)
	account := w.AddTenant("007")
	cells := [][2]string{
		{"ORD-1042", "ORD-1042"}, {"Müller, \"Hans\"\nzwei", "Müller, \"Hans\"\nzwei"}, {"00123", "'00123"}, {"1E5", "'1E5"},
		{"=1+1", "'=1+1"}, {"+1", "'+1"}, {"-2", "'-2"}, {"@SUM(A1)", "'@SUM(A1)"}, {"MAR-1", "'MAR-1"}, {"true", "'true"}, {"'x", "''x"},
		{"a\x1b[2J\x00", "a\uFFFD[2J\uFFFD"},
	}
	for _, cell := range cells {
		w.Send(sample.Payment(sample.Options{Account: account, Livemode: true, Metadata: map[string]string{"reference_kind": "order", "reference_id": cell[0]}}))
	}
	rows := exported(t, w.Call(operator, get, "/v1/ledger/export", nil))
	require.Len(t, rows, len(cells))
	for i, row := range rows {
		require.Equal(t, []string{cells[i][1], "'007", account, "1499"}, []string{row["reference_id"], row["tenant_id"], row["account_id"], row["amount_minor"]})
	}
}

func TestAnExportThatFailsMidwayDoesNotLookWhole(t *testing.T) {
	w := setup(t)
	w.AddTenant("acme")
	w.AddTenant("other")
	plantLedger(w, 4000)
	w.Exec(`ALTER TABLE ledger ALTER object_id DROP NOT NULL; UPDATE ledger SET object_id = NULL WHERE tenant = 2`)
	request, err := http.NewRequestWithContext(t.Context(), get, w.URL+"/v1/ledger/export", nil)
	require.NoError(t, err)
	request.Header.Set("X-API-Key", operator)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	_, err = io.Copy(io.Discard, response.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.NoError(t, response.Body.Close())
}

func TestAsOfGivesAClosedMonthsFiguresAgain(t *testing.T) {
	w := setup(t)
	account := w.AddTenant("acme")
	inSeptember := sample.Options{Account: account, Livemode: true, Created: time.Date(2026, 9, 30, 9, 0, 0, 0, time.UTC)}
	w.Send(sample.Payment(inSeptember))
	const september = "?since=2026-09-01&until=2026-09-30"
	totals, file := w.Must(get, "/v1/ledger/totals"+september, nil), w.Must(get, "/v1/ledger/export"+september, nil)
	closed := "&as_of=" + exported(t, file)[0]["booked_at"]

	w.Send(sample.Payment(inSeptember))
	require.EqualValues(t, 2, w.Must(get, "/v1/ledger/totals"+september, nil).Get("data.0.count").Int())
	require.Equal(t, totals.Get("data").Raw, w.Must(get, "/v1/ledger/totals"+september+closed, nil).Get("data").Raw)
	require.Equal(t, file.Body, w.Must(get, "/v1/ledger/export"+september+closed, nil).Body)
	refused(t, w.Call(operator, get, "/v1/ledger/totals?as_of=later", nil), http.StatusUnprocessableEntity, "as_of")
}
