// Package tenants holds the types that describe who receives events, with
// their pure rules. It does no I/O.
package tenants

import (
	"net/netip"
	"time"
)

// Mode keeps real payments and trials apart: nothing of one reaches the other.
type Mode string

// The two modes.
const (
	Live Mode = "live"
	Test Mode = "test"
)

// ModeOf gives the mode that Stripe's livemode flag stands for.
func ModeOf(livemode bool) Mode {
	if livemode {
		return Live
	}
	return Test
}

// Ref is the number by which rows refer to a tenant. Users never see it. Zero is no tenant.
type Ref int32

// Scope is one tenant in one mode: all that a tenant key may see, and the unit of a feed.
type Scope struct {
	Tenant Ref
	Mode   Mode
}

// Tenant is one customer's instance.
type Tenant struct {
	Ref             Ref
	ID              string
	Name            string
	AlertEmail      string
	AllowedNetworks []netip.Prefix
	DeliverFrom     *time.Time // nil sends every event
	CreatedAt       time.Time
	DeletedAt       *time.Time
}

// Receives reports whether an event that Stripe created at the given time is
// sent to the tenant, and not only recorded.
func (t *Tenant) Receives(created time.Time) bool {
	return t.DeliverFrom == nil || !created.Before(*t.DeliverFrom)
}
