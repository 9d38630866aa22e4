package dispatch

import (
	"time"

	"github.com/payezz/connect-relay/tenants"
)

const (
	// A webhook that answers quickly may hold as many claims, beyond its open
	// requests, as it finishes in lookAhead. They wait in memory, for maxWait at most.
	lookAhead = 100 * time.Millisecond
	maxAhead  = 1024
	maxWait   = time.Second
)

// The classes of delivery, in the order that they are served.
const (
	fresh = iota
	bulk
	classes
)

func classOf(isBulk bool) int {
	if isBulk {
		return bulk
	}
	return fresh
}

// gate is what a replica knows and holds of one webhook. The room's lock guards it.
type gate struct {
	webhook tenants.WebhookRef
	tenant  tenants.Ref
	limit   int // of open requests

	held       [classes]int // claims, from being reserved until their attempt ends
	running    [classes]int
	waiting    [classes][]*task
	unrecorded int
	lanes      [classes]lane

	pace     time.Duration // what an attempt usually takes; 0 before the first
	slow     bool          // the last attempt took most of its timeout
	activeAt time.Time     // when the last attempt ended, or the gate was made

	slots, slowSlots int // its part of the room's counts
}

// lane is what is known of one class of a webhook's rows in the queue.
type lane struct {
	due    bool      // some are thought to be due, and the lane is in the room's line
	floor  time.Time // none of those fell due before this
	behind int       // how many claims in a row took all that they asked for
}

// answering reports whether the webhook has shown lately that it frees what it takes.
func (g *gate) answering(now time.Time) bool {
	return g.pace > 0 && !g.slow && now.Sub(g.activeAt) < max(maxWait, 2*g.pace)
}

// ahead is how many claims may wait in memory.
func (g *gate) ahead(now time.Time) int {
	if !g.answering(now) {
		return 0
	}
	return min(int(time.Duration(g.limit)*lookAhead/g.pace), maxAhead)
}

// share is how much of a webhook's n a class may take. Bulk work leaves half for fresh events.
func share(class, n int) int {
	if class == bulk {
		return (n + 1) / 2
	}
	return n
}

// free is how many more claims of a class the webhook can use, given slots more of the room.
func (g *gate) free(class, slots int, now time.Time) int {
	capacity := g.limit + g.ahead(now)
	if g.slots+slots < g.limit {
		capacity = g.slots + slots
	}
	// Fresh events do not count what bulk work holds in waiting, since they pass it.
	held := g.held[fresh] + g.held[bulk]
	if class == fresh {
		held = g.held[fresh] + min(g.held[bulk], share(bulk, g.limit))
	}
	return min(capacity-held, share(class, capacity)-g.held[class], 2*capacity-held-g.unrecorded)
}

// next takes the task that may start now, if there is one.
func (g *gate) next() *task {
	for class := range classes {
		if len(g.waiting[class]) > 0 && g.running[fresh]+g.running[bulk] < g.limit && g.running[class] < share(class, g.limit) {
			t := g.waiting[class][0]
			g.waiting[class][0], g.waiting[class] = nil, g.waiting[class][1:]
			return t
		}
	}
	return nil
}

// learn takes the time of an attempt that has ended.
func (g *gate) learn(took, timeout time.Duration, now time.Time) {
	g.slow, g.activeAt = took > timeout/2, now
	if g.pace == 0 {
		g.pace = took
	}
	g.pace = max(g.pace+(took-g.pace)/8, time.Microsecond)
}
