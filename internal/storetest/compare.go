package storetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/views"
)

// Compare makes the same seeded writes and deletes in two empty stores, and then
// expects the same answers to random queries. The first store has its views from
// the start and the second only gets them halfway, so an index that was kept up
// is also compared with one that was built.
func Compare(t *testing.T, seed uint64, first, second views.Store) {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	a, b := fixture{t, first}, fixture{t, second}
	declared := make([]views.View, 12)
	declarations := make([]views.Declaration, len(declared))
	for i := range declared {
		declared[i] = g.view()
		declarations[i] = declared[i]
	}
	a.deploy(declarations...)
	for round := range 4 {
		if round == 2 {
			b.deploy(declarations...)
		}
		changes := g.changes()
		a.apply(changes)
		b.apply(changes)
	}

	rows := 0
	for _, v := range declared {
		for i := range 6 {
			var q views.Query
			if i > 0 {
				q = g.query(v)
			}
			want := a.rows(v, q)
			rows += strings.Count(want, " ")
			paged := q
			paged.Limit = 1 + strings.Count(want, " ")/3
			if got := b.pagedRows(v, paged); got != want || a.pagedRows(v, paged) != want {
				t.Fatalf("seed %d: rows of %+v\nfor %#v\n first: %q\nsecond: %q", seed, v, q, want, got)
			}
			level := g.IntN(len(v.Key) + 1)
			if errors.Is(firstError(views.Groups(t.Context(), second, v, level, q)), readside.ErrInexact) {
				continue
			}
			if want, got := a.groups(v, level, q), b.pagedGroups(v, level, paged); got != want {
				t.Fatalf("seed %d: level %d totals of %+v\nfor %#v\n first: %q\nsecond: %q", seed, level, v, q, want, got)
			}
		}
	}
	if rows < 50 {
		t.Errorf("seed %d compared only %d rows", seed, rows)
	}
}

// apply gives each id its body, or deletes it for "".
func (f fixture) apply(bodies map[string]string) {
	var docs []readside.Doc
	for id, body := range bodies {
		old, err := readside.Get[readside.Doc](f.Context(), f.db, id)
		switch {
		case body != "":
			docs = append(docs, readside.Doc{ID: id, Rev: old.Rev, JSON: []byte(body)})
		case err == nil:
			f.ok(readside.Delete(f.Context(), f.db, id))
		}
	}
	f.ok(readside.PutMany(f.Context(), f.db, docs))
}

type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

var (
	awkwardScalars = []string{
		`0`, `-0.0`, `1`, `1.0`, `2.5`, `-3`, `1e-7`, `0.125`, `9007199254740991`, `true`, `false`, `""`, `"1"`, `"a"`, `"A"`, `"a "`, `"ab"`,
		`"a\u200bb"`, `"a\u0000"`, `"a\u0000b"`, `"\u00df"`, `"SS"`, `"\u03c2"`, `"\u03a3"`, `"\uffff"`, `"\ud83d\ude00"`, `"\udbff\udfff"`, `"__proto__"`,
	}
	largeNumbers = []string{`9007199254740992`, `9007199254740993`, `-9007199254740993`, `1e20`, `100000000000000000001`, `1e21`, `1e300`}
	awkwardNames = []string{"x", "y", "0", "10", "length", "__proto__", "\uffff", "\U0001F600"}
	awkwardPaths = []string{"p", "q", "p", "q", "p.x", "p.y", "p.0", "p.*", "q.x", "q.*.x", "q.length", "p.__proto__", "_id"}
)

func (g generator) scalar() string {
	if g.IntN(16) == 0 {
		return pick(g, largeNumbers...)
	}
	return pick(g, awkwardScalars...)
}

func (g generator) value(depth int) string {
	var parts []string
	switch kind := g.IntN(10); {
	case kind == 0:
		return "null"
	case kind < 5 || depth == 0:
		return g.scalar()
	case kind < 8:
		for range g.IntN(4) {
			parts = append(parts, g.value(depth-1))
		}
		return "[" + strings.Join(parts, ",") + "]"
	default:
		for _, i := range g.Perm(len(awkwardNames)) {
			if g.IntN(1+min(i, 3)) == 0 {
				parts = append(parts, `"`+awkwardNames[i]+`":`+g.value(depth-1))
			}
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
}

func (g generator) changes() map[string]string {
	bodies := map[string]string{}
	for range 50 {
		id := pick(g, awkwardIDs...) + pick(g, "", "a", "\x00")
		bodies[id] = fmt.Sprintf(`{"type":%s,"p":%s,"q":%s,"n":%s}`, pick(g, `"t"`, `"t"`, `"u"`, `["t"]`),
			g.value(3), g.value(2), pick(g, `1`, `-2.5`, `0.1`, `1234567.89`, `[1,[2]]`, `"3"`, `1e300`, `null`))
		if g.IntN(5) == 0 {
			bodies[id] = ""
		}
	}
	return bodies
}

func (g generator) view() views.View {
	v := views.View{
		Type: pick(g, "", "", "t"), IDPrefix: pick(g, "", "", "", "a"), Unroll: pick(g, "", "", "p", "q", "p.*"),
		Fold: g.IntN(3) == 0, Sum: pick(g, "", "n"),
	}
	for range 1 + g.IntN(2) {
		v.Key = append(v.Key, pick(g, awkwardPaths...))
	}
	for range g.IntN(3) {
		v.Values = append(v.Values, pick(g, awkwardPaths...))
	}
	if path := pick(g, awkwardPaths...); g.IntN(3) == 0 {
		v.Where = readside.Where{pick(g,
			readside.Is(path, "a", "1", ""), readside.IsNot(path, 1, 0), readside.Above(path, "a"), readside.Below(path, "\U0001F600"),
			readside.AtLeast(path, 1), readside.AtMost(path, false), readside.Has(path), readside.Lacks(path),
		)}
	}
	return v
}

func (g generator) key(v views.View) views.Key {
	key := make(views.Key, 1+g.IntN(len(v.Key)))
	for i := range key {
		key[i] = json.RawMessage(g.scalar())
	}
	return key
}

func (g generator) query(v views.View) views.Query {
	q := views.Query{Descending: g.IntN(2) == 0}
	switch g.IntN(5) {
	case 0:
		for range 12 {
			q.Keys = append(q.Keys, g.key(v))
		}
	case 1:
		q.From = g.key(v)
	case 2:
		q.To = g.key(v)
	case 3:
		q.From, q.To = g.key(v), g.key(v)
	default:
		q.Prefix = g.key(v)
	}
	return q
}
