package cache_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readside/readside"
	"github.com/readside/readside/cache"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/redisconn"
	"github.com/readside/readside/views"
)

var (
	byChallenge = views.View{Name: "by_challenge", Type: "idea", Key: views.Fields("challenge")}
	undeclared  = views.View{Name: "undeclared", Type: "idea", Key: views.Fields("challenge", "votes")}
	untyped     = views.View{Name: "untyped", Key: views.Fields("challenge")}
	prefixed    = views.View{Name: "prefixed", IDPrefix: "i", Key: views.Fields("challenge")}
)

// A rig is a store and its cache. Nothing follows until the test says so.
type rig struct {
	*testing.T
	ctx   context.Context
	db    *embedded.DB
	opts  cache.Options
	cache *cache.Cache
}

func newRig(t *testing.T, url string, adjust ...func(*cache.Options)) *rig {
	db, err := embedded.Open(t.TempDir(), nil)
	r := &rig{T: t, ctx: t.Context(), db: db}
	r.ok(err)
	t.Cleanup(func() { r.ok(db.Close()) })
	r.ok(views.Deploy(r.ctx, db, Best, byChallenge, undeclared, untyped, prefixed))
	// The limits are too long for a busy machine to reach.
	r.opts = cache.Options{
		Redis: url, Namespace: "{}" + rand.Text(), Views: []views.Declaration{Best, byChallenge, prefixed},
		Timeout: time.Minute, Patience: time.Minute, MaxLag: time.Hour,
		Feed: feed.Options{Lease: 300 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)},
	}
	for _, f := range adjust {
		f(&r.opts)
	}
	r.cache = r.open(r.db, r.opts)
	return r
}

func (r *rig) open(db readside.Store, opts cache.Options) *cache.Cache {
	c, err := cache.Open(db, &opts)
	r.ok(err)
	r.Cleanup(func() { r.ok(c.Close()) })
	return c
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) follower() *feed.Follower { return feed.New(r.db, r.cache.Sink(), &r.opts.Feed) }

// poll lets the cache catch up, and stops following again.
func (r *rig) poll() {
	r.Helper()
	r.ok(r.follower().CatchUp(r.ctx))
}

// run follows until the test ends.
func (r *rig) run(c *cache.Cache) {
	var running sync.WaitGroup
	running.Go(func() {
		if err := c.Run(r.ctx); err != nil {
			r.Error(err)
		}
	})
	r.Cleanup(running.Wait)
	r.ok(c.Wait(r.ctx))
}

func (r *rig) write(id, docType, challenge string, votes int) error {
	_, err := readside.Upsert(r.ctx, r.db, id, func(doc *readside.Doc) error {
		doc.JSON = fmt.Appendf(nil, `{"type":%q,"challenge":%q,"votes":%d}`, docType, challenge, votes)
		return nil
	})
	return err
}

func (r *rig) put(id, docType, challenge string, votes int) {
	r.Helper()
	r.ok(r.write(id, docType, challenge, votes))
}

func (r *rig) delete(id string) { r.ok(readside.Delete(r.ctx, r.db, id)) }

// A probe is a cached value that counts its loads.
type probe struct {
	cache.Value[string]
	read  func(context.Context, string) (string, error)
	loads atomic.Int64
}

func newProbe[T any](name string, read func(ctx context.Context, key string) (T, error)) *probe {
	p := &probe{read: func(ctx context.Context, key string) (string, error) {
		v, err := read(ctx, key)
		return fmt.Sprint(v), err
	}}
	p.Value = cache.Value[string]{Name: name, Load: func(ctx context.Context, key string) (string, error) {
		p.loads.Add(1)
		return p.read(ctx, key)
	}}
	return p
}

func (r *rig) document() *probe {
	return newProbe("document", func(ctx context.Context, id string) (Idea, error) { return readside.Get[Idea](ctx, r.db, id) })
}

func (r *rig) lookup(v views.View) *probe {
	return newProbe("lookup "+v.Name, func(ctx context.Context, key string) ([]Idea, error) { return views.Lookup[Idea](ctx, r.db, v, key) })
}

