package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/readside/readside"
	"github.com/readside/readside/graph"
)

type recommendFlags struct {
	graph.RecommendOptions
	via, diversify optional
	docs           bool
}

func (s *session) recommendCommand() *cobra.Command {
	f := recommendFlags{RecommendOptions: graph.RecommendOptions{Limit: defaultLimit}}
	cmd := &cobra.Command{
		Use:   "recommend EDGE KEY",
		Short: "Print what similar nodes, or friends, point to",
		Example: "  readside graph recommend RATED 42 --diversify genres\n" +
			"  readside graph recommend VOTED otter --via FOLLOWS --docs",
		Args: needs(2, 2),
	}
	flags := cmd.Flags()
	flags.Var(&f.via, "via", "ask the node's neighbours on this `EDGE`, not nodes with similar taste")
	flags.Var(&f.diversify, "diversify", "halve the weight of a topic in this `FIELD` each time it is used")
	flags.Var((*limit)(&f.Limit), "limit", "print the best N")
	flags.Var((*limit)(&f.Peers), "peers", "let the N most similar nodes have a say (default 80)")
	flags.Var((*limit)(&f.Sample), "sample", "look for similar nodes only among the N that share the most")
	popularity := flags.Float64("popularity", 0, "favour rare items, by a `POWER` from 0 to 1 (default 0.2)")
	flags.BoolVar(&f.Reverse, "reverse", false, "KEY is on the edge's to side")
	flags.BoolVar(&f.Directed, "directed", false, "with --via, ask only those that the node points to")
	flags.BoolVar(&f.docs, "docs", false, "add each item's document")
	return s.graphAction(cmd, func(ctx context.Context, q graphQuery) error {
		if flags.Changed("popularity") {
			f.Popularity = popularity
		}
		return s.recommend(ctx, q, f)
	})
}

func (s *session) recommend(ctx context.Context, q graphQuery, f recommendFlags) error {
	if f.via.given {
		via, err := s.model.Edge(f.via.text)
		if err != nil {
			return err
		}
		f.Via = &via
	}
	if f.diversify.given {
		if err := s.open(ctx); err != nil {
			return err
		}
		f.Diversify = &graph.Topics{Store: s.store, Field: f.diversify.text}
	}
	found, err := graph.Recommend(ctx, q.graph, q.edge, q.keys[0], &f.RecommendOptions)
	if err != nil {
		return err
	}
	err = printNodes(ctx, s, q, q.kind(!f.Reverse), f.docs, found.Items, func(r graph.Recommendation) object {
		return object{{"label", r.Label}, {"key", r.Key}, {"score", s.figure(r.Score)}, {"because", s.keyList(r.Because)}}.
			with(s.json && found.Popular, "popular", true).with(s.json && found.Sampled, "sampled", true)
	})
	if err == nil && found.Popular && len(found.Items) > 0 {
		s.note("%q has no peers yet, so these are the most popular, scored by how many have them.", q.keys[0])
	}
	if err == nil && found.Sampled {
		s.note("This rests on a sample: --sample %d left out some nodes that share an item.", f.Sample)
	}
	return err
}

// printNodes prints results that name nodes of one kind, with their documents if docs.
func printNodes[R graph.Result](ctx context.Context, s *session, q graphQuery, kind graph.Node, docs bool, results []R, convert func(R) object) error {
	if !docs {
		return printAll(s.results(), results, convert)
	}
	if err := s.open(ctx); err != nil {
		return err
	}
	found, err := graph.Documents[readside.Doc](ctx, s.store, q.graph, kind, results)
	if err != nil {
		return err
	}
	return printAll(s.results(), found, func(f graph.Found[readside.Doc, R]) object {
		return convert(f.Result).with(true, "doc", f.Doc.JSON)
	})
}
