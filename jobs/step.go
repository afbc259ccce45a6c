package jobs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside/atomic"
	"github.com/readside/readside/internal/rawjson"
)

// A StepOf is one step of a [Kind], made by [Step] or [Removed].
type StepOf[S any] struct{ step step }

// Step returns a step that calls do. If do returns nil, the state is saved and the
// job goes on. After an error or a panic its changes to the state are dropped, and
// it is tried again unless the error is [Permanent].
//
// The context ends when the worker stops, the job is canceled, the lease is lost
// or Options.StepTimeout passes.
func Step[S any](name string, do func(ctx context.Context, job *Run[S]) error) StepOf[S] {
	s := step{names: []string{name}}
	if do != nil {
		s.run = func(ctx context.Context, t *try) (string, error) {
			run, err := newRun[S](t)
			if err != nil {
				return "", err // a deploy may mend it
			}
			if err := do(ctx, run); err != nil {
				return "", err
			}
			return run.encode()
		}
	}
	return StepOf[S]{s}
}

// Formerly gives a step's earlier names, for jobs that were enqueued before it was
// renamed.
func (s StepOf[S]) Formerly(names ...string) StepOf[S] {
	s.step.names = slices.Concat(s.step.names, names)
	return s
}

// Removed stands for a step that the kind no longer has. Jobs that have yet to run
// it pass over it, and list it in Job.Skipped.
func Removed[S any](name string) StepOf[S] {
	return StepOf[S]{step{names: []string{name}, removed: true}}
}

// A Run is a job as one call of a step sees it. It is not safe for concurrent use,
// and is valid until the step returns.
type Run[S any] struct {
	// State is as it was last saved, and is the step's to change.
	State S
	// Key is the one that the job was enqueued with.
	Key string
	// IdempotencyKey is the same whenever this step of this job runs, and differs
	// from that of any other.
	IdempotencyKey string
	// Try is 1, and one more for each failure or stall of the job so far.
	Try int

	try    *try
	stored string // the state that the step started from
	known  []byte // as much of it as S holds
	drains int
}

func newRun[S any](t *try) (*Run[S], error) {
	state, err := decodeState[S](t.State)
	if err != nil {
		return nil, err
	}
	r := &Run[S]{State: state, Key: t.Key, IdempotencyKey: digest(t.Nonce, t.Steps[t.at].Name), Try: t.Tries, try: t, stored: t.State}
	r.known, err = encodeState(&r.State)
	return r, err
}

// Save stores the state in the middle of a long step, so that a later try starts
// from it, and gives the step another Options.StepTimeout. If the job is no longer
// this worker's, the error is [ErrLeaseLost].
func (r *Run[S]) Save(ctx context.Context) error {
	state, err := r.encode()
	if err != nil {
		return err
	}
	return r.try.checkpoint(ctx, bson.M{"state": atomic.Literal(state)})
}

// encode keeps the fields that S lacks, which another release may have written.
func (r *Run[S]) encode() (string, error) {
	changed, err := encodeState(&r.State)
	if err != nil {
		return "", Permanent(err) // or the step's effects would be repeated in vain
	}
	patched, err := rawjson.Patch([]byte(r.stored), r.known, changed, func(candidate []byte) bool {
		state, undecoded := decodeState[S](string(candidate))
		again, unencoded := encodeState(&state)
		return undecoded == nil && unencoded == nil && slices.Equal(again, changed)
	})
	if err != nil {
		return "", fmt.Errorf("keep the state's unknown fields: %w", err)
	}
	return string(patched), nil
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%+q", parts))
	return hex.EncodeToString(sum[:16])
}

// A step is a StepOf without its type.
type step struct {
	names   []string // the present one first
	removed bool
	run     func(context.Context, *try) (state string, err error)
}

// An outline is a kind's steps, in order.
type outline []step

func (o outline) check() error {
	seen := map[string]bool{}
	for _, s := range o {
		if s.run == nil && !s.removed {
			return invalidf("step %q has no function", s.names)
		}
		for _, name := range s.names {
			if err := checkName("a step's name", name); err != nil {
				return err
			}
			if seen[name] {
				return invalidf("two steps have the name %q", name)
			}
			seen[name] = true
		}
	}
	if len(o) == 0 {
		return invalidf("a kind needs a step")
	}
	return nil
}

func (o outline) find(name string) int {
	return slices.IndexFunc(o, func(s step) bool { return slices.Contains(s.names, name) })
}

// fit returns a job's entries in o's order, with one for each step that it lacks.
// It refuses a job that would miss a step, or run one again under a new name.
func (o outline) fit(stored []entry) ([]entry, error) {
	unknown := slices.DeleteFunc(slices.Clone(stored), func(e entry) bool { return o.find(e.Name) >= 0 })
	fitted := slices.Clone(unknown)
	for _, s := range o {
		before := len(fitted)
		for _, e := range stored {
			if slices.Contains(s.names, e.Name) {
				e.Skipped = e.Skipped || s.removed && !e.Done
				fitted = append(fitted, e)
			}
		}
		if len(fitted) == before && !s.removed {
			fitted = append(fitted, entry{Name: s.names[0]})
		}
	}
	for _, e := range unknown {
		if pending(e) || e.Done && len(fitted) > len(stored) {
			return nil, fmt.Errorf("this worker has no step %q; if it was renamed or removed, say so with Formerly or jobs.Removed", e.Name)
		}
	}
	return fitted, nil
}
