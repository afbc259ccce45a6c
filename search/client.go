package search

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A Client sends requests whose URL is only a path and a query. The *Client of
// opensearch-go is one, and brings several nodes, request signing and private
// certificates.
type Client interface {
	Stream(*http.Request) (*http.Response, error)
}

// An endpoint is the Client of one address. The official one would probe the
// server as it is made, and then talk to whichever nodes the server names.
type endpoint struct {
	address   *url.URL
	transport *http.Transport
}

func newEndpoint(address *url.URL) *endpoint {
	return &endpoint{address, &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, DisableCompression: true,
	}}
}

func (e *endpoint) Stream(req *http.Request) (*http.Response, error) {
	req.URL.Scheme, req.URL.Host = e.address.Scheme, e.address.Host
	req.URL.Path = strings.TrimRight(e.address.Path, "/") + req.URL.Path
	if user := e.address.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	return e.transport.RoundTrip(req)
}
