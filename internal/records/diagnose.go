package records

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"
)

var (
	shellCall  = regexp.MustCompile(`^(new )?(ObjectId|ISODate|Date|Number[A-Z][a-z]+|Long|Int32|Double|Decimal128|BinData|Binary|UUID|Timestamp|DBRef|M..Key)\b`)
	notFinite  = regexp.MustCompile(`^[+-]?(NaN|Infinity)`)
	strayComma = regexp.MustCompile(`^,\s*[]}]`)

	errFence = errors.New("a Markdown code fence is not data: remove it")
)

func isFence[T string | []byte](text T) bool { return len(text) >= 3 && string(text[:3]) == "```" }

// diagnose says why text, which begins on the given line, is not a record.
func diagnose(text []byte, line int) error {
	switch {
	case isFence(text):
		return errFence
	case bytes.HasPrefix(text, []byte("//")), bytes.HasPrefix(text, []byte("/*")), bytes.HasPrefix(text, []byte("#")):
		return errors.New("JSON has no comments: remove this one")
	case text[0] != '{':
		first, _, _ := bytes.Cut(text[:min(len(text), 200)], []byte("\n"))
		return fmt.Errorf("a record must be a JSON object, but this is %.40q", first)
	}
	_, err := jsontext.AppendFormat(nil, text)
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("invalid JSON: a bracket or quote is not closed")
	}
	before, rest := text[:syntax.ByteOffset], text[syntax.ByteOffset:]
	where := ""
	if n := bytes.Count(before, []byte("\n")); n > 0 {
		where = fmt.Sprintf(" on line %d", line+n)
	}
	// The parser objects to a word at its first wrong letter, not its first.
	word := text[len(bytes.TrimRight(before, "-abcdefghijklmnopqrstuvwxyz")):]
	switch c, size := utf8.DecodeRune(rest); {
	case c == utf8.RuneError && size == 1:
		return errNotUTF8
	case shellCall.Match(word):
		return fmt.Errorf("%s%s is the MongoDB shell's syntax, not JSON: export with mongoexport or EJSON.stringify", shellCall.Find(word), where)
	case notFinite.Match(word):
		return fmt.Errorf("%s%s is not a JSON number: write null, or put it in quotes", notFinite.Find(word), where)
	case (c == '}' || c == ']') && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")), strayComma.Match(rest):
		return fmt.Errorf("invalid JSON%s: remove the comma before the closing bracket", where)
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("the field %q%s appears twice in one object: remove one", syntax.JSONPointer.LastToken(), where)
	}
	return fmt.Errorf("invalid JSON%s: %w", where, syntax.Err)
}
