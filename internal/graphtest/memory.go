package graphtest

import (
	"context"
	"iter"
	"slices"

	"github.com/readside/readside/graph"
)

// InMemory returns a graph in which every edge has the given links, and no node
// has a document. It serves checks that need too many graphs or queries for a store.
func InMemory(links []graph.Link) graph.Adjacency {
	m := memory{all: links, at: [2]map[string][]graph.Link{{}, {}}}
	for _, l := range links {
		m.at[graph.Out][l.From] = append(m.at[graph.Out][l.From], l)
		m.at[graph.In][l.To] = append(m.at[graph.In][l.To], l)
	}
	return m
}

type memory struct {
	all []graph.Link
	at  [2]map[string][]graph.Link
}

func (m memory) Links(_ context.Context, _ graph.Edge, d graph.Direction, keys []string) iter.Seq2[graph.Link, error] {
	var groups [][]graph.Link
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		groups = append(groups, m.at[d][key])
	}
	return stream(groups...)
}

func (m memory) AllLinks(context.Context, graph.Edge) iter.Seq2[graph.Link, error] {
	return stream(m.all)
}

func (memory) DocumentIDs(context.Context, graph.Node, []string) (map[string]string, error) {
	return nil, nil
}

func stream(groups ...[]graph.Link) iter.Seq2[graph.Link, error] {
	return func(yield func(graph.Link, error) bool) {
		for _, group := range groups {
			for _, l := range group {
				if !yield(l, nil) {
					return
				}
			}
		}
	}
}
