package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/readside/readside/graph"
)

func (s *session) suggestCommand() *cobra.Command {
	opts := graph.SuggestOptions{Limit: defaultLimit}
	cmd := &cobra.Command{
		Use:     "suggest EDGE KEY",
		Short:   "Print the nodes that share the most neighbours with one",
		Example: "  readside graph suggest FOLLOWS otter --score adamic-adar",
		Args:    needs(2, 2),
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&opts.Score), "score", string(graph.Common), "the `SCORE`: common, jaccard, adamic-adar or resource")
	flags.Var((*limit)(&opts.Limit), "limit", "print the best N")
	flags.BoolVar(&opts.Reverse, "reverse", false, "KEY is on the edge's to side")
	flags.BoolVar(&opts.Directed, "directed", false, "walk edges only as they point")
	docs := flags.Bool("docs", false, "add each node's document")
	return s.graphAction(cmd, func(ctx context.Context, q graphQuery) error {
		suggestions, err := graph.Suggest(ctx, q.graph, q.edge, q.keys[0], &opts)
		if err != nil {
			return err
		}
		return printNodes(ctx, s, q, q.kind(opts.Reverse), *docs, suggestions, func(found graph.Suggestion) object {
			return object{{"label", found.Label}, {"key", found.Key}, {"score", s.figure(found.Score)}, {"common", s.keyList(found.Common)}}
		})
	})
}
