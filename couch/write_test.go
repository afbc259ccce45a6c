package couch_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/readside/readside"
	"github.com/readside/readside/views"
)

func itemErrors(t *testing.T, db readside.Store, docs ...readside.Doc) []error {
	t.Helper()
	batch, ok := errors.AsType[*readside.BatchError](readside.PutMany(t.Context(), db, docs))
	if !ok {
		t.Fatal("every write succeeded")
	}
	return batch.Items
}

func TestOneBadItemFailsNoOther(t *testing.T) {
	db, p := proxied(t, nil)
	call(t, http.MethodPut, p.direct+"/_design/rules", `{"validate_doc_update":
		"function (doc) { if (doc.bad) throw({forbidden: 'no bad ones'}); if (doc.secret) throw({unauthorized: 'no'})`+
		`; if (doc.odd) throw('odd') }"}`)
	p.inject("enormous", answer(http.StatusRequestEntityTooLarge, "")) // as under a lower limit than ours
	var docs []readside.Doc
	var want []error
	for body, err := range map[string]error{
		`"odd":true`:                                  readside.ErrUnknownOutcome,
		`"bad":true`:                                  readside.ErrInvalid,
		`"secret":true`:                               readside.ErrDenied,
		`"size":"enormous"`:                           readside.ErrInvalid,
		`"_attachments":{"a":{"stub":true}}`:          readside.ErrInvalid,
		`"_attachments":{"a":{"data":"%%"}}`:          readside.ErrInvalid,
		`"_rev":"junk"`:                               readside.ErrConflict,
		`"_rev":"1-967a00dff5e02add41819138abb3284d"`: readside.ErrConflict,
		`"text":"\ud800"`:                             readside.ErrInvalid,
		`"n":1` + strings.Repeat("0", 400):            readside.ErrInvalid,
		`"n":3.14159265358979323846`:                  readside.ErrInexact,
	} {
		docs = append(docs, *raw(`{"_id":"bad%d",%s}`, len(docs), body), *raw(`{"_id":"good%d"}`, len(docs)))
		want = append(want, err, nil)
	}
	for i, err := range itemErrors(t, db, docs...) {
		fails(t, err, want[i])
		equal(t, getError(t, db, gjson.GetBytes(docs[i].JSON, "_id").Str) == nil, want[i] == nil)
	}
}

func TestEqualUpdatesOfOneRevisionHaveOneWinner(t *testing.T) {
	db, p := proxied(t, nil)
	load(t, db, `{"_id":"a"}`)
	doc := readside.Doc{Meta: getDoc(t, db, "a").Meta, JSON: []byte(`{"n":1}`)}
	errs := itemErrors(t, db, doc, doc)
	check(t, errs[0])
	fails(t, errs[1], readside.ErrConflict)

	doc.Meta = getDoc(t, db, "a").Meta
	results := make(chan error)
	for range 32 {
		go func() { results <- readside.Put(t.Context(), db, new(doc)) }()
	}
	won := 0
	for range 32 {
		if err := <-results; err == nil {
			won++
		} else {
			fails(t, err, readside.ErrConflict)
		}
	}
	equal(t, won, 1)
	for _, request := range p.requests("_bulk_docs") {
		equal(t, strings.Count(request, `"_id"`), 1)
	}
}

func TestRequestsAreBoundedInBytes(t *testing.T) {
	db, p := proxied(t, nil)
	load(t, db, numbered(5, `{"n":%d,"text":"`+strings.Repeat("x", 1<<20)+`"}`)...)
	requests := p.requests("_bulk_docs")
	equal(t, len(requests), 2)
	equal(t, len(requests[0]) < 4<<20, true)
}

