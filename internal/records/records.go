// Package records streams a file of JSON, CSV or TSV as plain JSON objects, in
// bounded memory. docs/import.md describes the formats and their rules.
package records

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/rawjson"
)

// Options says how to read a file. The zero value suits most.
type Options struct {
	// Columns names the columns of a table. By default its first row does.
	Columns []string
	// Split turns a column's cells into arrays: it maps a name to a separator.
	Split map[string]string
	// Text lists columns that stay text even if they hold only numbers.
	Text []string
	// Decimal is a table's decimal mark, "." or ",". By default its cells show which.
	Decimal string
	// Totals says what becomes of the rows that add up other rows.
	Totals Totals
	// Encoding is a label such as "windows-1252". The default is UTF-8. A byte
	// order mark overrides either.
	Encoding string
	// OnNote, if set, hears of each decision that the user might not expect,
	// such as a skipped title row. Line 0 stands for the whole file.
	OnNote func(line int, note string)
	// OnColumns, if set, hears the names of a table's columns. Split and Text may
	// then name columns that the table lacks, which is the caller's to check.
	OnColumns func(names []string)
}

// Validate reports options that could not suit any file.
func (o *Options) Validate() error {
	if _, err := decoder(o.Encoding); err != nil {
		return err
	}
	if o.Decimal != "" && !slices.Contains(decimalMarks[:], o.Decimal) {
		return fmt.Errorf("--decimal takes a point or a comma, not %q", o.Decimal)
	}
	if !slices.Contains([]Totals{GuessTotals, AskTotals, SkipTotals, KeepTotals}, o.Totals) {
		return fmt.Errorf("--totals takes skip or keep, not %q", o.Totals)
	}
	for name, separator := range o.Split {
		if separator == "" {
			return fmt.Errorf("--split %s= names no separator", name)
		}
	}
	if err := checkNames(o.Columns); err != nil {
		return fmt.Errorf("--columns: %w", err)
	}
	return nil
}

// CheckColumns reports a column that Text or Split names, and a table lacks.
func (o *Options) CheckColumns(names []string) error {
	for _, name := range slices.Concat(o.Text, slices.Sorted(maps.Keys(o.Split))) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("--text or --split names the column %q, but the columns are %q", name, names)
		}
	}
	return nil
}

// A Record is one object of a file.
type Record struct {
	// JSON is a compact, valid object, which the caller may keep and modify.
	// Its numbers are spelled as in the file.
	JSON []byte
	// Line is where the record begins, counted from 1.
	Line int
	// Offset is how much of the file had been read, for showing progress.
	Offset int64
}

// An Error says where in a file something could not be read.
type Error struct {
	File string
	Line int // 0 if the fault is the whole file's.
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// ErrNoDocument marks a row of an _all_docs dump that stands for a deleted or
// missing document. Nothing is wrong with the file.
var ErrNoDocument = errors.New("the row holds no document")

var (
	errTooLarge = fmt.Errorf("the record is larger than the limit of %d bytes, or %d with white space and attachments", readside.MaxDocumentSize, maxSpan)
	errTooDeep  = fmt.Errorf("the record is nested deeper than the limit of %d levels", readside.MaxDepth)
	errNotUTF8  = errors.New("the text is not UTF-8: save the file as UTF-8, or name its encoding, as in --encoding windows-1252")
)

// Read streams the records in src. The name labels errors, and its extension
// gives the format; without a known one the content does. opts may be nil.
//
// Every error is an [*Error]. The sequence goes on after a bad record wherever
// the start of the next is certain, and otherwise ends with an error that says
// so. The sequence can be ranged over once.
//
// A table is read twice or more, because a column's kind depends on all of its cells.
// If src cannot seek, it is copied to a temporary file for that.
func Read(ctx context.Context, name string, src io.Reader, opts *Options) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		f := file{name: name, yield: yield}
		if opts != nil {
			f.opts = *opts
		}
		err := f.read(ctx, src)
		if located, ok := errors.AsType[*Error](err); ok {
			f.fail(located.Line, located.Err)
		} else if err != nil {
			f.fail(0, err)
		}
		if !f.found {
			f.note(0, "the file holds no records")
		}
	}
}

