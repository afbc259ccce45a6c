package couch_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/views"
)

var (
	byA = views.View{Name: "by_a", Key: views.Fields("a")}
	byB = views.View{Name: "by_b", Key: views.Fields("b")}
)

func designs(t *testing.T, address string) []gjson.Result {
	t.Helper()
	return gjson.GetBytes(call(t, http.MethodGet, address+"/_design_docs?include_docs=true", ""), "rows.#.doc").Array()
}

func prune(t *testing.T, db views.Store, keep ...views.Declaration) int {
	t.Helper()
	removed, err := views.Prune(t.Context(), db, keep...)
	check(t, err)
	return removed
}

func queryError(t *testing.T, db views.Store, v views.View) error {
	return firstError(views.Rows(t.Context(), db, v, views.Query{}))
}

func TestDeployCreatesOnlyWhatIsMissing(t *testing.T) {
	db, p := proxied(t, nil)
	check(t, views.Deploy(t.Context(), db, byA, byK, views.Ladder{Tally: byK}))
	old := designs(t, p.direct)
	equal(t, len(old), 1)
	equal(t, old[0].Get("views|@values|#.options.collation").Raw, `["raw","raw"]`)
	equal(t, old[0].Get("[readside.format,readside.namespace]").Raw, `[1,"readside"]`)

	p.inject("", nil)
	check(t, views.Deploy(t.Context(), open(t, p.url, nil), byK, byA))
	equal(t, p.requests("PUT"), nil)

	check(t, views.Deploy(t.Context(), db, byA, byB, byK))
	now := designs(t, p.direct)
	equal(t, len(now), 2)
	for _, d := range now {
		if d.Raw != old[0].Raw {
			equal(t, d.Get("readside.definitions|@values|#.key.0.path").Raw, `["b"]`)
		}
	}
}

func TestReadersNeverMeetAnUnfinishedIndex(t *testing.T) {
	db, p := proxied(t, nil)
	reader := open(t, p.direct, nil)
	load(t, db, numbered(300, `{"a":1,"b":%d}`)...)
	check(t, views.Deploy(t.Context(), db, byA))

	p.inject("-staging/_view", before(func() {
		fails(t, queryError(t, reader, byB), views.ErrNotDeployed)
		fails(t, queryError(t, reader, byA), nil)
	}))
	var reports []views.Progress
	check(t, views.DeployWithProgress(t.Context(), db, func(now views.Progress) { reports = append(reports, now) }, byA, byB))
	equal(t, len(p.requests("-staging/_view")), 1)
	last := reports[len(reports)-1]
	equal(t, len(reports) > 1 && last.Done == last.Total && last.Total >= 300, true)

	// Without updating, the published index has every row: it is the staged one.
	for _, d := range designs(t, p.direct) {
		view := p.direct + "/" + d.Get("_id").Str + "/_view/" + d.Get("views|@keys|0").Str
		equal(t, gjson.GetBytes(call(t, http.MethodGet, view+"?update=false", ""), "rows.0.value").Int(), 300)
	}
	check(t, queryError(t, reader, byB))
}

func TestInterruptedDeployCarriesOn(t *testing.T) {
	for _, step := range []string{"-staging/_view", "DELETE"} {
		db, p := proxied(t, nil)
		load(t, db, `{"_id":"x","a":1}`)
		ctx, cancel := context.WithCancel(t.Context())
		p.inject(step, func(w http.ResponseWriter, r *http.Request, _ http.Handler) { cancel(); freeze(w, r, nil) })
		fails(t, views.Deploy(ctx, db, byA), context.Canceled)

		p.inject("PUT", first(1, loseReply))
		check(t, views.Deploy(t.Context(), db, byA))
		equal(t, paged(t, db, byA, views.Query{}), "1:x")
		equal(t, len(designs(t, p.direct)), 1)
	}
}

func TestConcurrentDeploys(t *testing.T) {
	db, address := fresh(t)
	load(t, db, `{"_id":"x","a":1,"b":2}`)
	var deploys sync.WaitGroup
	for i := range 6 {
		own := open(t, address, nil)
		deploys.Go(func() {
			fails(t, views.Deploy(t.Context(), own, []views.Declaration{byA, byB}[:1+i%2]...), nil)
			equal(t, paged(t, own, byA, views.Query{}), "1:x")
		})
	}
	deploys.Wait()
	equal(t, paged(t, db, byB, views.Query{}), "2:x")
	for _, d := range designs(t, address) {
		equal(t, strings.HasSuffix(d.Get("_id").Str, "-staging"), false)
	}
}

