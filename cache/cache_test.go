package cache_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/cache"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/internal/reads"
	"github.com/readside/readside/internal/redistest"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/views"
)

// A flaky source fails its reads, or its feed, when told to.
type flaky struct {
	readside.Source
	documents      *readside.Documents
	noRead, noFeed atomic.Bool
}

func (r *rig) flaky() *flaky {
	f := &flaky{Source: r.db.Documents().Source()}
	var err error
	f.documents, err = readside.NewDocuments(f, readside.Rules{})
	r.ok(err)
	r.cache = r.open(f, r.opts)
	return f
}

func (f *flaky) Documents() *readside.Documents { return f.documents }

func (f *flaky) Read(ctx context.Context, docType string, ids []string) ([]readside.Doc, error) {
	if f.noRead.Load() {
		return nil, fmt.Errorf("the database is %w", readside.ErrNotFound)
	}
	return f.Source.Read(ctx, docType, ids)
}

func (f *flaky) Changes(ctx context.Context, q readside.ChangesQuery) (readside.ChangeBatch, error) {
	batch, err := f.Source.Changes(ctx, q)
	if f.noFeed.Load() {
		return readside.ChangeBatch{}, readside.ErrUnavailable
	}
	return batch, err
}

func TestTrustEndsWithTheFollower(t *testing.T) {
	t.Parallel()
	const maxLag = 800 * time.Millisecond
	for name, url := range map[string]string{"in process": "", "redis": redistest.Start(t).URL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, url, func(o *cache.Options) { o.MaxLag = maxLag })
			source := r.flaky()
			p := newProbe("document", func(ctx context.Context, id string) (Idea, error) { return readside.Get[Idea](ctx, source, id) })
			r.loads(p, "i1")
			r.loads(p, "i1") // nobody has ever followed
			r.run(r.cache)
			cached := func() bool { return !r.right(p, "i1") }
			r.until("it is cached", cached)

			source.noFeed.Store(true) // the heartbeats go on
			r.put("i1", "idea", "a", 1)
			time.Sleep(maxLag + 10*time.Millisecond) // the bound is what is tested
			r.loads(p, "i1")
			r.loads(p, "i1")

			source.noFeed.Store(false)
			r.until("it is cached again", cached)
			time.Sleep(maxLag)
			r.until("an idle follower keeps the trust", cached)
		})
	}
}

func TestOnlyAbsenceIsCached(t *testing.T) {
	r := newRig(t, "")
	source := r.flaky()
	r.run(r.cache)
	broken := errors.New("broken")
	inner := cache.Value[int]{Name: "inner", Load: func(context.Context, string) (int, error) { return 0, broken }}
	source.noRead.Store(true)
	for name, c := range map[string]struct {
		load  func(context.Context) (any, error)
		want  string
		loads int64
	}{
		"absent":       {func(context.Context) (any, error) { return nil, fmt.Errorf("x %w", readside.ErrNotFound) }, "x not found", 1},
		"error":        {func(context.Context) (any, error) { return nil, broken }, "broken", 2},
		"failed read":  {func(ctx context.Context) (any, error) { return readside.Get[Idea](ctx, source, "i1") }, "database", 2},
		"passed over":  {func(ctx context.Context) (any, error) { _, _ = readside.Get[Idea](ctx, source, "i1"); return 1, nil }, "<nil>", 2},
		"nested error": {func(ctx context.Context) (any, error) { _, _ = inner.Get(ctx, r.cache, ""); return 1, nil }, "<nil>", 2},
		"panic":        {func(context.Context) (any, error) { panic("oops") }, "panicked: oops", 2},
		"exit":         {func(context.Context) (any, error) { runtime.Goexit(); return 1, nil }, "ended its goroutine", 2},
		"not JSON":     {func(context.Context) (any, error) { return make(chan int), nil }, "invalid value", 2},
		"other store":  {func(ctx context.Context) (any, error) { return readside.Get[Idea](ctx, r.db, "i1") }, "invalid loader: it read a store other", 2},
		"other views":  {func(ctx context.Context) (any, error) { return views.Count(ctx, r.db, byChallenge, "a") }, "invalid loader: it read a store other", 2},
		"projection":   {func(ctx context.Context) (any, error) { reads.Elsewhere(ctx, "Neo4j"); return 1, nil }, "it read Neo4j", 2},
		"untracked": {func(ctx context.Context) (any, error) {
			return views.Count(cache.Untracked(ctx), r.db, byChallenge, "a")
		}, "<nil>", 1},
	} {
		var loads atomic.Int64
		value := cache.Value[any]{Name: name, Load: func(ctx context.Context, _ string) (any, error) { loads.Add(1); return c.load(ctx) }}
		for range 2 {
			if _, err := value.Get(r.ctx, r.cache, ""); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("%s gave %v", name, err)
			}
		}
		if loads.Load() != c.loads {
			t.Errorf("%s was loaded %d times", name, loads.Load())
		}
	}
}

func TestOptionalValuesAreShedFirst(t *testing.T) {
	r := newRig(t, "", func(o *cache.Options) { o.MaxLoads = 2 })
	r.poll()
	optional, required := r.lookup(byChallenge), r.document()
	optional.Optional = true
	r.loads(optional, "cached")
	expectShedding := func(key string) {
		t.Helper()
		if _, err := optional.Get(r.ctx, r.cache, "other"); !errors.Is(err, cache.ErrShed) {
			t.Errorf("got %v", err)
		}
		r.hits(optional, "cached")
		r.loads(required, key)
	}
	g := hold(required)
	slow := r.background(r.ctx, required, "i1")
	<-g.reached
	expectShedding("i2")
	close(g.open)
	if err := <-slow; !errors.Is(err, readside.ErrNotFound) {
		t.Errorf("the slow load gave %v, want the store's own answer", err)
	}
	r.cache.SetEmergency(true)
	expectShedding("i3")
	r.cache.SetEmergency(false)
	r.loads(optional, "other")
}

