package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/payezz/connect-relay/internal/testing/relayproc"
)

type scenario struct {
	name, about string
	// on is what it runs on. Neighbours with the same pointer share one rig, which is slow to prepare.
	on  *setting
	run func(*bench, context.Context, *rig) error
	// relative says that it is judged against the throughput scenario, which then runs too.
	relative bool
}

// unpaced lifts the request rate of a key, which would otherwise be what a loop of reads measures.
var unpaced = []string{"RELAY_KEY_REQUESTS_PER_SECOND=1000000"}

func (o options) scenarios() []scenario {
	crowd := &setting{tenants: o.scaled(10_000)}
	million := &setting{env: unpaced, stock: []stock{
		{count: 500_000, state: finished},
		{count: 400_000, state: finished, tenants: span{0, 1}},
		{count: 100_000, state: dead, tenants: span{0, 1}, arrives: true},
	}}
	oneLarge := &setting{stock: []stock{{count: 1_000_000, state: finished, tenants: span{0, 1}}}}
	history := &setting{stock: []stock{
		{count: 500_000, state: expired}, {count: 5_000_000, state: finished}, {count: 1_000_000, state: future},
	}}
	return []scenario{
		{
			"throughput", "delivered a second beside the peers; CPU, memory and disk",
			&setting{}, (*bench).throughput, false,
		},
		{"latency", "send to arrival at 500 a second, beside the peers", &setting{}, (*bench).latency, false},
		{"sale", "disk, WAL and CPU for a sale of three events", &setting{}, (*bench).sale, false},
		{"sale-key", "the same with an API key", &setting{manner: manner{keyed: true}}, (*bench).sale, false},
		{"checkpoint", "WAL for a sale just after a checkpoint", &setting{}, (*bench).saleAfterCheckpoint, false},
		{"mix", "payments, Checkout, 10 KB invoices and refunds", &setting{}, (*bench).mix, true},
		{
			"destination", "destination charges, which all come to the platform's endpoint",
			&setting{}, (*bench).destination, true,
		},
		{"stripe", "webhooks in the format stripe", &setting{raw: true}, (*bench).raw, true},
		{
			"ordered", "ordered webhooks against unordered ones: payments, then sales of two deliveries",
			&setting{}, (*bench).ordered, false,
		},
		{"connections", "events through one of ten Stripe connections", &setting{}, (*bench).connections, true},
		{
			"distant", "a database 10 ms away, for direct and destination charges",
			&setting{proxied: true}, (*bench).distant, false,
		},
		{
			"scale-out", "one replica against two, with small pools and a delayed database",
			&setting{proxied: true, replicas: 2, pool: smallPool}, (*bench).scaleOut, false,
		},
		{"one-tenant", "all events for one tenant", &setting{tenants: 1}, (*bench).keepsUp, true},
		{"idle", "CPU and memory with 10,000 tenants and no events", crowd, (*bench).idle, false},
		{"many-tenants", "events for 10,000 tenants", crowd, (*bench).keepsUp, true},
		{
			"slow", "receivers that take 200 ms",
			&setting{manner: manner{delay: 200 * time.Millisecond}}, (*bench).keepsUp, true,
		},
		{"https", "HTTPS receivers", &setting{https: true}, (*bench).keepsUp, true},
		{
			"soak", "a long run with 1,000 webhooks: memory, descriptors, connection reuse",
			&setting{tenants: o.scaled(1000), manner: manner{ports: 1000}}, (*bench).soak, false,
		},
		{
			"replicas", "two replicas share a backlog and new events",
			&setting{replicas: 2, stock: []stock{{count: 100_000, state: due, arrives: true}}}, (*bench).replicas, true,
		},
		{
			"quiet", "a quiet tenant beside 60 hanging webhooks, a backlog of 100,000 and a replay",
			&setting{manner: manner{hanging: hangingTenants}}, (*bench).quiet, false,
		},
		{"fan-out", "other tenants beside a flooded one with 100 webhooks", &setting{}, (*bench).fanOut, false},
		{"locked", "other tenants beside one whose lock is held", &setting{}, (*bench).locked, false},
		{
			"replays", "another tenant's feed beside 100 replays from one key",
			&setting{stock: []stock{{count: 100_000, state: finished, tenants: span{0, 2}, arrives: true}}},
			(*bench).replays, false,
		},
		{
			"memory", "bodies of very many items, stalled forms and unread pages, all at once",
			&setting{}, (*bench).memory, false,
		},
		{"overload", "4,000 senders, then a database that takes no events", &setting{}, (*bench).overload, false},
		{"snapshot", "another connection holds a snapshot, which stops vacuum", &setting{}, (*bench).snapshot, true},
		{
			"drain", "a million due retries",
			&setting{stock: []stock{{count: 1_000_000, state: due, arrives: true}}}, (*bench).drainBacklog, true,
		},
		{"api", "lists, look-ups and the command line, with a million deliveries", million, (*bench).reads, false},
		{
			"console", "the pages of the console and the portal, with a million deliveries",
			million, (*bench).console, false,
		},
		{"bulk-retry", "retrying 100,000 dead deliveries beside ingest", million, (*bench).bulkRetry, false},
		{"move", "moving a small account from a tenant with a million events", oneLarge, (*bench).move, false},
		{"upgrade", "migrating 300,000 payments", &setting{release: relayproc.SecondRelease}, (*bench).upgrade, false},
		{
			"stored", "5 million finished and 1 million future deliveries, with scrapes and the purge",
			history, (*bench).stored, true,
		},
	}
}

