package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/readside/readside/graph"
)

func (s *session) bridgesCommand() *cobra.Command {
	var opts graph.BridgeOptions
	cmd := &cobra.Command{
		Use:   "bridges EDGE",
		Short: "Print the ties whose ends share no neighbour, the widest span first",
		Example: "  readside graph bridges FOLLOWS --limit 20\n" +
			"  readside graph bridges CALLED --strong 5",
		Args: needs(1, 1),
	}
	flags := cmd.Flags()
	flags.Var((*limit)(&opts.Limit), "limit", "print the first N (default all)")
	flags.BoolVar(&opts.Directed, "directed", false, "walk edges only as they point")
	flags.BoolVar(&opts.SkipSpans, "no-spans", false, "leave out the spans, which take a search each")
	strong := flags.Float64("strong", 0, "print instead the nodes with ties of at least this `WEIGHT` to two strangers")
	cmd.MarkFlagsMutuallyExclusive("strong", "no-spans")
	return s.graphAction(cmd, func(ctx context.Context, q graphQuery) error {
		if flags.Changed("strong") {
			return s.violations(ctx, q, *strong, &graph.ViolationOptions{Limit: opts.Limit, Directed: opts.Directed})
		}
		return s.bridges(ctx, q, &opts)
	})
}

func (s *session) bridges(ctx context.Context, q graphQuery, opts *graph.BridgeOptions) error {
	list, err := graph.Bridges(ctx, q.graph, q.edge, opts)
	return printListing(s, list, err, "bridges", func(b graph.Bridge) object {
		var span any = b.Span
		if b.Span == graph.NoDetour {
			if span = "no detour"; s.json {
				span = nil
			}
		}
		return object{{"a", b.A}, {"b", b.B}}.with(!opts.SkipSpans, "span", span)
	})
}

func (s *session) violations(ctx context.Context, q graphQuery, strong float64, opts *graph.ViolationOptions) error {
	list, err := graph.Violations(ctx, q.graph, q.edge, strong, opts)
	return printListing(s, list, err, "nodes", func(v graph.Violation) object {
		return object{{"label", v.Label}, {"key", v.Key}, {"open", v.Open}, {"a", v.A}, {"b", v.B}}
	})
}

// printListing prints the answer to a query, unless that failed.
func printListing[T any](s *session, list graph.Listing[T], err error, things string, convert func(T) object) error {
	if err == nil {
		err = printAll(s.results(), list.Items, convert)
	}
	if err == nil {
		s.noteCut(len(list.Items), int64(list.Total), things)
	}
	return err
}
