package couch

import (
	"context"
	"slices"

	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/keys"
)

const (
	// maxQueries is the most spans in one request.
	maxQueries = 250
	// minShare is the fewest rows asked of each of several spans.
	minShare = 16
)

// A scan reads the rows or groups of many spans in order, in few requests. All of
// its keys are the server's.
type scan struct {
	view       *view
	descending bool
	reduce     bool
	level      int  // of the groups
	docs       bool // the rows' documents will be read
	legs       []leg
	hasShared  bool // it has had its one turn in a combined request
}

// A leg is the part of a scan within one span.
type leg struct {
	span keys.Span
	answer
	// last, if it has a Key, is the row or group after which reading goes on.
	last index.Position
}

func (l leg) isFresh() bool { return !l.complete && l.last.Key == "" }

func newScan(v *view, r index.Range) *scan {
	s := &scan{view: v, descending: r.Descending, legs: make([]leg, 0, len(r.Spans))}
	for _, span := range r.InOrder() {
		s.legs = append(s.legs, leg{span: span})
	}
	return s
}

// done reports whether the scan is known to have no more rows.
func (s *scan) done() bool {
	for len(s.legs) > 0 && s.legs[0].complete && len(s.legs[0].rows) == 0 {
		s.legs = s.legs[1:]
	}
	return len(s.legs) == 0
}

// peek returns the next row, or nil at the end. If it has to ask the server, it
// asks for about want rows. The row's span is s.legs[0].span.
func (s *scan) peek(ctx context.Context, want int) (*serverRow, error) {
	for !s.done() {
		if rows := s.legs[0].rows; len(rows) > 0 {
			return &rows[0], nil
		}
		if err := s.fetch(ctx, min(want, 2*index.PageSize)); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// pop moves past the row that peek returned.
func (s *scan) pop() { s.legs[0].rows = s.legs[0].rows[1:] }

// fetch reads on in the first leg, and if that is fresh in those that follow.
func (s *scan) fetch(ctx context.Context, want int) error {
	fresh := 0
	for fresh < min(len(s.legs), maxBatch) && s.legs[fresh].isFresh() {
		fresh++
	}
	var answers []answer
	var err error
	// Versions of CouchDB disagree about the order of a descending list of keys.
	if wanted := s.wholeKeys(s.legs[:fresh]); wanted != nil && (s.reduce || !s.descending) {
		answers, err = s.fetchKeys(ctx, wanted, want)
	} else {
		answers, err = s.fetchSpans(ctx, s.legs[:max(1, min(fresh, maxQueries))], want)
	}
	for i, a := range answers {
		l := &s.legs[i]
		if l.answer = a; len(a.rows) > 0 {
			l.last = a.rows[len(a.rows)-1].Position
			l.complete = l.complete || len(s.unread(*l)) == 0
		}
	}
	return err
}

// unread returns what is left of a leg's span after its last group, if anything.
// Rows resume within a key, so for them it is the whole span.
func (s *scan) unread(l leg) []keys.Span {
	rest := keys.Span{}
	if s.reduce && l.last.Key != "" && s.descending {
		rest.To = l.last.Key
	} else if s.reduce && l.last.Key != "" {
		rest.From = under(l.last.Key).To
	}
	return keys.Clip([]keys.Span{l.span}, rest)
}

// wholeKeys returns the key of each leg, or nil unless each is one whole key.
func (s *scan) wholeKeys(legs []leg) (wanted []keys.Key) {
	for _, l := range legs {
		if from := l.span.From; from.Len() != len(s.view.ix.Key) || l.span != under(from) {
			return nil
		}
		wanted = append(wanted, l.span.From)
	}
	return wanted
}

func (s *scan) fetchKeys(ctx context.Context, wanted []keys.Key, want int) ([]answer, error) {
	if s.hasShared || len(wanted) > maxShared {
		return s.view.lookUp(ctx, wanted, viewQuery{Group: s.reduce, Limit: want})
	}
	s.hasShared = true
	lookups := make([]lookup, len(wanted))
	for i, k := range wanted {
		lookups[i] = lookup{key: k, limit: want/len(wanted) + 1}
	}
	switch {
	case s.reduce:
		return s.view.totalLookups.Do(ctx, lookups)
	case s.docs:
		return s.view.docLookups.Do(ctx, lookups)
	default:
		return s.view.rowLookups.Do(ctx, lookups)
	}
}

// fetchSpans gives each leg a share of the rows, because a limit holds for each
// query of a request and not for all. A leg that outgrows it goes on alone.
func (s *scan) fetchSpans(ctx context.Context, legs []leg, want int) ([]answer, error) {
	limit := want + 1 // one may be the row that a leg resumes at
	if len(legs) > 1 {
		limit = max(min(limit, 4*want/len(legs)), minShare)
	}
	queries := make([]viewQuery, len(legs))
	for i, l := range legs {
		queries[i] = s.queryOf(l, limit)
	}
	results, err := s.view.query(ctx, s.reduce, queries...)
	answers := make([]answer, len(results))
	for i, rows := range results {
		answers[i].complete = len(rows) < limit
		answers[i].rows = slices.DeleteFunc(rows, func(row serverRow) bool { return !s.reduce && row.Position == legs[i].last })
	}
	return answers, err
}

func (s *scan) queryOf(l leg, limit int) viewQuery {
	q := viewQuery{Descending: s.descending, Limit: limit, GroupLevel: s.level}
	span := s.unread(l)[0]
	from, to := s.view.keyJSON(span.From), s.view.keyJSON(span.To)
	if !s.descending {
		q.StartKey, q.EndKey, q.InclusiveEnd = from, to, new(false)
	} else if q.StartKey, q.EndKey = to, from; to != nil {
		q.StartID = new("") // which is below every row that has the excluded key
	}
	if !s.reduce && l.last.Key != "" {
		q.StartKey, q.StartID = s.view.keyJSON(l.last.Key), &l.last.ID
	}
	return q
}
