//go:build unix

package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"golang.org/x/sync/errgroup"

	"github.com/readside/readside"
	safe "github.com/readside/readside/atomic"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/jobs"
	"github.com/readside/readside/mongofeed"
	"github.com/readside/readside/search"
	"github.com/readside/readside/views"
)

// A mongoShape gives the n posts of a collection, and how many users they include.
type mongoShape struct {
	name  string
	sizes []int
	make  func(n int, random *mathrand.Rand) (posts []bson.M, users int)
}

func repeated(n int, post func(i int) bson.M) []bson.M {
	posts := make([]bson.M, n)
	for i := range posts {
		posts[i] = post(i)
	}
	return posts
}

var mongoShapes = []mongoShape{
	{"random-ids-skewed-keys", []int{5000, 50_000}, func(n int, random *mathrand.Rand) ([]bson.M, int) {
		skewed := mathrand.NewZipf(random, 1.2, 1, uint64(n/10-1))
		return repeated(n, func(int) bson.M {
			return bson.M{"_id": fmt.Sprintf("%x%x", random.Uint64(), random.Uint64()), "by": skewed.Uint64(), "text": "a few words"}
		}), n / 10
	}},
	{"50kB", []int{200, 2000}, func(n int, random *mathrand.Rand) ([]bson.M, int) {
		return repeated(n, func(i int) bson.M {
			return bson.M{"by": i % 10, "text": "a few words", "body": strings.Repeat(fmt.Sprintf("%09d ", random.IntN(1e9)), 5000)}
		}), 10
	}},
	{"references", []int{1000, 10_000}, func(n int, random *mathrand.Rand) ([]bson.M, int) {
		return repeated(10, func(int) bson.M { return bson.M{"by": random.Perm(n), "text": "a few words"} }), n
	}},
	{"hub", []int{10_000, 100_000}, func(n int, _ *mathrand.Rand) ([]bson.M, int) {
		return repeated(n, func(int) bson.M { return bson.M{"by": 0, "text": "a few words"} }), 1
	}},
}

// BenchmarkMongoShapes times drains, the feed and search on data that they were not
// tuned to, at two sizes a factor of ten apart. Each figure is one step's seconds.
func BenchmarkMongoShapes(b *testing.B) {
	for _, shape := range mongoShapes {
		for _, n := range size(shape.sizes, []int{20}) {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				posts, users := shape.make(n, mathrand.New(mathrand.NewPCG(1, 2)))
				walkMongo(b, posts, users)
			})
		}
	}
}

func walkMongo(b *testing.B, posts []bson.M, users int) {
	ctx := b.Context()
	bare, wrapped := votedPosts(b, 0)
	people := bare.Database().Collection("users")
	for batch := range slices.Chunk(posts, 5000) {
		_, err := bare.InsertMany(ctx, batch)
		check(b, err)
	}
	_, err := people.InsertMany(ctx, repeated(users, func(i int) bson.M { return bson.M{"_id": i, "name": fmt.Sprint("user", i)} }))
	check(b, err)
	source, err := mongofeed.New(bare.Database(), nil)
	check(b, err)
	defer source.Close()
	index, err := search.Open(testenv.OpenSearch(b), source, search.Index{
		Name: "posts", Type: "posts", Text: []string{"text"}, Facets: []string{"by.name"},
		Include: []search.Include{{Reference: views.Reference{Field: "by", Type: "users"}, Fields: []string{"name"}}},
	}, &search.Options{Namespace: "bench" + rand.Text()})
	check(b, err)
	defer index.Close()
	defer func() { check(b, index.Drop(context.Background())) }()

	b.ReportMetric(0, "ns/op")
	steps := 0
	step := func(name string, want int, work func() int) {
		var got int
		steps++
		b.ReportMetric(1/rate(1, func() { got = work() }), fmt.Sprintf("%c:%s", 'a'+steps-1, name))
		if got != want {
			b.Fatalf("%s gave %d, want %d", name, got, want)
		}
	}
	var at readside.Position
	follow := func() (n int) {
		for more := true; more; {
			batch, err := readside.Changes(ctx, source, readside.ChangesQuery{Since: at, Limit: 2000})
			check(b, err)
			at, more, n = batch.Next, batch.More, n+len(batch.Changes)
		}
		return n
	}
	indexed := func(where ...readside.Condition) func() int {
		return func() int {
			check(b, feed.New(source, index, nil).CatchUp(ctx))
			summary, err := search.Count(ctx, index, search.Query{Where: where})
			check(b, err)
			return summary.Total
		}
	}
	drain := func(where safe.Filter, action safe.Action) func() int {
		return func() int {
			report, err := wrapped.Drain(ctx, where, action, nil)
			check(b, err)
			return int(report.Changed)
		}
	}
	step("feed-load", len(posts)+users, follow)
	step("drain-each", len(posts), drain(safe.Missing("votes"), safe.Each(func(_ context.Context, p *struct {
		Votes int `bson:"votes,omitempty"`
	}) error {
		p.Votes++
		return nil
	})))
	step("drain-apply", len(posts), drain(safe.Missing("state"), safe.Apply(safe.Set("state", "seen"))))
	step("feed-updates", 2*len(posts), follow)
	step("search-load", len(posts), indexed())

	dependents, err := bare.CountDocuments(ctx, bson.M{"by": 0})
	check(b, err)
	_, err = people.UpdateByID(ctx, 0, bson.M{"$set": bson.M{"name": "renamed"}})
	check(b, err)
	step("search-dependents", int(dependents), indexed(readside.Is("by.name", "renamed")))
	step("drain-delete", len(posts), drain(safe.All(), safe.Delete()))
	step("feed-deletes", len(posts)+1, follow)
	step("search-deletes", 0, indexed())
}

