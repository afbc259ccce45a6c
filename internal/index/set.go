package index

import (
	"context"
	"fmt"
	"sync"

	"github.com/goccy/go-json"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/reads"
)

// A Set is the indexes of one store.
type Set struct {
	Backend   Backend
	TypeField string

	mu       sync.RWMutex
	compiled map[string]*Index
}

// maxCompiled bounds the cache in a program that makes up views as it runs.
const maxCompiled = 4096

// Compile returns the index for def, under this store's type field. Views are
// plain values that come with every query, so the results are cached.
func (s *Set) Compile(def Definition) (*Index, error) {
	def.Select.TypeField = s.TypeField
	text, err := json.MarshalOf(def, json.DisableNormalizeUTF8())
	if err != nil {
		return nil, err
	}
	text = append(text, def.Name...)
	s.mu.RLock()
	ix := s.compiled[string(text)]
	s.mu.RUnlock()
	if ix != nil {
		return ix, nil
	}
	if ix, err = Compile(def); err != nil {
		return nil, fmt.Errorf("%w declaration: %w", readside.ErrInvalid, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.compiled == nil || len(s.compiled) == maxCompiled {
		s.compiled = map[string]*Index{}
	}
	s.compiled[string(text)] = ix
	return ix, nil
}

// NextRows reads at most limit rows and moves q past them. It returns at least
// one row unless done.
func (s *Set) NextRows(ctx context.Context, ix *Index, q *RowQuery, limit int) (rows []Row, done bool, err error) {
	if after := q.After.Key; after != "" && q.Descending {
		q.Spans = keys.Clip(q.Spans, keys.Span{To: after.Next()})
	} else if after != "" {
		q.Spans = keys.Clip(q.Spans, keys.Span{From: after})
	}
	if len(q.Spans) == 0 {
		return nil, true, nil
	}
	q.Limit = limit
	if rows, done, err = s.Backend.Rows(ctx, ix, *q); len(rows) > 0 {
		q.After = rows[len(rows)-1].Position
	}
	if record := reads.From(ctx); record != nil {
		read := s.readOf(ix, q.Range, err)
		read.Range.Listed = true
		for _, row := range rows {
			read.IDs = append(read.IDs, row.ID)
		}
		record(read)
	}
	return rows, done, err
}

func (s *Set) readOf(ix *Index, r Range, err error) reads.Read {
	return reads.Read{From: s, Err: err, Range: &reads.Range{Type: ix.Select.Type, IDPrefix: ix.Select.IDPrefix, View: ix.Hash(), Spans: r.Spans}}
}

// NextTotals reads at most limit totals and moves q past them.
func (s *Set) NextTotals(ctx context.Context, ix *Index, q *TotalQuery, limit int) (totals []Total, done bool, err error) {
	if len(q.Spans) == 0 {
		return nil, true, nil
	}
	q.Limit = limit
	totals, err = s.Backend.Totals(ctx, ix, *q)
	if record := reads.From(ctx); record != nil {
		record(s.readOf(ix, q.Range, err))
	}
	if err != nil || len(totals) < limit || q.Level == 0 {
		return totals, true, err
	}
	q.Skip(totals[len(totals)-1].Key)
	return totals, false, nil
}

// Skip removes the keys under group, and those before it in reading order.
func (r *Range) Skip(group keys.Key) {
	if r.Descending {
		r.Spans = keys.Clip(r.Spans, keys.Span{To: group})
	} else {
		r.Spans = keys.Clip(r.Spans, keys.Span{From: group.Next()})
	}
}

// PageSize is how many rows or totals to ask for at a time.
const PageSize = 10_000

// EachRow calls visit with the rows of q, or the first q.Limit if that is set.
func (s *Set) EachRow(ctx context.Context, ix *Index, q RowQuery, visit func(Row)) error {
	for left := q.Limit; ; {
		size := PageSize
		if left > 0 {
			size = min(size, left)
		}
		rows, done, err := s.NextRows(ctx, ix, &q, size)
		if err != nil {
			return err
		}
		for _, row := range rows {
			visit(row)
		}
		if left -= len(rows); done || left == 0 {
			return nil
		}
	}
}

// EachTotal calls visit with all the totals of q.
func (s *Set) EachTotal(ctx context.Context, ix *Index, q TotalQuery, visit func(Total)) error {
	for done := false; !done; {
		var totals []Total
		var err error
		if totals, done, err = s.NextTotals(ctx, ix, &q, PageSize); err != nil {
			return err
		}
		for _, total := range totals {
			visit(total)
		}
	}
	return nil
}

// All is the range of every key.
func All() Range { return Range{Spans: []keys.Span{{}}} }

// Joining returns the range of the keys whose first part joins one of texts.
func (ix *Index) Joining(texts []string) Range {
	var firsts []keys.Key
	for _, text := range texts {
		firsts = append(firsts, keys.Spellings(ix.JoinText(text))...)
	}
	return Range{Spans: keys.UnderEach(firsts)}
}

// JoinText returns what AsText gives for the key parts that join text.
func (ix *Index) JoinText(text string) string {
	if ix.Fold {
		return keys.FoldText(text)
	}
	return text
}
