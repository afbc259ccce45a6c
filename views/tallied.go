package views

import (
	"context"
	"maps"
	"slices"

	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/jsonpath"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/rawjson"
)

// tallied ranks by the totals of a view. No index can be ordered by them, so it
// reads one total for each entry and sorts.
type tallied struct {
	Ladder
	db Store
	ix *index.Index // the entries by board, or nil if the tally's keys are the entries
}

func (t tallied) places(ctx context.Context, ids []string) (map[string]Place, error) {
	boardOf := map[string]string{}
	var err error
	if t.Board != "" {
		err = t.eachEntry(ctx, t.db, t.ix, ids, func(id, board string, _ index.Entry) { boardOf[id] = board })
	} else {
		for _, id := range ids {
			boardOf[id] = ""
		}
	}
	if err != nil || len(boardOf) == 0 {
		return nil, err
	}
	boards, err := t.standings(ctx, slices.Collect(maps.Values(boardOf)))
	if err != nil {
		return nil, err
	}
	asked := map[string][]string{} // ids by the entry they name
	for id := range boardOf {
		entry := id
		if t.ix == nil && t.Tally.Fold {
			entry = keys.FoldText(id)
		}
		asked[entry] = append(asked[entry], id)
	}
	found := map[string]Place{}
	for board, entries := range boards {
		for i, entry := range entries {
			for _, id := range asked[entry.ID] {
				if boardOf[id] == board {
					found[id] = entries.place(i, len(entries))
				}
			}
		}
	}
	return found, nil
}

func (t tallied) top(ctx context.Context, n int) ([]Place, error) {
	var only []string
	if t.on != nil {
		only = []string{*t.on}
	}
	boards, err := t.standings(ctx, only)
	var places []Place
	for _, board := range slices.Sorted(maps.Keys(boards)) {
		places = boards[board].appendTop(places, n, len(boards[board]))
	}
	return places, err
}

// standings returns every entry of the named boards, or of all for nil.
func (t tallied) standings(ctx context.Context, only []string) (map[string]standing, error) {
	entries, referredBy, err := t.readEntries(ctx, only)
	if err != nil {
		return nil, err
	}
	votes, err := readTally(ctx, t.db, t.Tally, func(ix *index.Index) index.Range {
		if t.Board == "" || only == nil {
			return index.All()
		}
		return ix.Joining(slices.Concat(referredBy...))
	})
	if err != nil {
		return nil, err
	}
	for i := range entries {
		entries[i].Score = t.score(votes.of(referredBy[i]))
	}
	if t.ix == nil {
		for key, total := range votes.totals {
			entries = append(entries, Place{ID: key, Score: t.score(total)})
		}
	}
	boards := map[string]standing{}
	for _, entry := range sortStanding(entries) {
		boards[entry.Board] = append(boards[entry.Board], entry)
	}
	for board, entries := range boards {
		boards[board] = slices.Compact(entries) // an entry may name a board in two spellings
	}
	return boards, nil
}

// readEntries returns the selected documents and the keys that refer to each.
func (t tallied) readEntries(ctx context.Context, only []string) (entries []Place, referredBy [][]string, err error) {
	if t.ix == nil {
		return nil, nil, nil
	}
	q := index.RowQuery{Range: index.All()}
	if only != nil {
		q.Range = t.ix.Joining(only)
	}
	err = t.db.Indexes().EachRow(ctx, t.ix, q, func(row index.Row) {
		texts := []string{row.ID}
		if row.Values != nil {
			texts = joinKeys(jsonpath.Path{{Name: t.ix.Values[0]}}, rawjson.Members(row.Values))
		}
		entries, referredBy = append(entries, Place{ID: row.ID, Board: row.Key.AsText()}), append(referredBy, texts)
	})
	return entries, referredBy, err
}

func (t tallied) score(total index.Total) float64 {
	votes := total.Count
	if t.By == ByMean {
		votes = total.Summed
	}
	switch {
	case votes == 0 || votes < int64(t.MinCount):
		return 0
	case t.By == BySum:
		return roundSum(total.Sum)
	case t.By == ByMean:
		return roundSum(total.Sum / float64(votes))
	default:
		return float64(votes)
	}
}
