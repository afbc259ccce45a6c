package couch

import (
	"context"
	"errors"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/combine"
)

const (
	// maxShared is the most items that one caller adds to a combined request. A
	// caller with more has a good batch already, and would hold up the others.
	maxShared = 100
	// maxBatch is the most documents or keys in one request.
	maxBatch = 1000
)

// newCombiner keeps one request under way, and more only when that one is slow.
// A request costs the server as much as ten documents do, and it spreads each over
// its shards, so a second lane makes it slower by halving the batches.
func newCombiner[In, Out any](send func(context.Context, []In) ([]Out, error)) *combine.Combiner[In, Out] {
	return &combine.Combiner[In, Out]{
		Send: send, MaxItems: maxBatch,
		Lanes: 1, SpareLanes: 7, Patience: 50 * time.Millisecond,
		Isolate: func(err error) bool { return errors.Is(err, readside.ErrInvalid) },
	}
}
