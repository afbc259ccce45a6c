package sketch_test

import (
	"bytes"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/redistest"
	"github.com/readside/readside/sketch"
)

func open(t *testing.T, url, namespace string) *sketch.Redis {
	r := must(sketch.Open(url, &sketch.Options{Namespace: namespace, Timeout: time.Minute}))
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func TestSharing(t *testing.T) {
	cluster, _ := redistest.Cluster(t)
	for name, url := range map[string]string{"standalone": redistest.Start(t).URL, "cluster": cluster} {
		r := open(t, url, "")
		t.Run(name+"/bloom", func(t *testing.T) { testSharedBloom(t, r, open(t, url, "other")) })
		t.Run(name+"/counts", func(t *testing.T) { testSharedCounts(t, r) })
		t.Run(name+"/counter", func(t *testing.T) { testCounter(t, r) })
	}
}

func testSharedBloom(t *testing.T, r, stranger *sketch.Redis) {
	ctx, local := t.Context(), must(sketch.NewBloom(1000, 0.01))
	is(t, r.Create(ctx, "seen", local), nil)
	is(t, r.Create(ctx, "seen", local), readside.ErrExists)
	is(t, r.Put(ctx, "{seen}", local), readside.ErrInvalid)
	is(t, r.AddToBloom(ctx, "seen", numbers(0, 700)...), nil)
	for _, item := range numbers(700, 1000) {
		local.Add(item)
	}
	is(t, sketch.Merge(ctx, r, "seen", local), nil)
	is(t, sketch.Merge(ctx, r, "seen", must(sketch.NewBloom(10, 0.01))), sketch.ErrMismatch)
	is(t, r.Get(ctx, "seen", local), nil)
	items := numbers(0, 3000)
	found := must(r.MayContain(ctx, "seen", items...))
	for i, item := range items {
		if found[i] != local.MayContain(item) || i < 1000 && !found[i] {
			t.Fatalf("%s: %v in Redis, %v in the copy", item, found[i], local.MayContain(item))
		}
	}
	if !slices.Contains(found, false) {
		t.Error("the filter holds everything")
	}
	is(t, second(stranger.MayContain(ctx, "seen", "1")), sketch.ErrMissing)

	is(t, r.Delete(ctx, "seen"), nil)
	is(t, r.AddToBloom(ctx, "seen", "1"), sketch.ErrMissing)
	is(t, sketch.Merge(ctx, r, "seen", local), sketch.ErrMissing)
	is(t, second(r.MayContain(ctx, "seen", "1")), sketch.ErrMissing)
}

func testSharedCounts(t *testing.T, r *sketch.Redis) {
	ctx, counts := t.Context(), must(sketch.NewCounts(0.01, 0.1, 2))
	is(t, r.Put(ctx, "hits", counts), nil)
	counts.Add("a", 3)
	var group errgroup.Group
	for range 12 {
		group.Go(func() error { return sketch.Merge(ctx, r, "hits", counts) })
	}
	is(t, group.Wait(), nil)
	if is(t, r.Get(ctx, "hits", counts), nil); !slices.Equal(counts.Top(), []sketch.Count{{Item: "a", Count: 36}}) {
		t.Error(counts.Top())
	}
	is(t, r.AddToBloom(ctx, "hits", "a"), readside.ErrInvalid)
}

func testCounter(t *testing.T, r *sketch.Redis) {
	ctx, a, b := t.Context(), r.Counter("a"), r.Counter("b")
	is(t, a.Add(ctx, "x"), sketch.ErrMissing)
	is(t, a.Create(ctx), nil)
	is(t, a.Create(ctx), readside.ErrExists)
	is(t, second(a.Count(ctx, b)), sketch.ErrMissing)
	is(t, b.Create(ctx), nil)
	is(t, a.Add(ctx, "x", "y", "x"), nil)
	is(t, b.Add(ctx, "y", "z"), nil)
	alone, union := must(a.Count(ctx)), must(a.Count(ctx, b))
	if is(t, a.Merge(ctx, b), nil); alone != 2 || union != 3 || must(a.Count(ctx)) != 3 {
		t.Error(alone, union, must(a.Count(ctx)))
	}
	is(t, a.Delete(ctx), nil)
	is(t, second(a.Count(ctx)), sketch.ErrMissing)
}

// losingProxy returns the address of a proxy that drops the reply to each script.
func losingProxy(t *testing.T, address string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server := must(net.Dial("tcp", address))
			go func() { _, _ = io.Copy(client, server) }()
			go func() {
				defer server.Close()
				buf := make([]byte, 1<<16)
				for n, err := client.Read(buf); err == nil; n, err = client.Read(buf) {
					if bytes.Contains(buf[:n], []byte("eval")) {
						_ = client.Close()
					}
					_, _ = server.Write(buf[:n])
				}
			}()
		}
	}()
	return "redis://" + listener.Addr().String()
}

func TestALostReplyIsNotResent(t *testing.T) {
	ctx, server := t.Context(), redistest.Start(t)
	direct, counts := open(t, server.URL, ""), must(sketch.NewCounts(0.1, 0.1, 1))
	is(t, direct.Create(ctx, "hits", counts), nil)
	counts.Add("a", 1)
	is(t, sketch.Merge(ctx, open(t, losingProxy(t, server.Addr), ""), "hits", counts), readside.ErrUnknownOutcome)
	var stored sketch.Counts
	for stored.Total() == 0 { // the script may still be on its way
		is(t, direct.Get(ctx, "hits", &stored), nil)
	}
	if stored.Total() != 1 {
		t.Errorf("counted %d times", stored.Total())
	}
}

func TestFrozenServer(t *testing.T) {
	server := redistest.Start(t)
	r := must(sketch.Open(server.URL+"?read_timeout=1h", &sketch.Options{Timeout: 50 * time.Millisecond}))
	defer r.Close()
	server.Freeze()
	is(t, second(r.MayContain(t.Context(), "seen", "a")), readside.ErrUnavailable)
}
