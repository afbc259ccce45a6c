package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/readside/readside"
	"github.com/readside/readside/atomic"
	"github.com/readside/readside/internal/mongoerr"
)

// Get returns a job, or ErrNotFound. Its kind need not be defined on q, here or in
// List, Retry and Cancel.
func (q *Queue) Get(ctx context.Context, kind, key string) (Job, error) {
	r, err := q.read(ctx, kind, key)
	return r.job(), explain("get", kind, key, err)
}

func (q *Queue) read(ctx context.Context, kind, key string) (record, error) {
	doc, err := q.jobs.Get(ctx, only(kind, key))
	if errors.Is(err, readside.ErrNotFound) {
		return record{}, readside.ErrNotFound
	} else if err != nil {
		return record{}, err
	}
	return decodeRecord(doc)
}

// only keeps the kind "a/b" from finding a job of the kind "a".
func only(kind, key string) atomic.Filter {
	return atomic.And(atomic.ID(idOf(kind, key)), atomic.Eq("kind", kind))
}

// Retry makes a job due now, with all its tries and time again. It goes on from the
// step that it had reached. For a job that is running or done the error is
// [atomic.ErrConditionFailed].
func (q *Queue) Retry(ctx context.Context, kind, key string) error {
	defer q.nudge()
	return explain("retry", kind, key, q.move(ctx, kind, key, []Status{Waiting, Parked, Failed, Canceled}, bson.M{
		"status": Waiting, "due": now, "tries": 0, "token": remove, "alerts": remove, "firstFailure": remove, "expires": remove,
	}))
}

// Cancel ends a job, and undoes nothing. A running step can record no more, and its
// context ends at the next heartbeat. For a job that is done or failed the error is
// [atomic.ErrConditionFailed].
func (q *Queue) Cancel(ctx context.Context, kind, key string) error {
	return explain("cancel", kind, key, q.move(ctx, kind, key, []Status{Waiting, Running, Parked, Canceled}, q.ending(Canceled)))
}

// move changes a job whose status is one of from, or else says what it is.
func (q *Queue) move(ctx context.Context, kind, key string, from []Status, fields bson.M) error {
	for {
		err := q.jobs.Update(ctx, atomic.And(only(kind, key), atomic.Eq("format", format), atomic.In("status", from...)), set(fields))
		if !errors.Is(err, readside.ErrNotFound) {
			return err
		}
		r, err := q.read(ctx, kind, key)
		if err != nil {
			return err
		}
		if !slices.Contains(from, r.Status) { // or else it has changed since
			return fmt.Errorf("%w: it is %s", atomic.ErrConditionFailed, r.Status)
		}
	}
}

// ListOptions narrow [Queue.List]. Nil and the zero value mean every job.
type ListOptions struct {
	Kind   string
	Status Status
}

const (
	pageSize    = 100
	pageTimeout = time.Minute
)

// List yields jobs by kind and then key. A job that cannot be read is yielded as an
// ErrInvalid, and the rest follow. Any other error ends the list.
func (q *Queue) List(ctx context.Context, opts *ListOptions) iter.Seq2[Job, error] {
	o := *cmp.Or(opts, &ListOptions{})
	return func(yield func(Job, error) bool) {
		ids := bson.M{"$gt": ""}
		if o.Kind != "" {
			ids = bson.M{"$gt": o.Kind + "/", "$lt": o.Kind + "0"} // "0" follows "/"
		}
		filter := bson.M{"_id": ids}
		if o.Status.IsValid() {
			filter["status"] = o.Status
		} else if o.Status != "" {
			yield(Job{}, invalidf("%q is no status of a job", o.Status))
			return
		}
		for {
			docs, err := q.page(ctx, filter)
			if err != nil {
				yield(Job{}, fmt.Errorf("list jobs: %w", mongoerr.Read(err)))
				return
			}
			for _, doc := range docs {
				if r, err := decodeRecord(doc); !yield(r.job(), err) {
					return
				}
				ids["$gt"] = doc.Lookup("_id")
			}
			if len(docs) < pageSize {
				return
			}
		}
	}
}

// page leaves no cursor open, to die while the caller is busy.
func (q *Queue) page(ctx context.Context, filter bson.M) (docs []bson.Raw, err error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	cursor, err := q.jobs.Driver().Find(ctx, filter, options.Find().SetSort(bson.M{"_id": 1}).SetLimit(pageSize))
	if err != nil {
		return nil, err
	}
	err = cursor.All(ctx, &docs)
	return docs, err
}
