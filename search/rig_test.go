package search_test

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/searchtest"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/search"
	"github.com/readside/readside/views"
)

var ideas = search.Index{
	Name: "ideas", Type: "idea",
	Text: []string{"title", "body"}, Facets: []string{"status", "tags", "saved_by", "author.name", "town.region"},
	Numbers: []string{"budget"}, Dates: []string{"created"}, Points: []search.Point{{Name: "place", Field: "at"}},
	Include: []search.Include{
		{Reference: views.Reference{Field: "author"}, Fields: []string{"name"}},
		{Reference: views.Reference{Field: "town", Type: "town", Key: "code"}, Fields: []string{"region"}},
	},
}

// A rig is a store and its projection, which reaches the server through a proxy.
type rig struct {
	*testing.T
	db        *embedded.DB
	proxy     *searchtest.Proxy
	namespace string
	index     *search.Projection
}

func newRig(t *testing.T, docs ...string) *rig {
	t.Parallel()
	db, err := embedded.Open(t.TempDir(), nil)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	r := &rig{T: t, db: db, namespace: newNamespace(t, db, ideas), proxy: searchtest.NewProxy(t)}
	r.index = r.open(ideas)
	r.put(docs...)
	return r
}

// newNamespace returns one from which ix is dropped when the test ends.
func newNamespace(t *testing.T, db readside.Store, ix search.Index) string {
	namespace := "T" + rand.Text()
	p := open(t, testenv.OpenSearch(t), db, ix, namespace)
	t.Cleanup(func() { check(t, p.Drop(context.Background())) })
	return namespace
}

func open(t *testing.T, address string, db readside.Store, ix search.Index, namespace string) *search.Projection {
	p, err := search.Open(address, db, ix, &search.Options{Namespace: namespace, Timeout: time.Minute})
	check(t, err)
	t.Cleanup(func() { check(t, p.Close()) })
	return p
}

// open returns the projection as another process would see it.
func (r *rig) open(ix search.Index) *search.Projection {
	return open(r.T, r.proxy.URL, r.db, ix, r.namespace)
}

func (r *rig) follower(p *search.Projection) *feed.Follower {
	return feed.New(r.db, p, &feed.Options{Lease: 600 * time.Millisecond, Logger: slog.New(slog.DiscardHandler)})
}

func (r *rig) sync() { check(r.T, r.follower(r.index).CatchUp(r.Context())) }

// run runs a follower until the test ends.
func (r *rig) run(p *search.Projection) *feed.Follower {
	var running sync.WaitGroup
	f := r.follower(p)
	running.Go(func() {
		if err := f.Run(r.Context()); err != nil {
			r.Error(err)
		}
	})
	r.Cleanup(running.Wait)
	return f
}

// put writes documents given as an id, a space and their members. They are ideas
// unless they start with a type. An id alone deletes.
func (r *rig) put(docs ...string) {
	r.Helper()
	var batch []readside.Doc
	for _, text := range docs {
		id, members, _ := strings.Cut(text, " ")
		if members == "" {
			check(r.T, readside.Delete(r.Context(), r.db, id))
			continue
		}
		if !strings.HasPrefix(members, `"type"`) {
			members = `"type":"idea",` + members
		}
		doc, err := readside.Get[readside.Doc](r.Context(), r.db, id)
		if !errors.Is(err, readside.ErrNotFound) {
			check(r.T, err)
		}
		doc.ID, doc.JSON = id, []byte("{"+members+"}")
		batch = append(batch, doc)
	}
	check(r.T, readside.PutMany(r.Context(), r.db, batch))
}

type idea struct {
	readside.Meta
	Title string `json:"title"`
}

func (r *rig) find(q search.Query) search.Result[idea] {
	r.Helper()
	found, err := search.Find[idea](r.Context(), r.index, q)
	check(r.T, err)
	return found
}

// all returns the ids on every page.
func (r *rig) all(q search.Query) string {
	r.Helper()
	var ids []string
	for more := true; more; more = q.After != "" {
		found := r.find(q)
		for _, hit := range found.Hits {
			ids = append(ids, hit.Doc.ID)
		}
		q.After = found.Cursor
	}
	return strings.Join(ids, " ")
}

// total counts as the index does, with no check against the store.
func (r *rig) total(conditions ...readside.Condition) int {
	r.Helper()
	summary, err := search.Count(r.Context(), r.index, where(conditions...))
	check(r.T, err)
	return summary.Total
}

func (r *rig) verify() {
	r.Helper()
	report, err := r.follower(r.index).Verify(r.Context())
	if err != nil || !report.OK() {
		r.Fatalf("verify gave %+v and error %v", report, err)
	}
}

func where(conditions ...readside.Condition) search.Query { return search.Query{Where: conditions} }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened")
		}
	}
}
