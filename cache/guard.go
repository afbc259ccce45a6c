package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/sony/gobreaker/v2"

	"github.com/readside/readside/internal/combine"
	"github.com/readside/readside/internal/redisconn"
)

// A guard is the way from readers to the backend. It makes Redis a weak
// dependency: its faults become misses, soon, and at once while they last.
type guard struct {
	backend         backend
	timeout, maxLag time.Duration
	breaker         *gobreaker.CircuitBreaker[struct{}] // nil in process
	finds           combine.Combiner[string, lookup]
	// hints has the tags that each name had when it was last read, so that most
	// hits take one round trip and not two. It is nil in process.
	hints *otter.Cache[string, string]

	faults, untrusted atomic.Int64
}

// A lookup is the result of looking for an entry.
type lookup struct {
	entry
	hit bool
	// mark is the ledger's at the time, or "" if it was not reached or not trusted.
	mark string
}

// errLeft marks a request that failed because its caller's context ended.
var errLeft = errors.New("the caller left")

// findAtOnce is the most entries in one request, give or take one caller's.
const findAtOnce = 256

func newGuard(b backend, o Options) *guard {
	g := &guard{backend: b, timeout: o.Timeout, maxLag: o.MaxLag}
	if o.Redis == "" {
		return g
	}
	g.hints = otter.Must(&otter.Options[string, string]{MaximumWeight: 16 << 20, Weigher: weigh})
	g.finds = combine.Combiner[string, lookup]{Send: g.validate, Lanes: 2, MaxItems: findAtOnce, Timeout: g.timeout}
	log := cmp.Or(o.Feed.Logger, slog.Default())
	var lastFault atomic.Pointer[error]
	g.breaker = gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     time.Second,
		ReadyToTrip: func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= 5 },
		IsExcluded:  func(err error) bool { return errors.Is(err, errLeft) || isFull(err) },
		IsSuccessful: func(err error) bool {
			if err != nil {
				lastFault.Store(new(err))
			}
			return err == nil
		},
		OnStateChange: func(_ string, from, to gobreaker.State) {
			if from == gobreaker.StateClosed {
				log.Warn("the cache cannot use Redis; reading from the store", "error", *lastFault.Load())
			} else if to == gobreaker.StateClosed {
				log.Info("the cache is using Redis again")
			}
		},
	})
	return g
}

// try reports whether request succeeded, within the timeout.
func (g *guard) try(ctx context.Context, request func(context.Context) error) bool {
	if g.breaker == nil {
		return request(ctx) == nil
	}
	limited, cancel := redisconn.Within(ctx, g.timeout)
	defer cancel()
	return g.pass(ctx, func() error { return request(limited) })
}

// pass reports whether request got past the breaker and succeeded. ctx is its caller's.
func (g *guard) pass(ctx context.Context, request func() error) bool {
	if g.breaker == nil {
		return request() == nil
	}
	_, err := g.breaker.Execute(func() (struct{}, error) {
		err := request()
		// The connection's deadline can pass just before the context's timer fires.
		if deadline, set := ctx.Deadline(); err != nil && (ctx.Err() != nil || set && !time.Now().Before(deadline)) {
			err = fmt.Errorf("%w: %w", errLeft, err)
		}
		return struct{}{}, err
	})
	if err != nil && !errors.Is(err, errLeft) {
		g.faults.Add(1)
	}
	return err == nil
}

// find returns one lookup for each name. Concurrent callers share requests.
func (g *guard) find(ctx context.Context, names []string) (all []lookup) {
	send := g.finds.Do
	if g.breaker == nil {
		send = g.validate
	}
	for chunk := range slices.Chunk(names, findAtOnce) {
		var found []lookup
		if !g.pass(ctx, func() (err error) { found, err = send(ctx, chunk); return err }) {
			return append(all, make([]lookup, len(names)-len(all))...)
		}
		if len(chunk) == len(names) {
			return found
		}
		all = append(all, found...)
	}
	return all
}

// validate reads entries and checks the versions of their tags.
func (g *guard) validate(ctx context.Context, names []string) ([]lookup, error) {
	tags, place := make([]tag, 0, 2*len(names)), make(map[tag]int, 2*len(names))
	ask := func(t tag) {
		if _, listed := place[t]; !listed {
			place[t], tags = len(tags), append(tags, t)
		}
	}
	if g.hints != nil {
		for _, name := range names {
			for hint, _ := g.hints.GetIfPresent(name); hint != ""; hint = hint[tokenSize:] {
				ask(hint[:tokenSize])
			}
		}
	}
	h, stored, versions, err := g.backend.read(ctx, names, tags)
	if err != nil {
		return nil, err
	}
	found, asked := make([]lookup, len(names)), len(tags)
	unasked := func(t tag) bool { at, listed := place[t]; return !listed || at >= asked }
	for i, data := range stored {
		f := &found[i]
		if f.entry, f.hit = decodeEntry(data); slices.ContainsFunc(f.tags, unasked) {
			for _, t := range f.tags {
				ask(t)
			}
			if g.hints != nil {
				g.hints.Set(names[i], strings.Clone(strings.Join(f.tags, "")))
			}
		}
	}
	if len(tags) > asked {
		if h, _, versions, err = g.backend.read(ctx, nil, tags); err != nil {
			return nil, err
		}
	}
	if !h.trusted(g.maxLag) {
		g.untrusted.Add(int64(len(names)))
		return make([]lookup, len(names)), nil
	}
	for i := range found {
		f := &found[i]
		f.mark, f.hit = h.mark, f.hit && f.epoch == h.epoch
		for j, t := range f.tags {
			f.hit = f.hit && versions[place[t]] == f.versions[j]
		}
	}
	return found, nil
}

func (g *guard) close() error {
	if g.hints != nil {
		g.hints.StopAllGoroutines()
	}
	return g.backend.close()
}
