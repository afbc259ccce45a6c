package graphsync

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/testenv"
)

var (
	idea  = graph.Node{Label: "Idea", Type: "idea", Key: "slug", Properties: []string{"title"}, Root: true}
	voted = graph.Edge{Name: "VOTED", Type: "vote", From: user.At("by"), To: idea.At("idea"), Weight: "stars"}
)

// A rig is a store and its graph.
type rig struct {
	*testing.T
	db *embedded.DB
	g  *Graph
}

func newRig(t *testing.T, edges ...graph.Edge) rig {
	db := newStore(t)
	return rig{t, db, open(t, db, edges...)}
}

// write puts documents, given as an id and their members, or deletes those that
// are given as an id alone.
func (r rig) write(docs ...string) {
	r.Helper()
	for _, doc := range docs {
		if id, members, ok := strings.Cut(doc, " "); ok {
			_, err := readside.Upsert(r.Context(), r.db, id, func(d *readside.Doc) error { d.JSON = []byte("{" + members + "}"); return nil })
			must(r, err)
		} else if err := readside.Delete(r.Context(), r.db, id); !errors.Is(err, readside.ErrNotFound) {
			must(r, err)
		}
	}
}

func (r rig) sync(docs ...string) {
	r.Helper()
	r.write(docs...)
	must(r, follower(r.db, r.g).CatchUp(r.Context()))
}

// cypher runs a statement behind the graph's back. In it, NS is the namespace's label.
func (r rig) cypher(statement string) []row {
	r.Helper()
	rows, err := r.g.server.writer(context.Background())(strings.ReplaceAll(statement, ":NS", ":"+r.g.Label()), params{"prefix": r.g.prefix()})
	must(r, err)
	return rows
}

// dump returns the graph as plain Cypher shows it.
func (r rig) dump() (lines []string) {
	r.Helper()
	for _, n := range r.cypher(`MATCH (n:NS) RETURN [l IN labels(n) WHERE NOT l STARTS WITH '_'], n, [(n)-[l]->(m) | [type(l), m.key, l.weight]]`) {
		properties, err := json.Marshal(plain(n[1]))
		must(r, err)
		lines = append(lines, fmt.Sprintf("%s %s", n[0], properties))
		for _, l := range n.rows(2) {
			lines = append(lines, fmt.Sprintf("%v-%v(%v)->%v", plain(n[1]).(params)["key"], l[0], l[2], l[1]))
		}
	}
	slices.Sort(lines)
	return lines
}

