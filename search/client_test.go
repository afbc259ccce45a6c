package search_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/opensearch-project/opensearch-go/v5"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/search"
)

func TestThroughTheOfficialClient(t *testing.T) {
	r := newRig(t, `a "title":"solar roof"`, `b "title":"wind"`)
	client, err := opensearch.NewClient(opensearch.Config{
		Addresses: []string{testenv.OpenSearch(t)}, DiscoverNodesOnStart: new(false), DiscoverNodesInterval: -1,
	})
	check(t, err)
	defer client.Close()
	r.index, err = search.New(client, r.db, ideas, &search.Options{Namespace: r.namespace})
	check(t, err)
	r.sync()
	if got := r.all(search.Query{Text: "solar"}); got != "a" {
		t.Errorf("found %q, want a", got)
	}
}

func TestBehindAGateway(t *testing.T) {
	const password = "p@ss/wörd:1"
	r := newRig(t, `a "title":"solar roof"`)
	server, err := url.Parse(testenv.OpenSearch(t))
	check(t, err)
	forward := http.StripPrefix("/os", httputil.NewSingleHostReverseProxy(server))
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if user, given, _ := req.BasicAuth(); user != "ann" || given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		forward.ServeHTTP(w, req)
	}))
	defer gateway.Close()
	signIn := func(password string) *search.Projection {
		address := url.URL{Scheme: "http", User: url.UserPassword("ann", password), Host: gateway.Listener.Addr().String(), Path: "/os/"}
		return open(t, address.String(), r.db, ideas, r.namespace)
	}

	r.index = signIn(password)
	r.sync()
	if got := r.all(search.Query{Text: "solar"}); got != "a" {
		t.Errorf("found %q, want a", got)
	}
	_, err = search.Count(t.Context(), signIn("hunter2"), search.Query{})
	if !errors.Is(err, readside.ErrDenied) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a wrong password gave %v, want ErrDenied without the password", err)
	}
}
