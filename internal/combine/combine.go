// Package combine lets concurrent callers share bulk requests.
//
// A caller that finds a free lane sends its own request at once, on its own
// goroutine. The others queue, and each lane that comes free takes its share of
// them. So a lone caller never waits, and nobody joins a request already sent.
package combine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
)

// ErrAbandoned accompanies a context's error when a caller gave up after its
// items were sent. They may yet take effect.
var ErrAbandoned = errors.New("stopped waiting for a request that was sent")

// A Combiner batches calls to Send. Set its fields before the first Do.
type Combiner[In, Out any] struct {
	// Send returns one result for each item, or an error for them all. A
	// shared request's context ends when all of its callers have left.
	Send func(ctx context.Context, items []In) ([]Out, error)
	// Lanes is how many requests may be under way at once; at least 1.
	Lanes int
	// Patience, if set, is how long a caller queues before the queue takes one
	// of SpareLanes for a single request. Few lanes make large batches, and the
	// spares keep one slow request from holding up everybody.
	Patience   time.Duration
	SpareLanes int
	// MaxItems is the size past which a request takes no further caller. One
	// caller's items are never split, so Send can receive more.
	MaxItems int
	// Isolate, if set, recognises errors that one bad item causes and that
	// leave no effect. Each caller's items are then sent again on their own.
	Isolate func(error) bool
	// Timeout, if set, bounds each request, and each call with its time in the
	// queue, as a deadline on its context would. A call may end up to a sixteenth
	// of it sooner.
	Timeout time.Duration

	mu       sync.Mutex
	busy     int // lanes
	riding   int // callers in shared requests
	queue    []*call[In, Out]
	alarm    chan struct{} // closed a Timeout after alarmSet
	alarmSet time.Time
}

type call[In, Out any] struct {
	items []In
	done  chan struct{} // closed once out and err are set
	out   []Out
	err   error

	// Guarded by the combiner's mutex.
	left    bool
	request *request
}

// A request is the callers that were sent together.
type request struct {
	waiting int // still in Do
	cancel  context.CancelFunc
}

// Do sends items and returns their results. If ctx ends before they are sent,
// they never are. After ErrAbandoned, Send may still be reading them.
func (c *Combiner[In, Out]) Do(ctx context.Context, items []In) ([]Out, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	if c.busy < max(c.Lanes, 1) {
		c.busy++
		c.mu.Unlock()
		defer c.handOver(0)
		return c.sendInTime(ctx, items)
	}
	mine := &call[In, Out]{items: items, done: make(chan struct{})}
	c.queue = append(c.queue, mine)
	expired := c.sharedAlarm()
	c.mu.Unlock()

	var impatient <-chan time.Time
	if c.Patience > 0 {
		ticker := time.NewTicker(c.Patience)
		defer ticker.Stop()
		impatient = ticker.C
	}
	for {
		select {
		case <-mine.done:
			c.leave(mine)
			return mine.out, mine.err
		case <-ctx.Done():
			return nil, c.giveUp(mine, ctx.Err())
		case <-expired:
			return nil, c.giveUp(mine, context.DeadlineExceeded)
		case <-impatient:
			c.takeSpare(mine)
		}
	}
}

// sharedAlarm gives callers that queue at about the same time one timer. One each
// would cost an eighth of a read from Redis. The mutex is held.
func (c *Combiner[In, Out]) sharedAlarm() <-chan struct{} {
	if c.Timeout > 0 && time.Since(c.alarmSet) > c.Timeout/16 {
		alarm := make(chan struct{})
		c.alarm, c.alarmSet = alarm, time.Now()
		time.AfterFunc(c.Timeout, func() { close(alarm) })
	}
	return c.alarm
}

func (c *Combiner[In, Out]) sendInTime(ctx context.Context, items []In) ([]Out, error) {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	return c.Send(ctx, items)
}

func (c *Combiner[In, Out]) takeSpare(mine *call[In, Out]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if mine.request == nil && c.busy < max(c.Lanes, 1)+c.SpareLanes && c.sendQueued() {
		c.busy++
	}
}

func (c *Combiner[In, Out]) giveUp(mine *call[In, Out], cause error) error {
	if sent := c.leave(mine); sent {
		return fmt.Errorf("%w: %w", ErrAbandoned, cause)
	}
	return cause
}

func (c *Combiner[In, Out]) leave(mine *call[In, Out]) (sent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	mine.left = true
	if mine.request == nil {
		return false
	}
	if mine.request.waiting--; mine.request.waiting == 0 {
		mine.request.cancel()
	}
	return true
}

// handOver gives a lane to the callers at the head of the queue, or frees it.
func (c *Combiner[In, Out]) handOver(riders int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.riding -= riders
	if c.busy > max(c.Lanes, 1) || !c.sendQueued() {
		c.busy--
	}
}

// sendQueued starts a request for the callers at the head of the queue, if there
// are any. The mutex is held.
func (c *Combiner[In, Out]) sendQueued() bool {
	// A lane that took every caller would leave the others to send a few at a time.
	const slack = 2 // for callers who are on their way back
	share := (c.riding+len(c.queue))/max(c.Lanes, 1) + slack
	var calls []*call[In, Out]
	for size := 0; len(c.queue) > 0 && len(calls) < share && (len(calls) == 0 || size+len(c.queue[0].items) <= c.MaxItems); {
		if next := c.queue[0]; !next.left {
			calls, size = append(calls, next), size+len(next.items)
		}
		c.queue[0], c.queue = nil, c.queue[1:]
	}
	if len(calls) == 0 {
		return false
	}
	c.riding += len(calls)
	ctx, cancel := context.WithCancel(context.Background())
	shared := &request{waiting: len(calls), cancel: cancel}
	for _, each := range calls {
		each.request = shared
	}
	go func() {
		defer c.handOver(len(calls))
		c.send(ctx, calls)
		// The lane waits until its callers have been scheduled, and for no clock,
		// so that those who come straight back join its next request.
		<-ctx.Done()
		runtime.Gosched()
	}()
	return true
}

func (c *Combiner[In, Out]) send(ctx context.Context, calls []*call[In, Out]) {
	items := make([]In, 0, len(calls))
	for _, each := range calls {
		items = append(items, each.items...)
	}
	out, err := c.sendInTime(ctx, items)
	if err != nil && len(calls) > 1 && c.Isolate != nil && c.Isolate(err) {
		c.send(ctx, calls[:len(calls)/2])
		c.send(ctx, calls[len(calls)/2:])
		return
	}
	for _, each := range calls {
		if each.err = err; err == nil {
			n := len(each.items)
			each.out, out = out[:n:n], out[n:]
		}
		close(each.done)
	}
}
