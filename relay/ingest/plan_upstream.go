package ingest

import (
	"context"
	"slices"

	"github.com/payezz/connect-relay/store"
	"github.com/payezz/connect-relay/store/model"
	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/tenants/event"
	"github.com/payezz/connect-relay/translate"
	"github.com/payezz/connect-relay/translate/object"
)

// addArrived plans the first of the items, a Stripe event that has just arrived.
func (p *plan) addArrived(ctx context.Context, items []*item, seq int64) error {
	it := items[0]
	if stored, known := p.batch.Upstream[it.upstream.ID]; known {
		it.leave(stored.UpstreamState)
		return nil
	}
	out, route, err := p.translate(ctx, items, translate.Request{})
	notice := p.batch.Upstream[it.notice]
	switch {
	case err != nil || !it.ready():
	case notice.UpstreamState == store.ErasedUpstream, it.tenant != 0 && route.Tenant.ErasedAt != nil, p.wasErased(it):
		p.writes.Erased = append(p.writes.Erased, it.upstream.ID)
		p.batch.Upstream[it.upstream.ID] = store.StoredUpstream{UpstreamState: store.ErasedUpstream}
		it.leave(store.ErasedUpstream)
	case it.notice != "" && notice.Tenant != it.tenant:
		it.fail(ErrMoving)
	default:
		p.file(it, store.StoredUpstream{Seq: seq}, out, route)
	}
	return err
}

// file writes what an event has come to. The route is that of its tenant or its account's, or nil.
func (p *plan) file(it *item, stored store.StoredUpstream, out translate.Outcome, route *store.Route) {
	u := it.upstream
	row := store.NewUpstream{
		UpstreamState: stateOf(it, out, route), Seq: stored.Seq, Link: stored.Link, EventID: out.EventID,
		ID: u.ID, Type: u.Type, Account: u.Account, Mode: u.Mode, Created: u.Created,
		Body: it.sealed, Connection: it.connection,
	}
	if row.Tenant != 0 && stored.Tenant == 0 {
		row.Link = route.Listing(out.Account)
	}
	if row.Tenant == 0 || route.Tenant.DeletedAt != nil || out.Account == "" {
		p.keep(out.Objects, nil)
	} else {
		p.keep(out.Objects, route)
		p.addTranslated(u, out, route, route.ListingAfter(stored, out.Account))
		if stored.Tenant == 0 && it.body != nil {
			p.writes.AddRaw(route, u.Mode, u.Account,
				event.Event{ID: u.ID, Type: event.Type(u.Type), CreatedAt: u.Created, Data: it.body})
		}
	}

	unchanged := row.UpstreamState == stored.UpstreamState && len(out.Events) == 0
	it.receipt = Receipt{UpstreamState: row.UpstreamState, Duplicate: unchanged}
	if stored.Status == model.Routed {
		return // nothing undoes an event's routing
	}
	if row.Status == model.Untranslatable && !unchanged {
		p.writes.Alerts = store.GatherAlert(p.writes.Alerts, store.Alert{
			Cause: store.AlertUntranslatable, Mode: u.Mode, Tenant: row.Tenant, Count: 1,
			Samples: []string{u.ID}, Detail: row.Reason,
		})
	}
	if out.Account != "" && row.Tenant == 0 {
		// A thin event does not wait for the link: its snapshot will.
		row.WaitsFor, row.AwaitsLink = out.Account, row.Status != model.UpstreamPending
	} else {
		p.addWaits(&row, out.WaitsFor)
	}
	p.addRow(u, row, stored)
}

