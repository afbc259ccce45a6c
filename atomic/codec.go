package atomic

import (
	"bytes"
	"fmt"
	"reflect"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// A codec encodes and decodes as the caller's collection does.
type codec struct {
	registry *bson.Registry
	options  options.BSONOptions
}

func codecOf(coll *mongo.Collection) *codec {
	c := &codec{registry: settingOf[bson.Registry](coll)}
	if opts := settingOf[options.BSONOptions](coll); opts != nil {
		c.options = *opts
	}
	return c
}

// settingOf returns the collection's *T. The driver has no getter for it, and
// encoding without it would silently write other field names or types than the
// rest of the caller's program does.
func settingOf[T any](coll *mongo.Collection) *T {
	for _, field := range reflect.ValueOf(coll).Elem().Fields() {
		if field.Type() == reflect.TypeFor[*T]() {
			return (*T)(field.UnsafePointer())
		}
	}
	return nil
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
