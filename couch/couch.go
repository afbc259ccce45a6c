// Package couch keeps documents and views in a CouchDB 3 database.
//
//	db, err := couch.Open(ctx, "http://user:password@localhost:5984/ideas", nil)
//
// A [DB] works with every function of packages readside and views. Concurrent
// gets, puts and lookups share bulk requests, and a lone caller never waits for
// company. Reads are retried briefly. Writes are never repeated: one that may
// have been applied returns [readside.ErrUnknownOutcome].
package couch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/go-kivik/kivik/v4"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/retry"
)

// Options configure [Open]. The zero value, or nil, is ready to use.
type Options struct {
	// Namespace keeps apart the design documents of applications that share a
	// database. It holds letters, digits, "-", "_" and ".". The default is
	// "readside".
	Namespace string
	// TypeField and Validate are as in [readside.Rules].
	TypeField string
	Validate  func(ctx context.Context, doc readside.Doc) error

	// MustExist makes Open return [readside.ErrNotFound] for a missing database.
	// The default is to create it.
	MustExist bool
	// Shards is the number of shards in a database that Open creates. The
	// default is the server's.
	Shards int

	// Timeout is how long the server may stay silent in a request. A query
	// waits longer for as long as its index is being updated. The default is
	// 30 seconds.
	Timeout time.Duration
	// HTTPClient sends the requests, for your own TLS settings, authentication
	// or tracing. It must not repeat a POST or a PUT, and it is never asked to
	// follow a redirect. The default keeps a pool that [DB.Close] releases.
	HTTPClient *http.Client
}

// A DB is an open CouchDB database. It is safe for concurrent use.
type DB struct {
	client  *client
	backend *documents
	rules   readside.Rules
	docs    *readside.Documents
	indexes *index.Set
	kivik   *kivik.DB
}

var validNamespace = regexp.MustCompile(`^[\w.-]{1,100}$`)

// Open connects to the database at url, which has the form
// http[s]://[user:password@]host[:port][/prefix]/database. No error holds the
// password.
func Open(ctx context.Context, url string, options *Options) (*DB, error) {
	o := *cmp.Or(options, &Options{})
	db, err := newDB(url, o)
	if err != nil {
		return nil, fmt.Errorf("open CouchDB: %w", err)
	}
	if err := db.ensure(ctx, o); err != nil {
		db.client.close()
		return nil, fmt.Errorf("open %s: %w", db.client.address, err)
	}
	return db, nil
}

func newDB(url string, o Options) (*DB, error) {
	namespace := cmp.Or(o.Namespace, "readside")
	if !validNamespace.MatchString(namespace) {
		return nil, fmt.Errorf("%w namespace %q: use up to 100 letters, digits, -, _ and dots", readside.ErrInvalid, namespace)
	}
	if o.Timeout < 0 || o.Shards < 0 {
		return nil, fmt.Errorf("%w options: Timeout and Shards must not be negative", readside.ErrInvalid)
	}
	address, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	db := &DB{
		client: newClient(address, o.HTTPClient, cmp.Or(o.Timeout, 30*time.Second)),
		rules:  readside.Rules{TypeField: o.TypeField, Validate: o.Validate},
	}
	catalog := newCatalog(db.client, namespace)
	db.backend = catalog.documents
	if db.docs, err = readside.NewDocuments(db.backend, db.rules); err != nil {
		return nil, err
	}
	db.indexes = &index.Set{
		Backend:   &indexes{client: db.client, catalog: catalog, documents: db.backend},
		TypeField: db.docs.TypeField(),
	}
	db.kivik, err = db.client.kivik()
	return db, err
}

// ensure checks that the database is there, or creates it.
func (db *DB) ensure(ctx context.Context, o Options) error {
	_, err := db.client.info(ctx)
	if statusOf(err) != http.StatusNotFound {
		return err
	}
	if o.MustExist {
		return fmt.Errorf("database %w", readside.ErrNotFound)
	}
	create := request{method: http.MethodPut}
	if o.Shards > 0 {
		create.path = "?q=" + strconv.Itoa(o.Shards)
	}
	_, err = db.client.write(ctx, create, nil)
	wasSecond := statusOf(err) == http.StatusPreconditionFailed || errors.Is(err, readside.ErrConflict)
	if err != nil && !wasSecond {
		return fmt.Errorf("create the database: %w", err)
	}
	// This learns the number of copies. The quicker creator may not have finished.
	_, err = retry.Do(ctx, replan, func() (databaseInfo, error) { return db.client.info(ctx) })
	return err
}

// Documents implements [readside.Store].
func (db *DB) Documents() *readside.Documents { return db.docs }

// Indexes implements views.Store.
func (db *DB) Indexes() *index.Set { return db.indexes }

// Kivik returns the database as kivik sees it, for attachments, Mango queries and
// administration. It shares db's connections and credentials, but not its checks,
// errors or Timeout.
func (db *DB) Kivik() *kivik.DB { return db.kivik }

// Close interrupts the calls under way and releases the connections. Later calls
// return [readside.ErrClosed]. It may be called more than once.
//
// On a cluster it first takes up to five seconds to give its last updates and
// deletions to any running copy that is behind, so that the next program sees them.
func (db *DB) Close() error {
	if db.client.copies.revised.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = db.client.copies.flush(ctx) // they are durable either way
	}
	db.client.close()
	return nil
}
