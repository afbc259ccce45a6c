package atomic_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside"
	"github.com/readside/readside/atomic"
	"github.com/readside/readside/internal/assert"
	"github.com/readside/readside/internal/mongotest"
)

func TestSharded(t *testing.T) {
	const docs = 1200
	cluster := mongotest.StartCluster(t)
	// The field k is spread over the ids, so that each batch is on both shards.
	sharded := func(t *testing.T, key string) *fixture {
		f := setUpAt(t, "mongodb://"+cluster.Host)
		cluster.Shard(t, f.raw, key, docs/2)
		var all []bson.M
		for i := range docs {
			all = append(all, bson.M{"_id": i, "k": i * 7 % docs, "state": "old", "n": 0})
		}
		must(f.raw.InsertMany(t.Context(), all))
		return f
	}
	renew := atomic.Each(func(_ context.Context, doc *item) error {
		doc.State, doc.N = "new", doc.N+1
		return nil
	})
	for _, key := range []string{"_id", "k"} {
		for name, action := range map[string]atomic.Action{
			"delete": atomic.Delete(), "apply": atomic.Apply(atomic.Set("state", "new"), atomic.Inc("n", 1)), "each": renew,
		} {
			t.Run(name+" at full speed by "+key, func(t *testing.T) {
				f := sharded(t, key)
				report := must(f.Drain(t.Context(), old(), action, &atomic.DrainOptions{BatchTime: time.Hour}))
				assert.Equal(t, []int64{report.Changed, f.count(old())}, []int64{docs, 0})
			})
			t.Run(name+" by "+key, func(t *testing.T) {
				f := sharded(t, key)
				var moving sync.WaitGroup
				defer moving.Wait()
				batches := 0
				report, err := f.Drain(t.Context(), old(), action, &atomic.DrainOptions{BatchSize: 50, Rate: 600, Progress: func(atomic.DrainReport) error {
					switch batches++; batches {
					case 2: // between two batches
						cluster.Move(t, f.raw, key, 0, 300, "right")
					case 4: // and during them
						moving.Go(func() { cluster.Move(t, f.raw, key, 300, 550, "right") })
					}
					return nil
				}})
				ok(t, err)
				moving.Wait()
				assert.Equal(t, f.count(old()), 0)
				if assert.Equal(t, report.Changed > docs/2 && report.Changed <= docs, true); name != "delete" {
					assert.Equal(t, f.count(atomic.Eq("n", 1)), docs)
				}
			})
		}
	}
	t.Run("ids of every type", func(t *testing.T) {
		f := sharded(t, "k")
		must(f.raw.DeleteMany(t.Context(), bson.M{}))
		var all []bson.M
		for i, id := range mixedIDs(100) {
			all = append(all, bson.M{"_id": id, "k": i % 2 * docs, "state": "old"})
		}
		must(f.raw.InsertMany(t.Context(), all))
		for _, dry := range []bool{true, false} {
			assert.Equal(t, must(f.Drain(t.Context(), old(), atomic.Delete(), &atomic.DrainOptions{DryRun: dry, BatchSize: 7})).Matched, int64(len(all)))
		}
	})
	t.Run("a change of the shard key is refused", func(t *testing.T) {
		f := sharded(t, "k")
		move := atomic.Each(func(_ context.Context, doc *struct{ K int }) error {
			doc.K += docs
			return nil
		})
		for _, action := range []atomic.Action{atomic.Apply(atomic.Set("k", docs)), move} {
			ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
			defer cancel()
			report, err := f.Drain(ctx, atomic.Lt("k", 3), action, nil)
			assert.Is(t, err, atomic.ErrNoProgress)
			assert.Equal(t, len(report.Failed), 3)
			for _, failure := range report.Failed {
				assert.Is(t, failure.Err, readside.ErrInvalid)
			}
		}
	})
	t.Run("conditional updates", func(t *testing.T) {
		for _, key := range []string{"_id", "k"} {
			f := sharded(t, key)
			together(64, func(i int) {
				id, want := i*19, []error{nil, atomic.ErrConditionFailed}[i%2]
				assert.Is(t, f.Update(t.Context(), atomic.ID(id).If(atomic.Eq("n", i%2)), atomic.Inc("n", 1)), want)
			})
			assert.Equal(t, f.count(atomic.Eq("n", 1)), 32)
		}
	})
}
