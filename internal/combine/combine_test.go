package combine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

var errBad = errors.New("bad item")

// A rig doubles numbers, refuses negative ones, and answers only when released.
type rig struct {
	Combiner[int, int]
	requests [][]int
	release  chan struct{}
}

func newRig() *rig {
	r := &rig{release: make(chan struct{})}
	r.MaxItems, r.Isolate = 4, func(err error) bool { return errors.Is(err, errBad) }
	r.Send = func(ctx context.Context, items []int) (doubled []int, _ error) {
		r.requests = append(r.requests, items)
		select {
		case <-r.release:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if slices.Min(items) < 0 {
			return nil, errBad
		}
		for _, n := range items {
			doubled = append(doubled, 2*n)
		}
		return doubled, nil
	}
	return r
}

// start makes a call, and returns once it waits. Its result is read as text.
func (r *rig) start(ctx context.Context, items ...int) <-chan string {
	result := make(chan string, 1)
	go func() { result <- fmt.Sprint(r.Do(ctx, items)) }()
	synctest.Wait()
	return result
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestQueuedCallersShareTheNextRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, ctx := newRig(), t.Context()
		lone := r.start(ctx, 1)
		expect(t, fmt.Sprint(r.requests), "[[1]]")
		a, b, c := r.start(ctx, 2, 3), r.start(ctx, 4), r.start(ctx, 5, 6, 7, 8, 9)
		close(r.release)
		expect(t, <-lone+<-a+<-b+<-c, "[2] <nil>[4 6] <nil>[8] <nil>[10 12 14 16 18] <nil>")
		expect(t, fmt.Sprint(r.requests), "[[1] [2 3 4] [5 6 7 8 9]]")
	})
}

func TestABadItemFailsOnlyItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, ctx := newRig(), t.Context()
		r.start(ctx, 1)
		a, b, c := r.start(ctx, 2), r.start(ctx, -1), r.start(ctx, 3)
		close(r.release)
		expect(t, <-a+<-b+<-c, "[4] <nil>[] bad item[6] <nil>")
	})
}

func TestLeavingFailsNoOtherCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		early, leaveEarly := context.WithCancel(t.Context())
		late, leaveLate := context.WithCancel(t.Context())
		r.start(t.Context(), 1)
		unsent, sent, stays := r.start(early, 2), r.start(late, 3), r.start(t.Context(), 4)
		leaveEarly()
		expect(t, <-unsent, "[] context canceled")
		r.release <- struct{}{}
		synctest.Wait()
		leaveLate()
		expect(t, <-sent, "[] "+ErrAbandoned.Error()+": context canceled")
		r.release <- struct{}{}
		expect(t, <-stays, "[8] <nil>")
		expect(t, fmt.Sprint(r.requests), "[[1] [3 4]]")
	})
}

func TestARequestEndsWhenAllHaveLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		ctx, leave := context.WithCancel(t.Context())
		r.start(t.Context(), 1)
		r.start(ctx, 2)
		r.release <- struct{}{}
		synctest.Wait()
		leave()
		synctest.Wait()
		next := r.start(t.Context(), 3)
		expect(t, fmt.Sprint(r.requests), "[[1] [2] [3]]")
		close(r.release)
		expect(t, <-next, "[6] <nil>")
	})
}

func TestASlowRequestOpensASpareLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent, release := make(chan []int, 3), make(chan struct{})
		r := &rig{MaxItems: 4, SpareLanes: 1, Patience: time.Second}
		r.Send = func(_ context.Context, items []int) ([]int, error) {
			sent <- items
			<-release
			return items, nil
		}
		slow, a, b := r.start(t.Context(), 1), r.start(t.Context(), 2), r.start(t.Context(), 3)
		began := time.Now()
		expect(t, fmt.Sprint(<-sent, <-sent, time.Since(began)), "[1] [2 3] 1s")

		last := r.start(t.Context(), 4)
		time.Sleep(time.Minute)
		expect(t, fmt.Sprint(len(sent)), "0") // no spare is left
		close(release)
		expect(t, <-slow+<-a+<-b+<-last, "[1] <nil>[2] <nil>[3] <nil>[4] <nil>")
		synctest.Wait()
		expect(t, fmt.Sprint(r.busy), "0")
	})
}

func TestTimeoutCoversTheQueueAndTheRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, ctx, began := newRig(), t.Context(), time.Now()
		r.Timeout = 16 * time.Second
		ended := func(result <-chan string) string { return fmt.Sprint(<-result, " at ", time.Since(began)) }
		lone := r.start(ctx, 1)
		time.Sleep(2 * time.Second)
		early := r.start(ctx, 2)
		time.Sleep(10 * time.Second)
		late := r.start(ctx, 3)
		expect(t, ended(lone), "[] context deadline exceeded at 16s")
		expect(t, ended(early), "[] "+ErrAbandoned.Error()+": context deadline exceeded at 18s")
		time.Sleep(9 * time.Second)
		r.release <- struct{}{}
		expect(t, ended(late), "[6] <nil> at 27s")
	})
}

func TestLanesSplitTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sizes, release := make(chan int, 4), make(chan struct{})
		r := &rig{MaxItems: 100, Lanes: 2}
		r.Send = func(_ context.Context, items []int) ([]int, error) {
			sizes <- len(items)
			<-release
			return items, nil
		}
		var results []<-chan string
		for n := range 42 {
			results = append(results, r.start(t.Context(), n))
		}
		for range 2 {
			release <- struct{}{}
			synctest.Wait()
		}
		expect(t, fmt.Sprint(<-sizes, <-sizes, <-sizes, <-sizes), "1 1 22 18")
		close(release)
		for n, result := range results {
			expect(t, <-result, fmt.Sprintf("[%d] <nil>", n))
		}
		synctest.Wait()
		expect(t, fmt.Sprint(r.busy, r.riding), "0 0")
	})
}
