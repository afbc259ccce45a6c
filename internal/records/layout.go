package records

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/readside/readside"
)

const (
	sampleRows   = 200
	maxTitleRows = 20
)

// A layout is what the start of a table says about the rest.
type layout struct {
	separator rune
	names     []string // A blank one is a column that must stay empty.
	headLine  int      // The line of the header, or 0 if there is none.
	dataLine  int      // Rows that begin before this line are not data.
}

var sepLine = regexp.MustCompile(`^"?(?i:sep)=([^"\n\x00\x{FFFD}])"?[,;\t]*\n`)

// findLayout looks at the start of the table without moving on.
func (f *file) findLayout() (layout, error) {
	text := f.in.peek(sampleSize)
	if len(text) == sampleSize { // Finish the last line, which may be the header.
		text = f.in.peek(sampleSize + len(f.in.lineAt(sampleSize, readside.MaxDocumentSize)))
	}
	l := layout{names: f.opts.Columns, dataLine: 1}
	var rows []row
	if m := sepLine.FindSubmatch(text); m != nil {
		l.separator, _ = utf8.DecodeRune(m[1])
		l.dataLine = 2
		rows = sample(text[len(m[0]):], l.dataLine, l.separator)
	} else {
		l.separator, rows = f.findSeparator(text)
	}
	first := slices.IndexFunc(rows, func(r row) bool { return r.extent() > 0 || r.err != nil })
	if first < 0 {
		return l, nil
	}
	rows = rows[first:]

	if len(l.names) > 0 {
		if slices.Equal(rows[0].cells[:rows[0].extent()], l.names) {
			l.dataLine = rows[0].line + 1
		}
		return l, nil
	}
	titles := titleRows(rows)
	head := rows[titles]
	for _, r := range rows[:titles+1] {
		if r.extent() > 0 && isFence(r.cells[0]) {
			return l, &Error{Line: r.line, Err: errFence}
		}
	}
	if len(rows) > titles+1 && isGroupRow(head, rows[titles+1]) {
		return l, &Error{Line: head.line, Err: errors.New("the header has gaps that the next row fills, so it seems to take two rows: keep one row, with a name for each column")}
	}
	if titles > 0 {
		f.note(rows[0].line, "skipped as a title: the header is taken to be line %d", head.line)
	}
	l.headLine, l.dataLine = head.line, head.line+1
	var err error
	l.names, err = f.header(head)
	return l, err
}

// sample reads the first rows of text, which begins on the given line.
func sample(text []byte, line int, separator rune) []row {
	reader := newRowReader(&input{buf: text, line: line, err: io.EOF}, separator)
	var rows []row
	for filled := 0; filled < sampleRows; {
		r, ok := reader.next()
		if !ok {
			break
		}
		if r.extent() > 0 || r.err != nil {
			filled++
		} else if len(rows) > 0 && rows[len(rows)-1].extent() == 0 {
			continue // One blank row says as much as many.
		}
		r.cells = slices.Clone(r.cells)
		rows = append(rows, r)
	}
	return rows
}

// findSeparator picks the separator under which the most rows agree on their
// number of cells. One that does not divide the header is out of the running,
// which keeps decimal commas and lists inside of cells from winning.
func (f *file) findSeparator(text []byte) (best rune, bestRows []row) {
	candidates := ",;\t|"
	if ext := f.extension(); ext == ".tsv" || ext == ".tab" {
		candidates = "\t,;|"
	}
	bestScore := -1
	for _, separator := range candidates {
		if bestScore >= 0 && !bytes.ContainsRune(text, separator) {
			continue
		}
		rows := sample(text, 1, separator)
		// With a tie a tab wins, being the least likely to stand in a cell.
		if score := agreement(rows); score > bestScore || score == bestScore && score > 0 && separator == '\t' {
			best, bestRows, bestScore = separator, rows, score
		}
	}
	return best, bestRows
}

// agreement counts the rows that are divided, twice if exactly like the header.
func agreement(rows []row) (score int) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.err != nil && r.cells == nil })
	first := slices.IndexFunc(rows, func(r row) bool { return r.extent() > 0 })
	if first < 0 {
		return 0
	}
	rows = rows[first:]
	rows = rows[titleRows(rows):]
	if len(rows[0].cells) < 2 {
		return 0
	}
	for _, r := range rows {
		if len(r.cells) == len(rows[0].cells) {
			score++
		}
		if len(r.cells) > 1 {
			score++
		}
	}
	return score
}

// titleRows returns how many rows stand above the header. They must all be
// narrower than it, and either be set off by a blank row or be lone cells above
// what is plainly a table. rows begins with a row that is not blank.
func titleRows(rows []row) int {
	widest := 0
	for i, r := range rows[:min(len(rows), maxTitleRows)] {
		extent := r.extent()
		if i > 0 && extent > widest && !slices.ContainsFunc(r.cells, looksNumeric) {
			padded := len(rows[0].cells) >= extent
			if rows[i-1].extent() == 0 || widest == 1 && (padded || extent >= 3 && isRectangle(rows[i:])) {
				return i
			}
		}
		widest = max(widest, extent)
	}
	return 0
}

// isRectangle reports whether several rows all have the same number of cells.
func isRectangle(rows []row) bool {
	return len(rows) > 1 && !slices.ContainsFunc(rows, func(r row) bool { return r.extent() > 0 && len(r.cells) != len(rows[0].cells) })
}

// isGroupRow reports whether r names groups of the columns that next names.
func isGroupRow(r, next row) bool {
	n := next.extent()
	return n > 1 && len(r.cells) >= n && slices.Contains(r.cells[1:n], "") &&
		!slices.Contains(next.cells[:n], "") && !slices.ContainsFunc(next.cells, looksNumeric)
}

// header returns the column names in r.
func (f *file) header(r row) ([]string, error) {
	if r.err != nil {
		return nil, &Error{Line: r.line, Err: fmt.Errorf("the header cannot be read: %w", r.err)}
	}
	names := r.cells[:r.extent()]
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	var err error
	switch named := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" }); {
	case !slices.ContainsFunc(named, func(name string) bool { return !looksNumeric(name) }):
		err = errors.New("the first row holds only numbers, so it is not a header: name the columns with --columns")
	default:
		if err = checkNames(named); err != nil {
			err = fmt.Errorf("in the header, %w: rename one, or name the columns with --columns if this row is data", err)
		}
	}
	if err != nil {
		return nil, &Error{Line: r.line, Err: err}
	}
	return names, nil
}

func checkNames(names []string) error {
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		switch {
		case name == "":
			return fmt.Errorf("column %d has no name", i+1)
		case seen[name]:
			return fmt.Errorf("two columns are named %q", name)
		}
		seen[name] = true
	}
	return nil
}
