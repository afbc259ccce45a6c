package graph

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Score is a way to judge two nodes by the neighbours that they share.
type Score string

const (
	// Common counts the shared neighbours.
	Common Score = "common"
	// Jaccard divides that count by the neighbours that either node has.
	Jaccard Score = "jaccard"
	// AdamicAdar adds 1/ln(degree) for each, so that a hub says little.
	AdamicAdar Score = "adamic-adar"
	// Resource adds 1/degree for each, so that a hub says even less.
	Resource Score = "resource"
)

// defaultLimit is the length of a list of results.
const defaultLimit = 10

// SuggestOptions are the settings of [Suggest]. Nil means the defaults.
type SuggestOptions struct {
	// Score ranks the suggestions. The default is Common.
	Score Score
	// Limit is the most suggestions to return. The default is 10.
	Limit int
	// Reverse takes the key as that of a node at the edge's To end.
	Reverse bool
	// Directed walks links only as they point, or with Reverse only against that:
	// a→b→c suggests c to a, unless a→c. The degree of b is then a and the nodes
	// that b leads to, and the neighbours of c are the nodes that lead to it.
	Directed bool
}

// A Suggestion is a node that is likely to become a neighbour.
type Suggestion struct {
	Label string  `json:"label"`
	Key   string  `json:"key"`
	Score float64 `json:"score"`
	// Common is the reason: the keys of the shared neighbours, ascending.
	Common []string `json:"common"`
}

// Suggest returns the nodes that share neighbours with the node at e's From end
// that has the given key: best first, and ties in the order of their keys' text.
// It leaves out the node itself, its neighbours, and nodes that lack their
// document. A key that names no node gets no suggestions, and no error.
//
// If e joins two kinds of node, the suggestions are of the same kind as the
// node: for a user, the users who voted for the same ideas.
func Suggest(ctx context.Context, g Adjacency, e Edge, key string, opts *SuggestOptions) ([]Suggestion, error) {
	return answer(fmt.Sprintf("suggest for %.100q", key), g, e, func(w *walker) ([]Suggestion, error) {
		s, err := newSuggester(w, *cmp.Or(opts, &SuggestOptions{}))
		if err != nil {
			return nil, err
		}
		return s.suggest(ctx, key)
	})
}

type suggester struct {
	*walker
	SuggestOptions
	side Direction // starts at the node
	kind Node      // of the node, and so of the candidates

	middles []int32 // the node's neighbours
	beyond  lists   // and theirs
}

// A candidate is a node two steps away. Until it is settled, its score is only
// the most that it can get.
type candidate struct {
	node   int32
	common int
	score  float64
}

func newSuggester(w *walker, opts SuggestOptions) (*suggester, error) {
	switch opts.Score {
	case "", Common, Jaccard, AdamicAdar, Resource:
	default:
		return nil, invalid("score %q: use %s, %s, %s or %s", opts.Score, Common, Jaccard, AdamicAdar, Resource)
	}
	if err := notNegative("limit", opts.Limit); err != nil {
		return nil, err
	}
	opts.Limit = cmp.Or(opts.Limit, defaultLimit)
	side := startSide(opts.Reverse)
	return &suggester{walker: w, SuggestOptions: opts, side: side, kind: w.edge.kindAt(side)}, nil
}

func (s *suggester) suggest(ctx context.Context, key string) ([]Suggestion, error) {
	self := s.id(s.side, key)
	near, err := s.around(ctx, []int32{self}, s.side, s.Directed)
	if err != nil {
		return nil, err
	}
	s.middles = near.of(self)
	switch {
	case s.edge.oneKind():
		s.beyond, err = s.around(ctx, s.middles, s.side, s.Directed)
	case !s.Directed: // Between two kinds, no second arrow follows the first.
		s.beyond, err = s.around(ctx, s.middles, s.side.opposite(), false)
	}
	if err != nil {
		return nil, err
	}
	best, err := s.best(ctx, s.candidates(self))
	if err != nil {
		return nil, err
	}
	return s.explain(best), nil
}

