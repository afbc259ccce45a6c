package embedded_test

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/views"
)

// A frozen folder had the documents 0 to 399 of tagged, and then lost every tenth.
var byTag = views.View{Name: "by_tag", Key: views.Fields("tags", "group"), Sum: "group"}

// Since format 2, it also has counters that are merge records.
var byID = views.Ladder{Name: "by_id", Tally: views.View{Key: views.Fields("_id")}}

func tagged(i int) readside.Doc {
	return readside.Doc{ID: strconv.Itoa(i), JSON: fmt.Appendf(nil, `{"group":%d,"tags":[1,2,3,4,5,6,true,"é"],"text":"%700s"}`, i%7, "")}
}

// freeze writes a store and its mirror, each partly in files and partly in its
// log, and the position before the deletions.
func freeze(t *testing.T, dir string) {
	ctx, db := t.Context(), open(t, filepath.Join(dir, "store"), nil)
	mirror := openMirror(t, filepath.Join(dir, "mirror"), db)
	check(t, views.Deploy(ctx, db, byGroup, groups, highest, byTag, byID))
	check(t, views.Deploy(ctx, mirror, byGroup, groups, highest, byTag, byID))
	docs := make([]readside.Doc, 400)
	for i := range docs {
		docs[i] = tagged(i)
	}
	check(t, readside.PutMany(ctx, db, docs))
	check(t, feed.New(db, mirror, nil).CatchUp(ctx))
	check(t, db.KV().Flush())
	check(t, mirror.KV().Flush())
	batch, err := readside.Changes(ctx, db, readside.ChangesQuery{Limit: len(docs)})
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "position"), []byte(batch.Next), 0o600))
	for i := 0; i < len(docs); i += 10 {
		check(t, readside.Delete(ctx, db, docs[i].ID))
	}
	check(t, feed.New(db, mirror, nil).CatchUp(ctx))
}

// checkTagged expects the frozen documents, and those from 400 up to end.
func checkTagged(t *testing.T, db views.Store, end int) {
	t.Helper()
	check(t, views.DeployWithProgress(t.Context(), db, func(views.Progress) { t.Error("a view was rebuilt") }, byGroup, groups, highest, byTag))
	var want views.Total
	for i := range end {
		it, err := readside.Get[item](t.Context(), db, strconv.Itoa(i))
		if i < 400 && i%10 == 0 {
			wantError(t, err, readside.ErrNotFound)
			continue
		}
		if check(t, err); it.Group != i%7 {
			t.Errorf("document %d is %+v", i, it)
		}
		want.Count, want.Sum = want.Count+1, want.Sum+float64(i%7)
	}
	if docs := audit(t, db); docs != int(want.Count) {
		t.Errorf("%d documents, want %d", docs, want.Count)
	}
	if top, err := byID.Top(t.Context(), db, 1); err != nil || top[0].Score != 1 || top[0].Of != int(want.Count) {
		t.Errorf("got %+v, %v; want one of %d ids", top, err, want.Count)
	}
	tags := 0
	for got, err := range views.Groups(t.Context(), db, byTag, 1, views.Query{}) {
		if tags++; err != nil || got.Count != want.Count || got.Sum != want.Sum {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	all, err := views.Sum(t.Context(), db, byTag, views.Query{})
	if err != nil || tags != 8 || all.Count != 8*want.Count || all.Sum != 8*want.Sum {
		t.Errorf("got %+v in %d tags, %v; want %+v in each of 8", all, tags, err, want)
	}
}

func TestFrozenFoldersOpen(t *testing.T) {
	if dir := os.Getenv("READSIDE_TEST_FREEZE"); dir != "" {
		freeze(t, dir)
		return
	}
	for name, hasCounters := range map[string]bool{"format-1": true, "format-1-no-group-counters": false, "format-2": true} {
		t.Run(name, func(t *testing.T) {
			ctx, dir := t.Context(), t.TempDir()
			archive, err := zip.OpenReader(filepath.Join("..", "testdata", name+".zip"))
			check(t, err)
			defer archive.Close()
			check(t, os.CopyFS(dir, archive))
			db := open(t, filepath.Join(dir, "store"), nil)
			mirror := openMirror(t, filepath.Join(dir, "mirror"), db)
			for folder, want := range map[string]string{"store": "readside embedded 2\n", "mirror": "readside mirror 2\n"} {
				if got, err := os.ReadFile(filepath.Join(dir, folder, "readside.format")); string(got) != want {
					t.Errorf("the %s's format is %q, %v", folder, got, err)
				}
			}
			checkTagged(t, db, 400)
			checkTagged(t, mirror, 400)
			if got := db.LargeGroups() > 0; got != hasCounters {
				t.Errorf("it has counters of groups: %v", got)
			}

			position, err := os.ReadFile(filepath.Join(dir, "position"))
			check(t, err)
			batch, err := readside.Changes(ctx, db, readside.ChangesQuery{Since: readside.Position(position)})
			if err != nil || len(batch.Changes) != 40 || !batch.Changes[39].Deleted || batch.Changes[39].Doc.ID != "390" {
				t.Errorf("got %+v, %v; want the 40 deletions", batch, err)
			}

			docs := make([]readside.Doc, 400)
			for i := range docs {
				docs[i] = tagged(400 + i)
			}
			check(t, readside.PutMany(ctx, db, docs))
			f := feed.New(db, mirror, nil)
			if check(t, f.CatchUp(ctx)); int(f.Stats().Read.Items) != len(docs) {
				t.Errorf("the mirror read %d changes, want only the new ones", f.Stats().Read.Items)
			}
			checkTagged(t, db, 800)
			checkTagged(t, mirror, 800)
			if report, err := f.Verify(ctx); err != nil || !report.OK() || db.LargeGroups() == 0 {
				t.Errorf("got %+v, %v, and %d large groups", report, err, db.LargeGroups())
			}
		})
	}
}
