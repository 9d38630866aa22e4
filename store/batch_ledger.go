package store

import (
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/tenants/event"
)

func queueNewEntries(batch *pgx.Batch, now time.Time, rows []NewEntry, unlessBooked bool) {
	onConflict := ""
	if unlessBooked {
		onConflict = ` ON CONFLICT DO NOTHING`
	}
	kinds, ids := make([][]byte, len(rows)), make([][]byte, len(rows))
	var details []*event.StripeDetails // left short, as unnest pads it with nulls
	for i, row := range rows {
		if row.Reference != nil {
			kinds[i], ids[i] = []byte(row.Reference.Kind), []byte(row.Reference.ID)
		}
		if row.StripeDetails != (event.StripeDetails{}) {
			details = append(append(details, make([]*event.StripeDetails, i-len(details))...), &row.StripeDetails)
		}
	}
	batch.Queue(`INSERT INTO ledger (received_at, seq, created_at, amount_minor, fee_minor, net_minor, tenant,
			currency_exponent, mode, id, kind, currency, object_id, event_id, account_id, corrects,
			reference_kind, reference_id, stripe, link)
		SELECT $1, `+firstSeq+` + generate_series(0, $2::integer - 1), unnest($3::timestamptz[]),
			unnest($4::bigint[]), unnest($5::bigint[]), unnest($6::bigint[]), unnest($7::integer[]),
			unnest($8::smallint[]), unnest($9::text[]::relay_mode[]), unnest($10::text[]), unnest($11::text[]),
			unnest($12::text[]), unnest($13::text[]), unnest($14::text[]), unnest($15::text[]),
			nullif(unnest($16::text[]), ''), unnest($17::bytea[]), unnest($18::bytea[]), unnest($19::jsonb[]),
			nullif(unnest($20::integer[]), 0)`+onConflict,
		now, len(rows),
		column(rows, func(r *NewEntry) time.Time { return r.CreatedAt }),
		column(rows, func(r *NewEntry) int64 { return r.AmountMinor }),
		column(rows, func(r *NewEntry) int64 { return r.FeeMinor }),
		column(rows, func(r *NewEntry) int64 { return r.NetMinor }),
		column(rows, func(r *NewEntry) int32 { return int32(r.Scope.Tenant) }),
		column(rows, func(r *NewEntry) int { return r.CurrencyExponent }),
		column(rows, func(r *NewEntry) string { return string(r.Scope.Mode) }),
		column(rows, func(r *NewEntry) string { return r.ID }),
		column(rows, func(r *NewEntry) string { return string(r.Kind) }),
		column(rows, func(r *NewEntry) string { return r.Currency }),
		column(rows, func(r *NewEntry) string { return r.ObjectID }),
		column(rows, func(r *NewEntry) string { return r.EventID }),
		column(rows, func(r *NewEntry) string { return r.AccountID }),
		column(rows, func(r *NewEntry) string { return r.Corrects }),
		kinds, ids, details,
		column(rows, func(r *NewEntry) int32 { return int32(r.Link) }))
}
