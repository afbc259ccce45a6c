package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/readside/readside"
)

// concurrentDeletes is how many deletes can share a request or a disk flush.
const concurrentDeletes = 64

func (s *session) deleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "delete ID...",
		Short: "Delete documents",
		Args:  needs(1, unlimited),
		RunE:  s.action(s.delete),
	}
}

func (s *session) delete(ctx context.Context, ids []string) error {
	if err := s.writable(); err != nil {
		return err
	}
	if err := s.open(ctx); err != nil {
		return err
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	outcomes := make([]error, len(ids))
	var deletes errgroup.Group
	deletes.SetLimit(concurrentDeletes)
	for i, id := range ids {
		deletes.Go(func() error {
			outcomes[i] = readside.Delete(ctx, s.app, id)
			return nil
		})
	}
	_ = deletes.Wait() // each has its own outcome

	var (
		deleted int
		missing []string
		failure error
	)
	for i, err := range outcomes {
		switch {
		case err == nil:
			deleted++
		case errors.Is(err, readside.ErrNotFound), errors.Is(err, readside.ErrInvalid): // no document can have an invalid id
			missing = append(missing, ids[i])
		default:
			failure = cmp.Or(failure, err)
		}
	}
	err := s.summary(object{{"deleted", deleted}}, "Deleted %s.", plural(deleted, "document"))
	return cmp.Or(failure, s.reportMissing("document", missing), err, s.waitIfAsked(ctx))
}