func TestPruneTouchesOnlyItsOwn(t *testing.T) {
	_, address := fresh(t)
	app, longer := open(t, address, &couch.Options{Namespace: "app"}), open(t, address, &couch.Options{Namespace: "app-two"})
	check(t, views.Deploy(t.Context(), app, byA, byB))
	ours := designs(t, address)[0]
	check(t, views.Deploy(t.Context(), app, byK))
	check(t, views.Deploy(t.Context(), longer, byA))
	fails(t, queryError(t, longer, byB), views.ErrNotDeployed)
	for id, body := range map[string]string{
		"app-" + strings.Repeat("0", 32): `{}`,
		"app-odd":                        `{"readside":[1]}`,
		"app-copy":                       fmt.Sprintf(`{"readside":%s}`, ours.Get("readside").Raw),
	} {
		call(t, http.MethodPut, address+"/_design/"+id, body)
	}

	equal(t, prune(t, app, byA), 1) // byB shares its design document with byA
	check(t, queryError(t, app, byB))
	fails(t, queryError(t, app, byK), views.ErrNotDeployed)
	equal(t, prune(t, app), 2)
	equal(t, len(designs(t, address)), 4)
	check(t, queryError(t, longer, byA))
}

func TestReaderFindsAViewThatMoved(t *testing.T) {
	db, address := fresh(t)
	reader := open(t, address, nil)
	load(t, db, `{"_id":"x","a":1,"b":2}`)
	check(t, views.Deploy(t.Context(), db, byA, byB))
	check(t, queryError(t, reader, byA))
	check(t, queryError(t, reader, byB))

	prune(t, db)
	check(t, views.Deploy(t.Context(), db, byA))
	equal(t, paged(t, reader, byA, views.Query{}), "1:x")
	fails(t, queryError(t, reader, byB), views.ErrNotDeployed)
}

func TestTooManyRows(t *testing.T) {
	db, address := fresh(t)
	crossed := views.View{Key: views.Fields("a", "b")}
	check(t, views.Deploy(t.Context(), db, crossed, byA))
	wide := fmt.Sprintf(`{"a":[%s],"b":[%[1]s]}`, strings.Join(numbered(317, "%d"), ","))
	fails(t, readside.Put(t.Context(), open(t, address, nil), raw("%s", wide)), readside.ErrInvalid)

	call(t, http.MethodPut, address+"/wide", wide)
	valued := views.View{Key: views.Fields("c"), Values: views.Fields("d")}
	check(t, views.Deploy(t.Context(), db, valued, views.View{Unroll: "c"}))
	fails(t, readside.Put(t.Context(), db, raw(`{"c":[%s]}`, strings.Join(numbered(70_000, "%d"), ","))), readside.ErrInvalid)
	// Without the limit, this one would exhaust the server's JavaScript for all views.
	call(t, http.MethodPut, address+"/long", fmt.Sprintf(`{"a":[%s],"b":1}`, strings.Join(numbered(400_000, `"u%d"`), ",")))
	refuses := func(err error, id string) {
		t.Helper()
		if fails(t, err, readside.ErrInvalid); !strings.Contains(fmt.Sprint(err), strconv.Quote(id)) {
			t.Errorf("got %v, want it to name %s", err, id)
		}
	}
	refuses(queryError(t, db, byA), "long")
	refuses(views.Deploy(t.Context(), db, byA), "long")
	for _, store := range []views.Store{db, open(t, address, nil)} {
		_, err := views.Count(t.Context(), store, byA, 1)
		refuses(err, "long")
	}
	check(t, readside.Delete(t.Context(), db, "long"))
	equal(t, paged(t, db, byA, views.Query{}, 0), "=317/0")
	refuses(firstError(views.Groups(t.Context(), db, crossed, 1, views.Query{})), "wide")

	prune(t, db)
	check(t, readside.Put(t.Context(), db, raw("%s", wide)))
}

func TestPartitionedDatabase(t *testing.T) {
	address := testenv.CouchDatabase(t)
	call(t, http.MethodPut, address+"?partitioned=true", "")
	db := open(t, address, nil)
	errs := itemErrors(t, db, *raw(`{"_id":"a:1","k":1}`), *raw(`{"_id":"no partition","k":1}`), *raw(`{"_id":"b:1","k":1}`))
	check(t, errors.Join(errs[0], errs[2]))
	fails(t, errs[1], readside.ErrInvalid)
	check(t, views.Deploy(t.Context(), db, byK))
	expectCount(t, db, 1, 2)
	equal(t, prune(t, db), 1)
}
