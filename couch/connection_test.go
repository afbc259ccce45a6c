package couch_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-kivik/kivik/v4"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/views"
)

var byK = views.View{Name: "by_k", Key: views.Fields("k")}

func TestOpenCreatesUnlessItMustExist(t *testing.T) {
	address := testenv.CouchDatabase(t)
	_, err := couch.Open(t.Context(), address, &couch.Options{MustExist: true})
	fails(t, err, readside.ErrNotFound)

	errs := make(chan error)
	for range 4 {
		go func() {
			db, err := couch.Open(t.Context(), address, nil)
			if err == nil {
				err = errors.Join(readside.Put(t.Context(), db, raw(`{}`)), db.Close())
			}
			errs <- err
		}()
	}
	for range 4 {
		check(t, <-errs)
	}
	db := open(t, address+"/", &couch.Options{MustExist: true})
	equal(t, len(collect(t, readside.List[readside.Doc](t.Context(), db, readside.Selector{}))), 4)
}

func TestOpenRefusesWithoutShowingThePassword(t *testing.T) {
	p := newProxy(t)
	host := p.Listener.Addr().String()
	for _, address := range []string{
		"http://admin:hunter2@" + host, "http://admin:hunter2@" + host + "/..", "admin:hunter2@" + host + "/db",
		"http://admin:hunter2/db", "http://admin:12/hunter2@" + host + "/db", "http://admin:hunter2%zz@" + host + "/db",
		"http://admin:1#hunter2@" + host + "/db", "http://admin:1?hunter2@" + host + "/db", "ftp://admin:hunter2@" + host + "/db",
	} {
		_, err := couch.Open(t.Context(), address, nil)
		if fails(t, err, readside.ErrInvalid); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the error shows the password: %v", err)
		}
	}
	for _, options := range []couch.Options{{Namespace: "a/b"}, {TypeField: "_type"}, {Timeout: -1}} {
		_, err := couch.Open(t.Context(), p.url, &options)
		fails(t, err, readside.ErrInvalid)
	}
	equal(t, p.requests(""), nil)

	_, err := couch.Open(t.Context(), testenv.CouchDB(t)+"/Capitals", nil)
	fails(t, err, readside.ErrInvalid)
}

func TestBadLoginIsTriedOnce(t *testing.T) {
	p := newProxy(t)
	address, err := url.Parse(p.url)
	check(t, err)
	address.User = url.UserPassword("no_such_user", "hunter2")
	_, err = couch.Open(t.Context(), address.String(), nil)
	fails(t, err, readside.ErrDenied)
	equal(t, kivik.HTTPStatus(err), http.StatusUnauthorized)
	equal(t, strings.Contains(err.Error(), "hunter2"), false)
	equal(t, len(p.requests("")), 1)

	db := open(t, p.url, nil)
	p.inject("", answer(http.StatusUnauthorized, `{"error":"unauthorized"}`))
	fails(t, readside.PutMany(t.Context(), db, []readside.Doc{*raw(`{"_id":"a"}`), *raw(`{"_id":"a"}`)}), readside.ErrDenied)
	equal(t, len(p.requests("")), 1)
}

func TestPathPrefixKeepsIDsWhole(t *testing.T) {
	db, _ := proxied(t, nil)
	check(t, views.Deploy(t.Context(), db, byK))
	for _, id := range []string{"a+b", "a/b", "a b", "100%", "%2F", "..", "a?b#c"} {
		doc := raw(`{"_id":%q,"k":%[1]q}`, id)
		check(t, readside.Create(t.Context(), db, doc))
		_, err := db.Kivik().PutAttachment(t.Context(), id,
			&kivik.Attachment{Filename: "f", ContentType: "text/plain", Content: io.NopCloser(strings.NewReader(id))}, kivik.Rev(doc.Rev))
		check(t, err)
		found, err := views.LookupOne[readside.Doc](t.Context(), db, byK, id)
		check(t, err)
		equal(t, found.ID+" "+found.Rev[:2], id+" 2-")
		check(t, readside.Delete(t.Context(), db, id))
	}
	fails(t, readside.Delete(t.Context(), db, ""), readside.ErrInvalid)
	fails(t, getError(t, db, "a+b"), readside.ErrNotFound)
}

type countingTransport struct {
	http.Transport
	requests atomic.Int32
}

func (c *countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return c.Transport.RoundTrip(r)
}

func TestOwnHTTPClientCarriesEverything(t *testing.T) {
	transport := &countingTransport{}
	defer transport.CloseIdleConnections()
	client := &http.Client{Transport: transport}
	db, p := proxied(t, &couch.Options{HTTPClient: client})
	load(t, db, `{"_id":"a"}`)
	_, err := db.Kivik().GetRev(t.Context(), "a")
	check(t, err)
	equal(t, int(transport.requests.Load()), len(p.requests("")))
	equal(t, client.Transport == transport && client.CheckRedirect == nil, true)
}

func TestWriteThatMayHaveLandedIsNotRepeated(t *testing.T) {
	db, p := proxied(t, nil)
	for id, f := range map[string]fault{
		"lost reply": loseReply, "500": restatus(http.StatusInternalServerError), "no quorum": restatus(http.StatusAccepted),
	} {
		p.inject("_bulk_docs", f)
		_, err := readside.Upsert(t.Context(), db, id, func(*struct{}) error { return nil })
		fails(t, err, readside.ErrUnknownOutcome)
		equal(t, errors.Is(err, readside.ErrUnavailable), false)
		equal(t, len(p.requests("_bulk_docs")), 1)
		equal(t, getDoc(t, db, id).Rev[:2], "1-")
	}
}

