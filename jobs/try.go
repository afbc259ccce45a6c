package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside/atomic"
)

// A try is one worker's turn with a job, from its claim until it lets go.
type try struct {
	*Queue
	record
	at       int       // the running step, in Steps
	claimed  time.Time // on this process's clock
	watchdog *time.Timer
}

func (t *try) log() *slog.Logger {
	return t.opts.Logger.With("kind", t.Kind, "key", t.Key, "step", t.job().Step, "try", t.Tries)
}

func (t *try) run(worker context.Context) {
	ctx, release := t.hold(worker)
	defer release()
	switch {
	case t.Status == Parked:
		t.alert(ctx, worker)
	case t.Tries > t.opts.MaxTries, t.Stalled && t.timeLeft() <= 0:
		t.Tries-- // this one never began
		t.park(ctx, bson.M{"tries": t.Tries})
	default:
		switch err := t.advance(ctx); {
		case err == nil:
		case worker.Err() != nil:
			t.commit(ctx, bson.M{"status": Waiting, "token": remove, "due": now, "tries": t.Tries - 1})
		default:
			t.fail(ctx, err)
		}
	}
}

// advance runs the remaining steps. Without an error, nothing is left to record.
func (t *try) advance(ctx context.Context) error {
	steps := t.outlineOf(t.Kind)
	fitted, err := steps.fit(t.Steps)
	if err != nil {
		return err // during a deploy, another worker may know the step
	}
	same := slices.EqualFunc(t.Steps, fitted, func(a, b entry) bool { return a.Name == b.Name && a.Skipped == b.Skipped })
	if t.Steps = fitted; (!same || !slices.ContainsFunc(fitted, pending)) && !t.saveProgress(ctx) {
		return nil
	}
	for t.at = range t.Steps {
		e := t.Steps[t.at]
		if !pending(e) {
			continue
		}
		var state string
		if err := t.call(ctx, func() (err error) {
			state, err = steps[steps.find(e.Name)].run(ctx, t)
			return err
		}); err != nil {
			return err
		}
		t.State, t.Steps[t.at] = state, entry{Name: e.Name, Done: true}
		if !t.saveProgress(ctx) {
			break
		}
	}
	return nil
}

// saveProgress stores the steps and the state together, and with the last step the
// end of the job.
func (t *try) saveProgress(ctx context.Context) bool {
	fields := bson.M{}
	if !slices.ContainsFunc(t.Steps, pending) {
		fields = t.ending(Done)
		fields["error"] = remove
	}
	fields["steps"], fields["state"] = atomic.Literal(t.Steps), atomic.Literal(t.State)
	return t.commit(ctx, fields)
}

// call runs the user's code, on a goroutine of its own so that the worker survives
// runtime.Goexit as well as a panic.
func (t *try) call(ctx context.Context, do func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	t.watchdog.Reset(t.opts.StepTimeout)
	result := make(chan error)
	go func() {
		err := errors.New("the goroutine exited without returning")
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("panic: %v", value)
				t.log().Error("job panicked", "error", describe(err), "stack", string(debug.Stack()))
			}
			result <- err
		}()
		err = do()
	}()
	err := <-result
	if err != nil && ctx.Err() != nil {
		// The interruption may be all that is wrong, so the error is not permanent.
		return fmt.Errorf("%w: %s", context.Cause(ctx), describe(err))
	}
	return err
}

func (t *try) fail(ctx context.Context, cause error) {
	t.Error = describe(cause)
	fields := bson.M{"error": atomic.Literal(t.Error), "firstFailure": firstFailure()}
	switch left := t.timeLeft(); {
	case IsPermanent(cause):
		if maps.Copy(fields, t.ending(Failed)); t.commit(ctx, fields) {
			t.log().Error("job failed", "error", t.Error)
		}
	case t.Tries >= t.opts.MaxTries, left <= 0:
		t.park(ctx, fields)
	default:
		asked, _ := errors.AsType[delayError](cause)
		pause := min(max(t.backoff(t.Tries), asked.delay), left)
		if maps.Copy(fields, bson.M{"status": Waiting, "token": remove, "due": after(pause)}); t.commit(ctx, fields) {
			t.log().Warn("job will be tried again", "in", pause, "error", t.Error)
			if pause < t.opts.Poll {
				time.AfterFunc(pause, t.nudge)
			}
		}
	}
}

// timeLeft compares only the server's times with each other.
func (t *try) timeLeft() time.Duration {
	if t.FirstFailure.IsZero() {
		return t.opts.MaxTime
	}
	return t.opts.MaxTime - t.Updated.Sub(t.FirstFailure) - time.Since(t.claimed)
}

// backoff is the pause after so many failures. It is up to a tenth short, so that
// jobs which failed together drift apart.
func (q *Queue) backoff(failures int) time.Duration {
	pause := min(math.Ldexp(float64(q.opts.Backoff), failures-1), float64(q.opts.MaxBackoff))
	return time.Duration(pause * (0.9 + rand.Float64()/10))
}

// park leaves the job due, ahead of any backlog, until alert has succeeded. So the
// write that parks it also records that a call is owed.
func (t *try) park(ctx context.Context, fields bson.M) {
	if maps.Copy(fields, bson.M{"status": Parked, "token": remove, "due": time.Unix(0, 0)}); t.commit(ctx, fields) {
		t.log().Error("job parked", "error", t.Error)
	}
}

func (t *try) alert(ctx, worker context.Context) {
	fields := bson.M{"token": remove, "due": remove}
	if t.opts.OnParked != nil {
		switch err := t.call(ctx, func() error { return t.opts.OnParked(ctx, t.job()) }); {
		case err == nil:
		case worker.Err() != nil:
			fields["due"] = now
		default:
			t.log().Error("OnParked failed, and will be called again", "error", describe(err))
			fields["due"], fields["alerts"] = after(t.backoff(t.Alerts+1)), t.Alerts+1
		}
	}
	t.commit(ctx, fields)
}
