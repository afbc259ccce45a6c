package graph

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

// NeighbourhoodOptions are the settings of [Neighbourhood]. Nil means the defaults.
type NeighbourhoodOptions struct {
	// Depth is the most steps to take. The default is 1.
	Depth int
	// Limit is the most nodes to return, the first included. The default is all.
	Limit int
	// Reverse takes the key as that of a node at the edge's To end.
	Reverse bool
	// Directed walks links only as they point, or with Reverse only against that.
	Directed bool
}

// A Subgraph is some nodes and all the ties among them.
type Subgraph struct {
	// Nodes are the nearest first, and then in the order of their keys.
	Nodes []Reached `json:"nodes"`
	// Ties are in the order of their ends.
	Ties     []Tie `json:"ties"`
	Directed bool  `json:"directed"`
	// Cut says that a limit left out nodes within the depth.
	Cut bool `json:"cut"`
}

// Reached is a node, and how many steps away it is.
type Reached struct {
	Ref
	Distance int `json:"distance"`
}

// A Tie is a pair of neighbours in a [Subgraph].
type Tie struct {
	// From and To are positions in its Nodes. Unless it is directed, From is less.
	From int `json:"from"`
	To   int `json:"to"`
	// Weight is the sum over the pair's links.
	Weight float64 `json:"weight"`
}

// Neighbourhood returns the node at e's From end that has the given key, the
// nodes near it, and the ties among all these. It is empty, with no error, if the
// key names no node that has a neighbour.
func Neighbourhood(ctx context.Context, g Adjacency, e Edge, key string, opts *NeighbourhoodOptions) (Subgraph, error) {
	return answer(fmt.Sprintf("neighbourhood of %.100q", key), g, e, func(w *walker) (Subgraph, error) {
		return neighbourhood(ctx, w, key, *cmp.Or(opts, &NeighbourhoodOptions{}))
	})
}

func neighbourhood(ctx context.Context, w *walker, key string, opts NeighbourhoodOptions) (Subgraph, error) {
	sub := Subgraph{Directed: opts.Directed}
	if err := cmp.Or(notNegative("depth", opts.Depth), notNegative("limit", opts.Limit)); err != nil {
		return sub, err
	}
	v := newWave(w, key, startSide(opts.Reverse), opts.Directed)
	var ties [][]tie // of each of sub.Nodes
	for distance := 0; len(v.front) > 0; distance++ {
		if err := sortFunc(ctx, v.front, strings.Compare); err != nil {
			return sub, err
		}
		if room := opts.Limit - len(sub.Nodes); opts.Limit > 0 && len(v.front) > room {
			v.front, sub.Cut = v.front[:room], true
		}
		for _, key := range v.front {
			sub.Nodes = append(sub.Nodes, Reached{v.ref(key), distance})
		}
		last, step := sub.Cut || distance == cmp.Or(opts.Depth, 1), v.advance
		if last {
			// Between two kinds, the ties of the last nodes are known from their other ends.
			step, v.spent = v.look, !w.edge.oneKind()
		}
		more, err := step(ctx)
		if err != nil {
			return sub, err
		}
		if ties = append(ties, more...); last {
			break
		}
	}
	if len(ties[0]) == 0 {
		return Subgraph{Directed: opts.Directed}, nil
	}
	return sub, sub.connect(ctx, w.edge, ties, opts.Reverse)
}

// connect sets s.Ties from the ties of each node, which may lead out of s.
func (s *Subgraph) connect(ctx context.Context, e Edge, ties [][]tie, reverse bool) error {
	positions := make(map[Ref]int, len(s.Nodes))
	for i, node := range s.Nodes {
		positions[node.Ref] = i
	}
	for near, own := range ties {
		label := e.From.Node.Label
		if s.Nodes[near].Label == label {
			label = e.To.Node.Label
		}
		for i, t := range own {
			if i%checkEvery == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			if far, within := positions[Ref{label, t.key}]; within && (s.Directed || near < far) {
				from, to := orient(startSide(reverse && s.Directed), near, far)
				s.Ties = append(s.Ties, Tie{from, to, t.weight})
			}
		}
	}
	return sortFunc(ctx, s.Ties, func(a, b Tie) int { return cmp.Or(a.From-b.From, a.To-b.To) })
}
