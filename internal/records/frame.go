package records

import "github.com/readside/readside"

// maxSpan is the most text that one record may take up in a file. It leaves room
// for white space and inline attachments beside the largest document.
const maxSpan = 8 * readside.MaxDocumentSize

// A verdict is what a framer made of its text.
type verdict int

const (
	unfinished verdict = iota // The value goes on past the text.
	whole                     // Its brackets and quotes match. It may yet be invalid.
	broken                    // They do not, so where it ends is unknown.
)

// A framer finds the end of one JSON value, in text that arrives in pieces.
//
// It leaves validation to a parser, which cannot do this job: a parser stops
// at the first fault, and the reader must get past a bad record. The framer
// checks just enough to notice the next record's start inside an unclosed one.
type framer struct {
	open     [readside.MaxDepth + 1]byte // The unclosed brackets, as far as they fit.
	depth    int
	deepest  int
	last     byte // The last byte that was neither white space nor in a string.
	inString bool
	escaped  bool
}

// feed continues with text, and returns how much of it belongs to the value.
// It pauses where the value becomes hopeless.
func (f *framer) feed(text []byte) (int, verdict) {
	for i := 0; i < len(text); i++ {
		if f.inString {
			if i += f.stringLength(text[i:]); i == len(text) {
				break
			}
			if text[i] == '\n' {
				return i, broken
			}
			if f.inString = false; f.depth == 0 {
				return i + 1, whole
			}
			continue
		}
		c := text[i]
		if f.depth == 0 && f.last != 0 && (c == ',' || c == ']' || c == '\n') {
			return i, whole // A number, a literal or a stray word.
		}
		switch c {
		case ' ', '\t', '\n':
			continue
		case '"':
			f.inString = true
		case '{', '[':
			hopeless := f.hopeless()
			if !f.push(c) {
				return i, broken
			}
			if f.hopeless() != hopeless {
				f.last = c
				return i + 1, unfinished
			}
		case '}', ']':
			if !f.inside(c - '}' + '{') { // Both pairs are equally far apart in ASCII.
				return i, broken
			}
			if f.depth--; f.depth == 0 {
				return i + 1, whole
			}
		}
		f.last = max(c, 1) // Zero stands for the value's start, not for a NUL.
	}
	return len(text), unfinished
}

// stringLength returns the index of the quote or line end that stops the
// current string, or the length of text.
func (f *framer) stringLength(text []byte) int {
	escaped := f.escaped
	for i, c := range text {
		if c == '\n' || c == '"' && !escaped {
			f.escaped = false
			return i
		}
		escaped = c == '\\' && !escaped
	}
	f.escaped = escaped
	return len(text)
}

// push opens a bracket, and reports whether a value may begin here.
func (f *framer) push(bracket byte) bool {
	allowed := f.last == 0 || f.last == ':' || f.last == '[' || f.last == ',' && f.inside('[')
	if f.depth < len(f.open) {
		f.open[f.depth] = bracket
	}
	f.depth++
	f.deepest = max(f.deepest, f.depth)
	return allowed
}

// hopeless reports whether the value is too deep even for a row of a dump.
func (f *framer) hopeless() bool { return f.deepest > len(f.open) }

// inside reports whether bracket can be the innermost open one.
func (f *framer) inside(bracket byte) bool {
	return f.depth > len(f.open) || f.depth > 0 && f.open[f.depth-1] == bracket
}

// measure feeds f the text ahead, without moving on, and returns the value's
// length. An unfinished value is hopeless, longer than most, or cut off by
// the file's end.
func (f *framer) measure(in *input, most int) (n int, v verdict) {
	for v == unfinished && n <= most && !f.hopeless() && len(in.peek(n+1)) > n {
		text := in.ahead()
		var fed int
		fed, v = f.feed(text[n:min(len(text), most+1)])
		n += fed
	}
	return n, v
}

// discard moves past the rest of the value without holding on to it. With
// oneLine, a value that outlasts its line is broken.
func (f *framer) discard(in *input, oneLine bool) (v verdict) {
	for line := in.line; v == unfinished && len(in.peek(1)) > 0; {
		var n int
		n, v = f.feed(in.lineAt(0, readSize))
		if in.advance(n); oneLine && in.line > line {
			return broken
		}
	}
	return v
}
