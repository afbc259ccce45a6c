package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/readside/readside/app"
	"github.com/readside/readside/views"
)

func (s *session) deployCommand() *cobra.Command {
	var prune bool
	cmd := &cobra.Command{
		Use:   "deploy",
		Short: "Build the views that the model needs, creating the store if need be",
		Long: `Build the views that the model needs, creating the store if need be.

Existing views are not changed, so readers and other versions of the application
go on undisturbed. Queries on a folder or a mirror build their own views.`,
		Args: needs(0, 0),
		RunE: s.action(func(ctx context.Context, _ []string) error { return s.deploy(ctx, prune) }),
	}
	cmd.Flags().BoolVar(&prune, "prune", false, "then remove the views that the model does not use (on CouchDB, in this namespace)")
	return cmd
}

func (s *session) deploy(ctx context.Context, prune bool) error {
	if prune && !s.hasModelFile {
		return usagef("there is no model file here, so --prune would remove every view; name the file with --model")
	}
	if err := s.create(ctx); err != nil {
		return err
	}
	db, err := s.app.Views(ctx)
	if err == nil {
		err = s.build(ctx, db)
	}
	if err == nil && s.model.Mirror.IsSet() && (s.wait || s.holdsMirror(ctx)) {
		err = s.app.CatchUp(ctx, app.Mirror)
	}
	if err != nil {
		return err
	}
	declarations := s.model.Declarations()
	result, ready := object{{"declarations", len(declarations)}}, plural(len(declarations), "declaration")
	if !prune {
		return s.summary(result, "Deployed %s.", ready)
	}
	removed, err := views.Prune(ctx, db, declarations...)
	if err != nil {
		return err
	}
	return s.summary(append(result, field{"pruned", removed}), "Deployed %s, and pruned %s.", ready, plural(removed, "view"))
}

// build deploys everything in the model.
func (s *session) build(ctx context.Context, db views.Store) error {
	defer s.bar.remove()
	show := func(p views.Progress) { s.progress("building views", p.Done, p.Total) }
	return views.DeployWithProgress(ctx, db, show, s.model.Declarations()...)
}
