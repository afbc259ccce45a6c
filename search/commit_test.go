package search_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/assert"
	"github.com/readside/readside/internal/searchtest"
	"github.com/readside/readside/internal/testenv"
)

// A claim has the version of the holder's next batch, so whatever it wrote could
// replace a newer record for good.
func TestClaimWritesNoRecords(t *testing.T) {
	r := newRig(t, `a "status":"open"`)
	r.sync()
	r.put(`a "status":"closed"`)
	assert.Equal(t, r.find(where(readside.Is("status", "open"))).Dropped, 1)
	state, err := r.index.State(t.Context())
	check(t, err)
	next := state.Checkpoint
	next.Holder = "rival"
	for _, open := range []int{1, 0} { // its next commit makes the repair
		next.Version++
		check(t, r.index.Commit(t.Context(), feed.Batch{Checkpoint: next}))
		assert.Equal(t, r.total(readside.Is("status", "open")), open)
	}
}

func TestCatchingUpWithNoChangesMakesRepairs(t *testing.T) {
	r := newRig(t, `a "status":"closed"`)
	r.sync()
	state, err := r.index.State(t.Context())
	check(t, err)
	state.Checkpoint.Version++
	ghost := readside.Doc{ID: "ghost", JSON: []byte(`{"type":"idea"}`)}
	check(t, r.index.Commit(t.Context(), feed.Batch{Changes: []feed.Change{{Doc: ghost}}, Checkpoint: state.Checkpoint}))
	assert.Equal(t, r.find(where()).Dropped, 1)
	check(t, r.follower(r.index).Wait(t.Context())) // which needs no follower
	r.sync()
	assert.Equal(t, r.total(), 1)
}

func TestVerifyExcusesTheDependentsOfWhatChangesMeanwhile(t *testing.T) {
	r := newRig(t, `a "author":"u"`, `b "town":7`, `c "town":8`, `d "author":"v"`,
		`u "type":"user","name":"Ann"`, `v "type":"user","name":"Vic"`, `t "type":"town","code":7,"region":"north"`)
	r.sync()
	r.put(`v "type":"user","name":"Val"`) // no follower has this, so d is wrong
	var meanwhile sync.Once
	r.proxy.Set(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
		if strings.HasSuffix(req.URL.Path, "/_refresh") {
			meanwhile.Do(func() { r.put(`u "type":"user","name":"Anne"`, `t "type":"town","code":8,"region":"north"`) })
		}
		server.ServeHTTP(w, req)
	})
	report, err := r.follower(r.index).Verify(t.Context())
	check(t, err)
	assert.Equal(t, len(report.Examples), 1)
	assert.Equal(t, report.Examples[0].ID, "d")
}

func TestLateWriteFromTheEndOfALoadIsTurnedAway(t *testing.T) {
	r := newRig(t, `a "author":"u"`, `u "type":"user","name":"Ann"`)
	var late atomic.Pointer[[2]string] // its path and body
	dying, die := context.WithCancel(t.Context())
	var refreshed sync.Once
	r.proxy.Set(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
		if strings.HasSuffix(req.URL.Path, "/_refresh") {
			refreshed.Do(func() { r.put(`u "type":"user","name":"Bo"`) })
		}
		body, _ := io.ReadAll(req.Body)
		if req.Body = io.NopCloser(bytes.NewReader(body)); searchtest.IsBulk(req) && bytes.Contains(body, []byte(`"Bo"`)) {
			late.Store(&[2]string{req.URL.Path, string(body)})
			die()
			searchtest.Down(w, req, server)
		}
		server.ServeHTTP(w, req)
	})
	check(t, r.follower(r.open(ideas)).Run(dying))
	r.put(`u "type":"user","name":"Ann"`) // so a's record looks right to the next follower
	r.sync()
	searchtest.Do(t, http.MethodPost, late.Load()[0]+"?refresh", late.Load()[1])
	assert.Equal(t, r.total(readside.Is("author.name", "Ann")), 1)
}

func TestChangeToWhatIsNotIncludedSparesTheDependents(t *testing.T) {
	users := func(name string, visits int) (docs []string) {
		for i := range 700 { // more than one query takes
			docs = append(docs, fmt.Sprintf(`u%d "type":"user","name":%q,"visits":%d`, i, name, visits))
		}
		return append(docs, fmt.Sprintf(`t "type":"town","code":7,"region":%q,"visits":%d`, name, visits))
	}
	r := newRig(t, append(users("Ann", 0), `a "author":"u699"`, `b "town":7`, `c "town":8`)...)
	follower := r.run(r.index)
	check(t, follower.Wait(t.Context()))
	var writes atomic.Int64
	r.proxy.Set(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
		body, _ := io.ReadAll(req.Body)
		if req.Body = io.NopCloser(bytes.NewReader(body)); searchtest.IsBulk(req) {
			writes.Add(int64(bytes.Count(body, []byte(`"links"`))))
		}
		server.ServeHTTP(w, req)
	})
	for _, step := range []struct {
		docs []string
		want int64
	}{{users("Ann", 1), 2}, {users("Ann", 2), 0}, {users("Bo", 3), 2}, {[]string{`t "type":"town","code":8,"region":"Bo"`}, 2}} {
		r.put(step.docs...)
		check(t, follower.Wait(t.Context()))
		assert.Equal(t, writes.Swap(0), step.want)
	}
	r.verify()
}

