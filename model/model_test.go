package model_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/readside/readside"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/mutate"
	"github.com/readside/readside/model"
	"github.com/readside/readside/search/schema"
	"github.com/readside/readside/views"
)

func parse(t *testing.T, text string) *model.Model {
	t.Helper()
	m, err := model.Parse("m.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestLoadGivesWhatGoDeclares(t *testing.T) {
	got, err := model.Load(filepath.Join("testdata", "full.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var (
		commentsOn = views.View{Name: "comments_on", Type: "comment", Key: views.Fields("comment_on")}
		votesFor   = views.View{Name: "votes_for", Type: "vote", Key: views.Fields("idea"), Sum: "stars"}
		user       = graph.Node{Label: "User", Type: "user", Properties: views.Fields("name", "address.city")}
		idea       = graph.Node{Label: "Idea", Type: "idea", Key: "slug", Root: true}
	)
	same(t, got, &model.Model{
		Store:      model.At(filepath.Join("testdata", "data")),
		Mirror:     model.At(filepath.Join("testdata", "mirror")),
		Neo4j:      model.At("bolt://host"),
		OpenSearch: model.At("http://host"),
		Redis:      model.At("redis://host"),
		Namespace:  "ideas",
		TypeField:  "type",
		Views: []views.View{
			commentsOn,
			{Name: "idea_of", Type: "idea", Unroll: "comments"},
			{Name: "by_actor", IDPrefix: "movie:", Unroll: "actors", Key: views.Fields("actors.last", "actors.first")},
			{Name: "by_email", Type: "user", Key: views.Fields("email"), Fold: true},
			{Name: "by_place", Type: "zip", Key: views.Fields("state", "city"), Sum: "pop"},
			{
				Name: "open_ideas", Type: "idea", Key: views.Fields("author"), Values: views.Fields("title"),
				Where: readside.Where{readside.Is("status", "open", "new"), readside.AtLeast("budget", 100)},
			},
			votesFor,
			{Name: "by_day", Design: "reports", Key: views.Fields("year", "month")},
		},
		References: []views.Reference{{In: "customer", Field: "accounts", Type: "account", Key: "account_id"}},
		Ladders: []views.Ladder{
			{Name: "best", Type: "idea", Score: "voters", Board: "challenge"},
			{Name: "voted", Type: "idea", Tally: votesFor},
			{Name: "loved", Type: "idea", Tally: votesFor, By: views.ByMean, MinCount: 5, At: "slug"},
		},
		Derived: []views.Derived{
			{In: "user", Name: "display_name", FirstOf: views.Fields("name", "email")},
			{In: "idea", Name: "comment_count", Count: commentsOn},
			{In: "idea", Name: "stars", Sum: votesFor, At: "slug"},
		},
		Nodes: []graph.Node{user, idea, {Label: "Tag"}},
		Edges: []graph.Edge{
			{Name: "FOLLOWS", Type: "user", From: user.At("_id"), To: user.At("follows")},
			{Name: "VOTED", Type: "vote", From: user.At("by"), To: idea.At("idea"), Weight: "stars"},
		},
		Search: []schema.Index{{
			Name: "ideas", Type: "idea",
			Text: []string{"title", "body"}, Facets: []string{"status", "tags", "saved_by"},
			Numbers: []string{"budget"}, Dates: []string{"created"},
			Points:  []schema.Point{{Name: "place", Lat: "lat", Lon: "lon"}, {Name: "site", Field: "geo"}},
			Include: []schema.Include{{Reference: views.Reference{Field: "author"}, Fields: []string{"name"}}},
		}},
	})
	same(t, len(got.Declarations()), 20)
}

func TestLoadMissingFile(t *testing.T) {
	if _, err := model.Load(filepath.Join(t.TempDir(), "none.yaml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want fs.ErrNotExist", err)
	}
}

func TestEverySectionIsOptional(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "---\n", "{}", "views:\nladders: {}\ngraph:\n  nodes:\n---\n"} {
		same(t, parse(t, text), &model.Model{Store: model.At("data")})
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const text = "views:\n  v:\n    type: café\n    key: name\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{"\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), utf16, "---\n" + text + "...\n"} {
		same(t, parse(t, saved), parse(t, text))
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	m := parse(t, `
x-open: &open {type: idea, where: {status: open}}
views:
  a: &a {<<: *open, key: &who author}
  b: {type: draft, <<: [{key: [*who, day]}, *a]}
`)
	open := readside.Where{readside.Is("status", "open")}
	same(t, m.Views, []views.View{
		{Name: "a", Type: "idea", Where: open, Key: views.Fields("author")},
		{Name: "b", Type: "draft", Where: open, Key: views.Fields("author", "day")},
	})
}

func TestNamesAreText(t *testing.T) {
	m := parse(t, "views: {2024: {type: 2024, id_prefix: 007, key: [no, 1.10]}}")
	same(t, m.Views, []views.View{{Name: "2024", Type: "2024", IDPrefix: "007", Key: views.Fields("no", "1.10")}})
}

func TestSeveralTypes(t *testing.T) {
	m := parse(t, "views: {v: {type: [idea, draft], key: k}}\ntype_field: kind")
	same(t, m.Views[0].Where, readside.Where{readside.Is("kind", "idea", "draft")})
}

func TestWhere(t *testing.T) {
	either := func(operands string) readside.Condition {
		return readside.Condition{Path: "f", Op: "in", Operands: operands}
	}
	for text, want := range map[string]readside.Where{
		`open`:                 {readside.Is("f", "open")},
		`""`:                   {readside.Is("f", "")},
		`[a, b]`:               {readside.Is("f", "a", "b")},
		`42`:                   {readside.Is("f", 42)},
		`-1.5`:                 {readside.Is("f", -1.5)},
		`9007199254740991`:     {readside.Is("f", json.Number("9007199254740991"))},
		`"42"`:                 {readside.Is("f", "42")},
		`!!str 42`:             {readside.Is("f", "42")},
		`true`:                 {readside.Is("f", true)},
		`"no"`:                 {readside.Is("f", "no")},
		`01001`:                {readside.Is("f", "01001")},
		`2024-01-05`:           {readside.Is("f", "2024-01-05")},
		`2024-01-05T10:00:00Z`: {readside.Is("f", "2024-01-05T10:00:00Z")},
		`12:30`:                {readside.Is("f", "12:30")},
		`1.10`:                 {either(`[1.10,"1.10"]`)},
		`NO`:                   {either(`["NO",false]`)},
		`[01001, 10001]`:       {either(`["01001",10001,"10001"]`)},
		`null`:                 {readside.Lacks("f")},
		`{eq: ~}`:              {readside.Lacks("f")},
		`{ne: null}`:           {readside.Has("f")},
		`{exists: yes}`:        {readside.Has("f")},
		`{exists: false}`:      {readside.Lacks("f")},
		`{in: a, nin: [b, c]}`: {readside.Is("f", "a"), readside.IsNot("f", "b", "c")},
		`{ne: 0}`:              {readside.IsNot("f", 0)},
		`{gt: 1, lte: 2.50}`:   {readside.Above("f", 1), readside.AtMost("f", json.Number("2.50"))},
		`{gte: 2024-01-01}`:    {readside.AtLeast("f", "2024-01-01")},
		`{lt: no}`:             {readside.Below("f", "no")},
	} {
		t.Run(text, func(t *testing.T) {
			same(t, parse(t, "views: {v: {key: k, where: {f: "+text+"}}}").Views[0].Where, want)
		})
	}
}

func TestLookUps(t *testing.T) {
	m := parse(t, "views: {by_email: {key: email}, by_tag: {unroll: tags}}")
	if v, err := m.View("by_tag"); err != nil || v.Unroll != "tags" {
		t.Errorf("got %+v, %v", v, err)
	}
	_, err := m.View("by_emial")
	same(t, errors.Is(err, model.ErrUndeclared), true)
	same(t, err.Error(), `view "by_emial" is not in the model; did you mean "by_email"? (the views are by_email, by_tag)`)
	_, err = m.Edge("FOLLOWS")
	same(t, err.Error(), `edge "FOLLOWS" is not in the model; it declares no edges`)
}

func FuzzParse(f *testing.F) {
	full, err := os.ReadFile(filepath.Join("testdata", "full.yaml"))
	if err != nil {
		f.Fatal(err)
	}
	var short []string
	for _, fault := range faults {
		if len(fault.text) < 1000 {
			short = append(short, fault.text)
		}
	}
	for _, text := range append(mutate.Corpus(300, string(full)), mutate.Corpus(1000, short...)...) {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := model.Parse("m.yaml", data)
		if err == nil {
			if err := views.Check(m.Declarations()...); err != nil {
				t.Errorf("the model loads, and cannot be deployed: %v", err)
			}
		} else if fault, ok := errors.AsType[*model.Error](err); !ok || fault.Line < 1 && len(data) <= 1<<20 {
			t.Errorf("the error has no line: %v", err)
		}
	})
}

func ExampleParse() {
	m, err := model.Parse("readside.yaml", []byte(`
views:
  votes_for: {type: vote, key: idea}
ladders:
  best: {type: idea, tally: votes_for}
`))
	if err != nil {
		panic(err)
	}
	best, _ := m.Ladder("best")
	fmt.Println(m.Store, best.Tally.Key)

	_, err = model.Parse("readside.yaml", []byte("views:\n  votes_for: {key: idea}\nladders:\n  best: {tally: vote_for}"))
	fmt.Println(err)
	// Output:
	// data [idea]
	// readside.yaml:4: ladders.best.tally: view "vote_for" is not in the model; did you mean "votes_for"? (the views are votes_for)
}