func TestALoaderMayJoinALoadThatWaitsForItsSlot(t *testing.T) {
	r := newRig(t, "", func(o *cache.Options) { o.MaxLoads = 1 })
	r.poll()
	inner := r.count(byChallenge)
	var queued <-chan error
	outer := cache.Value[string]{Name: "outer", Load: func(ctx context.Context, key string) (string, error) {
		queued = r.background(r.ctx, inner, key)
		r.until("it is queued", func() bool { return r.cache.Waiting() == 2 })
		return inner.Get(ctx, r.cache, key)
	}}
	_, err := outer.Get(r.ctx, r.cache, "a")
	r.ok(errors.Join(err, <-queued))
}

func TestAStuckLoadHoldsUpNoLaterReader(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Start(t).URL, func(o *cache.Options) { o.Patience = 50 * time.Millisecond })
	r.put("i1", "idea", "a", 1)
	r.poll()
	p := r.document()
	g := hold(p)
	slow := r.background(r.ctx, p, "i1")
	<-g.reached
	r.put("i1", "idea", "a", 2)
	r.poll()
	r.loads(p, "i1")
	close(g.open)
	r.ok(<-slow)
	r.hits(p, "i1")
}

func TestLargeReadsFallBackToCoarserTags(t *testing.T) {
	r := newRig(t, "")
	ideas, ids := make([]Idea, 1200), make([]string, 1200)
	for i := range ideas {
		ids[i] = fmt.Sprint("i", i)
		ideas[i] = Idea{ID: ids[i], Challenge: "a"}
	}
	r.ok(readside.PutMany(r.ctx, r.db, ideas))
	many := newProbe("many", func(ctx context.Context, _ string) ([]string, error) {
		_, missing, err := readside.GetMany[Idea](ctx, r.db, ids)
		return missing, err
	})
	for _, id := range []string{"i0", "i1199", "i500"} {
		r.delete(id)
		r.poll()
		for _, p := range []*probe{many, r.lookup(byChallenge)} {
			r.loads(p, "a")
			r.hits(p, "a")
		}
	}
}

func TestKindsAreKeptApart(t *testing.T) {
	r := newRig(t, "")
	r.put("i1", "idea", "a", 1)
	r.put("i2", "idea", "b", 2)
	r.poll()
	type before struct{ A int }
	type after struct{ A, B int }
	_, err := cache.Value[before]{Name: "v", Load: func(context.Context, string) (before, error) { return before{1}, nil }}.Get(r.ctx, r.cache, "k")
	r.ok(err)
	got, err := cache.Value[after]{Name: "v", Load: func(context.Context, string) (after, error) { return after{1, 2}, nil }}.Get(r.ctx, r.cache, "k")
	if got.B != 2 || err != nil {
		t.Errorf("a changed struct got %v, %v", got, err)
	}
	for want, ladder := range map[string]views.Ladder{"i1": Best.On("a"), "i2": Best.On("b"), "": Best.On(""), "i1i2": Best} {
		top, err := r.cache.Top(r.ctx, ladder, 5)
		got := ""
		for _, place := range top {
			got += place.ID
		}
		if got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestValuesExpire(t *testing.T) {
	r := newRig(t, "")
	r.poll()
	p := r.document()
	p.TTL = 20 * time.Millisecond
	r.loads(p, "i1")
	r.until("it expires", func() bool { return r.right(p, "i1") })
}

func TestMisuse(t *testing.T) {
	r := newRig(t, "")
	for _, opts := range []cache.Options{{TTL: -1}, {MaxLoads: -1}, {Redis: "127.0.0.1"}, {Views: []views.Declaration{views.View{Name: "no key"}}}} {
		if _, err := cache.Open(r.db, &opts); !errors.Is(err, readside.ErrInvalid) {
			t.Errorf("%+v gave %v", opts, err)
		}
	}
	if _, err := (cache.Value[int]{}).Get(r.ctx, r.cache, ""); !errors.Is(err, readside.ErrInvalid) {
		t.Errorf("the zero Value gave %v", err)
	}
	latin1 := cache.Value[string]{Name: "v", Load: func(context.Context, string) (string, error) { return "caf\xe9", nil }}
	if got, err := latin1.Get(r.ctx, r.cache, ""); !errors.Is(err, readside.ErrInvalid) {
		t.Errorf("text that JSON would alter gave %q, %v", got, err)
	}
	r.ok(r.cache.Close())
	if _, err := r.cache.Place(r.ctx, Best, "i1"); !errors.Is(err, readside.ErrClosed) {
		t.Errorf("a closed cache gave %v", err)
	}
}

func TestOnCouchDB(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	db, err := couch.Open(r.ctx, testenv.CouchDatabase(t), nil)
	r.ok(err)
	t.Cleanup(func() { r.ok(db.Close()) })
	r.ok(views.Deploy(r.ctx, db, Best))
	r.cache = r.open(db, r.opts)
	r.run(r.cache)
	p := newProbe("place", func(ctx context.Context, id string) (views.Place, error) { return Best.Place(ctx, db, id) })
	for _, step := range []struct {
		id, board string
		expect    func(*probe, string)
	}{{"i1", "a", r.loads}, {"i2", "b", r.hits}, {"i3", "a", r.loads}, {"i3", "b", r.loads}} {
		_, err := readside.Upsert(r.ctx, db, step.id, func(idea *Idea) error { idea.Challenge = step.board; return nil })
		r.ok(errors.Join(err, r.cache.Wait(r.ctx)))
		step.expect(p, "i1")
	}
}
