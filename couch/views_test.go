package couch_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/views"
)

// A pair is the same documents and views on CouchDB and in an embedded store.
type pair struct{ couch, oracle views.Store }

func newPair(t *testing.T, shards int, docs []string, declarations ...views.View) pair {
	t.Helper()
	p := pair{open(t, testenv.CouchDatabase(t), &couch.Options{Shards: shards}), openEmbedded(t)}
	all := make([]views.Declaration, len(declarations))
	for i, v := range declarations {
		all[i] = v
	}
	for _, db := range []views.Store{p.couch, p.oracle} {
		load(t, db, docs...)
		check(t, views.Deploy(t.Context(), db, all...))
	}
	return p
}

// agree returns the answer of both stores.
func (p pair) agree(t *testing.T, v views.View, q views.Query, level ...int) string {
	t.Helper()
	got, want := paged(t, p.couch, v, q, level...), paged(t, p.oracle, v, q, level...)
	if got != want {
		t.Errorf("view %+v\nquery %+v, level %v\n got %.1000s\nwant %.1000s", v, q, level, got, want)
	}
	return got
}

func TestNumbersThatJavaScriptRounds(t *testing.T) {
	t.Parallel()
	values := strings.Fields(`0 -0.0 5e-324 1e-323 -5e-324 2.2250738585072014e-308 2.0 1e-7 1e20 1e21 1.7976931348623157e308
		9007199254740991 9007199254740992 9007199254740993 9007199254740994 -9007199254740993 -9007199254740992
		100000000000000000001 123456789012345678901234567890 123456789012345678901234567891 false "a" "a\u0000"`)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() string { return values[random.IntN(len(values))] }
	docs := []string{`{"_id":"twins","a":[9007199254740992,9007199254740993],"b":[2,2],"n":1}`, `{"_id":"twice","a":[1e20,1e20],"b":2}`}
	for i := range 60 {
		docs = append(docs, fmt.Sprintf(`{"_id":"%d","a":[%s,%s],"b":%s,"n":%[1]d}`, i, pick(), pick(), pick()))
	}
	declared := []views.View{
		{Key: views.Fields("a")}, {Key: views.Fields("a", "b"), Sum: "n"}, {Key: views.Fields("b", "a"), Values: views.Fields("a")},
	}
	p := newPair(t, 3, docs, declared...)
	equal(t, strings.Contains(p.agree(t, byA, views.Query{Keys: views.Keys(9007199254740993)}), "9007199254740993:twins"), true)
	for range 120 {
		v := declared[random.IntN(len(declared))]
		key := func() (k views.Key) {
			for range 1 + random.IntN(len(v.Key)) {
				k = append(k, json.RawMessage(pick()))
			}
			return k
		}
		q := []views.Query{{}, {From: key()}, {To: key()}, {From: key(), To: key()}, {Keys: []views.Key{key(), key(), key()}}}[random.IntN(5)]
		q.Descending, q.Limit = random.IntN(2) == 0, []int{0, 9, 25}[random.IntN(3)]
		if level := random.IntN(4); level < 3 {
			p.agree(t, v, q, level)
		} else {
			p.agree(t, v, q)
		}
	}
}

func TestMapFunctionsOnAwkwardDocuments(t *testing.T) {
	t.Parallel()
	docs := []string{
		`{"_id":"empty"}`,
		`{"_id":"inherited","o":{"__proto__":"p","constructor":"c","length":2,"hasOwnProperty":1,"toJSON":"j"},"constructor":"top"}`,
		`{"_id":"arrays","o":[["x"],{"length":7,"0":"zero"},null],"k":[[["deep"]],{},null,"__proto__"]}`,
		`{"_id":"text","o":"text","k":"a\u200bb","q\"\\\u2028":"odd name","n":"12"}`,
		`{"_id":"order","o":{"\uffff":1,"😀":2,"10":3,"9":4},"k":["\uffff","😀","ab","a\u0001b"],"n":[1e300,2,"x",-1e290,1e290]}`,
	}
	declared := []views.View{
		{Key: views.Fields("constructor")}, {Key: views.Fields("o.__proto__")}, {Key: views.Fields("o.length")},
		{Key: views.Fields("o.0")}, {Unroll: "o"}, {Key: views.Fields(`q"\\` + "\u2028")}, {Key: views.Fields("k"), Sum: "n"},
		{Unroll: "constructor"}, {Unroll: "o", Values: views.Fields("o")}, {Key: views.Fields("_id"), Values: views.Fields("o.*", "o", "toString", "o.__proto__", "o.constructor")},
		{Key: views.Fields("_id"), Where: readside.Where{readside.Lacks("toString"), readside.Above("k", "\uffff")}},
		{Key: views.Fields("_id"), Where: readside.Where{readside.IsNot("k", "\u2028\"</script>", "ab")}},
	}
	p := newPair(t, 2, docs, declared...)
	for _, v := range declared {
		if p.agree(t, v, views.Query{}) == "" {
			t.Errorf("view %+v has no rows", v)
		}
		p.agree(t, v, views.Query{}, 1)
	}
	equal(t, p.agree(t, declared[6], views.Query{Keys: views.Keys("ab")}), `"ab":order`)
}

