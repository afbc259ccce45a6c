package cache_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/readside/readside/cache"
	"github.com/readside/readside/internal/redisconn"
	"github.com/readside/readside/internal/redistest"
)

func TestRacesUnderTinyMaxmemory(t *testing.T) {
	for _, policy := range []string{"allkeys-lru", "allkeys-random", "volatile-ttl", "noeviction"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t, "maxmemory-policy "+policy)
			r := newRig(t, server.URL+"?pool_size=4&pipeline_pool_size=4")
			r.poll()
			info := func(name string) (n int) {
				_, rest, _ := strings.Cut(server.Client.Info(r.ctx, "everything").Val(), "\n"+name)
				_, _ = fmt.Sscan(rest, &n) // a missing figure is 0
				return n
			}
			// The connections' buffers count too. With less, Redis could keep no key at all.
			r.ok(server.Client.ConfigSet(r.ctx, "maxmemory", fmt.Sprint(info("used_memory:")+2_000_000)).Err())
			filler := strings.Repeat("x", 8000)
			fill := func() { server.Client.Set(r.ctx, rand.Text(), filler, time.Hour) }
			for range 300 {
				fill()
			}
			race(r, 3, fill)
			if info("evicted_keys:")+info("errorstat_OOM:count=") == 0 {
				t.Error("the server never ran short")
			}
			t.Logf("%d evictions, %+v", info("evicted_keys:"), r.cache.Stats())
		})
	}
}

// The test runs itself as the second process.
func TestColdReadersInTwoProcessesShareOneLoad(t *testing.T) {
	const variable, readers = "READSIDE_TEST_SECOND_PROCESS", 100
	url := os.Getenv(variable)
	second := url != ""
	if !second {
		t.Parallel()
		url = redistest.Start(t).URL
	}
	r := newRig(t, url, func(o *cache.Options) { o.Namespace = "both" })
	client, err := redisconn.Open(url)
	r.ok(err)
	defer client.Close()
	var all sync.WaitGroup
	if !second {
		r.poll()
		cmd := exec.CommandContext(r.ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"="+url)
		all.Go(func() {
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("the second process: %v\n%s", err, out)
			}
		})
	}
	value := cache.Value[int64]{Name: "cold", Load: func(ctx context.Context, _ string) (int64, error) {
		r.until("all have missed", func() bool { return client.Get(ctx, "ready").Val() == "2" })
		return client.Incr(ctx, "loads").Result()
	}}
	for range readers {
		all.Go(func() {
			if n, err := value.Get(r.ctx, r.cache, "key"); n != 1 || err != nil {
				t.Errorf("got load %d, %v", n, err)
			}
		})
	}
	r.until("all here have missed", func() bool { return r.cache.Stats().Misses == readers })
	r.ok(client.Incr(r.ctx, "ready").Err())
	all.Wait()
	if loads := client.Get(r.ctx, "loads").Val(); loads != "1" {
		t.Errorf("%s loads", loads)
	}
}

// Without the cache's own deadline, a read of the frozen server would take an hour.
func TestFrozenAndThenKilled(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	r := newRig(t, server.URL+"?read_timeout=1h", func(o *cache.Options) { o.Timeout, o.MaxLoads = 0, 4 })
	r.put("i1", "idea", "a", 0)
	r.poll()
	p, votes := r.document(), 0
	var mu sync.Mutex
	var running, most int
	load := p.Load
	p.Load = func(ctx context.Context, key string) (string, error) {
		count := func(n int) { mu.Lock(); running += n; most = max(most, running); mu.Unlock() }
		count(1)
		defer count(-1)
		return load(ctx, key)
	}
	readAll := func(state string) {
		var longest time.Duration
		for range 4 {
			votes++
			r.put("i1", "idea", "a", votes)
			var readers sync.WaitGroup
			start := time.Now()
			for i := range 40 {
				readers.Go(func() { r.right(p, fmt.Sprint("i", i%20)) })
			}
			readers.Wait()
			longest = max(longest, time.Since(start))
		}
		// Far above the timeout, and below what a wait for each reader in turn would take.
		if longest > 8*time.Second {
			t.Errorf("%s: the longest read took %v", state, longest)
		}
	}
	cached := func() bool { return !r.right(p, "i1") }
	r.until("it is cached", cached)

	server.Freeze()
	readAll("frozen")
	server.Thaw()
	r.poll()
	r.until("the breaker closes", cached)
	server.Freeze()
	readAll("frozen again")
	server.Kill()
	readAll("killed")
	if stats := r.cache.Stats(); most > 4 || stats.Faults < 3*4*40 {
		t.Errorf("%d loaders ran at once, and the counts are %+v", most, stats)
	}
}

func TestBreakerSparesAFailingServer(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	r := newRig(t, server.URL)
	r.poll()
	r.ok(server.Client.Do(r.ctx, "acl", "setuser", "default", "-mget").Err())
	p, start := r.document(), time.Now()
	for range 50 {
		r.loads(p, "i1")
	}
	var sent int
	_, rest, _ := strings.Cut(server.Client.Info(r.ctx, "errorstats").Val(), "NOPERM:count=")
	if _, err := fmt.Sscan(rest, &sent); err != nil || sent > 5+int(time.Since(start)/time.Second) {
		t.Errorf("%d requests were sent, %v", sent, err)
	}
}
