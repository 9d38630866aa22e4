package store

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/payezz/connect-relay/tenants"
	"github.com/payezz/connect-relay/translate/object"
)

const objectColumns = `o.id, o.account, o.mode, o.kind, o.tenant, o.created_at, o.charge_id, o.facts`

// The reads go by id alone, which all but always finds one row and keeps the
// plan trivial. A namesake of another account lands under its own key.
const (
	selectObjects  = `SELECT ` + objectColumns + ` FROM objects o WHERE o.id = ANY($1)`
	selectByCharge = `SELECT ` + objectColumns + ` FROM objects o WHERE o.charge_id = ANY($1)`
)

// objectsLink is the first column of the index objects_of_link, which has the rows whose tenant is above 0.
const objectsLink = `coalesce(link, -tenant)`

// linksObjectIDs selects, in order, the ids in objects_of_link that are under a key and meet a condition.
func linksObjectIDs(key, where string) string {
	return `SELECT id FROM objects WHERE ` + objectsLink + ` = ANY (ARRAY[` + key + `]) AND ` + where + `
		ORDER BY ` + objectsLink + `, id`
}

const (
	insertObjects = `INSERT INTO objects (id, account, mode, kind, tenant, link, created_at, charge_id, reference_key,
			heir_of, customer_key, facts)
		SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[]::relay_mode[]),
			unnest($4::smallint[]), unnest($5::integer[]),
			nullif(unnest($6::integer[]), 0), unnest($7::timestamptz[]), unnest($8::text[]), unnest($9::bytea[]),
			unnest($10::text[]), unnest($11::bigint[]), unnest($12::bytea[])`
	replaceObjects = insertObjects + ` ON CONFLICT (id, account, mode, kind, tenant) DO UPDATE SET
		link = excluded.link, created_at = excluded.created_at, charge_id = excluded.charge_id,
		reference_key = excluded.reference_key, heir_of = excluded.heir_of, customer_key = excluded.customer_key,
		facts = excluded.facts`
)

// queueReadObjects looks up keys. Once the batch has run, into has an entry for each of them: the object's
// latest record. A payment that only its charge leads to may lack records, and is to be read again by its id.
func queueReadObjects(b *pgx.Batch, keys []object.Key, into object.Known) {
	ids := make([]string, 0, len(keys))
	var charges []string
	for _, key := range keys {
		if _, asked := into[key]; !asked {
			into[key] = nil
		}
		ids = append(ids, key.ID)
		if key.Kind == object.KindCharge {
			charges = append(charges, key.ID)
		}
	}
	queueRecords(b, selectObjects, ids, func(records []*object.Record) { addLatest(into, records) })
	// The kind is in the primary key, so a condition on it could make the planner read all of that.
	queueRecords(b, selectByCharge, charges, func(records []*object.Record) {
		addLatest(into, slices.DeleteFunc(records, func(r *object.Record) bool { return r.Kind != object.KindPayment }))
	})
}

// queueRecords queues a query for records, unless there are no ids.
func queueRecords(b *pgx.Batch, sql string, ids []string, use func([]*object.Record)) {
	if len(ids) == 0 {
		return
	}
	b.Queue(sql, ids).Query(func(rows pgx.Rows) error {
		records, err := pgx.CollectRows(rows, scanObject)
		use(records)
		return while("read objects", err)
	})
}

func addLatest(into object.Known, records []*object.Record) {
	byKey := make(map[object.Key][]*object.Record, len(records))
	for _, r := range records {
		byKey[r.Key] = append(byKey[r.Key], r)
	}
	for key, ofObject := range byKey {
		if into[key] == nil { // one that is there may have changes not written yet
			into[key] = object.Latest(ofObject)
		}
	}
}

// LockObjects waits for up to MaxBatch objects, and reads their latest records. No batch can use them until the commit.
func (tx *Tx) LockObjects(ctx context.Context, ids []string) (object.Known, error) {
	hashes := column(ids, func(id *string) int32 { return lockHash(*id) })
	if err := tx.lockAll(ctx, "lock objects", objectLock, hashes); err != nil {
		return nil, err
	}
	return tx.LatestObjects(ctx, ids)
}

// LatestObjects is LockObjects without the locks, and so for any number.
func (q Queries) LatestObjects(ctx context.Context, ids []string) (object.Known, error) {
	records, err := q.records(ctx, ids)
	known := object.Known{}
	addLatest(known, records)
	return known, err
}

// records reads every tenant's records of the objects with some ids.
func (q Queries) records(ctx context.Context, ids []string) ([]*object.Record, error) {
	return queryByIndex(ctx, q.db, "read objects", scanObject, selectObjects, ids)
}

