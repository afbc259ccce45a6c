package couch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/mapjs"
	"github.com/readside/readside/internal/rawjson"
)

// Totals implements index.Backend. The server adds up what it knows exactly, and
// the rest is counted again from the documents.
func (x *indexes) Totals(ctx context.Context, ix *index.Index, q index.TotalQuery) ([]index.Total, error) {
	v, err := x.catalog.view(ix)
	if err != nil {
		return nil, err
	}
	// One group more than the limit shows that those before it are whole. Should a
	// recount find some gone, more are read.
	for groups := min(q.Limit, math.MaxInt32-1) + 1; ; groups *= 2 {
		t := &tally{TotalQuery: q, totals: map[keys.Key]index.Total{}}
		all, err := t.readGroups(ctx, v, groups)
		if err == nil {
			err = x.recount(ctx, v, t)
		}
		if err != nil {
			return nil, err
		}
		if all || len(t.totals) > q.Limit {
			return t.first(), nil
		}
	}
}

// A tally gathers the totals of a query.
type tally struct {
	index.TotalQuery
	totals map[keys.Key]index.Total
	unsure []keys.Span // of the server's keys, and not yet in totals
}

func (t *tally) add(part index.Total) {
	part.Key, _ = part.Key.Cut(t.Level)
	part.Add(t.totals[part.Key])
	t.totals[part.Key] = part
}

func (t *tally) first() []index.Total {
	totals := slices.SortedFunc(maps.Values(t.totals), func(a, b index.Total) int { return cmp.Compare(a.Key, b.Key) })
	if t.Descending {
		slices.Reverse(totals)
	}
	return totals[:min(len(totals), t.Limit)]
}

// readGroups takes in the server's first n groups, and reports if those were all.
func (t *tally) readGroups(ctx context.Context, v *view, n int) (all bool, err error) {
	var inner []keys.Span
	inner, t.unsure = narrow(t.Spans)
	s := newScan(v, index.Range{Spans: inner, Descending: t.Descending})
	s.reduce, s.level = true, t.Level
	var group keys.Key
	for seen := 0; seen < n; s.pop() {
		row, err := s.peek(ctx, n-seen)
		if row == nil {
			return true, err
		}
		total, doubt, err := parseTotal(*row)
		if err != nil {
			return false, err
		}
		total.Key, _ = total.Key.Cut(t.Level) // a lookup gives whole keys
		if seen == 0 || total.Key != group {
			group, seen = total.Key, seen+1
		}
		if bucket := bucketOf(group); bucket != "" || doubt {
			t.unsure = append(t.unsure, keys.Clip([]keys.Span{s.legs[0].span}, under(cmp.Or(bucket, group)))...)
		} else {
			t.add(total)
		}
	}
	// What lies beyond the last group would pass for the next one.
	reached := under(cmp.Or(bucketOf(group), group))
	if t.Descending {
		reached.To = ""
	} else {
		reached.From = ""
	}
	t.unsure = keys.Clip(t.unsure, reached)
	return false, nil
}

func parseTotal(row serverRow) (total index.Total, doubt bool, err error) {
	var figures [mapjs.Doubt + 1]gjson.Result
	for i, figure := range rawjson.Parse(row.value).Array() { // a number is its own list
		if i >= len(figures) || figure.Type != gjson.Number {
			return total, false, fmt.Errorf("%w design document: it was edited, and reduces to %.200s", readside.ErrInvalid, row.value)
		}
		figures[i] = figure
	}
	total = index.Total{Key: row.Key, Count: figures[mapjs.Count].Int(), Summed: figures[mapjs.Summed].Int()}
	if total.Summed > 0 {
		const precision = 2200 // bits, which span all of float64
		sum := new(big.Float).SetPrec(precision)
		for place, power := range map[int]int{mapjs.High: 1, mapjs.Units: 0, mapjs.Fraction: -1, mapjs.Rest: -1} {
			digit := big.NewFloat(figures[place].Num).SetPrec(precision)
			if text := figures[place].Raw; text != "" && rawjson.IsInteger(text) {
				digit.SetString(text)
			}
			sum.Add(sum, digit.SetMantExp(digit, power*mapjs.DigitBits))
		}
		total.Sum, _ = sum.Float64()
	}
	return total, figures[mapjs.Doubt].Num != 0, nil
}

// recount adds the rows in t's unsure spans, as their documents give them.
func (x *indexes) recount(ctx context.Context, v *view, t *tally) error {
	s := newScan(v, index.Range{Spans: union(t.unsure)})
	for s.docs = true; !s.done(); {
		rows, err := x.nextRows(ctx, s, maxBatch)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if within(t.Spans, row.Key) {
				t.add(index.Total{Key: row.Key, Count: 1, Sum: row.sum, Summed: row.summed})
			}
		}
	}
	return nil
}