func (r *rig) count(v views.View) *probe {
	return newProbe("count "+v.Name, func(ctx context.Context, key string) (int64, error) { return views.Count(ctx, r.db, v, key) })
}

// byChallenge returns every kind of read of one challenge.
func (r *rig) byChallenge() []*probe {
	nested := r.count(byChallenge)
	return []*probe{
		r.lookup(byChallenge), r.lookup(undeclared), r.lookup(untyped),
		r.count(byChallenge), r.count(undeclared), r.count(untyped), r.count(prefixed),
		newProbe("top", func(ctx context.Context, key string) ([]views.Place, error) { return Best.On(key).Top(ctx, r.db, 2) }),
		newProbe("nested", func(ctx context.Context, key string) (string, error) {
			if ctx == r.ctx {
				return nested.read(ctx, key)
			}
			return nested.Get(ctx, r.cache, key)
		}),
		newProbe("list", func(ctx context.Context, key string) (ideas []Idea, _ error) {
			for idea, err := range readside.List[Idea](ctx, r.db, readside.Selector{Where: readside.Where{readside.Is("challenge", key)}}) {
				if ideas = append(ideas, idea); err != nil {
					return nil, err
				}
			}
			return ideas, nil
		}),
	}
}

// right checks the cache's answer against the store's, and reports whether it ran
// the loader.
func (r *rig) right(p *probe, key string) (loaded bool) {
	r.Helper()
	before := p.loads.Load()
	got, err := p.Get(r.ctx, r.cache, key)
	want, wantErr := p.read(r.ctx, key)
	if absent := errors.Is(err, readside.ErrNotFound) && errors.Is(wantErr, readside.ErrNotFound); !absent && (err != nil || wantErr != nil || got != want) {
		r.Errorf("%s %q: got %s, %v; the store has %s, %v", p.Name, key, got, err, want, wantErr)
	}
	return p.loads.Load() > before
}

func (r *rig) loads(p *probe, key string) {
	r.Helper()
	if !r.right(p, key) {
		r.Errorf("%s %q was not loaded", p.Name, key)
	}
}

func (r *rig) hits(p *probe, key string) {
	r.Helper()
	if r.right(p, key) {
		r.Errorf("%s %q was not cached", p.Name, key)
	}
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("still waiting until", what)
		}
	}
}

// keys returns a client, and those of the cache's keys that match a pattern.
func (r *rig) keys(pattern string) (redis.UniversalClient, []string) {
	client, err := redisconn.Open(r.opts.Redis)
	r.ok(err)
	r.Cleanup(func() { r.ok(client.Close()) })
	var mu sync.Mutex
	var keys []string
	list := func(ctx context.Context, node *redis.Client) error {
		found, err := node.Keys(ctx, "*"+r.opts.Namespace[2:]+pattern).Result()
		mu.Lock()
		defer mu.Unlock()
		keys = append(keys, found...)
		return err
	}
	if cluster, ok := client.(*redis.ClusterClient); ok {
		r.ok(cluster.ForEachMaster(r.ctx, list))
	} else {
		r.ok(list(r.ctx, client.(*redis.Client)))
	}
	if len(keys) == 0 {
		r.Fatalf("no key matches %s", pattern)
	}
	return client, keys
}

func (r *rig) evict(pattern string) {
	client, keys := r.keys(pattern)
	for chunk := range slices.Chunk(keys, 500) {
		r.ok(client.Del(r.ctx, chunk...).Err())
	}
}

// A gate holds up the first load of a probe, after it has read.
type gate struct{ reached, open chan struct{} }

func hold(p *probe) gate {
	g, load := gate{make(chan struct{}), make(chan struct{})}, p.Load
	var passed atomic.Bool
	p.Load = func(ctx context.Context, key string) (string, error) {
		v, err := load(ctx, key)
		if !passed.Swap(true) {
			close(g.reached)
			select {
			case <-g.open:
			case <-ctx.Done():
				return "", ctx.Err()
			}
		}
		return v, err
	}
	return g
}

// background starts a Get, and returns where its error will arrive.
func (r *rig) background(ctx context.Context, p *probe, key string) <-chan error {
	done := make(chan error, 1)
	go func() { _, err := p.Get(ctx, r.cache, key); done <- err }()
	return done
}
