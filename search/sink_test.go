package search_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/assert"
	"github.com/readside/readside/internal/searchtest"
	"github.com/readside/readside/internal/sinktest"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/search"
)

func TestIsASink(t *testing.T) {
	t.Parallel()
	users := search.Index{Name: "users", Type: "user", Facets: []string{"name", "follows"}}
	sinktest.Run(t, sinktest.Subject{
		Refused: fmt.Sprintf(`{"type":"user","name":%q}`, strings.Repeat("x", 40_000)),
		Open: func(t *testing.T, source readside.Store) feed.Sink {
			return open(t, testenv.OpenSearch(t), source, users, newNamespace(t, source, users))
		},
	})
}

func TestDependentsFollowTheirTargets(t *testing.T) {
	r := newRig(t, `a "author":"u","town":7`, `b "author":["u","v"],"town":"8"`, `t "type":"town","code":"7","region":"north"`)
	expect := func(field, value string, want int) {
		t.Helper()
		r.sync()
		assert.Equal(t, r.total(readside.Is(field, value)), want)
		r.verify()
	}
	expect("town.region", "north", 1)
	assert.Equal(t, r.total(), 2) // a target is no hit

	r.put(`u "type":"user","name":"Ann"`) // after what refers to it
	expect("author.name", "Ann", 2)
	r.put(`c "town":9`, `s "type":"town","code":9,"region":"south"`) // in one batch
	expect("town.region", "south", 1)
	r.put(`t "type":"town","code":8,"region":"north"`) // its key moves
	expect("town.region", "north", 1)
	assert.Equal(t, r.all(where(readside.Is("town.region", "north"))), "b")
	r.put("u", "t")
	expect("author.name", "Ann", 0)
	expect("town.region", "north", 0)

	// The follower dies when it has deleted the target, before it looks for dependents.
	ctx, die := context.WithCancel(t.Context())
	var wrote atomic.Bool
	r.proxy.Set(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
		if wrote.Load() && strings.HasSuffix(req.URL.Path, "/_refresh") {
			die()
			searchtest.Down(w, req, server)
		}
		wrote.CompareAndSwap(false, searchtest.IsBulk(req))
		server.ServeHTTP(w, req)
	})
	r.put("s")
	check(t, r.follower(r.open(ideas)).Run(ctx))
	r.proxy.Set(nil)
	expect("town.region", "south", 0)
}

func TestBusyItemsAreRetriedAndHoldTheCheckpoint(t *testing.T) {
	r := newRig(t)
	r.sync()
	var rejected atomic.Int64
	r.proxy.Set(searchtest.Busy(1, &rejected))
	for i := range 30 {
		r.put(fmt.Sprint("i", i, ` "budget":1`))
	}
	f := r.run(r.index)
	eventually(t, func() bool { return rejected.Load() > 90 })
	status, err := f.Status(t.Context(), 100)
	check(t, err)
	assert.Equal(t, status, feed.Status{Built: true, Behind: 30})

	r.proxy.Set(searchtest.Busy(3, &rejected))
	check(t, f.Wait(t.Context()))
	assert.Equal(t, r.total(), 30)
	r.verify()
}

func TestDeposedFollowersLateBulkIsHarmless(t *testing.T) {
	r := newRig(t, `u "type":"user","name":"first"`, `d "author":"u"`)
	r.sync()
	var caught atomic.Bool
	frozen, thaw, landed := make(chan struct{}), make(chan struct{}), make(chan struct{})
	r.proxy.Set(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
		if searchtest.IsBulk(req) && !caught.Swap(true) {
			close(frozen)
			<-thaw
			defer close(landed)
		}
		server.ServeHTTP(w, req)
	})
	r.put(`a "status":"old"`, `b "status":"old"`, `u "type":"user","name":"old"`)
	r.run(r.open(ideas))
	<-frozen
	r.put(`a "status":"new"`, "b", `u "type":"user","name":"new"`)
	err := r.run(r.index).Wait(t.Context())
	close(thaw)
	<-landed
	check(t, err)
	r.verify()
	assert.Equal(t, r.total(readside.Is("status", "old"))+r.total(readside.Is("author.name", "old")), 0)
}

// indexes returns the names of a rig's indexes of records.
func (r *rig) indexes() []string {
	return strings.Fields(searchtest.Do(r.T, http.MethodGet, "/_cat/indices/"+r.index.Alias()+".g*?h=index", ""))
}

