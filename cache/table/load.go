package table

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"

	"github.com/readside/readside"
)

// LoadOptions are the settings of one [Table.Load].
type LoadOptions struct {
	// KeepFirst lets the first row win where rows with one key have different
	// values. By default that fails the load with [readside.ErrAmbiguous].
	KeepFirst bool
}

// A Report says what a load found.
type Report struct {
	// Rows is the number of different keys.
	Rows int
	// Duplicates counts the rows whose key an earlier row has, and Conflicts
	// those of them whose value differs.
	Duplicates, Conflicts int
	// Examples holds up to ten duplicates, conflicts first.
	Examples []Duplicate
	// Leftover, if not nil, is why the old version could not be removed after the
	// switch. The next load or drop removes it.
	Leftover error
}

const maxExamples = 10

// A Duplicate is a row whose key an earlier row has.
type Duplicate struct {
	Key          string // in its normal form
	First, Again int    // the two rows, counted from 1
	Conflict     bool   // their values differ
}

func (d Duplicate) String() string {
	values := "the same value"
	if d.Conflict {
		values = "different values"
	}
	return fmt.Sprintf("rows %d and %d have the key %q, with %s", d.First, d.Again, d.Key, values)
}

func (r *Report) addDuplicate(first, again entry) {
	conflict := !bytes.Equal(first.value, again.value)
	at := len(r.Examples)
	if r.Duplicates++; conflict {
		at = r.Conflicts
		r.Conflicts++
	}
	if at == len(r.Examples) && at < maxExamples {
		r.Examples = append(r.Examples, Duplicate{})
	}
	if at < maxExamples {
		r.Examples[at] = Duplicate{string(first.key), first.row, again.row, conflict}
	}
}

// Load replaces the table with rows. It writes them beside the live table, switches
// all readers at once, and removes the old version. opts may be nil.
//
// After an error the old table is still live, unless the error is
// [readside.ErrUnknownOutcome]. An error from rows, a blank key, or no rows at all
// fail the load. Of two loads that overlap in Redis the later one wins, and the
// other fails with [readside.ErrConflict].
//
// Rows wait in a temporary file, so memory holds a thousandth of them at a time.
func (t *Table[V]) Load(ctx context.Context, rows iter.Seq2[Row[V], error], opts *LoadOptions) (Report, error) {
	// A wrong address or format should not wait for the whole input to be read.
	if _, err := t.readHead(ctx, t.writeTimeout()); err != nil {
		return Report{}, t.wrap(err)
	}
	var all spool
	defer all.close()
	shapes, err := collect(ctx, rows, &all)
	if err != nil {
		return Report{}, t.wrap(err)
	}
	v := &version{id: rand.Text()[:12], Format: format, Buckets: 1 + all.rows/bucketRows, Shapes: shapes}
	report, err := t.replace(ctx, v, &all, cmp.Or(opts, &LoadOptions{}))
	return report, t.wrap(err)
}

func (s *store) replace(ctx context.Context, v *version, rows *spool, opts *LoadOptions) (Report, error) {
	report, err := s.stage(ctx, v, rows, opts)
	// From here on, stopping half way would only leave work for the next load.
	ctx = context.WithoutCancel(ctx)
	if err == nil {
		err = s.publish(ctx, v)
	}
	switch {
	case err == nil:
		report.Leftover = s.sweep(ctx)
	case !errors.Is(err, readside.ErrUnknownOutcome):
		s.abandon(ctx, v)
	}
	return report, err
}

// stage does everything short of the switch.
func (s *store) stage(ctx context.Context, v *version, rows *spool, opts *LoadOptions) (Report, error) {
	if err := s.claim(ctx, v); err != nil {
		return Report{}, err
	}
	report, err := s.writeBuckets(ctx, v, rows)
	if err != nil {
		return report, err
	}
	if report.Conflicts > 0 && !opts.KeepFirst {
		return report, fmt.Errorf("duplicate keys make it %w (%d in all): %v", readside.ErrAmbiguous, report.Conflicts, report.Examples[0])
	}
	return report, s.keep(ctx, v)
}
