package socket

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/sinktest"
	"github.com/readside/readside/internal/storetest"
	"github.com/readside/readside/views"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

// opened returns a function that opens a folder, and checks who then holds it.
func opened(t *testing.T, held bool) func(*Folder, error) *Folder {
	return func(f *Folder, err error) *Folder {
		t.Helper()
		is(t, err, nil)
		t.Cleanup(func() { is(t, f.Close(), nil) })
		db, err := f.Open(t.Context())
		is(t, err, nil)
		if _, remote := db.(*Folder); remote == held {
			t.Fatalf("got a %T, and held should be %v", db, held)
		}
		return f
	}
}

var sharing = Options{Share: true}

func stores(t *testing.T, dir string) (holder, caller *Folder) {
	return opened(t, true)(Store(dir, readside.Rules{}, sharing)), opened(t, false)(Store(dir, readside.Rules{}, sharing))
}

func mirrors(t *testing.T) (holder, caller *Folder) {
	dir := t.TempDir()
	return opened(t, true)(Mirror(dir, "", sharing)), opened(t, false)(Mirror(dir, "", sharing))
}

func put(ctx context.Context, db readside.Store, id string) error {
	return readside.Put(ctx, db, &readside.Doc{ID: id, JSON: []byte(`{}`)})
}

func TestStoreConformance(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T, rules readside.Rules) views.Store {
		dir := t.TempDir()
		opened(t, true)(Store(dir, readside.Rules{TypeField: "not_the_callers"}, sharing))
		f, err := Store(dir, rules, Options{})
		return opened(t, false)(f, err)
	})
}

func TestSinkConformance(t *testing.T) {
	t.Parallel()
	many := make([]int, 400)
	for i := range many {
		many[i] = i
	}
	tooMany, err := json.Marshal(map[string][]int{"a": many, "b": many})
	is(t, err, nil)
	sinktest.Run(t, sinktest.Subject{Refused: string(tooMany), Open: func(t *testing.T, _ readside.Store) feed.Sink {
		_, mirror := mirrors(t)
		is(t, views.Deploy(t.Context(), mirror, views.View{Key: views.Fields("a", "b")}), nil)
		return mirror.Sink()
	}})
}

func TestLongStreams(t *testing.T) {
	const n = 2*pageItems + 1
	ctx := t.Context()
	_, mirror := mirrors(t)
	batch := feed.Batch{Checkpoint: feed.Checkpoint{Version: 1, Generation: 1, Built: true}}
	doc := func(prefix string, i int) readside.Doc {
		return readside.Doc{ID: fmt.Sprint(prefix, i), JSON: fmt.Appendf(nil, `{"_id":"%s%d"}`, prefix, i)}
	}
	for i := range n {
		batch.Changes = append(batch.Changes,
			feed.Change{Doc: doc("extra", i)},
			feed.Change{Doc: doc("dead", i), Deleted: true, DeadLetter: &feed.DeadLetter{Reason: "test"}})
	}
	is(t, mirror.Sink().Commit(ctx, batch), nil)
	counts := map[feed.DifferenceKind]int{}
	for letter, err := range mirror.Sink().DeadLetters(ctx) {
		is(t, err, nil)
		counts[feed.DifferenceKind(letter.Reason)]++
	}
	for _, err := range mirror.Sink().DeadLetters(ctx) {
		is(t, err, nil)
		break
	}
	is(t, mirror.Sink().Compare(ctx, func(yield func(readside.Doc, error) bool) {
		for i := 0; i < n && yield(doc("missing", i), nil); i++ {
			counts["sent"]++
		}
	}, func(d feed.Difference) { counts[d.Kind]++ }), nil)
	if got, want := fmt.Sprint(counts), fmt.Sprintf("map[extra:%d missing:%[1]d sent:%[1]d test:%[1]d]", n); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWritesOutliveHoldersThatStop(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	holder, caller := stores(t, dir)
	var writers, started sync.WaitGroup
	for w := range 8 {
		started.Add(1)
		writers.Go(func() {
			for i := range 20 {
				if err := put(ctx, caller, fmt.Sprint(w, "-", i)); err != nil {
					t.Error(err)
				}
				if i == 2 {
					started.Done()
				}
			}
		})
	}
	started.Wait()
	is(t, holder.Close(), nil)
	writers.Wait()
	_, err := caller.Open(ctx)
	is(t, err, nil)
	is(t, put(ctx, caller, "last"), nil)

	third := opened(t, false)(Store(dir, readside.Rules{}, Options{})) // the caller now listens
	batch, err := readside.Changes(ctx, third, readside.ChangesQuery{})
	if err != nil || len(batch.Changes) != 8*20+1 {
		t.Fatalf("%d documents, %v", len(batch.Changes), err)
	}
}

func TestCallsShareAConnectionThatHoldsUpNoHolder(t *testing.T) {
	ctx := t.Context()
	holder, caller := stores(t, t.TempDir())
	is(t, put(ctx, caller, "a"), nil)
	idle := caller.current.Load().idle
	first := <-idle
	idle <- first
	is(t, put(ctx, caller, "a"), readside.ErrConflict)
	_, err := views.Count(ctx, caller, views.View{Key: views.Fields("k")}, 1)
	is(t, err, nil)
	if len(idle) != 1 || <-idle != first {
		t.Fatal("a later call made a connection of its own")
	}
	idle <- first

	start := time.Now()
	if is(t, holder.Close(), nil); time.Since(start) >= grace {
		t.Error("the holder waited for an idle connection")
	}
	is(t, put(ctx, caller, "b"), nil) // not of unknown outcome, though its connection is dead
}

func TestRequestsOutliveTheHolder(t *testing.T) {
	ctx := t.Context()
	holder, caller := mirrors(t)
	raised, err := caller.Sink().Raise(ctx, true)
	is(t, err, nil)
	is(t, holder.Close(), nil)
	state, err := caller.Sink().State(ctx)
	if err != nil || state.Raised != raised {
		t.Fatalf("got %v and %v, want %v", state.Raised, err, raised)
	}
	batch := feed.Batch{Checkpoint: feed.Checkpoint{Version: 1}}
	is(t, caller.Sink().Commit(ctx, batch), readside.ErrUnavailable) // the follower starts again
	is(t, caller.Sink().Commit(ctx, batch), nil)
}

func TestHolderValidatesAndHearsOfCancellation(t *testing.T) {
	dir, entered, cancelled := t.TempDir(), make(chan struct{}), make(chan struct{})
	opened(t, true)(Store(dir, readside.Rules{Validate: func(ctx context.Context, doc readside.Doc) error {
		if doc.ID == "slow" {
			close(entered)
			<-ctx.Done()
			close(cancelled)
		}
		return errors.New("refused")
	}}, sharing))
	caller := opened(t, false)(Store(dir, readside.Rules{}, Options{}))
	is(t, put(t.Context(), caller, "a"), readside.ErrInvalid)

	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-entered; cancel() }()
	err := put(ctx, caller, "slow")
	is(t, err, readside.ErrUnknownOutcome)
	is(t, err, context.Canceled)
	<-cancelled
}

