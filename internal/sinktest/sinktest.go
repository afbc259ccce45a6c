// Package sinktest is the conformance suite that every feed.Sink passes.
package sinktest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
)

// A Subject is a kind of sink. It is fed documents like
//
//	{"_id": "u7", "type": "user", "name": "n3", "follows": ["u2", "u9"]}
//
// and its projection must depend on both name and follows.
type Subject struct {
	// Open returns a new, empty sink, and closes it when the test ends.
	Open func(t *testing.T, source readside.Store) feed.Sink
	// Refused is the JSON of a document, without _id, that the sink refuses.
	Refused string
	// Source returns a new, empty store to follow. The default is a folder.
	Source func(t *testing.T) readside.Store
}

// Func returns the Subject for [feed.Func]. Its function cannot say which
// document is at fault, so the follower must find it.
func Func() Subject {
	return Subject{Refused: `{"poison":true}`, Open: func(t *testing.T, source readside.Store) feed.Sink {
		return feed.Func(Mirror(t, source), "1", func(_ context.Context, changes []readside.Change) error {
			if slices.ContainsFunc(changes, func(c readside.Change) bool { return bytes.Contains(c.Doc.JSON, []byte("poison")) }) {
				return fmt.Errorf("%w: poison", readside.ErrInvalid)
			}
			return nil
		})
	}}
}

// Mirror opens an empty mirror of source, and closes it when the test ends.
func Mirror(t *testing.T, source readside.Store) *embedded.Mirror {
	mirror, err := embedded.OpenMirror(t.TempDir(), source, nil)
	closeLater(t, mirror, err)
	return mirror
}

// Follow runs f until the test ends.
func Follow(t *testing.T, f *feed.Follower) {
	var running sync.WaitGroup
	running.Go(func() {
		if err := f.Run(t.Context()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
}

func openFolder(t *testing.T) readside.Store {
	db, err := embedded.Open(t.TempDir(), nil)
	closeLater(t, db, err)
	return db
}

func closeLater(t *testing.T, opened io.Closer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := opened.Close(); err != nil {
			t.Error(err)
		}
	})
}

// Run runs the suite.
func Run(t *testing.T, subject Subject) {
	if subject.Source == nil {
		subject.Source = openFolder
	}
	for name, test := range map[string]func(*rig){
		"fencing":      testFencing,
		"following":    testFollowing,
		"dead letters": testDeadLetters,
		"lost history": testLostHistory,
		"lost replies": testLostReplies,
		"takeover":     testTakeover,
	} {
		t.Run(name, func(t *testing.T) {
			r := &rig{T: t, Subject: subject, random: rand.New(rand.NewPCG(7, 7))}
			r.db = r.Source(r.T)
			r.sink = subject.Open(t, r.db)
			test(r)
		})
	}
}

type rig struct {
	*testing.T
	Subject
	random *rand.Rand
	db     readside.Store
	sink   feed.Sink
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) follower(sink feed.Sink) *feed.Follower {
	return feed.New(r.db, sink, &feed.Options{BatchSize: 7, Lease: 600 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)})
}

func (r *rig) put(id, body string) {
	r.Helper()
	_, err := readside.Upsert(r.Context(), r.db, id, func(doc *readside.Doc) error { doc.JSON = []byte(body); return nil })
	r.ok(err)
}

func user(name string, follows ...any) string {
	return fmt.Sprintf(`{"type":"user","name":%q,"follows":["u%v","u%v"]}`, append([]any{name}, follows...)...)
}

// churn makes n random writes and deletes.
func (r *rig) churn(n int) {
	for range n {
		id := fmt.Sprint("u", r.random.IntN(25))
		if r.random.IntN(4) > 0 {
			r.put(id, user(fmt.Sprint("n", r.random.IntN(9)), r.random.IntN(30), r.random.IntN(30)))
		} else if err := readside.Delete(r.Context(), r.db, id); !errors.Is(err, readside.ErrNotFound) {
			r.ok(err)
		}
	}
}

// expect checks how many documents are missing, extra and different.
func (r *rig) expect(f *feed.Follower, want ...int) {
	r.Helper()
	report, err := f.Verify(r.Context())
	r.ok(err)
	if got := []int{report.Missing, report.Extra, report.Different}; !slices.Equal(got, want) {
		r.Errorf("missing, extra and different are %v, want %v: %+v", got, want, report.Examples)
	}
}

func (r *rig) expectStatus(f *feed.Follower, want feed.Status) {
	r.Helper()
	if got, err := f.Status(r.Context(), 1000); err != nil || got != want {
		r.Errorf("got status %+v and error %v, want %+v", got, err, want)
	}
}

func testFencing(r *rig) {
	ctx := r.Context()
	first := feed.Checkpoint{Version: 1, Holder: "a", Position: "p", Declaration: r.sink.Declaration(), Generation: 1, Loading: true}
	var won atomic.Int32
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() {
			if err := r.sink.Commit(ctx, feed.Batch{Checkpoint: first}); err == nil {
				won.Add(1)
			} else if !errors.Is(err, feed.ErrFenced) {
				r.Error(err)
			}
		})
	}
	racers.Wait()
	late := feed.Change{Doc: readside.Doc{ID: "u1", JSON: []byte(`{"_id":"u1",` + user("n", 1, 2)[1:])}}
	if err := r.sink.Commit(ctx, feed.Batch{Changes: []feed.Change{late}, Checkpoint: first}); !errors.Is(err, feed.ErrFenced) || won.Load() != 1 {
		r.Errorf("%d commits of one version won, and a late one gave %v", won.Load(), err)
	}
	r.ok(r.sink.Compare(ctx, func(func(readside.Doc, error) bool) {}, func(d feed.Difference) { r.Errorf("a fenced commit left %+v", d) }))

	_, err := r.sink.Raise(ctx, true)
	r.ok(err)
	raised, err := r.sink.Raise(ctx, false)
	r.ok(err)
	state, err := r.sink.State(ctx)
	r.ok(err)
	if want := (feed.Requests{Tickets: 2, Rebuilds: 1}); raised != want || state.Raised != want || state.Checkpoint != first {
		r.Errorf("raised %+v, and the state is %+v", raised, state)
	}
}

