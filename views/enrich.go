package views

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/doctype"
	"github.com/readside/readside/internal/jsonpath"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/rawjson"
)

// An Addition is something computed as a document is read: a [Derived] field, or
// a [Reference] whose targets take the place of their keys.
type Addition interface {
	Declaration
	add(ctx context.Context, db Store, b *enrichment) error
}

// A Missing is a reference that leads to no document.
type Missing struct {
	// ID is the document that holds Key in the field Field.
	ID, Field, Key string
}

// An enrichment is a batch of documents on their way to a reader.
type enrichment struct {
	docs    []readside.Doc   // as stored
	stored  []rawjson.Object // their members as stored
	result  []rawjson.Object // and with the additions so far
	missing []Missing
}

// Get is [readside.Get] with additions, as [Enrich] makes them. A reference to a
// missing document is left out; use Enrich to learn of those.
func Get[T any](ctx context.Context, db Store, id string, with ...Addition) (T, error) {
	var values []T
	doc, err := db.Documents().Get(ctx, id, doctype.For[T]())
	if err == nil {
		values, _, err = Enrich[T](ctx, db, []readside.Doc{doc}, with...)
	}
	if err != nil {
		return *new(T), err
	}
	return values[0], nil
}

// Enrich decodes docs with additions, reading one batch for each addition however
// many documents there are. Derived fields are computed from the documents as
// stored. References expand in order, so a later one can reach into the targets
// of an earlier one.
//
// A key becomes its target, or an array if several documents have it. Within an
// array the targets follow one another. A missing target is reported, and becomes
// null or is left out of its array.
//
// The results have no revision, so that [readside.Put] refuses to write derived
// values back.
func Enrich[T any](ctx context.Context, db Store, docs []readside.Doc, with ...Addition) ([]T, []Missing, error) {
	b := enrichment{docs: docs}
	if len(with) > 0 {
		for _, doc := range docs {
			members := rawjson.Members(doc.JSON)
			b.stored, b.result = append(b.stored, members), append(b.result, slices.Clone(members).Without("_rev"))
		}
		for _, addition := range with {
			if err := addition.add(ctx, db, &b); err != nil {
				return nil, nil, err
			}
		}
		docs = make([]readside.Doc, len(docs))
		for i, doc := range b.docs {
			docs[i] = readside.Doc{ID: doc.ID, JSON: b.result[i].AppendJSON(nil)}
		}
	}
	values, err := readside.DecodeAll[T](docs)
	return values, b.missing, err
}

// joinKeys returns the text of each key at path, in order.
func joinKeys(path jsonpath.Path, doc rawjson.Object) []string {
	var texts []string
	path.Leaves(doc, func(v gjson.Result) {
		if key, ok := keys.Of(v); ok {
			texts = append(texts, key.AsText())
		}
	})
	return texts
}

func parsePath(text string) (jsonpath.Path, error) {
	path, err := jsonpath.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%w declaration: %w", readside.ErrInvalid, err)
	}
	return path, nil
}
