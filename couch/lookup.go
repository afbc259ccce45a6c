package couch

import (
	"context"
	"slices"
	"sort"

	"github.com/readside/readside/internal/keys"
)

// A lookup asks for the first rows, or the total, of one whole key.
type lookup struct {
	key   keys.Key
	limit int
}

// An answer is the first rows of a key or span. It may be empty and incomplete.
type answer struct {
	rows     []serverRow
	complete bool
}

// A shared request reads no more than this, plus some rows for each key. So a key
// with a million rows delays the other callers by one short reply, after which
// those that it crowded out ask on their own.
const (
	rowsPerRequest = 500
	rowsPerKey     = 16
)

func (v *view) share(ctx context.Context, lookups []lookup, q viewQuery) ([]answer, error) {
	wanted := make([]keys.Key, len(lookups))
	for i, l := range lookups {
		wanted[i], q.Limit = l.key, q.Limit+l.limit
	}
	q.Limit = min(q.Limit, rowsPerRequest+rowsPerKey*len(wanted))
	return v.lookUp(ctx, wanted, q)
}

func (v *view) sharedRows(ctx context.Context, lookups []lookup) ([]answer, error) {
	return v.share(ctx, lookups, viewQuery{})
}

func (v *view) sharedTotals(ctx context.Context, lookups []lookup) ([]answer, error) {
	return v.share(ctx, lookups, viewQuery{Group: true})
}

// sharedDocs is sharedRows with the documents of the keys that have few. For one
// key a second round trip costs more than include_docs does. For many, _bulk_get
// reads the documents at half of the price.
func (v *view) sharedDocs(ctx context.Context, lookups []lookup) ([]answer, error) {
	answers, err := v.share(ctx, lookups, viewQuery{IncludeDocs: len(lookups) == 1})
	if err != nil || len(lookups) == 1 {
		return answers, err
	}
	var rows []*serverRow
	var ids []string
	for i, a := range answers {
		if len(a.rows) <= rowsPerKey {
			answers[i].rows = slices.Clone(a.rows) // callers with one key each get their own documents
			for j, row := range a.rows {
				rows, ids = append(rows, &answers[i].rows[j]), append(ids, row.ID)
			}
		}
	}
	docs, err := v.catalog.documents.winners(ctx, ids)
	for i, doc := range docs {
		rows[i].doc = doc.JSON
	}
	return answers, err
}

// lookUp reads the first q.Limit rows of the wanted keys, taken in ascending order,
// or with q.Group the totals of them all. It returns an answer for each.
func (v *view) lookUp(ctx context.Context, wanted []keys.Key, q viewQuery) ([]answer, error) {
	if q.Group {
		q.Limit = 0
	}
	for _, k := range slices.Compact(slices.Sorted(slices.Values(wanted))) {
		q.Keys = append(q.Keys, v.keyJSON(k))
	}
	results, err := v.query(ctx, q.Group, q)
	if err != nil {
		return nil, err
	}
	rows := results[0]
	slices.SortFunc(rows, func(a, b serverRow) int { return comparePositions(a.Position, b.Position) })
	rows = slices.CompactFunc(rows, func(a, b serverRow) bool { return a.Position == b.Position })
	cut := !q.Group && len(results[0]) == q.Limit
	answers := make([]answer, len(wanted))
	for i, k := range wanted {
		from := sort.Search(len(rows), func(i int) bool { return rows[i].Key >= k })
		to := sort.Search(len(rows), func(i int) bool { return rows[i].Key > k })
		answers[i] = answer{rows: rows[from:to:to], complete: !cut || to < len(rows)}
	}
	return answers, nil
}
