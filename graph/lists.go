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
}

// of returns the list of a node, which is empty if it was numbered after l was made.
func (l lists) of(node int32) []int32 {
	if int(node)+1 >= len(l.starts) {
		return nil
	}
	return l.nodes[l.starts[node]:l.starts[node+1]]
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

// simplify returns, for each of n nodes, the other nodes to which its arcs add up
// to a positive weight, ascending.
func simplify(ctx context.Context, n int, arcs []arc) (lists, error) {
	starts, arcs := bucket(n, func(yield func(int32, arc) bool) {
		for _, a := range arcs {
			if a.from != a.to && !yield(a.from, a) {
				return
			}
		}
	})
	l := lists{starts: make([]int, n+1), nodes: make([]int32, 0, len(arcs))}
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
			if sum > 0 {
				l.nodes = append(l.nodes, to)
			}
		}
		l.starts[node+1] = len(l.nodes)
	}
	return l, nil
}
