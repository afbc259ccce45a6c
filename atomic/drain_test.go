package atomic_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside"
	"github.com/readside/readside/atomic"
	"github.com/readside/readside/internal/assert"
)

func old() atomic.Filter { return atomic.Eq("state", "old") }

func mixedIDs(n int) []any {
	ids := []any{bson.MinKey{}, bson.MaxKey{}, nil, true, false}
	for i := 0; len(ids) < n; i++ {
		ids = append(ids, i, fmt.Sprint(i), float64(i)+0.5, bson.NewObjectID(), bson.DateTime(i), bson.D{{Key: "k", Value: i}},
			bson.Binary{Subtype: 4, Data: fmt.Appendf(nil, "%016d", i)}, must(bson.ParseDecimal128(fmt.Sprint(i, ".25"))), bson.Timestamp{T: 1, I: uint32(i)})
	}
	return ids
}

func (f *fixture) fillMixed(n int) []any {
	ids := mixedIDs(n)
	var docs []bson.M
	for _, id := range ids {
		docs = append(docs, bson.M{"_id": id, "state": "old", "n": 0, "blank": ""})
	}
	must(f.raw.InsertMany(f.t.Context(), docs))
	return ids
}

// Just before each of the drain's writes, a rival makes documents stop matching.
// All the while another adds matches, behind the walk too.
func TestDrainBesideAWriter(t *testing.T) {
	for name, action := range map[string]atomic.Action{
		"delete": atomic.Delete(),
		"apply":  atomic.Apply(atomic.Set("state", "new"), atomic.Inc("n", 1), atomic.Unset("blank")),
		"empty":  atomic.DropEmpty(),
		"each": atomic.Each(func(_ context.Context, doc *struct {
			Blank *string `bson:"blank,omitempty"`
		}) error {
			doc.Blank = nil
			return nil
		}),
	} {
		t.Run(name, func(t *testing.T) {
			f, ctx := setUp(t), t.Context()
			rival := setUp(t).raw.Database().Client().Database(f.raw.Database().Name()).Collection("items")
			ids, random := f.fillMixed(900), rand.New(rand.NewPCG(1, 2))
			var spared int64
			f.before(func(command string) {
				if command == "update" || command == "delete" {
					var some bson.A
					for range 30 {
						some = append(some, ids[random.IntN(len(ids))])
					}
					spared += must(rival.UpdateMany(ctx, bson.M{"_id": bson.M{"$in": some}, "blank": ""}, bson.M{"$set": bson.M{"state": "spared"}})).ModifiedCount
				}
			})
			var writer sync.WaitGroup
			writer.Go(func() {
				for i := range 40 {
					must(rival.InsertOne(ctx, bson.M{"_id": -1 - i, "state": "old", "blank": ""}))
				}
			})
			where := atomic.And(old(), atomic.Exists("blank"))
			report, err := f.Drain(ctx, where, action, &atomic.DrainOptions{BatchSize: 100, Progress: func(r atomic.DrainReport) error {
				if r.Matched > 600 {
					writer.Wait() // or no drain could know that it is finished
				}
				return nil
			}})
			ok(t, err)
			assert.Equal(t, f.count(where), 0)
			assert.Equal(t, f.count(atomic.And(atomic.Eq("state", "spared"), atomic.Eq("n", 0), atomic.Eq("blank", ""))), spared)
			assert.Equal(t, report.Changed, int64(len(ids))+40-spared)
			assert.Equal(t, spared > 0 && report.Matched > report.Changed, true)
		})
	}
}

func TestDrainWalksForwardWithoutCursors(t *testing.T) {
	f := setUp(t)
	ids := f.fillMixed(200)
	report := must(f.Drain(t.Context(), old(), atomic.Delete(), &atomic.DrainOptions{DryRun: true, BatchSize: 7}))
	assert.Equal(t, []int64{report.Matched, report.Changed, int64(report.Passes)}, []int64{int64(len(ids)), 0, 1})
	assert.Equal(t, len(f.sent("getMore"))+len(f.sent("delete")), 0)
	for i, find := range f.sent("find") {
		assert.Equal(t, find.Lookup("maxTimeMS").IsNumber(), true)
		if i > 2 && !find.Lookup("hint").IsZero() { // past the glance, the window and the first batch
			assert.Equal(t, find.Lookup("min").IsZero(), false)
		}
	}
}

// fillIDs stores n documents that have only an id, from 0.
func (f *fixture) fillIDs(n int) {
	must(f.raw.Database().Aggregate(f.t.Context(), bson.A{bson.M{"$documents": bson.A{bson.M{"i": bson.M{"$range": bson.A{0, n}}}}},
		parse(`{"$unwind":"$i"}`), parse(`{"$replaceWith":{"_id":"$i"}}`), parse(`{"$out":"items"}`)}))
}

