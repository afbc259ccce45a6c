package embedded_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/sinktest"
	"github.com/readside/readside/views"
)

func openMirror(t *testing.T, dir string, source readside.Store) *embedded.Mirror {
	t.Helper()
	mirror, err := embedded.OpenMirror(dir, source, nil)
	check(t, err)
	t.Cleanup(func() { check(t, mirror.Close()) })
	return mirror
}

// tooManyRows returns a document that byPair refuses.
func tooManyRows(t *testing.T) []byte {
	many := make([]int, 400)
	for i := range many {
		many[i] = i
	}
	tooMany, err := json.Marshal(map[string][]int{"a": many, "b": many})
	check(t, err)
	return tooMany
}

var byPair = views.View{Key: views.Fields("a", "b")}

func TestMirrorIsASink(t *testing.T) {
	sinktest.Run(t, sinktest.Subject{Refused: string(tooManyRows(t)), Open: func(t *testing.T, source readside.Store) feed.Sink {
		mirror := openMirror(t, t.TempDir(), source)
		check(t, views.Deploy(t.Context(), mirror, byPair))
		return mirror
	}})
}

func TestDeadLettersReturnOnceTheirViewIsPruned(t *testing.T) {
	ctx, dir, source := t.Context(), t.TempDir(), open(t, t.TempDir(), nil)
	check(t, readside.Create(ctx, source, &readside.Doc{ID: "wide", JSON: tooManyRows(t)}))
	mirror := openMirror(t, dir, source)
	check(t, views.Deploy(ctx, mirror, byPair))
	check(t, feed.New(source, mirror, nil).CatchUp(ctx))
	_, err := readside.Get[readside.Doc](ctx, mirror, "wide")
	wantError(t, err, readside.ErrNotFound)
	_, err = views.Prune(ctx, mirror)
	check(t, err)
	check(t, mirror.Close())

	mirror = openMirror(t, dir, source)
	f := feed.New(source, mirror, nil)
	check(t, f.CatchUp(ctx))
	_, err = readside.Get[readside.Doc](ctx, mirror, "wide")
	check(t, err)
	if status, err := f.Status(ctx, 1); err != nil || status != (feed.Status{Built: true}) {
		t.Errorf("got %+v, %v; want it built, with no dead letter", status, err)
	}
}

func TestMirrorAnswersOnceBuiltAndTakesNoWrites(t *testing.T) {
	ctx, dir, source := t.Context(), t.TempDir(), open(t, t.TempDir(), nil)
	check(t, putItems(ctx, source, 0, 50))
	mirror := openMirror(t, dir, source)
	_, err := views.Count(ctx, mirror, byGroup, 1)
	wantError(t, err, feed.ErrNotBuilt)
	_, err = readside.Get[item](ctx, mirror, "1")
	wantError(t, err, feed.ErrNotBuilt)

	check(t, feed.New(source, mirror, nil).CatchUp(ctx))
	wantError(t, readside.Delete(ctx, mirror, "1"), readside.ErrReadOnly)
	audit(t, mirror)
	check(t, mirror.Close())

	check(t, readside.Delete(ctx, source, "1"))
	mirror = openMirror(t, dir, source)
	f := feed.New(source, mirror, nil)
	check(t, f.CatchUp(ctx))
	if docs, read := audit(t, mirror), f.Stats().Read.Items; docs != 49 || read != 1 {
		t.Errorf("%d documents after reading %d changes, want 49 after 1", docs, read)
	}
}

func TestStoresAndMirrorsAreNotMistaken(t *testing.T) {
	storeDir, mirrorDir := t.TempDir(), t.TempDir()
	source := open(t, storeDir, nil)
	check(t, openMirror(t, mirrorDir, source).Close())
	check(t, source.Close())
	_, err := embedded.OpenMirror(storeDir, source, nil)
	wantError(t, err, embedded.ErrFormat)
	_, err = embedded.Open(mirrorDir, nil)
	wantError(t, err, embedded.ErrFormat)
}

func TestMirrorKeepsDocumentsThatShareAnID(t *testing.T) {
	ctx := t.Context()
	mirror := openMirror(t, t.TempDir(), open(t, t.TempDir(), nil))
	batch := feed.Batch{Checkpoint: feed.Checkpoint{Version: 1, Generation: 1, Built: true}}
	for _, name := range [][2]string{{"1", "b"}, {"10", "a"}, {"1", "a"}} {
		text := fmt.Appendf(nil, `{"_id":%q,"group":3}`, name[0])
		batch.Changes = append(batch.Changes, feed.Change{Doc: readside.Doc{ID: name[0], Origin: name[1], JSON: text}})
	}
	check(t, mirror.Commit(ctx, batch))

	_, err := readside.Get[item](ctx, mirror, "1")
	wantError(t, err, readside.ErrAmbiguous)
	got := ""
	for q := (views.Query{Limit: 1}); ; {
		docs, next, err := views.Page[readside.Doc](ctx, mirror, byGroup, q)
		check(t, err)
		if got, q.After = got+docs[0].ID+docs[0].Origin+" ", next; next == "" {
			break
		}
	}
	if want := "1a 1b 10a "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLaddersKeepEntriesThatShareAnID(t *testing.T) {
	ctx := t.Context()
	mirror := openMirror(t, t.TempDir(), open(t, t.TempDir(), nil))
	batch := feed.Batch{Checkpoint: feed.Checkpoint{Version: 1, Generation: 1, Built: true}}
	for _, name := range [][2]string{{"1", "a"}, {"1", "b"}, {"2", "a"}} {
		text := fmt.Appendf(nil, `{"_id":%q,"type":"entry","board":[5,"5"],"score":%d,"group":1}`, name[0], '2'-name[0][0])
		batch.Changes = append(batch.Changes, feed.Change{Doc: readside.Doc{ID: name[0], Origin: name[1], JSON: text}})
	}
	check(t, mirror.Commit(ctx, batch))

	for _, ladder := range []views.Ladder{{Tally: byGroup}, {Tally: byGroup, Board: "board"}, {Score: "score"}} {
		ladder.Type = "entry"
		top, err := ladder.Top(ctx, mirror, 9)
		check(t, err)
		last, err := ladder.Place(ctx, mirror, "2")
		check(t, err)
		if len(top) != 3 || top[2] != last || last.Rank != 3 || last.Of != 3 {
			t.Errorf("%+v: the top is %+v and the last %+v; want it third of three", ladder, top, last)
		}
		_, err = ladder.Place(ctx, mirror, "1")
		wantError(t, err, readside.ErrAmbiguous)
	}
}