func (r rig) expect(want ...string) {
	r.Helper()
	if got := r.dump(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		r.Fatalf("the graph is\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if report := r.verify(); !report.OK() {
		r.Fatalf("verify found %+v", report)
	}
}

func (r rig) verify() feed.Report {
	r.Helper()
	report, err := follower(r.db, r.g).Verify(r.Context())
	must(r, err)
	return report
}

func TestOwnership(t *testing.T) {
	t.Parallel()
	r := newRig(t, follows, voted)
	r.sync(`v1 "type":"vote","by":"ann","idea":7,"stars":4`, `v2 "type":"vote","by":"ann","idea":"7"`)
	r.expect(`[User] {"key":"ann"}`, `[Idea] {"_root":true,"key":"7"}`, "ann-VOTED(4)->7", "ann-VOTED(1)->7")

	// Ids sort by their bytes: U+FFFD comes before an emoji, though not in UTF-16.
	r.sync(`ann "type":"user","name":"Ann","follows":["bob"]`, "v1",
		`i😀 "type":"idea","slug":7,"title":"third"`, "i\ufffd "+`"type":"idea","slug":"7","title":"second"`)
	r.sync(`i "type":"idea","slug":7,"title":"first"`, `ann "type":"user","follows":["cy"]`)
	rest := []string{`[User] {"key":"ann"}`, `[User] {"key":"cy"}`, "ann-FOLLOWS(1)->cy", "ann-VOTED(1)->7"}
	for _, step := range [][2]string{{"first", "i"}, {"second", "i\ufffd"}, {"third", "i😀"}} {
		r.expect(append(rest, `[Idea] {"_root":true,"key":"7","title":"`+step[0]+`"}`)...)
		r.sync(step[1])
	}
	r.sync("ann")
	r.expect(`[User] {"key":"ann"}`, `[Idea] {"_root":true,"key":"7"}`, "ann-VOTED(1)->7")
	r.sync("v2")
	r.expect()
}

func TestRandomWritesEqualARebuild(t *testing.T) {
	t.Parallel()
	r := newRig(t, follows, voted)
	r.g.stepSize = 12
	random := rand.New(rand.NewPCG(3, 3))
	some := func(most int) string {
		keys := []string{}
		for range random.IntN(most) {
			keys = append(keys, fmt.Sprintf([]string{"%d", `"%d"`}[random.IntN(2)], random.IntN(most)))
		}
		return "[" + strings.Join(keys, ",") + "]"
	}
	for round := range 8 {
		for range 20 {
			doc := fmt.Sprint(random.IntN(24)) // so ids change their type too
			r.write(doc + []string{
				"",
				fmt.Sprintf(` "type":"user","name":%d,"follows":%s`, random.IntN(3), some(30)),
				fmt.Sprintf(` "type":"idea","title":%d,"slug":%s`, random.IntN(99), some(4)),
				fmt.Sprintf(` "type":"vote","by":%s,"idea":%s,"stars":%d`, some(3), some(6), random.IntN(2)),
			}[random.IntN(4)])
		}
		if r.sync(); round == 5 {
			must(t, follower(r.db, r.g).Rebuild(t.Context()))
		}
		if round%4 == 3 {
			fresh := rig{t, r.db, open(t, r.db, follows, voted)}
			fresh.sync()
			r.expect(fresh.dump()...)
		}
	}
}

func TestVerifyAndRepair(t *testing.T) {
	t.Parallel()
	r := newRig(t, follows, voted)
	r.sync(`ann "type":"user","name":"Ann","follows":["bob","cy"]`, `bob "type":"user","name":"Bob"`,
		`i1 "type":"idea","slug":"x","title":"one"`, `i2 "type":"idea","slug":"x","title":"two"`)
	want := r.dump()
	const annToBob = "MATCH (a:NS {key: 'ann'})-[l]->(b {key: 'bob'}) "
	for _, damage := range []string{
		annToBob + "DELETE l",
		annToBob + "SET l.weight = 2.0",
		annToBob + "CREATE (a)-[copy:FOLLOWS]->(b) SET copy = properties(l)",
		annToBob + "CREATE (b)-[copy:OTHER]->(a) SET copy = properties(l)",
		annToBob + "DETACH DELETE b",
		annToBob + "SET b.name = 'Rob'",
		annToBob + "SET b._rs_node = 'User:rob'",
		annToBob + "REMOVE b:User",
		"MATCH (n:NS {key: 'cy'}) SET n.name = 'Cy'",
		"MATCH (n:NS {key: 'cy'}) SET n._rs_owner = 'nobody'",
		"MATCH (n:NS {key: 'x'}) SET n._rs_owner = 'i2'",
		"CREATE (:User:NS {key: 'ghost'})",
		"MATCH (x:_ReadsideClaim|_ReadsideDocument) WHERE x._rs_id STARTS WITH $prefix DELETE x",
	} {
		if r.cypher(damage); r.verify().OK() {
			t.Errorf("verify missed %s", damage)
		}
		must(t, follower(r.db, r.g).Rebuild(t.Context()))
		r.expect(want...)
	}
	r.cypher("MATCH (x:_ReadsideState) WHERE x._rs_id STARTS WITH $prefix DELETE x")
	r.sync("ann", "bob", "i1")
	r.expect(`[Idea] {"_root":true,"key":"x","title":"two"}`)
}

// A spy is called before each commit.
type spy struct {
	*Graph
	before func(feed.Batch)
}

func (s spy) Commit(ctx context.Context, b feed.Batch) error {
	s.before(b)
	return s.Graph.Commit(ctx, b)
}

func TestChangedDeclaration(t *testing.T) {
	t.Parallel()
	r := newRig(t, follows, voted)
	links := func(e graph.Edge) (n int, err error) {
		for _, err = range r.g.Links(t.Context(), e, graph.Out, []string{"ann"}) {
			n++
		}
		return n, err
	}
	if _, err := links(follows); !errors.Is(err, feed.ErrNotBuilt) {
		t.Errorf("before the first load: %v", err)
	}
	r.sync(`ann "type":"user","name":"Ann","age":3,"follows":"bob","likes":"cy"`, `v "type":"vote","by":"ann","idea":"x"`)

	aged := graph.Node{Label: "User", Type: "user", Properties: []string{"age"}}
	kept := graph.Edge{Name: "FOLLOWS", Type: "user", From: aged.At("_id"), To: aged.At("follows")}
	moved := graph.Edge{Name: "VOTED", Type: "user", From: aged.At("_id"), To: aged.At("likes")}
	r.g = openIn(t, r.g.namespace, r.db, kept, moved)
	must(t, follower(r.db, spy{r.g, func(b feed.Batch) {
		if n, err := links(kept); b.Checkpoint.Loading && (n != 1 || err != nil) {
			t.Errorf("during the rebuild, the unchanged edge gave %d links and %v", n, err)
		}
		if _, err := links(moved); b.Checkpoint.Loading && !errors.Is(err, feed.ErrNotBuilt) {
			t.Errorf("during the rebuild, the changed edge gave %v", err)
		}
	}}).CatchUp(t.Context()))
	r.expect(`[User] {"age":3,"key":"ann"}`, `[User] {"key":"bob"}`, `[User] {"key":"cy"}`, "ann-FOLLOWS(1)->bob", "ann-VOTED(1)->cy")
	if _, err := links(voted); !errors.Is(err, feed.ErrNotBuilt) {
		t.Errorf("the old edge gave %v", err)
	}
}

func TestUsersOwnDataIsLeftAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, follows)
	r.sync(`ann "type":"user","name":"Ann","follows":["bob"]`)
	mine := "{key: 'ann', test: $prefix}"
	r.cypher("MATCH (a:NS {key: 'ann'})-->(b) CREATE (a)-[:FOLLOWS {weight: 9.0}]->(b), (:User " + mine + ")-[:KNOWS]->(a) SET a.test = $prefix")
	defer r.cypher("MATCH (n:User " + mine + ")-[*0..2]->(m) DETACH DELETE n, m")

	r.sync("ann")
	must(t, follower(r.db, r.g).Rebuild(t.Context()))
	r.expect(`[User] {"key":"ann"}`, `[User] {"key":"bob"}`, "ann-FOLLOWS(9)->bob")
	for link, err := range r.g.AllLinks(t.Context(), follows) {
		t.Errorf("the user's own relationship is the link %v, %v", link, err)
	}
	must(t, r.g.empty(t.Context()))
	if rows := r.cypher("MATCH (:User " + mine + ")-[:KNOWS]->(a)-[:FOLLOWS]->(b) RETURN labels(a), b.key"); fmt.Sprint(rows) != "[[[User] bob]]" {
		t.Errorf("after a drop the user has %v", rows)
	}
}

