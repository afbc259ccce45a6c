package cache_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/redistest"
	"github.com/readside/readside/views"
)

func TestInProcess(t *testing.T) { t.Parallel(); suite(t, "") }
func TestRedis(t *testing.T)     { t.Parallel(); suite(t, redistest.Start(t).URL) }
func TestValkey(t *testing.T)    { t.Parallel(); suite(t, redistest.Valkey(t).URL) }

func TestCluster(t *testing.T) {
	t.Parallel()
	url, _ := redistest.Cluster(t)
	suite(t, url)
}

func TestSentinel(t *testing.T) {
	t.Parallel()
	url, _ := redistest.Sentinel(t)
	suite(t, url)
}

func suite(t *testing.T, url string) {
	tests := map[string]func(*rig){
		"arriving and leaving":   testArrivingAndLeaving,
		"skipped states":         testSkippedStates,
		"unrelated writes":       testUnrelatedWrites,
		"slow loads do not fill": testSlowLoads,
		"old loads are not used": testOldLoadsAreNotJoined,
		"cancellation":           testCancellation,
		"batches":                testBatches,
		"fencing":                testFencing,
		"races":                  func(r *rig) { race(r, 2, func() {}) },
	}
	if url != "" {
		tests["evictions"], tests["other declarations"], tests["stored keys"] = testEvictions, testOtherDeclarations, testStoredKeys
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, url)
			r.put("i1", "idea", "a", 1)
			r.put("i2", "idea", "b", 2)
			r.poll()
			test(r)
		})
	}
}

func testArrivingAndLeaving(r *rig) {
	probes, document := r.byChallenge(), r.document()
	for _, change := range []func(){
		func() {},
		func() { r.put("i3", "idea", "new", 3) },
		func() { r.put("i3", "idea", "new", 4) },
		func() { r.put("i3", "idea", "a", 4) },
		func() { r.put("i3", "note", "a", 4) },
		func() { r.put("i3", "idea", "a", 0) },
		func() { r.delete("i3") },
	} {
		change()
		r.poll()
		for _, key := range []string{"a", "new"} {
			for _, p := range probes {
				r.right(p, key)
				r.hits(p, key)
			}
		}
		r.right(document, "i3")
		r.hits(document, "i3")
	}
}

// The loads see states that the follower never does.
func testSkippedStates(r *rig) {
	r.put("i3", "note", "b", 1)
	r.poll()
	for key, move := range map[string]struct {
		id  string
		out func()
	}{
		"through a key":  {"i1", func() { r.put("i1", "idea", "b", 1) }},
		"through a type": {"i3", func() { r.put("i3", "note", "b", 1) }},
		"through life":   {"i4", func() { r.delete("i4") }},
	} {
		probes := r.byChallenge()
		r.put(move.id, "idea", key, 5)
		for _, p := range probes {
			r.loads(p, key)
		}
		move.out()
		r.poll()
		for _, p := range probes {
			r.right(p, key)
		}
	}
}

func testUnrelatedWrites(r *rig) {
	place := newProbe("place", func(ctx context.Context, _ string) (views.Place, error) { return Best.Place(ctx, r.db, "i1") })
	byKey := []*probe{r.lookup(byChallenge), r.count(byChallenge), r.count(prefixed), place}
	byType := []*probe{r.lookup(undeclared), r.count(undeclared)}
	for _, p := range append(byKey, byType...) {
		r.loads(p, "a")
	}
	r.put("n1", "note", "a", 1)
	r.poll()
	r.delete("n1")
	r.poll()
	for _, p := range byType {
		r.hits(p, "a")
	}
	r.put("i2", "idea", "c", 7)
	r.poll()
	r.delete("i2")
	r.poll()
	for _, p := range byKey {
		r.hits(p, "a")
	}

	// Nor does one that the follower has yet to see, if ids rule it out.
	r.put("n2", "note", "z", 1)
	early := []*probe{r.lookup(byChallenge), r.count(prefixed)}
	for _, p := range early {
		r.loads(p, "d")
	}
	r.poll()
	for _, p := range early {
		r.hits(p, "d")
	}
}

