// Package feed keeps a projection in step with a store.
//
//	f := feed.New(db, mirror, nil)
//	go f.Run(ctx)
//	...
//	err := f.Wait(ctx) // the mirror now has everything written before this line
//
// A follower loads what exists and then goes live, with no gap between the two.
// It moves its checkpoint only with what the sink has committed, so after any
// crash or outage a projection that has caught up equals a fresh rebuild.
package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/retry"
)

// Options configure a [Follower]. The zero value, and nil, are ready to use.
type Options struct {
	// BatchSize is the most changes in one commit. The default is 2,000.
	BatchSize int
	// Lease is how long a silent follower keeps its projection before one on
	// standby takes over. Give all followers the same. The default is 6 seconds.
	Lease time.Duration
	// Patience is how long faults may last before the follower gives up. The
	// default is never to give up.
	Patience time.Duration
	// Logger hears of faults, dead letters and rebuilds. The default is
	// [slog.Default].
	Logger *slog.Logger
}

// A Follower ties one sink to one store. Each projection has its own, so that a
// slow or dead sink holds up no other. It is safe for concurrent use, and only
// Run, CatchUp and Rebuild do any following: the other methods also work where
// another process does that.
type Follower struct {
	source readside.Store
	sink   Sink
	opts   Options
	stats  stats
}

// New returns a follower that has not started.
func New(source readside.Store, sink Sink, opts *Options) *Follower {
	f := &Follower{source: source, sink: sink, opts: *cmp.Or(opts, &Options{})}
	f.opts.BatchSize = cmp.Or(max(f.opts.BatchSize, 0), 2000)
	f.opts.Lease = cmp.Or(max(f.opts.Lease, 0), 6*time.Second)
	f.opts.Logger = cmp.Or(f.opts.Logger, slog.Default())
	return f
}

// Run follows the store until ctx ends, and then returns nil. It stands by while
// another follower has the projection, retries passing faults with back-off, and
// rebuilds by itself if the store's history is lost or the declaration changed.
// It returns an error only for a fault that needs a person, such as a wrong
// password, or that outlasts Patience.
func (f *Follower) Run(ctx context.Context) error {
	s := newSession(f)
	defer s.release(ctx)
	err := f.persist(ctx, &f.stats.write, func(progress func()) error { return s.follow(ctx, progress) })
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("follow: %w", err)
}

// CatchUp follows the store until the projection has everything written before
// the call. If another follower has the projection, it waits for that one.
func (f *Follower) CatchUp(ctx context.Context) error {
	state, err := f.sink.State(ctx)
	done := false
	if err == nil && !state.Owed {
		done, err = f.upToDate(ctx, state)
	}
	if done || isFinal(err) {
		return err
	}
	runCtx, stop := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		stop(f.Run(runCtx))
	}()
	why := toFollow
	if state.Owed {
		why = toRepair
	}
	err = f.wait(runCtx, why)
	if err != nil && runCtx.Err() != nil {
		err = context.Cause(runCtx)
	}
	stop(nil)
	<-stopped
	return err
}

// Rebuild loads every document again and removes what no longer belongs, which
// repairs any difference. The projection answers meanwhile, but gets new writes
// only as the load reaches them. Like CatchUp, it leaves the work to a follower
// that is running.
func (f *Follower) Rebuild(ctx context.Context) error {
	err := f.persist(ctx, &f.stats.write, func(func()) error {
		_, err := f.sink.State(ctx) // a silent server fails a read far sooner than a write
		if err == nil {
			_, err = f.sink.Raise(ctx, true)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("rebuild: %w", err)
	}
	return f.CatchUp(ctx)
}

// isFinal reports whether trying again cannot help. For a refused password it
// would do harm, because servers lock the account.
func isFinal(err error) bool {
	_, gaveUp := errors.AsType[finalError](err)
	return gaveUp || errors.Is(err, readside.ErrDenied) || errors.Is(err, readside.ErrClosed) || errors.Is(err, readside.ErrInvalid)
}

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// warnEvery keeps an outage from flooding the log. The counters have every fault.
const warnEvery = 30 * time.Second

// persist repeats work until it succeeds, fails for good or ctx ends, counting
// its faults for a stage. Work calls progress to say that the faults so far are over.
func (f *Follower) persist(ctx context.Context, stage *stage, work func(progress func()) error) error {
	for {
		var since, warned time.Time // of the first fault since any progress, and the last that was logged
		recovered := false
		policy := retry.Policy{First: 20 * time.Millisecond, Most: 3 * time.Second, If: func(err error) bool {
			return !recovered && !isFinal(err)
		}}
		err := retry.Run(ctx, policy, func() error {
			err := work(func() { recovered = !since.IsZero() })
			if err == nil || ctx.Err() != nil {
				return err
			}
			if since.IsZero() || recovered {
				since = time.Now()
			}
			if _, counted := errors.AsType[finalError](err); !counted {
				stage.fault(err)
			}
			if !isFinal(err) {
				if time.Since(warned) >= warnEvery {
					warned = time.Now()
					f.opts.Logger.Warn("following failed; trying again", "error", err)
				}
				if f.opts.Patience > 0 && time.Since(since) >= f.opts.Patience {
					err = finalError{fmt.Errorf("gave up after %v: %w", f.opts.Patience, err)}
				}
			}
			return err
		})
		if err == nil || isFinal(err) || ctx.Err() != nil {
			return err
		}
		// It worked for a while, so the pauses start small again.
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
