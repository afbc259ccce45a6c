package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/readside/readside/views"
)

// defaultLimit is the length of a list of the best.
const defaultLimit = 10

type rankFlags struct {
	board optional
	limit limit
}

func (s *session) rankCommand() *cobra.Command {
	var f rankFlags
	cmd := &cobra.Command{
		Use:   "rank LADDER [ID...]",
		Short: "Print where entries stand on a ladder, or its top",
		Example: `  readside rank best --board energy --limit 3
  readside rank best idea:solar-roof`,
		Args: needs(1, unlimited),
		RunE: s.action(func(ctx context.Context, args []string) error { return s.rank(ctx, args[0], args[1:], f) }),
	}
	cmd.Flags().Var(&f.board, "board", "only this `BOARD` (default each in turn)")
	cmd.Flags().Var(&f.limit, "limit", "print the top N (default 10)")
	return cmd
}

func (s *session) rank(ctx context.Context, name string, ids []string, f rankFlags) error {
	ladder, err := s.model.Ladder(name)
	if err != nil {
		return err
	}
	if len(ids) > 0 && f.limit > 0 {
		return usagef("give either ids, or --limit for the top")
	}
	if f.board.given {
		ladder = ladder.On(f.board.text)
	}
	db, err := s.openViews(ctx)
	if err != nil {
		return err
	}
	var (
		places  []views.Place
		missing []string
	)
	if len(ids) > 0 {
		places, missing, err = ladder.Places(ctx, db, ids)
	} else {
		places, err = ladder.Top(ctx, db, int(cmp.Or(f.limit, defaultLimit)))
	}
	if err != nil {
		return err
	}
	err = printAll(s.results(), places, func(p views.Place) object {
		return placeObject(p).with(ladder.Board != "", "board", p.Board)
	})
	return cmp.Or(s.reportMissing("entry of this ladder", missing), err)
}

func placeObject(p views.Place) object {
	var next, toTie, toPass any // null for a leader
	if p.Rank > 1 {
		next, toTie, toPass = p.Next, p.ToTie, p.ToPass
	}
	return object{
		{"id", p.ID}, {"score", p.Score}, {"rank", p.Rank}, {"of", p.Of},
		{"next", next}, {"to_tie", toTie}, {"to_pass", toPass},
	}
}
