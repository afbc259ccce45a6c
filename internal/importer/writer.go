package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/rawjson"
)

// maxConflicts is how often another writer may get in before a record fails.
const maxConflicts = 5

// A writer settles batches against a store.
type writer struct {
	store     readside.Store
	typeField string
	replace   bool
	existing  int // how many of the last batch's ids were taken
}

// An inliner is a store that keeps attachments outside of its documents.
type inliner interface {
	InlineAttachments(context.Context, readside.Doc) (readside.Doc, error)
}

// write settles each pending item. It first tries to create them all, so that
// a new document costs no read, unless it is replacing and the last batch says
// that most exist. An error is the store's own and not a record's; it leaves some
// items pending.
func (w *writer) write(ctx context.Context, items []item) error {
	creating := make([]*item, 0, len(items))
	docs := make([]readside.Doc, 0, len(items))
	for i := range items {
		if it := &items[i]; it.outcome == pending {
			creating, docs = append(creating, it), append(docs, it.doc(""))
		}
	}
	var taken []*item
	if w.replace && 2*w.existing > len(creating) {
		taken, docs = creating, nil
	}
	w.existing = 0
	err := w.put(ctx, docs, func(i int, err error) {
		switch it := creating[i]; {
		case err == nil:
			it.outcome = written
		case errors.Is(err, readside.ErrConflict):
			taken = append(taken, it)
		default:
			it.reject(err)
		}
	})
	for contests := groupByID(taken); err == nil && len(contests) > 0; {
		err = w.resolve(ctx, contests)
		contests = slices.DeleteFunc(contests, func(c *contest) bool { return len(c.items) == 0 })
	}
	return err
}

func (it *item) doc(rev string) readside.Doc {
	return readside.Doc{ID: it.id, Rev: rev, JSON: it.body}
}

// put writes docs and calls settle with each one's own outcome: nil, a conflict
// or a refusal. Any other error is about the store, and put returns the first.
func (w *writer) put(ctx context.Context, docs []readside.Doc, settle func(int, error)) error {
	err := readside.PutMany(ctx, w.store, docs)
	errs := make([]error, len(docs))
	if batch, ok := errors.AsType[*readside.BatchError](err); ok {
		errs, err = batch.Items, nil
	} else if err != nil {
		return err
	}
	for i, own := range errs {
		switch {
		case own == nil, errors.Is(own, readside.ErrConflict), errors.Is(own, readside.ErrInvalid), errors.Is(own, readside.ErrInexact):
			settle(i, own)
		case err == nil:
			err = own
		}
	}
	return err
}

// A contest is the unsettled items of a batch that want an id which is taken,
// in file order.
type contest struct {
	id        string
	items     []*item
	conflicts int
}

func groupByID(items []*item) []*contest {
	var contests []*contest
	byID := make(map[string]*contest, len(items))
	for _, it := range items {
		c := byID[it.id]
		if c == nil {
			c = &contest{id: it.id}
			byID[it.id], contests = c, append(contests, c)
		}
		c.items = append(c.items, it)
	}
	return contests
}

// resolve reads the documents that hold the contested ids, and replaces those
// that it may. A contest that still has items needs another round.
func (w *writer) resolve(ctx context.Context, contests []*contest) error {
	ids := make([]string, len(contests))
	for i, c := range contests {
		ids[i] = c.id
	}
	found, _, err := readside.GetMany[readside.Doc](ctx, w.store, ids)
	if err != nil {
		return err
	}
	w.existing = max(w.existing, len(found))
	var replacing []*contest
	var docs []readside.Doc
	for _, c := range contests {
		var stored readside.Doc // It stays zero if the document has since been deleted.
		var body []byte
		if len(found) > 0 && found[0].ID == c.id {
			stored, found = found[0], found[1:]
			if body, err = w.body(ctx, stored); errors.Is(err, readside.ErrConflict) {
				c.conclude(err)
				continue
			} else if err != nil {
				return err
			}
		}
		if winner := w.judge(c, body); winner != nil {
			replacing, docs = append(replacing, c), append(docs, winner.doc(stored.Rev))
		}
	}
	return w.put(ctx, docs, func(i int, err error) { replacing[i].conclude(err) })
}

// body returns a stored document in the form of an item's body.
func (w *writer) body(ctx context.Context, stored readside.Doc) ([]byte, error) {
	members := rawjson.Members(stored.JSON)
	if store, ok := w.store.(inliner); ok && members.Get(attachmentsField).Exists() {
		inlined, err := store.InlineAttachments(ctx, stored)
		if err != nil {
			return nil, err
		}
		members = rawjson.Members(inlined.JSON)
	}
	// Attachments that cannot be reduced simply differ from any record's.
	if reduced, err := inlineOnly(members); err == nil {
		members = reduced
	}
	return members.Without("_id", "_rev").AppendJSON(make([]byte, 0, len(stored.JSON))), nil
}

// judge plays c's items in order against the stored body, which is nil if there
// is none, and settles those that need no write. It returns the item to write,
// or nil. Only the last replacement is written, and not even that if it is what
// is stored, so a file that repeats an id can be imported twice without effect.
func (w *writer) judge(c *contest, stored []byte) (winner *item) {
	current := stored
	replacements := c.items[:0]
	for _, it := range c.items {
		if it.repeats = current != nil && rawjson.Equal(current, it.body); !it.repeats {
			if err := w.mayReplace(current, it); err != nil {
				it.reject(err)
				continue
			}
		} else if len(replacements) == 0 {
			it.outcome = unchanged
			continue
		}
		current, replacements = it.body, append(replacements, it)
	}
	c.items = replacements
	if len(c.items) == 0 || len(c.items) > 1 && stored != nil && rawjson.Equal(stored, current) {
		c.settle(unchanged, nil)
		return nil
	}
	return c.items[len(c.items)-1]
}

func (w *writer) mayReplace(current []byte, it *item) error {
	if current == nil {
		return nil
	}
	has, wants := rawjson.Members(current).Get(w.typeField), rawjson.Members(it.body).Get(w.typeField)
	switch {
	case hasValue(has) && (!wants.Exists() || !rawjson.Equal([]byte(has.Raw), []byte(wants.Raw))):
		return fmt.Errorf("%.100q %w as a document of type %.100s, which another type never replaces: check --type, or keep the ids apart with --id-prefix",
			it.id, readside.ErrExists, has.Raw)
	case !w.replace:
		return fmt.Errorf("%.100q %w with different content: pass --replace to overwrite it", it.id, readside.ErrExists)
	}
	return nil
}

// conclude takes the outcome of an attempt to write c's last item.
func (c *contest) conclude(err error) {
	switch {
	case err == nil:
		c.settle(written, nil)
	case !errors.Is(err, readside.ErrConflict):
		// The store refused it, so the item before it stands after all.
		last := len(c.items) - 1
		c.items[last].reject(err)
		c.items = c.items[:last]
	default:
		if c.conflicts++; c.conflicts == maxConflicts {
			c.settle(failed, fmt.Errorf("another writer keeps changing the document: %w", err))
		}
	}
}

func (c *contest) settle(o outcome, err error) {
	for _, it := range c.items {
		if it.outcome, it.err = o, err; o == written && it.repeats {
			it.outcome = unchanged
		}
	}
	c.items = nil
}