func testSlowLoads(r *rig) {
	for name, c := range map[string]struct {
		meanwhile func()
		fills     bool
	}{
		"unrelated": {func() { r.put("n1", "note", "z", 1) }, true},
		"leaving":   {func() { r.put("i1", "idea", "b", 1); r.poll(); r.put("n1", "note", "z", 2) }, false},
		"rebuilt":   {func() { r.put("i1", "idea", "a", 9); r.ok(r.follower().Rebuild(r.ctx)) }, false},
		"too wide": {func() {
			many := make([]Idea, 600)
			for i := range many {
				many[i] = Idea{Challenge: "many"}
			}
			r.ok(readside.PutMany(r.ctx, r.db, many))
		}, false},
	} {
		r.put("i1", "idea", "a", 1)
		r.poll()
		p := r.lookup(byChallenge)
		p.Name = name
		g := hold(p)
		slow := r.background(r.ctx, p, "a")
		<-g.reached
		c.meanwhile()
		r.poll()
		close(g.open)
		r.ok(<-slow)
		if loaded := r.right(p, "a"); loaded == c.fills {
			r.Errorf("%s: loading again is %v", name, loaded)
		}
	}
}

func testOldLoadsAreNotJoined(r *rig) {
	p := r.document()
	g := hold(p)
	slow := r.background(r.ctx, p, "i1")
	<-g.reached
	r.put("i1", "idea", "a", 2)
	r.poll()
	var later sync.WaitGroup
	for range 5 {
		later.Go(func() { r.right(p, "i1") })
	}
	r.until("all have missed", func() bool { return r.cache.Stats().Misses == 6 })
	close(g.open)
	later.Wait()
	if r.ok(<-slow); p.loads.Load() != 2 {
		r.Errorf("%d loads", p.loads.Load())
	}
}

func testCancellation(r *rig) {
	p := r.document()
	g := hold(p)
	ctx, cancel := context.WithCancel(r.ctx)
	first := r.background(ctx, p, "i1")
	<-g.reached
	second := r.background(r.ctx, p, "i1")
	r.until("both wait", func() bool { return r.cache.Waiting() == 2 })
	cancel()
	if err := <-first; !errors.Is(err, context.Canceled) {
		r.Errorf("the caller that left got %v", err)
	}
	close(g.open)
	if r.ok(<-second); p.loads.Load() != 1 {
		r.Errorf("%d loads", p.loads.Load())
	}

	// When the last one leaves, the load ends and gives up its claim.
	p = r.document()
	g = hold(p)
	ctx, cancel = context.WithCancel(r.ctx)
	last := r.background(ctx, p, "i2")
	<-g.reached
	cancel()
	if err := <-last; !errors.Is(err, context.Canceled) {
		r.Errorf("the last caller got %v", err)
	}
	r.loads(p, "i2")
}

func testBatches(r *rig) {
	p, keys := r.document(), []string{"i1", "i2", "i1", "{", "{}", "{a}", "{b}", ""}
	for i := range 260 {
		keys = append(keys, fmt.Sprint("missing", i))
	}
	expect := func(loads int64) {
		r.Helper()
		got, err := p.GetMany(r.ctx, r.cache, keys)
		want, _ := p.read(r.ctx, "i2")
		if n := p.loads.Swap(0); err != nil || len(got) != 2 || got["i2"] != want || n != loads {
			r.Errorf("got %v, %v in %d loads; want %d", got, err, n, loads)
		}
	}
	if _, err := p.GetMany(r.ctx, r.cache, keys[:8]); !errors.Is(err, readside.ErrInvalid) {
		r.Errorf("an id that cannot exist gave %v", err)
	}
	keys[7] = "i2"
	p.loads.Store(0)
	expect(260)
	expect(0)
	keys[7] = "i1"
	r.put("i2", "idea", "b", 3)
	r.poll()
	expect(1)
}

func testFencing(r *rig) {
	sink := r.cache.Sink()
	state, err := sink.State(r.ctx)
	r.ok(err)
	next := state.Checkpoint
	next.Version, next.Holder = next.Version+1, "a"
	errs := make(chan error, 4)
	for range cap(errs) {
		go func() { errs <- sink.Commit(r.ctx, feed.Batch{Checkpoint: next}) }()
	}
	won := 0
	for range cap(errs) {
		if err := <-errs; !errors.Is(err, feed.ErrFenced) {
			r.ok(err)
			won++
		}
	}
	next.Version, next.Holder, next.Position = next.Version+1, "from before an eviction", "elsewhere"
	if err := sink.Commit(r.ctx, feed.Batch{Checkpoint: next}); won != 1 || !errors.Is(err, feed.ErrFenced) {
		r.Errorf("%d commits won, and a stranger's gave %v", won, err)
	}

	r.put("i1", "idea", "c", 1)
	r.put("i3", "idea", "c", 1)
	r.delete("i2")
	if report, err := r.follower().Verify(r.ctx); err != nil || report.Missing != 1 || report.Extra != 1 || report.Different != 1 {
		r.Errorf("behind, it reports %+v, %v", report, err)
	}
	r.poll()
	if report, err := r.follower().Verify(r.ctx); err != nil || !report.OK() {
		r.Errorf("caught up, it reports %+v, %v", report, err)
	}
}

