package feed

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/readside/readside"
)

var (
	// ErrNotBuilt means that a projection has never finished its first load.
	ErrNotBuilt = errors.New("projection not built")
	// ErrFenced is what a [Sink] returns for a batch that does not follow its
	// checkpoint: another follower has committed since.
	ErrFenced = errors.New("another follower has the projection")
)

// A Sink keeps one projection of a store, and a little state beside it. All the
// logic of following is in [Follower]; to feed code of your own, use [Func].
//
// Its methods are used concurrently, and from several processes. An error that
// is [readside.ErrDenied], [readside.ErrClosed] or [readside.ErrInvalid] stops
// the follower, unless Commit says otherwise. Any other counts as passing.
type Sink interface {
	// Declaration names what the projection should hold. If it differs from
	// the checkpoint's, the projection is rebuilt.
	Declaration() string
	// State returns the stored state, which is zero for a new projection.
	State(ctx context.Context) (State, error)
	// Raise adds one to State.Raised.Tickets and, if rebuild is set, to its
	// Rebuilds. It returns the new counts, and never fences a follower.
	Raise(ctx context.Context, rebuild bool) (Requests, error)

	// Commit applies a batch and stores its checkpoint durably, the checkpoint
	// no sooner than the changes. Applying a change twice must do no harm.
	// Unless the stored Version is one less than the batch's, it changes
	// nothing and returns [ErrFenced].
	//
	// If documents can never be applied, it stores no checkpoint and returns
	// [Refusals], or [readside.ErrInvalid] if it cannot tell which they are.
	Commit(ctx context.Context, b Batch) error
	// Stale returns at most limit documents that have a projection or a dead
	// letter but were not committed in the current generation, and none only if
	// there are no more. The follower then commits their deletion.
	Stale(ctx context.Context, current Checkpoint, limit int) ([]Identity, error)

	// DeadLetters streams the documents whose latest change was refused.
	DeadLetters(ctx context.Context) iter.Seq2[DeadLetter, error]
	// Compare reports how the projection differs from that of docs, which are
	// all of the store's documents, once each. It changes nothing.
	Compare(ctx context.Context, docs iter.Seq2[readside.Doc, error], differ func(Difference)) error
}

// State is what a sink keeps beside its projection.
type State struct {
	Checkpoint Checkpoint
	// Raised counts the requests that anyone has made.
	Raised Requests
	// Pulse changes while one long commit makes progress, so that a follower on
	// standby does not take the silence for death. Most sinks leave it 0.
	Pulse int64
	// Vacant says that the checkpoint's Holder is known to be gone.
	Vacant bool
	// Owed says that the sink has work of its own, such as repairs, which it does
	// with its holder's next commit.
	Owed bool
	// Volatile says that the sink is a cache: it may lose its state at any time, it
	// answers nothing while it is not built, and a follower of any declaration
	// keeps it right.
	Volatile bool
	// DeadLetters is how many there are.
	DeadLetters int
}

// A Checkpoint says how far a projection has come. Sinks store its JSON, so
// existing fields must never change.
type Checkpoint struct {
	// Version counts the commits.
	Version int64 `json:"version"`
	// Notes is for [Func] alone: how many of its ledger's commits were its own.
	Notes int64 `json:"notes,omitempty"`
	// Holder names the follower at work, and is empty after a clean stop.
	Holder      string            `json:"holder,omitempty"`
	Position    readside.Position `json:"position,omitempty"`
	Declaration string            `json:"declaration,omitempty"`
	// Generation counts the loads from the beginning. Loading is set from the
	// first commit of one, which has no changes, until its stale documents are
	// gone. Built is set from the end of the first.
	Generation int64 `json:"generation"`
	Loading    bool  `json:"loading,omitempty"`
	Built      bool  `json:"built,omitempty"`
	// Gap says that the latest load passed over lost history, so another is due.
	Gap bool `json:"gap,omitempty"`
	// Served counts the requests that have been met, or for rebuilds, begun.
	Served Requests `json:"served"`
}

// Requests are how other processes speak to a follower. Positions cannot be
// compared, so one who waits takes a ticket: a follower that has seen the ticket
// and then read the store to its end has everything written before it.
type Requests struct {
	Tickets  int64 `json:"tickets"`
	Rebuilds int64 `json:"rebuilds"`
}

func (r Requests) covers(other Requests) bool {
	return r.Tickets >= other.Tickets && r.Rebuilds >= other.Rebuilds
}

// A Batch is what a sink commits at once.
type Batch struct {
	// Changes has at most one change for each document.
	Changes    []Change
	Checkpoint Checkpoint
}

// A Change replaces a document's projection, and clears its dead letter.
type Change struct {
	readside.Change
	// DeadLetter, if set, is to be stored. The change is then a deletion.
	DeadLetter *DeadLetter
}

// An Identity names one document, as the same fields of [readside.Doc] do.
type Identity struct {
	ID     string `json:"id"`
	Origin string `json:"origin,omitempty"`
}

// IdentityOf returns doc's identity.
func IdentityOf(doc readside.Doc) Identity { return Identity{doc.ID, doc.Origin} }

func (id Identity) deletion() Change {
	return Change{Doc: readside.Doc{ID: id.ID, Origin: id.Origin}, Deleted: true}
}

// A DeadLetter is a document that a sink refused for good. It has no projection
// until a later version is accepted. Sinks store its JSON.
type DeadLetter struct {
	Identity
	Rev    string    `json:"rev,omitempty"`
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

// Refusals is an error that gives the reason for each change that can never be
// applied, by its index in the batch.
type Refusals map[int]error

func (r Refusals) Error() string { return fmt.Sprintf("%d documents refused", len(r)) }

// A Difference is one document whose projection is wrong. Something that belongs
// to no document is Extra, and has only a Detail.
type Difference struct {
	Identity
	Kind   DifferenceKind `json:"kind"`
	Detail string         `json:"detail,omitempty"`
	// Uses holds the XXH64 hashes of the ids of the other documents that the
	// projection was made from, or should have been.
	Uses []uint64 `json:"-"`
}

// A DifferenceKind says how a projection is wrong.
type DifferenceKind string

// The projection lacks a document, holds one that it should not, or holds it wrongly.
const (
	Missing   DifferenceKind = "missing"
	Extra     DifferenceKind = "extra"
	Different DifferenceKind = "different"
)