func TestDroppedIndexIsRebuiltAndNeverGuessed(t *testing.T) {
	r := newRig(t, `a "budget":1`, `b "budget":2`)
	r.sync()
	// The server's own guard would let a bulk of deletions alone recreate it.
	for _, change := range []string{"b", `c "budget":2.5`} {
		dropped := r.indexes()[0]
		var once sync.Once
		r.proxy.Set(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
			if searchtest.IsBulk(req) {
				once.Do(func() { searchtest.Do(t, http.MethodDelete, "/"+dropped, "") })
			}
			server.ServeHTTP(w, req)
		})
		r.put(change)
		r.sync()
		if now := r.indexes(); len(now) != 1 || strings.HasPrefix(now[0], dropped) {
			t.Errorf("after dropping %s there are %q", dropped, now)
		}
		r.verify()
	}

	searchtest.Do(t, http.MethodDelete, "/"+r.indexes()[0], "")
	_, err := search.Count(t.Context(), r.index, search.Query{})
	assert.Is(t, err, feed.ErrNotBuilt)
	f := r.run(r.index)
	check(t, f.Wait(t.Context()))
	for _, index := range []string{r.indexes()[0], r.index.Alias() + ".state"} { // under an idle follower
		searchtest.Do(t, http.MethodDelete, "/"+index, "")
		check(t, f.Wait(t.Context()))
		assert.Equal(t, r.all(where(readside.Above("budget", 2))), "c")
	}
}

func TestNoSearchFailsDuringRebuilds(t *testing.T) {
	r := newRig(t, `a "title":"x","owner":"ann"`, `b "title":"x"`)
	r.sync()
	wider := ideas
	wider.Facets = append(slices.Clone(ideas.Facets), "owner")
	before := r.index
	r.index = r.open(wider)
	byOwner := search.Query{Facets: []search.Facet{{Field: "owner"}}, Sort: []search.Order{{Field: "owner"}}}
	if found := r.find(byOwner); !found.Outdated || found.Exact() {
		t.Errorf("the old index passed for the new: %+v", found)
	}

	var stop atomic.Bool
	var searchers sync.WaitGroup
	for _, p := range []*search.Projection{before, r.index} {
		searchers.Go(func() {
			for !stop.Load() {
				if found, err := search.Find[idea](t.Context(), p, search.Query{Text: "x"}); err != nil || len(found.Hits) != 2 {
					t.Errorf("got %+v and error %v", found, err)
				}
			}
		})
	}
	var errs []error
	f := r.run(r.index)
	for i := range 3 {
		r.put(fmt.Sprint("new", i, ` "title":"y"`))
		errs = append(errs, f.Rebuild(t.Context()))
	}
	stop.Store(true)
	searchers.Wait()
	check(t, errors.Join(errs...))
	if found := r.find(byOwner); !found.Exact() || found.Total != 5 || found.Facets["owner"].Buckets[0].Value != "ann" {
		t.Errorf("got %+v", found)
	}
	eventually(t, func() bool { return len(r.indexes()) == 1 })
}

func TestLoadSendsOnlyWhatItMust(t *testing.T) {
	r := newRig(t, `other "type":"user"`)
	for i := range 20 {
		r.put(fmt.Sprint("i", i, ` "secret":"s","budget":0`), fmt.Sprint("j", i, ` "title":"t"`))
	}
	var records, refreshes atomic.Int64
	r.proxy.Set(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte("secret")) || bytes.Contains(body, []byte(`{"delete"`)) {
			t.Errorf("sent %s", body)
		}
		records.Add(int64(bytes.Count(body, []byte(`{"index":{"_id"`))))
		if strings.Contains(req.URL.String(), "refresh") {
			refreshes.Add(1)
		}
		server.ServeHTTP(w, req)
	})
	check(t, feed.New(r.db, r.index, &feed.Options{BatchSize: 4}).CatchUp(t.Context()))
	assert.Equal(t, records.Swap(0), 40)
	assert.Equal(t, refreshes.Load(), 2) // before and after the pass over dependents

	for i := range 20 {
		r.put(fmt.Sprint(`i0 "budget":`, i))
	}
	r.sync()
	assert.Equal(t, records.Load(), 1)
}

func TestOddIDsAndValues(t *testing.T) {
	long := strings.Repeat("é", 400)
	r := newRig(t, long+`1 "budget":0.25,"author":"`+long+`"`, long+`2 "budget":-0.0,"created":"1960-01-01 10:00:00"`, long+` "type":"user","name":"Ann"`,
		`a/+"b "title":"tea","budget":"Not yet rated","created":"31/12/2020","tags":[{},"x",7],"at":[200,0]`, `c "budget":[null,"1",3]`)
	r.sync()
	r.verify()
	assert.Equal(t, r.all(search.Query{Limit: 1, Sort: []search.Order{{Field: "budget"}}}), long+"2 "+long+`1 c a/+"b`)
	assert.Equal(t, r.all(where(readside.Above("budget", 0), readside.Is("author.name", "Ann"), readside.Is("_id", long+"1"))), long+"1")
	assert.Equal(t, r.all(where(readside.Is("budget", 0), readside.Below("created", "1970-01-01"))), long+"2")
	assert.Equal(t, r.all(search.Query{Text: "tea", Where: readside.Where{readside.Is("tags", 7), readside.Lacks("budget")}}), `a/+"b`)
	wrong, err := r.index.WrongKinds(t.Context())
	check(t, err)
	assert.Equal(t, fmt.Sprint(wrong), "map[budget:2 created:1 place:1 tags:1]")
	r.put(long + "1")
	r.sync()
	assert.Equal(t, r.total(), 3)
}

