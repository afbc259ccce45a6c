package cache

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/reads"
)

// A job says how to load one value.
type job struct {
	name     string
	ttl      time.Duration
	optional bool
	load     func(context.Context) ([]byte, error)
}

// An outcome is a value, its absence, or an error.
type outcome struct {
	entry
	tracked bool // its tags are all that it depends on
	err     error
}

// A flight gets one value for all the callers in this process that missed it.
type flight struct {
	done   chan struct{} // closed once result is set
	result outcome
	cancel context.CancelFunc
	// lent is signalled by a loader that waits for the flight. It then needs no
	// slot of its own, for which it could wait for ever.
	lent chan struct{}

	// Guarded by the cache's mutex.
	waiting int
	began   moment // zero until it has begun to read its value
	// overdue is when it stops taking callers. Those who overlap would otherwise
	// keep a stuck load alive for ever, each with a deadline of its own.
	overdue time.Time
	needs   []*flight // those that its loader has joined
}

// reaches reports whether f is target, or needs it by way of any flights.
func (f *flight) reaches(target *flight, seen map[*flight]bool) bool {
	if f == target || seen[f] {
		return f == target
	}
	seen[f] = true
	return slices.ContainsFunc(f.needs, func(next *flight) bool { return next.reaches(target, seen) })
}

// A moment places a caller's arrival, or the start of a read.
type moment struct {
	event uint64
	mark  string
}

// serves reports whether a read that began at m is recent enough for a caller:
// it began later, or nothing was invalidated in between.
func (m moment) serves(arrival moment) bool {
	return m.event > arrival.event || m.mark != "" && m.mark == arrival.mark
}

// share returns the outcome of a flight that is recent enough for this caller.
// After an older one it looks again, and any flight that follows will do.
func (c *Cache) share(ctx context.Context, missed lookup, j job) outcome {
	arrival := moment{c.events.Add(1), missed.mark}
	for ctx.Err() == nil {
		f, err := c.join(ctx, j, missed.mark != "")
		if err != nil {
			return outcome{err: err}
		}
		if c.await(ctx, j.name, f, arrival) {
			return f.result
		}
		if missed.mark != "" {
			if missed = c.guard.find(ctx, []string{j.name})[0]; missed.hit {
				return outcome{entry: missed.entry, tracked: true}
			}
		}
	}
	return outcome{err: ctx.Err()}
}

func (c *Cache) join(ctx context.Context, j job, usable bool) (*flight, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.flights[j.name]
	if f == nil || !f.overdue.IsZero() && time.Now().After(f.overdue) {
		f = &flight{done: make(chan struct{}), lent: make(chan struct{}, 1), result: outcome{err: errors.New("the loader ended its goroutine")}}
		ctx, f.cancel = context.WithCancel(reads.With(context.WithoutCancel(ctx), nil))
		c.flights[j.name] = f
		go c.fly(ctx, &load{Cache: c, job: j, flight: f, usable: usable})
	}
	if caller, ok := ctx.Value(loaderKey{}).(*load); ok && caller.Cache == c {
		if f.reaches(caller.flight, map[*flight]bool{}) {
			return nil, fmt.Errorf("%w loader: the value depends on itself", readside.ErrInvalid)
		}
		if caller.flight.needs = append(caller.flight.needs, f); len(f.lent) == 0 {
			f.lent <- struct{}{}
		}
	}
	f.waiting++
	return f, nil
}

func (c *Cache) fly(ctx context.Context, l *load) {
	defer func() {
		if fault := recover(); fault != nil {
			l.flight.result = outcome{err: fmt.Errorf("the loader panicked: %v\n%s", fault, debug.Stack())}
		}
		l.unclaim(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.retire(l.name, l.flight)
		close(l.flight.done)
	}()
	l.flight.result = l.run(ctx)
}

// await reports whether f has ended with a result for this caller.
func (c *Cache) await(ctx context.Context, name string, f *flight, arrival moment) (served bool) {
	patience := time.NewTicker(c.opts.Patience)
	defer patience.Stop()
	for left := false; !left; {
		ended := false
		select {
		case <-f.done:
			ended = true
		case <-patience.C:
		case <-ctx.Done():
		}
		c.mu.Lock()
		// A flight that ends without having begun was shed.
		tooOld := f.began.event != 0 && !f.began.serves(arrival)
		if served, left = ended && !tooOld, ended || tooOld || ctx.Err() != nil; left {
			if f.waiting--; f.waiting == 0 || tooOld {
				c.retire(name, f)
			}
			if f.waiting == 0 {
				f.cancel()
			}
		}
		c.mu.Unlock()
	}
	return served
}

// retire keeps further callers from joining f. The mutex is held.
func (c *Cache) retire(name string, f *flight) {
	if c.flights[name] == f {
		delete(c.flights, name)
	}
}
