// Package mongofeed reads a MongoDB database as a store that takes no writes.
//
//	db, err := mongofeed.Open(ctx, "mongodb://localhost/shop", nil)
//	mirror, err := embedded.OpenMirror("mirror", db, nil)
//	go feed.New(db, mirror, nil).Run(ctx)
//
// Documents are plain JSON, with the id as text in _id and the collection in
// _type. Only data that a majority has committed is read, so nothing delivered
// can roll back. Following changes needs a replica set or a sharded cluster.
package mongofeed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/mongoerr"
	"github.com/readside/readside/internal/retry"
)

// TypeField is the field that holds a document's collection, which is its type.
const TypeField = "_type"

// connectTimeout is how long a missing server is looked for, unless the address
// says otherwise.
const connectTimeout = 5 * time.Second

// Options configure a [DB]. The zero value, or nil, is ready to use.
type Options struct {
	// Collections are the only ones to read; dropping or renaming others
	// then costs nothing. The default is all.
	Collections []string
	// Timeout limits each request, on the server too. The default is 30 seconds.
	Timeout time.Duration
}

// A DB is a MongoDB database as a [readside.Store], whose writes return
// [readside.ErrReadOnly]. It is safe for concurrent use.
type DB struct {
	source *source
	docs   *readside.Documents
	owned  *mongo.Client // nil if the client is the caller's
}

// source implements [readside.Source].
type source struct {
	db      *mongo.Database
	only    []string // sorted; empty for all collections
	timeout time.Duration
	streams streams
	maxLag  uint32 // in seconds: how far a load lets its stream fall behind
	maxAge  uint32

	life context.Context // ends at Close
	end  context.CancelFunc
}

// Open connects to the database at address, which has the form
// mongodb[+srv]://[user:password@]host[,host]/database[?options]. No error holds
// the password.
func Open(ctx context.Context, address string, opts *Options) (*DB, error) {
	client, err := mongo.Connect(options.Client().
		SetServerSelectionTimeout(connectTimeout).SetConnectTimeout(connectTimeout).ApplyURI(address))
	if err != nil {
		return nil, fmt.Errorf("open MongoDB: %w", mongoerr.Address(err))
	}
	db, err := New(client.Database(databaseIn(address)), opts)
	if err != nil {
		return nil, errors.Join(err, client.Disconnect(ctx))
	}
	db.owned = client
	if _, err := db.source.collections(ctx, ""); err != nil {
		return nil, errors.Join(fmt.Errorf("open MongoDB: %w", err), db.Close())
	}
	return db, nil
}

// databaseIn returns the database of an address that the driver has accepted.
func databaseIn(address string) string {
	_, rest, _ := strings.Cut(address, "://")
	_, path, _ := strings.Cut(rest, "/")
	path, _, _ = strings.Cut(path, "?")
	name, _ := url.QueryUnescape(path)
	return name
}

// New reads a database through the caller's client, which it never disconnects.
// It reads from the primary with majority read concern, whatever the client's
// settings, and sends nothing until it is used.
func New(database *mongo.Database, opts *Options) (*DB, error) {
	o := *cmp.Or(opts, &Options{})
	switch {
	case database == nil || database.Name() == "":
		return nil, fmt.Errorf("open MongoDB: %w address: name a database, as in mongodb://host/shop", readside.ErrInvalid)
	case slices.Contains([]string{"admin", "config", "local"}, database.Name()):
		return nil, fmt.Errorf("open MongoDB: %w database %q: it is the server's own; to log in there, use ?authSource=", readside.ErrInvalid, database.Name())
	case o.Timeout < 0:
		return nil, fmt.Errorf("open MongoDB: %w options: Timeout must not be negative", readside.ErrInvalid)
	}
	s := &source{
		db: database.Client().Database(database.Name(),
			options.Database().SetReadConcern(readconcern.Majority()).SetReadPreference(readpref.Primary())),
		only:    slices.Compact(slices.Sorted(slices.Values(o.Collections))),
		timeout: cmp.Or(o.Timeout, 30*time.Second),
		maxLag:  10,
		maxAge:  maxAge,
	}
	docs, err := readside.NewDocuments(s, readside.Rules{TypeField: TypeField})
	if err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.Background())
	return &DB{source: s, docs: docs}, nil
}

// Documents implements [readside.Store].
func (db *DB) Documents() *readside.Documents { return db.docs }

// Database returns the driver's handle, for writes and queries of your own.
func (db *DB) Database() *mongo.Database { return db.source.db }

// Close ends the calls under way with [readside.ErrClosed], closes the change
// streams, and disconnects the client that [Open] made. It may be called again.
func (db *DB) Close() error {
	db.source.end()
	db.source.streams.close()
	if db.owned == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := db.owned.Disconnect(ctx); err != nil && !errors.Is(err, mongo.ErrClientDisconnected) {
		return fmt.Errorf("close MongoDB: %w", err)
	}
	return nil
}

// request runs one exchange with the server and translates its error. The driver
// passes the deadline on as the server's time limit.
func (s *source) request(ctx context.Context, exchange func(context.Context) error) error {
	if s.life.Err() != nil {
		return readside.ErrClosed
	}
	// A session of the caller's would bring its transaction, and outlive the call in a stream.
	limited, cancel := context.WithTimeout(mongo.NewSessionContext(ctx, nil), s.timeout)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	switch err := exchange(limited); {
	case err == nil:
		return nil
	case s.life.Err() != nil:
		return readside.ErrClosed
	default:
		return cmp.Or(ctx.Err(), mongoerr.Read(err))
	}
}

// repeatable is a request that is sent again if its connection broke, which the
// driver does not do for a plain command.
func (s *source) repeatable(ctx context.Context, exchange func(context.Context) error) error {
	once := retry.Policy{Attempts: 2, First: time.Millisecond, Most: time.Millisecond, If: mongo.IsNetworkError}
	return s.request(ctx, func(ctx context.Context) error {
		return retry.Run(ctx, once, func() error { return exchange(ctx) })
	})
}
