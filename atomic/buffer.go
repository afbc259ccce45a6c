package atomic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"golang.org/x/sync/errgroup"

	"github.com/readside/readside"
)

// BufferOptions adjust a [Buffer]. Nil and the zero value mean the defaults.
type BufferOptions struct {
	// Interval is how long changes are held for others to join them. By default
	// a flush starts as soon as the one before has ended, so a lone caller never
	// waits.
	Interval time.Duration
	// Size is how many calls of Add start a flush before Interval is over; 1,000
	// by default. Further calls wait for that flush to start.
	Size int
	// Upsert creates documents that are missing, in place of ErrNotFound.
	Upsert bool
	// NoWait makes Add return before its flush. What is not flushed is lost in a
	// crash, and errors go to the next Flush or Close.
	NoWait bool
}

// A Buffer merges changes to hot documents in memory, and writes each document
// once a flush. It is safe for concurrent use.
//
// A flush that is cut off is resent, until Options.Timeout, as a retryable write,
// which the server applies once. If that is not enough, or the client has
// retryable writes turned off, its callers get ErrUnknownOutcome.
type Buffer struct {
	*core
	opts BufferOptions
	err  error // why the buffer cannot be used

	mu         sync.Mutex
	filling    *flush
	writing    *flush
	running    bool // a goroutine is working through the flushes
	closed     bool
	unreported error // with NoWait, the first since the last Flush
}

// A flush is the additions that are written together.
type flush struct {
	byID    map[string][]*addition
	size    int
	due     time.Time
	hurry   chan struct{} // has a value once it should not wait until due
	started chan struct{}
	done    chan struct{}
	callers sync.WaitGroup // those that have not yet returned from Add
}

// An addition is one call of Add.
type addition struct {
	id    bson.RawValue
	terms []term
	err   error // set before its flush is done
}

// Buffer returns a new merge buffer on the collection. Close it after use.
func (c *Collection[T]) Buffer(opts *BufferOptions) *Buffer {
	b := &Buffer{core: c.core, opts: *cmp.Or(opts, &BufferOptions{})}
	b.opts.Size = cmp.Or(b.opts.Size, 1000)
	switch {
	case b.opts.Size < 0 || b.opts.Interval < 0:
		b.err = invalidf("a buffer's Size and Interval cannot be negative")
	case c.operation != nil:
		b.err = invalidf("a buffer takes no operation id")
	}
	return b
}

// Add applies changes to the document whose _id is id, and returns once they are
// durable. They must be made by [Inc], [Max], [Min] or [AddToSet]. One caller's bad
// change fails no other. In a session or transaction it writes at once.
func (b *Buffer) Add(ctx context.Context, id any, changes ...Change) error {
	return b.explain("add to", b.add(ctx, id, changes))
}

func (b *Buffer) add(ctx context.Context, id any, changes []Change) error {
	key, badID := b.codec.value(id)
	terms, badChange := termsOf(b.codec, changes)
	if err := cmp.Or(b.err, badID, badChange); err != nil {
		return err
	}
	a := &addition{id: key, terms: terms}
	if mongo.SessionFromContext(ctx) != nil {
		b.mu.Lock()
		closed := b.closed
		b.mu.Unlock()
		if closed {
			return readside.ErrClosed
		}
		return b.write(ctx, key, terms)
	}
	f, err := b.join(ctx, a)
	if err != nil {
		return err
	}
	defer f.callers.Done()
	if b.opts.NoWait {
		return nil
	}
	select {
	case <-f.done:
		return a.err
	case <-ctx.Done():
		return fmt.Errorf("%w: stopped waiting for the flush: %w", readside.ErrUnknownOutcome, ctx.Err())
	}
}

// join puts a in the flush that is filling, once that has room.
func (b *Buffer) join(ctx context.Context, a *addition) (*flush, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.filling != nil && b.filling.size >= b.opts.Size && ctx.Err() == nil {
		started := b.filling.started
		b.mu.Unlock()
		select {
		case <-started:
		case <-ctx.Done():
		}
		b.mu.Lock()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if b.closed {
		return nil, readside.ErrClosed
	}
	if b.filling == nil {
		b.filling = &flush{
			byID: map[string][]*addition{}, due: time.Now().Add(b.opts.Interval),
			hurry: make(chan struct{}, 1), started: make(chan struct{}), done: make(chan struct{}),
		}
	}
	f, key := b.filling, keyOf(a.id)
	f.byID[key] = append(f.byID[key], a)
	f.callers.Add(1)
	if f.size++; f.size == b.opts.Size {
		f.hasten()
	}
	if !b.running {
		b.running = true
		go b.run(f)
	}
	return f, nil
}

func (f *flush) hasten() {
	select {
	case f.hurry <- struct{}{}:
	default:
	}
}

// run writes f and the flushes that fill meanwhile.
func (b *Buffer) run(f *flush) {
	for f != nil {
		if wait := time.Until(f.due); wait > 0 {
			select {
			case <-f.hurry:
			case <-time.After(wait):
			}
		}
		b.mu.Lock()
		b.filling, b.writing = nil, f
		b.mu.Unlock()
		close(f.started)

		var writes errgroup.Group
		writes.SetLimit(maxShared)
		for _, additions := range f.byID {
			writes.Go(func() error { return b.settle(additions) })
		}
		err := writes.Wait()

		b.mu.Lock()
		if b.opts.NoWait {
			b.unreported = cmp.Or(b.unreported, err)
		}
		b.mu.Unlock()
		close(f.done)
		// Callers that come straight back join the next flush, not the one after.
		f.callers.Wait()
		runtime.Gosched()

		b.mu.Lock()
		f, b.writing, b.running = b.filling, nil, b.filling != nil
		b.mu.Unlock()
	}
}

// settle writes one document's additions as one update, or in halves if they
// cannot be merged or the server refuses the whole.
func (b *Buffer) settle(additions []*addition) error {
	terms, err := mergeTerms(additions)
	if err == nil {
		err = b.write(context.Background(), additions[0].id, terms)
	}
	if half := len(additions) / 2; half > 0 && refused(err) {
		return cmp.Or(b.settle(additions[:half]), b.settle(additions[half:]))
	}
	for _, a := range additions {
		a.err = err
	}
	if err != nil {
		return fmt.Errorf("document %s: %w", additions[0].id, err)
	}
	return nil
}

func (b *Buffer) write(ctx context.Context, id bson.RawValue, terms []term) error {
	changes := make([]Change, len(terms))
	for i, t := range terms {
		changes[i] = t.change()
	}
	q, badID := ID(id).encode(b.codec)
	update, badChange := encodeChanges(b.codec, changes)
	if err := errors.Join(badID, badChange); err != nil {
		return err
	}
	if b.opts.Upsert {
		_, err := b.upsert(ctx, q, update)
		return err
	}
	return b.update(ctx, q, update)
}

// Flush writes what has been added so far and waits for that. With NoWait it
// returns the first error since the last Flush.
func (b *Buffer) Flush(ctx context.Context) error {
	b.mu.Lock()
	last := cmp.Or(b.filling, b.writing)
	b.mu.Unlock()
	if last != nil {
		last.hasten()
		select {
		case <-last.done:
		case <-ctx.Done():
			return b.explain("flush to", fmt.Errorf("%w: %w", readside.ErrUnknownOutcome, ctx.Err()))
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.unreported
	b.unreported = nil
	return b.explain("flush to", err)
}

// Close makes further calls of Add return ErrClosed, and flushes.
func (b *Buffer) Close(ctx context.Context) error {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	return b.Flush(ctx)
}
