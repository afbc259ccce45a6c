package views

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/readside/readside/internal/index"
)

// A Total adds up a group of rows.
type Total struct {
	// Key is the parts that the group's keys share.
	Key   Key
	Count int64
	// Sum adds up the numbers at the view's Sum, within the rounding of
	// float64. It skips other values, and numbers beyond ±1e290.
	Sum float64
	// Value is what the reduce function of a hand-written view returned. Count
	// and Sum are then set as far as _count, _sum or _stats tell.
	Value json.RawMessage
	// Cursor is set in the last total of a limited query if more remain.
	Cursor Cursor
}

// WholeKey is the level of [Groups] that gives a total for each distinct key.
const WholeKey = index.WholeKey

// Groups streams the totals of the rows that q picks, grouped by the first level
// parts of their keys. Level 0 gives one total, if there are rows. It ends with
// the first error.
func Groups(ctx context.Context, db Store, v View, level int, q Query) iter.Seq2[Total, error] {
	return func(yield func(Total, error) bool) {
		open := totalPager
		if v.Design != "" {
			open = handwrittenTotalPager
		}
		next, err := open(ctx, db, v, level, q)
		if err == nil && level < WholeKey {
			err = invalid("level: %d is negative", level)
		}
		if err != nil {
			yield(Total{}, v.wrap(err))
			return
		}
		for totals, err := range next.batches(q.Limit, func(t *Total, c Cursor) { t.Cursor = c }) {
			if err != nil {
				yield(Total{}, v.wrap(err))
				return
			}
			for _, total := range totals {
				if !yield(total, nil) {
					return
				}
			}
		}
	}
}

// Sum returns the count and sum of all the rows that q picks.
func Sum(ctx context.Context, db Store, v View, q Query) (Total, error) {
	for total, err := range Groups(ctx, db, v, 0, q) {
		return total, err
	}
	return Total{}, nil
}

// Count returns how many rows have the given key, or a key that starts with the
// given parts.
func Count(ctx context.Context, db Store, v View, key ...any) (int64, error) {
	total, err := Sum(ctx, db, v, Query{Keys: []Key{key}})
	return total.Count, err
}

func totalPager(ctx context.Context, db Store, v View, level int, q Query) (pager[Total], error) {
	ix, r, err := plan(db, v, q)
	if err != nil {
		return nil, err
	}
	if level == WholeKey || level > len(ix.Key) {
		level = len(ix.Key)
	}
	query, scope := index.TotalQuery{Range: r, Level: level}, scopeOf(ix, q.Descending, level)
	if q.After != "" {
		after, err := scope.decode(q.After)
		if err != nil {
			return nil, err
		}
		if level == 0 {
			return nil, invalid("cursor: a single total has no pages")
		}
		query.Skip(after.Key)
	}
	return func(n int) (page[Total], error) {
		found, done, err := db.Indexes().NextTotals(ctx, ix, &query, n)
		totals := make([]Total, len(found))
		for i, t := range found {
			totals[i] = Total{Key: decodeKey(t.Key), Count: t.Count, Sum: t.Sum}
		}
		return page[Total]{totals, done, func(i int) Cursor { return scope.encode(index.Position{Key: found[i].Key}) }}, err
	}, nil
}