func TestDrainCrossesWindows(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.fillIDs(50_000)
	count := func(want int64) {
		t.Helper()
		where := atomic.Or(atomic.Lt("_id", 3000), atomic.Gte("_id", 49_998), atomic.ID(bson.MaxKey{})) // too many for a glance
		report, err := f.Drain(ctx, where, atomic.Delete(), &atomic.DrainOptions{DryRun: true, Progress: atMost(100)})
		ok(t, err)
		assert.Equal(t, report.Matched, want)
	}
	f.insert(`{"_id":{"$maxKey":1}}`) // where the first window ends
	count(3003)
	f.insert(`{"_id":50000}`, `{"_id":50001}`)
	count(3005)
}

func TestDrainOfFewMatchesLeavesTheSearchToTheServer(t *testing.T) {
	f := setUp(t)
	f.fillIDs(10_000)
	report := must(f.Drain(t.Context(), atomic.Lt("_id", 400), atomic.Delete(), &atomic.DrainOptions{BatchSize: 50}))
	assert.Equal(t, []int64{report.Matched, report.Changed, f.count(atomic.All())}, []int64{400, 400, 9600})
	assert.Equal(t, []int{len(f.sent("find")), len(f.sent("delete"))}, []int{2, 8})
}

func TestResumedCountIsNotDoubled(t *testing.T) {
	f := setUp(t)
	f.fill(30)
	for _, size := range []int{10, 100} {
		opts := atomic.DrainOptions{DryRun: true, BatchSize: size, Progress: atMost(0)}
		stopped, _ := f.Drain(t.Context(), old(), atomic.Delete(), &opts)
		opts.Resume, opts.Progress = stopped.Resume, nil
		assert.Equal(t, must(f.Drain(t.Context(), old(), atomic.Delete(), &opts)).Matched, 30)
	}
}

// atMost stops a drain that takes more batches.
func atMost(batches int) func(atomic.DrainReport) error {
	return func(atomic.DrainReport) error {
		if batches--; batches < 0 {
			return errors.New("the drain does not end")
		}
		return nil
	}
}

func TestDrainEndsWhenItMeetsItsOwnWrites(t *testing.T) {
	f := setUp(t)
	f.fill(30)
	spawn := atomic.EachBatch(func(ctx context.Context, docs []*item) error {
		for _, doc := range docs {
			doc.State = "new"
		}
		return errOf(f.raw.InsertMany(ctx, slices.Repeat([]item{{State: "old"}}, len(docs)))) // ahead of the walk
	})
	report, err := f.Drain(t.Context(), old(), spawn, &atomic.DrainOptions{BatchSize: 10, BatchTime: time.Hour, MaxPasses: 2, Progress: atMost(20)})
	assert.Is(t, err, atomic.ErrNoProgress)
	assert.Equal(t, report.Passes, 2)
}

func TestDrainRefusesAnUpdateOfAll(t *testing.T) {
	f := setUp(t)
	f.fill(3)
	assert.Is(t, errOf(f.Drain(t.Context(), atomic.All(), atomic.Apply(atomic.Inc("n", 1)), nil)), readside.ErrInvalid)
	assert.Equal(t, f.count(atomic.Eq("n", 0)), 3)
}

func TestDrainResumes(t *testing.T) {
	f := setUp(t)
	n := int64(len(f.fillMixed(100)))
	action := atomic.Apply(atomic.Set("state", "new"), atomic.Inc("n", 1))
	opts := atomic.DrainOptions{BatchSize: 10}
	for stops := 0; ; stops++ {
		ctx, cancel := context.WithCancel(t.Context())
		opts.Progress = func(atomic.DrainReport) error { cancel(); return nil }
		report, err := f.Drain(ctx, old(), action, &opts)
		cancel()
		if opts.Resume = report.Resume; err == nil {
			assert.Equal(t, []int64{report.Matched, report.Changed}, []int64{n + 1, n + 1})
			assert.Equal(t, stops >= 10, true)
			break
		}
		if assert.Is(t, err, context.Canceled); stops > 30 {
			t.Fatal("resuming gets no further")
		}
		if stops == 3 {
			f.insert(`{"_id":-1,"state":"old"}`) // behind the resume point
		}
	}
	assert.Equal(t, f.count(atomic.Eq("n", 1)), n+1)

	other := must(atomic.New[item](f.raw.Database().Collection("other"), nil))
	assert.Is(t, errOf(other.Drain(t.Context(), old(), action, &opts)), readside.ErrInvalid)
	assert.Is(t, errOf(f.Drain(t.Context(), old(), action, &atomic.DrainOptions{Resume: "nonsense"})), readside.ErrInvalid)
	assert.Is(t, errOf(f.Drain(t.Context(), old(), atomic.Action{}, nil)), readside.ErrInvalid)
	assert.Equal(t, must(other.Drain(t.Context(), old(), action, nil)).Passes, 1) // the collection does not exist
}

