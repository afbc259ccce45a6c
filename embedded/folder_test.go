package embedded_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/views"
)

type item struct {
	readside.Meta
	Group int `json:"group"`
}

var (
	byGroup = views.View{Name: "by_group", Key: views.Fields("group"), Sum: "group"}
	groups  = views.Ladder{Name: "groups", Tally: byGroup}
	highest = views.Ladder{Name: "highest", Score: "group"}
)

func putItems(ctx context.Context, db readside.Store, from, to int) error {
	var items []item
	for i := from; i < to; i++ {
		items = append(items, item{ID: strconv.Itoa(i), Group: i % 7})
	}
	return readside.PutMany(ctx, db, items)
}

// audit checks each kind of index against the documents, and returns their number.
func audit(t *testing.T, db views.Store) (docs int) {
	t.Helper()
	sizes := map[int]int{}
	for it, err := range readside.List[item](t.Context(), db, readside.Selector{}) {
		check(t, err)
		sizes[it.Group]++
		docs++
	}
	for group, size := range sizes {
		rows, err := views.Count(t.Context(), db, byGroup, group)
		check(t, err)
		place, err := groups.Place(t.Context(), db, strconv.Itoa(group))
		check(t, err)
		if int(rows) != size || int(place.Score) != size {
			t.Errorf("group %d has %d documents, %d rows and a tally of %v", group, size, rows, place.Score)
		}
	}
	top, err := highest.Top(t.Context(), db, 1)
	check(t, err)
	if top[0].Of != docs {
		t.Errorf("%d documents, but %d entries", docs, top[0].Of)
	}
	return docs
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func TestOneHolderAtATime(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir, nil)
	_, err := embedded.Open(filepath.Join(dir, "..", filepath.Base(dir)), &embedded.Options{Wait: time.Millisecond})
	wantError(t, err, embedded.ErrLocked)

	closed := make(chan error)
	go func() { closed <- first.Close() }()
	open(t, dir, &embedded.Options{Wait: time.Minute})
	check(t, <-closed)
	wantError(t, readside.Create(t.Context(), first, &item{}), readside.ErrClosed)
}

func TestMustExistCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "absent")
	_, err := embedded.Open(dir, &embedded.Options{MustExist: true})
	wantError(t, err, readside.ErrNotFound)
	_, err = os.Stat(dir)
	wantError(t, err, os.ErrNotExist)
}

func TestLaterFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	check(t, open(t, dir, nil).Close())
	check(t, os.WriteFile(filepath.Join(dir, "readside.format"), []byte("readside embedded 3\n"), 0o600))
	_, err := embedded.Open(dir, nil)
	wantError(t, err, embedded.ErrFormat)
}

func TestLostDataIsNotAnEmptyStore(t *testing.T) {
	dir := t.TempDir()
	check(t, open(t, dir, nil).Close())
	check(t, os.RemoveAll(filepath.Join(dir, "readside.pebble")))
	if db, err := embedded.Open(dir, nil); err == nil {
		t.Errorf("it opened, and closed with %v", db.Close())
	}
}

func TestViewsAreKeptByProgramsThatDoNotDeclareThem(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir, nil)
	check(t, views.Deploy(t.Context(), db, byGroup, groups, highest))
	check(t, db.Close())

	db = open(t, dir, nil)
	check(t, putItems(t.Context(), db, 0, 100))
	check(t, views.DeployWithProgress(t.Context(), db, func(views.Progress) { t.Error("a view was rebuilt") }, byGroup, groups, highest))
	if docs := audit(t, db); docs != 100 {
		t.Errorf("%d documents, want 100", docs)
	}
}

