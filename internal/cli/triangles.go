package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/readside/readside/graph"
)

func (s *session) trianglesCommand() *cobra.Command {
	var opts graph.TriangleOptions
	cmd := &cobra.Command{
		Use:   "triangles EDGE",
		Short: "Count the nodes, edges and triangles of a graph",
		Args:  needs(1, 1),
	}
	cmd.Flags().BoolVar(&opts.Directed, "directed", false, "count edges as they point, and only cycles as triangles")
	return s.graphAction(cmd, func(ctx context.Context, q graphQuery) error {
		c, err := graph.Triangles(ctx, q.graph, q.edge, &opts)
		return s.printOne(object{{"nodes", c.Nodes}, {"edges", c.Edges}, {"triangles", c.Triangles}}, err)
	})
}

func (s *session) clusteringCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clustering EDGE [KEY]",
		Short: "Print how often two neighbours of a node are neighbours too",
		Args:  needs(1, 2),
	}
	return s.graphAction(cmd, func(ctx context.Context, q graphQuery) error {
		if len(q.keys) == 0 {
			c, err := graph.Clustering(ctx, q.graph, q.edge)
			return s.printOne(object{{"average", s.figure(c.Average)}, {"transitivity", s.figure(c.Transitivity)}}, err)
		}
		c, err := graph.ClusteringOf(ctx, q.graph, q.edge, q.keys[0])
		return s.printOne(object{{"neighbours", c.Neighbours}, {"triangles", c.Triangles}, {"coefficient", s.figure(c.Coefficient)}}, err)
	})
}

// printOne prints the only result of a query, unless that failed.
func (s *session) printOne(o object, err error) error {
	if err != nil {
		return err
	}
	out := s.results()
	return out.end(out.add(o, ""))
}
