package feed

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/rawjson"
)

// Func makes a sink of a function. The ledger, usually an embedded mirror of its
// own, keeps the checkpoint, the dead letters and the ids that were delivered, so
// that the function also hears of documents that vanished with lost history.
//
// The function gets one batch at a time, with at most one change for each
// document. Once it returns nil the batch counts as done; after a crash it may
// see a batch again. If it returns [readside.ErrInvalid] or [Refusals], the
// documents at fault become dead letters and are delivered as deletions. Other
// errors are treated as in [Sink]. A new version delivers everything again.
// Followers that share a ledger must share the sink too.
func Func(ledger Sink, version string, apply func(ctx context.Context, changes []readside.Change) error) Sink {
	return &funcSink{Sink: ledger, version: version, apply: apply}
}

type funcSink struct {
	Sink
	version string
	apply   func(context.Context, []readside.Change) error

	calling atomic.Int32 // commits that are with the function
	pulse   atomic.Int64
}

func (s *funcSink) Declaration() string { return "func " + s.version }

// State shows a pulse for as long as the function runs. It cannot be fenced, so
// after a takeover it could put an old version over a new one.
func (s *funcSink) State(ctx context.Context) (State, error) {
	state, err := s.Sink.State(ctx)
	if s.calling.Load() > 0 {
		s.pulse.Add(1)
	}
	state.Pulse += s.pulse.Load()
	return state, err
}

func (s *funcSink) Commit(ctx context.Context, b Batch) error {
	if len(b.Changes) == 0 {
		return s.Sink.Commit(ctx, b)
	}
	s.calling.Add(1)
	defer s.calling.Add(-1)
	// A follower that is already deposed must not call the function.
	state, err := s.State(ctx)
	if err != nil {
		return err
	}
	if state.Checkpoint.Version != b.Checkpoint.Version-1 {
		return ErrFenced
	}
	changes, receipts := make([]readside.Change, len(b.Changes)), make([]Change, len(b.Changes))
	for i, c := range b.Changes {
		changes[i], receipts[i] = c.Change, c
		if !c.Deleted {
			receipts[i].Doc = receipt(c.Doc)
		}
	}
	err = s.apply(ctx, changes)
	if refused, ok := err.(Refusals); err != nil && (!ok || len(refused) > 0) { //nolint:errorlint // a wrapped one may hide another fault
		return err
	}
	return s.Sink.Commit(ctx, Batch{Changes: receipts, Checkpoint: b.Checkpoint})
}

// Compare tells whether the function was given each document's current revision.
func (s *funcSink) Compare(ctx context.Context, docs iter.Seq2[readside.Doc, error], differ func(Difference)) error {
	return s.Sink.Compare(ctx, func(yield func(readside.Doc, error) bool) {
		for doc, err := range docs {
			if !yield(receipt(doc), err) {
				return
			}
		}
	}, differ)
}

// receipt returns doc without its content.
func receipt(doc readside.Doc) readside.Doc {
	doc.JSON = rawjson.AppendDocument(nil, doc.ID, doc.Rev, []byte("{}"))
	return doc
}
