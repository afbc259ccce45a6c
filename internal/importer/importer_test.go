package importer_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/internal/importer"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/internal/testenv"
)

func openEmbedded(tb testing.TB) *embedded.DB {
	tb.Helper()
	db, err := embedded.Open(tb.TempDir(), nil)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

func writeFile(tb testing.TB, name, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// load imports text from standard input, and returns "LINE ERROR" for each
// record that failed or was skipped.
func load(t *testing.T, db readside.Store, text string, opts importer.Options) (result importer.Result, reports []string) {
	t.Helper()
	report := func(_ string, line int, err error) { reports = append(reports, fmt.Sprintf("%d %v", line, err)) }
	opts.Stdin, opts.OnFailure, opts.OnSkip = strings.NewReader(text), report, report
	result, err := importer.Import(t.Context(), db, []string{"-"}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return result, reports
}

func list(t *testing.T, db readside.Store) (docs []readside.Doc) {
	t.Helper()
	for doc, err := range readside.List[readside.Doc](t.Context(), db, readside.Selector{}) {
		if err != nil {
			t.Fatal(err)
		}
		docs = append(docs, doc)
	}
	return docs
}

func sameRevisions(a, b []readside.Doc) bool {
	return slices.EqualFunc(a, b, func(a, b readside.Doc) bool { return a.Meta == b.Meta })
}

var rules = []struct {
	name         string
	before, text string
	opts         importer.Options
	want         importer.Result
	reports      []string // The line, and part of the message.
	docs         []string
}{
	{
		name: "own ids", text: `{"_id":"a","_rev":"7-x","_conflicts":["6-y"],"n":1.50,"s":"\u00e9"} {"_id":3.0} {"_id":{"b":1,"a":2}}`,
		opts: importer.Options{Type: "t", IDPrefix: "p:"},
		want: importer.Result{Written: 3},
		docs: []string{`{"_id":"p:3","type":"t"}`, `{"_id":"p:a","n":1.5,"s":"é","type":"t"}`, `{"_id":"p:{\"a\":2,\"b\":1}","type":"t"}`},
	},
	{
		// These ids are stored data. If they change, old imports duplicate.
		name: "hashed ids", text: `{"a":1,"b":"é"} { "b":"\u00e9", "a":1.0, "type":"t" }`,
		opts: importer.Options{Type: "t"},
		want: importer.Result{Written: 2},
		docs: []string{`{"_id":"e50b160d130d1d391d1fa8f0d776bc99","a":1,"b":"é","type":"t"}`, `{"_id":"f0dddafb519b34b892ea796c00519f61","a":1,"b":"é","type":"t"}`},
	},
	{
		name: "joined ids", text: "a,b\nx:y,z\nx,y:z\nx%3Ay,z\nx,\n",
		opts:    importer.Options{ID: []string{"a", "b"}},
		want:    importer.Result{Written: 3, Failed: 1},
		reports: []string{`5 no "b"`},
		docs:    []string{`{"_id":"x%253Ay:z","a":"x%3Ay","b":"z"}`, `{"_id":"x%3Ay:z","a":"x:y","b":"z"}`, `{"_id":"x:y%3Az","a":"x","b":"y:z"}`},
	},
	{
		name: "id by path", text: "{\"a\":{\"b\":12345678901234567890}}\n{\"a\":{\"b\":[1,2]}}\n{\"a\":{\"b\":\"_x\"}}\n{\"a.b\":1}",
		opts:    importer.Options{ID: []string{"a.b"}},
		want:    importer.Result{Written: 1, Failed: 3},
		reports: []string{"2 one text or number", "3 --id-prefix", `4 --id 'a\.b'`},
		docs:    []string{`{"_id":"12345678901234567890","a":{"b":12345678901234567890}}`},
	},
	{
		name: "different without replace", before: `{"_id":"a","n":1}`, text: "{\"_id\":\"a\",\"n\":2}\n{\"n\":1e0,\"_id\":\"a\"}",
		want:    importer.Result{Unchanged: 1, Failed: 1},
		reports: []string{"1 --replace"},
		docs:    []string{`{"_id":"a","n":1}`},
	},
	{
		name: "replace", before: `{"_id":"a","type":"t","old":1} {"_id":"b","type":"u"} {"_id":"c"}`, text: "_id,n\na,1\nb,2\nc,3\n",
		opts:    importer.Options{Type: "t", Replace: true},
		want:    importer.Result{Written: 2, Failed: 1},
		reports: []string{`3 of type "u"`},
		docs:    []string{`{"_id":"a","type":"t","n":1}`, `{"_id":"b","type":"u"}`, `{"_id":"c","type":"t","n":3}`},
	},
	{
		name: "one id twice", text: "_id,n\na,1\na,2\na,1\n",
		want:    importer.Result{Written: 1, Unchanged: 1, Failed: 1},
		reports: []string{"3 --replace"},
		docs:    []string{`{"_id":"a","n":1}`},
	},
	{
		name: "one id twice with replace", text: "_id,n\na,1\na,2\na,3\na,3\n",
		opts: importer.Options{Replace: true},
		want: importer.Result{Written: 3, Unchanged: 1},
		docs: []string{`{"_id":"a","n":3}`},
	},
	{
		name: "a refused replacement", text: "{\"_id\":\"a\",\"n\":1}\n{\"_id\":\"a\",\"n\":2}\n{\"_id\":\"a\",\"n\":1e999}",
		opts:    importer.Options{Replace: true},
		want:    importer.Result{Written: 2, Failed: 1},
		reports: []string{"3 out of range"},
		docs:    []string{`{"_id":"a","n":2}`},
	},
	{
		name: "not documents", text: "{\"_id\":\"_design/a\"}\n{\"_id\":\"_local/a\"}\n{\"_id\":\"b\",\"_deleted\":true}\n{\"_id\":\"\"}\n{\"_id\":\"c\",\"_deleted\":false}",
		want:    importer.Result{Written: 1, Skipped: 3, Failed: 1},
		reports: []string{"1 design", "2 local", "3 deleted", "4 _id is empty"},
		docs:    []string{`{"_id":"c"}`},
	},
	{
		name: "fields that would be lost", text: "{\"__v\":0}\n{\"type\":\"u\"}\n{\"type\":5}",
		opts:    importer.Options{Type: "t"},
		want:    importer.Result{Failed: 3},
		reports: []string{"1 --rename __v=v", "2 --rename type=kind", "3 --rename type=kind"},
	},
	{
		name: "rename", text: "{\"key\":\"k\",\"__v\":0,\"_class\":\"C\",\"type\":\"u\",\"a\":1,\"b\":2}\n{\"_class\":1,\"class\":2}",
		opts:    importer.Options{Type: "t", Rename: map[string]string{"key": "_id", "__v": "", "_class": "class", "type": "kind", "a": "b", "b": "a"}},
		want:    importer.Result{Written: 1, Failed: 1},
		reports: []string{"2 the same name"},
		docs:    []string{`{"_id":"k","class":"C","kind":"u","type":"t","a":2,"b":1}`},
	},
	{
		name: "attachment stub", text: `{"_id":"a","_attachments":{"a.txt":{"stub":true}}}`,
		want:    importer.Result{Failed: 1},
		reports: []string{"1 attachments=true"},
	},
}

func testRules(t *testing.T, open func(*testing.T) readside.Store) {
	for _, c := range rules {
		t.Run(c.name, func(t *testing.T) {
			db := open(t)
			load(t, db, c.before, importer.Options{})
			got, reports := load(t, db, c.text, c.opts)
			if got != c.want || !slices.EqualFunc(reports, c.reports, func(got, want string) bool {
				line, part, _ := strings.Cut(want, " ")
				return strings.HasPrefix(got, line+" ") && strings.Contains(got, part)
			}) {
				t.Errorf("got %+v, %q\nwant %+v, %q", got, reports, c.want, c.reports)
			}
			docs := list(t, db)
			if !slices.EqualFunc(docs, c.docs, func(got readside.Doc, want string) bool {
				return rawjson.Equal(rawjson.Members(got.JSON).Without("_rev").AppendJSON(nil), []byte(want))
			}) {
				t.Errorf("stored %s\nwant %s", docs, c.docs)
			}
			if again, _ := load(t, db, c.text, c.opts); again.Written > 0 || !sameRevisions(docs, list(t, db)) {
				t.Errorf("a second import changed the store: %+v", again)
			}
		})
	}
	t.Run("inline attachment", func(t *testing.T) {
		db := open(t)
		for _, step := range []struct {
			data string
			want importer.Result
		}{{"aGk=", importer.Result{Written: 1}}, {"aGk=", importer.Result{Unchanged: 1}}, {"aG8=", importer.Result{Written: 1}}} {
			text := `{"_id":"a","_attachments":{"a.txt":{"content_type":"text/plain","revpos":9,"data":"` + step.data + `"},"b":{"data":""}}}`
			if got, reports := load(t, db, text, importer.Options{Replace: true}); got != step.want {
				t.Errorf("got %+v, %q, want %+v", got, reports, step.want)
			}
		}
	})
}

func TestRules(t *testing.T) {
	testRules(t, func(t *testing.T) readside.Store { return openEmbedded(t) })
}

func TestReplaceRetriesAfterAnotherWriter(t *testing.T) {
	for interruptions, want := range map[int]importer.Result{2: {Written: 1}, 100: {Failed: 1}} {
		var db *embedded.DB
		// Validation runs between the import's read and its write.
		interrupt := func(ctx context.Context, doc readside.Doc) error {
			if doc.Rev == "" || !strings.Contains(string(doc.JSON), "imported") || interruptions == 0 {
				return nil
			}
			interruptions--
			return readside.Put(ctx, db, &readside.Doc{Meta: doc.Meta, JSON: fmt.Appendf(nil, `{"n":%d}`, interruptions)})
		}
		db, err := embedded.Open(t.TempDir(), &embedded.Options{Validate: interrupt})
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		load(t, db, `{"_id":"a"}`, importer.Options{})
		if got, reports := load(t, db, `{"_id":"a","imported":true}`, importer.Options{Replace: true}); got != want {
			t.Errorf("got %+v, %q, want %+v", got, reports, want)
		}
	}
}

func TestDataSets(t *testing.T) {
	pages := []string{"animaldb/animaldb_all_docs_1.json", "animaldb/animaldb_all_docs_2.json", "animaldb/animaldb_all_docs_3.json", "animaldb/animaldb_all_docs_4.json"}
	for _, c := range []struct {
		files []string
		opts  importer.Options
		want  importer.Result
	}{
		{pages, importer.Options{}, importer.Result{Written: 9, Unchanged: 1, Skipped: 1}},
		{[]string{"countries/countries.json"}, importer.Options{ID: []string{"cca3"}}, importer.Result{Written: 250}},
		{[]string{"restaurants/restaurant.json"}, importer.Options{Type: "restaurant"}, importer.Result{Written: 2548}},
		{[]string{"movielens/ratings.csv"}, importer.Options{Type: "rating"}, importer.Result{Written: 100_836}},
	} {
		t.Run(c.files[0], func(t *testing.T) {
			if c.want.Written > 100_000 {
				testenv.Large(t)
			}
			var files []string
			for _, name := range c.files {
				files = append(files, testenv.Data(t, name))
			}
			db := openEmbedded(t)
			for _, want := range []importer.Result{c.want, {Unchanged: c.want.Written + c.want.Unchanged, Skipped: c.want.Skipped}} {
				if got, err := importer.Import(t.Context(), db, files, c.opts); err != nil || got != want {
					t.Fatalf("got %+v, %v, want %+v", got, err, want)
				}
			}
		})
	}
}

func TestReplaceStopsTryingToCreateWhatExists(t *testing.T) {
	var creates atomic.Int64
	db, err := embedded.Open(t.TempDir(), &embedded.Options{Validate: func(_ context.Context, doc readside.Doc) error {
		if doc.Rev == "" {
			creates.Add(1)
		}
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const old, added = 20_000, 100
	lines := func(n, version int) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, `{"_id":"%d","v":%d}`+"\n", i, version)
		}
		return text.String()
	}
	load(t, db, lines(old, 1), importer.Options{})
	creates.Store(0)
	got, reports := load(t, db, lines(old+added, 2)+`{"_id":"_bad"}`, importer.Options{Replace: true})
	if want := (importer.Result{Written: old + added, Failed: 1}); got != want || creates.Load() > old/2 {
		t.Errorf("got %+v and %q after %d tries to create, want %+v", got, reports, creates.Load(), want)
	}
}

func TestProgressAcrossFilesAndBatches(t *testing.T) {
	const rows = 9000
	table := "n\n" + strings.Repeat("1\n", rows)
	file := writeFile(t, "same.csv", table)
	var steps []importer.Progress
	got, err := importer.Import(t.Context(), openEmbedded(t), []string{file, file}, importer.Options{
		OnProgress: func(p importer.Progress) { steps = append(steps, p) },
	})
	if want := (importer.Result{Written: rows, Unchanged: rows}); err != nil || got != want {
		t.Fatalf("got %+v, %v, want %+v", got, err, want)
	}
	size := int64(2 * len(table))
	if len(steps) < 4 || steps[len(steps)-1] != (importer.Progress{Bytes: size, Total: size, Documents: 2 * rows}) {
		t.Errorf("progress was %+v", steps)
	}
}

func TestNothingIsWrittenIfAFileIsMissing(t *testing.T) {
	db, good := openEmbedded(t), writeFile(t, "a.json", "{}")
	_, err := importer.Import(t.Context(), db, []string{good, good + "x"}, importer.Options{})
	if !errors.Is(err, fs.ErrNotExist) || len(list(t, db)) > 0 {
		t.Errorf("got %v, and stored %s", err, list(t, db))
	}
}

func TestMistypedFieldIsOneErrorBeforeAnyWrite(t *testing.T) {
	const table, lines = "sku,Name\n1,a\n2,b\n", `{"sku":1} {"sku":2,"Name":"b","at":{"x":1}}`
	for _, c := range []struct {
		text string
		opts importer.Options
		want string
	}{
		{table, importer.Options{ID: []string{"id"}}, `--id names "id", which is not among the fields ["sku" "Name"]`},
		{table, importer.Options{ID: []string{"sku", "name"}}, `did you mean --id 'Name'?`},
		{table, importer.Options{ID: []string{"sku"}, Rename: map[string]string{"sku": "key"}}, `--id names "sku", which is not among the fields ["id" "key" "name" "at"]`},
		{table, importer.Options{Text: []string{"id"}}, `"id", but the columns are ["sku" "Name"]`},
		{table, importer.Options{Split: map[string]string{"id": "|"}}, `"id", but the columns are ["sku" "Name"]`},
		{table, importer.Options{Rename: map[string]string{"Naem": ""}}, `--rename names "Naem", which is not among the fields ["id" "sku" "name" "at" "Name"]`},
		{lines, importer.Options{ID: []string{"id"}}, `--id names "id", which is not among the fields ["sku" "Name" "at"]`},
		{lines, importer.Options{Rename: map[string]string{"Naem": "n"}}, `--rename names "Naem"`},
	} {
		good := writeFile(t, "good.csv", "id,sku,name,at\n1,2,3,4\n")
		for _, file := range []string{writeFile(t, "data", c.text), "-"} {
			db := openEmbedded(t)
			c.opts.Stdin = strings.NewReader(c.text)
			got, err := importer.Import(t.Context(), db, []string{good, file}, c.opts)
			if !errors.As(err, new(importer.FieldError)) || !strings.Contains(err.Error(), c.want) || got != (importer.Result{}) || len(list(t, db)) > 0 {
				t.Errorf("got %+v, %v\nwant %s", got, err, c.want)
			}
		}
	}
}

func TestFieldsThatAreNoSlip(t *testing.T) {
	const early = 5000
	late := strings.Repeat(`{"note":"no id, and more than one read takes in"}`+"\n", early) + `{"sku":1,"old":1}` + "\n" + `{"sku":2}`
	for _, c := range []struct {
		text string
		opts importer.Options
		want importer.Result
	}{
		{late, importer.Options{ID: []string{"sku"}, Rename: map[string]string{"old": "new"}}, importer.Result{Written: 2, Failed: early}},
		{`{"a":1}`, importer.Options{Rename: map[string]string{"__v": ""}}, importer.Result{Written: 1}},
		{"a,b\n1,x|y\n", importer.Options{Type: "t", ID: []string{"type", "key", "b.1"}, Rename: map[string]string{"a": "key"}, Split: map[string]string{"b": "|"}}, importer.Result{Written: 1}},
		{",a\n0,x\n", importer.Options{ID: []string{"column1"}, Text: []string{"column1"}}, importer.Result{Written: 1}},
		{"", importer.Options{ID: []string{"a"}, Rename: map[string]string{"b": "a"}}, importer.Result{}},
	} {
		if got, _ := load(t, openEmbedded(t), c.text, c.opts); got != c.want {
			t.Errorf("%.40q gave %+v, want %+v", c.text, got, c.want)
		}
	}
}

func TestBadOptions(t *testing.T) {
	for _, opts := range []importer.Options{
		{ID: []string{""}}, {IDPrefix: "_a"}, {Rename: map[string]string{"a": "_b"}},
		{Columns: []string{"a", "a"}}, {Split: map[string]string{"a": ""}}, {Encoding: "ansi"},
	} {
		if opts.Validate() == nil {
			t.Errorf("%+v passed", opts)
		}
	}
}

func TestStoreFailureIsOneError(t *testing.T) {
	db := openEmbedded(t)
	file := writeFile(t, "a.csv", "n\n"+strings.Repeat("1\n", 50_000))
	got, err := importer.Import(t.Context(), db, []string{file}, importer.Options{OnProgress: func(importer.Progress) { _ = db.Close() }})
	if !errors.Is(err, readside.ErrClosed) || got.Written == 0 || got.Written == 50_000 || got.Failed > 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestSilentPipeIsWrittenAndCanBeCanceled(t *testing.T) {
	stdin, feed := io.Pipe()
	defer feed.Close()
	go fmt.Fprintln(feed, `{"_id":"a"}`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got, err := importer.Import(ctx, openEmbedded(t), []string{"-"}, importer.Options{Stdin: stdin, OnProgress: func(importer.Progress) { cancel() }})
	if !errors.Is(err, context.Canceled) || got != (importer.Result{Written: 1}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func BenchmarkImport(b *testing.B) {
	const rows = 200_000
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, `{"title":"Idea %d","author":"user:%d","votes":%d,"tags":["food","time"]}`+"\n", i, i%1000, i%50)
	}
	file := writeFile(b, "ideas.jsonl", text.String())
	for b.Loop() {
		if got, err := importer.Import(b.Context(), openEmbedded(b), []string{file}, importer.Options{Type: "idea"}); err != nil || got.Written != rows {
			b.Fatal(got, err)
		}
	}
	b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "docs/s")
}
