package graph

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// PathOptions are the settings of [Path]. Nil means the defaults.
type PathOptions struct {
	// Reverse takes the first key as that of a node at the edge's To end.
	Reverse bool
	// Directed walks links only as they point, or with Reverse only against that.
	Directed bool
	// ToLabel is the kind of the last node, on an edge between two kinds. By
	// default it is that of the first, unless no such node has a neighbour.
	ToLabel string
}

// Path returns the nodes on a path with the fewest steps, both ends included. Of
// several, it is the first in the order of their keys. It returns nil and no
// error if there is none, as when a key names no node that has a neighbour.
//
// It searches from both ends, and reads only the links of the nodes it passes.
func Path(ctx context.Context, g Adjacency, e Edge, from, to string, opts *PathOptions) ([]Ref, error) {
	return answer(fmt.Sprintf("path from %.100q to %.100q", from, to), g, e, func(w *walker) ([]Ref, error) {
		return shortestPath(ctx, w, from, to, *cmp.Or(opts, &PathOptions{}))
	})
}

func shortestPath(ctx context.Context, w *walker, from, to string, opts PathOptions) ([]Ref, error) {
	side := startSide(opts.Reverse)
	toSide, err := w.targetSide(ctx, to, side, opts.ToLabel)
	if err != nil {
		return nil, err
	}
	forth, back := newWave(w, from, side, opts.Directed), newWave(w, to, toSide, opts.Directed)
	switch {
	case forth.ref(from) == back.ref(to):
		if known, err := w.hasNeighbour(ctx, from, side); !known {
			return nil, err
		}
	case opts.Directed && !w.edge.oneKind() && toSide == side:
		return nil, ctx.Err() // Between two kinds, no second arrow follows the first.
	}
	for {
		// forth's front is in the order of the least paths that lead to it.
		for _, key := range forth.front {
			if _, met := back.cameFrom[forth.ref(key)]; met {
				path := forth.trail(forth.ref(key))
				slices.Reverse(path)
				return append(path, back.trail(forth.ref(key))[1:]...), nil
			}
		}
		next := forth
		if len(back.front) < len(forth.front) && (w.edge.oneKind() || !opts.Directed) {
			next = back
			slices.Sort(back.front) // so that each node's way on is by the least key
		}
		if _, err := next.advance(ctx); err != nil || len(next.front) == 0 {
			return nil, err
		}
	}
}

// targetSide returns the side from which to search back from a path's last node.
func (w *walker) targetSide(ctx context.Context, key string, start Direction, label string) (Direction, error) {
	same, other := w.edge.kindAt(start).Label, w.edge.kindAt(start.opposite()).Label
	switch {
	case label != "" && label != same && label != other:
		return 0, invalid("label %q: the edge joins %s to %s", label, w.edge.From.Node.Label, w.edge.To.Node.Label)
	case w.edge.oneKind() || label == other:
		return start.opposite(), nil
	case label == "":
		if known, err := w.hasNeighbour(ctx, key, start); !known {
			return start.opposite(), err
		}
	}
	return start, nil
}

func (w *walker) hasNeighbour(ctx context.Context, key string, side Direction) (bool, error) {
	ties, err := w.ties(ctx, []string{key}, side, false)
	return err == nil && len(ties[0]) > 0, err
}

// A wave spreads from one node, a step at a time.
type wave struct {
	*walker
	directed bool
	// front holds the nodes that the last step reached, in the order found.
	front []string
	side  Direction // starts at them
	// cameFrom gives each node reached the one before it. The first has itself.
	cameFrom map[Ref]Ref
	// spent says that no arrow leads on: it has crossed between two kinds.
	spent bool
}

func newWave(w *walker, key string, side Direction, directed bool) *wave {
	v := &wave{walker: w, directed: directed, front: []string{key}, side: side}
	v.cameFrom = map[Ref]Ref{v.ref(key): v.ref(key)}
	return v
}

// ref names a node of the front.
func (v *wave) ref(key string) Ref { return Ref{v.edge.kindAt(v.side).Label, key} }

// look returns the ties of each node of the front.
func (v *wave) look(ctx context.Context) ([][]tie, error) {
	if v.spent {
		return make([][]tie, len(v.front)), nil
	}
	return v.ties(ctx, v.front, v.side, v.directed)
}

// advance takes a step, and returns the ties of the front that it left.
func (v *wave) advance(ctx context.Context) ([][]tie, error) {
	ties, err := v.look(ctx)
	if err != nil {
		return nil, err
	}
	left, label := v.front, v.edge.kindAt(v.side).Label
	v.front, v.side, v.spent = nil, v.edge.onward(v.side), v.directed && !v.edge.oneKind()
	for i, key := range left {
		for j, t := range ties[i] {
			if j%checkEvery == 0 && ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if _, seen := v.cameFrom[v.ref(t.key)]; !seen {
				v.cameFrom[v.ref(t.key)], v.front = Ref{label, key}, append(v.front, t.key)
			}
		}
	}
	return ties, nil
}

// trail returns the nodes from one that was reached back to the first.
func (v *wave) trail(node Ref) []Ref {
	trail := []Ref{node}
	for v.cameFrom[node] != node {
		node = v.cameFrom[node]
		trail = append(trail, node)
	}
	return trail
}
