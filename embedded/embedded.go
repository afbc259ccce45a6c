// Package embedded keeps documents, their views and their changes in a folder,
// with no server.
//
//	db, err := embedded.Open("data", nil)
//	defer db.Close()
//
// A write and its view rows are committed together and flushed to disk before
// the write returns. One process holds a folder at a time.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/gofrs/flock"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/combine"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/pebbledisk"
)

var (
	// ErrLocked means that the folder is open elsewhere.
	ErrLocked = errors.New("the folder is in use by another process, or open already in this one")
	// ErrFormat means that the folder was written in a format that this
	// release does not know, or is a store where a mirror is wanted or the reverse.
	ErrFormat = errors.New("wrong folder format")
)

// Options configure [Open]. The zero value, and nil, are ready to use.
type Options struct {
	// TypeField and Validate are as in [readside.Rules].
	TypeField string
	Validate  func(ctx context.Context, doc readside.Doc) error
	// MustExist makes Open return [readside.ErrNotFound] if the folder holds no
	// store. The default is to create one.
	MustExist bool
	// Wait is how long to wait for a folder that is open elsewhere. The default
	// is to return [ErrLocked] at once.
	Wait time.Duration
	// CacheSize is the most bytes of memory to use for recent reads and writes.
	// It is taken as needed, and graph queries may keep an eighth as much again.
	// The default is 256 MiB. Without cgo it is 128 MiB, since the garbage collector
	// then doubles what it costs.
	CacheSize int64
}

// A DB is an open folder. Pass it to the functions of packages readside, views
// and graph. It is safe for concurrent use.
type DB struct {
	documents *readside.Documents
	indexes   index.Set
	store     *store
}

// A store is the state behind a DB. It is the back end of both its documents and
// its indexes.
type store struct {
	local
	fs        vfs.FS
	dir       string
	cacheSize int64
	lock      *flock.Flock
	writes    combine.Combiner[readside.Write, readside.Written]
	ready     sync.Map // the number of each finished index, by hash

	mirror  *Mirror     // nil in a store
	unbuilt atomic.Bool // a mirror has not finished its first load

	// open is shared by every operation, and held alone to close, reopen or prune.
	open      sync.RWMutex
	closed    chan struct{}
	kv        *pebble.DB // nil while it cannot be reopened
	disk      *pebbledisk.Disk
	compactor *compactor
	reopenAt  time.Time // the soonest time for another attempt

	// writer is held from the first read of a commit until it is durable.
	writer  sync.Mutex
	history history
	catalog []*storedIndex
	batch   batch
	written int // bytes committed since kv was opened
}

// Open opens the store in dir.
func Open(dir string, opts *Options) (*DB, error) { return openOn(vfs.Default, dir, opts) }

func openOn(fs vfs.FS, dir string, opts *Options) (*DB, error) {
	s := &store{fs: fs}
	s.writes.Send, s.writes.MaxItems = s.apply, 4096
	return s.start(dir, s, opts)
}

// start opens the folder, with source as what its users see of s.
func (s *store) start(dir string, source readside.Source, opts *Options) (*DB, error) {
	opts = cmp.Or(opts, &Options{})
	s.dir, s.cacheSize, s.closed = dir, cmp.Or(opts.CacheSize, defaultCacheSize), make(chan struct{})
	s.memo.Room = s.cacheSize / 8
	documents, err := readside.NewDocuments(source, readside.Rules{TypeField: opts.TypeField, Validate: opts.Validate})
	if err == nil {
		err = s.openFolder(opts)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	return &DB{documents: documents, indexes: index.Set{Backend: s, TypeField: documents.TypeField()}, store: s}, nil
}

// Documents implements [readside.Store].
func (db *DB) Documents() *readside.Documents { return db.documents }

// Indexes implements the Store of package views.
func (db *DB) Indexes() *index.Set { return &db.indexes }

// Close waits for the operations under way and releases the folder. Later ones
// return [readside.ErrClosed]. Closing again does nothing.
func (db *DB) Close() error {
	s := db.store
	s.open.Lock()
	defer s.open.Unlock()
	if errors.Is(s.usable(), readside.ErrClosed) {
		return nil
	}
	close(s.closed)
	return errors.Join(s.closeTables(), s.lock.Unlock())
}

func (s *store) usable() error {
	select {
	case <-s.closed:
		return readside.ErrClosed
	default:
	}
	if cause := s.disk.Err(); cause != nil {
		return fmt.Errorf("%w until the folder can be written: %w", readside.ErrUnavailable, cause)
	}
	return nil
}

// enter starts an operation. If it succeeds, the caller must call leave, and
// must not enter again before that.
func (s *store) enter(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.open.RLock(); s.disk.Err() != nil {
		s.open.RUnlock()
		s.open.Lock()
		s.reopen()
		s.open.Unlock()
		s.open.RLock()
	}
	err := s.usable()
	if err != nil {
		s.leave()
	}
	return err
}

func (s *store) leave() { s.open.RUnlock() }

// exclusively runs f as an operation, between two commits.
func (s *store) exclusively(ctx context.Context, f func() error) error {
	if err := s.enter(ctx); err != nil {
		return err
	}
	defer s.leave()
	s.writer.Lock()
	defer s.writer.Unlock()
	if err := s.usable(); err != nil {
		return err
	}
	return f()
}
