package records

import (
	"bytes"
	"errors"
	"fmt"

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
	n, v := f.measure(r.in, maxSpan)
	if v == whole && at == atTop && !r.endsCleanly(n) {
		v = broken
	}
	switch {
	case f.hopeless():
		r.refuse(errTooDeep, &f, n, at)
	case v == whole && f.deepest > readside.MaxDepth && at != inRows:
		r.fail(line, errTooDeep)
		r.pass(n)
	case v == whole:
		r.object(line, r.in.ahead()[:n], at)
		r.pass(n)
	case n > maxSpan:
		r.refuse(errTooLarge, &f, n, at)
	case v == unfinished && f.depth == 0: // A stray word ends the file.
		r.resume(diagnose(r.in.ahead(), line), at, broken)
	default:
		// The parser needs to see the byte that the framer stopped at.
		r.resume(diagnose(r.in.peek(n+len(r.in.lineAt(n, 40))), line), at, v)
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

// refuse reports a record whose first n bytes are past a limit, and only then
// looks for its end.
func (r *jsonReader) refuse(limit error, f *framer, n int, at place) {
	line := r.in.line
	r.fail(line, limit)
	r.pass(n)
	if r.stopped {
		return
	}
	oneLine := at == atTop && r.in.line == line
	switch v := f.discard(r.in, oneLine); {
	case v == whole:
	case !oneLine:
		r.abandon(line, errors.New("a bracket or quote in that record is not closed"))
	default:
		if r.in.line == line {
			r.in.skipLine()
		}
		r.indent = 0
	}
}

// resume reports the broken record that is ahead, and moves to the next. A
// record that was unfinished, with none after it, is the end of a cut file.
func (r *jsonReader) resume(cause error, at place, v verdict) {
	line := r.in.line
	last, safe := r.skipByLayout(at)
	if _, more := r.next(); v == unfinished && (!safe || !more) {
		r.fail(line, errTruncated)
		r.stopped = true
		return
	}
	switch {
	case !safe:
		r.abandon(line, cause)
	case last > line:
		r.fail(line, fmt.Errorf("%w; lines %d to %d were skipped", cause, line, last))
	default:
		r.fail(line, cause)
	}
}

// skipByLayout moves to the first later line that is indented no further than
// the record ahead, and returns the last line it skipped. It gives up where the
// layout cannot tell a record from an object inside of one.
func (r *jsonReader) skipByLayout(at place) (last int, safe bool) {
	if r.indent < 0 && at != atTop {
		return 0, false
	}
	indent := max(r.indent, 0)
	spread := string(bytes.TrimSpace(r.in.lineAt(0, readSize))) == "{"
	for {
		last = r.in.line
		r.in.skipLine()
		r.indent = 0
		switch c, ok := r.next(); {
		case !ok || r.indent < indent:
			return last, true
		case r.indent > indent:
		case c == '}':
			r.pass(1)
			return r.in.line, true
		default:
			return last, !spread || c != '"'
		}
	}
}
