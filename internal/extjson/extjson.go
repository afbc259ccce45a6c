// Package extjson turns MongoDB's Extended JSON into plain JSON.
//
// It reads the canonical, relaxed and legacy strict dialects, and gives the
// same value for all three. docs/import.md lists the conversions.
package extjson

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/readside/readside/internal/rawjson"
)

// marker begins the name of every Extended JSON type.
const marker = `"$`

// Plain replaces each Extended JSON value in doc with its plain form. An object
// that only resembles one, by a further member or a value of the wrong shape,
// stays as it is, and so does everything else, byte for byte.
//
// doc must be a valid JSON object. It is not modified, and may be the result.
func Plain(doc []byte) []byte {
	// A dollar sign is rare and a quote is not, so look for that one first.
	if bytes.IndexByte(doc, '$') < 0 || !bytes.Contains(doc, []byte(marker)) {
		return doc
	}
	c := converter{src: doc, out: make([]byte, 0, len(doc))}
	c.children(rawjson.Parse(doc))
	return append(c.out, c.src[c.copied:]...)
}

// A converter copies src to out, with replacements.
type converter struct {
	src    []byte
	out    []byte
	copied int // How much of src is accounted for in out.
}

func (c *converter) children(parent gjson.Result) {
	parent.ForEach(func(_, child gjson.Result) bool {
		if child.Type != gjson.JSON || !strings.Contains(child.Raw, marker) {
			return true
		}
		plain, ok := convert(child)
		if !ok {
			c.children(child)
			return true
		}
		c.out = append(append(c.out, c.src[c.copied:child.Index]...), plain...)
		c.copied = child.Index + len(child.Raw)
		return true
	})
}

// convert returns the plain JSON for v, if v is an Extended JSON value.
func convert(v gjson.Result) (string, bool) {
	m, n := members(v)
	switch n {
	case 1:
		return convertSingle(m[0].name, m[0].value)
	case 2:
		switch a, b := m[0], m[1]; {
		case a.name == "$binary" && b.name == "$type":
			return binary(a.value, b.value)
		case a.name == "$options" && b.name == "$regex":
			return regex(b.value, a.value)
		case a.name == "$code" && b.name == "$scope" && a.value.Type == gjson.String && b.value.IsObject():
			return `{"code":` + a.value.Raw + `,"scope":` + string(Plain([]byte(b.value.Raw))) + `}`, true
		}
	}
	return "", false
}

func convertSingle(name string, v gjson.Result) (string, bool) {
	switch name {
	case "$oid":
		return objectID(v)
	case "$date":
		return date(v)
	case "$numberInt", "$numberLong":
		return integer(v)
	case "$numberDouble":
		return double(v)
	case "$numberDecimal":
		return decimal(v)
	case "$uuid":
		return uuid(v)
	case "$binary":
		return withPair(v, "base64", "subType", binary)
	case "$regularExpression":
		return withPair(v, "pattern", "options", regex)
	case "$timestamp":
		return withPair(v, "t", "i", timestamp)
	case "$dbPointer":
		return withPair(v, "$ref", "$id", pointer)
	case "$symbol", "$code":
		return v.Raw, v.Type == gjson.String
	case "$minKey":
		return `"MinKey"`, v.Raw == "1"
	case "$maxKey":
		return `"MaxKey"`, v.Raw == "1"
	case "$undefined":
		return "null", v.Type == gjson.True
	}
	return "", false
}

// withPair calls f if v is an object with exactly the two named members.
func withPair(v gjson.Result, first, second string, f func(a, b gjson.Result) (string, bool)) (string, bool) {
	m, n := members(v)
	if m[0].name != first {
		m[0], m[1] = m[1], m[0]
	}
	if n != 2 || m[0].name != first || m[1].name != second {
		return "", false
	}
	return f(m[0].value, m[1].value)
}

type member struct {
	name  string
	value gjson.Result
}

// members returns the members of an object that has one or two, sorted by
// name, and their number. For any other value the number is 0.
func members(v gjson.Result) (m [2]member, n int) {
	if !v.IsObject() {
		return m, 0
	}
	v.ForEach(func(name, value gjson.Result) bool {
		if n == len(m) {
			n = 0
			return false
		}
		m[n] = member{name.Str, value}
		n++
		return true
	})
	if n == 2 && m[0].name > m[1].name {
		m[0], m[1] = m[1], m[0]
	}
	return m, n
}
