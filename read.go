package readside

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/readside/readside/internal/filter"
	"github.com/readside/readside/internal/rawjson"
)

// Get returns the document with the given id, or [ErrNotFound].
func Get[T any](ctx context.Context, db Store, id string) (T, error) {
	var v T
	doc, err := db.Documents().get(ctx, id, docType[T]())
	if err != nil {
		return v, fmt.Errorf("get %q: %w", id, err)
	}
	err = doc.Decode(&v)
	return v, err
}

func (d *Documents) get(ctx context.Context, id, docType string) (Doc, error) {
	if err := checkID(id); err != nil {
		return Doc{}, err
	}
	docs, err := d.backend.Read(ctx, []string{id})
	switch {
	case err != nil:
		return Doc{}, err
	case docs[0].JSON == nil:
		return Doc{}, ErrNotFound
	case !d.hasType(docs[0], docType):
		return Doc{}, errOtherType(docType)
	default:
		return docs[0], nil
	}
}

func errOtherType(docType string) error {
	return fmt.Errorf("%w: the document with this id is not of type %q", ErrNotFound, docType)
}

func (d *Documents) hasType(doc Doc, docType string) bool {
	var room [16]rawjson.Member
	return docType == "" || rawjson.AppendMembers(room[:0], rawjson.Parse(doc.JSON)).Get(d.rules.TypeField).Str == docType
}

// GetMany reads documents in one batch. It returns those that exist and the ids
// of those that do not, each in the order of ids.
func GetMany[T any](ctx context.Context, db Store, ids []string) (found []T, missing []string, err error) {
	d, want := db.Documents(), docType[T]()
	impossible := func(id string) bool { return checkID(id) != nil }
	var docs []Doc
	if possible := slices.DeleteFunc(slices.Clone(ids), impossible); len(possible) > 0 {
		if docs, err = d.backend.Read(ctx, possible); err != nil {
			return nil, nil, fmt.Errorf("get %d documents: %w", len(ids), err)
		}
	}
	found = make([]T, len(docs))
	n := 0
	for _, id := range ids {
		var doc Doc
		if !impossible(id) {
			doc, docs = docs[0], docs[1:]
		}
		if doc.JSON == nil || !d.hasType(doc, want) {
			missing = append(missing, id)
			continue
		}
		if err := doc.Decode(&found[n]); err != nil {
			return nil, nil, err
		}
		n++
	}
	return found[:n], missing, nil
}

// scanPage is how many documents List reads at a time.
const scanPage = 1000

// List streams the documents that s selects, in the byte order of their ids. It
// ends with the first error. Only IDPrefix narrows what is read, so use a view
// to pick a few documents from many. A document that exists throughout appears
// exactly once, and the loop's body may write.
func List[T any](ctx context.Context, db Store, s Selector) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		fail := func(err error) { yield(*new(T), fmt.Errorf("list: %w", err)) }
		d := db.Documents()
		if s.Type == "" {
			s.Type = docType[T]()
		}
		selected, err := filter.Compile(filter.Spec{TypeField: d.rules.TypeField, Type: s.Type, IDPrefix: s.IDPrefix, Where: s.Where})
		if err != nil {
			fail(fmt.Errorf("%w selector: %w", ErrInvalid, err))
			return
		}
		var members rawjson.Object
		for after := ""; ; {
			docs, err := d.backend.Scan(ctx, s.IDPrefix, after, scanPage)
			if err != nil {
				fail(err)
			}
			if err != nil || len(docs) == 0 {
				return
			}
			for _, doc := range docs {
				after = doc.ID
				if s.Type != "" || len(s.Where) > 0 {
					if members = rawjson.AppendMembers(members[:0], rawjson.Parse(doc.JSON)); !selected.Match(doc.ID, members) {
						continue
					}
				}
				var v T
				if err := doc.Decode(&v); !yield(v, err) || err != nil {
					return
				}
			}
		}
	}
}
