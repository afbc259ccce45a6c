package storetest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/views"
)

var byPlace = views.View{Name: "by_place", Type: "zip", Key: views.Fields("state", "city"), Sum: "pop"}

func (f fixture) loadZips() {
	f.Helper()
	f.load(
		`{"_id":"1","type":"zip","state":"WA","city":"SEATTLE","pop":10}`,
		`{"_id":"2","type":"zip","state":"WA","city":"SEATTLE","pop":0.5}`,
		`{"_id":"3","type":"zip","state":"WA","city":"SEQUIM","pop":"unknown"}`,
		`{"_id":"4","type":"zip","state":"WA","city":["TACOMA","FIFE"],"pop":7}`,
		`{"_id":"5","type":"zip","state":"WAX","city":"A","pop":1e300}`,
		`{"_id":"6","type":"zip","state":"OR","city":"BEND","pop":[1,2]}`,
		`{"_id":"7","type":"town","state":"OR","city":"BEND"}`,
	)
	f.deploy(byPlace)
}

func testQueries(f fixture) {
	ctx := f.Context()
	f.loadZips()
	for _, c := range []struct {
		q    views.Query
		want string
	}{
		{views.Query{Keys: views.Keys("WA")}, "41234"},
		{views.Query{Keys: views.Keys("WA"), Descending: true}, "43214"},
		{views.Query{Keys: []views.Key{{"WA", "SEQUIM"}, {"OR"}, {"OR", "BEND"}, {"ZZ"}, {"WA", "SEATTLE"}}}, "6123"},
		{views.Query{Keys: views.Keys[string]()}, ""},
		{views.Query{Prefix: views.Key{"WA"}}, "412345"},
		{views.Query{Prefix: views.Key{"WA", "SE"}, Descending: true}, "321"},
		{views.Query{From: views.Key{"WA", "SEQ"}, To: views.Key{"WA"}}, "34"},
		{views.Query{To: views.Key{"WA", "SEATTLE"}, Descending: true, Limit: 3}, "214"},
		{views.Query{Keys: views.Keys("OR", "WA"), From: views.Key{"WA", "T"}}, "4"},
	} {
		docs, _, err := views.Page[readside.Doc](ctx, f.db, byPlace, c.q)
		f.ok(err)
		f.equal(strings.Join(ids(docs), ""), c.want)
	}

	docs, err := views.Lookup[readside.Doc](ctx, f.db, byPlace, "WA")
	f.ok(err)
	f.equal(ids(docs), []string{"4", "1", "2", "3"})
	one, err := views.LookupOne[readside.Doc](ctx, f.db, byPlace, "OR", "BEND")
	f.ok(err)
	f.sameJSON(one, `{"_id":"6","type":"zip","state":"OR","city":"BEND","pop":[1,2]}`)
	for want, key := range map[error]views.Key{
		readside.ErrAmbiguous: {"WA", "SEATTLE"}, readside.ErrNotFound: {"ZZ"}, readside.ErrInvalid: {"a", "b", "c"},
	} {
		_, err = views.LookupOne[readside.Doc](ctx, f.db, byPlace, key...)
		f.fails(err, want)
	}
	for _, key := range []views.Key{nil, {nil}, {math.NaN()}, {[]string{"WA"}}, {"\xff"}} {
		_, err = views.Lookup[readside.Doc](ctx, f.db, byPlace, key...)
		f.fails(err, readside.ErrInvalid)
	}

	f.replace("1", `{"type":"zip","state":"OR","city":"BEND"}`)
	f.ok(readside.Delete(ctx, f.db, "6"))
	f.equal(f.rows(byPlace, views.Query{To: views.Key{"WA", "SEATTLE"}}), "'OR','BEND':1 'WA','FIFE':4 'WA','SEATTLE':2")
}

// pagedRows reads all the pages of q.
func (f fixture) pagedRows(v views.View, q views.Query) string {
	f.Helper()
	var all []views.Row
	for {
		rows := collect(f, views.Rows(f.Context(), f.db, v, q))
		if all = append(all, rows...); len(rows) == 0 {
			f.equal(q.After, views.Cursor("")) // a cursor promises more
			return rowsText(all)
		}
		if q.After = rows[len(rows)-1].Cursor; q.After == "" {
			return rowsText(all)
		}
	}
}

// pagedGroups reads all the pages of q.
func (f fixture) pagedGroups(v views.View, level int, q views.Query) string {
	f.Helper()
	var all []views.Total
	for {
		totals := collect(f, views.Groups(f.Context(), f.db, v, level, q))
		if all = append(all, totals...); len(totals) == 0 || totals[len(totals)-1].Cursor == "" {
			return totalsText(all)
		}
		q.After = totals[len(totals)-1].Cursor
	}
}

func testPaging(f fixture) {
	ctx := f.Context()
	f.loadKeys(`1`, `1`, `1`, `[1,2]`, `2`, `"x"`)
	f.deploy(byK, byPlace)
	for _, q := range []views.Query{{}, {Descending: true}, {Keys: views.Keys(2, 1)}, {Keys: views.Keys(1, 2), Descending: true}} {
		all := f.rows(byK, q)
		for _, q.Limit = range []int{1, 2, 3, 7} {
			f.equal(f.pagedRows(byK, q), all)
		}
	}

	// Neither losing the cursor's own row nor gaining an earlier one shifts the page.
	_, cursor, err := views.Page[readside.Doc](ctx, f.db, byK, views.Query{Limit: 2})
	f.ok(err)
	f.ok(readside.Delete(ctx, f.db, "b"))
	f.load(`{"_id":"A","k":1}`, `{"_id":"B","k":1}`)
	f.equal(f.rows(byK, views.Query{After: cursor, Limit: 2}), "1:c 1:d")

	f.fails(firstError(views.Rows(ctx, f.db, byPlace, views.Query{After: cursor})), readside.ErrInvalid)
	for _, q := range []views.Query{{After: cursor, Descending: true}, {After: cursor[:len(cursor)-2]}, {After: "?"}, {Limit: -1}} {
		f.fails(firstError(views.Rows(ctx, f.db, byK, q)), readside.ErrInvalid)
	}
}

