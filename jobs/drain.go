package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside"
	"github.com/readside/readside/atomic"
)

// Drain is [atomic.Collection.Drain] within a step. It saves its place in the job
// after each batch, so a later try goes on from there with its counts. A filter or
// action that is refused is a [Permanent] error.
//
// A step may make several drains, in the same order each time.
func Drain[S, T any](ctx context.Context, job *Run[S], coll *atomic.Collection[T], where atomic.Filter, action atomic.Action, opts *atomic.DrainOptions) (atomic.DrainReport, error) {
	o, t := *cmp.Or(opts, &atomic.DrainOptions{}), job.try
	step := &t.Steps[t.at]
	if step.Drains == nil {
		step.Drains = map[string]string{}
	}
	job.drains++
	which, progress := digest(fmt.Sprint(job.drains, o.DryRun), coll.Driver().Name()), o.Progress
	o.Resume = cmp.Or(step.Drains[which], o.Resume)
	o.Progress = func(report atomic.DrainReport) error {
		step.Drains[which] = report.Resume
		if err := t.checkpoint(ctx, bson.M{"steps": atomic.Literal(t.Steps)}); err != nil || progress == nil {
			return err
		}
		return progress(report)
	}
	report, err := coll.Drain(ctx, where, action, &o)
	if errors.Is(err, readside.ErrInvalid) {
		err = Permanent(err)
	}
	return report, err
}