func scanObject(row pgx.CollectableRow) (*object.Record, error) {
	r := &object.Record{Stored: true}
	var created pgtype.Timestamptz
	var charge pgtype.Text
	var facts []byte
	if err := row.Scan(&r.ID, &r.Account, &r.Mode, &r.Kind, &r.Tenant, &created, &charge, &facts); err != nil {
		return nil, err
	}
	r.Created = created.Time
	if r.Kind == object.KindPayment {
		r.ChargeID = charge.String
	}
	if r.Decode(facts) != nil {
		r.Facts, r.Damaged = object.Facts{}, true // only its own events are to fail, not all that were read with it
	}
	return r, nil
}

// RecordKey names one tenant's record of an object.
type RecordKey struct {
	object.Key
	Tenant tenants.Ref
}

// NewObject is a record to store.
type NewObject struct {
	*object.Record
	Link LinkRef
}

// queueWriteObjects removes some records and stores others, each at most once. The caller
// has held their objects' locks since it read them, so a new one meets no conflict.
func queueWriteObjects(b *pgx.Batch, dropped []RecordKey, records []NewObject) {
	if len(dropped) > 0 {
		b.Queue(`DELETE FROM objects WHERE id = ANY ($1) AND (id, account, mode, kind, tenant) IN (
				SELECT * FROM unnest($1::text[], $2::text[], $3::text[]::relay_mode[], $4::smallint[], $5::integer[]))`,
			column(dropped, func(r *RecordKey) string { return r.ID }),
			column(dropped, func(r *RecordKey) string { return r.Account }),
			column(dropped, func(r *RecordKey) string { return string(r.Mode) }),
			column(dropped, func(r *RecordKey) int16 { return int16(r.Kind) }),
			column(dropped, func(r *RecordKey) int32 { return int32(r.Tenant) }))
	}
	fresh := make([]objectRow, 0, len(records))
	var changed []objectRow
	for _, r := range records {
		if r.Stored {
			changed = append(changed, rowOfObject(r))
		} else {
			fresh = append(fresh, rowOfObject(r))
		}
	}
	queueObjectRows(b, insertObjects, fresh)
	queueObjectRows(b, replaceObjects, changed)
}

// objectRow is a record with the columns that are derived from it.
type objectRow struct {
	NewObject
	charge, heirOf   pgtype.Text
	customer         pgtype.Int8
	reference, facts []byte
}

func rowOfObject(r NewObject) objectRow {
	row := objectRow{NewObject: r, facts: r.Encode()}
	switch r.Kind {
	case object.KindPayment:
		row.charge = pgtype.Text{String: r.ChargeID, Valid: r.ChargeID != ""}
	case object.KindTransfer: // for search alone
		row.charge = pgtype.Text{String: r.CopyID, Valid: r.CopyID != ""}
	}
	reference := r.OwnReference()
	if reference != nil {
		row.reference = referenceKey(reference.ID)
	}
	// An object is filed under its parent to inherit a reference, and for search unless the parent names it.
	parent, hasParent := r.Parent()
	named := r.Kind == object.KindCharge || r.Kind == object.KindCheckout
	row.heirOf = pgtype.Text{String: parent.ID, Valid: hasParent && (reference == nil || !named)}
	// A search finds a charge through its payment, and the platform's own objects have no events to find.
	if r.CustomerID != "" && r.Tenant != 0 && r.Kind != object.KindCharge && !r.Created.IsZero() {
		row.customer = pgtype.Int8{Int64: searchKey(r.CustomerID), Valid: true}
	}
	return row
}

func queueObjectRows(b *pgx.Batch, sql string, rows []objectRow) {
	if len(rows) == 0 {
		return
	}
	b.Queue(sql,
		column(rows, func(r *objectRow) string { return r.ID }),
		column(rows, func(r *objectRow) string { return r.Account }),
		column(rows, func(r *objectRow) string { return string(r.Mode) }),
		column(rows, func(r *objectRow) int16 { return int16(r.Kind) }),
		column(rows, func(r *objectRow) int32 { return int32(r.Tenant) }),
		column(rows, func(r *objectRow) int32 { return int32(r.Link) }),
		column(rows, func(r *objectRow) pgtype.Timestamptz {
			return pgtype.Timestamptz{Time: r.Created, Valid: !r.Created.IsZero()}
		}),
		column(rows, func(r *objectRow) pgtype.Text { return r.charge }),
		column(rows, func(r *objectRow) []byte { return r.reference }),
		column(rows, func(r *objectRow) pgtype.Text { return r.heirOf }),
		column(rows, func(r *objectRow) pgtype.Int8 { return r.customer }),
		column(rows, func(r *objectRow) []byte { return r.facts }),
	)
}

// referenceKey fits a reference's id of any length into an index entry.
func referenceKey(id string) []byte {
	if len(id) < sha256.Size {
		return []byte(id)
	}
	sum := sha256.Sum256([]byte(id))
	return sum[:]
}
