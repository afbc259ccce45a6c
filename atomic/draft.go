package atomic

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/readside/readside"
)

// A draft is a stored document decoded for editing. What differs between the
// value's encoding before and after is applied to the stored bytes, so whatever
// T drops or rounds is left as it is.
type draft[T any] struct {
	value          T
	codec          *codec
	stored, before bson.Raw
}

func newDraft[T any](c *codec, stored bson.Raw) (*draft[T], error) {
	value, err := decode[T](c, stored)
	if err != nil {
		return nil, err
	}
	d := &draft[T]{value: value, codec: c, stored: stored}
	d.before, err = c.encode(&d.value)
	return d, err
}

// finish returns the stored document with the edits made to the value.
func (d *draft[T]) finish() (bson.Raw, error) {
	after, err := d.codec.encode(&d.value)
	if err != nil {
		return nil, err
	}
	if !same(d.before.Lookup("_id"), after.Lookup("_id")) {
		return nil, invalidf("the _id cannot be changed")
	}
	merged, err := merge(asValue(d.stored), asValue(d.before), asValue(after))
	return merged.Value, err
}

// merge applies the difference between before and after to stored. The zero
// RawValue stands for a missing field.
func merge(stored, before, after bson.RawValue) (bson.RawValue, error) {
	alike := stored.Type == before.Type && before.Type == after.Type
	switch {
	case same(before, after):
		return stored, nil
	case stored.Type == bson.TypeInt64 && after.Type == bson.TypeInt32: // a Go int has no width of its own
		return bson.RawValue{Type: bson.TypeInt64, Value: bsoncore.AppendInt64(nil, after.AsInt64())}, nil
	case alike && stored.Equal(before) && after.Type != bson.TypeEmbeddedDocument:
		return after, nil
	case stored.Type == bson.TypeEmbeddedDocument && after.Type == bson.TypeEmbeddedDocument:
		known, _ := before.DocumentOK() // omitempty may have left it out
		return mergeFields(stored.Document(), known, after.Document())
	case alike && after.Type == bson.TypeArray:
		return mergeItems(itemsOf(stored), itemsOf(before), itemsOf(after))
	}
	return after, nil
}

func mergeFields(stored, before, after bson.Raw) (bson.RawValue, error) {
	was, is := indexFields(before), indexFields(after)
	var out builder
	kept, _ := stored.Elements()
	for _, e := range kept {
		key := e.Key()
		v, err := merge(e.Value(), was[key], is[key])
		if err != nil {
			return v, fmt.Errorf("%s: %w", key, err)
		}
		out.add(key, v)
		delete(is, key)
	}
	written, _ := after.Elements()
	for _, e := range written {
		if v, isNew := is[e.Key()]; isNew && !same(was[e.Key()], v) {
			out.add(e.Key(), v)
		}
	}
	return out.value(bson.TypeEmbeddedDocument), nil
}

