package graphtest

import (
	"cmp"
	"slices"

	"github.com/readside/readside/graph"
)

func (n node) ref() graph.Ref { return graph.Ref{Label: n.label, Key: n.key} }

// kinds returns the kind of a query's key, and the kind at the other end.
func (o oracle) kinds(reverse bool) (own, other graph.Node) {
	if reverse {
		return o.edge.To.Node, o.edge.From.Node
	}
	return o.edge.From.Node, o.edge.To.Node
}

// steps returns whether a walk can go from one node to another.
func (o oracle) steps(reverse, directed bool) func(a, b node) bool {
	return func(a, b node) bool {
		if reverse {
			a, b = b, a
		}
		return o.leads(a, b, directed)
	}
}

func (o oracle) neighbours(a node, leads func(a, b node) bool) []node {
	return slices.DeleteFunc(slices.Clone(o.nodes), func(b node) bool { return !leads(a, b) })
}

func (o oracle) distances(start node, leads func(a, b node) bool) map[node]int {
	distances := map[node]int{start: 0}
	for queue := []node{start}; len(queue) > 0; queue = queue[1:] {
		for _, n := range o.nodes {
			if _, seen := distances[n]; !seen && leads(queue[0], n) {
				distances[n], queue = distances[queue[0]]+1, append(queue, n)
			}
		}
	}
	return distances
}

func (o oracle) bridges(opts graph.BridgeOptions) graph.Listing[graph.Bridge] {
	leads := o.steps(false, opts.Directed)
	var all []graph.Bridge
	for _, a := range o.nodes {
		for _, b := range o.neighbours(a, leads) {
			if a.label != o.edge.From.Node.Label || !opts.Directed && a.label == b.label && a.key > b.key ||
				o.count(func(n node) bool { return leads(a, n) && leads(n, b) }) > 0 {
				continue
			}
			bridge := graph.Bridge{A: a.key, B: b.key}
			if !opts.SkipSpans {
				bridge.Span = cmp.Or(o.distances(a, func(x, y node) bool { return leads(x, y) && (x != a || y != b) })[b], graph.NoDetour)
			}
			all = append(all, bridge)
		}
	}
	slices.SortStableFunc(all, func(x, y graph.Bridge) int { return y.Span - x.Span })
	return graph.Listing[graph.Bridge]{Items: first(all, opts.Limit), Total: len(all)}
}

func (o oracle) violations(threshold float64, opts graph.ViolationOptions) graph.Listing[graph.Violation] {
	var all []graph.Violation
	for _, n := range o.nodes {
		v := graph.Violation{Ref: n.ref()}
		strong := o.neighbours(n, func(a, b node) bool { return o.weight(a, b, opts.Directed) >= threshold })
		for i, a := range strong {
			for _, b := range strong[i+1:] {
				if o.leads(a, b, opts.Directed) || o.leads(b, a, opts.Directed) {
					continue
				}
				if v.Open++; v.Open == 1 {
					v.A, v.B = a.key, b.key
				}
			}
		}
		if v.Open > 0 {
			all = append(all, v)
		}
	}
	slices.SortStableFunc(all, func(x, y graph.Violation) int { return int(y.Open - x.Open) })
	return graph.Listing[graph.Violation]{Items: first(all, opts.Limit), Total: len(all)}
}

func (o oracle) cluster(n node) (c graph.Cluster) {
	neighbours, pairs := o.neighbours(n, o.steps(false, false)), 0.0
	for i, a := range neighbours {
		for _, b := range neighbours[:i] {
			if pairs++; o.leads(a, b, false) {
				c.Triangles++
			}
		}
	}
	c.Neighbours, c.Coefficient = len(neighbours), float64(c.Triangles)/max(pairs, 1)
	return c
}

func (o oracle) clustering() graph.Coefficients {
	var sum, nodes, closed, pairs float64
	for _, n := range o.nodes {
		if c := o.cluster(n); c.Neighbours > 0 {
			sum, nodes = sum+c.Coefficient, nodes+1
			closed, pairs = closed+float64(2*c.Triangles), pairs+float64(c.Neighbours*(c.Neighbours-1))
		}
	}
	return graph.Coefficients{Average: sum / max(nodes, 1), Transitivity: closed / max(pairs, 1)}
}

func (o oracle) path(from, to string, opts graph.PathOptions) []graph.Ref {
	own, other := o.kinds(opts.Reverse)
	lonely := func(n node) bool { return len(o.neighbours(n, o.steps(false, false))) == 0 }
	at, end := node{own.Label, from}, node{cmp.Or(opts.ToLabel, own.Label), to}
	if opts.ToLabel == "" && lonely(end) {
		end.label = other.Label
	}
	left := o.distances(end, o.steps(!opts.Reverse, opts.Directed))
	if _, reached := left[at]; !reached || lonely(at) {
		return nil
	}
	path := []graph.Ref{at.ref()}
	for at != end {
		at = o.neighbours(at, func(a, b node) bool {
			distance, reached := left[b]
			return reached && distance == left[a]-1 && o.steps(opts.Reverse, opts.Directed)(a, b)
		})[0]
		path = append(path, at.ref())
	}
	return path
}

func (o oracle) neighbourhood(key string, opts graph.NeighbourhoodOptions) graph.Subgraph {
	own, _ := o.kinds(opts.Reverse)
	sub := graph.Subgraph{Directed: opts.Directed}
	distances := o.distances(node{own.Label, key}, o.steps(opts.Reverse, opts.Directed))
	if len(distances) == 1 {
		return sub
	}
	within := slices.DeleteFunc(slices.Clone(o.nodes), func(n node) bool {
		distance, reached := distances[n]
		return !reached || distance > max(opts.Depth, 1)
	})
	slices.SortStableFunc(within, func(a, b node) int { return distances[a] - distances[b] })
	kept := first(within, opts.Limit)
	sub.Cut = len(kept) < len(within)
	for i, a := range kept {
		sub.Nodes = append(sub.Nodes, graph.Reached{Ref: a.ref(), Distance: distances[a]})
		for j, b := range kept {
			if o.leads(a, b, opts.Directed) && (opts.Directed || i < j) {
				sub.Ties = append(sub.Ties, graph.Tie{From: i, To: j, Weight: o.weight(a, b, opts.Directed)})
			}
		}
	}
	return sub
}
