package records_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/mutate"
	"github.com/readside/readside/internal/records"
)

// An example is a file and what reading it gives: "LINE JSON" for a record,
// "LINE ! TEXT" for an error and "LINE ? TEXT" for a note that contains TEXT.
type example struct {
	name, file, text string
	opts             records.Options
	want             []string
}

func transcript(ctx context.Context, name string, src io.Reader, opts records.Options) (lines []string) {
	opts.OnNote = func(line int, note string) { lines = append(lines, fmt.Sprintf("%d ? %s", line, note)) }
	for record, err := range records.Read(ctx, name, src, &opts) {
		if bad, ok := errors.AsType[*records.Error](err); ok {
			lines = append(lines, fmt.Sprintf("%d ! %v", bad.Line, bad.Err))
		} else {
			lines = append(lines, fmt.Sprintf("%d %s", record.Line, record.JSON))
		}
	}
	return lines
}

func expect(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(got, want string) bool {
		parts := strings.SplitN(want, " ", 3)
		if parts[1] != "!" && parts[1] != "?" {
			return got == want
		}
		return strings.HasPrefix(got, parts[0]+" "+parts[1]) && strings.Contains(got, parts[2])
	}) {
		t.Errorf("got\n%.2000s\nwant\n%.2000s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// run reads each example as a file, and again as a pipe that gives it in pieces.
func run(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			expect(t, transcript(t.Context(), e.file, strings.NewReader(e.text), e.opts), e.want)
			piecemeal := iotest.OneByteReader
			if len(e.text) > 1<<16 {
				piecemeal = iotest.HalfReader
			}
			expect(t, transcript(t.Context(), e.file, piecemeal(strings.NewReader(e.text)), e.opts), e.want)
		})
	}
}

func TestEncodings(t *testing.T) {
	run(t, []example{
		{name: "UTF-8 mark", text: "\ufeffa\né\n", want: []string{`2 {"a":"é"}`}},
		{name: "UTF-8 mark on JSON", text: "\ufeff{\"a\":1}", want: []string{`1 {"a":1}`}},
		{name: "UTF-16 mark", text: "\xff\xfea\x00\r\x00\n\x00\xe9\x00", want: []string{`2 {"a":"é"}`}},
		{name: "UTF-16 without a mark", text: "a\x00\n\x00", want: []string{`0 ! --encoding utf-16le`}},
		{name: "named", text: "a\n\xe9\n", opts: records.Options{Encoding: "windows-1252"}, want: []string{`2 {"a":"é"}`}},
		{name: "not named", text: "a\n\xe9\nb\n", want: []string{`2 ! not UTF-8`, `3 {"a":"b"}`}},
		{name: "UTF-8 by name", text: "\ufeffa\n\xe9\n", opts: records.Options{Encoding: "utf8"}, want: []string{`2 ! not UTF-8`}},
		{name: "in a header", text: "\xe9\n1\n", want: []string{`1 ! not UTF-8`}},
		{name: "in JSON", text: "{\"a\":\"\xe9\"}\n{}", want: []string{`1 ! not UTF-8`, `2 {}`}},
		{name: "unknown", text: "a", opts: records.Options{Encoding: "ansi"}, want: []string{`0 ! unknown encoding`}},
		{name: "gzip", text: "\x1f\x8b\x08\x00", want: []string{`0 ! gunzip`}},
		{name: "workbook", text: "PK\x03\x04", want: []string{`0 ! save the sheet as CSV`}},
		{name: "empty", want: []string{`0 ? no records`}},
	})
}