// Few values, so that targets keep coming back to what a record already has, while
// the follower's requests and their answers get lost.
func TestIncludedValuesSurviveRandomFaults(t *testing.T) {
	r := newRig(t, `i0 "author":"t0"`)
	direct := r.follower(open(t, testenv.OpenSearch(t), r.db, ideas, r.namespace))
	var requests atomic.Int64
	r.run(r.index)
	check(t, direct.Wait(t.Context()))
	random := rand.New(rand.NewPCG(7, 11))
	for round := range 12 {
		requests.Store(0)
		fatal, applied := 1+random.Int64N(16), random.IntN(2) == 0
		r.proxy.Set(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
			if requests.Add(1) == fatal && round%3 == 2 {
				if applied {
					server.ServeHTTP(httptest.NewRecorder(), req)
				}
				searchtest.Down(w, req, server)
			}
			server.ServeHTTP(w, req)
		})
		for i := range 8 {
			if n := random.IntN; n(3) == 0 {
				r.put(fmt.Sprintf(`i%d "author":"t%d","town":%d`, n(6), n(3), n(2)))
			} else {
				r.put(fmt.Sprintf(`t%d "type":%q,"code":%d,"name":"%d","region":"%d","visits":%d`, n(3), []string{"town", "town", "user"}[n(3)], n(2), n(4)/3, n(4)/3, 8*round+i))
			}
		}
		check(t, direct.Wait(t.Context()))
		if report, err := direct.Verify(t.Context()); err != nil || !report.OK() {
			t.Fatalf("round %d: verify gave %+v and error %v", round, report, err)
		}
	}
}

func TestDependentRefusedForItsTargetComesBack(t *testing.T) {
	r := newRig(t, `a "author":"u"`, `b "town":7`, `u "type":"user","name":"Ann"`, `t "type":"town","code":7,"region":"north"`)
	r.proxy.Set(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
		if searchtest.IsBulk(req) {
			body, _ := io.ReadAll(req.Body)
			req.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"poison"`), []byte(`{"a":11}`))))
		}
		server.ServeHTTP(w, req)
	})
	r.sync()
	r.put(`u "type":"user","name":"poison"`, `t "type":"town","code":7,"region":"poison"`, `c "author":"u"`)
	r.sync()
	assert.Equal(t, r.total(), 0)
	r.put(`u "type":"user","name":"Ann"`, "t")
	r.sync()
	assert.Equal(t, r.total(), 3)
	assert.Equal(t, r.total(readside.Is("author.name", "Ann")), 2)
	state, err := r.index.State(t.Context())
	check(t, err)
	assert.Equal(t, state.DeadLetters, 0)
}

func TestReferenceThatIsNoIDLeadsNowhere(t *testing.T) {
	r := newRig(t, `a "author":["","_design/x","_local/y","u"]`, `u "type":"user","name":"Ann"`)
	r.sync()
	assert.Equal(t, r.all(where(readside.Is("author.name", "Ann"))), "a")
}

// A proxy or a hosted server may take less than one request holds.
func TestRequestsThatAreTooLargeAreSplit(t *testing.T) {
	docs := []string{`u "type":"user","name":"Ann"`, `huge "author":"u","body":"` + strings.Repeat("x ", 20_000) + `"`}
	for i := range 600 {
		docs = append(docs, fmt.Sprint("i", i, ` "author":"u"`))
	}
	r := newRig(t, append(docs, `refused "status":"`+strings.Repeat("x", 33_000)+`"`)...)
	r.proxy.Set(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
		if searchtest.IsBulk(req) && req.ContentLength > 35_000 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		server.ServeHTTP(w, req)
	})
	r.sync()
	r.put(`u "type":"user","name":"Anne"`)
	r.sync()
	assert.Equal(t, r.total(readside.Is("author.name", "Anne")), 600)
	var letters []string
	for letter, err := range r.index.DeadLetters(t.Context()) {
		check(t, err)
		letters = append(letters, letter.ID)
	}
	assert.Equal(t, fmt.Sprint(letters), "[huge refused]")
	r.verify()
}