func scenarioNames() string {
	names := "all"
	for _, s := range (options{}).scenarios() {
		names += "," + s.name
	}
	return names
}

func describeScenarios() string {
	var text strings.Builder
	text.WriteString("Measures the connect-relay binary on a real PostgreSQL, both with default settings. " +
		"Exits 1 if an event is lost or wrongly delivered.\n\nScenarios:\n\n")
	for _, s := range (options{}).scenarios() {
		fmt.Fprintf(&text, "  %-13s %s\n", s.name, s.about)
	}
	return text.String()
}

// chosen lists the scenarios to run, in the table's order.
func (o options) chosen() []scenario {
	all := o.scenarios()
	if slices.Contains(o.Scenarios, "all") {
		return all
	}
	if len(o.Scenarios) == 0 {
		return all[:2]
	}
	first := all[0]
	chosen := slices.DeleteFunc(all, func(s scenario) bool { return !slices.Contains(o.Scenarios, s.name) })
	if !slices.Contains(o.Scenarios, first.name) &&
		slices.ContainsFunc(chosen, func(s scenario) bool { return s.relative }) {
		return slices.Insert(chosen, 0, first)
	}
	return chosen
}

// runScenarios goes on after a scenario fails, since a whole run is too long to lose.
func (b *bench) runScenarios(ctx context.Context) (err error) {
	for rest := b.chosen(); len(rest) > 0 && ctx.Err() == nil; {
		sharing := 1
		for sharing < len(rest) && rest[sharing].on == rest[0].on {
			sharing++
		}
		err = errors.Join(err, b.runOnOneRig(ctx, rest[:sharing]))
		rest = rest[sharing:]
	}
	return err
}

func (b *bench) runOnOneRig(ctx context.Context, scenarios []scenario) (failures error) {
	fail := func(s scenario, err error) {
		b.say("FAILED: %v", err)
		failures = errors.Join(failures, fmt.Errorf("%s: %w", s.name, err))
	}
	b.say("preparing %s", scenarios[0].name)
	r, err := b.startRig(ctx, *scenarios[0].on)
	defer r.close()
	if err != nil {
		fail(scenarios[0], err)
		return failures
	}
	for _, s := range scenarios {
		b.say("== %s: %s", s.name, s.about)
		b.report.scenario = s.name
		if err := s.run(b, ctx, r); err != nil {
			fail(s, fmt.Errorf("%w\nthe relay's log ends:\n%s", err, r.relays[0].Tail()))
		}
		for _, sql := range b.SQL {
			b.say("%s\n%s", sql, r.psql(ctx, sql))
		}
	}
	return failures
}
