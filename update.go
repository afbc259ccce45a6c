package readside

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/readside/readside/internal/doctype"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/internal/retry"
)

// onConflict gives a write about 20 seconds to win against other processes.
var onConflict = retry.Policy{
	Attempts: 50, First: 2 * time.Millisecond, Most: 500 * time.Millisecond,
	If: func(err error) bool { return errors.Is(err, ErrConflict) },
}

// Update reads a document, lets change alter it, writes it and returns the
// result. Only what change altered is written, so the fields, attachments and
// exact numbers that T does not know survive. If nothing was altered, nothing is
// written.
//
// That holds inside arrays too. An element that moved is recognised by being
// equal, or by an id or other text that no other element has; one that stayed in
// place, with any id unchanged, counts as edited. If that leaves open which element owns an unknown
// field, Update returns [ErrInexact] and writes nothing.
//
// If another writer gets in between, Update starts again, up to 50 times, and
// then returns [ErrConflict]. So change may run more than once. An error from
// change ends the update and is returned as it is. Updates of one document
// through one Store take turns, so change must not update that document itself.
func Update[T any](ctx context.Context, db Store, id string, change func(*T) error) (T, error) {
	return update(ctx, db.Documents(), id, false, change)
}

// Upsert is [Update], except that if no document has the id, change is given a
// zero T and the document is created.
func Upsert[T any](ctx context.Context, db Store, id string, change func(*T) error) (T, error) {
	return update(ctx, db.Documents(), id, true, change)
}

func update[T any](ctx context.Context, d *Documents, id string, create bool, change func(*T) error) (T, error) {
	var result T
	unlock, err := d.updates.lock(ctx, id)
	if err != nil {
		return result, fmt.Errorf("update %q: %w", id, err)
	}
	defer unlock()

	docType := doctype.For[T]()
	var refusal error // kept from the retry, whatever it wraps
	doc, err := retry.Do(ctx, onConflict, func() (Doc, error) {
		stored, err := d.get(ctx, id, "")
		switch {
		case create && errors.Is(err, ErrNotFound):
			stored = Doc{ID: id}
		case err != nil:
			return Doc{}, err
		case !d.hasType(stored, docType):
			return Doc{}, errOtherType(docType)
		}
		changed, err := applyChange(stored, func(v *T) bool { refusal = change(v); return refusal == nil })
		if err != nil || changed == nil {
			return stored, err
		}
		w, err := d.prepare(ctx, stored.Meta, docType, changed)
		if err != nil {
			return Doc{}, err
		}
		w.JustRead = true
		w.Rev, err = d.writeOne(ctx, w)
		return w.doc(), err
	})
	if refusal != nil {
		return result, refusal
	}
	if err != nil {
		return result, fmt.Errorf("update %q: %w", id, err)
	}
	err = doc.Decode(&result)
	return result, err
}

// applyChange returns stored's JSON as change leaves it, or nil if change
// declines or alters nothing. A stored without JSON is a document to create.
func applyChange[T any](stored Doc, change func(*T) bool) ([]byte, error) {
	isNew := stored.JSON == nil
	if isNew {
		stored.JSON = rawjson.AppendDocument(nil, stored.ID, "", []byte("{}"))
	}
	var v T
	if err := (Doc{Meta: stored.Meta, JSON: bytes.Clone(stored.JSON)}).Decode(&v); err != nil {
		return nil, err
	}
	before, err := snapshot(&v)
	if err != nil || !change(&v) {
		return nil, err
	}
	after, err := snapshot(&v)
	if err != nil {
		return nil, err
	}
	if id := rawjson.Members(after).Get("_id"); id.Exists() && id.Str != stored.ID {
		return nil, fmt.Errorf("%w change: it alters the id", ErrInvalid)
	}
	if isNew {
		return after, nil
	}
	changed, err := rawjson.Patch(stored.JSON, before, after, func(candidate []byte) bool {
		var v T
		if (Doc{JSON: candidate}).Decode(&v) != nil {
			return false
		}
		again, err := snapshot(&v)
		return err == nil && bytes.Equal(again, after)
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInexact, err)
	}
	if bytes.Equal(changed, stored.JSON) {
		return nil, nil
	}
	return changed, nil
}

// snapshot returns v's JSON in a spelling that can be compared as text.
func snapshot(v any) ([]byte, error) {
	data, err := encode(v)
	if err != nil {
		return nil, err
	}
	if data, err = compact(data); err != nil {
		return nil, fmt.Errorf("%w document: %w", ErrInvalid, err)
	}
	return data, nil
}
