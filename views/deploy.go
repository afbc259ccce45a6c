package views

import (
	"context"
	"fmt"

	"github.com/readside/readside/internal/index"
)

// A Declaration is anything that needs views: a [View], [Ladder], [Reference] or
// [Derived], or a node or edge of package graph.
type Declaration interface {
	// Definitions is for this module's own packages.
	Definitions() ([]index.Definition, error)
}

// Progress is how far a deploy has come. The unit is the store's own, so show
// Done as a share of Total.
type Progress struct{ Done, Total int64 }

// Deploy builds the views that the store lacks, and returns when all of them can
// be read. It changes no existing view, so readers, writers and other versions of
// the application go on undisturbed. Calling it at every start is cheap, and a
// deploy that was interrupted carries on where it stopped.
//
// Deploy everything in one call: views that are built together share one pass
// over the documents.
func Deploy(ctx context.Context, db Store, declarations ...Declaration) error {
	return DeployWithProgress(ctx, db, nil, declarations...)
}

// DeployWithProgress is [Deploy], calling progress from time to time while there
// is something to build.
func DeployWithProgress(ctx context.Context, db Store, progress func(Progress), declarations ...Declaration) error {
	indexes, err := compileAll(db.Indexes(), declarations)
	if err == nil {
		err = db.Indexes().Backend.Deploy(ctx, indexes, func(p index.Progress) {
			if progress != nil {
				progress(Progress(p))
			}
		})
	}
	if err != nil {
		return fmt.Errorf("deploy: %w", err)
	}
	return nil
}

// Prune removes the deployed views that keep does not need, and returns how many
// it removed. Call it once no older version of the application is running. On
// CouchDB it removes whole design documents, and only those that [Deploy] made
// in this store's namespace.
func Prune(ctx context.Context, db Store, keep ...Declaration) (removed int, err error) {
	indexes, err := compileAll(db.Indexes(), keep)
	if err == nil {
		removed, err = db.Indexes().Backend.Prune(ctx, indexes)
	}
	if err != nil {
		return removed, fmt.Errorf("prune: %w", err)
	}
	return removed, nil
}

// Check reports the first fault in declarations, without needing a store.
func Check(declarations ...Declaration) error {
	_, err := compileAll(&index.Set{}, declarations)
	return err
}

// compileAll returns the distinct indexes that declarations need.
func compileAll(set *index.Set, declarations []Declaration) ([]*index.Index, error) {
	var indexes []*index.Index
	seen := map[string]bool{}
	for _, declaration := range declarations {
		defs, err := declaration.Definitions()
		if err != nil {
			return nil, err
		}
		for _, def := range defs {
			ix, err := set.Compile(def)
			if err != nil {
				return nil, fmt.Errorf("%q: %w", def.Name, err)
			}
			if !seen[ix.Hash()] {
				indexes, seen[ix.Hash()] = append(indexes, ix), true
			}
		}
	}
	return indexes, nil
}
