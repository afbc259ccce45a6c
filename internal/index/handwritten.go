package index

import (
	"context"
	"encoding/json"

	"github.com/readside/readside"
)

// Handwritten is a Backend that can also read views that users wrote themselves.
// Their keys are any JSON, in the view's own collation, so nothing about them
// is known in Go.
type Handwritten interface {
	// HandwrittenRows returns the first rows of a query, under the same
	// contract for limit and done as Backend.Rows.
	HandwrittenRows(ctx context.Context, q HandwrittenQuery) (rows []HandwrittenRow, done bool, err error)
}

// A HandwrittenKey is the JSON of each part of a key.
type HandwrittenKey []json.RawMessage

// A HandwrittenQuery mirrors views.Query.
type HandwrittenQuery struct {
	Design, View string
	// Parts is how many parts the view's keys were declared to have, or 0. From
	// two up, keys are arrays and a shorter key matches their leading parts.
	// Otherwise a key of one part is that value, and any other is an array.
	Parts int

	Keys             []HandwrittenKey // nil for all; read in this order
	From, To, Prefix HandwrittenKey
	Descending       bool
	Docs             bool
	// Reduce asks for the view's reduced rows, grouped by the first Level parts
	// of the key: 0 for one group, or WholeKey.
	Reduce bool
	Level  int

	After string // the Cursor of a row, or empty
	Limit int
}

// WholeKey is the HandwrittenQuery.Level that groups by the whole key.
const WholeKey = -1

// A HandwrittenRow is a row as the view emitted or reduced it.
type HandwrittenRow struct {
	Key, Value json.RawMessage
	ID         string
	Doc        readside.Doc
	// Count and Sum are set in a reduced row, as far as its reducer tells.
	Count  int64
	Sum    float64
	Cursor string
}
