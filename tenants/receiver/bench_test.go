package receiver_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
	"github.com/payezz/connect-relay/tenants/receiver"
)

// BenchmarkAgainstPlainHandler compares the events a second that the inbox
// accepts and processes with those that a handler with one INSERT a request
// merely accepts. Both have pgx's default pool and as many senders as the relay
// opens to a webhook. Each iteration times both, and the medians are reported.
func BenchmarkAgainstPlainHandler(b *testing.B) {
	functions := map[string]receiver.Func{
		"empty function":        func(context.Context, pgx.Tx, event.Event) error { return nil },
		"function that inserts": activate,
	}
	for name, process := range functions {
		b.Run(name, func(b *testing.B) {
			var plain, inbox, ratios []float64
			for b.Loop() {
				p, i := plainRate(b), inboxRate(b, process)
				plain, inbox, ratios = append(plain, p), append(inbox, i), append(ratios, i/p)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(plain), "plain-accepted/s")
			b.ReportMetric(median(inbox), "inbox-processed/s")
			b.ReportMetric(median(ratios), "ratio")
		})
	}
}

const roundEvents = 10_000

func plainRate(b *testing.B) float64 {
	f := setup(b, receiver.Config{})
	f.exec(`CREATE TABLE plain (id text PRIMARY KEY, type text, created_at timestamptz, data bytea, received_at timestamptz DEFAULT now())`)
	start := time.Now()
	flood(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		e, err := payezz.Open(r.Header, body)
		if err == nil {
			err = payezz.Verify(r.Header, body, []string{secret}, time.Now())
		}
		if err == nil {
			_, err = f.pool.Exec(r.Context(), `INSERT INTO plain VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
				e.ID, string(e.Type), e.CreatedAt, []byte(e.Data))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	return roundEvents / time.Since(start).Seconds()
}

func inboxRate(b *testing.B, process receiver.Func) float64 {
	f := setup(b, receiver.Config{})
	var calls sync.WaitGroup
	calls.Add(roundEvents)
	stop := f.run(func(ctx context.Context, tx pgx.Tx, e event.Event) error {
		defer calls.Done()
		return process(ctx, tx, e)
	})
	start := time.Now()
	flood(b, f.inbox)
	calls.Wait()
	stop() // returns after the last commit
	took := time.Since(start)
	require.Equal(b, roundEvents, f.count(`relay_inbox WHERE status = 'done'`))
	return roundEvents / took.Seconds()
}

func flood(b *testing.B, handler http.Handler) {
	server := httptest.NewServer(handler)
	defer server.Close()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: tenants.DefaultMaxInFlight}}
	defer client.CloseIdleConnections()
	data := fmt.Sprintf(`{"amount_minor":1499,"metadata":{"note":%q}}`, strings.Repeat("x", 450))

	var sent, accepted atomic.Int64
	var senders sync.WaitGroup
	for range tenants.DefaultMaxInFlight {
		senders.Go(func() {
			for n := sent.Add(1); n <= roundEvents; n = sent.Add(1) {
				e := payment(fmt.Sprintf("evt_%026d", n))
				e.Data = []byte(data)
				if response, err := client.Do(signed(server.URL, payezz, e, secret, time.Now())); err == nil {
					if response.Body.Close() == nil && response.StatusCode == http.StatusOK {
						accepted.Add(1)
					}
				}
			}
		})
	}
	senders.Wait()
	require.EqualValues(b, roundEvents, accepted.Load())
}

// BenchmarkIdlePickUp times the way from a delivery's arrival to the start of an idle worker's function.
func BenchmarkIdlePickUp(b *testing.B) {
	for _, acceptedBy := range []string{"the same process", "another process"} {
		b.Run(acceptedBy, func(b *testing.B) {
			f := setup(b, receiver.Config{})
			started := make(chan time.Time)
			f.run(func(context.Context, pgx.Tx, event.Event) error { started <- time.Now(); return nil })
			if acceptedBy == "another process" {
				f = f.another(receiver.Config{})
			}
			var waits []float64
			for b.Loop() {
				time.Sleep(time.Duration(5+len(waits)%25) * time.Millisecond) // meet every phase of the poll
				sent := time.Now()
				f.deliver(fmt.Sprint("evt_", len(waits)))
				waits = append(waits, (<-started).Sub(sent).Seconds()*1000)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(waits), "p50-ms")
			b.ReportMetric(slices.Max(waits), "max-ms")
		})
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
