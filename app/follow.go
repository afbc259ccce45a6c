package app

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/retry"
	"github.com/readside/readside/views"
)

// Follow keeps the named projections, or all, in step with the store until ctx
// ends, as [feed.Follower.Run] does. One that is down holds up no other. One that
// fails for good is logged at once, and is in the error that Follow returns when
// the others have ended too.
func (a *App) Follow(ctx context.Context, names ...string) error {
	return a.each(names, func(p projection) error {
		f, err := p.prepared(ctx)
		if err == nil {
			err = a.awaitMirror(ctx, p)
		}
		if err == nil {
			err = f.Run(ctx)
		}
		if err == nil || ctx.Err() != nil {
			return nil
		}
		a.opts.Feed.Logger.Error("no longer following", "projection", p.name, "error", err)
		return err
	})
}

// CatchUp returns once the named projections, or all, hold everything written
// before the call. It does the following itself where nobody else does. If some
// fail it finishes the others; set Options.Feed.Patience to bound the wait for
// one that is down.
func (a *App) CatchUp(ctx context.Context, names ...string) error {
	return a.settle(ctx, names, func(p projection) error {
		f, err := p.prepared(ctx)
		if err != nil {
			return err
		}
		return f.CatchUp(ctx)
	})
}

// Wait is [App.CatchUp] for where [App.Follow] or `readside sync` is running, in
// any process. It does no following, so without one it waits until ctx ends.
func (a *App) Wait(ctx context.Context, names ...string) error {
	return a.settle(ctx, names, func(p projection) error {
		f, err := p.follower.get(ctx)
		if err != nil {
			return err
		}
		return f.Wait(ctx)
	})
}

// each runs work on the named projections, or all, side by side and to the end.
func (a *App) each(names []string, work func(projection) error) error {
	if len(names) == 0 {
		names = a.Projections()
	}
	chosen, errs := make([]projection, len(names)), make([]error, len(names))
	for i, name := range names {
		if chosen[i], errs[i] = a.projection(name); errs[i] != nil {
			return errs[i]
		}
	}
	var all sync.WaitGroup
	for i, p := range chosen {
		all.Go(func() {
			if err := work(p); err != nil {
				errs[i] = fmt.Errorf("%s: %w", p.name, err)
			}
		})
	}
	all.Wait()
	return errors.Join(errs...)
}

func (p projection) prepared(ctx context.Context) (*feed.Follower, error) {
	f, err := p.follower.get(ctx)
	if err == nil && p.prepare != nil {
		err = p.prepare(ctx)
	}
	return f, err
}

// deployMirror builds the model's views, so that a load fills them in its one pass.
func (a *App) deployMirror(ctx context.Context) error {
	declarations, log := a.model.Declarations(), a.opts.Feed.Logger.With("projection", Mirror)
	if err := views.Check(declarations...); err != nil {
		return err
	}
	folder, err := a.mirror.get(ctx)
	if err != nil {
		return err
	}
	start, patience := time.Now(), a.opts.Feed.Patience
	policy := retry.Policy{First: 20 * time.Millisecond, Most: 3 * time.Second, If: func(err error) bool {
		passing := errors.Is(err, embedded.ErrLocked) || errors.Is(err, readside.ErrUnavailable)
		if passing {
			log.Warn("the folder cannot be used yet", "error", err)
		}
		return passing && (patience <= 0 || time.Since(start) < patience)
	}}
	err = retry.Run(ctx, policy, func() error { return views.Deploy(ctx, folder, declarations...) })
	if errors.Is(err, readside.ErrInvalid) {
		// Only following can bring the corrected document.
		log.Warn("a view refuses a document, and cannot be read until that is corrected", "error", err)
		return nil
	}
	return err
}
