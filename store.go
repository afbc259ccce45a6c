package readside

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A Store is an open database, such as an *embedded.DB or a *couch.DB.
type Store interface {
	Documents() *Documents
}

// Documents is what every store has in common: its rules, in front of its
// [Source]. Applications pass the [Store] to this package's functions and
// need not touch it.
type Documents struct {
	source  Source
	backend Backend // nil if the source is read-only
	rules   Rules
	updates idLocks
}

// Rules are the settings that all stores share. The zero value is ready to use.
type Rules struct {
	// TypeField is the top-level field that holds a document's type.
	// The default is "type".
	TypeField string
	// Validate, if set, sees each document that is about to be created or
	// changed. An error refuses that write, and reaches its caller wrapped
	// with [ErrInvalid]. It may be called concurrently.
	Validate func(ctx context.Context, doc Doc) error
}

// A Source has documents to read. It never shows design or local documents, and
// is used concurrently. What it returns belongs to the caller.
type Source interface {
	// Read returns the documents that have one of ids, which are distinct, in
	// any order. If docType is set, it may leave out those of other types.
	Read(ctx context.Context, docType string, ids []string) ([]Doc, error)
	// Scan returns a page of documents, and the After of the next page, which
	// is empty at the end.
	Scan(ctx context.Context, q ScanQuery) (docs []Doc, next string, err error)
	// Changes returns the next batch of changes. Its Limit is always set.
	Changes(ctx context.Context, q ChangesQuery) (ChangeBatch, error)
}

// A ScanQuery asks a [Source] for documents, in an order that never changes. The
// source may return more than Type and IDPrefix select.
type ScanQuery struct {
	Type, IDPrefix string
	After          string
	Limit          int
}

// A Backend is a [Source] that can be written. It is given only ids and bodies
// that have been checked.
type Backend interface {
	Source
	// Write applies each write on its own, durably, and returns one result for
	// each. Writes to one id are applied in order.
	Write(ctx context.Context, writes []Write) []Written
}

// A Write asks a [Backend] to replace the revision Rev of the document ID, or
// with no Rev to create it. Any other state gives [ErrConflict].
type Write struct {
	Meta
	// Body is a compact JSON object without _id and _rev, or nil to delete.
	Body []byte
	// JustRead says that Rev was read from this store a moment ago.
	JustRead bool
}

// Written is the result of a [Write]: the new revision, or an error.
type Written struct {
	Rev string
	Err error
}

// NewDocuments puts rules in front of a source, which is read-only unless it is a
// [Backend]. It is for authors of stores.
func NewDocuments(source Source, rules Rules) (*Documents, error) {
	d := &Documents{source: source, rules: rules}
	d.backend, _ = source.(Backend)
	field := cmp.Or(rules.TypeField, "type")
	if d.backend != nil && field[0] == '_' || strings.Contains(field, ".") || !utf8.ValidString(field) {
		return nil, fmt.Errorf("%w type field %q: name a top-level field that does not start with _", ErrInvalid, field)
	}
	d.rules.TypeField = field
	return d, nil
}

// TypeField returns the name of the field that holds a document's type.
func (d *Documents) TypeField() string { return d.rules.TypeField }

// Source returns what the rules stand in front of. It is for authors of stores
// that pass calls on to another.
func (d *Documents) Source() Source { return d.source }
