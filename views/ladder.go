package views

import (
	"cmp"
	"context"
	"fmt"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/rawjson"
)

// A Ladder ranks documents by a score, highest first. Nothing is stored in the
// documents: a place is computed when it is read. Set either Score or Tally.
type Ladder struct {
	// Name appears in messages.
	Name string

	// Type, IDPrefix and Where select the entries as in [readside.Selector]. An
	// entry without a score has 0. With a Tally and none of these, the keys of
	// the tally are the entries.
	Type     string
	IDPrefix string
	Where    readside.Where
	// Board is the path of a field that splits the entries into separate
	// ladders. Entries without it are on the board "".
	Board string

	// Score is the path of a number, or of an array whose length is the score.
	// Finding a place costs the logarithm of the number of entries.
	Score string

	// Tally is a view with a row for each vote, whose key refers to the entry.
	// Finding a place costs as much as there are entries, however many votes
	// there are.
	Tally View
	// By is what to take from the tally. The default is [ByCount].
	By By
	// MinCount is the number of votes below which an entry has no score.
	MinCount int
	// At is the path in an entry that the tally's keys refer to. The default
	// is "_id".
	At string

	on *string // the one board to look at
}

// By is how a ladder turns an entry's votes into a score.
type By string

// A mean is that of the numbers at the tally's Sum, and other votes do not count
// towards it or its MinCount.
const (
	ByCount By = "count"
	BySum   By = "sum"
	ByMean  By = "mean"
)

// On returns the ladder of one board, which is named by its text.
func (l Ladder) On(board string) Ladder {
	l.on = &board
	return l
}

// OnlyBoard returns the board that [Ladder.On] chose, if it was called.
func (l Ladder) OnlyBoard() (board string, ok bool) {
	if l.on == nil {
		return "", false
	}
	return *l.on, true
}

// Place returns where an entry stands, or [readside.ErrNotFound] if the id is no
// entry. Of an entry's several boards it takes the first in key order.
func (l Ladder) Place(ctx context.Context, db Store, id string) (Place, error) {
	places, _, err := l.Places(ctx, db, []string{id})
	if err != nil {
		return Place{}, err
	}
	if len(places) == 0 {
		return Place{}, l.wrap(fmt.Errorf("entry %q: %w", id, readside.ErrNotFound))
	}
	return places[0], nil
}

// Places is [Ladder.Place] for many ids. It returns the places of those that are
// entries and the ids of those that are not, each in the order given.
func (l Ladder) Places(ctx context.Context, db Store, ids []string) (places []Place, missing []string, err error) {
	r, err := l.ranker(db)
	if err != nil {
		return nil, nil, l.wrap(err)
	}
	found, err := r.places(ctx, ids)
	if err != nil {
		return nil, nil, l.wrap(err)
	}
	for _, id := range ids {
		if place, ok := found[id]; ok {
			places = append(places, place)
		} else {
			missing = append(missing, id)
		}
	}
	return places, missing, nil
}

// Top returns the first n entries, ties by id. Unless the ladder is [Ladder.On]
// one board, it returns those of each board in turn.
func (l Ladder) Top(ctx context.Context, db Store, n int) ([]Place, error) {
	r, err := l.ranker(db)
	if err == nil && n < 0 {
		err = invalid("limit: %d is negative", n)
	}
	if err != nil || n == 0 {
		return nil, l.wrap(err)
	}
	places, err := r.top(ctx, n)
	return places, l.wrap(err)
}

// A ranker computes places for one kind of score.
type ranker interface {
	places(ctx context.Context, ids []string) (map[string]Place, error)
	top(ctx context.Context, n int) ([]Place, error)
}

func (l Ladder) ranker(db Store) (ranker, error) {
	if err := l.check(); err != nil {
		return nil, err
	}
	if l.Score == "" && !l.selects() {
		return tallied{Ladder: l, db: db}, nil
	}
	entries, err := db.Indexes().Compile(l.entries())
	if l.Score == "" {
		return tallied{l, db, entries}, err
	}
	return scored{l, db, entries}, err
}

// Definitions implements [Declaration].
func (l Ladder) Definitions() ([]index.Definition, error) {
	if err := l.check(); err != nil {
		return nil, l.wrap(err)
	}
	if l.Score != "" {
		return []index.Definition{l.entries()}, nil
	}
	votes, err := l.Tally.tallyDefinition()
	if !l.selects() {
		return []index.Definition{votes}, l.wrap(err)
	}
	return []index.Definition{votes, l.entries()}, l.wrap(err)
}

func (l Ladder) selects() bool { return l.Type != "" || l.IDPrefix != "" || len(l.Where) > 0 }

// entries is the index of the selected documents, by board and any stored score.
func (l Ladder) entries() index.Definition {
	def := View{Name: l.Name, Type: l.Type, IDPrefix: l.IDPrefix, Where: l.Where}.definition(index.ForRows)
	def.Key = []index.Part{{Path: l.Board, Mode: index.EachOrEmpty}}
	if l.Score != "" {
		def.Key, def.Use = append(def.Key, index.Part{Path: l.Score, Mode: index.Measure}), index.ForRanks
	} else if l.At != "" && l.At != "_id" {
		def.Values = Fields(l.At)
	}
	return def
}

func (l Ladder) check() error {
	switch by := cmp.Or(l.By, ByCount); {
	case (l.Score != "") == l.Tally.isSet():
		return invalid("declaration: it needs either a score or a tally")
	case l.Score != "" && (l.By != "" || l.MinCount != 0 || l.At != ""):
		return invalid("declaration: by, a minimum count and at go with a tally, not with a score")
	case by != ByCount && by != BySum && by != ByMean:
		return invalid("declaration: by is %q, and must be count, sum or mean", by)
	case by != ByCount && l.Tally.Sum == "":
		return invalid("declaration: ranking by %s needs a sum in view %q", by, l.Tally.Name)
	case l.MinCount < 0:
		return invalid("declaration: the minimum count is negative")
	case l.Score == "" && !l.selects() && (l.Board != "" || l.At != ""):
		return invalid("declaration: board and at are fields of the entries, so it needs their type")
	case l.on != nil && l.Board == "":
		return invalid("board %q: this ladder has no boards", *l.on)
	default:
		return nil
	}
}

// eachEntry calls visit for those of ids that are entries of ix, with the first
// of their boards that is looked at.
func (l Ladder) eachEntry(ctx context.Context, db Store, ix *index.Index, ids []string, visit func(id, board string, e index.Entry)) error {
	docs, _, err := readside.GetMany[readside.Doc](ctx, db, ids)
	if err != nil {
		return err
	}
	origins := make(map[string]string, len(docs)) // on MongoDB, documents can share an id
	for _, doc := range docs {
		entries, err := ix.AppendEntries(nil, doc.ID, rawjson.Members(doc.JSON))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if first, _ := entry.Key.Cut(1); l.on == nil || first.AsText() == *l.on {
				if other, met := origins[doc.ID]; met && other != doc.Origin {
					return fmt.Errorf("entry %q: %w: it is in both %s and %s", doc.ID, readside.ErrAmbiguous, other, doc.Origin)
				}
				origins[doc.ID] = doc.Origin
				visit(doc.ID, first.AsText(), entry)
				break
			}
		}
	}
	return nil
}

func (l Ladder) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("ladder %q: %w", l.Name, err)
}
