package atomic

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"golang.org/x/sync/errgroup"

	"github.com/readside/readside/internal/retry"
)

const (
	// tries is how often a document is given to the action before it is reported.
	tries = 3
	// futileBatch is how many documents, all still matching after the first
	// update, show that it is the update that is wrong.
	futileBatch = 10
	// minHalved is the fewest documents that are worth two requests.
	minHalved = 200
)

// settle acts on docs until each has stopped matching or is given up on.
func (d *drain) settle(ctx context.Context, docs []bson.Raw) (err error) {
	if d.action.rewrite != nil {
		if docs, err = d.load(ctx, docs); err != nil {
			return err
		}
	}
	d.Matched += int64(len(docs))
	for try := 1; len(docs) > 0 && !d.DryRun; try++ {
		t, err := d.act(ctx, docs)
		if d.Changed += t.changed; err != nil {
			return err
		}
		// Reading a batch back costs a fifth of writing it. Once an update is
		// known to work, the first pass leaves that to the second.
		if (d.proven || d.action.remove) && d.Passes == 1 && len(t.failures) == 0 {
			return nil
		}
		left, err := d.load(ctx, docs)
		if err != nil {
			return err
		}
		if d.update != nil && !d.proven {
			d.proven = len(left) < len(docs)
			if !d.proven && len(docs) >= futileBatch && t.changed == int64(len(docs)) {
				return fmt.Errorf("%w: the update left all of the first %d documents matching", ErrNoProgress, len(docs))
			}
		}
		if docs = left; try == tries {
			d.giveUp(docs, t.failures)
			return nil
		}
		if len(docs) > 0 {
			if err := sleep(ctx, time.Duration(try)*10*time.Millisecond); err != nil {
				return err
			}
		}
	}
	return nil
}

// act may repeat a write whose outcome is unknown, since the filter goes with it.
func (d *drain) act(ctx context.Context, docs []bson.Raw) (*toll, error) {
	t := &toll{failures: map[string]error{}}
	if d.action.rewrite != nil {
		return t, retry.Run(ctx, d.patiently(mayPass), func() error { return d.writeEach(ctx, docs, t) })
	}
	// Each half is repeated alone, or one that is done would be counted again.
	return t, d.inHalves(len(docs), t, func(from, to int, t *toll) error {
		return retry.Run(ctx, d.patiently(mayPass), func() error { return d.writeMany(ctx, docs[from:to], t) })
	})
}

func (d *drain) giveUp(docs []bson.Raw, causes map[string]error) {
	stillMatches := fmt.Errorf("%w: the action leaves the document matching", ErrNoProgress)
	for _, doc := range docs {
		id := doc.Lookup("_id")
		id.Value = slices.Clone(id.Value) // lets go of the document
		d.givenUp[keyOf(id)] = true
		d.failed = append(d.failed, Failure{id, cmp.Or(causes[keyOf(id)], stillMatches)})
	}
}

// A toll is what one attempt at a batch came to.
type toll struct {
	changed  int64
	failures map[string]error // by key of the id
}

// inHalves calls write for a batch of n documents. A large one goes in two requests at
// once, since the server gives each one thread, unless the drain is held to a Rate.
func (d *drain) inHalves(n int, t *toll, write func(from, to int, t *toll) error) error {
	if n < minHalved || d.Rate > 0 {
		return write(0, n, t)
	}
	var beside errgroup.Group
	other := &toll{failures: map[string]error{}}
	beside.Go(func() error { return write(n/2, n, other) })
	err := cmp.Or(write(0, n/2, t), beside.Wait())
	t.changed += other.changed
	maps.Copy(t.failures, other.failures)
	return err
}

// writeMany applies a server-side action to those of docs that still match. If
// the server refuses, it narrows down the documents at fault.
func (d *drain) writeMany(ctx context.Context, docs []bson.Raw, t *toll) error {
	filter := d.among(docs)
	changed, err := request(ctx, d.core, writeError, func(ctx context.Context) (int64, error) {
		if d.action.remove {
			result, err := d.coll.DeleteMany(ctx, filter)
			if result == nil {
				return 0, err
			}
			return result.DeletedCount, err
		}
		result, err := d.coll.UpdateMany(ctx, filter, d.update)
		if result == nil {
			return 0, err
		}
		return result.ModifiedCount, err
	})
	changed = min(changed, int64(len(docs))) // a router may count a chunk that is moving twice
	t.changed += changed
	switch {
	case !refused(err):
		return err
	case len(docs) == 1:
		t.failures[keyOf(docs[0].Lookup("_id"))] = err
		return nil
	}
	// The server does not count what it changed before the refusal.
	left, err := d.load(ctx, docs)
	if err != nil {
		return err
	}
	t.changed += int64(len(docs)-len(left)) - changed
	for _, half := range [][]bson.Raw{left[:len(left)/2], left[len(left)/2:]} {
		if len(half) > 0 {
			if err := d.writeMany(ctx, half, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeEach replaces those of docs that the action alters, each only if it is
// as it was read and still matches.
func (d *drain) writeEach(ctx context.Context, docs []bson.Raw, t *toll) error {
	var models []mongo.WriteModel
	var keys []string
	for i, result := range d.action.rewrite(ctx, d.codec, docs) {
		switch key := keyOf(docs[i].Lookup("_id")); {
		case result.err != nil:
			t.failures[key] = result.err
		case !bytes.Equal(result.doc, docs[i]):
			filter := allOf(unchanged(docs[i]), d.filter)
			models, keys = append(models, &mongo.ReplaceOneModel{Filter: filter, Replacement: result.doc}), append(keys, key)
		}
	}
	if len(models) == 0 {
		return ctx.Err()
	}
	return d.inHalves(len(models), t, func(from, to int, t *toll) error { return d.replace(ctx, models[from:to], keys[from:to], t) })
}

// replace sends models, and notes each failure under the key at its place.
func (d *drain) replace(ctx context.Context, models []mongo.WriteModel, keys []string, t *toll) error {
	result, err := request(ctx, d.core, func(err error) error {
		partly, ok := errors.AsType[mongo.BulkWriteException](err)
		if !ok || partly.WriteConcernError != nil {
			return writeError(err)
		}
		for _, failure := range partly.WriteErrors {
			t.failures[keys[failure.Index]] = writeError(mongo.WriteException{WriteErrors: mongo.WriteErrors{failure.WriteError}})
		}
		return nil
	}, func(ctx context.Context) (*mongo.BulkWriteResult, error) {
		return d.coll.BulkWrite(ctx, models, options.BulkWrite().SetOrdered(false))
	})
	if result != nil {
		t.changed += min(result.ModifiedCount, int64(len(models))) // as in writeMany
	}
	return err
}