// BenchmarkMongoLongArray edits an array whose elements have a field that the
// struct does not know, so that each must be traced to its stored self.
func BenchmarkMongoLongArray(b *testing.B) {
	type vote struct {
		User  int  `bson:"user"`
		Stale bool `bson:"stale"`
	}
	type post struct {
		Votes []vote `bson:"list"`
	}
	for _, n := range size([]int{1000, 10_000}, []int{20}) {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			bare, _ := votedPosts(b, 0)
			wrapped, err := safe.New[post](bare, nil)
			check(b, err)
			b.ReportMetric(0, "ns/op")
			for name, edit := range map[string]func(*post){
				"prepend": func(p *post) { p.Votes = slices.Insert(p.Votes, 0, vote{User: -1}) },
				"reverse": func(p *post) { slices.Reverse(p.Votes) },
				"halve":   func(p *post) { p.Votes = p.Votes[n/2:] },
				"edit-all": func(p *post) {
					for i := range p.Votes {
						p.Votes[i].Stale = true
					}
				},
			} {
				_, err := bare.InsertOne(b.Context(), bson.M{"_id": name, "list": repeated(n, func(i int) bson.M { return bson.M{"user": i, "stale": false, "unknown": i} })})
				check(b, err)
				b.ReportMetric(1/rate(1, func() {
					_, err = wrapped.Modify(b.Context(), name, func(p *post) error { edit(p); return nil })
				}), name)
				check(b, err)
			}
		})
	}
}

// A heapShape is a collection for the command to work on.
type heapShape struct {
	name  string
	sizes []int
	bytes int // of text in each document
	id    func(i int, random *mathrand.Rand) any
}

func randomID(_ int, random *mathrand.Rand) any { return fmt.Sprintf("%016x", random.Uint64()) }

func mixedID(i int, random *mathrand.Rand) any {
	n := random.Int64()
	return []any{n, fmt.Sprint(n), bson.NewObjectID(), bson.DateTime(n), bson.M{"k": n}, fmt.Append(nil, n), float64(i) + 0.5}[i%7]
}

var heapShapes = []heapShape{
	{"random-ids", []int{1000, 100_000, 1_000_000}, 200, randomID},
	{"50kB", []int{1000, 10_000}, 50_000, randomID},
	{"mixed-ids", []int{1000, 100_000, 1_000_000}, 200, mixedID},
}

// eachHeap runs a benchmark on an empty database for each shape and size.
func eachHeap(b *testing.B, shapes []heapShape, run func(s *site, shape heapShape, n int)) {
	command := buildCommand(b)
	for _, shape := range size(shapes, shapes[:1]) {
		for _, n := range size(shape.sizes, []int{100}) {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				run(newSite(b, backend{address: (*site).inMongo}, command, false), shape, n)
			})
		}
	}
}

func fillHeap(b *testing.B, coll *mongo.Collection, n int, doc func(i int) bson.M) {
	for from := 0; from < n; from += 5000 {
		_, err := coll.InsertMany(b.Context(), repeated(min(5000, n-from), func(i int) bson.M { return doc(from + i) }))
		check(b, err)
	}
}

