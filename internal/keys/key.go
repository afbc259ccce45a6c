// Package keys is the one encoding of view keys: tuples of JSON scalars whose
// byte order is CouchDB's raw collation (numbers, false, true, text).
//
// The encoding is stored in embedded folders and must never change.
package keys

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/readside/readside/internal/rawjson"
)

// A Key is zero or more encoded parts. Keys compare with < and ==, join with +,
// and the leading parts of a key are a byte prefix of it.
type Key string

// Each part starts with the tag of its kind.
const (
	tagNumber = 0x10
	tagFalse  = 0x20
	tagTrue   = 0x30
	tagText   = 0x40
)

// The two booleans.
const (
	False = Key(rune(tagFalse))
	True  = Key(rune(tagTrue))
)

// Text ends with a pair that sorts below an escaped NUL and every other byte.
const (
	textEnd    = "\x00\x01"
	escapedNUL = "\x00\xff"
)

// Text returns the one-part key for s.
func Text(s string) Key {
	return Key(rune(tagText)) + Key(strings.ReplaceAll(s, "\x00", escapedNUL)) + textEnd
}

// Of returns the one-part key for v. Null, objects and arrays have none.
func Of(v gjson.Result) (Key, bool) {
	switch v.Type {
	case gjson.String:
		return Text(v.Str), true
	case gjson.Number:
		return parseNumber(v)
	case gjson.False:
		return False, true
	case gjson.True:
		return True, true
	default:
		return "", false
	}
}

// Parse reads a JSON scalar, or an array of them, as a key.
func Parse(json []byte) (Key, error) {
	if !jsontext.Value(json).IsValid() {
		return "", errors.New("a key must be valid JSON in UTF-8")
	}
	parts := []gjson.Result{rawjson.Parse(json)}
	if parts[0].IsArray() {
		parts = parts[0].Array()
	}
	var key strings.Builder
	for _, v := range parts {
		part, ok := Of(v)
		if !ok {
			return "", fmt.Errorf("%.40s is no key: use text, a number, true or false", v.Raw)
		}
		key.WriteString(string(part))
	}
	return Key(key.String()), nil
}

// Cut splits k after n parts, or at its end if it has fewer. It does not look
// at the bytes that follow those parts.
func (k Key) Cut(n int) (head, rest Key) {
	rest = k
	for ; n > 0 && rest != ""; n-- {
		switch rest[0] {
		case tagText:
			rest = rest[strings.Index(string(rest), textEnd)+len(textEnd):]
		case tagNumber:
			rest = rest[rest.numberLen():]
		default:
			rest = rest[1:]
		}
	}
	return k[:len(k)-len(rest)], rest
}

// Parts returns each part of k as a key of its own.
func (k Key) Parts() []Key {
	var parts []Key
	for k != "" {
		var part Key
		part, k = k.Cut(1)
		parts = append(parts, part)
	}
	return parts
}

// Len returns the number of parts.
func (k Key) Len() int {
	n := 0
	for ; k != ""; n++ {
		_, k = k.Cut(1)
	}
	return n
}

// IsText reports whether the first part is text.
func (k Key) IsText() bool { return k != "" && k[0] == tagText }

// IsNumber reports whether the first part is a number.
func (k Key) IsNumber() bool { return k != "" && k[0] == tagNumber }

// AsText returns a one-part key as joins see it: the number 356 is "356".
func (k Key) AsText() string {
	switch {
	case k.IsText():
		return strings.ReplaceAll(string(k[1:len(k)-len(textEnd)]), escapedNUL, "\x00")
	case k.IsNumber():
		return k.numberText()
	case k == True:
		return "true"
	default:
		return "false"
	}
}

// Spellings returns, in key order, the one-part keys whose AsText is s.
func Spellings(s string) []Key {
	if s != "" && strings.IndexByte("-0123456789tf", s[0]) >= 0 && gjson.Valid(s) {
		if k, ok := Of(gjson.Parse(s)); ok && k.AsText() == s {
			return []Key{k, Text(s)}
		}
	}
	return []Key{Text(s)}
}

// AppendJSON appends a one-part key as a JSON scalar and any other as an array.
func (k Key) AppendJSON(dst []byte) []byte {
	if _, rest := k.Cut(1); k == "" || rest != "" {
		return k.AppendArray(dst)
	}
	if k.IsText() {
		return rawjson.AppendString(dst, k.AsText())
	}
	return append(dst, k.AsText()...)
}

// AppendArray appends k as a JSON array, however many parts it has.
func (k Key) AppendArray(dst []byte) []byte {
	dst = append(dst, '[')
	for i, part := range k.Parts() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = part.AppendJSON(dst)
	}
	return append(dst, ']')
}

// String returns k as JSON.
func (k Key) String() string { return string(k.AppendJSON(nil)) }