func TestConcurrentCallersShareRequests(t *testing.T) {
	db, p := proxied(t, nil)
	check(t, views.Deploy(t.Context(), db, byK))
	const callers = 64
	for _, step := range []struct {
		name string
		do   func(id string) error
	}{
		{"puts", func(id string) error { return readside.Put(t.Context(), db, raw(`{"_id":%q,"k":%[1]q}`, id)) }},
		{"gets", func(id string) error { return getError(t, db, id) }},
		{"lookups", func(id string) error {
			doc, err := views.LookupOne[readside.Doc](t.Context(), db, byK, id)
			equal(t, doc.ID, id)
			return err
		}},
	} {
		var started, finished sync.WaitGroup
		started.Add(callers)
		p.inject("", before(started.Wait))
		for i := range callers {
			finished.Go(func() {
				started.Done()
				fails(t, step.do(fmt.Sprint("doc", i)), nil)
			})
		}
		finished.Wait()
		if n := len(p.requests("")); n > callers/2 {
			t.Errorf("%s: %d callers made %d requests", step.name, callers, n)
		}
	}
}

func TestNumbersSurviveOrAreRefused(t *testing.T) {
	db, _ := fresh(t)
	for given, stored := range map[string]string{
		"123456789012345678901234567890123456789": "123456789012345678901234567890123456789",
		"-122.419415499999999":                    "-122.4194155",
		"0.10000000000000000555":                  "0.1",
		"1.50000000000000000000000":               "1.5",
		"5e-324":                                  "5e-324",
		"7E-310":                                  "7e-310",
		"0e0":                                     "0.0",
		"100000000000000000000000000000000e-5":    "1e+27",
		`"3.14159265358979323846e1"`:              `"3.14159265358979323846e1"`,
		"3.14159265358979323846":                  "",
		"9007199254740993.0":                      "",
		"1e-400":                                  "",
	} {
		doc := raw(`{"a":[1e2,%s,2e2]}`, given)
		if err := readside.Put(t.Context(), db, doc); stored == "" {
			fails(t, err, readside.ErrInexact)
		} else {
			check(t, err)
			equal(t, gjson.GetBytes(getDoc(t, db, doc.ID).JSON, "a").Raw, "[100.0,"+stored+",200.0]")
		}
	}
}

func TestInlineAttachments(t *testing.T) {
	db, address := fresh(t)
	// The server keeps text compressed, and other types as they are.
	const attachments = `{"a.txt":{"content_type":"text/plain","data":"aGVsbG8="},"b/c":{"content_type":"image/png","data":"AAEC"}}`
	load(t, db, `{"_id":"a/b","_attachments":`+attachments+`}`, `{"_id":"plain"}`)
	type counter struct{ N int }
	_, err := readside.Update(t.Context(), db, "a/b", func(c *counter) error { c.N++; return nil })
	check(t, err)

	stubbed := getDoc(t, db, "a/b")
	doc, err := db.InlineAttachments(t.Context(), stubbed)
	check(t, err)
	equal(t, string(doc.JSON), fmt.Sprintf(`{"_id":"a/b","_rev":%q,"N":1,"_attachments":%s}`, stubbed.Rev, attachments))

	doc, err = db.InlineAttachments(t.Context(), getDoc(t, db, "plain"))
	check(t, err)
	equal(t, doc, getDoc(t, db, "plain"))

	call(t, http.MethodPost, address+"/_purge", fmt.Sprintf(`{"a/b":[%q]}`, stubbed.Rev))
	_, err = db.InlineAttachments(t.Context(), stubbed)
	fails(t, err, readside.ErrConflict)
}

func TestListSkipsDesignDocuments(t *testing.T) {
	db, address := fresh(t)
	designs := strings.Join(numbered(1001, `{"_id":"_design/%d"}`), ",") // more than a page
	call(t, http.MethodPost, address+"/_bulk_docs", `{"docs":[`+designs+`]}`)
	load(t, db, `{"_id":"Z"}`, `{"_id":"a"}`)
	equal(t, collect(t, readside.List[readside.Doc](t.Context(), db, readside.Selector{})), []readside.Doc{getDoc(t, db, "Z"), getDoc(t, db, "a")})
}

func TestStalledRequestHoldsUpNobody(t *testing.T) {
	db, p := proxied(t, nil)
	load(t, db, `{"_id":"a"}`)
	p.inject("/stalled", before(func() { fails(t, getError(t, db, "a"), nil) }))
	fails(t, getError(t, db, "stalled"), readside.ErrNotFound)
}