// commit applies changes as a follower would, whatever the store holds.
func (r rig) commit(ctx context.Context, changes ...readside.Change) error {
	state, err := r.g.State(r.Context())
	must(r, err)
	b := feed.Batch{Checkpoint: state.Checkpoint}
	b.Checkpoint.Version++
	for _, c := range changes {
		b.Changes = append(b.Changes, feed.Change{Change: c})
	}
	return r.g.Commit(ctx, b)
}

func change(id, origin, members string) readside.Change {
	doc := readside.Doc{ID: id, Origin: origin, JSON: fmt.Appendf(nil, `{"_id":%q,%s}`, id, members)}
	return readside.Change{Doc: doc, Deleted: members == ""}
}

func TestIdentities(t *testing.T) {
	t.Parallel()
	r := newRig(t, follows, voted)
	r.sync()
	must(t, r.commit(t.Context(), change("1", "b", `"type":"user","name":"b","follows":2`), change("1", "a", `"type":"user","name":"a","follows":2`)))
	must(t, r.commit(t.Context(), change("1", "a", "")))
	if got, want := r.dump(), []string{"1-FOLLOWS(1)->2", `[User] {"key":"1","name":"b"}`, `[User] {"key":"2"}`}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}

	longest, vote := strings.Repeat("k", maxIndexed), `"type":"vote","by":1,"idea":1`
	err := r.commit(t.Context(), change(longest+"k", "", `"type":"other"`), change(longest+"kk", "", vote), change(longest, "", vote))
	if refused, _ := errors.AsType[feed.Refusals](err); len(refused) != 1 || !errors.Is(refused[1], readside.ErrInvalid) {
		t.Errorf("got %#v", err)
	}
	claim := `"type":"idea","slug":"` + longest + `"`
	must(t, r.commit(t.Context(), change(longest, "", claim), change("a", "", claim), change(longest+longest, "", "")))

	ids := []feed.Identity{{ID: "a"}, {ID: "a", Origin: "z"}, {ID: "a\x00"}, {ID: "a\x00z"}, {ID: "a\x01", Origin: "\x00"}, {ID: "a\x02"}}
	for i, id := range ids {
		if identityOf(ownerOf(id)) != id || i > 0 && ownerOf(ids[i-1]) >= ownerOf(id) {
			t.Errorf("%q is out of order, or comes back as %q", id, identityOf(ownerOf(id)))
		}
	}
}

