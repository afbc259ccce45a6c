// Package views finds documents by keys other than their ids, follows their
// references, derives values as they are read, and ranks them.
//
// A declaration is a plain value, and means the same in every store:
//
//	var CommentsOn = views.View{Name: "comments_on", Type: "comment", Key: views.Fields("comment_on")}
//
//	err := views.Deploy(ctx, db, CommentsOn)
//	comments, err := views.Lookup[Comment](ctx, db, CommentsOn, ideaID)
//
// Every query reflects the writes that were acknowledged before it began.
package views

import (
	"fmt"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/filter"
	"github.com/readside/readside/internal/index"
)

// ErrNotDeployed means that a query needs a view that [Deploy] has not finished.
// An embedded store never returns it: it builds the view.
var ErrNotDeployed = index.ErrNotDeployed

// A Store is a database that keeps views, such as an *embedded.DB or a *couch.DB.
type Store interface {
	readside.Store
	// Indexes is for this module's own packages.
	Indexes() *index.Set
}

// A View gives each selected document a row for each of its distinct keys. Rows
// sort by key (numbers, false, true, then text by code point) and then by id.
//
// Paths are as in [readside.Where]. A key that is missing, null or an object
// gives no row, and one that is an array gives a row for each element. Keys need
// not be unique, and are equal only when exactly equal, except that 1 equals 1.0.
type View struct {
	// Name appears in messages. Stores know a view by its other fields, so
	// renaming one rebuilds nothing.
	Name string

	// Type, IDPrefix and Where select documents as in [readside.Selector].
	Type     string
	IDPrefix string
	Where    readside.Where

	// Key is the path of each part of the key. The default is Unroll.
	Key []string
	// Unroll is the path of an array. Paths that start with it are read within
	// one element at a time, so that the parts of a key stay paired. If a part
	// of the key is Unroll itself and finds an object, the member names are keys.
	Unroll string
	// Fold makes text keys ignore letter case and white space.
	Fold bool
	// Values are paths to copy into each row, to save loading the document.
	Values []string
	// Sum is the path of the numbers that [Groups] and [Sum] add up.
	Sum string

	// Design, if set, makes this a view that you wrote yourself: the one called
	// Name in the CouchDB document "_design/"+Design. It keeps its own collation,
	// and of the other fields only the number of parts in Key counts.
	Design string
}

// Fields returns its arguments, to make a declaration read well.
func Fields(paths ...string) []string { return paths }

// Definitions implements [Declaration].
func (v View) Definitions() ([]index.Definition, error) {
	if v.Design != "" {
		return nil, nil
	}
	return []index.Definition{v.definition(index.ForRows)}, nil
}

func (v View) definition(use index.Use) index.Definition {
	def := index.Definition{
		Name:   v.Name,
		Select: filter.Spec{Type: v.Type, IDPrefix: v.IDPrefix, Where: v.Where},
		Key:    make([]index.Part, len(v.Key)),
		Unroll: v.Unroll, Fold: v.Fold, Values: v.Values, Sum: v.Sum, Use: use,
	}
	for i, path := range v.Key {
		def.Key[i].Path = path
	}
	return def
}

// isSet tells a declared view from the zero View.
func (v View) isSet() bool {
	return v.Name != "" || len(v.Key) > 0 || v.Unroll != "" || v.Type != "" || v.Design != ""
}

// tallyDefinition is the index that ladders and derived counts read v through.
func (v View) tallyDefinition() (index.Definition, error) {
	if v.Design != "" {
		return index.Definition{}, invalid("declaration: view %q is hand-written, so its rows cannot be tallied", v.Name)
	}
	return v.definition(index.ForTotals), nil
}

func (v View) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("view %q: %w", v.Name, err)
}

// invalid returns an error that reads "invalid ..." and is readside.ErrInvalid.
func invalid(format string, args ...any) error {
	return fmt.Errorf("%w %w", readside.ErrInvalid, fmt.Errorf(format, args...))
}
