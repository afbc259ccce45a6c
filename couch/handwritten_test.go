package couch_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/views"
)

// handwritten returns a database whose views emit each [key, value] in a
// document's rows. The views differ in their reducers, and are named by them.
func handwritten(t *testing.T, collation string, docs ...string) *couch.DB {
	t.Helper()
	address := testenv.CouchDatabase(t)
	db := open(t, address, &couch.Options{Shards: 3})
	load(t, db, docs...)
	for name, reduce := range map[string]string{
		"count": `"reduce":"_count",`, "sum": `"reduce":"_sum",`, "stats": `"reduce":"_stats",`, "no/reducer": "",
		"max": `"reduce":"function (_, values) { return Math.max.apply(null, values) }",`,
	} {
		// Each has its own design document, since one reducer's failure is that of all in it.
		call(t, http.MethodPut, address+"/_design/"+url.PathEscape("my "+name), fmt.Sprintf(`{"views":{%q:{%s"options":{"collation":%q},
			"map":"function (doc) { (doc.rows || []).forEach(function (row) { emit(row[0], row[1]) }) }"}}}`, name, reduce, collation))
	}
	return db
}

func mine(name string, parts ...string) views.View {
	return views.View{Design: "my " + name, Name: name, Key: parts}
}

// everyWay checks an answer in both directions and in pages of several sizes.
func everyWay(t *testing.T, db views.Store, v views.View, q views.Query, want string, level ...int) {
	t.Helper()
	for _, q.Descending = range []bool{false, true} {
		for _, q.Limit = range []int{0, 1, 3} {
			got := strings.Fields(paged(t, db, v, q, level...))
			if q.Descending {
				slices.Reverse(got)
			}
			if strings.Join(got, " ") != want {
				t.Errorf("query %+v, level %v\n got %s\nwant %s", q, level, got, want)
			}
		}
	}
}

func TestHandwrittenKeepsItsCollation(t *testing.T) {
	t.Parallel()
	for collation, want := range map[string]string{
		"icu": `null:x:1 true:x:1 2:x:1 "a":x:1 "a":y:1 "ab":x:1 "a😀":y:1 "B":x:1 [1]:x:1 {"o":1}:x:1`,
		"raw": `2:x:1 null:x:1 true:x:1 {"o":1}:x:1 [1]:x:1 "B":x:1 "a":x:1 "a":y:1 "ab":x:1 "a😀":y:1`,
	} {
		db := handwritten(t, collation,
			`{"_id":"x","rows":[[null,1],[true,1],[2,1],["a",1],["ab",1],["B",1],[[1],1],[{"o":1},1]]}`, `{"_id":"y","rows":[["a",1],["a😀",1]]}`)
		if collation == "icu" {
			want = strings.Replace(want, `"ab":x:1 "a😀":y:1`, `"a😀":y:1 "ab":x:1`, 1)
		}
		v := mine("no/reducer")
		everyWay(t, db, v, views.Query{}, want)
		everyWay(t, db, v, views.Query{Keys: views.Keys[any]("a", nil, "none", map[string]int{"o": 1}, 2.0, "a")}, `"a":x:1 "a":y:1 null:x:1 {"o":1}:x:1 2:x:1`)
		everyWay(t, db, v, views.Query{From: views.Key{0}}, `2:x:1`)
		everyWay(t, db, v, views.Query{From: views.Key{3}, To: views.Key{1}}, ``)
		everyWay(t, db, v, views.Query{Keys: []views.Key{}}, ``)
		equal(t, strings.Count(paged(t, db, v, views.Query{Prefix: views.Key{"a"}}), `"a`), 4)
	}
}

func TestHandwrittenRowsThatShareKeyAndID(t *testing.T) {
	t.Parallel()
	many := strings.Join(numbered(40, `["m",%d]`), ",")
	db := handwritten(t, "icu", `{"_id":"x","rows":[["a",1],["a",2],["a",2],["b",3],`+many+`]}`, `{"_id":"y","rows":[["a",4],`+
		strings.Join(numbered(20, `["a\u200b",%d]`), ",")+`,["a",6]]}`)
	for _, q := range []views.Query{{}, {Keys: views.Keys("m", "a")}, {Descending: true}} {
		all := paged(t, db, mine("sum"), q)
		equal(t, strings.Count(all, ":x:")+strings.Count(all, ":y:") >= 65, true)
		for _, q.Limit = range []int{1, 17} {
			equal(t, paged(t, db, mine("sum"), q), all)
		}
	}
}

