package graph

import (
	"cmp"
	"context"
	"iter"
	"slices"
)

// An arc is a link between numbered nodes.
type arc struct {
	from, to int32
	weight   float64
}

// lists holds a list of nodes for each node, end to end in one slice.
type lists struct {
	starts []int // node n has nodes[starts[n]:starts[n+1]]
	nodes  []int32
	// weights runs beside nodes, in the lists that have them.
	weights []float64
}

// of returns the list of a node, which is empty if it was numbered after l was made.
func (l lists) of(node int32) []int32 {
	if int(node)+1 >= len(l.starts) {
		return nil
	}
	return l.nodes[l.starts[node]:l.starts[node+1]]
}

// weighted yields the members of a node's list with their weights.
func (l lists) weighted(node int32) iter.Seq2[int32, float64] {
	return func(yield func(int32, float64) bool) {
		for i, to := range l.of(node) {
			if !yield(to, l.weights[l.starts[node]+i]) {
				return
			}
		}
	}
}

// weight returns the weight of to in the ascending list of from, or 0.
func (l lists) weight(from, to int32) float64 {
	if i, found := slices.BinarySearch(l.of(from), to); found {
		return l.weights[l.starts[from]+i]
	}
	return 0
}

// transpose returns l with its arrows turned round or, if both, with the turned
// ones added. The lists ascend, if both only where l leads from low to high.
func (l lists) transpose(both bool) lists {
	n := len(l.starts) - 1
	turned := func(yield func(node, member int32, at int) bool) {
		for from := range int32(n) {
			for i, to := range l.of(from) {
				if at := l.starts[from] + i; !yield(to, from, at) || both && !yield(from, to, at) {
					return
				}
			}
		}
	}
	var t lists
	t.starts, t.nodes = bucket(n, func(yield func(int32, int32) bool) {
		turned(func(node, member int32, _ int) bool { return yield(node, member) })
	})
	_, t.weights = bucket(n, func(yield func(int32, float64) bool) {
		turned(func(node, _ int32, at int) bool { return yield(node, l.weights[at]) })
	})
	return t
}

// shared yields the members of both ascending lists, ascending. Its cost is set
// by the shorter one, so that a hub's list is never walked for a leaf.
func shared(a, b []int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		short, long := a, b
		if len(short) > len(long) {
			short, long = long, short
		}
		for _, node := range short {
			at, found := slices.BinarySearch(long, node)
			if long = long[at:]; found && !yield(node) {
				return
			}
		}
	}
}

// pairs yields each node with each member of its list.
func (l lists) pairs() iter.Seq2[int32, int32] {
	return func(yield func(from, to int32) bool) {
		for from := range int32(len(l.starts) - 1) {
			for _, to := range l.of(from) {
				if !yield(from, to) {
					return
				}
			}
		}
	}
}

// bucket sorts items by their node, which is below n, in linear time and keeping
// their order. It ranges over them twice.
func bucket[T any](n int, items iter.Seq2[int32, T]) (starts []int, sorted []T) {
	starts = make([]int, n+2)
	for node := range items {
		starts[node+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	sorted = make([]T, starts[n+1])
	for node, item := range items {
		sorted[starts[node+1]] = item
		starts[node+1]++
	}
	return starts[:n+1], sorted
}

// These say which pairs count, by the sum of their weights.
func positive(sum float64) bool { return sum > 0 }
func signed(sum float64) bool   { return sum != 0 }
func linked(float64) bool       { return true }

// simplify returns, for each of n nodes, the other nodes to which its arcs add up
// to a weight that counts, ascending.
func simplify(ctx context.Context, n int, arcs []arc, counts func(sum float64) bool) (lists, error) {
	starts, arcs := bucket(n, func(yield func(int32, arc) bool) {
		for _, a := range arcs {
			if a.from != a.to && !yield(a.from, a) {
				return
			}
		}
	})
	l := lists{starts: make([]int, n+1), nodes: make([]int32, 0, len(arcs)), weights: make([]float64, 0, len(arcs))}
	for node := range n {
		if err := ctx.Err(); err != nil {
			return lists{}, err
		}
		// Weights are added in ascending order, so that rounding cannot depend on
		// the order in which a back end gave them.
		own := arcs[starts[node]:starts[node+1]]
		slices.SortFunc(own, func(a, b arc) int {
			if a.to != b.to {
				return int(a.to - b.to)
			}
			return cmp.Compare(a.weight, b.weight)
		})
		for len(own) > 0 {
			to, sum := own[0].to, 0.0
			for ; len(own) > 0 && own[0].to == to; own = own[1:] {
				sum += own[0].weight
			}
			if counts(sum) {
				l.nodes, l.weights = append(l.nodes, to), append(l.weights, sum)
			}
		}
		l.starts[node+1] = len(l.nodes)
	}
	return l, nil
}
