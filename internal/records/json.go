package records

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/extjson"
)

// A place is what surrounds a record.
type place int

const (
	atTop place = iota
	inList
	inRows // The record is the doc member of a row of an _all_docs dump.
)

var (
	errTruncated = errors.New("the file ends in the middle of this record: it is cut short, or a bracket is never closed")
	errOpenList  = errors.New("the file ends before its list of records is closed: it may be cut short")
)

type jsonReader struct {
	*file
	indent int // What precedes the next value on its line, or -1 if another value does.
}

// readJSON reads any number of objects, arrays of objects and wrappers.
func readJSON(f *file) {
	r := jsonReader{file: f}
	// Once a bare record has been seen the file is a stream of them, and a
	// later one that looks like a container is a record as well.
	bare := false
	for c, ok := r.next(); ok; c, ok = r.next() {
		switch {
		case bare:
			r.record(atTop)
		case c == '[':
			r.list(inList)
		case c == '{' && r.wrapper():
		default:
			bare = c == '{'
			r.record(atTop)
		}
	}
}

// next moves to the next value or closing bracket and returns its first byte.
// Commas count as white space: between records, one too many or too few
// changes no meaning.
func (r *jsonReader) next() (c byte, ok bool) {
	for !r.stopped && len(r.in.peek(1)) > 0 {
		switch c = r.in.ahead()[0]; c {
		case '\n':
			r.indent = 0
		case ' ', '\t', ',':
			if r.indent >= 0 {
				r.indent++
			}
		default:
			return c, true
		}
		r.in.advance(1)
	}
	return 0, false
}

func (r *jsonReader) pass(n int) {
	r.in.advance(n)
	r.indent = -1
}

// list reads the array that is ahead.
func (r *jsonReader) list(at place) {
	r.pass(1)
	for c, ok := r.next(); ok; c, ok = r.next() {
		if c == ']' {
			r.pass(1)
			return
		}
		r.record(at)
	}
	r.fail(r.in.line, errOpenList)
	r.stopped = true
}

// record reads the value that is ahead.
func (r *jsonReader) record(at place) {
	var f framer
	line := r.in.line
	n, v := f.measure(r.in)
	if v == whole && at == atTop && !r.endsCleanly(n) {
		v = broken
	}
	if at == inRows {
		f.deepest--
	}
	switch {
	case v == whole && f.deepest > readside.MaxDepth:
		r.fail(line, errTooDeep)
		r.pass(n)
	case v == whole:
		r.object(line, r.in.ahead()[:n], at)
		r.pass(n)
	case n > maxSpan:
		r.oversized(&f, n, at)
	case f.deepest > readside.MaxDepth:
		r.resume(errTooDeep, at)
	case v == unfinished && f.depth > 0 && !r.recordFollows(n):
		r.fail(line, errTruncated)
		r.stopped = true
	default:
		// The parser needs to see the byte that the framer stopped at.
		r.resume(diagnose(r.in.peek(n+len(r.in.lineAt(n, 40))), line), at)
	}
}

// endsCleanly reports whether nothing but another object follows the first n
// bytes on their line. Otherwise a stray bracket may have ended the record
// early, and to load that part would lose the rest.
func (r *jsonReader) endsCleanly(n int) bool {
	for ; n <= maxSpan; n++ {
		text := r.in.peek(n + 1)
		if len(text) == n {
			break
		}
		if c := text[n]; c != ' ' && c != '\t' && c != ',' {
			return c == '\n' || c == '{'
		}
	}
	return true
}

// recordFollows reports whether a later line in the first n bytes begins an
// object at the indentation of the current one.
func (r *jsonReader) recordFollows(n int) bool {
	return r.indent >= 0 && bytes.Contains(r.in.ahead()[:n], []byte("\n"+strings.Repeat(" ", r.indent)+"{"))
}

// object yields the record in text, whose brackets and quotes are known to match.
func (r *jsonReader) object(line int, text []byte, at place) {
	object, err := jsontext.AppendFormat(make([]byte, 0, len(text)), text)
	if err != nil || object[0] != '{' {
		r.fail(line, diagnose(text, line))
		return
	}
	if at == inRows {
		if object, err = rowDocument(object); errors.Is(err, errNoDocs) {
			r.abandon(line, err)
			return
		} else if err != nil {
			r.fail(line, err)
			return
		}
	}
	// A revision marks a document that comes out of a store, not MongoDB.
	// Whatever it holds must go back as it was.
	if plain := extjson.Plain(object); !bytes.Equal(plain, object) && !gjson.GetBytes(object, "_rev").Exists() {
		object = plain
	}
	r.emit(line, object)
}

// oversized refuses a record that is still unfinished after n bytes, and then
// looks for its end.
func (r *jsonReader) oversized(f *framer, n int, at place) {
	line := r.in.line
	r.fail(line, errTooLarge)
	r.pass(n)
	if r.stopped {
		return
	}
	oneLine := at == atTop && r.in.line == line
	switch v := f.discard(r.in, oneLine); {
	case v == unfinished:
		r.stopped = true
	case v == broken && !oneLine:
		r.abandon(r.in.line, fmt.Errorf("a bracket or quote in the record on line %d is not closed", line))
	case v == broken:
		if r.in.line == line {
			r.in.skipLine()
		}
		r.indent = 0
	}
}

// resume reports the broken record that is ahead, and goes by the layout to
// find the next: the first later line that is indented no further. It gives up
// where the layout cannot tell a record from an object inside of one.
func (r *jsonReader) resume(cause error, at place) {
	line, indent := r.in.line, r.indent
	if indent < 0 && at != atTop {
		r.abandon(line, cause)
		return
	}
	indent = max(indent, 0)
	spread := string(bytes.TrimSpace(r.in.lineAt(0, readSize))) == "{"
	for {
		last := r.in.line
		r.in.skipLine()
		r.indent = 0
		c, ok := r.next()
		switch {
		case ok && r.indent > indent:
			continue
		case ok && spread && r.indent == indent && c == '"':
			r.abandon(line, cause)
			return
		case ok && r.indent == indent && c == '}':
			last = r.in.line
			r.pass(1)
		}
		if last > line {
			cause = fmt.Errorf("%w; lines %d to %d were skipped", cause, line, last)
		}
		r.fail(line, cause)
		return
	}
}
