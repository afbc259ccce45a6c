package embedded

import (
	"bytes"
	"cmp"
	"context"
	"slices"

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
			viewKey, name := parseRowKey(key[len(prefix):], ix)
			row := index.Row{Key: viewKey, Values: bytes.Clone(parseRow(value).Values)}
			row.ID, row.Origin = parseName(name)
			rows = append(rows, row)
			size += len(key) + len(value)
			return true
		}
		rows = slices.Grow(q.Room[:0], min(q.Limit, 4))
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
	g := grouping{TotalQuery: q, canceled: ctx.Err}
	err := s.query(ctx, ix, func(snap *snapshot, number string) {
		counters := counterPrefix(number, 0)
		addCounter := g.visitor(counters, (*counter).addStored)
		for _, span := range q.InOrder() {
			switch {
			case ix.Use == index.ForRows:
				if !g.addRows(snap, number, span) {
					return
				}
			case ix.Use == index.ForRanks && q.Level == 0:
				g.counter.rows += snap.countRanked(number, span)
			default:
				if from, to := bounds(counters, span); !snap.scan(from, to, q.Descending, addCounter) {
					return
				}
			}
		}
	})
	g.finish()
	return g.totals, cmp.Or(err, ctx.Err())
}

// A grouping adds up one group at a time.
type grouping struct {
	index.TotalQuery
	canceled func() error
	seen     int
	totals   []index.Total
	key      keys.Key
	counter  counter
}

// visitor returns what adds the values of a scan, whose keys start with prefix.
func (g *grouping) visitor(prefix string, add func(*counter, []byte)) func(key, value []byte) bool {
	return func(key, value []byte) bool {
		if g.seen++; g.seen%4096 == 0 && g.canceled() != nil || !g.reach(key[len(prefix):]) {
			return false
		}
		add(&g.counter, value)
		return true
	}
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
