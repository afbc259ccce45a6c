// Package index is the seam between package views and the stores: what a view
// means, evaluated in Go, and the few operations that a store must supply.
package index

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/readside/readside/internal/filter"
	"github.com/readside/readside/internal/jsonpath"
	"github.com/readside/readside/internal/rawjson"
)

// A Definition says which rows each document has. Stores save its JSON and name
// the index by the hash of it, so existing fields must never change.
type Definition struct {
	Name   string      `json:"-"` // for messages
	Select filter.Spec `json:"select"`
	Unroll string      `json:"unroll,omitempty"`
	Key    []Part      `json:"key"`
	Fold   bool        `json:"fold,omitempty"`
	Values []string    `json:"values,omitempty"`
	Sum    string      `json:"sum,omitempty"`
	Use    Use         `json:"use,omitempty"`
}

// A Part is one part of a key.
type Part struct {
	Path string `json:"path,omitempty"`
	Mode Mode   `json:"mode,omitempty"`
}

// A Mode says how the values at a path become a key part.
type Mode string

const (
	// Each gives every scalar, with arrays flattened. None means no row.
	Each Mode = ""
	// EachOrEmpty is Each, with "" when there is none or the path is empty.
	EachOrEmpty Mode = "or_empty"
	// Measure gives one float64: the number, the length of the array, the count
	// of values if the path fans out, or else 0.
	Measure Mode = "measure"
)

// A Use promises which queries an index will get. It changes no answer, and a
// store whose totals are always cheap can ignore it.
type Use string

const (
	// ForRows allows any query. Totals may cost as much as reading their rows.
	ForRows Use = ""
	// ForTotals allows only totals, whose cost must not grow with the rows.
	ForTotals Use = "totals"
	// ForRanks is for keys of a board and a Measure. The count of any span
	// within one board, and of each board, must cost the logarithm of the rows.
	ForRanks Use = "ranks"
)

// An Index is a compiled Definition. It never changes.
type Index struct {
	Definition // in its one spelling, so that equal views hash alike

	Filter      *filter.Filter
	UnrollPath  jsonpath.Path // nil if there is none
	KeyFields   []Field       // one for each of Key
	ValueFields []Field       // one for each of Values
	SumField    *Field        // nil if there is none
	// ByName says that an object at UnrollPath is a map, with one element for
	// each member, and not an element itself. That is so if a key part is
	// UnrollPath, and that part is then the member's name.
	ByName bool

	hash string
}

// A Field is a path from the document or, if InElement, from an unrolled element.
type Field struct {
	Path      jsonpath.Path
	InElement bool
}

// Hash names the index: 32 hex digits that depend on its Definition alone.
func (ix *Index) Hash() string { return ix.hash }

// Compile checks a definition and prepares it for evaluation.
func Compile(def Definition) (*Index, error) {
	selected, err := filter.Compile(def.Select)
	if err != nil {
		return nil, err
	}
	if err := checkFilter(selected); err != nil {
		return nil, err
	}
	ix := &Index{Definition: def, Filter: selected}
	ix.Select = selected.Spec
	if err := ix.compilePaths(); err != nil {
		return nil, err
	}
	stored, err := json.Marshal(ix.Definition)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(rawjson.AppendCanonical(nil, rawjson.Parse(stored)))
	ix.hash = hex.EncodeToString(sum[:16])
	return ix, nil
}

// checkFilter refuses conditions that some store could not evaluate alike.
func checkFilter(f *filter.Filter) error {
	for _, test := range f.Tests {
		if err := checkPath(test.Path); err != nil {
			return err
		}
		for _, operand := range test.Operands {
			if operand.IsLarge() {
				return fmt.Errorf("where %q: %s is past 2^53, where a view cannot compare exactly; make the field a key instead", test.Path, operand)
			}
		}
	}
	return nil
}

func checkPath(p jsonpath.Path) error {
	if first := p[0]; first.Every || first.Name[0] == '_' && first.Name != "_id" {
		return fmt.Errorf("path %q: start with _id or a field of your own, since the store's fields differ between stores", p)
	}
	return nil
}

func (ix *Index) compilePaths() error {
	var errs []error
	// field parses *text and rewrites it in its one spelling.
	field := func(text *string) Field {
		path, err := jsonpath.Parse(*text)
		if err == nil {
			*text, err = path.String(), checkPath(path)
		}
		errs = append(errs, err)
		if within, ok := path.CutPrefix(ix.UnrollPath); ok && ix.UnrollPath != nil {
			return Field{Path: within, InElement: true}
		}
		return Field{Path: path}
	}
	ix.Key, ix.Values = slices.Clone(ix.Key), slices.Clone(ix.Values)
	if ix.Unroll != "" {
		ix.UnrollPath = field(&ix.Unroll).Path
		if len(ix.Key) == 0 {
			ix.Key = []Part{{Path: ix.Unroll}}
		}
	}
	if len(ix.Key) == 0 {
		return errors.New("it needs a key, or an array to unroll")
	}
	for i, part := range ix.Key {
		var f Field
		if part != (Part{Mode: EachOrEmpty}) {
			f = field(&ix.Key[i].Path)
		}
		ix.KeyFields = append(ix.KeyFields, f)
		ix.ByName = ix.ByName || f.InElement && len(f.Path) == 0
	}
	slices.Sort(ix.Values)
	ix.Values = slices.Compact(ix.Values)
	for i := range ix.Values {
		ix.ValueFields = append(ix.ValueFields, field(&ix.Values[i]))
	}
	if ix.Sum != "" {
		ix.SumField = new(field(&ix.Sum))
	}
	return errors.Join(errs...)
}