func TestHandwrittenGroups(t *testing.T) {
	t.Parallel()
	for _, collation := range []string{"icu", "raw"} {
		db := handwritten(t, collation,
			`{"_id":"x","rows":[[["a",1],1],[["a","z"],2],[["ab",1],4]]}`, `{"_id":"y","rows":[[["a",1],8],[["b",{"o":1}],16],[["c"],32]]}`)
		sum, stats := mine("sum", "first", "second"), mine("stats", "first", "second")
		everyWay(t, db, stats, views.Query{}, `"a"=3/11 "ab"=1/4 "b"=1/16 "c"=1/32`, 1)
		everyWay(t, db, sum, views.Query{To: views.Key{"ab"}}, `"a",1=0/9 "a","z"=0/2 "ab",1=0/4`, views.WholeKey)
		everyWay(t, db, sum, views.Query{Keys: []views.Key{{"b"}, {"a", 1}, {"a"}}}, `"b"=0/16 "a"=0/11`, 1)
		everyWay(t, db, sum, views.Query{Prefix: views.Key{"a"}}, `=0/15`, 0)
		everyWay(t, db, stats, views.Query{Keys: views.Keys("a", "none", "c")}, `=4/43`, 0)
		everyWay(t, db, mine("count", "first", "second"), views.Query{Keys: views.Keys("a", "b")}, `=4/0`, 0)

		highest, err := views.Sum(t.Context(), db, mine("max", "first", "second"), views.Query{Keys: views.Keys("a")})
		check(t, err)
		equal(t, string(highest.Value), "8")
		_, err = views.Sum(t.Context(), db, mine("max", "first", "second"), views.Query{Keys: views.Keys("a", "b")})
		fails(t, err, readside.ErrInvalid)
	}
}

func TestHandwrittenLinkedDocuments(t *testing.T) {
	gone := strings.Join(numbered(40, `[%d,{"_id":"gone"}]`), ",")
	db := handwritten(t, "icu", `{"_id":"x","rows":[`+gone+`,[50,{"_id":"target"}],[51,null]]}`, `{"_id":"target"}`)
	docs, next, err := views.Page[readside.Doc](t.Context(), db, mine("no/reducer"), views.Query{Limit: 1})
	check(t, err)
	equal(t, docs, []readside.Doc{getDoc(t, db, "target")})
	docs, next, err = views.Page[readside.Doc](t.Context(), db, mine("no/reducer"), views.Query{Limit: 1, After: next})
	check(t, err)
	equal(t, docs, []readside.Doc{getDoc(t, db, "x")})
	equal(t, next, "")
}

func TestHandwrittenRefusals(t *testing.T) {
	db := handwritten(t, "icu", `{"_id":"x","rows":[[1,"text"],[2,"text"]]}`)
	fails(t, queryError(t, db, mine("missing")), views.ErrNotDeployed)
	fails(t, queryError(t, db, views.View{Design: "my sum", Name: "missing"}), views.ErrNotDeployed)
	for name, want := range map[string]error{
		"missing": views.ErrNotDeployed, "no/reducer": readside.ErrInvalid, "sum": readside.ErrInvalid, "stats": readside.ErrInvalid,
	} {
		_, err := views.Sum(t.Context(), db, mine(name), views.Query{})
		fails(t, err, want)
	}
	cursor := collect(t, views.Rows(t.Context(), db, mine("count"), views.Query{Limit: 1}))[0].Cursor
	for _, q := range []views.Query{{After: "junk"}, {After: cursor, Descending: true}, {Keys: views.Keys(1), From: views.Key{0}}} {
		fails(t, firstError(views.Rows(t.Context(), db, mine("count"), q)), readside.ErrInvalid)
	}
}
