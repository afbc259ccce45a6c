package couch_test

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/readside/readside/couch"
	"github.com/readside/readside/internal/testenv"
)

// A proxy stands before a new database on the real server, under a path prefix.
// It records requests, and can fail them in ways that the server will not on demand.
type proxy struct {
	*httptest.Server
	url, direct string // of the database

	mu    sync.Mutex
	seen  []string // "METHOD uri body"
	match string
	fault fault
}

// A fault handles a request, which it may pass on to the server.
type fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

const prefix = "/behind%20a/proxy"

func newProxy(t *testing.T) *proxy {
	t.Helper()
	p := &proxy{direct: testenv.CouchDatabase(t)}
	target, err := url.Parse(p.direct)
	check(t, err)
	transport := &http.Transport{}
	server := &httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
		r.Out.URL.Opaque = strings.TrimPrefix(r.In.URL.EscapedPath(), prefix)
	}}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !strings.HasPrefix(r.RequestURI, prefix+"/") {
			http.NotFound(w, r)
		} else if f := p.record(r.Method + " " + r.RequestURI + " " + string(body)); f != nil {
			f(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() { p.Close(); transport.CloseIdleConnections() })
	p.url = "http://" + target.User.String() + "@" + p.Listener.Addr().String() + prefix + target.Path
	return p
}

func proxied(t *testing.T, options *couch.Options) (*couch.DB, *proxy) {
	t.Helper()
	p := newProxy(t)
	return open(t, p.url, options), p
}

func (p *proxy) record(request string) fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.seen = append(p.seen, request); strings.Contains(request, p.match) {
		return p.fault
	}
	return nil
}

// inject gives f the requests that contain match, and forgets those seen so far.
func (p *proxy) inject(match string, f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.match, p.fault, p.seen = match, f, nil
}

// requests returns those since the last inject that contain text.
func (p *proxy) requests(text string) (found []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, request := range p.seen {
		if strings.Contains(request, text) {
			found = append(found, request)
		}
	}
	return found
}

func loseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func freeze(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// answer replies in the server's place.
func answer(status int, body string) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// restatus passes a request on and changes the status of the reply.
func restatus(status int) fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, r)
		answer(status, reply.Body.String())(w, r, nil)
	}
}

// first gives f only the first n requests.
func first(n int, f fault) fault {
	turns := make(chan struct{}, n)
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		select {
		case turns <- struct{}{}:
			f(w, r, server)
		default:
			server.ServeHTTP(w, r)
		}
	}
}

// before calls do, and then passes the request on.
func before(do func()) fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		do()
		server.ServeHTTP(w, r)
	}
}
