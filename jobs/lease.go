package jobs

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/readside/readside"
	"github.com/readside/readside/atomic"
	"github.com/readside/readside/internal/retry"
)

// hold renews the lease until release is called. The context that it returns ends
// with ctx, when the lease may have run out, or when the watchdog fires. In the last
// case renewing stops too, so a step that ignores its context loses the job.
func (t *try) hold(ctx context.Context) (held context.Context, release func()) {
	held, end := context.WithCancelCause(ctx)
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	lose := func() { end(ErrLeaseLost); stop() }
	// Counted from before the request, the lease ends here no later than on the server.
	expiry := time.AfterFunc(t.opts.Lease-time.Since(t.claimed), lose)
	t.watchdog = time.AfterFunc(t.opts.StepTimeout, func() {
		end(fmt.Errorf("the step took more than %v: %w", t.opts.StepTimeout, context.DeadlineExceeded))
		stop()
	})
	var heart sync.WaitGroup
	heart.Go(func() {
		defer expiry.Stop()
		for sent := t.claimed; ; {
			select {
			case <-renewing.Done():
				return
			case <-time.After(t.opts.Lease/3 - time.Since(sent)):
			}
			sent = time.Now()
			switch err := t.write(renewing, bson.M{"due": after(t.opts.Lease)}); {
			case err == nil:
				expiry.Reset(t.opts.Lease - time.Since(sent))
			case errors.Is(err, ErrLeaseLost):
				lose()
			}
		}
	})
	return held, func() {
		t.watchdog.Stop()
		end(nil)
		stop()
		heart.Wait()
	}
}

// write is the only way in which a worker changes its job. The server applies it
// only under this try's token, while the lease lasts by its own clock.
func (t *try) write(ctx context.Context, fields bson.M) error {
	mine := atomic.And(
		atomic.ID(idOf(t.Kind, t.Key)), atomic.Eq("token", t.Token),
		atomic.RawFilter(bson.M{"$expr": bson.M{"$gt": bson.A{"$due", now}}}),
	)
	// A step's transaction must not take the job's own writes with it.
	ctx = mongo.NewSessionContext(ctx, nil)
	err := retry.Run(ctx, retry.Policy{First: 10 * time.Millisecond, Most: time.Second, If: mayPass}, func() error {
		return t.jobs.Update(ctx, mine, set(fields))
	})
	if errors.Is(err, readside.ErrNotFound) {
		return ErrLeaseLost
	}
	return err
}

// checkpoint writes in the middle of a step.
func (t *try) checkpoint(ctx context.Context, fields bson.M) error {
	err := t.write(ctx, fields)
	if err == nil {
		t.watchdog.Reset(t.opts.StepTimeout)
	}
	return explain("save", t.Kind, t.Key, err)
}

// commit writes an outcome even though ctx has ended, and reports whether it did.
// If not, the job goes on in another try.
func (t *try) commit(ctx context.Context, fields bson.M) bool {
	ctx, cancel := linger(ctx)
	defer cancel()
	err := t.write(ctx, fields)
	if err != nil {
		t.log().Warn("job's outcome not recorded", "error", describe(err))
	}
	return err == nil
}
