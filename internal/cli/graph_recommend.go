package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/readside/readside/graph"
)

type recommendFlags struct {
	graph.RecommendOptions
	via, diversify optional
	ranking
}

func (s *session) recommendCommand() *cobra.Command {
	var f recommendFlags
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
	f.addFlags(flags)
	flags.Var((*limit)(&f.Peers), "peers", "let the N most similar nodes have a say (default 80)")
	flags.Var((*limit)(&f.Sample), "sample", "look for similar nodes only among the N that share the most")
	popularity := flags.Float64("popularity", 0, "favour rare items, by a `POWER` from 0 to 1 (default 0.2)")
	flags.BoolVar(&f.Reverse, "reverse", false, "KEY is on the edge's to side")
	flags.BoolVar(&f.Directed, "directed", false, "with --via, ask only those that the node points to")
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
	f.Limit = f.toAskFor()
	found, err := graph.Recommend(ctx, q.graph, q.edge, q.keys[0], &f.RecommendOptions)
	if err != nil {
		return err
	}
	err = printRanking(ctx, s, q, q.kind(!f.Reverse), f.ranking, found.Items, func(r graph.Recommendation) object {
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
