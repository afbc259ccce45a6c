package cache

import (
	"context"

	"github.com/readside/readside/feed"
)

// Wait returns once no value is older than the call. [Cache.Run] must be running
// in some process, or ctx must end.
func (c *Cache) Wait(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := &waiter{sink: c.sink, stop: cancel}
	if err := feed.New(c.db, w, &c.opts.Feed).Wait(ctx); w.drops < maxDrops {
		return err
	}
	return nil
}

// maxDrops is how often Wait sees every value dropped before it stops waiting for
// the follower, which never catches up on a server that keeps evicting the ledger.
// One drop already keeps Wait's promise, but after a first load or a rebuild the
// caller is better served by a cache that works.
const maxDrops = 4

// A waiter is the sink as one call of Wait sees it, on one goroutine. It takes the
// follower's declaration for its own, since that may have other views.
type waiter struct {
	*sink
	stop func()

	last     *ledger
	ticketed bool // it has raised a ticket since it read last
	stored   string
	drops    int
}

func (w *waiter) Declaration() string { return w.stored }

func (w *waiter) Raise(ctx context.Context, rebuild bool) (feed.Requests, error) {
	raised, err := w.sink.Raise(ctx, rebuild)
	w.ticketed = err == nil
	return raised, err
}

func (w *waiter) State(ctx context.Context) (feed.State, error) {
	l, p, err := w.read(ctx)
	if err != nil {
		return feed.State{}, err
	}
	if w.last != nil {
		evicted := l.epoch == "" && l.raised.Tickets == 0 && (w.ticketed || w.last.raised.Tickets != 0)
		if evicted || l.epoch != w.last.epoch {
			w.drops++
		}
	}
	if w.drops >= maxDrops {
		w.stop()
	}
	w.last, w.ticketed, w.stored = &l, false, p.Checkpoint.Declaration
	return feed.State{Checkpoint: p.Checkpoint, Raised: l.raised}, nil
}