func TestQueryHandsWrongHitsToAnotherProcess(t *testing.T) {
	r := newRig(t, `a "status":"closed"`)
	r.sync()
	for _, id := range []string{"a", "ghost"} {
		searchtest.Do(t, http.MethodPut, "/"+r.indexes()[0]+"/_doc/"+id+"?refresh=true", `{"id":"`+id+`","facet_status":"open"}`)
	}
	found := r.find(where(readside.Is("status", "open")))
	assert.Equal(t, fmt.Sprint(len(found.Hits), found.Dropped), "0 2")
	r.run(r.open(ideas))
	eventually(t, func() bool { return r.total(readside.Is("status", "open")) == 0 })
	r.verify()
}

func TestStateWaitsForItsShardToStart(t *testing.T) {
	r := newRig(t)
	var asked atomic.Int32
	r.proxy.Set(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
		if asked.Add(1) > 2 {
			server.ServeHTTP(w, req)
			return
		}
		fmt.Fprintf(w, `{"docs":[%s{}]}`, strings.Repeat(`{"error":{"type":"no_shard_available_action_exception"}},`, 4))
	})
	_, err := r.index.State(t.Context())
	check(t, err)
}

// If the record changes, so must recordFormat and with it the declaration. Otherwise
// no index is rebuilt, and verify reports every record that is already stored.
func TestRecordsChangeOnlyWithTheDeclaration(t *testing.T) {
	r := newRig(t, `a "title":"Roof","budget":1.5,"created":"2024-01-31","at":[1,2],"author":"u","town":7`,
		`u "type":"user","name":"Ann"`, `t "type":"town","code":7,"region":"north"`)
	r.sync()
	assert.Equal(t, r.index.Declaration()+" "+searchtest.Do(t, http.MethodGet, "/"+r.index.Alias()+"/_source/a", ""),
		`bfcee9319ee8f370 {"id":"a","links":["1:daq6eexykhbr","1h3qadcya5ka8","28s1bimgqxysk","=1nclah8ird29i","=1or27fpsslnpq"],`+
			`"facet_author:name":"Ann","number_budget":1.5,"date_created":1706659200000,"point_place":[1,2],"text_title":"Roof","facet_town:region":"north"}`)
}

func TestStateOfAnotherFormatIsRefused(t *testing.T) {
	r := newRig(t)
	r.sync()
	path := "/" + r.index.Alias() + ".state/_doc/progress"
	assert.Equal(t, gjson.Get(searchtest.Do(t, http.MethodGet, path, ""), "_source.format").Int(), 1)
	searchtest.Do(t, http.MethodPut, path, `{"format":2}`)
	assert.Is(t, r.follower(r.index).CatchUp(t.Context()), readside.ErrInvalid)
}

func TestQueriesFailWhileTheServerIsDownOrFrozen(t *testing.T) {
	r := newRig(t, `a "title":"x"`)
	r.sync()
	for _, fault := range []searchtest.Fault{searchtest.Down, searchtest.Frozen} {
		r.proxy.Set(fault)
		address := strings.Replace(r.proxy.URL, "//", "//ann:hunter2@", 1)
		p, err := search.Open(address, r.db, ideas, &search.Options{Namespace: r.namespace, Timeout: 400 * time.Millisecond})
		check(t, err)
		for range 2 {
			_, err = search.Find[idea](t.Context(), p, search.Query{})
			assert.Is(t, err, readside.ErrUnavailable)
			assert.Equal(t, strings.Contains(fmt.Sprint(err), "hunter2"), false)
		}
		soon, cancel := context.WithTimeout(t.Context(), 30*time.Second) // less than a write may take
		impatient := feed.New(r.db, p, &feed.Options{Patience: time.Nanosecond, Logger: slog.New(slog.DiscardHandler)})
		assert.Is(t, impatient.Rebuild(soon), readside.ErrUnavailable)
		cancel()
		r.proxy.Set(nil)
		eventually(t, func() bool { _, err := search.Count(t.Context(), p, search.Query{}); return err == nil })
		check(t, p.Close())
		_, err = search.Count(t.Context(), p, search.Query{})
		assert.Is(t, err, readside.ErrClosed)
	}
}
