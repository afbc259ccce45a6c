package app

import (
	"context"
	"io"

	"github.com/readside/readside/feed"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/graphsync"
)

type graphProjection interface {
	feed.Sink
	graph.Adjacency
}

func (a *App) openNeo4j(ctx context.Context) (graphProjection, io.Closer, error) {
	m := a.model
	address, err := m.Neo4j.Resolve()
	if err != nil {
		return nil, nil, err
	}
	g, err := graphsync.Open(ctx, address, a, m.Nodes, m.Edges, &graphsync.Options{Namespace: m.Namespace})
	return g, g, err
}
