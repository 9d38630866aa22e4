package store

import (
	"context"
	"slices"

	"github.com/payezz/connect-relay/tenants"
)

// maxSearchedObjects bounds a search for a reference that very many objects share.
const maxSearchedObjects = 200

// selectRelated finds the objects with id or charge $3, or with reference $4, and their heirs.
var selectRelated = `WITH RECURSIVE family AS (
		SELECT * FROM objects WHERE id = $3
		UNION ALL
		SELECT * FROM objects WHERE charge_id = $3
		UNION ALL
		(SELECT o.* FROM tenants t,
			LATERAL (SELECT * FROM objects WHERE tenant = t.ref AND reference_key = $4 ORDER BY kind DESC, created_at DESC OFFSET 0) o
			WHERE ($1::integer = 0 OR t.ref = $1) AND ` + inView("o") + ` LIMIT $5)
		UNION
		SELECT o.* FROM family, ` + heirsOfFamily + ` WHERE o.mode = family.mode
	)
	SELECT ` + objectColumns + ` FROM family o WHERE ` + inView("o") + ` LIMIT $5`

// SearchEventIDs gives the ids of the latest events about the Stripe object, or
// the objects with the reference, that text names. A zero tenant or an empty
// mode searches them all. Retention may have removed an event since.
func (q Queries) SearchEventIDs(ctx context.Context, scope tenants.Scope, text string) ([]string, error) {
	records, err := walk(ctx, q.db, "search the objects", scanObject, selectRelated,
		scope.Tenant, scope.Mode, Storable(text), referenceKey(text), maxSearchedObjects)
	var ids []string
	for _, record := range records {
		ids = append(ids, record.EventIDs()...)
	}
	slices.Sort(ids)
	slices.Reverse(ids)
	return slices.Compact(ids), err
}
