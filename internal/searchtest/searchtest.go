// Package searchtest stands between a test and its OpenSearch server, to give the
// faults that a healthy one cannot.
package searchtest

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/readside/readside/internal/testenv"
)

// A Fault handles a request in place of the server, which it may pass it on to.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// A Proxy passes requests on to the test server.
type Proxy struct {
	URL   string
	fault atomic.Pointer[Fault]
}

// NewProxy starts a proxy, and stops it when the test ends.
func NewProxy(tb testing.TB) *Proxy {
	tb.Helper()
	target, err := url.Parse(testenv.OpenSearch(tb))
	if err != nil {
		tb.Fatal(err)
	}
	transport := &http.Transport{MaxIdleConnsPerHost: 16, DisableCompression: true}
	server := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport: transport, ErrorLog: log.New(io.Discard, "", 0),
	}
	p := &Proxy{}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client has gone
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if fault := p.fault.Load(); fault != nil && *fault != nil {
			(*fault)(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	tb.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
		transport.CloseIdleConnections()
	})
	p.URL = front.URL
	return p
}

// Set gives all later requests to a fault, or for nil to the server.
func (p *Proxy) Set(fault Fault) { p.fault.Store(&fault) }

// Down cuts each connection.
func Down(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// Frozen never answers.
func Frozen(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// IsBulk reports whether r writes records.
func IsBulk(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/_bulk") }

// Busy keeps one in n bulk items from the server, and answers 429 for those inside
// a 200. It counts them in rejected.
func Busy(n int, rejected *atomic.Int64) Fault {
	const rejection = `{"index":{"status":429,"error":{"type":"rejected_execution_exception","reason":"the queue is full"}}}`
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(4, 29))
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !IsBulk(r) {
			server.ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body) // it is in memory
		var passed []byte
		var items []json.RawMessage // nil for those that the server answers
		mu.Lock()
		for line := range bytes.Lines(body) {
			isAction := bytes.HasPrefix(line, []byte(`{"index":`)) || bytes.HasPrefix(line, []byte(`{"delete":`))
			if isAction && random.IntN(n) == 0 {
				items = append(items, json.RawMessage(rejection))
				rejected.Add(1)
			} else if isAction {
				items = append(items, nil)
			}
			if items[len(items)-1] == nil {
				passed = append(passed, line...)
			}
		}
		mu.Unlock()
		var reply struct {
			Errors bool              `json:"errors"`
			Items  []json.RawMessage `json:"items"`
		}
		if len(passed) > 0 {
			answer := httptest.NewRecorder()
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(passed)), int64(len(passed))
			server.ServeHTTP(answer, r)
			if json.Unmarshal(answer.Body.Bytes(), &reply) != nil || len(reply.Items) == 0 {
				w.WriteHeader(answer.Code)
				_, _ = answer.Body.WriteTo(w) // the client may have gone
				return
			}
		}
		for i := range items {
			if items[i] == nil {
				items[i], reply.Items = reply.Items[0], reply.Items[1:]
			} else {
				reply.Errors = true
			}
		}
		reply.Items = items
		_ = json.NewEncoder(w).Encode(reply) // as above
	}
}

// Do sends a request of the test's own to the server, and returns its answer.
func Do(tb testing.TB, method, path, body string) string {
	tb.Helper()
	req, err := http.NewRequestWithContext(tb.Context(), method, testenv.OpenSearch(tb)+path, strings.NewReader(body))
	if err != nil {
		tb.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		tb.Fatal(err)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode >= http.StatusMultipleChoices {
		tb.Fatalf("%s %s: %s %v\n%s", method, path, resp.Status, err, answer)
	}
	return string(answer)
}
