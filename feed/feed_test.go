package feed_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/exampledb"
	"github.com/readside/readside/internal/sinktest"
	"github.com/readside/readside/internal/testenv"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"), goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"))
}

var quiet = slog.New(slog.DiscardHandler)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T, documents ...string) *exampledb.DB {
	db := exampledb.Open(documents...)
	t.Cleanup(db.Close)
	return db
}

func create(ctx context.Context, db readside.Store, id string) error {
	return readside.Create(ctx, db, &readside.Doc{ID: id, JSON: []byte(`{}`)})
}

func TestFuncIsASink(t *testing.T) { sinktest.Run(t, sinktest.Func()) }

// A roster is a function's own projection: the ids that exist.
type roster struct {
	mu        sync.Mutex
	ids       map[string]bool
	delivered int
}

func (r *roster) apply(_ context.Context, changes []readside.Change) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range changes {
		if r.ids[c.Doc.ID] = true; c.Deleted {
			delete(r.ids, c.Doc.ID)
		}
		r.delivered++
	}
	return nil
}

func (r *roster) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return fmt.Sprint(maps.Clone(r.ids))
}

func TestANewVersionDeliversEverythingAgain(t *testing.T) {
	db, r := newStore(t, `{"_id":"a"}`, `{"_id":"b"}`), roster{ids: map[string]bool{}}
	ledger := sinktest.Mirror(t, db)
	for _, step := range []struct {
		version   string
		delivered int
	}{{"1", 2}, {"1", 2}, {"2", 4}} {
		check(t, feed.New(db, feed.Func(ledger, step.version, r.apply), &feed.Options{Logger: quiet}).CatchUp(t.Context()))
		if r.delivered != step.delivered {
			t.Errorf("version %s: %d delivered, want %d", step.version, r.delivered, step.delivered)
		}
	}
}

func couchRequest(t *testing.T, method, url, body string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	check(t, err)
	req.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(req)
	check(t, err)
	if check(t, reply.Body.Close()); reply.StatusCode >= http.StatusMultipleChoices {
		t.Fatal(reply.Status)
	}
}

func TestARunningFollowerNoticesPurgesAndANewDatabase(t *testing.T) {
	ctx, url, r := t.Context(), testenv.CouchDatabase(t), roster{ids: map[string]bool{}}
	db, err := couch.Open(ctx, url, nil)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	f := feed.New(db, feed.Func(sinktest.Mirror(t, db), "1", r.apply), &feed.Options{Logger: quiet})
	sinktest.Follow(t, f)
	expect := func(want string) {
		t.Helper()
		if check(t, f.Wait(ctx)); r.String() != want {
			t.Errorf("got %s, want %s", &r, want)
		}
	}
	check(t, errors.Join(create(ctx, db, "a"), create(ctx, db, "b")))
	expect("map[a:true b:true]")

	a, err := readside.Get[readside.Doc](ctx, db, "a")
	check(t, err)
	couchRequest(t, http.MethodPost, url+"/_purge", fmt.Sprintf(`{"a":[%q]}`, a.Rev))
	expect("map[b:true]")

	couchRequest(t, http.MethodDelete, url, "")
	// CouchDB names shard files by the second, and may still be removing the old ones.
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	couchRequest(t, http.MethodPut, url, "")
	check(t, create(ctx, db, "c"))
	expect("map[c:true]")
	if lost := f.Stats().Read.Errors["history lost"]; lost < 2 {
		t.Errorf("history was lost %d times, want at least 2", lost)
	}
}

func TestWaitEndsWhileOthersKeepWriting(t *testing.T) {
	db := newStore(t)
	mirror := sinktest.Mirror(t, db)
	sinktest.Follow(t, feed.New(db, mirror, &feed.Options{BatchSize: 20}))
	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	for range 4 {
		writers.Go(func() {
			for create(ctx, db, "") == nil {
				continue
			}
		})
	}
	waiter := feed.New(db, mirror, nil)
	for i := range 10 {
		id := fmt.Sprint("mine", i)
		check(t, create(ctx, db, id))
		check(t, waiter.Wait(ctx))
		_, err := readside.Get[readside.Doc](ctx, mirror, id)
		check(t, err)
	}
}

