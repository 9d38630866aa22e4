package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/translate/object"
)

// ReferencePage asks for the objects that have one reference, newest first.
type ReferencePage struct {
	ReferenceID string
	After       object.Position // the last of the page before; zero for the first page
	Limit       int
}

// LookUp finds an object by Stripe's id.
func LookUp[T object.Placed](
	ctx context.Context, q Queries, scope tenants.Scope, view object.View[T], id string,
) (T, error) {
	var none T
	record, err := one(ctx, q.db, "look up the object", scanObject, `SELECT `+objectColumns+` FROM objects o
		WHERE id = $1 AND tenant = $2 AND mode = $3 AND kind = $4 AND created_at IS NOT NULL`,
		Storable(id), scope.Tenant, scope.Mode, view.Kind)
	if err != nil {
		return none, err
	}
	known, err := q.ancestors(ctx, scope, []*object.Record{record})
	if err != nil {
		return none, err
	}
	return view.Show(known, record), nil
}

// heirsOfFamily is one step down, to the objects that have no reference of their own.
const heirsOfFamily = `LATERAL (SELECT * FROM objects WHERE heir_of = family.id
	AND account = family.account AND reference_key IS NULL OFFSET 0) o`

// selectByReference finds the objects of kind $4 that have reference $3, and
// those that inherit it from an ancestor of one of the kinds in $5.
const selectByReference = `WITH RECURSIVE family AS (
		SELECT id, account, kind FROM objects WHERE tenant = $1 AND mode = $2 AND reference_key = $3 AND kind = ANY($5)
		UNION
		SELECT o.id, o.account, o.kind FROM family, ` + heirsOfFamily + ` WHERE o.tenant = $1 AND o.mode = $2
	)
	(SELECT ` + objectColumns + ` FROM objects o
		WHERE o.tenant = $1 AND o.mode = $2 AND o.reference_key = $3 AND o.kind = $4 AND ` + objectsPage + `)
	UNION ALL
	(SELECT ` + objectColumns + ` FROM family,
		LATERAL (SELECT * FROM objects
			WHERE (id, account, mode, kind, tenant) = (family.id, family.account, $2, $4, $1) LIMIT 1) o
		WHERE family.kind = $4 AND ` + objectsPage + `)
	ORDER BY created_at DESC, id DESC LIMIT $8`

const objectsPage = `o.created_at <= $6 AND (o.created_at < $6 OR o.id < $7)
	ORDER BY o.created_at DESC, o.id DESC LIMIT $8`

// LookUpReference lists the objects that have a reference, of their own or inherited.
func LookUpReference[T object.Placed](
	ctx context.Context, q Queries, scope tenants.Scope, view object.View[T], page ReferencePage,
) ([]T, error) {
	before := pgtype.Timestamptz{Time: page.After.CreatedAt, Valid: true}
	if page.After.ID == "" {
		before.InfinityModifier = pgtype.Infinity
	}
	records, err := queryByIndex(ctx, q.db, "look up the reference", scanObject, selectByReference,
		scope.Tenant, scope.Mode, referenceKey(page.ReferenceID), view.Kind, view.Kind.Ancestors(), before,
		Storable(page.After.ID), page.Limit)
	if err != nil {
		return nil, err
	}
	known, err := q.ancestors(ctx, scope, records)
	if err != nil {
		return nil, err
	}
	shown := make([]T, len(records))
	for i, record := range records {
		shown[i] = view.Show(known, record)
	}
	return shown, nil
}

// ancestors reads what the records belong to. Following links now, and not
// when events arrive, is what makes look-ups independent of their order.
func (q Queries) ancestors(ctx context.Context, scope tenants.Scope, records []*object.Record) (object.Known, error) {
	for _, record := range records {
		if record.Damaged {
			return nil, fmt.Errorf("the stored record of %s cannot be read", record.ID)
		}
	}
	known := object.Known{}
	for {
		var missing []object.Key
		for _, record := range records {
			missing = known.Missing(missing, record)
		}
		if len(missing) == 0 {
			return known, nil
		}
		found, err := q.records(ctx, column(missing, func(key *object.Key) string { return key.ID }))
		if err != nil {
			return nil, err
		}
		for _, key := range missing {
			known[key] = nil
		}
		for _, r := range found {
			if r.Tenant == scope.Tenant || r.Tenant == 0 && known[r.Key] == nil {
				known[r.Key] = r
			}
		}
	}
}
