package cache_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/cache"
	"github.com/readside/readside/internal/redistest"
)

// limit ends the rig's calls long before its patience does.
func (r *rig) limit() {
	ctx, cancel := context.WithTimeout(r.ctx, 30*time.Second)
	r.Cleanup(cancel)
	r.ctx = ctx
}

func TestAStuckLoadIsNotSharedPastPatience(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", func(o *cache.Options) { o.Patience = 10 * time.Millisecond })
	r.limit()
	r.put("i1", "idea", "a", 1)
	r.poll()
	p := r.document()
	g := hold(p)
	stuck := r.background(r.ctx, p, "i1")
	<-g.reached
	time.Sleep(2 * r.opts.Patience)
	r.loads(p, "i1")
	close(g.open)
	r.ok(<-stuck)
}

func TestAFailedFillGivesUpItsClaim(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "proto-max-bulk-len 1mb")
	r := newRig(t, server.URL)
	r.limit()
	r.poll()
	p := newProbe("too large", func(context.Context, string) (string, error) { return strings.Repeat("x", 1<<20), nil })
	for range 2 {
		_, err := p.Get(r.ctx, r.cache, "key")
		r.ok(err)
	}
	if loads := p.loads.Load(); loads != 2 {
		t.Errorf("%d loads", loads)
	}
}

func TestValuesThatLoadEachOtherFail(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.limit()
	r.poll()
	var began, readers sync.WaitGroup
	began.Add(2)
	arrive := map[string]func(){"a": sync.OnceFunc(began.Done), "b": sync.OnceFunc(began.Done), "self": func() {}}
	next := map[string]string{"a": "b", "b": "a", "self": "self"}
	var v cache.Value[int]
	v = cache.Value[int]{Name: "circle", Load: func(ctx context.Context, key string) (int, error) {
		arrive[key]()
		began.Wait()
		return v.Get(ctx, r.cache, next[key])
	}}
	for key := range next {
		readers.Go(func() {
			if _, err := v.Get(r.ctx, r.cache, key); !errors.Is(err, readside.ErrInvalid) {
				t.Errorf("%s gave %v", key, err)
			}
		})
	}
	readers.Wait()
}

func TestWaitEndsWhileTheLedgerKeepsBeingEvicted(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Start(t).URL)
	r.limit()
	r.put("i1", "idea", "a", 1)
	r.poll()
	p := r.document()
	r.loads(p, "i1")
	r.put("i1", "idea", "a", 2)
	client, ledger := r.keys("*ledger")
	done := make(chan error, 1)
	go func() { done <- r.cache.Wait(r.ctx) }()
	r.until("Wait returns", func() bool {
		r.ok(client.Del(r.ctx, ledger...).Err())
		return len(done) > 0
	})
	r.ok(<-done)
	r.loads(p, "i1")
}