// candidates returns the nodes that are two steps from self and no nearer.
func (s *suggester) candidates(self int32) []candidate {
	degrees := make([]int, len(s.keys))
	for _, middle := range s.middles {
		if degrees[middle] = len(s.beyond.of(middle)); !s.beyond.has(middle, self) {
			degrees[middle]++
		}
	}
	// With shares added in the order of their size, two candidates with the same
	// shares get the same sum, whatever order the back end answered in.
	slices.SortFunc(s.middles, func(a, b int32) int { return degrees[b] - degrees[a] })
	all := make([]candidate, len(s.keys))
	for _, middle := range s.middles {
		share := s.Score.share(degrees[middle])
		for _, node := range s.beyond.of(middle) {
			all[node] = candidate{node, all[node].common + 1, all[node].score + share}
		}
	}

	all[self].common = 0
	for _, middle := range s.middles {
		all[middle].common = 0
	}
	all = slices.DeleteFunc(all, func(c candidate) bool { return c.common == 0 })
	for i, c := range all {
		if s.Score == Jaccard {
			all[i].score = s.jaccard(c.common, c.common)
		} else { // Rounding lets 1/3+1/15 tie with 1/5+1/5.
			all[i].score = math.Round(c.score*1e12) / 1e12
		}
	}
	return all
}

// share is what a shared neighbour of this degree adds to a score.
func (s Score) share(degree int) float64 {
	switch s {
	case AdamicAdar:
		return 1 / math.Log(float64(degree))
	case Resource:
		return 1 / float64(degree)
	default:
		return 1
	}
}

// jaccard is the score of a candidate with the given degree. That is below
// common only if links were deleted during the query.
func (s *suggester) jaccard(common, degree int) float64 {
	return float64(common) / float64(len(s.middles)+max(degree-common, 0))
}

func (s *suggester) compare(a, b candidate) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return strings.Compare(s.keys[a.node], s.keys[b.node])
}

// best settles the candidates in at most two batches: the most promising, and
// then all the others that could still make the list.
func (s *suggester) best(ctx context.Context, candidates []candidate) ([]candidate, error) {
	if err := sortFunc(ctx, candidates, s.compare); err != nil {
		return nil, err
	}
	limit := min(s.Limit, len(candidates))
	batch := min(2*limit, len(candidates))
	var best []candidate
	for batch > 0 {
		settled, err := s.settle(ctx, candidates[:batch])
		if err != nil {
			return nil, err
		}
		best, candidates = append(best, settled...), candidates[batch:]
		if err := sortFunc(ctx, best, s.compare); err != nil {
			return nil, err
		}
		if batch = len(candidates); len(best) >= limit {
			best = best[:limit]
			batch, _ = slices.BinarySearchFunc(candidates, best[limit-1], s.compare)
		}
	}
	return best, ctx.Err()
}

// settle drops the candidates that lack their document, in place, and gives the
// others their final scores.
func (s *suggester) settle(ctx context.Context, batch []candidate) ([]candidate, error) {
	if s.kind.HasDocuments() {
		ids, err := s.source.DocumentIDs(ctx, s.kind, s.keysOf(nodesOf(batch)))
		if err != nil {
			return nil, err
		}
		batch = slices.DeleteFunc(batch, func(c candidate) bool { return ids[s.keys[c.node]] == "" })
	}
	if s.Score != Jaccard {
		return batch, nil
	}
	side := s.side
	if s.Directed {
		side = side.opposite()
	}
	theirs, err := s.around(ctx, nodesOf(batch), side, s.Directed)
	if err != nil {
		return nil, err
	}
	for i, c := range batch {
		batch[i].score = s.jaccard(c.common, len(theirs.of(c.node)))
	}
	return batch, nil
}

func nodesOf(candidates []candidate) []int32 {
	nodes := make([]int32, len(candidates))
	for i, c := range candidates {
		nodes[i] = c.node
	}
	return nodes
}

// explain adds the reasons, which only the chosen need.
func (s *suggester) explain(chosen []candidate) []Suggestion {
	suggestions := make([]Suggestion, len(chosen))
	byNode := make([]*Suggestion, len(s.keys))
	for i, c := range chosen {
		suggestions[i] = Suggestion{Label: s.kind.Label, Key: s.keys[c.node], Score: c.score, Common: make([]string, 0, c.common)}
		byNode[c.node] = &suggestions[i]
	}
	for middle, node := range s.beyond.pairs() {
		if suggestion := byNode[node]; suggestion != nil {
			suggestion.Common = append(suggestion.Common, s.keys[middle])
		}
	}
	for _, suggestion := range suggestions {
		slices.Sort(suggestion.Common)
	}
	return suggestions
}
