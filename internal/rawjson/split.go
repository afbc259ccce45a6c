package rawjson

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Every write and every view passes over whole documents here. These functions
// leap over text with IndexByte, several times faster than gjson's byte loop.

// AppendMembers appends the members of v, which has none unless it is an object.
func AppendMembers(dst Object, v gjson.Result) Object {
	if !v.IsObject() {
		return dst
	}
	for json, i := v.Raw, 1; ; {
		for i < len(json) && json[i] != '"' && json[i] != '}' {
			i++
		}
		if i >= len(json) || json[i] == '}' {
			return dst
		}
		start := valueEnd(json, i)
		name := parseValue(json[i:start]).Str
		for start < len(json) && (json[start] == ':' || json[start] <= ' ') {
			start++
		}
		i = valueEnd(json, start)
		dst = append(dst, Member{name, parseValue(json[start:i])})
		dst[len(dst)-1].Value.Index = v.Index + start
	}
}

func parseValue(json string) gjson.Result {
	if len(json) > 1 && json[0] == '"' && strings.IndexByte(json, '\\') < 0 {
		return gjson.Result{Type: gjson.String, Raw: json, Str: json[1 : len(json)-1]}
	}
	return gjson.Parse(json)
}

// valueEnd returns the index after the value that starts at i.
func valueEnd(json string, i int) int {
	for depth := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			if i = closingQuote(json, i); depth == 0 {
				return min(i+1, len(json))
			}
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}' || c <= ' '):
			return i
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(json)
}

// closingQuote returns the end of the string that opens at i.
func closingQuote(json string, i int) int {
	for {
		n := strings.IndexByte(json[i+1:], '"')
		if n < 0 {
			return len(json)
		}
		i += n + 1
		escapes := 0
		for json[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}

// Scan calls number with the spelling of each number in json, and returns how
// deeply its objects and arrays nest. It takes one pass at any depth, and is safe
// on any bytes.
func Scan(json []byte, number func([]byte)) (deepest int) {
	for i, depth := 0, 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			i = closingQuote(text(json), i)
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		case c == '-' || '0' <= c && c <= '9':
			start := i
			for i+1 < len(json) && inNumber(json[i+1]) {
				i++
			}
			number(json[start : i+1])
		}
	}
	return deepest
}

func inNumber(c byte) bool {
	return '0' <= c && c <= '9' || c == '.' || c == 'e' || c == 'E' || c == '-' || c == '+'
}
