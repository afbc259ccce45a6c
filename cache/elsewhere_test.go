package cache_test

import (
	"context"
	"errors"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/cache"
	"github.com/readside/readside/cache/table"
	"github.com/readside/readside/internal/redistest"
	"github.com/readside/readside/sketch"
)

// No change in the store tells of a reloaded table or a grown sketch.
func TestTablesAndSketchesAreReadOnlyUntracked(t *testing.T) {
	t.Parallel()
	r, url := newRig(t, ""), redistest.Start(t).URL
	r.poll()
	codes, err := table.Open[int](url, "codes", &table.Options{Timeout: r.opts.Timeout})
	r.ok(err)
	defer codes.Close()
	_, err = codes.Load(r.ctx, func(yield func(table.Row[int], error) bool) { yield(table.Row[int]{Key: "a", Value: 1}, nil) }, nil)
	r.ok(err)
	sketches, err := sketch.Open(url, &sketch.Options{Timeout: r.opts.Timeout})
	r.ok(err)
	defer sketches.Close()
	r.ok(sketches.Counter("seen").Create(r.ctx))

	for _, p := range []*probe{
		newProbe("get", codes.Get),
		newProbe("get many", func(ctx context.Context, key string) ([]table.Row[int], error) {
			found, _, err := codes.GetMany(ctx, []string{key})
			return found, err
		}),
		newProbe("count", func(ctx context.Context, _ string) (uint64, error) { return sketches.Counter("seen").Count(ctx) }),
	} {
		if got, err := p.Get(r.ctx, r.cache, "a"); !errors.Is(err, readside.ErrInvalid) {
			t.Errorf("%s gave %s, %v", p.Name, got, err)
		}
		untracked := newProbe(p.Name, func(ctx context.Context, key string) (string, error) { return p.read(cache.Untracked(ctx), key) })
		r.loads(untracked, "a")
		r.hits(untracked, "a")
	}
}
