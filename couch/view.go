package couch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/combine"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/keys"
)

// A view is an index as the server keeps it, in the server's keys.
type view struct {
	catalog *catalog
	ix      *index.Index
	serves  string                 // the hash of the index asked for, which may differ from ix in its Use
	design  atomic.Pointer[string] // the id of the document that held it last

	rowLookups, totalLookups combine.Combiner[lookup, answer]
}

func newView(c *catalog, ix *index.Index, serves string) *view {
	v := &view{catalog: c, ix: ix, serves: serves}
	for combiner, reduce := range map[*combine.Combiner[lookup, answer]]bool{&v.rowLookups: false, &v.totalLookups: true} {
		combiner.Send = func(ctx context.Context, lookups []lookup) ([]answer, error) {
			return v.sharedLookup(ctx, reduce, lookups)
		}
		combiner.Lanes, combiner.MaxItems = lanes, maxBatch
		combiner.Isolate = func(err error) bool { return errors.Is(err, readside.ErrInvalid) }
	}
	return v
}

func (v *view) name() string { return v.ix.Hash() }

// A serverRow is a row or a group. Concurrent callers may share its bytes.
type serverRow struct {
	index.Position
	value []byte
	doc   []byte // nil unless it came with the row
}

// query returns the rows, or with reduce the groups, of each of queries.
func (v *view) query(ctx context.Context, reduce bool, queries ...viewQuery) ([][]serverRow, error) {
	name := v.name()
	if !reduce && len(v.ix.Values) > 0 {
		name += valuesSuffix
	}
	for i := range queries {
		queries[i].Reduce = &reduce
	}
	const maxMoves = 3
	for stale, moves := "", 0; ; moves++ {
		id, err := v.catalog.locate(ctx, v, stale)
		if err != nil {
			return nil, err
		}
		replies, err := v.catalog.client.query(ctx, id, name, queries...)
		if err == nil {
			return parseRows(replies)
		}
		if stale = id; !isMissing(err) || moves == maxMoves {
			return nil, err
		}
	}
}

func parseRows(replies []viewReply) ([][]serverRow, error) {
	results := make([][]serverRow, len(replies))
	for i, reply := range replies {
		results[i] = make([]serverRow, len(reply.Rows))
		for j, row := range reply.Rows {
			key, err := parseKey(row.Key)
			if err != nil {
				return nil, err
			}
			results[i][j] = serverRow{index.Position{Key: key, ID: row.ID}, row.Value, row.Doc}
		}
	}
	return results, nil
}

// A lookup asks for the first rows, or the total, of one whole key.
type lookup struct {
	key   keys.Key
	limit int
	docs  bool // the caller will read the rows' documents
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
	sharedRows       = 500
	sharedRowsPerKey = 16
)

func (v *view) sharedLookup(ctx context.Context, reduce bool, lookups []lookup) ([]answer, error) {
	wanted, limit := make([]keys.Key, len(lookups)), 0
	for i, l := range lookups {
		wanted[i], limit = l.key, limit+l.limit
	}
	// For one key a second round trip costs more than include_docs does. For
	// many, _bulk_get reads the documents at less than half of the price.
	return v.lookUp(ctx, wanted, viewQuery{
		Group: reduce, Limit: min(limit, sharedRows+sharedRowsPerKey*len(wanted)), IncludeDocs: len(lookups) == 1 && lookups[0].docs,
	})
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

func comparePositions(a, b index.Position) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.ID, b.ID))
}
