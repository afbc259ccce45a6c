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
// [Backend]. Applications pass the [Store] to this package's functions and
// need not touch it.
type Documents struct {
	backend Backend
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

// A Backend keeps documents. It is given only ids and bodies that have been
// checked, never shows design or local documents, and is used concurrently.
// What it returns belongs to the caller.
type Backend interface {
	// Read returns one Doc for each id, in order: the zero Doc if there is none.
	Read(ctx context.Context, ids []string) ([]Doc, error)
	// Scan returns the documents whose ids start with prefix and sort after
	// after, in byte order: at most limit, and none only if there are no more.
	Scan(ctx context.Context, prefix, after string, limit int) ([]Doc, error)
	// Write applies each write on its own, durably, and returns one result for
	// each. Writes to one id are applied in order.
	Write(ctx context.Context, writes []Write) []Written
	// Changes returns the next batch of changes. Its Limit is always set.
	Changes(ctx context.Context, q ChangesQuery) (ChangeBatch, error)
}

// A Write asks a [Backend] to replace the revision Rev of the document ID, or
// with no Rev to create it. Any other state gives [ErrConflict].
type Write struct {
	Meta
	// Body is a compact JSON object without _id and _rev, or nil to delete.
	Body []byte
}

// Written is the result of a [Write]: the new revision, or an error.
type Written struct {
	Rev string
	Err error
}

// NewDocuments puts rules in front of a back end. It is for authors of stores.
func NewDocuments(backend Backend, rules Rules) (*Documents, error) {
	rules.TypeField = cmp.Or(rules.TypeField, "type")
	if strings.HasPrefix(rules.TypeField, "_") || strings.Contains(rules.TypeField, ".") || !utf8.ValidString(rules.TypeField) {
		return nil, fmt.Errorf("%w type field %q: name a top-level field that does not start with _", ErrInvalid, rules.TypeField)
	}
	return &Documents{backend: backend, rules: rules}, nil
}

// TypeField returns the name of the field that holds a document's type.
func (d *Documents) TypeField() string { return d.rules.TypeField }