// stateOf says what an event has come to, and whose it is. An event whose account's
// tenant is deleted, or whose account is being moved, is nobody's yet.
func stateOf(it *item, out translate.Outcome, route *store.Route) store.UpstreamState {
	state := store.UpstreamState{Status: model.UpstreamStatus(out.Status), Reason: out.Reason, Tenant: it.tenant}
	switch {
	case route == nil:
	case route.Tenant.DeletedAt != nil:
		state.Status, state.Reason = model.Ignored, store.DeletedTenantReason(route.Tenant.ID)
		return state
	case !route.Link(out.Account).Moving:
		state.Tenant = route.Tenant.Ref
	case state.Status == model.Unrouted:
		state.Reason = "account " + out.Account + " is being moved to " + route.Tenant.ID
	}
	if it.fault == "" && needsFetch(it.upstream, route) {
		state.Status, state.Reason = model.UpstreamPending, "a thin event, to be completed from Stripe's API"
	}
	return state
}

func (p *plan) addTranslated(u *translate.Upstream, out translate.Outcome, route *store.Route, link store.LinkRef) {
	for i := range out.Events {
		e := &out.Events[i]
		p.writes.AddEvent(route, store.NewEvent{
			Event: e, Scope: route.Scope(u.Mode), Link: link, Source: tenants.Translated, StripeEventID: u.ID,
		}, 0)
	}
	for i := range out.Entries {
		p.writes.AddEntry(route.Scope(u.Mode), link, &out.Entries[i])
	}
}

func (p *plan) addWaits(row *store.NewUpstream, objectIDs []string) {
	for i, id := range objectIDs {
		if !slices.Contains(objectIDs[:i], id) {
			wait := store.Wait{Seq: row.Seq, ObjectID: id, NeedsOwner: row.Status != model.Unrouted}
			p.writes.Waits = append(p.writes.Waits, wait)
		}
		if row.Status == model.Unrouted {
			row.WaitsFor = objectIDs[0]
		}
	}
}

// addRow stores the upstream event, or its new state.
func (p *plan) addRow(u *translate.Upstream, row store.NewUpstream, stored store.StoredUpstream) {
	terms := u.Terms()
	if !row.MadeEvent() {
		row.Terms = []string{terms.Object, terms.Payment, terms.Charge, terms.Invoice, terms.Subscription}
		if !p.paymentLeadsTo(&row, terms) {
			row.Terms = append(row.Terms, terms.Customer, idOf(terms.Reference))
		}
	}
	if terms.Group != "" && row.Status == model.Routed {
		row.Terms = append(row.Terms, terms.Group)
	}
	if stored.Status == "" {
		p.writes.Upstream = append(p.writes.Upstream, row)
	} else {
		p.writes.Rerouted = append(p.writes.Rerouted, row)
	}
	stored.UpstreamState, stored.Planned = row.UpstreamState, true
	p.batch.Upstream[u.ID] = stored
}

// paymentLeadsTo reports whether a search for an event's customer or reference comes to it through its payment's
// record. That is so for the charge.succeeded of most sales, whose keys for those two would be the dearest to index.
func (p *plan) paymentLeadsTo(row *store.NewUpstream, terms translate.Terms) bool {
	key := object.Key{ID: terms.Payment, Account: row.Account, Mode: row.Mode, Kind: object.KindPayment}
	payment := p.batch.Unlocked[store.RecordKey{Key: key, Tenant: row.Tenant}]
	return payment != nil && payment.Tenant != 0 && !payment.Created.IsZero() &&
		payment.CustomerID == terms.Customer && idOf(payment.OwnReference()) == idOf(terms.Reference)
}

func idOf(reference *event.Reference) string {
	if reference == nil {
		return ""
	}
	return reference.ID
}

// needsFetch reports whether the event is a thin one whose snapshot translation or a webhook wants.
func needsFetch(u *translate.Upstream, route *store.Route) bool {
	switch n := u.Notice; {
	case n == nil || n.Needed:
		return n != nil
	case n.SnapshotType == "" || route == nil:
		return false
	default:
		offer := tenants.Offer{
			Source: store.RawSource(n.Account), Mode: u.Mode, Type: event.Type(n.SnapshotType), Created: u.Created,
		}
		return route.Tenant.Judge(route.Webhooks, offer) == tenants.Due
	}
}
