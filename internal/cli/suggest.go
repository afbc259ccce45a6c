package cli

import (
	"context"
	"fmt"
	"strings"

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
		RunE:    s.action(func(ctx context.Context, args []string) error { return s.suggest(ctx, args[0], args[1], &opts) }),
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&opts.Score), "score", string(graph.Common), "the `SCORE`: common, jaccard, adamic-adar or resource")
	flags.Var((*limit)(&opts.Limit), "limit", "print the best N")
	flags.BoolVar(&opts.Reverse, "reverse", false, "KEY is on the edge's to side")
	flags.BoolVar(&opts.Directed, "directed", false, "walk edges only as they point")
	return cmd
}

func (s *session) suggest(ctx context.Context, name, key string, opts *graph.SuggestOptions) error {
	g, edge, err := s.openGraph(ctx, name)
	if err != nil {
		return err
	}
	suggestions, err := graph.Suggest(ctx, g, edge, nodeKey(key), opts)
	if err != nil {
		return err
	}
	return printAll(s.results(), suggestions, func(found graph.Suggestion) object {
		var common any = found.Common
		if !s.json {
			common = abridge(found.Common)
		}
		return object{{"label", found.Label}, {"key", found.Key}, {"score", found.Score}, {"common", common}}
	})
}

// abridge lists as many keys as suit a table's cell.
func abridge(keys []string) string {
	const most = 5
	if len(keys) <= most {
		return strings.Join(keys, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(keys[:most], ", "), len(keys)-most)
}
