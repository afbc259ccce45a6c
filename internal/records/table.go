package records

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/readside/readside/internal/rawjson"
)

// indexColumn names a first column whose header is blank, as data frames write
// their index.
const indexColumn = "column1"

type table struct {
	*file
	layout
	columns []column
	totals  []int // The lines of the rows of totals, ascending.
}

// readTable reads CSV or TSV. It returns the faults that rule out every row.
func readTable(f *file) (err error) {
	t := table{file: f}
	if err := f.in.makeRewindable(); err != nil {
		return err
	}
	if t.layout, err = f.findLayout(); err != nil || len(t.names) == 0 {
		return err
	}
	if err := t.declareColumns(); err != nil {
		return err
	}
	if err := t.survey(); err != nil {
		return err
	}
	if err := f.in.rewind(); err != nil {
		return err
	}
	var buf []byte
	for r := range t.rows() {
		switch {
		case r.err != nil:
			f.fail(r.line, r.err)
		case t.isTotal(r):
			f.note(r.line, "%s", t.skipNote(r))
		default:
			buf = t.appendRow(buf[:0], r)
			f.emit(r.line, bytes.Clone(buf))
		}
		if f.stopped {
			break
		}
	}
	return nil
}

func (t *table) declareColumns() error {
	names := slices.Clone(t.names)
	if names[0] == "" && !slices.Contains(names, indexColumn) {
		names[0] = indexColumn
	}
	if t.opts.OnColumns != nil {
		t.opts.OnColumns(names)
	} else if err := t.opts.CheckColumns(names); err != nil {
		return err
	}
	t.columns = make([]column, len(names))
	for i, name := range names {
		t.columns[i] = column{
			name:      name,
			member:    append(rawjson.AppendString(nil, name), ':'),
			separator: t.opts.Split[name],
			text:      name == "_id" || slices.Contains(t.opts.Text, name),
		}
	}
	return nil
}

// survey learns the columns and finds the totals, which have no say in them.
func (t *table) survey() error {
	unseen := slices.Clone(t.columns)
	suspects := t.observe()
	if err := t.in.failure(); err != nil {
		return err
	}
	if suspects && t.opts.Totals != KeepTotals {
		if err := t.findTotals(); err != nil {
			return err
		}
	}
	if len(t.totals) > 0 {
		if err := t.in.rewind(); err != nil {
			return err
		}
		t.columns = unseen
		t.observe()
	}
	usual, known := t.usualNotation()
	for i := range t.columns {
		c := &t.columns[i]
		switch at, note := t.settle(c, usual, known); {
		case c.values == 0:
		case c.name == "":
			return &Error{Line: t.headLine, Err: fmt.Errorf(
				"column %d has no name, but line %d fills it: name it, or remove this row if the header is the next", i+1, c.first.line)}
		case c.name != t.names[i]:
			t.note(t.headLine, "the first column has no name, so it is called %q", c.name)
		case note != "":
			t.note(at.line, "the column %q %s", c.name, note)
		case t.headLine > 0 && !c.text && looksNumeric(c.name) && i == slices.IndexFunc(t.names, looksNumeric):
			t.note(t.headLine, "the header names a column %q: if this row is data, name the columns with --columns", c.name)
		}
	}
	return nil
}

// observe shows the columns every record. Bad rows are left out, so that one of
// them cannot turn a column of numbers into text.
func (t *table) observe() (suspects bool) {
	sc := screen{make([]string, len(t.columns))}
	for r := range t.rows() {
		if r.err != nil || t.isTotal(r) {
			continue
		}
		_, as, ok := sc.inspect(r)
		suspects = suspects || ok
		sc.pass(r)
		for i := range t.columns {
			if c := &t.columns[i]; i < len(r.cells) && r.cells[i] != "" {
				if c.observe(r.cells[i], r.line); i == as.column {
					c.labels++
				}
			} else if as.word == "" {
				c.blanks++
			}
		}
	}
	return suspects
}

func (t *table) isTotal(r row) bool {
	_, found := slices.BinarySearch(t.totals, r.line)
	return found
}

// rows yields the rows of data that are not blank, from the start of the file.
// A good row has no more cells than there are columns.
func (t *table) rows() iter.Seq[row] {
	return func(yield func(row) bool) {
		reader := newRowReader(t.in, t.separator)
		width, ragged := len(t.columns), false
		reader.width = width
		for r, ok := reader.next(); ok; r, ok = reader.next() {
			extent := r.extent()
			if r.line < t.dataLine || extent == 0 && r.err == nil {
				continue
			}
			switch cells := len(r.cells); {
			case r.err != nil:
			case !r.ended && t.in.failure() != nil:
				return
			case extent > width:
				r.err = fmt.Errorf("the row has %d cells, but there are %d columns: quote any cell that holds %q", extent, width, t.separator)
			case cells == 1 && width >= 3:
				r.err = fmt.Errorf("the row has one cell, but there are %d columns: remove it if it is a note, or separate its cells with %q", width, t.separator)
			case cells < width && !r.ended && !ragged:
				r.err = errors.New("the file ends in the middle of this row: it is cut short, or the row lacks its last cells")
			default:
				ragged = ragged || cells < width
				r.cells = r.cells[:extent]
			}
			if !yield(r) {
				return
			}
		}
	}
}

func (t *table) appendRow(dst []byte, r row) []byte {
	dst = append(dst, '{')
	for i, cell := range r.cells {
		if cell != "" {
			dst = append(t.columns[i].appendCell(dst, cell), ',')
		}
	}
	return closeWith(dst, '}')
}