func TestDrainReportsFailuresAndGoesOn(t *testing.T) {
	bad := errors.New("bad")
	renew := func(_ context.Context, docs []*item) error {
		for _, doc := range docs {
			if doc.ID == int32(30) {
				return bad
			}
			doc.State, doc.N = "new", doc.N+1
		}
		return nil
	}
	for _, c := range []struct {
		action atomic.Action
		cause  error
	}{
		{atomic.Apply(atomic.Set("state", "new"), atomic.Inc("n", 1), atomic.Inc("x", 1)), readside.ErrInvalid},
		{atomic.EachBatch(renew), bad},
	} {
		f := setUp(t)
		f.fill(150)
		ok(t, f.Update(t.Context(), atomic.ID(30), atomic.Set("x", "text")))
		report, err := f.Drain(t.Context(), old(), c.action, nil)
		assert.Is(t, err, atomic.ErrNoProgress)
		assert.Equal(t, len(report.Failed), 1)
		assert.Equal(t, report.Failed[0].ID.AsInt64(), 30)
		assert.Is(t, report.Failed[0].Err, c.cause)
		assert.Equal(t, []int64{report.Changed, f.count(atomic.Eq("n", 1))}, []int64{149, 149})
	}
}

// The third batch goes in two requests, and the server refuses a document in each.
func TestDrainAccountsForBothHalvesOfABatch(t *testing.T) {
	for _, action := range []atomic.Action{
		atomic.Apply(atomic.Set("state", "new"), atomic.Inc("n", 1)),
		atomic.Each(func(_ context.Context, doc *item) error {
			doc.State, doc.N = "new", doc.N+1
			return nil
		}),
	} {
		f, ctx := setUp(t), t.Context()
		f.fill(500)
		ok(t, f.raw.Database().RunCommand(ctx, parse(`{"collMod":"items","validator":{"$nor":[{"_id":{"$in":[250,450]},"state":"new"}]}}`)).Err())
		report, err := f.Drain(ctx, old(), action, &atomic.DrainOptions{BatchTime: time.Hour})
		assert.Is(t, err, atomic.ErrNoProgress)
		var failed []int64
		for _, failure := range report.Failed {
			assert.Is(t, failure.Err, readside.ErrInvalid)
			failed = append(failed, failure.ID.AsInt64())
		}
		assert.Equal(t, failed, []int64{250, 450})
		assert.Equal(t, []int64{report.Changed, f.count(atomic.Eq("n", 1))}, []int64{498, 498})
	}
}

func TestDrainNeverLoops(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.fill(300)
	assert.Is(t, errOf(f.Drain(ctx, old(), atomic.Apply(atomic.Inc("n", 1)), nil)), atomic.ErrNoProgress)
	assert.Equal(t, []int64{f.count(atomic.Eq("n", 1)), f.count(atomic.Gt("n", 1))}, []int64{100, 0}) // one batch, once

	idle := atomic.Each(func(context.Context, *item) error { return nil })
	report, err := f.Drain(ctx, old(), idle, &atomic.DrainOptions{MaxFailures: 5, BatchSize: 10})
	assert.Is(t, err, atomic.ErrNoProgress)
	assert.Equal(t, len(report.Failed), 10)

	report, err = f.Drain(ctx, old(), atomic.Delete(), &atomic.DrainOptions{MaxPasses: 4, Progress: func(atomic.DrainReport) error {
		return errOf(f.Insert(ctx, item{ID: -rand.Int64(), State: "old"}))
	}})
	assert.Is(t, err, atomic.ErrNoProgress)
	assert.Equal(t, report.Passes, 4)
}

func TestDrainPaces(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.fill(160)
	var sizes []int
	slow := atomic.EachBatch(func(_ context.Context, docs []*item) error {
		sizes = append(sizes, len(docs))
		time.Sleep(time.Duration(len(docs)) * time.Millisecond)
		for _, doc := range docs {
			doc.State = "new"
		}
		return nil
	})
	must(f.Drain(ctx, old(), slow, &atomic.DrainOptions{BatchTime: 20 * time.Millisecond}))
	assert.Equal(t, sizes[0], 100)
	assert.Equal(t, sizes[1] <= 20, true)

	start := time.Now()
	must(f.Drain(ctx, atomic.All(), atomic.Delete(), &atomic.DrainOptions{Rate: 400, BatchSize: 40}))
	assert.Equal(t, time.Since(start) >= 300*time.Millisecond, true) // all but the last batch are waited for
}

func TestDropEmpty(t *testing.T) {
	f := setUp(t)
	f.insert(`{"_id":{"k":""},"a":null,"b":"","c":[],"d":{},"zero":0,"no":false,"deep":{"x":{"y":null}},"mix":{"x":"","y":" "},"list":[null,{"x":"","y":1},{"x":[]}],"a.b":""}`,
		`{"_id":"","n":0}`)
	report := must(f.Drain(t.Context(), atomic.All(), atomic.DropEmpty(), nil))
	assert.Equal(t, []int64{report.Matched, report.Changed, int64(report.Passes)}, []int64{1, 1, 2})
	f.holds(`{"_id":{"k":""},"zero":0,"no":false,"mix":{"y":" "},"list":[null,{"y":1},{}]}`)
	f.holds(`{"_id":"","n":0}`)
}