// mergeItems finds the stored element behind each one of after: the one that is
// equal, or has the same id, or failing that stands in the same place.
func mergeItems(stored, before, after []bson.RawValue) (bson.RawValue, error) {
	inexact := fmt.Errorf("%w: cannot tell which array elements own the fields that the type does not know", readside.ErrInexact)
	if len(stored) != len(before) {
		return bson.RawValue{}, inexact
	}
	origin, used := slices.Repeat([]int{-1}, len(after)), make([]bool, len(before))
	link := func(match func(i, j int) bool) {
		for j := range after {
			for n := 0; n < len(before) && origin[j] < 0; n++ {
				if i := (j + n) % len(before); !used[i] && match(i, j) {
					origin[j], used[i] = i, true
				}
			}
		}
	}
	link(func(i, j int) bool { return i == j && same(before[i], after[j]) })
	link(func(i, j int) bool { return same(before[i], after[j]) })
	link(func(i, j int) bool { return !idOf(before[i]).IsZero() && same(idOf(before[i]), idOf(after[j])) })

	moved := len(after) < len(before)
	for j, i := range origin {
		moved = moved || i >= 0 && i != j
	}
	var open []int // the elements that were edited or removed, and have no id to tell which
	for i := range before {
		if !used[i] && idOf(before[i]).IsZero() {
			open = append(open, i)
		}
	}
	if !moved && (len(open) == 1 && len(after) == len(before) || len(open) > 0 && resembleInPlace(open, before, after)) {
		link(func(i, j int) bool { return i == j && idOf(before[i]).IsZero() })
	}
	for _, i := range open {
		if used[i] {
			continue
		}
		edited := slices.Contains(origin, -1) && hides(stored[i], before[i])
		twin := slices.ContainsFunc(origin, func(k int) bool {
			return k >= 0 && same(before[k], before[i]) && !same(stored[k], stored[i]) &&
				(hides(stored[i], before[i]) || hides(stored[k], before[k]))
		})
		if edited || twin {
			return bson.RawValue{}, inexact
		}
	}

	var out builder
	for j, item := range after {
		if i := origin[j]; i >= 0 {
			var err error
			if item, err = merge(stored[i], before[i], item); err != nil {
				return item, err
			}
		}
		out.add(strconv.Itoa(j), item)
	}
	return out.value(bson.TypeArray), nil
}

// resembleInPlace reports whether each open element has more fields in common
// with the one now in its place than with any other.
func resembleInPlace(open []int, before, after []bson.RawValue) bool {
	for _, i := range open {
		own := inCommon(before[i], after[i])
		for j := range after {
			if j != i && (j >= len(before) || slices.Contains(open, j)) && inCommon(before[i], after[j]) >= own {
				return false
			}
		}
	}
	return true
}

func inCommon(a, b bson.RawValue) (n int) {
	x, _ := a.DocumentOK()
	y, _ := b.DocumentOK()
	for key, v := range indexFields(x) {
		if same(v, y.Lookup(key)) {
			n++
		}
	}
	return n
}

func idOf(item bson.RawValue) bson.RawValue {
	doc, _ := item.DocumentOK()
	if id := doc.Lookup("_id"); !id.IsZero() {
		return id
	}
	return doc.Lookup("id")
}

// hides reports whether stored has a field, at any depth, that known lacks.
func hides(stored, known bson.RawValue) bool {
	if stored.Type != known.Type || stored.Type != bson.TypeEmbeddedDocument && stored.Type != bson.TypeArray {
		return false
	}
	fields := indexFields(known.Value)
	for key, v := range indexFields(stored.Value) {
		if k, ok := fields[key]; !ok || hides(v, k) {
			return true
		}
	}
	return false
}

// same ignores the order of fields, which a Go map does not keep.
func same(a, b bson.RawValue) bool {
	switch {
	case a.Type != b.Type || len(a.Value) != len(b.Value):
		return false
	case bytes.Equal(a.Value, b.Value):
		return true
	case a.Type != bson.TypeEmbeddedDocument && a.Type != bson.TypeArray:
		return false
	}
	fields := indexFields(b.Value)
	for key, v := range indexFields(a.Value) {
		if !same(v, fields[key]) {
			return false
		}
	}
	return true
}

func indexFields(doc bson.Raw) map[string]bson.RawValue {
	elements, _ := doc.Elements()
	fields := make(map[string]bson.RawValue, len(elements))
	for _, e := range elements {
		fields[e.Key()] = e.Value()
	}
	return fields
}

func asValue(doc bson.Raw) bson.RawValue {
	return bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: doc}
}

// A builder collects the elements of a document or an array.
type builder struct{ elements []byte }

// add leaves out a missing value.
func (b *builder) add(key string, v bson.RawValue) {
	if !v.IsZero() {
		b.elements = append(bsoncore.AppendHeader(b.elements, bsoncore.Type(v.Type), key), v.Value...)
	}
}

func (b *builder) value(kind bson.Type) bson.RawValue {
	return bson.RawValue{Type: kind, Value: bsoncore.BuildDocument(nil, b.elements)}
}
