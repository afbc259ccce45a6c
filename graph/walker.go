package graph

import (
	"context"
	"iter"
	"strings"
)

// checkEvery is how many small steps a loop takes between looks at its context.
const checkEvery = 1 << 12

// A walker reads the simple graph of one edge for one query. When it reads
// the whole graph it numbers the nodes, so that algorithms work on slices of integers.
type walker struct {
	source Adjacency
	edge   Edge
	// ids holds the numbers of the nodes at From (Out) and at To (In). The two
	// are one if the labels are the same.
	ids   [2]*numbering
	keys  []string // by number
	sides []int8   // by number, the Direction that starts at the node: Out, if there is one kind
	// counts picks the pairs that are neighbours. A positive sum always counts.
	counts func(sum float64) bool
}

func newWalker(source Adjacency, e Edge) (*walker, error) {
	if _, err := e.parse(); err != nil {
		return nil, err
	}
	return (&walker{source: source, edge: e}).fresh(), nil
}

// fresh returns a walker of the same edge that has met no node.
func (w *walker) fresh() *walker {
	next := &walker{source: w.source, edge: w.edge, ids: [2]*numbering{newNumbering(), newNumbering()}, counts: positive}
	if w.edge.oneKind() {
		next.ids[In] = next.ids[Out]
	}
	return next
}

// id returns the number of the node with this key at the end where d starts.
func (w *walker) id(d Direction, key string) int32 {
	id := w.ids[d].number(w.keys, key)
	if int(id) == len(w.keys) {
		if w.edge.oneKind() {
			d = Out
		}
		w.keys = append(w.keys, strings.Clone(key)) // or it would keep a whole page of rows alive
		w.sides = append(w.sides, int8(d))
	}
	return id
}

// whole returns every pair of neighbours, without weights: as the links point if
// directed, and otherwise once, from the lower number to the higher. It uses up
// w, all but its keys.
func (w *walker) whole(ctx context.Context, directed bool) (lists, error) {
	arcs, err := w.allArcs(ctx)
	if err != nil {
		return lists{}, err
	}
	return w.pairUp(ctx, arcs, directed, nil)
}

func (w *walker) allArcs(ctx context.Context) (arcs arcList, err error) {
	err = drain(ctx, w.source.AllLinks(ctx, w.edge), func(link Link) {
		arcs.add(w.id(Out, link.From), w.id(In, link.To), link.Weight)
	})
	return arcs, err
}

// pairUp is the last step for a whole graph, so it frees the numbering.
func (w *walker) pairUp(ctx context.Context, arcs arcList, directed bool, grade grading) (lists, error) {
	w.ids = [2]*numbering{}
	if !directed {
		arcs.each(func(a *arc, _ float64) { a.from, a.to = min(a.from, a.to), max(a.from, a.to) })
	}
	return simplify(ctx, len(w.keys), arcs, w.counts, grade)
}

// byKey returns the nodes in the order of their keys, and From before To.
func (w *walker) byKey(ctx context.Context) ([]int32, error) {
	order := make([]int32, len(w.keys))
	for i := range order {
		order[i] = int32(i)
	}
	return order, sortFunc(ctx, order, func(a, b int32) int {
		if c := strings.Compare(w.keys[a], w.keys[b]); c != 0 {
			return c
		}
		return int(w.sides[a] - w.sides[b])
	})
}

// drain calls visit with each link, until they or the context end.
func drain(ctx context.Context, links iter.Seq2[Link, error], visit func(Link)) error {
	seen := 0
	for link, err := range links {
		if seen++; err == nil && seen%checkEvery == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
		visit(link)
	}
	return ctx.Err()
}
