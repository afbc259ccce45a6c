package graph

import (
	"context"
	"iter"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// checkEvery is how many small steps a loop takes between looks at its context.
const checkEvery = 1 << 12

// A walker reads the simple graph of one edge for one query. It numbers the
// nodes as it meets them, so that algorithms work on slices of integers.
type walker struct {
	source Adjacency
	edge   Edge
	// ids holds the numbers of the nodes at From (Out) and at To (In). The two
	// are one map if the labels are the same.
	ids  [2]map[string]int32
	keys []string // by number
}

func newWalker(source Adjacency, e Edge) (*walker, error) {
	if _, err := e.parse(); err != nil {
		return nil, err
	}
	w := &walker{source: source, edge: e, ids: [2]map[string]int32{{}, {}}}
	if e.oneKind() {
		w.ids[In] = w.ids[Out]
	}
	return w, nil
}

// id returns the number of the node with this key at the end where d starts.
func (w *walker) id(d Direction, key string) int32 {
	id, ok := w.ids[d][key]
	if !ok {
		key = strings.Clone(key) // or it would keep a whole page of rows alive
		id = int32(len(w.keys))
		w.ids[d][key], w.keys = id, append(w.keys, key)
	}
	return id
}

func (w *walker) keysOf(nodes []int32) []string {
	keys := make([]string, len(nodes))
	for i, node := range nodes {
		keys[i] = w.keys[node]
	}
	return keys
}

// whole returns every pair of neighbours: as the links point if directed, and
// otherwise once, from the lower number to the higher.
func (w *walker) whole(ctx context.Context, directed bool) (lists, error) {
	var arcs []arc
	err := drain(ctx, w.source.AllLinks(ctx, w.edge), func(link Link) {
		from, to := w.id(Out, link.From), w.id(In, link.To)
		if !directed && from > to {
			from, to = to, from
		}
		arcs = append(arcs, arc{from, to, link.Weight})
	})
	if err != nil {
		return lists{}, err
	}
	return simplify(ctx, len(w.keys), arcs)
}

// around returns the neighbours of some nodes, which are at the end where side
// starts: those in that direction if directed, and otherwise all.
func (w *walker) around(ctx context.Context, nodes []int32, side Direction, directed bool) (lists, error) {
	if len(nodes) == 0 {
		return lists{}, nil
	}
	keys := w.keysOf(nodes)
	var arcs []arc
	add := func(d Direction, link Link) {
		near, far := orient(d, link.From, link.To)
		arcs = append(arcs, arc{w.id(d, near), w.id(d.opposite(), far), link.Weight})
	}

	// The two directions are read at once, and only the first numbers nodes
	// meanwhile.
	var back []Link
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return drain(groupCtx, w.source.Links(groupCtx, w.edge, side, keys), func(link Link) { add(side, link) })
	})
	if w.edge.oneKind() && !directed {
		group.Go(func() error {
			return drain(groupCtx, w.source.Links(groupCtx, w.edge, side.opposite(), keys), func(link Link) { back = append(back, link) })
		})
	}
	if err := group.Wait(); err != nil {
		return lists{}, err
	}
	arcs = slices.Grow(arcs, len(back))
	for i, link := range back {
		if i%checkEvery == 0 && ctx.Err() != nil {
			return lists{}, ctx.Err()
		}
		add(side.opposite(), link)
	}
	return simplify(ctx, len(w.keys), arcs)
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
