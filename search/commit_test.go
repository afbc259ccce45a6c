package search_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/searchtest"
)

// A claim has the version of the holder's next batch, so whatever it wrote could
// replace a newer record for good.
func TestClaimWritesNoRecords(t *testing.T) {
	r := newRig(t, `a "status":"open"`)
	r.sync()
	r.put(`a "status":"closed"`)
	equal(t, r.find(where(readside.Is("status", "open"))).Dropped, 1)
	state, err := r.index.State(t.Context())
	check(t, err)
	next := state.Checkpoint
	next.Holder = "rival"
	for _, open := range []int{1, 0} { // its next commit makes the repair
		next.Version++
		check(t, r.index.Commit(t.Context(), feed.Batch{Checkpoint: next}))
		equal(t, r.total(readside.Is("status", "open")), open)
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
	equal(t, r.total(), 0)
	r.put(`u "type":"user","name":"Ann"`, "t")
	r.sync()
	equal(t, r.total(), 3)
	equal(t, r.total(readside.Is("author.name", "Ann")), 2)
	state, err := r.index.State(t.Context())
	check(t, err)
	equal(t, state.DeadLetters, 0)
}

func TestReferenceThatIsNoIDLeadsNowhere(t *testing.T) {
	r := newRig(t, `a "author":["","_design/x","_local/y","u"]`, `u "type":"user","name":"Ann"`)
	r.sync()
	equal(t, r.all(where(readside.Is("author.name", "Ann"))), "a")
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
	equal(t, r.total(readside.Is("author.name", "Anne")), 600)
	var letters []string
	for letter, err := range r.index.DeadLetters(t.Context()) {
		check(t, err)
		letters = append(letters, letter.ID)
	}
	equal(t, fmt.Sprint(letters), "[huge refused]")
	r.verify()
}
