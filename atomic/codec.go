package atomic

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/version"
)

// A codec encodes and decodes as the caller's collection does.
type codec struct {
	registry *bson.Registry
	options  options.BSONOptions
}

func codecOf(coll *mongo.Collection) (*codec, error) {
	registry, noRegistry := settingOf[bson.Registry](coll)
	opts, noOptions := settingOf[options.BSONOptions](coll)
	if err := cmp.Or(noRegistry, noOptions); err != nil {
		return nil, err
	}
	return &codec{registry: registry, options: *cmp.Or(opts, &options.BSONOptions{})}, nil
}

// settingOf returns the one *T that a driver's struct holds. The driver has no
// getter for it, and encoding without it would silently write other field names
// or types than the rest of the caller's program does.
func settingOf[T, Holder any](holder *Holder) (*T, error) {
	var found []*T
	for _, field := range reflect.ValueOf(holder).Elem().Fields() {
		if field.Type() == reflect.TypeFor[*T]() {
			found = append(found, (*T)(field.UnsafePointer()))
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("%w: cannot find the collection's %s in version %s of the MongoDB driver", errors.ErrUnsupported, reflect.TypeFor[T](), version.Driver)
	}
	return found[0], nil
}

func when(on bool, enable func()) {
	if on {
		enable()
	}
}

func (c *codec) encode(doc any) (bson.Raw, error) {
	var buf bytes.Buffer
	enc := bson.NewEncoder(bson.NewDocumentWriter(&buf))
	if c.registry != nil {
		enc.SetRegistry(c.registry)
	}
	when(c.options.ErrorOnInlineDuplicates, enc.ErrorOnInlineDuplicates)
	when(c.options.IntMinSize, enc.IntMinSize)
	when(c.options.NilByteSliceAsEmpty, enc.NilByteSliceAsEmpty)
	when(c.options.NilMapAsEmpty, enc.NilMapAsEmpty)
	when(c.options.NilSliceAsEmpty, enc.NilSliceAsEmpty)
	when(c.options.OmitEmpty, enc.OmitEmpty)
	when(c.options.OmitZeroStruct, enc.OmitZeroStruct)
	when(c.options.StringifyMapKeysWithFmt, enc.StringifyMapKeysWithFmt)
	when(c.options.UseJSONStructTags, enc.UseJSONStructTags)
	if err := enc.Encode(doc); err != nil {
		return nil, invalidf("encode: %w", err)
	}
	return buf.Bytes(), nil
}

func (c *codec) value(v any) (bson.RawValue, error) {
	doc, err := c.encode(bson.D{{Key: "v", Value: v}})
	if err != nil {
		return bson.RawValue{}, err
	}
	return doc.Index(0).Value(), nil
}

func decode[T any](c *codec, doc bson.Raw) (T, error) {
	dec := bson.NewDecoder(bson.NewDocumentReader(bytes.NewReader(doc)))
	if c.registry != nil {
		dec.SetRegistry(c.registry)
	}
	when(c.options.AllowTruncatingDoubles, dec.AllowTruncatingDoubles)
	when(c.options.BinaryAsSlice, dec.BinaryAsSlice)
	when(c.options.DefaultDocumentM, dec.DefaultDocumentM)
	when(c.options.DefaultDocumentMap, dec.DefaultDocumentMap)
	when(c.options.ObjectIDAsHexString, dec.ObjectIDAsHexString)
	when(c.options.UseJSONStructTags, dec.UseJSONStructTags)
	when(c.options.UseLocalTimeZone, dec.UseLocalTimeZone)
	var v T
	if err := dec.Decode(&v); err != nil {
		return v, fmt.Errorf("decode document %s: %w", doc.Lookup("_id"), err)
	}
	return v, nil
}

// fieldsOf lists the fields of a well-formed document, each value a RawValue.
func fieldsOf(doc bson.Raw) bson.D {
	elements, _ := doc.Elements()
	fields := make(bson.D, len(elements))
	for i, e := range elements {
		fields[i] = bson.E{Key: e.Key(), Value: e.Value()}
	}
	return fields
}

// itemsOf lists the items of a well-formed array, and nothing for other values.
func itemsOf(v bson.RawValue) []bson.RawValue {
	array, _ := v.ArrayOK()
	items, _ := array.Values()
	return items
}

// keyOf is a map key that keeps 1 and "1" apart.
func keyOf(id bson.RawValue) string { return string(rune(id.Type)) + string(id.Value) }

// pair is the document {key: value}.
func pair(key string, value any) bson.D { return bson.D{{Key: key, Value: value}} }
