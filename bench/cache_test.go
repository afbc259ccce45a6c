package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	rediscache "github.com/go-redis/cache/v9"
	"github.com/redis/go-redis/v9"

	"github.com/readside/readside"
	"github.com/readside/readside/cache"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/internal/redistest"
)

// BenchmarkCacheHit reads 1,000 small values, each computed from two documents.
// Neither side keeps values in the process, and only ours checks that they hold.
func BenchmarkCacheHit(b *testing.B) {
	type profile struct {
		Name, Email, Team string
		Votes             int
	}
	ctx, server := b.Context(), redistest.Start(b)
	db, err := embedded.Open(b.TempDir(), nil)
	check(b, err)
	defer db.Close()
	keys := make([]string, size(1000, 20))
	for i := range keys {
		keys[i] = fmt.Sprint("user", i)
		check(b, readside.Put(ctx, db, &readside.Doc{JSON: fmt.Appendf(nil, `{"_id":%q,"Name":"User %d","Email":"user%[2]d@example.com","Votes":%[2]d}`, keys[i], i)}))
	}
	check(b, readside.Put(ctx, db, &readside.Doc{JSON: []byte(`{"_id":"team","Name":"Platform"}`)}))
	load := func(ctx context.Context, id string) (profile, error) {
		team, err := readside.Get[profile](ctx, db, "team")
		if err != nil {
			return team, err
		}
		user, err := readside.Get[profile](ctx, db, id)
		user.Team = team.Name
		return user, err
	}

	client := redis.NewClient(&redis.Options{Addr: server.Addr, PoolSize: 64})
	defer client.Close()
	theirs := rediscache.New(&rediscache.Options{Redis: client})
	for _, key := range keys {
		value, err := load(ctx, key)
		check(b, err)
		check(b, theirs.Set(&rediscache.Item{Ctx: ctx, Key: key, Value: value}))
	}

	ours, err := cache.Open(db, &cache.Options{Redis: server.URL})
	check(b, err)
	defer ours.Close()
	following, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- ours.Run(following) }()
	defer func() { stop(); check(b, <-stopped) }()
	check(b, ours.Wait(ctx))
	profiles := cache.Value[profile]{Name: "profile", Load: load}
	_, err = profiles.GetMany(ctx, ours, keys)
	check(b, err)

	for _, n := range []int{1, 64} {
		b.Run(fmt.Sprint(n, "-callers"), func(b *testing.B) {
			before := ours.Stats()
			compare(b, 5,
				callers(b, n, func() error { return theirs.Get(ctx, keys[rand.IntN(len(keys))], new(profile)) }),
				callers(b, n, func() error { _, err := profiles.Get(ctx, ours, keys[rand.IntN(len(keys))]); return err }))
			b.ReportMetric(float64(ours.Stats().Misses-before.Misses), "misses")
		})
	}
}
