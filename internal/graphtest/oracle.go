package graphtest

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/readside/readside/graph"
)

// An oracle answers queries by trying every pair and triple of nodes. It shares
// no code with package graph.
type oracle struct {
	edge    graph.Edge
	nodes   []node // in the order of their keys
	weights map[[2]node]float64
	claimed map[node]bool
	topics  map[node][]string
}

type node struct{ label, key string }

func newOracle(e graph.Edge, links []graph.Link, claimed map[node]bool) oracle {
	o := oracle{edge: e, weights: map[[2]node]float64{}, claimed: claimed}
	for _, link := range links {
		from, to := node{e.From.Node.Label, link.From}, node{e.To.Node.Label, link.To}
		o.weights[[2]node{from, to}] += link.Weight
		o.nodes = append(o.nodes, from, to)
	}
	slices.SortFunc(o.nodes, func(a, b node) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.label, b.label)) })
	o.nodes = slices.Compact(o.nodes)
	return o
}

func (o oracle) leads(a, b node, directed bool) bool {
	return o.weight(a, b, directed) > 0
}

func (o oracle) weight(a, b node, directed bool) float64 {
	switch {
	case a == b:
		return 0
	case directed:
		return o.weights[[2]node{a, b}]
	default:
		return o.weights[[2]node{a, b}] + o.weights[[2]node{b, a}]
	}
}

func (o oracle) count(holds func(node) bool) (n int64) {
	for _, node := range o.nodes {
		if holds(node) {
			n++
		}
	}
	return n
}

func (o oracle) counts(directed bool) (counts graph.Counts) {
	leads := func(a, b node) bool { return o.leads(a, b, directed) }
	for _, a := range o.nodes {
		counts.Nodes += min(1, o.count(func(b node) bool { return leads(a, b) || leads(b, a) }))
		for _, b := range o.nodes {
			if leads(a, b) {
				counts.Edges++
				counts.Triangles += o.count(func(c node) bool { return leads(b, c) && leads(c, a) })
			}
		}
	}
	counts.Triangles /= 3
	if !directed {
		counts.Edges, counts.Triangles = counts.Edges/2, counts.Triangles/2
	}
	return counts
}

func (o oracle) suggest(key string, opts graph.SuggestOptions) []graph.Suggestion {
	kind, leads := o.edge.From.Node, func(a, b node) bool { return o.leads(a, b, opts.Directed) }
	if opts.Reverse {
		kind, leads = o.edge.To.Node, func(a, b node) bool { return o.leads(b, a, opts.Directed) }
	}
	self := node{kind.Label, key}

	var all []graph.Suggestion
	for _, other := range o.nodes {
		if other == self || leads(self, other) || kind.Type != "" && !o.claimed[other] {
			continue
		}
		s := graph.Suggestion{Label: other.label, Key: other.key}
		for _, middle := range o.nodes {
			if !leads(self, middle) || !leads(middle, other) {
				continue
			}
			s.Common = append(s.Common, middle.key)
			degree := float64(o.count(func(n node) bool { return n == self || leads(middle, n) }))
			switch opts.Score {
			case graph.Jaccard:
				s.Score += 1 / float64(o.count(func(n node) bool { return leads(self, n) || leads(n, other) }))
			case graph.AdamicAdar:
				s.Score += 1 / math.Log(degree)
			case graph.Resource:
				s.Score += 1 / degree
			default:
				s.Score++
			}
		}
		if s.Common != nil {
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b graph.Suggestion) int {
		if near(a.Score, b.Score) {
			return 0
		}
		return cmp.Compare(b.Score, a.Score)
	})
	return all[:min(len(all), cmp.Or(opts.Limit, 10))]
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-10 }

// checkSuggest compares one query with the oracle, and returns how many
// suggestions there were to compare.
func (b Backend) checkSuggest(t *testing.T, o oracle, key string, opts graph.SuggestOptions) int {
	t.Helper()
	got, err := graph.Suggest(t.Context(), b.Graph, o.edge, key, &opts)
	must(t, err)
	want := o.suggest(key, opts)
	same := func(a, b graph.Suggestion) bool {
		return a.Label == b.Label && a.Key == b.Key && near(a.Score, b.Score) && slices.Equal(a.Common, b.Common)
	}
	if !slices.EqualFunc(got, want, same) {
		t.Errorf("suggest %s %q with %+v:\n got %v\nwant %v", o.edge.Name, key, opts, got, want)
	}
	return len(want)
}