func testEvictions(r *rig) {
	probes := r.byChallenge()
	for _, pattern := range []string{"*}:t:*", "*}:r:*", "*}:log", "*}:ledger"} {
		r.put("i1", "idea", "a", 1)
		r.poll()
		for _, p := range probes {
			r.right(p, "a")
		}
		r.evict(pattern)
		r.delete("i1")
		r.poll()
		for _, p := range probes { // later ones find the tags that earlier ones made anew
			r.right(p, "a")
			r.hits(p, "a")
		}
	}

	r.put("i1", "idea", "a", 1)
	r.poll()
	p := r.document()
	g := hold(p)
	slow := r.background(r.ctx, p, "i1")
	<-g.reached
	r.delete("i1")
	r.poll()
	r.evict("*}:log")
	r.put("n1", "note", "z", 1)
	r.poll()
	close(g.open)
	r.ok(<-slow)
	r.loads(p, "i1")
}

// The reader declares a view that the follower does not, and then the reverse.
func testOtherDeclarations(r *rig) {
	follower, opts := r.cache, r.opts
	opts.Views = []views.Declaration{undeclared}
	r.run(follower)
	r.cache = r.open(r.db, opts)
	probes := r.byChallenge()
	for _, challenge := range []string{"b", "a", "b"} {
		r.put("i1", "idea", challenge, 1)
		r.ok(r.cache.Wait(r.ctx))
		for _, p := range probes {
			r.right(p, "a")
			r.hits(p, "a")
		}
	}
}

func testStoredKeys(r *rig) {
	p := r.document()
	for i := range 20 {
		r.loads(p, fmt.Sprint("i", i))
	}
	client, entries := r.keys("*:v:*")
	_, tags := r.keys("*}:t:*")
	ttls := map[time.Duration]bool{}
	for _, key := range append(tags, entries...) {
		ttl := client.TTL(r.ctx, key).Val()
		if ttls[ttl/(10*time.Second)] = true; ttl < 50*time.Minute || ttl > time.Hour {
			r.Errorf("%q lives for %v", key, ttl)
		}
	}
	if len(ttls) < 4 {
		r.Errorf("the TTLs have no jitter: %v", ttls)
	}
	for _, damage := range []func(string) string{
		func(entry string) string { return "2" + entry[1:] },
		func(entry string) string { return entry[:15] },
	} {
		for _, key := range entries {
			if entry := client.Get(r.ctx, key).Val(); len(entry) > 15 {
				r.ok(client.Set(r.ctx, key, damage(entry), time.Hour).Err())
			}
		}
		r.loads(p, "i1")
	}
}

// race runs writers, readers and disturb side by side, and after each round checks
// everything once the follower has caught up.
func race(r *rig, rounds int, disturb func()) {
	r.run(r.cache)
	probes, challenges := r.byChallenge(), []string{"a", "b", "c", "d"}
	for round := range uint64(rounds) {
		var writers, others sync.WaitGroup
		ctx, stop := context.WithCancel(r.ctx)
		for worker := range uint64(2) {
			writers.Go(func() {
				random := rand.New(rand.NewPCG(round, worker))
				for range 20 {
					id := fmt.Sprint("i", worker, random.IntN(3))
					err := r.write(id, []string{"idea", "idea", "note"}[random.IntN(3)], challenges[random.IntN(4)], random.IntN(5))
					if err == nil && random.IntN(4) == 0 {
						err = readside.Delete(r.ctx, r.db, id)
					}
					if err != nil {
						r.Error(err)
					}
					if _, err := probes[random.IntN(len(probes))].Get(r.ctx, r.cache, challenges[random.IntN(4)]); err != nil {
						r.Error(err)
					}
				}
			})
		}
		for worker := range uint64(4) {
			others.Go(func() {
				for random := rand.New(rand.NewPCG(round, 10+worker)); ctx.Err() == nil; {
					if _, err := probes[random.IntN(len(probes))].Get(ctx, r.cache, challenges[random.IntN(4)]); err != nil && ctx.Err() == nil {
						r.Error(err)
					}
					if worker == 0 {
						disturb()
					}
				}
			})
		}
		writers.Wait()
		r.ok(r.cache.Wait(r.ctx))
		for _, p := range probes { // while the readers' loads go on
			for _, key := range challenges {
				r.right(p, key)
			}
		}
		stop()
		others.Wait()
	}
	// A full server that evicts nothing refuses every value.
	if stats := r.cache.Stats(); stats.Hits == 0 && stats.Faults == 0 {
		r.Errorf("nothing was ever cached: %+v", stats)
	}
}
