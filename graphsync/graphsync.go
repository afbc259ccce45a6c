// Package graphsync keeps a graph in Neo4j in step with a store, and reads it.
//
//	g, err := graphsync.Open(ctx, "bolt://neo4j:secret@localhost", db, nil, []graph.Edge{Follows}, nil)
//	go feed.New(db, g, nil).Run(ctx)
//
//	people, err := graph.Suggest(ctx, g, Follows, "ann", nil)
//	names := graphsync.Query[string](ctx, g, `MATCH (:User {key: $key})-[:FOLLOWS]->(u) RETURN u.name`, params)
//
// A node has its declared label and properties, and its key as the text property
// "key". A relationship has its edge's name and a "weight". Labels that start with
// an underscore, and properties that start with "_rs_", are this package's own.
package graphsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/neo4j/neo4j-go-driver/v6/neo4j"
	"github.com/neo4j/neo4j-go-driver/v6/neo4j/config"
	"github.com/neo4j/neo4j-go-driver/v6/neo4j/notifications"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/graph"
)

// Options configure a [Graph]. The zero value, and nil, are ready to use.
type Options struct {
	// Namespace keeps apart the graphs that share a database. It has up to 100
	// letters, digits and the signs _ . and -. The default is "readside".
	Namespace string
	// Database names the database. The default is the path of the URL, or else
	// the user's home database.
	Database string
	// Timeout is how long the server may show no sign of life before a call fails
	// with [readside.ErrUnavailable]. It does not limit a query on a server that
	// is alive. The default is 5 seconds.
	Timeout time.Duration
}

// A Graph is the projection of one store in one namespace. It is a [feed.Sink]
// and a [graph.Adjacency], and is safe for concurrent use.
type Graph struct {
	server    *server
	model     *model
	namespace string
	// stepSize is the most claims and links that one transaction handles.
	stepSize int

	prepared atomic.Bool // the constraints and indexes are known to exist
	swept    atomic.Pointer[sweepCursor]
}

var (
	_ feed.Sink       = (*Graph)(nil)
	_ graph.Adjacency = (*Graph)(nil)
)

var validNamespace = regexp.MustCompile(`^[\w.-]{1,100}$`)

// Open returns the graph of source's documents on the server at address, such as
// bolt://user:password@host:7687. The nodes at the ends of edges need not be in
// nodes. It does not connect, so it works while the server is down.
func Open(ctx context.Context, address string, source readside.Store, nodes []graph.Node, edges []graph.Edge, opts *Options) (*Graph, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") { // err would quote the password
		return nil, invalid("Neo4j address: write bolt://user:password@host:port, with any special characters percent-encoded")
	}
	auth := neo4j.NoAuth()
	if u.User != nil {
		password, _ := u.User.Password()
		auth = neo4j.BasicAuth(u.User.Username(), password, "")
	}
	o := *cmp.Or(opts, &Options{})
	o.Database = cmp.Or(o.Database, strings.Trim(u.Path, "/"))
	u.User, u.Path = nil, ""
	driver, err := neo4j.NewDriver(u.String(), auth, func(c *config.Config) {
		c.TelemetryDisabled, c.NotificationsMinSeverity = true, notifications.DisabledLevel
		c.MaxConnectionPoolSize = 400 // so that a burst of queries leaves room to check the server
	})
	if err != nil {
		return nil, invalid("Neo4j address %s: %w", u, err)
	}
	// The driver sets up its dialer at the first attempt to connect, without a lock.
	// This attempt ends before it dials, and so no two later ones can race there.
	ended, end := context.WithCancel(ctx)
	end()
	_ = driver.VerifyConnectivity(ended)

	g, err := New(driver, source, nodes, edges, &o)
	if err != nil {
		return nil, errors.Join(err, driver.Close(ctx))
	}
	g.server.ownsDriver = true
	return g, nil
}

// New is [Open] with the caller's own driver, which [Graph.Close] leaves open.
func New(driver neo4j.Driver, source readside.Store, nodes []graph.Node, edges []graph.Edge, opts *Options) (*Graph, error) {
	o := *cmp.Or(opts, &Options{})
	namespace := cmp.Or(o.Namespace, "readside")
	if !validNamespace.MatchString(namespace) {
		return nil, invalid("namespace %q: use up to 100 letters, digits and the signs _ . and -", namespace)
	}
	if o.Timeout < 0 {
		return nil, invalid("timeout %v: it cannot be negative", o.Timeout)
	}
	m, err := newModel(source, nodes, edges)
	if err != nil {
		return nil, err
	}
	s := &server{driver: driver, database: o.Database, timeout: cmp.Or(o.Timeout, 5*time.Second), bookmarks: neo4j.NewBookmarkManager(neo4j.BookmarkManagerConfig{})}
	return &Graph{server: s, model: m, namespace: namespace, stepSize: 10_000}, nil
}

// Close releases the connections. Later calls return [readside.ErrClosed].
func (g *Graph) Close() error { return g.server.close() }

// Label returns the second label of this namespace's nodes, quoted for Cypher. A
// query needs it only where other nodes have the declared labels too.
func (g *Graph) Label() string { return quote("_rs_" + g.namespace) }

// Declaration implements [feed.Sink].
func (g *Graph) Declaration() string { return g.model.declaration }

// invalid returns an error that reads "invalid ..." and is readside.ErrInvalid.
func invalid(format string, args ...any) error {
	return fmt.Errorf("%w %w", readside.ErrInvalid, fmt.Errorf(format, args...))
}
