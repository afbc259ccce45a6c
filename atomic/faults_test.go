package atomic_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	counter "sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/readside/readside"
	"github.com/readside/readside/atomic"
	"github.com/readside/readside/internal/assert"
	"github.com/readside/readside/internal/mongotest"
)

// unconfirmed applies a write, and then answers that no majority has it.
func unconfirmed() bson.M {
	return bson.M{"writeConcernError": bson.M{"code": 64, "errmsg": "waiting for replication timed out"}}
}

// askToResend applies a write, and then answers so that the driver sends it again.
func askToResend() bson.M {
	return bson.M{"writeConcernError": bson.M{"code": 89, "errmsg": "network timeout"}, "errorLabels": bson.A{"RetryableWriteError"}}
}

func TestFaults(t *testing.T) {
	set := startReplicaSet(t)
	connect := func(t *testing.T, retryWrites bool) *fixture {
		client := must(mongo.Connect(set.client().SetRetryWrites(retryWrites)))
		t.Cleanup(func() {
			set.fail(context.Background(), "off", bson.M{})
			ok(t, client.Disconnect(context.Background()))
		})
		raw := client.Database("faults").Collection(t.Name())
		return &fixture{Collection: must(atomic.New[item](raw, nil)), t: t, raw: raw}
	}

	t.Run("an unknown outcome is reported and not repeated", func(t *testing.T) {
		f, ctx := connect(t, false), t.Context()
		f.fill(2)
		set.fail(ctx, "alwaysOn", unconfirmed())
		together(20, func(int) { assert.Is(t, f.Update(ctx, atomic.ID(0), atomic.Inc("n", 1)), readside.ErrUnknownOutcome) })
		assert.Is(t, errOf(f.FindAndUpdate(ctx, atomic.ID(0), atomic.Inc("n", 1))), readside.ErrUnknownOutcome)
		assert.Is(t, errOf(f.Modify(ctx, 0, increment)), readside.ErrUnknownOutcome)
		assert.Is(t, f.Buffer(nil).Add(ctx, 0, atomic.Inc("n", 1)), readside.ErrUnknownOutcome)
		assert.Equal(t, f.n(0), 23)

		commits := unconfirmed()
		commits["failCommands"] = bson.A{"commitTransaction"}
		set.fail(ctx, "alwaysOn", commits)
		impatient, giveUp := context.WithCancel(ctx)
		var caller sync.WaitGroup
		caller.Go(func() {
			assert.Is(t, f.Once("op").Update(impatient, atomic.ID(1), atomic.Inc("n", 1)), readside.ErrUnknownOutcome)
		})
		mongotest.Until(t, func() bool { return f.n(1) == 1 })
		giveUp()
		caller.Wait()

		// Only for updates: the commit that was given up on may still be on its way.
		set.fail(ctx, bson.M{"times": 1}, bson.M{"closeConnection": true, "failCommands": bson.A{"update"}})
		assert.Is(t, f.Update(ctx, atomic.ID(0), atomic.Inc("n", 1)), readside.ErrUnknownOutcome)
		ok(t, f.Once("op").Update(ctx, atomic.ID(1), atomic.Inc("n", 1)))
		assert.Equal(t, f.n(1), 1)
	})

	t.Run("a resent flush counts once", func(t *testing.T) {
		f, ctx := connect(t, true), t.Context()
		f.fill(4)
		set.fail(ctx, bson.M{"times": 4}, askToResend())
		b := f.Buffer(&atomic.BufferOptions{Interval: time.Hour, Size: 40})
		together(40, func(i int) { ok(t, b.Add(ctx, i%4, atomic.Inc("n", 1))) })
		assert.Equal(t, f.count(atomic.Eq("n", 10)), 4)
	})

	t.Run("a drain outlasts lost writes and reads", func(t *testing.T) {
		f, ctx := connect(t, true), t.Context()
		f.fill(300)
		faults := []bson.M{unconfirmed(), {"closeConnection": true}, {"errorCode": 11601, "failCommands": bson.A{"find"}}}
		must(f.Drain(ctx, old(), atomic.Apply(atomic.Set("state", "new"), atomic.Inc("n", 1)), &atomic.DrainOptions{
			BatchSize: 50,
			Progress: func(atomic.DrainReport) error {
				if len(faults) > 0 {
					set.fail(ctx, bson.M{"times": 2}, faults[0])
					faults = faults[1:]
				}
				return nil
			},
		}))
		assert.Equal(t, f.count(atomic.Eq("n", 1)), 300)
	})

	t.Run("a drain repeats only the half of a batch that failed", func(t *testing.T) {
		f, ctx := connect(t, true), t.Context()
		f.fill(500)
		for _, id := range []int{250, 450} { // one in each half of the third batch
			ok(t, f.Update(ctx, atomic.ID(id), atomic.Set("x", "text")))
		}
		action := atomic.Apply(atomic.Set("state", "new"), atomic.Inc("x", 1))
		report, err := f.Drain(ctx, old(), action, &atomic.DrainOptions{BatchTime: time.Hour, Progress: func(r atomic.DrainReport) error {
			if r.Matched == 200 {
				set.fail(ctx, bson.M{"times": 1}, bson.M{"closeConnection": true})
			}
			return nil
		}})
		assert.Is(t, err, atomic.ErrNoProgress)
		assert.Equal(t, []int64{report.Changed, f.count(atomic.Eq("x", 1))}, []int64{498, 498})
	})

	t.Run("chaos", func(t *testing.T) { chaos(t, set, connect(t, true), connect(t, false)) })
}

