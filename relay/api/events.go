package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/payezz/connect-relay/internal/object"
	"github.com/payezz/connect-relay/relay/manage"
	"github.com/payezz/connect-relay/tenants/event"
)

type publication struct {
	IdempotencyKey string `header:"Idempotency-Key" required:"true" doc:"The same key, tenant and mode make the same event."`
	Body           manage.NewEvent
}

type typeDefinition struct {
	Name string `path:"name"`
	Body *manage.EventTypeSettings
}

func (f *face) eventRoutes() {
	m := f.manage
	withQuery(f, route{
		pattern: "GET /v1/events", id: "listEvents", summary: "Follow the event feed, oldest first", waits: manage.MaxWait,
	}, m.Events)
	withID(f, route{pattern: "GET /v1/events/{id}", id: "getEvent", summary: "Read an event"}, m.Event)
	withQuery(f, route{pattern: "GET /v1/ledger", id: "listLedger", summary: "Follow the ledger, oldest first", waits: manage.MaxWait}, m.Ledger)
	withID(f, route{pattern: "GET /v1/ledger/{id}", id: "getLedgerEntry", summary: "Read a ledger entry"}, m.LedgerEntry)

	handle(f, route{
		pattern: "POST /v1/events", id: "publishEvent", summary: "Publish one of the platform's own events",
		operator: true, status: http.StatusCreated, also: http.StatusOK,
	}, func(ctx context.Context, c manage.Caller, in *publication) (*answer[event.Event], error) {
		result, err := m.Publish(ctx, c, in.IdempotencyKey, in.Body)
		return createdOr(result.Created, result.Event, err)
	})
	withQuery(f, route{pattern: "GET /v1/event-types", id: "listEventTypes", summary: "List event types, with schemas and examples"}, m.EventTypes)
	handle(f, route{pattern: "PUT /v1/event-types/{name}", id: "putEventType", summary: "Define one of the platform's own event types", operator: true},
		func(ctx context.Context, c manage.Caller, in *typeDefinition) (*answer[manage.EventType], error) {
			return reply(m.PutEventType(ctx, c, in.Name, *cmp.Or(in.Body, &manage.EventTypeSettings{})))
		})

	withQuery(f, route{
		pattern: "GET /v1/upstream-events", id: "listUpstreamEvents", summary: "List what Stripe sent", operator: true, scoped: true,
	}, m.UpstreamEvents)
	withID(f, route{
		pattern: "GET /v1/upstream-events/{id}", id: "getUpstreamEvent", summary: "Read an event as Stripe sent it", operator: true,
	}, m.UpstreamEvent)
	withIDAndBody(f, route{
		pattern: "POST /v1/upstream-events/{id}/retry", id: "retryUpstreamEvent", summary: "Translate and route it again", operator: true,
	}, m.RetryUpstream)
	withID(f, route{
		pattern: "POST /v1/upstream-events/{id}/dismiss", id: "dismissUpstreamEvent", summary: "Mark it as reviewed", operator: true,
	}, m.DismissUpstream)
}

func (f *face) lookupRoutes() {
	lookup(f, "/v1/payments", "Payment", f.manage.Payments())
	lookup(f, "/v1/checkouts", "Checkout", f.manage.Checkouts())
	lookup(f, "/v1/subscriptions", "Subscription", f.manage.Subscriptions())
	lookup(f, "/v1/payouts", "Payout", f.manage.Payouts())
}

func lookup[T interface{ Place() object.Position }](f *face, path, name string, l manage.Lookup[T]) {
	withID(f, route{pattern: "GET " + path + "/{id}", id: "get" + name, summary: name + " by Stripe's id"}, l.ByID)
	withIDAndPaging(f, route{
		pattern: "GET " + path + "/by-ref/{id}", id: "list" + name + "sByReference", summary: name + "s by the id of their reference",
	}, l.ByReference)
}
