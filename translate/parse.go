// Package translate turns Stripe's events, of any API version, into the
// relay's. It does no I/O.
//
// Parse reads a body. Needs then names the stored records that the event
// depends on, Owner says whose it is, and Apply makes the event, its ledger
// entries and the changed records.
package translate

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/payezz/connect-relay/tenants"
)

// Options are the settings that translation depends on.
type Options struct {
	// ReferenceKeys are the metadata keys that hold a reference's kind and its id.
	ReferenceKeys [2]string
	// Account stands in for a body that names none, as those from Stripe's API do not.
	Account string
}

// Upstream is one Stripe event. Its strings are bounded and safe as PostgreSQL text.
type Upstream struct {
	ID, Type, Account string
	Mode              tenants.Mode
	Created           time.Time
	// Ignored and Untranslatable give the reason when the body alone decides
	// the matter. With either set, only Destination may be called.
	Ignored, Untranslatable string
	// EventID is the id of the event that this one makes; "" if it makes none.
	EventID string

	subject
}

// The parser's own errors quote the body, which holds secrets.
var errNotJSON = errors.New("the body is not JSON")

// Parse reads a Stripe event, and keeps no reference to body. An error means
// that body is not an event at all.
func Parse(body []byte, o Options) (*Upstream, error) {
	parser := borrowParser(len(body))
	defer returnParser(parser, len(body))
	value, err := parser.ParseBytes(body)
	if err != nil && strings.Contains(err.Error(), "too big depth") {
		return nil, fmt.Errorf("the body's JSON is nested more than %d deep", fastjson.MaxDepth)
	}
	// Parsing bounds the depth but lets bad numbers and escapes pass; validating does the reverse.
	if err != nil || fastjson.ValidateBytes(body) != nil {
		return nil, errNotJSON
	}

	root := node{value}
	id := root.at("id")
	if !id.is(fastjson.TypeString) || id.id() == "" {
		return nil, fmt.Errorf("the event has no id (text of at most %d bytes)", maxIDLength)
	}
	shown := root.at("data", "object")
	u := &Upstream{
		ID: id.id(), Type: root.id("type"), Account: cmp.Or(root.id("account"), o.Account),
		Mode:    tenants.ModeOf(root.at("livemode").or(shown.at("livemode")).flag()),
		Created: cmp.Or(root.time("created"), shown.time("created"), unknownTime),
	}
	err = u.read(source{node: shown, envelope: root, referenceKeys: o.ReferenceKeys})
	if reason, ok := errors.AsType[ignored](err); ok {
		u.Ignored = string(reason)
	} else if err != nil {
		u.Untranslatable = err.Error()
	}
	return u, nil
}

// unknownTime stands for a time that Stripe did not give.
var unknownTime = time.Unix(0, 0).UTC()

// ignored is the reason why a well-formed Stripe event makes none of ours.
type ignored string

func (reason ignored) Error() string { return string(reason) }

const errNotInCatalog ignored = "this type is outside the catalog"

func (u *Upstream) read(s source) error {
	if s.envelope.word("object") == "v2.core.event" {
		if created, err := time.Parse(time.RFC3339, s.envelope.word("created")); err == nil {
			u.Created = created.UTC()
		}
		return errors.New("a thin (v2) event carries no object: set the Stripe destination's payload style to snapshot")
	}
	rule, ok := rules[u.Type]
	if !ok && u.Account == "" {
		u.destination = cmp.Or(s.destination(), s.id("destination")) // the second is a transfer's
	}
	switch account := s.envelope.at("account"); {
	case u.Type == "":
		return errors.New("the event has no type")
	case !ok:
		return errNotInCatalog
	case account.id() == "" && !account.null() && account.value.String() != `""`:
		return errors.New("the event's account is not an id")
	}
	return u.readSubject(rule, s)
}
