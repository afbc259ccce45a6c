package records

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/readside/readside"
)

var errQuote = errors.New(`a quote is not closed, or stands inside a quoted cell: close it, or double it ("")`)

// A row is one row of a table.
type row struct {
	// cells is valid until the next row is read. Cells are trimmed unless they
	// were quoted, and one that holds only white space is empty.
	cells []string
	line  int
	ended bool // Whether a line end follows.
	err   error
}

// extent is the number of cells up to and including the last filled one.
func (r row) extent() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// A rowReader reads rows with encoding/csv, but hands it one line at a time.
// That bounds a row's size, and lets the lines that an unclosed quote took in
// be read again as the rows that they are.
type rowReader struct {
	in    *input
	csv   *csv.Reader
	width int // If set, the most cells that a row may fill.

	fed     int   // How much of the current row the parser has been given.
	pending int   // How much of the current line it has not.
	starts  []int // Where each of the row's lines begins.
}

func newRowReader(in *input, separator rune) *rowReader {
	r := &rowReader{in: in}
	r.csv = csv.NewReader(readerFunc(r.feed))
	r.csv.Comma = separator
	r.csv.FieldsPerRecord = -1
	r.csv.ReuseRecord = true
	r.csv.TrimLeadingSpace = separator != '\t' // A tab is white space too.
	return r
}

func (r *rowReader) feed(p []byte) (int, error) {
	if r.pending == 0 {
		r.starts = append(r.starts, r.fed)
		r.pending = len(r.in.lineAt(r.fed, readside.MaxDocumentSize+1))
		if r.pending == 0 {
			return 0, io.EOF
		}
	}
	if r.fed+r.pending > readside.MaxDocumentSize {
		return 0, errTooLarge
	}
	n := copy(p, r.in.ahead()[r.fed:r.fed+r.pending])
	r.fed += n
	r.pending -= n
	return n, nil
}

// next returns the next row, which may be blank or bad, or false at the end.
func (r *rowReader) next() (row, bool) {
	out := row{line: r.in.line}
	switch head := r.in.peek(1); {
	case len(head) == 0:
		return out, false
	case head[0] == '\n': // The parser would skip it unannounced.
		r.in.advance(1)
		return out, true
	}
	r.fed, r.pending, r.starts = 0, 0, r.starts[:0]
	out.cells, out.err = r.csv.Read()
	text := r.in.ahead()[:r.fed]
	switch {
	case out.err == nil:
		r.trim(out.cells, text)
		if r.width > 0 && out.extent() > r.width && bytes.Count(text, []byte("\n")) > 1 {
			out.err = errQuote
		}
	case errors.Is(out.err, errTooLarge) && r.fed == 0:
		out.err = errTooLarge
	case errors.Is(out.err, errTooLarge):
		out.err = fmt.Errorf("%w, or a quote is not closed", errTooLarge)
	default:
		text = r.in.lineAt(0, r.fed)
		out.cells, out.err = r.splitLiterally(text)
	}
	if out.err != nil {
		r.in.skipLine()
		return row{line: out.line, err: out.err}, true
	}
	if !utf8.Valid(text) {
		out.err = errNotUTF8
	}
	out.ended = text[len(text)-1] == '\n'
	r.in.advance(len(text))
	return out, true
}

// trim trims the cells that the parser just read from text.
func (r *rowReader) trim(cells []string, text []byte) {
	for i, cell := range cells {
		trimmed := strings.TrimSpace(cell)
		if trimmed != "" && trimmed != cell {
			first, _ := r.csv.FieldPos(0)
			line, column := r.csv.FieldPos(i)
			if text[r.starts[line-first]+column-1] == '"' {
				continue
			}
		}
		cells[i] = trimmed
	}
}

// splitLiterally reads a line whose quotes are not CSV's as one in which they
// are ordinary characters, where that is the only reading: no cell begins with
// one (5" nail), or the separator is a tab, as most such files have no quoting.
func (r *rowReader) splitLiterally(line []byte) ([]string, error) {
	cells := strings.Split(string(line), string(r.csv.Comma))
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	unclosed := func(cell string) bool {
		return strings.HasPrefix(cell, `"`) && (r.csv.Comma != '\t' || strings.Count(cell, `"`)%2 == 1)
	}
	if slices.ContainsFunc(cells, unclosed) {
		return nil, errQuote
	}
	return cells, nil
}