// chaos runs increments, sequences and conditional updates side by side. Faults
// strike as the increments pass their marks, so each meets work under way.
func chaos(t *testing.T, set *replicaSet, f, unretried *fixture) {
	const increments, counters, registers = 5000, 32, 4
	const pause = 60 * time.Millisecond // between the calls that run beside the increments
	ctx := t.Context()
	f.fill(counters + registers)
	var next counter.Int64
	busy := func() bool { return next.Load() < increments && ctx.Err() == nil }
	var work sync.WaitGroup
	t.Cleanup(work.Wait)

	for worker := range 16 {
		work.Go(func() {
			for op := next.Add(1); op <= increments && ctx.Err() == nil; op = next.Add(1) {
				add := func() error {
					return []*fixture{f, unretried}[worker%2].Once(fmt.Sprint(op)).Update(ctx, atomic.ID(op%counters), atomic.Inc("n", 1))
				}
				err := add()
				for errors.Is(err, readside.ErrUnknownOutcome) || errors.Is(err, readside.ErrUnavailable) {
					err = add()
				}
				if ok(t, err); op%25 == 0 {
					ok(t, add()) // delivered twice
				}
			}
		})
	}
	numbers := make([][]int64, 3)
	for i := range numbers {
		s := must(atomic.NewSequence([]*fixture{f, unretried}[i%2].raw, "sequence", &atomic.SequenceOptions{Block: 1 + 4*i}))
		work.Go(func() {
			for ; busy(); time.Sleep(pause) {
				n, err := s.Next(ctx)
				ok(t, err)
				numbers[i] = append(numbers[i], n)
			}
		})
	}
	histories, start := make([][]porcupine.Operation, 8), time.Now()
	for client := range histories {
		work.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(client)))
			for n := 1; busy(); n++ {
				id := counters + random.IntN(registers)
				via := []*fixture{f, f, f, unretried}[client%4]
				if seen, err := via.Get(ctx, atomic.ID(id)); err == nil {
					histories[client] = append(histories[client], swap(t, via, start, cas{id, seen.N, n*len(histories) + client}))
				}
				time.Sleep(pause - time.Since(start)%pause) // all wake together, and so collide
			}
		})
	}

	times := bson.M{"times": 6}
	faults := []func(){
		func() { set.fail(ctx, times, unconfirmed()) },
		set.cut,
		func() { set.stepDown(t) },
		func() { set.fail(ctx, times, bson.M{"closeConnection": true}) },
		func() { set.fail(ctx, times, askToResend()) },
		func() { set.fail(ctx, times, bson.M{"errorCode": 10107}) },
	}
	for i := range 2 * len(faults) {
		mongotest.Until(t, func() bool { return next.Load() >= int64(i+1)*increments/14 })
		faults[i%len(faults)]()
	}
	work.Wait()
	set.fail(ctx, "off", bson.M{})

	total := 0
	for id := range counters {
		total += f.n(id)
	}
	assert.Equal(t, total, increments)

	all := slices.Concat(numbers...)
	assert.Equal(t, distinct(all), len(all))
	for _, own := range numbers {
		assert.Equal(t, len(own) > 0 && slices.IsSorted(own), true)
	}

	history := slices.Concat(histories...)
	for id := counters; id < counters+registers; id++ { // the last value must be the history's too
		history = append(history, swap(t, f, start, cas{id, f.n(id), -1}))
	}
	tally := map[any]int{}
	for _, op := range history {
		tally[op.Output]++
	}
	t.Logf("%d increments, %d sequence numbers, conditional updates: %v", total, len(all), tally)
	assert.Equal(t, tally[applied] > 0 && tally[failed] > 0, true)
	assert.Equal(t, porcupine.CheckOperationsTimeout(registerModel(), settleUnknown(history), time.Minute), porcupine.Ok)
}

// A cas sets a register to a value that is never used twice, if it holds from.
type cas struct{ id, from, to int }

const applied, failed, unknown, unsent = "applied", "failed", "unknown", "unsent"

func swap(t *testing.T, f *fixture, start time.Time, c cas) porcupine.Operation {
	op := porcupine.Operation{Input: c, Call: int64(time.Since(start))}
	err := f.Update(t.Context(), atomic.ID(c.id).If(atomic.Eq("n", c.from)), atomic.Set("n", c.to))
	switch op.Return = int64(time.Since(start)); {
	case err == nil:
		op.Output = applied
	case errors.Is(err, atomic.ErrConditionFailed):
		op.Output = failed
	case errors.Is(err, readside.ErrUnknownOutcome):
		op.Output, op.Return = unknown, math.MaxInt64
	default:
		assert.Is(t, err, readside.ErrUnavailable)
		op.Output = unsent
	}
	return op
}

// settleUnknown keeps the search small. Values are unique and each register ends
// with a swap, so an unknown one took effect just if an applied one follows from it.
func settleUnknown(history []porcupine.Operation) []porcupine.Operation {
	replaced := map[int]bool{}
	for again := true; again; {
		again = false
		for i, op := range history {
			c := op.Input.(cas)
			if op.Output == unknown && replaced[c.to] {
				history[i].Output = applied
			}
			if history[i].Output == applied && !replaced[c.from] {
				replaced[c.from], again = true, true
			}
		}
	}
	return slices.DeleteFunc(history, func(op porcupine.Operation) bool { return op.Output == unknown || op.Output == unsent })
}

func registerModel() porcupine.Model {
	return porcupine.Model{
		Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
			byID := map[int][]porcupine.Operation{}
			for _, op := range history {
				id := op.Input.(cas).id
				byID[id] = append(byID[id], op)
			}
			return slices.Collect(maps.Values(byID))
		},
		Init: func() any { return 0 },
		Step: func(state, input, output any) (bool, any) {
			c := input.(cas)
			if output == applied {
				return state == c.from, c.to
			}
			return state != c.from, state
		},
	}
}
