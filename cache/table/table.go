// Package table keeps large lookup tables in Redis: millions of typed values,
// loaded in bulk and found by a key that ignores letter case and white space.
//
// A table is replaced whole, never edited. Every read, of one key or of many, is
// answered from one version. docs/tables.md has the layout and the limits.
package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/combine"
	"github.com/readside/readside/internal/redisconn"
)

// Neither error matches [readside.ErrNotFound], which is said only of a key that
// the table is known not to have.
var (
	// ErrNotLoaded means that Redis has no such table: it was never loaded, or
	// was dropped or evicted.
	ErrNotLoaded = errors.New("not loaded")
	// ErrEvicted means that Redis has lost part of the table.
	ErrEvicted = errors.New("part of it was evicted from Redis or deleted")
)

// Options are the settings of a [Table].
type Options struct {
	// Namespace keeps applications apart on one server. The default is "readside".
	Namespace string
	// Timeout is how long a read of up to 100 keys may take, and a larger one wait
	// for each reply, before it fails with [readside.ErrUnavailable]. The default is
	// one second. Loading and dropping wait at least five for each reply.
	Timeout time.Duration
}

// A Table maps keys to values of type V, which must survive a round trip through
// JSON. It is safe for concurrent use.
type Table[V any] struct {
	*store
}

// A store is the part of a table that does not depend on the type of its values.
type store struct {
	client  redis.UniversalClient
	name    string
	head    string // the key of the hash that lists the versions
	timeout time.Duration
	known   atomic.Pointer[version] // the live version, when last seen
	gets    combine.Combiner[string, stored]
}

// Open returns the named table on the Redis server, Sentinel or Cluster at address,
// without connecting. The table need not be loaded yet. opts may be nil.
func Open[V any](address, name string, opts *Options) (*Table[V], error) {
	opts = cmp.Or(opts, &Options{})
	namespace := cmp.Or(opts.Namespace, "readside")
	if err := cmp.Or(redisconn.CheckName("namespace", namespace), redisconn.CheckName("table name", name)); err != nil {
		return nil, err
	}
	if opts.Timeout < 0 {
		return nil, fmt.Errorf("%w timeout %v: it is negative", readside.ErrInvalid, opts.Timeout)
	}
	client, err := redisconn.Open(address)
	if err != nil {
		return nil, err
	}
	s := &store{
		client: client, name: name, head: "readside:" + namespace + ":table:" + name,
		timeout: cmp.Or(opts.Timeout, time.Second),
	}
	s.gets.Send, s.gets.Lanes, s.gets.MaxItems, s.gets.Timeout = s.lookUp, 2, pipelineSize, s.timeout
	s.gets.Isolate = func(err error) bool { return errors.Is(err, ErrEvicted) }
	return &Table[V]{s}, nil
}

// Close closes the connections. The table stays in Redis.
func (t *Table[V]) Close() error { return t.client.Close() }

// Drop removes the table, and whatever interrupted loads have left. A load that is
// writing fails. Dropping a table that is not loaded is no error.
func (t *Table[V]) Drop(ctx context.Context) error {
	if _, err := t.readHead(ctx, t.writeTimeout()); err != nil { // it may be of a later format
		return t.wrap(err)
	}
	return t.wrap(t.release(ctx, liveField, nextField))
}

func (s *store) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %q: %w", s.name, err)
}

// pipelineSize is the most commands that share one reply and its timeout.
const pipelineSize = 1000

// send runs one pipeline. A miss is no error.
func (s *store) send(ctx context.Context, timeout time.Duration, fill func(redis.Pipeliner)) error {
	limited, cancel := redisconn.Within(ctx, timeout)
	defer cancel()
	pipe := s.client.Pipeline()
	fill(pipe)
	return redisconn.Read(redisconn.Exec(limited, pipe))
}

func (s *store) write(ctx context.Context, fill func(redis.Pipeliner)) error {
	return s.send(ctx, s.writeTimeout(), fill)
}

func (s *store) writeTimeout() time.Duration { return max(s.timeout, 5*time.Second) }
