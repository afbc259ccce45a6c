package embedded

import (
	"bytes"
	"cmp"
	"context"

	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/keys"
)

// query runs f on a snapshot in which ix is finished, building it if need be.
func (s *store) query(ctx context.Context, ix *index.Index, f func(snap *snapshot, number string)) error {
	if s.unbuilt.Load() {
		return errUnbuilt
	}
	for {
		if err := s.enter(ctx); err != nil {
			return err
		}
		if number, ready := s.ready.Load(ix.Hash()); ready {
			defer s.leave()
			return s.read(func(snap *snapshot) { f(snap, number.(string)) })
		}
		s.leave()
		if err := s.Deploy(ctx, []*index.Index{ix}, func(index.Progress) {}); err != nil {
			return err
		}
	}
}

// bounds returns a span's keys in the table that starts with prefix.
func bounds(prefix string, span keys.Span) (from, to []byte) {
	if from = []byte(prefix + string(span.From)); span.To == "" {
		return from, prefixEnd(prefix)
	}
	return from, []byte(prefix + string(span.To))
}

// Rows implements [index.Backend].
func (s *store) Rows(ctx context.Context, ix *index.Index, q index.RowQuery) (rows []index.Row, done bool, err error) {
	err = s.query(ctx, ix, func(snap *snapshot, number string) {
		prefix, size := tableRows+number, 0
		visit := func(key, value []byte) bool {
			if len(rows) == q.Limit || size > maxPageBytes {
				return false
			}
			viewKey, name := keys.Key(key[len(prefix):]).Cut(len(ix.Key))
			row := index.Row{Position: index.Position{Key: viewKey}, Values: bytes.Clone(parseRow(value).Values)}
			row.ID, row.Origin = parseName(string(name))
			rows = append(rows, row)
			size += len(key) + len(value)
			return true
		}
		rows = make([]index.Row, 0, min(q.Limit, 4))
		for _, span := range q.InOrder() {
			from, to := bounds(prefix, span)
			if q.After.Key != "" && span.Contains(q.After.Key) {
				if after := prefix + string(q.After.Key) + nameOf(q.After.ID, q.After.Origin); q.Descending {
					to = []byte(after)
				} else {
					from = []byte(after + "\x00")
				}
			}
			if done = snap.scan(from, to, q.Descending, visit); !done {
				break
			}
		}
		for i := 0; q.Docs && i < len(rows); i++ {
			name := nameOf(rows[i].ID, rows[i].Origin)
			rows[i].Doc = snap.record(name).doc(name)
			if size += len(rows[i].Doc.JSON); size > maxPageBytes && i+1 < len(rows) {
				rows, done = rows[:i+1], false
			}
		}
	})
	return rows, done, err
}

// Totals implements [index.Backend].
func (s *store) Totals(ctx context.Context, ix *index.Index, q index.TotalQuery) ([]index.Total, error) {
	g := grouping{TotalQuery: q}
	err := s.query(ctx, ix, func(snap *snapshot, number string) {
		prefix, add := counterPrefix(number, 0), (*counter).addStored
		if ix.Use == index.ForRows {
			prefix, add = tableRows+number, func(c *counter, value []byte) { c.add(parseRow(value), 1) }
		}
		seen := 0
		visit := func(key, value []byte) bool {
			if seen++; seen%4096 == 0 && ctx.Err() != nil || !g.reach(key[len(prefix):]) {
				return false
			}
			add(&g.counter, value)
			return true
		}
		for _, span := range q.InOrder() {
			if ix.Use == index.ForRanks && q.Level == 0 {
				g.counter.rows += snap.countRanked(number, span)
			} else if from, to := bounds(prefix, span); !snap.scan(from, to, q.Descending, visit) {
				break
			}
		}
	})
	g.finish()
	return g.totals, cmp.Or(err, ctx.Err())
}

// A grouping adds up one group at a time.
type grouping struct {
	index.TotalQuery
	totals  []index.Total
	key     keys.Key
	counter counter
}

// reach makes the group of key the current one, unless that is past the limit.
func (g *grouping) reach(key []byte) bool {
	if g.counter.rows > 0 && len(key) >= len(g.key) && string(key[:len(g.key)]) == string(g.key) {
		return true
	}
	g.finish()
	g.key, _ = keys.Key(key).Cut(g.Level)
	return len(g.totals) < g.Limit
}

func (g *grouping) finish() {
	if g.counter.rows > 0 {
		g.totals = append(g.totals, g.counter.total(g.key))
	}
	g.counter = counter{sum: g.counter.sum[:0]}
}
