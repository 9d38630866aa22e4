package dispatch

import (
	"time"

	"github.com/payezz/connect-relay/store"
	"github.com/payezz/connect-relay/tenants"
)

const (
	// maxRound keeps one claim short, since a lane that falls due meanwhile waits for it.
	maxRound = 512
	// leastTurn is the smallest share of a round, however many lanes are in line.
	leastTurn = 8
)

// place is a lane in the line for turns.
type place struct {
	gate  *gate
	class int
}

// notice puts lanes in line that have, or may have, deliveries due.
func (r *room) notice(lanes []store.Lane) {
	if len(lanes) == 0 {
		return
	}
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isOpen {
		return
	}
	for _, l := range lanes {
		r.lineUp(r.gateOf(l, now), classOf(l.Bulk), l.Floor)
	}
	r.claimable.Raise()
}

func (r *room) lineUp(g *gate, class int, floor time.Time) {
	l := &g.lanes[class]
	if !l.due {
		l.due, l.floor = true, floor
		r.line = append(r.line, place{g, class})
	} else if floor.Before(l.floor) {
		l.floor = floor
	}
}

// turns reserves room for one round of claims. The lanes that get a turn leave
// the line; those without room keep their place. Lanes with no backlog go
// first, since they ask for little, and bulk lanes last. It also says whether a
// backlog was held back, and so needs another round soon.
func (r *room) turns() (turns []store.Turn, heldBack bool) {
	stalled, now := r.recorder.stalled(), time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isOpen || stalled || len(r.line) == 0 {
		return nil, false
	}

	left, each := maxRound, max(leastTurn, maxRound/len(r.line))
	for rank := range 3 {
		if rank == 1 {
			allowed := r.throttle.allows(now)
			left, heldBack = min(left, allowed), allowed < maxRound
			defer func(before int) { r.throttle.spend(before - left) }(left)
		}
		// Each rank leaves a little for the later ones, so that none stands still.
		spare := (2 - rank) * left / 8
		kept := r.line[:0]
		for _, p := range r.line {
			g, l := p.gate, &p.gate.lanes[p.class]
			count := 0
			// A webhook with plenty waiting in memory waits, so that its claims stay large.
			if p.rank() == rank && left > spare && len(g.waiting[p.class]) <= share(p.class, g.ahead(now))/2 {
				count = min(r.free(g, p.class, now), each, left-spare)
			}
			if count <= 0 {
				kept = append(kept, p)
				continue
			}
			r.hold(g, p.class, count)
			left, l.due = left-count, false
			turns = append(turns, store.Turn{Count: count, Lane: store.Lane{
				Webhook: g.webhook, Tenant: g.tenant, MaxInFlight: g.limit, Bulk: p.class == bulk, Floor: l.floor,
			}})
		}
		r.line = kept
	}
	return turns, heldBack && len(r.line) > 0
}

func (p place) rank() int {
	switch {
	case p.class == bulk:
		return 2
	case p.gate.lanes[fresh].behind:
		return 1
	}
	return 0
}

// endTurns starts what a round claimed and frees the rest of its room. A lane
// goes to the back of the line unless it was seen to be empty.
func (r *room) endTurns(turns []store.Turn, tasks []task, answered bool) {
	type key struct {
		webhook tenants.WebhookRef
		bulk    bool
	}
	type taken struct {
		count  int
		latest time.Time
	}
	got := make(map[key]taken, len(turns))
	for i := range tasks {
		k := key{tasks[i].Webhook.Ref, tasks[i].Bulk}
		sum := got[k]
		if sum.count++; tasks[i].DueAt.After(sum.latest) {
			sum.latest = tasks[i].DueAt
		}
		got[k] = sum
	}

	r.mu.Lock()
	for _, turn := range turns {
		g, class, sum := r.gates[turn.Webhook], classOf(turn.Bulk), got[key{turn.Webhook, turn.Bulk}]
		r.hold(g, class, sum.count-turn.Count)
		g.lanes[class].behind = sum.count == turn.Count
		if g.lanes[class].behind {
			r.lineUp(g, class, sum.latest)
		} else if !answered {
			r.lineUp(g, class, turn.Floor)
		}
	}
	r.mu.Unlock()
	r.start(tasks)
}
