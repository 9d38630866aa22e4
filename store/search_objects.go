package store

import (
	"context"
	"slices"

	"github.com/payezz/connect-relay/translate/object"
)

// ObjectsAround reads the objects that have one of the ids, or are filed under one: a charge's payment, a copy's
// transfer, and the newest heirs of any object. A record may come more than once.
func (q Queries) ObjectsAround(ctx context.Context, view View, ids []string, limit int) ([]*object.Record, error) {
	objects := `SELECT ` + objectColumns + ` FROM objects o WHERE ` + filterToView("o")
	return queryByIndex(ctx, q.db, "follow the objects' links", scanObject,
		objects+` AND id = ANY ($3) UNION ALL `+objects+` AND charge_id = ANY ($3)
		UNION ALL (`+objects+` AND heir_of = ANY ($3) ORDER BY created_at DESC LIMIT $4)`,
		view.Tenant, view.Mode, ids, limit)
}

// ObjectsWithReference reads the objects whose own reference has an id, the newest of each kind first.
func (q Queries) ObjectsWithReference(ctx context.Context, view View, id string, limit int) ([]*object.Record, error) {
	return queryByIndex(ctx, q.db, "find the reference's objects", scanObject, `SELECT `+objectColumns+`
		FROM tenants t, LATERAL (SELECT * FROM objects o WHERE tenant = t.ref AND reference_key = $3 AND `+inView("o")+`
			ORDER BY kind DESC, created_at DESC LIMIT $4) o
		WHERE $1 IN (0, t.ref) LIMIT $4`, view.Tenant, view.Mode, referenceKey(id), limit)
}

// ObjectsOfCustomer reads a customer's objects, newest first.
func (q Queries) ObjectsOfCustomer(ctx context.Context, view View, id string, limit int) ([]*object.Record, error) {
	records, err := queryByIndex(ctx, q.db, "find the customer's objects", scanObject, `SELECT `+objectColumns+`
		FROM objects o WHERE customer_key = $3 AND `+inView("o")+` ORDER BY created_at DESC LIMIT $4`,
		view.Tenant, view.Mode, searchKey(id), limit)
	return slices.DeleteFunc(records, func(r *object.Record) bool { return r.CustomerID != id && !r.Damaged }), err
}