// BenchmarkMongoShapesDrain times the command. Each action finds a tenth of the documents
// without an index, and then a drain finds 500 at most with one.
func BenchmarkMongoShapesDrain(b *testing.B) {
	eachHeap(b, heapShapes, func(s *site, shape heapShape, n int) {
		coll, random, text := s.mongo.Collection("c"), mathrand.New(mathrand.NewPCG(1, 2)), strings.Repeat("x", shape.bytes)
		few := min(500, n/10)
		_, err := coll.Indexes().CreateOne(s.Context(), mongo.IndexModel{Keys: bson.M{"few": 1}})
		check(s.B, err)
		fillHeap(s.B, coll, n, func(i int) bson.M {
			return bson.M{"_id": shape.id(i, random), "tenth": i % 10, "few": i%10 == 9 && i/10 < few, "note": []string{"", "a"}[min(i%10, 1)], "text": text}
		})
		for _, st := range []step{
			{name: "dry-run", want: n / 10, args: `--where {"tenth":1} --delete --dry-run`, path: "matched"},
			{name: "set", want: n / 10, args: `--where {"tenth":1} --set {"tenth":-1}`},
			{name: "unset", want: n / 10, args: `--where {"tenth":2} --unset tenth`},
			{name: "drop-empty", want: n / 10, args: `--all --drop-empty`},
			{name: "delete", want: n / 10, args: `--where {"tenth":3} --delete`},
			{name: "delete-indexed", want: few, args: `--where {"few":true} --delete`},
		} {
			st.args, st.path = "drain c --yes "+st.args, cmp.Or(st.path, "changed")
			s.write(st)
		}
	})
}

// BenchmarkMongoShapesJobs times the command's lists of n jobs, and then 1,000 calls of
// Enqueue and 1,000 jobs of two steps beside those, of which half are due.
func BenchmarkMongoShapesJobs(b *testing.B) {
	eachHeap(b, heapShapes[:2], func(s *site, shape heapShape, n int) {
		ctx, coll, random := s.Context(), s.mongo.Collection(jobs.DefaultCollection), mathrand.New(mathrand.NewPCG(1, 2))
		working, stop := context.WithCancel(ctx)
		defer stop()
		some, state := size(1000, 10), strings.Repeat("x", shape.bytes)
		var ended atomic.Int64
		queue, err := jobs.New(s.mongo, nil)
		check(s.B, err)
		kind, err := jobs.Define(queue, "k",
			jobs.Step("a", func(context.Context, *jobs.Run[string]) error { return nil }),
			jobs.Step("b", func(context.Context, *jobs.Run[string]) error {
				if ended.Add(1) == int64(some) {
					stop()
				}
				return nil
			}))
		check(s.B, err)
		check(s.B, queue.WorkOff(ctx)) // for its indexes
		_, err = kind.Enqueue(ctx, "first", state)
		check(s.B, err)
		var first bson.M
		check(s.B, coll.FindOne(ctx, bson.M{}).Decode(&first))
		fillHeap(s.B, coll, n-1, func(i int) bson.M {
			job, key := maps.Clone(first), shape.id(i, random)
			job["_id"], job["key"], job["due"] = fmt.Sprint("k/", key), key, time.Now().Add(time.Duration(i%2)*time.Hour)
			return job
		})
		check(s.B, queue.Cancel(ctx, "k", "first"))
		s.write(step{name: "list", want: n, args: "jobs list"})
		s.read(step{name: "list-ten", want: 10, args: "jobs list k --limit 10"})
		s.read(step{name: "list-status", want: 1, args: "jobs list --status canceled"})

		s.byAPI = true
		s.write(step{name: "enqueue", api: func() (int, error) {
			var callers errgroup.Group
			callers.SetLimit(mongoWriters)
			for i := range some {
				callers.Go(func() error { _, err := kind.Enqueue(ctx, fmt.Sprint(i), state); return err })
			}
			return 0, callers.Wait()
		}})
		s.write(step{name: "work", want: some, api: func() (int, error) {
			if err := queue.Work(working); err != nil {
				return 0, err
			}
			done, err := coll.CountDocuments(ctx, bson.M{"status": jobs.Done})
			return min(int(done), some), err // other workers finish what they hold
		}})
	})
}
