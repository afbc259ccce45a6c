package views

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/rawjson"
)

// A Row is one key of one document.
type Row struct {
	Key Key
	ID  string
	// Values is an object with the view's Values that the document has, under
	// their paths, or nil if the view has none. In a hand-written view it is
	// the value that was emitted.
	Values json.RawMessage
	// Cursor is set in the last row of a limited query if more rows remain.
	Cursor Cursor
}

// A Match is a row with its document, in a state that has this row.
type Match[T any] struct {
	Row
	Doc T
}

// Rows streams the rows that q picks, without their documents. It ends with the
// first error. It holds nothing open, so the loop's body may read and write.
func Rows(ctx context.Context, db Store, v View, q Query) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for matches, err := range matchBatches(ctx, db, v, q, false) {
			if err != nil {
				yield(Row{}, v.wrap(err))
				return
			}
			for _, m := range matches {
				if !yield(m.Row, nil) {
					return
				}
			}
		}
	}
}

// Docs is [Rows] with each row's document, loaded in batches.
func Docs[T any](ctx context.Context, db Store, v View, q Query) iter.Seq2[Match[T], error] {
	return func(yield func(Match[T], error) bool) {
		for matches, err := range matchBatches(ctx, db, v, q, true) {
			docs := make([]readside.Doc, len(matches))
			for i, m := range matches {
				docs[i] = m.Doc
			}
			var values []T
			if err == nil {
				values, _, err = Enrich[T](ctx, db, docs, q.With...)
			}
			if err != nil {
				yield(Match[T]{}, v.wrap(err))
				return
			}
			for i, m := range matches {
				if !yield(Match[T]{Row: m.Row, Doc: values[i]}, nil) {
					return
				}
			}
		}
	}
}

// Page returns the document of each row that q picks and, if q has a Limit and
// more rows remain, the cursor to put in After for the next page.
func Page[T any](ctx context.Context, db Store, v View, q Query) (docs []T, next Cursor, err error) {
	for m, err := range Docs[T](ctx, db, v, q) {
		if err != nil {
			return nil, "", err
		}
		docs, next = append(docs, m.Doc), m.Cursor
	}
	return docs, next, nil
}

type match = Match[readside.Doc]

func matchBatches(ctx context.Context, db Store, v View, q Query, docs bool) iter.Seq2[[]match, error] {
	open := rowPager
	if v.Design != "" {
		open = handwrittenRowPager
	}
	next, err := open(ctx, db, v, q, docs)
	if err != nil {
		return func(yield func([]match, error) bool) { yield(nil, err) }
	}
	return next.batches(q.Limit, func(m *match, c Cursor) { m.Cursor = c })
}

func rowPager(ctx context.Context, db Store, v View, q Query, docs bool) (pager[match], error) {
	ix, r, err := plan(db, v, q)
	if err != nil {
		return nil, err
	}
	query, scope := index.RowQuery{Range: r, Docs: docs}, scopeOf(ix, q.Descending, 0)
	if q.After != "" {
		if query.After, err = scope.decode(q.After); err != nil {
			return nil, err
		}
	}
	return func(n int) (page[match], error) {
		rows, done, err := db.Indexes().NextRows(ctx, ix, &query, n)
		matches := make([]match, len(rows))
		for i, row := range rows {
			matches[i] = match{Key: decodeKey(row.Key), ID: row.ID, Doc: row.Doc}
			if row.Values != nil { // stores spell numbers and order members differently
				matches[i].Values = rawjson.AppendCanonical(nil, rawjson.Parse(row.Values))
			}
		}
		return page[match]{matches, done, func(i int) Cursor { return scope.encode(rows[i].Position) }}, err
	}, nil
}

func plan(db Store, v View, q Query) (*index.Index, index.Range, error) {
	ix, err := db.Indexes().Compile(v.definition(index.ForRows))
	if err != nil {
		return nil, index.Range{}, err
	}
	r, err := q.keyRange(ix)
	return ix, r, err
}
