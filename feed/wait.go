package feed

import (
	"context"
	"fmt"
	"time"

	"github.com/readside/readside"
)

// Wait returns once the projection holds everything that was written to the
// store before the call, apart from dead letters. Some follower, in any process,
// must be running, or ctx must end.
func (f *Follower) Wait(ctx context.Context) error {
	var wanted *Requests
	var checked int64 // the version that last had changes after it
	err := f.persist(ctx, &f.stats.wait, func(progress func()) error {
		for pause := time.Millisecond; ; pause = min(pause+pause/4, 100*time.Millisecond) {
			state, err := f.sink.State(ctx)
			if err != nil {
				return err
			}
			c := state.Checkpoint
			if wanted != nil && f.settled(c, *wanted) && c.Served.Tickets >= wanted.Tickets {
				return nil
			}
			if c.Version != checked {
				if done, err := f.upToDate(ctx, state); done || err != nil {
					return err
				}
				checked = c.Version
			}
			if wanted == nil {
				raised, err := f.sink.Raise(ctx, false)
				if err != nil {
					return err
				}
				wanted = &raised
			}
			progress()
			if err := sleep(ctx, pause); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return fmt.Errorf("wait for the projection: %w", err)
	}
	return nil
}

// settled reports whether c is of this declaration, with no load under way or
// asked for.
func (f *Follower) settled(c Checkpoint, raised Requests) bool {
	return c.Built && !c.Loading && c.Declaration == f.sink.Declaration() && c.Served.Rebuilds >= raised.Rebuilds
}

// upToDate reports whether the projection is settled and nothing follows it.
func (f *Follower) upToDate(ctx context.Context, state State) (bool, error) {
	if !f.settled(state.Checkpoint, state.Raised) {
		return false, nil
	}
	behind := false
	_, err := f.eachChange(ctx, state.Checkpoint.Position, 1, func(readside.Change) bool { behind = true; return false })
	if isLost(state.Checkpoint.Position, err) {
		return false, nil
	}
	return err == nil && !behind, err
}

// eachChange calls visit with the changes after since, until it returns false
// or they end, and returns the position reached.
func (f *Follower) eachChange(ctx context.Context, since readside.Position, limit int, visit func(readside.Change) bool) (readside.Position, error) {
	for {
		batch, err := readside.Changes(ctx, f.source, readside.ChangesQuery{Since: since, Limit: limit})
		if err != nil {
			return since, err
		}
		for _, change := range batch.Changes {
			if !visit(change) {
				return since, nil
			}
		}
		if since = batch.Next; !batch.More {
			return since, nil
		}
	}
}
