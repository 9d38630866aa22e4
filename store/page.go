package store

import "github.com/payezz/connect-relay/tenants"

// Position is a row's place in a list. Each list uses the fields that it is ordered by.
type Position struct {
	Seq     int64              `json:"s,omitempty"`
	Webhook tenants.WebhookRef `json:"w,omitempty"`
}

// Newest comes before every row of a list that runs newest first.
var Newest = Position{Seq: 1 << 62}

// Page asks for the rows that follow a position.
type Page struct {
	After Position
	Limit int
}

// View is the rows that a caller may see. A zero field does not narrow it.
type View tenants.Scope

// inView is the condition that a row of the named table is within the View passed as $1 and $2.
func inView(table string) string {
	return `($1::integer = 0 OR ` + table + `.tenant = $1) AND ($2::text = '' OR ` + table + `.mode = $2)`
}
