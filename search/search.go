// Package search answers what a key lookup cannot (text, several fields at once,
// facets, distance) from OpenSearch, and never shows a stale document: the index
// gives ids, and the documents come from the store.
//
//	ideas, err := search.Open("http://localhost:9200", db, search.Index{
//		Name: "ideas", Text: []string{"title"}, Facets: []string{"status"},
//	}, nil)
//	go feed.New(db, ideas, nil).Run(ctx)
//	...
//	found, err := search.Find[Idea](ctx, ideas, search.Query{Text: "solar roof"})
//
// Membership, totals and facets are as of the index. To see your own write in
// them, call feed's Wait or name it in [Query.Changed].
package search

import (
	"cmp"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/search/schema"
)

type (
	// An Index declares which documents and fields can be searched.
	Index = schema.Index
	// A Point declares a place on Earth.
	Point = schema.Point
	// An Include declares fields that are copied from referenced documents.
	Include = schema.Include
)

// Options configure a [Projection]. The zero value, and nil, are ready to use.
type Options struct {
	// Namespace keeps applications apart on one server. The default is "readside".
	Namespace string
	// Timeout limits each request of a query. The default is 5 seconds. The
	// follower's writes get a minute more.
	Timeout time.Duration
	// Shards is how many the next rebuild gives the index. The default is 1,
	// with which facet counts are always exact.
	Shards int
}

// A Projection is one [Index] of one store on OpenSearch. It is a feed.Sink, which
// only its follower writes to, and [Find] queries it. It is safe for concurrent use.
type Projection struct {
	source readside.Store
	layout *layout
	server *server
	names  names
	shards int
	own    *endpoint // the client that Open made, if it did

	committing sync.Mutex
	written    *written // guarded by committing
	kept       raised   // likewise
}

// Open returns the projection of source on the server at address, which has the
// form http(s)://[user:password@]host[:port]. It sends nothing, so the server need
// not be up. No error holds the password.
func Open(address string, source readside.Store, ix Index, opts *Options) (*Projection, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%w OpenSearch address: write it as http(s)://[user:password@]host:port", readside.ErrInvalid)
	}
	client := newEndpoint(u)
	p, err := New(client, source, ix, opts)
	if err == nil {
		p.own = client
	}
	return p, err
}

// New is [Open] through the caller's client, which it never closes.
func New(client Client, source readside.Store, ix Index, opts *Options) (*Projection, error) {
	o := *cmp.Or(opts, &Options{})
	if client == nil || source == nil || o.Timeout < 0 || o.Shards < 0 {
		return nil, fmt.Errorf("search %q: %w arguments: it needs a client, a store, and no negative option", ix.Name, readside.ErrInvalid)
	}
	l, err := newLayout(ix, source.Documents().TypeField())
	if err != nil {
		return nil, fmt.Errorf("search %q: %w", ix.Name, err)
	}
	return &Projection{
		source: source, layout: l, shards: cmp.Or(o.Shards, 1),
		server: &server{client: client, timeout: cmp.Or(o.Timeout, 5*time.Second)},
		names:  newNames(cmp.Or(o.Namespace, "readside"), ix.Name),
	}, nil
}

// Alias returns the name under which other tools can search the live index.
func (p *Projection) Alias() string { return p.names.live() }

// Close releases the connections that [Open] made. Later calls return
// [readside.ErrClosed].
func (p *Projection) Close() error {
	if !p.server.closed.Swap(true) && p.own != nil {
		p.own.transport.CloseIdleConnections()
	}
	return nil
}

func (p *Projection) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("search %q: %w", p.layout.name, err)
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w query: %w", readside.ErrInvalid, fmt.Errorf(format, args...))
}