func TestLargeDocumentCutShort(t *testing.T) {
	t.Parallel()
	r := newRig(t, follows)
	r.g.stepSize = 3
	r.sync(`ann "type":"user","follows":["a","b","c","d","e","f","g"]`)
	many := make([]string, 3000)
	for i := range many {
		many[i] = fmt.Sprint(i)
	}
	before, err := r.g.State(t.Context())
	must(t, err)
	done := make(chan error, 1)
	go func() {
		done <- r.commit(t.Context(), change("ann", "", `"type":"user","follows":[`+strings.Join(many, ",")+"]"))
	}()
	for state := before; state.Pulse < before.Pulse+3 && len(done) == 0; {
		state, err = r.g.State(t.Context())
		must(t, err)
	}
	must(t, r.commit(t.Context())) // another follower takes over
	if err := <-done; !errors.Is(err, feed.ErrFenced) {
		t.Fatalf("the long commit gave %v", err)
	}
	r.g.stepSize = 1000
	r.sync(`ann "type":"user","follows":["a",1]`)
	r.expect(`[User] {"key":"ann"}`, `[User] {"key":"a"}`, `[User] {"key":"1"}`, "ann-FOLLOWS(1)->a", "ann-FOLLOWS(1)->1")
	r.g.stepSize = 2
	r.sync("ann")
	r.expect()
}

func TestProperties(t *testing.T) {
	t.Parallel()
	cases := map[string][2]string{ // what the document has, and what the node has
		"key": {`"k"`}, "none": {`null`}, "a.b": {},
		"whole":   {`2.0`, `2`},
		"exact":   {`9007199254740993`, `9007199254740993`},
		"huge":    {`123456789012345678901234`, `"123456789012345678901234"`},
		"far":     {`1e300`, `1e+300`},
		"object":  {`{"b":1,"a":[]}`, `"{\"a\":[],\"b\":1}"`},
		"mixed":   {`[1,"a"]`, `"[1,\"a\"]"`},
		"nulls":   {`[1,null]`, `"[1,null]"`},
		"nested":  {`[[1]]`, `"[[1]]"`},
		"numbers": {`[1,2.5]`, `[1,2.5]`},
		"inexact": {`[9007199254740993,2.5]`, `"[9007199254740993,2.5]"`},
		"flags":   {`[true,false]`, `[true,false]`},
		"empty":   {`[]`, `[]`},
		"`})//":   {`"'"`, `"'"`},
	}
	thing := graph.Node{Label: "Odd thing'", Type: "thing"}
	members, want := `"type":"thing","a":[{"b":"x"},{"b":"y"}]`, map[string]json.RawMessage{"key": []byte(`"t"`), "_key": []byte(`"k"`), "a.b": []byte(`["x","y"]`)}
	for name, c := range cases {
		if thing.Properties = append(thing.Properties, name); c[0] != "" {
			members += fmt.Sprintf(",%q:%s", name, c[0])
		}
		if c[1] != "" {
			want[name] = []byte(c[1])
		}
	}
	r := newRig(t, graph.Edge{Name: "IS-A]", Type: "thing", From: thing.At("_id"), To: thing.At("_id")})
	r.sync("t " + members)
	text, err := json.Marshal(want)
	must(t, err)
	r.expect("[Odd thing'] "+string(text), "t-IS-A](1)->t")
}

func TestCountriesInPlainCypher(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile(testenv.Data(t, "countries/countries.json"))
	must(t, err)
	var countries []json.RawMessage
	must(t, json.Unmarshal(data, &countries))
	docs := make([]readside.Doc, len(countries))
	for i, members := range countries {
		docs[i].JSON = append([]byte(`{"type":"country",`), members[1:]...)
	}
	country := graph.Node{Label: "Country", Type: "country", Key: "cca3", Properties: []string{"name.common", "latlng", "currencies"}}
	r := newRig(t, graph.Edge{Name: "BORDERS", Type: "country", From: country.At("cca3"), To: country.At("borders")})
	must(t, readside.PutMany(t.Context(), r.db, docs))
	r.sync()
	got := r.cypher(`MATCH (lanka:Country:NS {key: 'LKA'})-[:BORDERS]-(next) RETURN
		COUNT { (:Country:NS) }, COUNT { (:NS)-[:BORDERS]->() },
		COUNT { MATCH (a:NS)--(b) WHERE a.key < b.key RETURN DISTINCT a, b },
		COUNT { MATCH (a:NS)--(b)--(c)--(a) WHERE a.key < b.key < c.key RETURN DISTINCT a, b, c },
		next.` + "`name.common`")
	if fmt.Sprint(got) != "[[250 649 325 173 India]]" || !r.verify().OK() {
		t.Errorf("got %v and %+v", got, r.verify())
	}
}
