package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/readside/readside/graph"
)

func (s *session) graphCommand() *cobra.Command {
	return group("graph", "Ask how documents relate", s.suggestCommand(), s.trianglesCommand())
}

// openGraph opens the graph that has the named edge.
func (s *session) openGraph(ctx context.Context, name string) (graph.Adjacency, graph.Edge, error) {
	edge, err := s.model.Edge(name)
	if err == nil {
		err = s.open(ctx)
	}
	if err != nil {
		return nil, edge, err
	}
	g, err := s.app.Graph()
	return g, edge, err
}
