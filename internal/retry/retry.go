// Package retry repeats an operation with growing, jittered pauses.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// A Policy says how often and how soon to try again.
type Policy struct {
	Attempts    int           // in all; 0 means until the context ends
	First, Most time.Duration // the first pause and the longest
	// If reports whether an error may pass.
	If func(error) bool
}

// Do calls op until it succeeds, fails for good, runs out of attempts or ctx
// ends. It returns op's last result, or the context's error.
func Do[T any](ctx context.Context, p Policy, op func() (T, error)) (T, error) {
	pauses := backoff.ExponentialBackOff{
		InitialInterval: p.First, MaxInterval: p.Most, Multiplier: 2, RandomizationFactor: 0.9,
	}
	for attempt := 1; ; attempt++ {
		result, err := op()
		if err == nil || attempt == p.Attempts || !p.If(err) {
			return result, err
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
			return result, context.Cause(ctx)
		}
	}
}

// Run is [Do] for an operation with no result.
func Run(ctx context.Context, p Policy, op func() error) error {
	_, err := Do(ctx, p, func() (struct{}, error) { return struct{}{}, op() })
	return err
}