func TestLimits(t *testing.T) {
	nested := func(levels int) string {
		return `{"a":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + `}`
	}
	sized := func(size int) string { return `{"a":"` + strings.Repeat("x", size-8) + `"}` }
	deepest, largest, huge := nested(readside.MaxDepth), sized(readside.MaxDocumentSize), sized(9_000_000)
	exported := `{"_id":"a","_rev":"1-a",` + largest[1:]
	attached := `{"_attachments":` + huge + `}`
	run(t, []example{
		{name: "depth", text: deepest + "\n" + nested(readside.MaxDepth+1) + "\n{}", want: []string{"1 " + deepest, `2 ! 100 levels`, `3 {}`}},
		{name: "depth in a row", text: `{"rows":[{"doc":` + deepest + `}]}`, want: []string{"1 " + deepest}},
		{name: "depth never closed", text: `{"a":` + strings.Repeat("[", 100_000) + "\n{}\n{}", want: []string{`1 ! 100 levels`, `2 {}`, `3 {}`}},
		{name: "depth in a list", text: "[" + nested(5000) + ",{}]", want: []string{`1 ! 100 levels`, `1 {}`}},
		{name: "depth over many lines", text: strings.Repeat("{\"a\":\n", 500_000), want: []string{`1 ! 100 levels`, `1 ! not read`}},
		{name: "size", text: exported + "\n" + sized(readside.MaxDocumentSize+1), want: []string{"1 " + exported, `2 ! 8000000 bytes`}},
		{name: "size with attachments", text: attached, want: []string{"1 " + attached}},
		{name: "size in a list", text: "[" + huge + ",{}]", want: []string{`1 ! 8000000 bytes`, `1 {}`}},
		{name: "size never closed", text: sized(65_000_000)[:65_000_000-1] + "\n{}", want: []string{`1 ! 8000000 bytes`, `2 {}`}},
		{name: "size of a row", text: "a\n" + huge[6:] + "\nb\n", want: []string{`2 ! 8000000 bytes`, `3 {"a":"b"}`}},
	})
}

// endless repeats a text without end.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestWrapperOnOneLineStreams(t *testing.T) {
	docs := &endless{text: `{"a":"` + strings.Repeat("x", 1000) + `"},`}
	n := 0
	for _, err := range records.Read(t.Context(), "", io.MultiReader(strings.NewReader(`{"docs":[`), docs), nil) {
		if err != nil {
			t.Fatal(err)
		}
		if n++; n == 60_000 {
			var m runtime.MemStats
			runtime.GC()
			if runtime.ReadMemStats(&m); m.HeapAlloc > 30<<20 {
				t.Errorf("%d bytes are held after 60 MB of records", m.HeapAlloc)
			}
			return
		}
	}
	t.Errorf("the records ended after %d", n)
}

func TestEndlessRecordIsRefused(t *testing.T) {
	for _, err := range records.Read(t.Context(), "big.json", io.MultiReader(strings.NewReader(`{"a":"`), &endless{text: strings.Repeat("x", 4096)}), nil) {
		if want := "big.json:1: the record is larger than the limit of 8000000 bytes, or 64000000 with white space and attachments"; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
		return
	}
	t.Error("no error")
}

func TestFailedReadIsNotTakenForTheEnd(t *testing.T) {
	for text, want := range map[string][]string{
		"{}\n{}\n":    {`1 {}`, `2 {}`, `0 ! timeout`},
		"{}\n{\"a\":": {`1 {}`, `2 ! timeout`},
		"a,b\n1,2":    {`0 ! timeout`},
	} {
		src := io.MultiReader(strings.NewReader(text), iotest.ErrReader(iotest.ErrTimeout))
		expect(t, transcript(t.Context(), "", src, records.Options{}), want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	expect(t, transcript(ctx, "", strings.NewReader("{}"), records.Options{}), []string{`0 ! canceled`})
}

func TestPipedTableLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	for _, err := range records.Read(t.Context(), "", iotest.HalfReader(strings.NewReader("a\n1\n2\n")), nil) {
		if err != nil {
			t.Fatal(err)
		}
		break
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func FuzzRead(f *testing.F) {
	var seeds []string
	for _, e := range slices.Concat(jsonExamples, tableExamples) {
		seeds = append(seeds, e.text)
	}
	for _, text := range mutate.Corpus(250, seeds...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"f.json", "f.csv", "f.tsv"} {
			line := 1
			for record, err := range records.Read(t.Context(), name, strings.NewReader(text), nil) {
				if err != nil {
					continue
				}
				if !json.Valid(record.JSON) || !utf8.Valid(record.JSON) || record.JSON[0] != '{' || record.Line < line {
					t.Fatalf("%s: after line %d comes line %d: %s", name, line, record.Line, record.JSON)
				}
				line = record.Line
			}
		}
		// Whatever precedes it, a line of JSON Lines is never lost in silence.
		if !strings.ContainsAny(text, "\r\n") {
			got := transcript(t.Context(), "f.jsonl", strings.NewReader("{  }\n"+text+"\n{\"last\":1}\n"), records.Options{})
			if last := got[len(got)-1]; last != `3 {"last":1}` {
				t.Fatalf("the last line gives %s", last)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const object = `{"title":"A longer lunch break","author":"user:17","votes":42,"tags":["food","time"],"budget":1250.5}`
	for name, text := range map[string]string{
		"jsonl": strings.Repeat(object+"\n", 200_000),
		"docs":  `{"docs":[` + strings.Repeat(object+",", 199_999) + object + "]}",
		"csv":   "title,author,votes,tags,budget\n" + strings.Repeat("A longer lunch break,user:17,42,\"food, time\",1250.5\n", 200_000),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				for _, err := range records.Read(b.Context(), "", strings.NewReader(text), nil) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
