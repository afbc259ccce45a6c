package explorer

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/decimal"
	"github.com/readside/readside/internal/keytext"
)

// A side is one end of an edge, from which to look at the other.
type side struct {
	edge      graph.Edge
	near, far graph.Node
	direction graph.Direction
}

// sidesOf returns one side if both ends are of one kind, and otherwise two.
func sidesOf(e graph.Edge) []side {
	sides := []side{{e, e.From.Node, e.To.Node, graph.Out}, {e, e.To.Node, e.From.Node, graph.In}}
	if sides[0].oneKind() {
		return sides[:1]
	}
	return sides
}

func (s side) oneKind() bool { return s.near.Label == s.far.Label }

func (s side) opposite() side { return side{s.edge, s.far, s.near, graph.In - s.direction} }

func (s side) url(key string) string {
	return link("/graph", "name", s.edge.Name, "node", s.near.Label, "key", keytext.Spell(key))
}

func (s side) node(key string, weight float64) *node {
	return &node{Label: s.near.Label, Key: key, Title: key, URL: s.url(key), Weight: weight}
}

// ties holds, for some nodes, the sum of the links with each neighbour.
type ties map[string]map[string]float64

// ties reads the graph as graph.Balance sees it: undirected, with negative sums.
// The other queries of that package leave those out.
func (s side) ties(ctx context.Context, p *page, g graph.Adjacency, keys ...string) (ties, error) {
	directions := []graph.Direction{s.direction}
	if s.oneKind() {
		directions = []graph.Direction{graph.Out, graph.In}
	}
	weights := map[[2]string][]float64{}
	for _, direction := range directions {
		links, err := take(g.Links(ctx, s.edge, direction, keys), mostLinks)
		if err != nil {
			return nil, err
		}
		if len(links) == mostLinks {
			p.note("This is drawn from a sample: only %s links were read in each step.", figure(mostLinks))
		}
		for _, l := range links {
			pair := [2]string{l.From, l.To}
			if direction == graph.In {
				pair = [2]string{l.To, l.From}
			}
			weights[pair] = append(weights[pair], l.Weight)
		}
	}
	t := ties{}
	for pair, terms := range weights {
		slices.Sort(terms)
		near, far, sum := pair[0], pair[1], decimal.Sum(terms, func(weight float64) float64 { return weight })
		if sum == 0 || s.oneKind() && far == near {
			continue
		}
		if t[near] == nil {
			t[near] = map[string]float64{}
		}
		t[near][far] = sum
	}
	return t, nil
}

// strongest returns the keys of weights, the farthest from zero first.
func strongest(weights map[string]float64) []string {
	return slices.SortedFunc(maps.Keys(weights), func(a, b string) int {
		return cmp.Or(cmp.Compare(math.Abs(weights[b]), math.Abs(weights[a])), cmp.Compare(a, b))
	})
}

func (t ties) signed() bool {
	for _, own := range t {
		for _, sum := range own {
			if sum < 0 {
				return true
			}
		}
	}
	return false
}
