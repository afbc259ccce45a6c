package feed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/readside/readside"
)

// commitOrRefuse commits changes, turning those that the sink refuses into dead
// letters. If the sink cannot name them, halving finds them.
func (s *session) commitOrRefuse(ctx context.Context, changes []Change, next Checkpoint) error {
	for {
		err := s.commit(ctx, changes, next)
		refused, _ := errors.AsType[Refusals](err)
		switch {
		case len(refused) > 0:
		case !errors.Is(err, readside.ErrInvalid) || len(changes) == 0:
			return err
		case len(changes) == 1:
			refused = Refusals{0: err}
		default:
			half := len(changes) / 2
			if err := s.commitOrRefuse(ctx, changes[:half], s.current); err != nil {
				return err
			}
			changes = changes[half:]
			continue
		}
		for i, reason := range refused {
			if i < 0 || i >= len(changes) || reason == nil {
				return fmt.Errorf("%w refusal of change %d of %d: it needs an index in the batch and a reason", readside.ErrInvalid, i, len(changes))
			}
			doc := changes[i].Doc
			if changes[i].Deleted { // passing over it would leave the old projection behind
				return finalError{fmt.Errorf("the sink refuses to delete %q: %w", doc.ID, reason)}
			}
			changes[i] = IdentityOf(doc).deletion()
			changes[i].DeadLetter = &DeadLetter{Identity: IdentityOf(doc), Rev: doc.Rev, Reason: reason.Error(), Time: time.Now().UTC()}
			s.stats.write.fault(Refusals{i: reason})
			s.opts.Logger.Warn("document refused; it is now a dead letter", "id", doc.ID, "reason", reason)
		}
	}
}

// maxOvertaken keeps a process that was suspended for hours from standing by as long.
const maxOvertaken = 5 * time.Minute

func (s *session) commit(ctx context.Context, changes []Change, next Checkpoint) error {
	next.Version, next.Holder = s.current.Version+1, s.name
	s.claimed = true
	start := time.Now()
	if err := s.sink.Commit(ctx, Batch{Changes: changes, Checkpoint: next}); err != nil {
		if errors.Is(err, ErrFenced) && len(changes) > 0 {
			s.overtaken = max(s.overtaken, min(time.Since(start), maxOvertaken))
		}
		return err
	}
	s.current, s.committed = next, time.Now()
	s.stats.write.done(len(changes), s.committed.Sub(start))
	return nil
}