func TestAFullDiskKeepsItsIdentity(t *testing.T) {
	dir := t.TempDir()
	opened(t, true)(Store(dir, readside.Rules{Validate: func(context.Context, readside.Doc) error { return syscall.ENOSPC }}, sharing))
	is(t, put(t.Context(), opened(t, false)(Store(dir, readside.Rules{}, Options{})), "a"), syscall.ENOSPC)
}

// fakeHolder locks dir, greets callers with a protocol version, and hangs up on
// their requests. It returns a function that ends it as kill -9 would.
func fakeHolder(t *testing.T, dir string, version int) (kill func()) {
	db, err := embedded.Open(dir, nil)
	is(t, err, nil)
	is(t, os.Mkdir(filepath.Join(dir, runFolder), 0o700), nil)
	var listener *net.UnixListener
	is(t, withPath(dir, func(path string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path})
		return err
	}), nil)
	listener.SetUnlinkOnClose(false)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprintf(conn, greetingFormat, version, kindStore, "fake")
			_ = gob.NewDecoder(conn).Decode(new(request))
			_ = conn.Close()
		}
	})
	kill = sync.OnceFunc(func() { _ = listener.Close(); serving.Wait(); is(t, db.Close(), nil) })
	t.Cleanup(kill)
	return kill
}

func TestLostRepliesAndAStaleSocket(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	kill := fakeHolder(t, dir, version)
	caller := opened(t, false)(Store(dir, readside.Rules{}, sharing))
	is(t, put(ctx, caller, "a"), readside.ErrUnknownOutcome)
	_, err := readside.Get[readside.Doc](ctx, caller, "a")
	is(t, err, readside.ErrUnavailable)

	kill()
	is(t, put(ctx, caller, "a"), nil)
	is(t, put(ctx, opened(t, false)(Store(dir, readside.Rules{}, Options{})), "a"), readside.ErrConflict)
}

func TestHoldersThatCannotBeUsed(t *testing.T) {
	open := func(f *Folder, err error) error {
		is(t, err, nil)
		defer f.Close()
		_, err = f.Open(t.Context())
		return err
	}
	newer, store, silent := t.TempDir(), t.TempDir(), t.TempDir()
	fakeHolder(t, newer, version+1)
	if err := open(Store(newer, readside.Rules{}, Options{})); err == nil || !strings.Contains(err.Error(), "another release") {
		t.Errorf("got %v", err)
	}
	stores(t, store)
	is(t, open(Mirror(store, "", Options{})), embedded.ErrFormat)
	opened(t, true)(Store(silent, readside.Rules{}, Options{}))
	is(t, open(Store(silent, readside.Rules{}, Options{})), embedded.ErrLocked)
}

func TestWaitsBetweenLockAndListen(t *testing.T) {
	dir := t.TempDir()
	holder := opened(t, true)(Store(dir, readside.Rules{}, Options{}))
	caller, err := Store(dir, readside.Rules{}, Options{Wait: time.Minute})
	is(t, err, nil)
	defer caller.Close()
	early, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	is(t, put(early, caller, "a"), context.DeadlineExceeded)

	done := make(chan error)
	go func() { done <- put(t.Context(), caller, "a") }()
	s, err := listen(dir, kindStore, holder.current.Load().local)
	is(t, err, nil)
	defer s.close()
	is(t, <-done, nil)
}

func TestLongPathsAndPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege, and there are no modes")
	}
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 50), strings.Repeat("path", 50))
	is(t, os.MkdirAll(dir, 0o755), nil)
	holder, caller := stores(t, dir)
	is(t, put(t.Context(), caller, "a"), nil)

	run := filepath.Join(dir, runFolder)
	is(t, withLink(run, func(path string) error {
		conn, err := net.Dial("unix", path)
		if err == nil {
			err = conn.Close()
		}
		return err
	}), nil)
	for _, path := range []string{run, filepath.Join(run, socketFile)} {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	is(t, holder.Close(), nil)
	_, err := os.Stat(filepath.Join(run, socketFile))
	is(t, err, os.ErrNotExist)
}