func testFollowing(r *rig) {
	f := r.follower(r.sink)
	for i := range 20 {
		r.put(fmt.Sprint("u", i), user("n", i+1, 40))
	}
	r.expectStatus(f, feed.Status{Behind: 20})
	r.ok(f.CatchUp(r.Context()))
	r.expectStatus(f, feed.Status{Built: true})
	r.expect(f, 0, 0, 0)

	r.put("u1", user("renamed", 2, 40))
	r.put("u2", user("n", 5, 40))
	r.put("new", user("n", 1, 2))
	r.ok(readside.Delete(r.Context(), r.db, "u3"))
	r.expectStatus(f, feed.Status{Built: true, Behind: 4})
	r.expect(f, 1, 1, 2)

	Follow(r.T, r.follower(r.sink))
	r.churn(60)
	r.ok(f.Wait(r.Context()))
	r.expectStatus(f, feed.Status{Built: true})
	r.expect(f, 0, 0, 0)
	r.ok(f.Rebuild(r.Context()))
	r.expect(f, 0, 0, 0)
}

func testDeadLetters(r *rig) {
	f := r.follower(r.sink)
	r.put("bad", user("good at first", 1, 2))
	r.ok(f.CatchUp(r.Context()))
	r.put("u1", user("before", 1, 2))
	r.put("bad", r.Refused)
	r.put("u2", user("after", 1, 2))
	r.ok(f.CatchUp(r.Context()))
	r.expectStatus(f, feed.Status{Built: true, DeadLetters: 1})
	for letter, err := range f.DeadLetters(r.Context()) {
		if err != nil || letter.ID != "bad" || letter.Reason == "" {
			r.Errorf("got %+v and error %v", letter, err)
		}
	}
	r.expect(f, 0, 0, 0) // its old projection would be different

	r.put("bad", user("good again", 1, 2))
	r.ok(f.CatchUp(r.Context()))
	r.expectStatus(f, feed.Status{Built: true})
	r.expect(f, 0, 0, 0)
}

func testLostHistory(r *rig) {
	r.churn(60)
	r.put("bad", r.Refused)
	r.ok(r.follower(r.sink).CatchUp(r.Context()))

	r.db = r.Source(r.T)
	r.put("u1", user("only", 2, 3))
	f := r.follower(r.sink)
	r.expectStatus(f, feed.Status{Built: true, Rebuilding: true, Behind: 1, DeadLetters: 1})
	r.ok(f.CatchUp(r.Context()))
	r.expectStatus(f, feed.Status{Built: true})
	r.expect(f, 0, 0, 0)
}

// A faulty sink lets a function decide about each commit.
type faulty struct {
	feed.Sink
	commit func(ctx context.Context, commit func() error) error
}

func (s faulty) Commit(ctx context.Context, b feed.Batch) error {
	return s.commit(ctx, func() error { return s.Sink.Commit(ctx, b) })
}

func testLostReplies(r *rig) {
	random := rand.New(rand.NewPCG(8, 8))
	f := r.follower(faulty{r.sink, func(_ context.Context, commit func() error) error {
		switch random.IntN(8) {
		case 0:
			return readside.ErrUnavailable
		case 1:
			return errors.Join(commit(), readside.ErrUnknownOutcome)
		default:
			return commit()
		}
	}})
	r.churn(40)
	Follow(r.T, f)
	for range 3 {
		r.churn(20)
		r.ok(r.follower(r.sink).Wait(r.Context()))
	}
	r.expect(r.follower(r.sink), 0, 0, 0)
	if stats := f.Stats(); len(stats.Write.Errors) == 0 || stats.Write.Items == 0 {
		r.Errorf("the counts are %+v", stats)
	}
}

// testTakeover freezes a follower with an old version of a document in hand.
func testTakeover(r *rig) {
	var freeze atomic.Bool
	frozen, thaw, thawed := make(chan struct{}), make(chan struct{}), make(chan error)
	first := r.follower(faulty{r.sink, func(_ context.Context, commit func() error) error {
		if !freeze.Swap(false) {
			return commit()
		}
		close(frozen)
		<-thaw
		err := commit()
		thawed <- err
		return err
	}})
	Follow(r.T, first)
	r.ok(first.Wait(r.Context()))
	freeze.Store(true)
	r.put("u1", user("old", 2, 3))
	<-frozen

	r.put("u1", user("new", 4, 5))
	second := r.follower(r.sink)
	Follow(r.T, second)
	err := second.Wait(r.Context())
	close(thaw)
	if late := <-thawed; err != nil || !errors.Is(late, feed.ErrFenced) {
		r.Errorf("waiting gave %v, and the frozen follower's commit %v", err, late)
	}
	r.expect(second, 0, 0, 0)
}
