package app

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/readside/readside/feed"
	"github.com/readside/readside/graph"
)

type graphProjection interface {
	feed.Sink
	graph.Adjacency
}

func (a *App) openNeo4j(context.Context) (graphProjection, io.Closer, error) {
	return nil, nil, fmt.Errorf("%w: this version of readside cannot use Neo4j", errors.ErrUnsupported)
}
