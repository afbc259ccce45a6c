package atomic

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/combine"
	"github.com/readside/readside/internal/retry"
)

// errOvertaken means that the document changed between a read and its write.
var errOvertaken = fmt.Errorf("%w: other writers kept changing the document", readside.ErrConflict)

// onOvertaken gives a write about 20 seconds to win against other processes.
var onOvertaken = retry.Policy{
	Attempts: 50, First: 2 * time.Millisecond, Most: 500 * time.Millisecond,
	If: func(err error) bool { return errors.Is(err, errOvertaken) },
}

// Modify reads the document whose _id is id, lets change alter it, writes it and
// returns the result. Fields that T does not know are kept; if it is unclear
// which element of an edited array owns one, Modify returns ErrInexact.
//
// The write requires the whole document to be as it was read, so it notices any
// other writer. It then starts again, up to 50 times before ErrConflict: change
// may run more than once, though never after Modify has returned.
//
// Concurrent calls for one id queue up and share a read and a write, so change
// should be quick, and must not modify that document itself. Its error is
// returned as it is and its panic is raised again, to its own caller alone.
func (c *Collection[T]) Modify(ctx context.Context, id any, change func(*T) error) (T, error) {
	key, err := c.codec.value(id)
	if err != nil {
		return c.result("modify", nil, err)
	}
	e := &edit{apply: func(stored bson.Raw) (bson.Raw, error) {
		d, err := newDraft[T](c.codec, stored)
		if err != nil {
			return nil, err
		}
		if err := change(&d.value); err != nil {
			return nil, &refusal{err}
		}
		return d.finish()
	}}
	out, err := c.perform(ctx, "modify", ID(id), func(ctx context.Context) (outcome, error) {
		result, err := c.submit(ctx, key, e)
		if err == nil {
			err = result.err
		}
		return outcome{Doc: result.doc}, err
	})
	if own, ok := errors.AsType[*refusal](err); ok {
		var none T
		return none, own.cause
	}
	if crash, ok := errors.AsType[*crash](err); ok {
		crash.raise()
	}
	return c.result("modify", out.Doc, err)
}

// A refusal carries a callback's error past retries, whatever it wraps.
type refusal struct{ cause error }

func (r *refusal) Error() string { return r.cause.Error() }

// A crash carries a callback's panic, or with a nil value its Goexit.
type crash struct{ value any }

func (c *crash) Error() string { return fmt.Sprint("panic: ", c.value) }

func (c *crash) raise() {
	if c.value == nil {
		runtime.Goexit()
	}
	panic(c.value)
}

// An edit is one caller's callback.
type edit struct {
	apply func(stored bson.Raw) (bson.Raw, error)

	mu        sync.Mutex // held while apply runs
	ran, left bool
}

type edited struct {
	doc bson.Raw
	err error
}

// run calls apply on a goroutine of its own, which is all that it can end.
func (e *edit) run(stored bson.Raw) edited {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.left {
		return edited{err: context.Canceled}
	}
	e.ran = true
	done := make(chan edited)
	go func() {
		var result edited
		returned := false
		defer func() {
			if !returned {
				result.err = &crash{recover()}
			}
			done <- result
		}()
		result.doc, result.err = e.apply(stored)
		returned = true
	}()
	return <-done
}

// leave keeps apply from running again, and reports whether it has run.
func (e *edit) leave() (ran bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.left = true
	return e.ran
}

// editQueues holds a queue for each document that is being modified.
type editQueues struct {
	mu   sync.Mutex
	byID map[string]*editQueue
}

type editQueue struct {
	combine.Combiner[*edit, edited]
	callers int
}

func (c *core) submit(ctx context.Context, id bson.RawValue, e *edit) (edited, error) {
	send := func(ctx context.Context, edits []*edit) ([]edited, error) { return c.applyEdits(ctx, id, edits) }
	if mongo.SessionFromContext(ctx) == nil {
		queue, done := c.edits.join(keyOf(id), send)
		defer done()
		send = queue.Do
	}
	results, err := send(ctx, []*edit{e})
	if errors.Is(err, combine.ErrAbandoned) && !e.leave() {
		return edited{}, ctx.Err()
	}
	if err != nil {
		return edited{}, abandoned(err)
	}
	return results[0], nil
}

func (q *editQueues) join(key string, send func(context.Context, []*edit) ([]edited, error)) (queue *editQueue, done func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if queue = q.byID[key]; queue == nil {
		queue = &editQueue{Send: send, MaxItems: maxShared, Isolate: refused}
		if q.byID == nil {
			q.byID = map[string]*editQueue{}
		}
		q.byID[key] = queue
	}
	queue.callers++
	return queue, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if queue.callers--; queue.callers == 0 {
			delete(q.byID, key)
		}
	}
}

// applyEdits reads a document, passes it through edits and writes it once.
func (c *core) applyEdits(ctx context.Context, id bson.RawValue, edits []*edit) ([]edited, error) {
	return retry.Do(ctx, onOvertaken, func() ([]edited, error) {
		stored, err := c.findOne(ctx, pair("_id", pair("$eq", id)), nil, nil)
		if err != nil {
			return nil, err
		}
		doc, results := stored, make([]edited, len(edits))
		for i, e := range edits {
			if results[i] = e.run(doc); results[i].err == nil {
				doc = results[i].doc
			}
		}
		if !slices.ContainsFunc(results, func(r edited) bool { return r.err == nil }) {
			return results, nil
		}
		// Even an unaltered document is written: what was read may be an earlier
		// write that no majority has yet, and only a write waits for one.
		result, err := request(ctx, c, writeError, func(ctx context.Context) (*mongo.UpdateResult, error) {
			return c.coll.ReplaceOne(ctx, unchanged(stored), doc)
		})
		if err == nil && result.MatchedCount == 0 {
			err = errOvertaken
		}
		return results, err
	})
}

// unchanged selects the document only while it is as stored. Equality alone
// follows the collection's collation and takes 1 for 1.0; the hash and the size
// see through those.
func unchanged(stored bson.Raw) bson.D {
	traits := func(doc string) bson.A { return bson.A{doc, pair("$toHashedIndexKey", doc), pair("$bsonSize", doc)} }
	return bson.D{
		{Key: "_id", Value: pair("$eq", stored.Lookup("_id"))},
		{Key: "$expr", Value: pair("$let", bson.D{
			{Key: "vars", Value: pair("old", Literal(stored))},
			{Key: "in", Value: pair("$eq", bson.A{traits("$$ROOT"), traits("$$old")})},
		})},
	}
}