func TestFaults(t *testing.T) {
	for name, c := range map[string]struct {
		fault    error
		failures int32 // before the function works
		patience time.Duration
		want     error
		calls    int32 // if it is certain
	}{
		"a passing fault is retried": {fault: errors.New("busy"), failures: 3, calls: 4},
		"a refused password is not":  {fault: readside.ErrDenied, failures: 3, want: readside.ErrDenied, calls: 1},
		"patience ends":              {fault: readside.ErrUnavailable, failures: 1e6, patience: 50 * time.Millisecond, want: readside.ErrUnavailable},
		"a deletion is never passed": {fault: readside.ErrInvalid, failures: 1e6, want: readside.ErrInvalid, calls: 2},
	} {
		t.Run(name, func(t *testing.T) {
			db := newStore(t, `{"_id":"a"}`)
			var calls atomic.Int32
			f := feed.New(db, feed.Func(sinktest.Mirror(t, db), "1", func(context.Context, []readside.Change) error {
				if calls.Add(1) <= c.failures {
					return c.fault
				}
				return nil
			}), &feed.Options{Patience: c.patience, Logger: quiet})
			if err := f.CatchUp(t.Context()); !errors.Is(err, c.want) || c.calls > 0 && calls.Load() != c.calls {
				t.Errorf("got %v after %d calls, want %v after %d", err, calls.Load(), c.want, c.calls)
			}
			// The checkpoint has moved only if the function succeeded.
			status, err := f.Status(t.Context(), 10)
			if check(t, err); (status.Behind == 0) != (c.want == nil) || len(f.Stats().Write.Errors) == 0 {
				t.Errorf("the status is %+v, and the counts are %+v", status, f.Stats())
			}
		})
	}
}

// A countingSource is a store that counts the reads of its changes.
type countingSource struct {
	readside.Source
	store readside.Store
	reads chan struct{}
}

func (s countingSource) Changes(ctx context.Context, q readside.ChangesQuery) (readside.ChangeBatch, error) {
	s.reads <- struct{}{}
	return readside.Changes(ctx, s.store, q)
}

type documents struct{ front *readside.Documents }

func (d documents) Documents() *readside.Documents { return d.front }

func TestAStuckSinkStopsItsOwnReaderAndNoOther(t *testing.T) {
	db := newStore(t)
	for range 20 {
		check(t, create(t.Context(), db, ""))
	}
	source := countingSource{store: db, reads: make(chan struct{}, 100)}
	front, err := readside.NewDocuments(source, readside.Rules{})
	check(t, err)
	sinktest.Follow(t, feed.New(documents{front}, feed.Func(sinktest.Mirror(t, db), "1", func(ctx context.Context, _ []readside.Change) error {
		<-ctx.Done()
		return ctx.Err()
	}), &feed.Options{BatchSize: 1}))
	for range 3 { // one with the sink, and two ahead
		<-source.reads
	}
	check(t, feed.New(db, sinktest.Mirror(t, db), &feed.Options{BatchSize: 1}).CatchUp(t.Context()))
	if more := len(source.reads); more > 0 {
		t.Errorf("it read %d batches too far ahead", more)
	}
}

func TestOneWorksAndTheOtherTakesOverAtAStop(t *testing.T) {
	db := newStore(t, `{"_id":"a"}`)
	mirror := sinktest.Mirror(t, db)
	patient := &feed.Options{Lease: 4 * time.Second}
	first, second := feed.New(db, mirror, patient), feed.New(db, mirror, patient)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- first.Run(ctx) }()
	check(t, first.Wait(t.Context()))
	sinktest.Follow(t, second)
	check(t, create(ctx, db, "b"))
	check(t, second.Wait(ctx))
	stop()
	check(t, <-stopped)

	check(t, create(t.Context(), db, "c"))
	check(t, first.Wait(t.Context()))
	if a, b := first.Stats().Write.Items, second.Stats().Read.Items; a != 2 || b != 1 {
		t.Errorf("the first wrote %d documents and the second read %d, want 2 and 1", a, b)
	}
}

func TestAFunctionHearsThatWhatItGotBeforeACrashHasVanished(t *testing.T) {
	old, r := newStore(t, `{"_id":"a"}`), roster{ids: map[string]bool{}}
	ledger := sinktest.Mirror(t, old)
	check(t, feed.New(old, feed.Func(ledger, "1", r.apply), nil).CatchUp(t.Context()))
	check(t, create(t.Context(), old, "unrecorded"))
	crashing := feed.New(old, feed.Func(ledger, "1", func(ctx context.Context, changes []readside.Change) error {
		return errors.Join(r.apply(ctx, changes), readside.ErrClosed)
	}), nil)
	if err := crashing.Run(t.Context()); !errors.Is(err, readside.ErrClosed) {
		t.Fatal(err)
	}
	if report, err := crashing.Verify(t.Context()); err != nil || report.OK() {
		t.Errorf("got %+v, %v; want the unfinished delivery as a difference", report, err)
	}

	check(t, feed.New(newStore(t, `{"_id":"b"}`), feed.Func(ledger, "1", r.apply), &feed.Options{Logger: quiet}).CatchUp(t.Context()))
	if want := "map[b:true]"; r.String() != want {
		t.Errorf("got %s, want %s", &r, want)
	}
}