func TestAbandonedWritesAreUnknown(t *testing.T) {
	db, p := proxied(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	p.inject("_bulk_docs", func(w http.ResponseWriter, r *http.Request, _ http.Handler) { cancel(); freeze(w, r, nil) })
	err := readside.Put(ctx, db, raw(`{}`))
	fails(t, err, readside.ErrUnknownOutcome)
	fails(t, err, context.Canceled)

	err = readside.Put(ctx, db, raw(`{}`))
	fails(t, err, context.Canceled)
	equal(t, errors.Is(err, readside.ErrUnknownOutcome), false)
}

func TestWriteThatWasNotSentIsUnavailable(t *testing.T) {
	db, p := proxied(t, &couch.Options{HTTPClient: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}})
	p.inject("", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, prefix+"/elsewhere", http.StatusTemporaryRedirect)
	})
	fails(t, readside.Put(t.Context(), db, raw(`{}`)), readside.ErrUnavailable)
	equal(t, len(p.requests("")), 1)

	p.Close()
	err := readside.Put(t.Context(), db, raw(`{}`))
	fails(t, err, readside.ErrUnavailable)
	equal(t, errors.Is(err, readside.ErrUnknownOutcome), false)
}

func TestReadsAreRetriedAndFaultsAreNeverAnswers(t *testing.T) {
	db, p := proxied(t, nil)
	load(t, db, `{"_id":"a","k":1}`)
	check(t, views.Deploy(t.Context(), db, byK))
	p.inject("", first(2, loseReply))
	equal(t, getDoc(t, db, "a").ID, "a")

	for _, body := range []string{`{"results":[{"id":"a","docs":[{"error":{"error":"internal_fabric_error"}}]}]}`, `{}`, `<html>`} {
		p.inject("", answer(http.StatusOK, body))
		fails(t, getError(t, db, "a"), readside.ErrUnavailable)
		_, _, err := readside.GetMany[readside.Doc](t.Context(), db, []string{"a", "b"})
		fails(t, err, readside.ErrUnavailable)
	}
	for _, body := range []string{`{"rows":[],"error":"nodedown"}`, `{"rows":[{"key":1,"error":"reduce_overflow_error"}]}`, `{"rows":[`} {
		p.inject("_view", answer(http.StatusOK, body))
		_, err := views.Count(t.Context(), db, byK, 1)
		fails(t, err, readside.ErrUnavailable)
	}
}

func TestDeletedDatabaseIsNotAMissingDocument(t *testing.T) {
	db, address := fresh(t)
	call(t, http.MethodDelete, address, "")
	fails(t, getError(t, db, "a"), readside.ErrUnavailable)
	fails(t, readside.Put(t.Context(), db, raw(`{}`)), readside.ErrUnavailable)
}

func TestFrozenServerHangsNobody(t *testing.T) {
	t.Parallel()
	db, p := proxied(t, &couch.Options{Timeout: 2 * time.Second})
	check(t, views.Deploy(t.Context(), db, byK))
	p.inject("", freeze)
	get, put, poll := make(chan error), make(chan error), make(chan error)
	go func() { get <- getError(t, db, "a") }()
	go func() { put <- readside.Put(t.Context(), db, raw(`{}`)) }()
	go func() {
		_, err := readside.Changes(t.Context(), db, readside.ChangesQuery{Wait: time.Hour})
		poll <- err
	}()
	_, err := views.Count(t.Context(), db, byK, 1)
	fails(t, err, readside.ErrUnavailable)
	fails(t, <-get, readside.ErrUnavailable)
	fails(t, <-put, readside.ErrUnknownOutcome)
	fails(t, <-poll, readside.ErrUnavailable)
}

func TestQueryOutwaitsABusyIndex(t *testing.T) {
	t.Parallel()
	db, p := proxied(t, &couch.Options{Timeout: 1500 * time.Millisecond})
	load(t, db, `{"_id":"a"}`)
	call(t, http.MethodPut, p.direct+"/_design/slow",
		`{"views":{"v":{"map":"function (doc) { for (var end = Date.now() + 4000; Date.now() < end;); emit(1, null) }"}}}`)
	equal(t, paged(t, db, views.View{Design: "slow", Name: "v"}, views.Query{}), "1:a:null")
	if asked := len(p.requests("_view")); asked < 3 {
		t.Errorf("it asked %d times, so the index was not busy for long enough", asked)
	}
}

func TestCloseInterruptsAndRefuses(t *testing.T) {
	db, p := proxied(t, nil)
	p.inject("longpoll", before(func() { check(t, db.Close()) }))
	_, err := readside.Changes(t.Context(), db, readside.ChangesQuery{Wait: time.Hour})
	fails(t, err, readside.ErrClosed)
	fails(t, getError(t, db, "a"), readside.ErrClosed)
	fails(t, readside.Put(t.Context(), db, raw(`{}`)), readside.ErrClosed)
	fails(t, views.Deploy(t.Context(), db, byK), readside.ErrClosed)
}
