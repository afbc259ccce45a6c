package propose

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/readside/readside/internal/importer"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/internal/records"
)

const (
	stdinFile       = "-"
	idField         = "_id"
	collectionField = "_type" // where an export from MongoDB has the type
	attachments     = "_attachments"

	maxTypes    = 64 // in one file
	faultsShown = 5  // for each file
)

// An input is a file, and what its import needs that others of its type may not.
type input struct {
	file    string
	docType string // unless the records name their own
	table   bool
	split   map[string]string
	text    []string
	strays  []string // top-level fields that the store would refuse, or take for the type
}

// A reading is one pass over a file.
type reading struct {
	input
	typeField string // in which the records may name their types
	kinds     []*kind
	untyped   *field // the records that name none
	stored    bool   // they have revisions, so a store has had them as they are
	overflow  bool   // there are more types than maxTypes
	lists     map[string]*listCounts

	records, faults int
}

// add studies one more file.
func (s *study) add(ctx context.Context, file string) error {
	r, err := s.read(ctx, file, s.opts.Split, true)
	if err != nil {
		return err
	}
	if found := r.listColumns(); len(found) > 0 {
		if info, err := os.Stat(file); file == stdinFile || err != nil || !info.Mode().IsRegular() {
			for _, name := range slices.Sorted(maps.Keys(found)) {
				s.note(file, 0, "a column seems to hold lists; if so, pass --split %s", shellWord(name+"="+found[name]))
			}
		} else {
			maps.Copy(found, s.opts.Split)
			s.census.keepOnly(s.roots())
			if r, err = s.read(ctx, file, found, false); err != nil {
				return err
			}
		}
	}
	if r.records > 0 {
		s.group(r)
	}
	s.census.keepOnly(s.roots())
	return nil
}

func (s *study) read(ctx context.Context, file string, split map[string]string, withNotes bool) (*reading, error) {
	name, src, size := "stdin", s.opts.Stdin, int64(0)
	if file != stdinFile {
		f, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		if info, err := f.Stat(); err == nil {
			size = info.Size()
		}
		name, src = file, f
	}
	r := &reading{file: file, untyped: s.census.newRoot(), lists: map[string]*listCounts{}}
	note := func(line int, text string) {
		if withNotes {
			s.note(name, line, "%s", text)
		}
	}
	err := s.readRecords(ctx, r, name, src, size, &records.Options{
		Columns: s.opts.Columns, Split: split, Text: s.opts.Text, Decimal: s.opts.Decimal, Encoding: s.opts.Encoding, OnNote: note,
		OnColumns: func(names []string) { s.declareColumns(r, names, split) },
	})
	return r, err
}

func (s *study) readRecords(ctx context.Context, r *reading, name string, src io.Reader, size int64, opts *records.Options) error {
	// A file of nothing but faults is one error, so they wait for a good record.
	var held []*records.Error
	for record, err := range records.Read(ctx, name, src, opts) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if fault, ok := errors.AsType[*records.Error](err); ok {
			if !errors.Is(err, records.ErrNoDocument) {
				if r.faults++; r.faults <= faultsShown {
					held = append(held, fault)
				}
			}
			continue
		}
		members := rawjson.Members(record.JSON)
		r.stored = r.stored || members.Get("_rev").Exists()
		if doc, skip := importer.Content(members); skip == nil {
			s.observe(r, doc.Without(attachments))
		}
		if s.opts.OnProgress != nil && r.records%1024 == 0 {
			s.opts.OnProgress(name, record.Offset, size)
		}
		if s.opts.Limit > 0 && r.records == s.opts.Limit {
			break
		}
	}
	if r.records == 0 && r.faults > 0 {
		return held[0]
	}
	for _, fault := range held {
		opts.OnNote(fault.Line, "left out: "+fault.Err.Error())
	}
	if r.faults > len(held) {
		opts.OnNote(0, fmt.Sprintf("%d bad records in all were left out", r.faults))
	}
	return nil
}

func (s *study) declareColumns(r *reading, names []string, split map[string]string) {
	r.table, r.split = true, map[string]string{}
	for _, name := range names {
		text := slices.Contains(s.opts.Text, name)
		if text {
			r.text, s.columns[name] = append(r.text, name), true
		}
		switch separator, given := split[name]; {
		case given:
			r.split[name], s.columns[name] = separator, true
		case !text && isTypable(name) && name != idField && name != s.opts.TypeField:
			r.lists[name] = &listCounts{}
		}
	}
}

// checkColumns refuses a slip in the name of a column.
func (s *study) checkColumns() error {
	for _, name := range slices.Concat(s.opts.Text, slices.Sorted(maps.Keys(s.opts.Split))) {
		if !s.columns[name] {
			return fmt.Errorf("--text or --split names the column %q, which no table has", name)
		}
	}
	return nil
}

func (s *study) observe(r *reading, doc rawjson.Object) {
	if r.records++; r.records == 1 {
		if r.typeField = s.opts.TypeField; doc.Get(collectionField).Str != "" {
			r.typeField = collectionField
		}
	}
	root := r.untyped
	if name := doc.Get(r.typeField).Str; name != "" {
		i := slices.IndexFunc(r.kinds, func(k *kind) bool { return k.name == name })
		switch {
		case i >= 0:
			root = r.kinds[i].root
		case len(r.kinds) < maxTypes && len(name) <= maxNameBytes:
			root = s.census.newRoot()
			r.kinds = append(r.kinds, &kind{name: strings.Clone(name), root: root})
		default:
			r.overflow = true
		}
	}
	s.census.observeRecord(root, doc)
	for _, m := range doc {
		if counts := r.lists[m.Name]; counts != nil {
			counts.observe(m.Value.Str)
		}
	}
}