// testLongResults crosses the sizes at which lists and queries read in pages.
func testLongResults(f fixture) {
	const n = 1200
	var docs, all []string
	for i := range n {
		all = append(all, fmt.Sprintf("%04d", i))
		docs = append(docs, fmt.Sprintf(`{"_id":"%04d","k":["same",%d]}`, i, i))
	}
	f.load(docs...)
	f.deploy(byK)
	f.equal(ids(collect(f, readside.List[readside.Doc](f.Context(), f.db, readside.Selector{}))), all)
	found, err := views.Lookup[readside.Doc](f.Context(), f.db, byK, "same")
	f.ok(err)
	f.equal(ids(found), all)

	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	for _, limit := range []int{500, 501, n} {
		found, cursor, err := views.Page[readside.Doc](f.Context(), f.db, byK, views.Query{Keys: views.Keys(numbers...), Limit: limit})
		f.ok(err)
		f.equal([]any{ids(found), cursor != ""}, []any{all[:limit], limit < n})
	}
	f.equal(len(collect(f, views.Groups(f.Context(), f.db, byK, views.WholeKey, views.Query{}))), n+1)
}

func testTotals(f fixture) {
	f.loadZips()
	whole := "'OR','BEND'=1/3 'WA','FIFE'=1/7 'WA','SEATTLE'=2/10.5 'WA','SEQUIM'=1/0 'WA','TACOMA'=1/7 'WAX','A'=1/0"
	f.equal(f.groups(byPlace, views.WholeKey, views.Query{}), whole)
	f.equal(f.pagedGroups(byPlace, 2, views.Query{Limit: 2}), whole)
	f.equal(f.pagedGroups(byPlace, 1, views.Query{Limit: 1, Descending: true}), "'WAX'=1/0 'WA'=5/24.5 'OR'=1/3")
	f.equal(f.groups(byPlace, 1, views.Query{Keys: []views.Key{{"WA", "FIFE"}, {"WA", "SEATTLE"}, {"OR"}}}), "'OR'=1/3 'WA'=3/17.5")
	f.equal(f.groups(byPlace, 0, views.Query{Prefix: views.Key{"W"}}), "=6/24.5")
	f.equal(f.groups(byPlace, 0, views.Query{Keys: views.Keys("ZZ")}), "")
	count, err := views.Count(f.Context(), f.db, byPlace, "WA", "SEATTLE")
	f.ok(err)
	f.equal(count, int64(2))

	sold := views.View{Name: "sold", Unroll: "lines", Key: views.Fields("lines.item"), Sum: "lines.qty", Values: views.Fields("at")}
	f.load(`{"_id":"order","at":1,"lines":[{"item":"a","qty":2},{"item":"b","qty":1},{"item":"a","qty":3}]}`)
	f.deploy(sold)
	f.equal(f.groups(sold, 1, views.Query{}), "'a'=1/5 'b'=1/1")
}

func testDeploy(f fixture) {
	ctx := f.Context()
	noon := time.Date(2020, 1, 2, 12, 0, 0, 0, time.UTC)
	f.load(`{"_id":"a","k":"Old","at":"2020-01-02T12:00:00Z"}`)
	folded, byTime := views.View{Name: "by_k", Key: views.Fields("k"), Fold: true}, keyed("at")
	f.deploy(byK, byTime)

	// A second version of the application changes one view, beside the first.
	var reports []views.Progress
	note := func(p views.Progress) { reports = append(reports, p) }
	f.ok(views.DeployWithProgress(ctx, f.db, note, folded, byTime))
	if len(reports) == 0 || slices.ContainsFunc(reports, func(p views.Progress) bool { return p.Done > p.Total }) {
		f.Errorf("progress of a build: %v", reports)
	}
	f.load(`{"_id":"b","k":"NEW"}`)
	f.equal(f.rows(byK, views.Query{}), "'NEW':b 'Old':a")
	f.equal(f.rows(folded, views.Query{Keys: views.Keys("N e w", "OLD")}), "'new':b 'old':a")

	renamed := byK
	renamed.Name, reports = "renamed", nil
	f.ok(views.DeployWithProgress(ctx, f.db, note, renamed, folded))
	f.equal(len(reports), 0)

	removed, err := views.Prune(ctx, f.db, byK, byTime)
	f.ok(err)
	f.equal(removed, 1)
	f.equal(f.rows(byTime, views.Query{Keys: views.Keys(noon)}), "'2020-01-02T12:00:00Z':a")
	f.ok(readside.Delete(ctx, f.db, "a"))
	f.deploy(folded)
	f.equal(f.rows(folded, views.Query{}), "'new':b")

	for _, bad := range []views.Declaration{views.View{}, keyed("a..b"), keyed("_rev"), where(readside.Is("a", math.NaN())), views.Ladder{}} {
		f.fails(views.Deploy(ctx, f.db, bad), readside.ErrInvalid)
	}
}
