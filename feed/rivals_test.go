package feed_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/sinktest"
)

func accept(context.Context, []readside.Change) error { return nil }

// soon ends a test that would otherwise wait for ever.
func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// A hooked sink lets a function make each commit that has changes.
type hooked struct {
	feed.Sink
	commit func(context.Context, feed.Batch) error
}

func (s hooked) Commit(ctx context.Context, b feed.Batch) error {
	if len(b.Changes) == 0 {
		return s.Sink.Commit(ctx, b)
	}
	return s.commit(ctx, b)
}

func TestPartOfAFirstBatchIsSweptWithItsStore(t *testing.T) {
	old := newStore(t, `{"_id":"gone"}`)
	mirror := sinktest.Mirror(t, old)
	err := feed.New(old, hooked{mirror, func(ctx context.Context, b feed.Batch) error {
		b.Checkpoint.Position = "" // the changes land, and the position does not
		return errors.Join(mirror.Commit(ctx, b), readside.ErrClosed)
	}}, nil).Run(t.Context())
	if !errors.Is(err, readside.ErrClosed) {
		t.Fatal(err)
	}
	f := feed.New(newStore(t, `{"_id":"new"}`), mirror, &feed.Options{Logger: quiet})
	check(t, f.CatchUp(t.Context()))
	if report, err := f.Verify(t.Context()); err != nil || !report.OK() {
		t.Errorf("got %+v, %v; want no difference", report, err)
	}
}

func TestCommitsThatOutlastTheLeaseStillLand(t *testing.T) {
	db := newStore(t, `{"_id":"a"}`)
	mirror := sinktest.Mirror(t, db)
	f := feed.New(db, hooked{mirror, func(ctx context.Context, b feed.Batch) error {
		time.Sleep(400 * time.Millisecond)
		return mirror.Commit(ctx, b)
	}}, &feed.Options{Lease: 100 * time.Millisecond, Logger: quiet})
	for range 3 {
		sinktest.Follow(t, f)
	}
	check(t, f.Wait(soon(t)))
	_, err := readside.Get[readside.Doc](t.Context(), mirror, "a")
	check(t, err)
}

func TestASlowFunctionIsNotTakenOver(t *testing.T) {
	db := newStore(t, `{"_id":"a"}`)
	var calls atomic.Int32
	called := make(chan struct{})
	sink := feed.Func(sinktest.Mirror(t, db), "1", func(context.Context, []readside.Change) error {
		if calls.Add(1) == 1 {
			close(called)
			time.Sleep(500 * time.Millisecond)
		}
		return nil
	})
	sinktest.Follow(t, feed.New(db, sink, nil))
	<-called
	check(t, feed.New(db, sink, &feed.Options{Lease: 100 * time.Millisecond, Logger: quiet}).CatchUp(soon(t)))
	if n := calls.Load(); n != 1 {
		t.Errorf("the function was called %d times, want once", n)
	}
}

func TestAFollowerOfAnotherDeclarationIsReported(t *testing.T) {
	db := newStore(t, `{"_id":"a"}`)
	ledger := sinktest.Mirror(t, db)
	old := feed.New(db, feed.Func(ledger, "1", accept), &feed.Options{Lease: 150 * time.Millisecond})
	sinktest.Follow(t, old)
	check(t, old.Wait(t.Context()))

	f := feed.New(db, feed.Func(ledger, "2", accept), &feed.Options{Lease: time.Minute, Patience: 50 * time.Millisecond, Logger: quiet})
	_, verified := f.Verify(soon(t))
	for _, err := range []error{verified, f.CatchUp(soon(t))} {
		if err == nil || !strings.Contains(err.Error(), "another declaration") {
			t.Errorf("got %v, want to hear of the other declaration", err)
		}
	}
}

// An emptied sink has forgotten the first ticket that it gave.
type emptied struct {
	feed.Sink
	raises atomic.Int32
}

func (s *emptied) Raise(ctx context.Context, rebuild bool) (feed.Requests, error) {
	if s.raises.Add(1) == 1 {
		return feed.Requests{Tickets: 100}, nil
	}
	return s.Sink.Raise(ctx, rebuild)
}

// An endless source always has another change, so only a ticket ends a wait.
type endless struct{ readside.Source }

func (endless) Changes(context.Context, readside.ChangesQuery) (readside.ChangeBatch, error) {
	gone := readside.Change{Doc: readside.Doc{ID: "a"}, Deleted: true}
	return readside.ChangeBatch{Changes: []readside.Change{gone}, Next: "more"}, nil
}

func TestWaitTakesANewTicketIfTheSinkForgets(t *testing.T) {
	front, err := readside.NewDocuments(endless{}, readside.Rules{})
	check(t, err)
	db := documents{front}
	check(t, feed.New(db, &emptied{Sink: sinktest.Mirror(t, db)}, nil).CatchUp(soon(t)))
}

func TestOddRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		refused feed.Refusals
		want    error
	}{
		"none":            {feed.Refusals{}, nil},
		"beyond the end":  {feed.Refusals{1: errors.New("no")}, readside.ErrInvalid},
		"without a cause": {feed.Refusals{0: nil}, readside.ErrInvalid},
	} {
		db := newStore(t, `{"_id":"a"}`)
		sink := feed.Func(sinktest.Mirror(t, db), "1", func(context.Context, []readside.Change) error { return c.refused })
		if err := feed.New(db, sink, &feed.Options{Logger: quiet}).CatchUp(soon(t)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

// A follower may find the holder silent, and claim the sink just as that one wakes.
func TestNoClaimLandsWhileTheFunctionRuns(t *testing.T) {
	db := newStore(t, `{"_id":"a"}`)
	var sink feed.Sink
	sink = feed.Func(sinktest.Mirror(t, db), "1", func(ctx context.Context, _ []readside.Change) error {
		state, err := sink.State(ctx)
		if err != nil {
			return err
		}
		claim := state.Checkpoint
		claim.Version, claim.Holder = claim.Version+1, "rival"
		brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		if sink.Commit(brief, feed.Batch{Checkpoint: claim}) == nil {
			return fmt.Errorf("%w: a rival took over", readside.ErrClosed)
		}
		return nil
	})
	check(t, feed.New(db, sink, &feed.Options{Logger: quiet}).CatchUp(soon(t)))
}