// A file is one call of Read: what the readers of all formats share.
type file struct {
	name    string
	opts    Options
	in      *input
	yield   func(Record, error) bool
	found   bool // Something has been yielded.
	stopped bool // The caller wants no more, or there is no safe way on.
}

func (f *file) read(ctx context.Context, src io.Reader) (err error) {
	if err = f.opts.Validate(); err != nil {
		return err
	}
	if f.in, err = newInput(ctx, src, f.opts.Encoding); err != nil {
		return err
	}
	defer f.in.Close()
	if err := refuseBinary(f.in.peek(4)); err != nil {
		return err
	}
	if f.isJSON() {
		if len(f.opts.Columns)+len(f.opts.Split)+len(f.opts.Text)+len(f.opts.Decimal) > 0 && f.opts.OnColumns == nil {
			f.note(0, "the file is JSON, so --columns, --decimal, --split and --text do not apply to it")
		}
		readJSON(f)
	} else if err := readTable(f); err != nil {
		return err
	}
	return f.in.failure()
}

func refuseBinary(head []byte) error {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return errors.New("the file is compressed: pipe it through gunzip and read standard input, as -")
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return errors.New("the file is a zip archive or a workbook: unpack it, or save the sheet as CSV")
	case bytes.IndexByte(head, 0) >= 0:
		return errors.New("the file is not UTF-8 text: export it as JSON or CSV, or name its encoding, as in --encoding utf-16le")
	}
	return nil
}

func (f *file) extension() string { return strings.ToLower(filepath.Ext(f.name)) }

func (f *file) isJSON() bool {
	switch f.extension() {
	case ".json", ".jsonl", ".ndjson":
		return true
	case ".csv", ".tsv", ".tab":
		return f.startsWith(1, `{"`, `[{"`)
	}
	// The second line counts too, so that a stray first one is a bad record
	// and not the header of a table.
	return f.startsWith(2, "{", "[")
}

// startsWith reports whether one of the first n lines that are not blank
// begins with one of the prefixes.
func (f *file) startsWith(n int, prefixes ...string) bool {
	for off := 0; n > 0 && off < sampleSize; {
		line := f.in.lineAt(off, sampleSize)
		if len(line) == 0 {
			break
		}
		off += len(line)
		if line = bytes.TrimSpace(line); len(line) > 0 {
			n--
		}
		for _, prefix := range prefixes {
			if bytes.HasPrefix(line, []byte(prefix)) {
				return true
			}
		}
	}
	return false
}

func (f *file) emit(line int, object []byte) {
	f.found = true
	if tooLarge(object) {
		f.fail(line, errTooLarge)
		return
	}
	f.stopped = f.stopped || !f.yield(Record{JSON: object, Line: line, Offset: f.in.offset}, nil)
}

// tooLarge leaves out _id, _rev and _attachments as a store does, so that the
// largest document it holds can be read back.
func tooLarge(object []byte) bool {
	return len(object) > readside.MaxDocumentSize &&
		len(rawjson.Members(object).Without("_id", "_rev", "_attachments").AppendJSON(nil)) > readside.MaxDocumentSize
}

// fail reports a fault. Input that was cut short by a failed read looks like
// many other faults, so in that case it reports the failed read and stops.
func (f *file) fail(line int, err error) {
	f.found = true
	cause := f.in.failure()
	if cause != nil {
		err = cause
	}
	f.stopped = f.stopped || !f.yield(Record{}, &Error{File: f.name, Line: line, Err: err}) || cause != nil
}

// abandon reports a fault after which the start of the next record is unknown.
func (f *file) abandon(line int, err error) {
	f.fail(line, fmt.Errorf("%w; the rest of the file was not read", err))
	f.stopped = true
}

func (f *file) note(line int, format string, args ...any) {
	if f.opts.OnNote != nil {
		f.opts.OnNote(line, fmt.Sprintf(format, args...))
	}
}
