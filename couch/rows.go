package couch

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/rawjson"
)

// firstDocs is the most documents in a query's first request.
const firstDocs = 100

// Rows implements index.Backend.
func (x *indexes) Rows(ctx context.Context, ix *index.Index, q index.RowQuery) ([]index.Row, bool, error) {
	v, err := x.catalog.view(ix)
	if err != nil {
		return nil, false, err
	}
	s := newScan(v, index.Range{Spans: widen(q.Spans), Descending: q.Descending})
	s.docs = q.Docs
	if k := q.After.Key; k != "" && bucketOf(k) == "" && s.legs[0].span.Contains(k) {
		s.legs[0].last = q.After
	}
	direction := 1
	if q.Descending {
		direction = -1
	}
	var rows []index.Row
	for size, docSize := 0, &x.client.docSize; len(rows) < q.Limit && !s.done() && (size < pageBytes || len(rows) == 0); {
		n := q.Limit - len(rows)
		if q.Docs { // a few at first, which show how large they are
			n = docSize.fit(min(n, max(firstDocs, 8*len(rows))))
		}
		found, err := x.nextRows(ctx, s, n)
		if err != nil {
			return nil, false, err
		}
		added := 0
		for _, row := range found {
			added += len(row.Doc.JSON)
		}
		if size += added; q.Docs {
			docSize.note(len(found), added)
		}
		slices.SortFunc(found, func(a, b trueRow) int { return direction * comparePositions(a.Position, b.Position) })
		for _, row := range found {
			if within(q.Spans, row.Key) && (q.After.Key == "" || direction*comparePositions(row.Position, q.After) > 0) {
				rows = append(rows, row.Row)
			}
		}
	}
	return rows[:min(len(rows), q.Limit)], s.done() && len(rows) <= q.Limit, nil
}

// A trueRow has its exact key and values, and its sum if its document was read.
type trueRow struct {
	index.Row
	sum    float64
	summed int64
}

// nextRows takes n rows from s, and the rest of the last one's bucket, and returns
// the true rows that they stand for. It reads the documents if s.docs is set, and
// otherwise only where a number may have been rounded.
func (x *indexes) nextRows(ctx context.Context, s *scan, n int) ([]trueRow, error) {
	taken, err := takeBuckets(ctx, s, n)
	if err != nil {
		return nil, err
	}
	rows := make([]trueRow, 0, len(taken))
	var unsure []serverRow
	for _, row := range taken {
		var values []byte
		if len(s.view.ix.Values) > 0 {
			values = []byte(rawjson.Parse(row.value).Str)
		}
		if s.docs || bucketOf(row.Key) != "" || hasLargeNumber(values) {
			unsure = append(unsure, row)
		} else {
			rows = append(rows, trueRow{Position: row.Position, Values: values})
		}
	}
	settled, err := x.settle(ctx, s.view.ix, unsure, s.docs)
	return append(rows, settled...), err
}

func takeBuckets(ctx context.Context, s *scan, n int) (taken []serverRow, err error) {
	for bucket := keys.Key(""); len(taken) < n || bucket != ""; {
		// Past n it asks for as many again as the bucket has overrun.
		row, err := s.peek(ctx, max(n-len(taken), len(taken)-n+1))
		if row == nil || len(taken) >= n && bucketOf(row.Key) != bucket {
			return taken, err
		}
		taken, bucket = append(taken, *row), bucketOf(row.Key)
		s.pop()
	}
	return taken, nil
}

func hasLargeNumber(json []byte) (found bool) {
	rawjson.Scan(json, func(number []byte) {
		if len(number) > 15 || bytes.ContainsAny(number, "eE") {
			f, _ := strconv.ParseFloat(string(number), 64)
			found = found || rawjson.IsLarge(f)
		}
	})
	return found
}

// settle evaluates the documents of the server's rows as they are now, and returns
// their entries with those keys or in those buckets. So a row whose document has
// changed or gone since the view was read is dropped.
func (x *indexes) settle(ctx context.Context, ix *index.Index, rows []serverRow, keepDocs bool) ([]trueRow, error) {
	wanted := make(map[index.Position]bool, len(rows))
	for _, row := range rows {
		wanted[index.Position{Key: cmp.Or(bucketOf(row.Key), row.Key), ID: row.ID}] = true
	}
	settled := make([]trueRow, 0, len(rows))
	var entries []index.Entry
	var members rawjson.Object
	err := x.eachDoc(ctx, rows, func(doc readside.Doc) {
		members = rawjson.AppendMembers(members[:0], rawjson.Parse(doc.JSON))
		entries, _ = ix.AppendEntries(entries[:0], doc.ID, members) // with too many rows it has none
		for _, e := range entries {
			if !wanted[index.Position{Key: cmp.Or(bucketOf(e.Key), e.Key), ID: doc.ID}] {
				continue
			}
			row := index.Row{Key: e.Key, ID: doc.ID, Values: e.Values}
			if keepDocs {
				row.Doc = doc
			}
			settled = append(settled, trueRow{row, e.Sum, e.Summed})
		}
	})
	return settled, err
}

// eachDoc calls visit once with each document of rows that still exists.
func (x *indexes) eachDoc(ctx context.Context, rows []serverRow, visit func(readside.Doc)) error {
	var unread []string
	seen := make(map[string]bool, len(rows))
	for _, row := range rows {
		if seen[row.ID] {
			continue
		}
		seen[row.ID] = true
		if doc, live := parseDoc(row.doc); live {
			visit(doc)
		} else {
			unread = append(unread, row.ID)
		}
	}
	for batch := range slices.Chunk(unread, maxBatch) {
		docs, err := x.documents.Read(ctx, "", batch)
		if err != nil {
			return err
		}
		for _, doc := range docs {
			visit(doc)
		}
	}
	return nil
}
