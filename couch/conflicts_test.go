package couch_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
)

type note struct {
	Tags []string `json:"tags"`
}

func (note) DocType() string { return "note" }

func union(winner *note, losers []note) error {
	for _, loser := range losers {
		winner.Tags = append(winner.Tags, loser.Tags...)
	}
	slices.Sort(winner.Tags)
	winner.Tags = slices.Compact(winner.Tags)
	return nil
}

// replicate stores revisions as replication does, so that they conflict.
func replicate(t *testing.T, address string, docs ...string) {
	t.Helper()
	call(t, http.MethodPost, address+"/_bulk_docs", `{"new_edits":false,"docs":[`+strings.Join(docs, ",")+`]}`)
}

// version is a note whose one tag is its revision.
func version(id, rev string) string {
	return fmt.Sprintf(`{"_id":%q,"_rev":%q,"type":"note","tags":[%[2]q],"unknown":%[2]q}`, id, rev)
}

func versions(t *testing.T, db *couch.DB, id string) string {
	t.Helper()
	c, err := couch.Versions[note](t.Context(), db, id)
	check(t, err)
	return fmt.Sprint(c.Winner, c.Losers)
}

func TestWinnerAmongLeaves(t *testing.T) {
	db, address := fresh(t)
	replicate(t, address, version("a", "9-z"), version("a", "10-a"), version("a", "10-b"), `{"_id":"a","_rev":"11-a","_deleted":true}`)
	equal(t, gjson.GetBytes(call(t, http.MethodGet, address+"/a", ""), "_rev").Str, "10-b")
	found, _, err := readside.GetMany[readside.Doc](t.Context(), db, []string{"a", "b", "a"})
	check(t, err)
	equal(t, found, []readside.Doc{getDoc(t, db, "a"), getDoc(t, db, "a")})
	equal(t, found[0].Rev, "10-b")
	equal(t, versions(t, db, "a"), "{[10-b]} [{[10-a]} {[9-z]}]")
}

func TestDeleteRevivesNoLoser(t *testing.T) {
	db, p := proxied(t, nil)
	replicate(t, p.direct, version("a", "1-a"), version("a", "1-b"), version("a", "2-c"))

	p.inject("_deleted", first(1, before(func() { call(t, http.MethodPut, p.direct+"/a", version("a", "2-c")) })))
	fails(t, readside.DeleteRevision(t.Context(), db, "a", "2-c"), readside.ErrConflict)
	equal(t, versions(t, db, "a"), "{[2-c]} [{[1-b]} {[1-a]}]")

	check(t, readside.Delete(t.Context(), db, "a"))
	fails(t, getError(t, db, "a"), readside.ErrNotFound)
}

func TestConflictsAreListedAndResolved(t *testing.T) {
	db, address := fresh(t)
	replicate(t, address, version("b", "1-a"), version("b", "1-b"), version("a", "1-x"), version("a", "1-y"), version("calm", "1-a"),
		`{"_id":"other type","_rev":"1-a"}`, `{"_id":"other type","_rev":"1-b"}`, `{"_id":"calm","_rev":"2-a","_deleted":true}`)
	equal(t, fmt.Sprint(collect(t, couch.Conflicts[note](t.Context(), db))), "[{a {[1-y]} [{[1-x]}]} {b {[1-b]} [{[1-a]}]}]")

	refusal := errors.New("needs a person")
	refuse := func(*note, []note) error { return refusal }
	_, err := couch.Resolve(t.Context(), db, "a", refuse)
	equal(t, err, refusal)
	_, err = couch.Resolve(t.Context(), db, "calm", refuse)
	check(t, err)
	_, err = couch.Resolve(t.Context(), db, "nobody", union)
	fails(t, err, readside.ErrNotFound)

	merged, err := couch.Resolve(t.Context(), db, "a", union)
	check(t, err)
	equal(t, merged.Tags, []string{"1-x", "1-y"})
	equal(t, gjson.GetBytes(getDoc(t, db, "a").JSON, "unknown").Str, "1-y")
	_, err = couch.Resolve(t.Context(), db, "b", func(*note, []note) error { return nil })
	check(t, err)
	equal(t, versions(t, db, "b"), "{[1-b]} []")
	equal(t, collect(t, couch.Conflicts[note](t.Context(), db)), nil)
}

func TestResolveLosesNothingToRacingWriters(t *testing.T) {
	db, p := proxied(t, nil)
	for id, rev := range map[string]string{"winner changes": "5-w", "loser changes": "1-l"} {
		id := strings.ReplaceAll(id, " ", "_")
		replicate(t, p.direct, version(id, "5-w"), version(id, "1-l"))
		p.inject("_bulk_docs", first(1, before(func() {
			call(t, http.MethodPut, p.direct+"/"+id+"?rev="+rev, `{"type":"note","tags":["`+rev+`","late"]}`)
		})))
		_, err := couch.Resolve(t.Context(), db, id, union)
		check(t, err)
		equal(t, versions(t, db, id), "{[1-l 5-w late]} []")
	}

	replicate(t, p.direct, version("a", "1-a"), version("a", "1-b"))
	p.inject("_bulk_docs", first(1, answer(http.StatusInternalServerError, "")))
	_, err := couch.Resolve(t.Context(), db, "a", union)
	fails(t, err, readside.ErrUnknownOutcome)
	equal(t, versions(t, db, "a"), "{[1-b]} [{[1-a]}]")
}
