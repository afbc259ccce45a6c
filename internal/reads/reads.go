// Package reads carries a recorder in a context, so that a cache learns what its
// loaders read. Whatever answers from a store or a projection reports to it.
package reads

import (
	"context"

	"github.com/readside/readside/internal/keys"
)

// A Recorder hears of reads, possibly several at once. It keeps no slice.
type Recorder func(Read)

// A Read is one answer, and what it rests on.
type Read struct {
	// From is the *readside.Documents or the *index.Set that answered. A
	// projection that no cache can follow gives its name as a string.
	From any
	// IDs are the documents that were asked for or returned.
	IDs []string
	// Range is set if the answer also rests on which documents match a query.
	Range *Range
	// Err is set if the read failed. A missing document is no failure.
	Err error
}

// A Range is the documents that a query looked at. The zero Range is all.
type Range struct {
	Type, IDPrefix string
	// View is the hash of an index, if one was read, and Spans are its keys.
	View  string
	Spans []keys.Span
	// Listed says that IDs has every document that went into the answer, as it
	// does for rows and does not for totals.
	Listed bool
}

type key struct{}

// With returns a context whose reads go to r, or for nil to nobody.
func With(ctx context.Context, r Recorder) context.Context { return context.WithValue(ctx, key{}, r) }

// From returns the context's recorder, or nil. It does not allocate.
func From(ctx context.Context) Recorder {
	r, _ := ctx.Value(key{}).(Recorder)
	return r
}

// Elsewhere reports a read of something that can change when a cache has already
// caught up: a projection that follows the store on its own, or data apart from it.
func Elsewhere(ctx context.Context, projection string) {
	if record := From(ctx); record != nil {
		record(Read{From: projection})
	}
}
