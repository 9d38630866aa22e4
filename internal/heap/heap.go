// Package heap paces the garbage collector for a relay's kind of work.
//
// A relay keeps little and discards a lot, so at Go's default, which collects
// whenever the heap has doubled, a busy one spends a fifth of its time collecting.
// A fixed higher GOGC would instead multiply the large heap of an overloaded one.
package heap

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/payezz/connect-relay/internal/loop"
)

const (
	// headroom is how much garbage may gather between collections, as far as the
	// heap and the stacks then stay within budget.
	headroom     = 64 << 20
	budget       = 128 << 20
	leastPercent = 40
	// quiet is the bytes allocated in a second below which the process counts as idle.
	quiet = 512 << 10
)

// Pace keeps the headroom about the same whatever the heap's size, and returns
// it to the system when work stops. It leaves an operator's own GOGC alone.
func Pace(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{
		{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
	}
	var before, released uint64
	for percent := 100; ctx.Err() == nil; loop.Sleep(ctx, time.Second, nil) {
		metrics.Read(samples)
		allocated, live, scanned, stacks := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64(), samples[3].Value.Uint64()

		want := 100
		if allocated-before > quiet {
			room := min(headroom, budget-min(budget, live+stacks))
			want = max(leastPercent, int(100*room/max(live+scanned, headroom/4))) //nolint:gosec // 400 at most
		} else if percent != 100 && allocated-released > headroom/8 {
			debug.FreeOSMemory()
			released = allocated
		}
		if before = allocated; want != percent {
			percent = want
			debug.SetGCPercent(percent)
		}
	}
}
