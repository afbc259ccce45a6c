// Package importer loads files of records into a store, so that the same import
// run twice changes nothing. docs/import.md gives its rules.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/records"
)

// Options says how records become documents. The zero value is ready to use.
//
// The callbacks may be nil. They are called on the goroutine that called
// [Job.Run], in file order. A line of 0 stands for the whole file.
type Options struct {
	// Type, if set, goes into each document's type field.
	Type string
	// ID lists the paths whose values make the id. The default is the record's
	// _id, and without one a hash of the record.
	ID []string
	// IDPrefix goes before every id.
	IDPrefix string
	// Replace allows a different document of the same type to be overwritten.
	Replace bool
	// Rename maps top-level fields to new names, or to "" to drop them. Type
	// and ID apply to the renamed record.
	Rename map[string]string

	// Columns, Split, Text, Decimal and Encoding are those of [records.Options].
	Columns  []string
	Split    map[string]string
	Text     []string
	Decimal  string
	Encoding string
	// Totals is too, except that a table with doubtful rows is refused by default.
	Totals records.Totals

	// Stdin is read for the file "-".
	Stdin io.Reader

	// OnFailure hears of each record, or rest of a file, that was not loaded.
	OnFailure func(file string, line int, err error)
	// OnSkip hears of each record that is no document to load, such as a design
	// document or a tombstone.
	OnSkip func(file string, line int, reason error)
	// OnNote hears of decisions that the user might not expect, such as a
	// column of numbers that one cell turned into text.
	OnNote func(file string, line int, note string)
	// OnProgress is called after each batch.
	OnProgress func(Progress)
}

// Progress says how far an import has come.
type Progress struct {
	// Bytes of Total have been read. Total is 0 if a pipe makes it unknown.
	Bytes, Total int64
	// Documents is how many the store has acknowledged, written or unchanged.
	Documents int
}

// Result counts records by what became of them.
type Result struct {
	Written   int
	Unchanged int // The store already held an equal document.
	Failed    int // Each was given to OnFailure.
	Skipped   int // Each was given to OnSkip.
}

// Validate reports options that could not suit any file.
func (o *Options) Validate() error {
	if _, err := parsePaths(o.ID); err != nil {
		return err
	}
	if err := checkNaming(o); err != nil {
		return err
	}
	return o.reading().Validate()
}

func (o *Options) reading() *records.Options {
	return &records.Options{
		Columns: o.Columns, Split: o.Split, Text: o.Text, Decimal: o.Decimal, Encoding: o.Encoding,
		Totals: cmp.Or(o.Totals, records.AskTotals),
	}
}

// Import is [Plan] and then [Job.Run].
func Import(ctx context.Context, store readside.Store, files []string, opts Options) (Result, error) {
	job, err := Plan(ctx, files, store.Documents().TypeField(), opts)
	if err != nil {
		return Result{}, err
	}
	defer job.Close()
	return job.Run(ctx, store)
}

// A Job is an import that is ready to run, once.
type Job struct {
	opts   Options
	inputs []*input
	total  int64
}

// Plan finds the slips that would spoil an import, so that a caller need not create
// a store for it: bad options, a file that cannot be opened, or a [FieldError].
func Plan(ctx context.Context, files []string, typeField string, opts Options) (_ *Job, err error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	j := &Job{opts: opts}
	if j.total, err = CheckFiles(files, opts.Stdin); err != nil {
		return nil, err
	}
	for _, file := range files {
		j.inputs = append(j.inputs, newInput(file, opts.Stdin))
	}
	if err := checkFields(ctx, j.inputs, newPreparer(&j.opts, typeField)); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// Close releases the files.
func (j *Job) Close() {
	for _, in := range j.inputs {
		in.close()
	}
}

// Run loads the files into store, in order.
//
// A record that cannot be loaded is counted and reported, and the rest load.
// An error means that the import as a whole could not go on; the Result then
// counts what was settled before, and running it again is safe.
func (j *Job) Run(ctx context.Context, store readside.Store) (Result, error) {
	opts, typeField := j.opts, store.Documents().TypeField()
	batches := make(chan batch, 1)
	r := reader{opts: &opts, preparer: newPreparer(&opts, typeField), out: batches}
	w := writer{store: store, typeField: typeField, replace: opts.Replace}

	// The reader prepares the next batches while the store writes this one.
	readCtx, stopReading := context.WithCancel(ctx)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer stopReading()
	var readErr error
	reading.Go(func() {
		defer close(batches)
		readErr = r.readFiles(readCtx, j.inputs)
	})

	var result Result
	for b := range batches {
		if err := ctx.Err(); err != nil {
			return result, err
		}
		err := w.write(ctx, b.items)
		result.add(b, &opts)
		if opts.OnProgress != nil {
			opts.OnProgress(Progress{Bytes: b.bytesRead, Total: j.total, Documents: result.Written + result.Unchanged})
		}
		if err != nil {
			return result, fmt.Errorf("import stopped in %s, and can safely be run again: %w", b.file, err)
		}
	}
	return result, readErr
}

// An outcome is what became of an item.
type outcome int

const (
	pending outcome = iota
	written
	unchanged
	failed
	skipped
	noted // The item is a note, not a record.
)

// An item is a record on its way to the store. Failures and notes travel as
// items too, which keeps the reports in file order.
type item struct {
	line    int
	id      string
	body    []byte // The document without _id.
	repeats bool   // It equals the item before it with this id, and shares its fate.
	outcome outcome
	err     error // Why it failed or was skipped, or the note.
}

// A skipError says why a record is no document to load.
type skipError string

func (e skipError) Error() string { return string(e) }

// reject settles it as failed or skipped, according to err.
func (it *item) reject(err error) {
	it.outcome, it.err = failed, err
	if errors.As(err, new(skipError)) || errors.Is(err, records.ErrNoDocument) {
		it.outcome = skipped
	}
}

// A batch is a run of items from one file.
type batch struct {
	file      string
	items     []item
	size      int
	bytesRead int64 // Of all files, up to the batch's end.
}

func (r *Result) add(b batch, opts *Options) {
	for _, it := range b.items {
		switch it.outcome {
		case written:
			r.Written++
		case unchanged:
			r.Unchanged++
		case failed:
			if r.Failed++; opts.OnFailure != nil {
				opts.OnFailure(b.file, it.line, it.err)
			}
		case skipped:
			if r.Skipped++; opts.OnSkip != nil {
				opts.OnSkip(b.file, it.line, it.err)
			}
		case noted:
			if opts.OnNote != nil {
				opts.OnNote(b.file, it.line, it.err.Error())
			}
		}
	}
}
