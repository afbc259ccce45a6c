package couch

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/readside/readside"
)

// An address is where a database is, with the credentials kept apart so that no
// message can hold them.
type address struct {
	origin   string // scheme and host
	prefix   string // the server's escaped path: empty, or with a leading slash
	database string
	user     *url.Userinfo
}

// parseAddress never quotes text, nor the parser's error about it: in a
// malformed URL any part may be the password.
func parseAddress(text string) (address, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		strings.ContainsAny(text, "?#") || strings.Contains(u.Path, "@") {
		return address{}, fmt.Errorf("%w URL: write http[s]://user:password@host:port/database, "+
			"and percent-encode any / ? # %% or space in the password", readside.ErrInvalid)
	}
	path := strings.TrimRight(u.EscapedPath(), "/")
	last := strings.LastIndexByte(path, '/')
	database, err := url.PathUnescape(path[last+1:])
	if err != nil || database == "" || database[0] == '.' {
		return address{}, fmt.Errorf("%w URL: it must end with the name of a database", readside.ErrInvalid)
	}
	return address{origin: u.Scheme + "://" + u.Host, prefix: path[:last], database: database, user: u.User}, nil
}

func (a address) String() string { return a.origin + a.prefix + "/" + escape(a.database) }

// escape returns name as one segment of a path. CouchDB reads a bare + as a space.
func escape(name string) string { return strings.ReplaceAll(url.PathEscape(name), "+", "%2B") }

// A route adds the path prefix and the credentials to each request. Kivik is not
// told of the prefix, because with one it sends ids unescaped.
type route struct {
	address
	next http.RoundTripper
}

func (r route) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if r.prefix != "" {
		req.URL.RawPath = r.prefix + req.URL.EscapedPath()
		req.URL.Path, _ = url.PathUnescape(req.URL.RawPath) // both halves are valid
	}
	// A session cookie would expire, and the 401 that follows must not be retried.
	if r.user != nil {
		password, _ := r.user.Password()
		req.SetBasicAuth(r.user.Username(), password)
	}
	return r.next.RoundTrip(req)
}
