package graph

import "context"

// A network is the simple graph of an edge, or a part of it, in memory. Its nodes
// are numbered in the order of their keys, so that nothing computed from it depends
// on the order in which a back end gave the links.
type network struct {
	edge     Edge
	directed bool
	keys     []string
	sides    []int8 // the Direction that starts at each node
	// out and in are ascending, and are the same lists unless directed.
	out, in lists
}

// network reads every link. It uses up w.
func (w *walker) network(ctx context.Context, directed bool, grade grading) (*network, error) {
	arcs, err := w.allArcs(ctx)
	if err != nil {
		return nil, err
	}
	return w.networkOf(ctx, arcs, directed, grade)
}

// networkOf takes arcs between all the nodes that w has numbered. It uses up w.
func (w *walker) networkOf(ctx context.Context, arcs arcList, directed bool, grade grading) (*network, error) {
	order, err := w.byKey(ctx)
	if err != nil {
		return nil, err
	}
	n := &network{edge: w.edge, directed: directed, keys: keysOf(order, func(node int32) string { return w.keys[node] }), sides: make([]int8, len(order))}
	numbers := make([]int32, len(order))
	for number, node := range order {
		numbers[node], n.sides[number] = int32(number), w.sides[node]
	}
	arcs.each(func(a *arc, _ float64) { a.from, a.to = numbers[a.from], numbers[a.to] })
	w.keys, w.sides = n.keys, n.sides
	if n.out, err = w.pairUp(ctx, arcs, directed, grade); err != nil {
		return nil, err
	}
	if n.in = n.out.transpose(!directed); !directed {
		n.out = n.in
	}
	return n, ctx.Err()
}

func (n *network) size() int32 { return int32(len(n.keys)) }

func (n *network) ref(node int32) Ref {
	return Ref{n.edge.kindAt(Direction(n.sides[node])).Label, n.keys[node]}
}

// upward is the input of [eachTriangle].
func (n *network) upward() lists { return upward(n.out, n.out.degrees()) }
