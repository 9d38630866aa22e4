package main

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/payezz/connect-relay/internal/sample"
)

// story is the Stripe events of one sale, built once. Each time it is sent, every
// id, secret and reference in them is overwritten, so that neither an index nor a
// compressor gains from repetition.
type story struct {
	events []script
	roles  []role
	size   int // of a cast: the text of all roles, end to end
}

// role is a value that may appear many times in a story.
type role struct {
	kind       roleKind
	start, end int // in a cast
}

type roleKind int

const (
	randomText roleKind = iota
	stripeID
	customerID
	accountID
	unixTime
)

// script is one event, with the places where roles appear.
type script struct {
	kind  string
	body  []byte
	holes []hole
	id    int  // where the event's own id starts
	quiet bool // it adds nothing to its sale, so nothing is delivered
}

type hole struct {
	at   int
	role role
}

type stories struct {
	payment *story
	// destination is a destination charge, as the platform's endpoint gets it.
	destination *story
	// sale is all that Stripe sends of a card payment.
	sale *story
	// mix is 60% payments, 20% Checkout sessions, 10% invoices and 10% refunds of a stored payment.
	mix []*story
}

func makeStories() stories {
	const paid = "payment_intent.succeeded"
	direct := sample.Options{Account: "acct_" + sampleAccount}
	payment := makeStory(direct, paid)
	destination := makeStory(sample.Options{Destination: direct.Account}, paid)
	sale := makeStory(direct, "payment_intent.created", "charge.succeeded", paid)
	checkout := makeStory(direct, paid, "checkout.paid")
	return stories{payment, destination, sale, []*story{
		payment, payment, checkout, checkout,
		makeStory(direct, paid, "invoice.paid"), makeStory(direct, paid, "payment_intent.refunded"),
	}}
}

const (
	base62   = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	idLength = 24
	// Stripe's ids are a version digit, five digits of base 62 that count seconds
	// from idEpoch, the end of the account's id, and eight random characters.
	// A customer's begins with four digits that go up every 62 seconds.
	idEpoch = 1342389380

	sampleAccount = "1SampleAccount00"
	sampleTime    = 1700000000
)

// variable matches what follows an id's prefix, an idempotency key, or the time of creation.
var variable = regexp.MustCompile(`_([0-9A-Za-z]{14,})|"([0-9a-f-]{36})"|: (` + strconv.Itoa(sampleTime) + `)`)

func makeStory(options sample.Options, names ...string) *story {
	st, roles := new(story), map[string]role{}
	options.Livemode, options.Created, options.PaymentID = true, time.Unix(sampleTime, 0), sample.NewID("pi_")
	options.Metadata = map[string]string{"reference_kind": "order", "reference_id": "order_0000000000000A"}
	for _, name := range names {
		body, _, err := sample.Named(name, options)
		if err != nil {
			panic(err)
		}
		quiet := name == "charge.succeeded"
		if quiet { // the sample is of a charge with no PaymentIntent
			body = bytes.Replace(body, []byte(`"payment_intent": null`),
				[]byte(`"payment_intent": "`+options.PaymentID+`"`), 1)
		}
		e := script{
			kind: gjson.GetBytes(body, "type").Str, body: body, id: bytes.Index(body, []byte("evt_")), quiet: quiet,
		}
		for _, match := range variable.FindAllSubmatchIndex(body, -1) {
			group := slices.IndexFunc(match[2:], func(at int) bool { return at >= 0 }) + 2
			at, text := match[group], string(body[match[group]:match[group+1]])
			if !strings.ContainsAny(text, base62[:36]) {
				continue // a long word in a field's name
			}
			if _, seen := roles[text]; !seen {
				roles[text] = st.addRole(body[:at], text)
			}
			e.holes = append(e.holes, hole{at, roles[text]})
		}
		st.events = append(st.events, e)
	}
	return st
}

func (st *story) addRole(before []byte, text string) role {
	r := role{start: st.size, end: st.size + len(text)}
	switch {
	case text == sampleAccount:
		r.kind = accountID
	case text == strconv.Itoa(sampleTime):
		r.kind = unixTime
	case bytes.HasSuffix(before, []byte("cus_")):
		r.kind = customerID
	case len(text) == idLength:
		r.kind = stripeID
	}
	st.roles, st.size = append(st.roles, r), r.end
	return r
}

// cast gives every role a new value, reusing the memory of an earlier cast.
func (st *story) cast(cast []byte, owner *tenant, now time.Time) []byte {
	cast = slices.Grow(cast[:0], st.size)[:st.size]
	var random uint64
	for i := range cast {
		if i%10 == 0 {
			random = rand.Uint64() //nolint:gosec // nothing here is secret
		}
		cast[i], random = base62[random%62], random/62
	}
	for _, r := range st.roles {
		text := cast[r.start:r.end]
		switch r.kind {
		case accountID:
			copy(text, strings.TrimPrefix(owner.account, "acct_"))
		case unixTime:
			strconv.AppendInt(text[:0], now.Unix(), 10)
		case stripeID:
			text[0] = '3'
			putDigits(text[1:6], now.Unix()-idEpoch)
			copy(text[6:], owner.account[len(owner.account)-accountLength:])
		case customerID:
			putDigits(text[:4], (now.Unix()-idEpoch)/62)
		case randomText:
		}
	}
	return cast
}

// putDigits fills text with the last digits of a number in base 62.
func putDigits(text []byte, n int64) {
	for i := len(text) - 1; i >= 0; i, n = i-1, n/62 {
		text[i] = base62[n%62]
	}
}

// fill writes the event into body's memory, and also gives the part of it that is its id.
func (e *script) fill(body, cast []byte, serial uint32) (filled, id []byte) {
	body = append(body[:0], e.body...)
	for _, h := range e.holes {
		copy(body[h.at:], cast[h.role.start:h.role.end])
	}
	id = body[e.id : e.id+len("evt_")+idLength]
	putSerial(id, serial)
	return body, id
}
