package importer

import (
	"context"
	"errors"

	"github.com/readside/readside/internal/records"
)

// A batch is large enough to spread the cost of a flush or a request, and small
// enough that the three in flight take little memory.
const (
	batchItems = 4000
	batchBytes = 4 << 20
)

// A reader turns files into batches.
type reader struct {
	opts     *Options
	preparer *preparer
	out      chan<- batch
	batch    batch // The one being filled.
}

func (r *reader) readFiles(ctx context.Context, inputs []*input) error {
	for _, in := range inputs {
		if err := r.readFile(ctx, in); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readFile(ctx context.Context, in *input) error {
	src, err := in.open(ctx, func() { r.flush(ctx) })
	if err != nil {
		return err
	}
	defer in.close()
	size, _ := sizeOf(src)
	r.batch.file = in.name
	start := r.batch.bytesRead

	seen := occurrences{limit: occurrencesInMemory}
	defer seen.Close()
	reading := r.opts.reading()
	reading.OnNote = func(line int, note string) {
		r.add(ctx, item{line: line, outcome: noted, err: errors.New(note)})
	}
	for record, err := range records.Read(ctx, in.name, src, reading) {
		if ctx.Err() != nil {
			break
		}
		it := item{line: record.Line}
		if bad, ok := errors.AsType[*records.Error](err); ok {
			it.line = bad.Line
			it.reject(bad.Err)
		} else if err := r.preparer.prepare(&it, record.JSON, &seen); err != nil {
			return err
		}
		r.batch.bytesRead = max(r.batch.bytesRead, start+record.Offset)
		r.add(ctx, it)
	}
	r.batch.bytesRead = max(r.batch.bytesRead, start+size)
	r.flush(ctx)
	return ctx.Err()
}

func (r *reader) add(ctx context.Context, it item) {
	if len(r.batch.items) == batchItems || r.batch.size+len(it.body) > batchBytes {
		r.flush(ctx)
	}
	if r.batch.items == nil {
		r.batch.items = make([]item, 0, batchItems)
	}
	r.batch.items = append(r.batch.items, it)
	r.batch.size += len(it.id) + len(it.body)
}

func (r *reader) flush(ctx context.Context) {
	if len(r.batch.items) == 0 {
		return
	}
	select {
	case r.out <- r.batch:
	case <-ctx.Done():
	}
	r.batch.items, r.batch.size = nil, 0
}
