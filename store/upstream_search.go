package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/payezz/connect-relay/store/model"
)

// hashTerm stands for a term, which may be a reference that is long, personal, or holds a NUL.
func hashTerm(term string) int64 {
	sum := sha256.Sum256([]byte(term))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// searchKey takes its leading bits from the term's first characters, which in Stripe's ids tell the minute. So new
// keys share a few pages of the index, where plain hashes would each have a whole page read and logged.
func searchKey(term string) int64 {
	const ownBits = 1<<48 - 1
	return hashTerm(term[:min(len(term), 8)])&^ownBits | hashTerm(term)&ownBits
}

// searchKeys gives the terms' keys as the text of a bigint[], or "" if there are none.
func searchKeys(terms ...string) string {
	var keys []string
	for i, term := range terms {
		if term != "" && !slices.Contains(terms[:i], term) {
			keys = append(keys, strconv.FormatInt(searchKey(term), 10))
		}
	}
	if keys == nil {
		return ""
	}
	return "{" + strings.Join(keys, ",") + "}"
}

// soughtKeys gives each term's key, and its plain hash, under which format version 2 filed it.
func soughtKeys(terms []string) (keys []int64) {
	for _, term := range terms {
		keys = append(keys, searchKey(term), hashTerm(term))
	}
	return keys
}

// FindUpstream gives, newest first, the upstream events that made no event and that have
// one of the terms as the id of their object, payment, charge or customer, or as their reference.
// One whose payment's record has that customer and reference may be found only through the payment.
// The id of a transfer group's record finds all of its sales' and transfers' events.
func (q Queries) FindUpstream(
	ctx context.Context, view View, terms []string, limit int,
) ([]model.UpstreamEvent, error) {
	if len(terms) == 0 {
		return nil, nil
	}
	scan := func(row pgx.CollectableRow) (model.UpstreamEvent, error) {
		found, err := scanUpstream(row)
		return found.UpstreamEvent, err
	}
	return queryUnder(ctx, q.db, searchKeysIndex, "find upstream events", scan,
		selectUpstream+`u.search_keys && $3 AND `+filterToView("u")+`
		ORDER BY u.seq + 0 DESC LIMIT $4`,
		view.Tenant, view.Mode, soughtKeys(terms), limit)
}
