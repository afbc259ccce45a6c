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
		RunE:  s.action(func(ctx context.Context, args []string) error { return s.triangles(ctx, args[0], &opts) }),
	}
	cmd.Flags().BoolVar(&opts.Directed, "directed", false, "count edges as they point, and only cycles as triangles")
	return cmd
}

func (s *session) triangles(ctx context.Context, name string, opts *graph.TriangleOptions) error {
	g, edge, err := s.openGraph(ctx, name)
	if err != nil {
		return err
	}
	counts, err := graph.Triangles(ctx, g, edge, opts)
	if err != nil {
		return err
	}
	return printAll(s.results(), []graph.Counts{counts}, func(c graph.Counts) object {
		return object{{"nodes", c.Nodes}, {"edges", c.Edges}, {"triangles", c.Triangles}}
	})
}