func TestBuildResumesAndSeesWritesOnBothSides(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir, nil)
	check(t, putItems(t.Context(), db, 0, 10_000))
	ctx, cancel := context.WithCancel(t.Context())
	var stopped views.Progress
	wantError(t, views.DeployWithProgress(ctx, db, func(p views.Progress) { stopped = p; cancel() }, byGroup, groups), context.Canceled)
	check(t, db.Close())

	db = open(t, dir, nil)
	step := 0
	meddle := func(views.Progress) {
		for _, id := range []int{1000 + step, 9000 + step} {
			_, err := readside.Update(t.Context(), db, strconv.Itoa(id), func(it *item) error { it.Group = 50; return nil })
			check(t, err)
			check(t, readside.Delete(t.Context(), db, strconv.Itoa(id+100)))
		}
		step++
	}
	meddle(stopped)
	check(t, views.DeployWithProgress(t.Context(), db, func(p views.Progress) {
		if p.Done <= stopped.Done {
			t.Errorf("stopped at %v, and went on at %v", stopped, p)
		}
		meddle(p)
	}, groups))
	// This one starts from nothing, beside one that is partly built.
	check(t, views.DeployWithProgress(t.Context(), db, meddle, byGroup, highest))
	if docs := audit(t, db); docs != 10_000-2*step {
		t.Errorf("%d documents after %d deletes", docs, 2*step)
	}
}

func TestRestoredFolderRefusesLaterPositions(t *testing.T) {
	dir, backup := t.TempDir(), t.TempDir()
	write := func(dir string, from, to int) (*embedded.DB, readside.Position) {
		db := open(t, dir, nil)
		check(t, putItems(t.Context(), db, from, to))
		batch, err := readside.Changes(t.Context(), db, readside.ChangesQuery{})
		check(t, err)
		return db, batch.Next
	}
	db, early := write(dir, 0, 5)
	check(t, db.Close())
	check(t, os.CopyFS(backup, os.DirFS(dir)))
	_, late := write(dir, 5, 10)

	restored, _ := write(backup, 10, 30)
	_, err := readside.Changes(t.Context(), restored, readside.ChangesQuery{Since: late})
	wantError(t, err, readside.ErrHistoryLost)
	batch, err := readside.Changes(t.Context(), restored, readside.ChangesQuery{Since: early})
	if err != nil || len(batch.Changes) != 20 {
		t.Errorf("got %d changes and error %v, want 20", len(batch.Changes), err)
	}
}

// TestKilledWriterLosesNothing runs itself as the writer, which prints how many
// documents have been acknowledged.
func TestKilledWriterLosesNothing(t *testing.T) {
	const variable = "READSIDE_TEST_WRITER"
	if dir := os.Getenv(variable); dir != "" {
		db := open(t, dir, nil)
		check(t, views.Deploy(t.Context(), db, byGroup, groups, highest))
		for n := 0; n < 1_000_000; n += 50 {
			check(t, putItems(t.Context(), db, n, n+50))
			fmt.Println(n + 50)
		}
		return
	}
	for _, killAt := range []int{50, 700, 3000} {
		dir := t.TempDir()
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		writer.Env = append(os.Environ(), variable+"="+dir)
		out, err := writer.StdoutPipe()
		check(t, err)
		check(t, writer.Start())
		acknowledged := 0
		for lines := bufio.NewScanner(out); lines.Scan(); {
			acknowledged, err = strconv.Atoi(lines.Text())
			check(t, err)
			if acknowledged == killAt {
				check(t, writer.Process.Kill())
			}
		}
		if err := writer.Wait(); err == nil || acknowledged < killAt {
			t.Fatalf("the writer ended with %v after %d documents", err, acknowledged)
		}

		db := open(t, dir, &embedded.Options{MustExist: true})
		ids := make([]string, acknowledged)
		for i := range ids {
			ids[i] = strconv.Itoa(i)
		}
		if _, lost, err := readside.GetMany[item](t.Context(), db, ids); err != nil || len(lost) > 0 {
			t.Errorf("lost %d of %d acknowledged documents, with error %v", len(lost), acknowledged, err)
		}
		audit(t, db)
	}
}
