package jobs

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/readside/readside/atomic"
)

// DefaultCollection holds the jobs unless Options.Collection names another.
const DefaultCollection = "readside_jobs"

// minLease leaves time for a write between two heartbeats.
const minLease = 100 * time.Millisecond

// Options adjust a [Queue]. Nil and the zero value mean the defaults. For kinds
// that need other limits, make a second Queue; it may share the collection.
type Options struct {
	// Collection is [DefaultCollection] by default.
	Collection string
	// Workers is how many jobs [Queue.Work] runs at once; 10 by default.
	Workers int

	// MaxTries is how many tries may fail or stall, over all of a job's steps,
	// before it is parked; 20 by default.
	MaxTries int
	// MaxTime is how long after its first failure a job is still retried; 12
	// hours by default.
	MaxTime time.Duration
	// Backoff is the pause after the first failure; a second by default. It
	// doubles up to MaxBackoff, 90 minutes by default.
	Backoff, MaxBackoff time.Duration
	// OnParked tells the operators. It is called at least once for each parking,
	// by any worker of the job's kind, and again with back-off until it returns
	// nil. By default the parking is only logged.
	OnParked func(ctx context.Context, job Job) error

	// StepTimeout is how long a step may go without returning or saving before
	// its context ends; 15 minutes by default.
	StepTimeout time.Duration
	// Lease is how long a silent worker keeps its job; 30 seconds by default.
	Lease time.Duration
	// Poll is how often an idle queue looks for work; a second by default. A job
	// enqueued through this Queue does not wait for it.
	Poll time.Duration
	// Retention is how long a job that is done, failed or canceled is kept, and so
	// how long its key stays taken; 7 days by default. Parked jobs never expire.
	Retention time.Duration
	// Logger hears of failures and lost leases. The default is [slog.Default].
	Logger *slog.Logger
}

// A Queue holds jobs in a collection. It is safe for concurrent use, and needs
// no closing.
type Queue struct {
	opts Options
	jobs *atomic.Collection[bson.Raw]
	wake chan struct{}

	mu    sync.Mutex
	kinds map[string]outline
}

// New returns a queue in db, without contacting the server.
func New(db *mongo.Database, opts *Options) (*Queue, error) {
	o := *cmp.Or(opts, &Options{})
	switch {
	case db == nil:
		return nil, invalidf("the database is nil")
	case min(o.Workers, o.MaxTries) < 0, min(o.MaxTime, o.Backoff, o.MaxBackoff, o.StepTimeout, o.Poll, o.Retention) < 0:
		return nil, invalidf("job options cannot be negative")
	case o.Lease != 0 && o.Lease < minLease:
		return nil, invalidf("the lease is %v, and must be %v or more", o.Lease, minLease)
	}
	o.Workers, o.MaxTries, o.MaxTime = cmp.Or(o.Workers, 10), cmp.Or(o.MaxTries, 20), cmp.Or(o.MaxTime, 12*time.Hour)
	o.Backoff = cmp.Or(o.Backoff, time.Second)
	o.MaxBackoff = cmp.Or(o.MaxBackoff, max(o.Backoff, 90*time.Minute))
	o.StepTimeout, o.Lease = cmp.Or(o.StepTimeout, 15*time.Minute), cmp.Or(o.Lease, 30*time.Second)
	o.Poll, o.Retention = cmp.Or(o.Poll, time.Second), cmp.Or(o.Retention, 7*24*time.Hour)
	o.Logger = cmp.Or(o.Logger, slog.Default())

	// The stored format must not depend on how the caller's client encodes.
	plain := options.Collection().SetRegistry(bson.NewRegistry()).SetBSONOptions(&options.BSONOptions{})
	jobs, err := atomic.New[bson.Raw](db.Collection(cmp.Or(o.Collection, DefaultCollection), plain), nil)
	if err != nil {
		return nil, err
	}
	return &Queue{opts: o, jobs: jobs, wake: make(chan struct{}, 1), kinds: map[string]outline{}}, nil
}

// nudge makes one idle worker look for a job.
func (q *Queue) nudge() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}
