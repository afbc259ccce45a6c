package views

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/keys"
)

// scored ranks by a stored score, through an index keyed by board and score. A
// board named by a number and one named by the same text are one board, so each
// step looks under both spellings.
type scored struct {
	Ladder
	db Store
	ix *index.Index
}

// placesAtOnce is how many places are worked out side by side.
const placesAtOnce = 8

func (s scored) places(ctx context.Context, ids []string) (map[string]Place, error) {
	var places []Place
	err := s.eachEntry(ctx, s.db, s.ix, ids, func(id, board string, e index.Entry) {
		places = append(places, Place{ID: id, Board: board, Score: scoreOf(e.Key)})
	})
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(placesAtOnce)
	for i := range places {
		group.Go(func() error { return s.complete(ctx, &places[i]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	found := make(map[string]Place, len(places))
	for _, p := range places {
		found[p.ID] = p
	}
	return found, nil
}

func scoreOf(key keys.Key) float64 {
	_, score := key.Cut(1)
	return score.Float()
}

// complete works out the rest of p from its board and score. Votes may arrive
// between its reads, so it keeps the figures possible: a leader has rank 1,
// nobody trails itself, and no rank exceeds the number of entries.
func (s scored) complete(ctx context.Context, p *Place) error {
	var above []keys.Span
	var nearest []entry
	for _, board := range keys.Spellings(p.Board) {
		span := keys.Span{From: (board + keys.Number(p.Score)).Next(), To: board.Next()}
		found, err := s.read(ctx, span, false, 2)
		if err != nil {
			return err
		}
		above, nearest = append(above, span), append(nearest, found...)
	}
	nearest = slices.DeleteFunc(nearest, func(other entry) bool { return other.id == p.ID })
	p.Rank = 1
	if len(nearest) > 0 {
		higher, err := s.count(ctx, index.Range{Spans: above})
		if err != nil {
			return err
		}
		p.Rank += max(higher, 1)
		p.trail(slices.MinFunc(nearest, func(a, b entry) int { return cmp.Or(cmp.Compare(a.score, b.score), byName(a, b)) }))
	}
	of, err := s.count(ctx, s.ix.Joining([]string{p.Board}))
	p.Of = max(of, p.Rank)
	return err
}

func (s scored) top(ctx context.Context, n int) ([]Place, error) {
	q := index.TotalQuery{Range: index.All(), Level: 1}
	if s.on != nil {
		q.Range = s.ix.Joining([]string{*s.on})
	}
	sizes := map[string]int{}
	err := s.db.Indexes().EachTotal(ctx, s.ix, q, func(t index.Total) { sizes[t.Key.AsText()] += int(t.Count) })
	if err != nil {
		return nil, err
	}
	var places []Place
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		var leaders []entry
		for _, board := range keys.Spellings(name) {
			found, err := s.leaders(ctx, board, n)
			if err != nil {
				return nil, err
			}
			leaders = append(leaders, found...)
		}
		// An entry that moved between two reads is in both.
		places = newStanding(name, once(leaders), sizes[name]).appendTop(places, n)
	}
	return places, nil
}

// leaders returns entries that include the first n of a board. Reading down
// gives the largest ids of a tie, so a tie that it cuts is read again upwards.
func (s scored) leaders(ctx context.Context, board keys.Key, n int) ([]entry, error) {
	found, err := s.read(ctx, keys.Under(board), true, n)
	if err != nil || len(found) < n {
		return found, err
	}
	tied, err := s.read(ctx, keys.Under(board+keys.Number(found[n-1].score)), false, n)
	return append(found, tied...), err
}

func (s scored) read(ctx context.Context, span keys.Span, descending bool, limit int) ([]entry, error) {
	var found []entry
	q := index.RowQuery{Spans: []keys.Span{span}, Descending: descending, Limit: limit}
	err := s.db.Indexes().EachRow(ctx, s.ix, q, func(row index.Row) {
		found = append(found, entry{row.ID, row.Origin, scoreOf(row.Key)})
	})
	return found, err
}

func (s scored) count(ctx context.Context, r index.Range) (n int, err error) {
	err = s.db.Indexes().EachTotal(ctx, s.ix, index.TotalQuery{Range: r}, func(t index.Total) { n = int(t.Count) })
	return n, err
}