func TestEveryLetterFoldsAsInGo(t *testing.T) {
	text := []rune(keys.FoldDrops + keys.FoldSharpS + "\x00\x1f\x7f\u180e\u200b\uffff\U0010ffff")
	for r := range rune(0x1f000) {
		if r < 0x80 || unicode.SimpleFold(r) != r || unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lt) {
			text = append(text, r)
		}
	}
	doc, err := json.Marshal(map[string]any{"_id": "x", "k": []string{string(text), " Plain ASCII!", "Tab\tand line\n"}})
	check(t, err)
	folded := views.View{Key: views.Fields("k"), Fold: true}
	equal(t, strings.Count(newPair(t, 1, []string{string(doc)}, folded).agree(t, folded, views.Query{}), `":x`), 3)
}

func TestRowsWhoseDocumentsChangedAreReplaced(t *testing.T) {
	db, p := proxied(t, nil)
	other := open(t, p.direct, nil)
	load(t, db, numbered(6, `{"_id":"%d","k":1,"title":"old"}`)...)
	v := views.View{Key: views.Fields("k"), Values: views.Fields("title")}
	check(t, views.Deploy(t.Context(), db, v))
	p.inject("_bulk_get", first(1, before(func() {
		check(t, readside.Delete(t.Context(), other, "0"))
		check(t, readside.Put(t.Context(), other, raw(`{"_id":"1","_rev":%q,"k":2}`, getDoc(t, other, "1").Rev)))
		check(t, readside.Put(t.Context(), other, raw(`{"_id":"2","_rev":%q,"k":1,"title":"new"}`, getDoc(t, other, "2").Rev)))
	})))
	var got []string
	for _, m := range collect(t, views.Docs[readside.Doc](t.Context(), db, v, views.Query{From: views.Key{0}, To: views.Key{1}, Limit: 3})) {
		got = append(got, fmt.Sprint(m.Doc.ID, " ", gjson.GetBytes(m.Values, "title"), " ", m.Cursor != ""))
	}
	equal(t, got, []string{"2 new false", "3 old false", "4 old true"})
}

func TestHotKeyFloodsNobody(t *testing.T) {
	t.Parallel()
	db, p := proxied(t, nil)
	load(t, db, append(numbered(1500, `{"_id":"hot%d","k":"5"}`), numbered(30, `{"_id":"%d","k":"%[1]d."}`)...)...)
	check(t, views.Deploy(t.Context(), db, byK))
	var started, finished sync.WaitGroup
	started.Add(36)
	p.inject("", before(started.Wait))
	for i := range 36 {
		finished.Go(func() {
			key, want := fmt.Sprint(i, "."), 1
			if i >= 30 {
				key, want = "5", 1500
			}
			started.Done()
			equal(t, len(collect(t, views.Rows(t.Context(), db, byK, views.Query{Keys: views.Keys(key)}))), want)
		})
	}
	finished.Wait()
	for _, request := range p.requests(`"keys"`) {
		if body := gjson.Parse(strings.SplitN(request, " ", 3)[2]); body.Get("keys.#").Int() > 1 && body.Get("limit").Int() > 1100 {
			t.Errorf("a shared request has no small limit: %s", request)
		}
	}
}

func TestManySpansCostFewRequests(t *testing.T) {
	t.Parallel()
	db, p := proxied(t, nil)
	oracle := openEmbedded(t)
	compound := views.View{Key: views.Fields("k", "b")}
	for _, store := range []views.Store{db, oracle} {
		load(t, store, append(numbered(600, `{"_id":"%d","k":%[1]d,"b":1}`), numbered(200, `{"_id":"hot%d","k":300,"b":%[1]d}`)...)...)
		check(t, views.Deploy(t.Context(), store, byK, compound))
	}
	var q views.Query
	for i := range 600 {
		q.Keys = append(q.Keys, views.Key{i})
	}
	for i, v := range []views.View{byK, compound} {
		for _, level := range [][]int{nil, {0}, {views.WholeKey}} {
			p.inject("", nil)
			q.Descending = i == 1 && level != nil
			pair{db, oracle}.agree(t, v, q, level...)
			if n := len(p.requests("")); n > 10 {
				t.Errorf("key %v, level %v: %d requests", v.Key, level, n)
			}
		}
	}
}
