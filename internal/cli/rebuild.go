package cli

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"
)

func (s *session) rebuildCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rebuild NAME",
		Short: "Load a projection again from the store, while it goes on answering",
		Long: `Load a projection again from the store, while it goes on answering.

If sync is running, that does the work, and this command waits for it.`,
		Example: "  readside rebuild neo4j",
		Args:    needs(1, 1),
		RunE:    s.action(func(ctx context.Context, args []string) error { return s.rebuild(ctx, args[0]) }),
	}
}

func (s *session) rebuild(ctx context.Context, name string) error {
	s.follows(slog.LevelWarn)
	if err := s.open(ctx); err != nil {
		return err
	}
	if _, err := s.chosen([]string{name}); err != nil {
		return err
	}
	f, err := s.app.Projection(ctx, name)
	if err == nil {
		err = f.Rebuild(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return s.summary(object{{"projection", name}, {"rebuilt", true}}, "Rebuilt %s.", name)
}
