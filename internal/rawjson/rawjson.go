// Package rawjson reads, compares and edits JSON text without decoding it, so
// that numbers and unknown members stay exactly as they are. Its functions
// expect valid JSON.
package rawjson

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/goccy/go-json/jsontext"
	"github.com/tidwall/gjson"
)

// Parse returns json as a value that shares its bytes. They must not change
// while the value, or a string taken from it, is in use.
func Parse(json []byte) gjson.Result { return gjson.Parse(text(json)) }

func text(json []byte) string { return unsafe.String(unsafe.SliceData(json), len(json)) }

// AppendString appends s as a JSON string in its shortest spelling. Invalid
// UTF-8 becomes U+FFFD, so check text that must survive beforehand.
func AppendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s)
	return dst
}

// A Member is one name and value of an object.
type Member struct {
	Name  string
	Value gjson.Result
}

// An Object is the members of a JSON object, in order.
type Object []Member

// Members returns the members of the object in json, sharing its bytes.
func Members(json []byte) Object { return AppendMembers(nil, Parse(json)) }

// Sorted returns the members of v in the byte order of their names.
func Sorted(v gjson.Result) Object { return AppendMembers(nil, v).sort() }

func (o Object) sort() Object {
	slices.SortStableFunc(o, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return o
}

// Get returns the named member's value, which does not exist if there is none.
func (o Object) Get(name string) gjson.Result {
	for i := range o {
		if o[i].Name == name {
			return o[i].Value
		}
	}
	return gjson.Result{}
}

// Set replaces the named member's value with json, or adds the member.
func (o Object) Set(name string, json []byte) Object {
	for i := range o {
		if o[i].Name == name {
			o[i].Value = Parse(json)
			return o
		}
	}
	return append(o, Member{name, Parse(json)})
}

// Without removes the named members in place.
func (o Object) Without(names ...string) Object {
	for i, v := range slices.Backward(o) {
		if slices.Contains(names, v.Name) {
			o = append(o[:i], o[i+1:]...)
		}
	}
	return o
}

// AppendJSON appends o as a JSON object.
func (o Object) AppendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for i := range o {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(AppendString(dst, o[i].Name), ':')
		dst = append(dst, o[i].Value.Raw...)
	}
	return append(dst, '}')
}

// AppendArray appends the JSON array of the given JSON values.
func AppendArray[T string | []byte](dst []byte, values []T) []byte {
	dst = append(dst, '[')
	for i, v := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, v...)
	}
	return append(dst, ']')
}

// AppendDocument appends body, a compact object, with _id and a non-empty _rev
// as its first members.
func AppendDocument(dst []byte, id, rev string, body []byte) []byte {
	dst = AppendString(append(dst, `{"_id":`...), id)
	if rev != "" {
		dst = AppendString(append(dst, `,"_rev":`...), rev)
	}
	if len(body) > len("{}") {
		dst = append(dst, ',')
	}
	return append(dst, body[1:]...)
}
