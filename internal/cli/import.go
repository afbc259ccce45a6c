package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/importer"
	"github.com/readside/readside/views"
)

func (s *session) importCommand() *cobra.Command {
	opts := importer.Options{Rename: pairs{}, Split: pairs{}, Stdin: os.Stdin}
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Load JSON, CSV or TSV files, creating the store if need be",
		Long: `Load JSON, CSV or TSV files, creating the store if need be. The FILE - is stdin.

The same import twice changes nothing. A bad record is named by file and line,
the rest load, and the exit status is 1.`,
		Example: `  readside import countries.json --type country --id cca3
  readside import movies.csv --type movie --id movieId --split 'genres=|'`,
		Args: needs(1, unlimited),
		RunE: s.action(func(ctx context.Context, files []string) error { return s.importFiles(ctx, files, opts) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Type, "type", "", "give each document this `TYPE`")
	flags.StringSliceVar(&opts.ID, "id", nil, "make the id from these `FIELDS` (default _id, or a hash)")
	flags.StringVar(&opts.IDPrefix, "id-prefix", "", "put `TEXT` before each id")
	flags.BoolVar(&opts.Replace, "replace", false, "overwrite documents that differ")
	flags.Var(pairs(opts.Rename), "rename", "rename a field, as `OLD=NEW`, or drop it, as OLD=")
	addFileFlags(flags, &opts.Encoding, &opts.Decimal, &opts.Columns, &opts.Text)
	flags.Var(pairs(opts.Split), "split", "CSV: make a column's cells arrays, as `FIELD=SEPARATOR`")
	flags.StringVar((*string)(&opts.Totals), "totals", "", "CSV: `skip` the rows that may be totals, or keep every row (default skip only plain totals)")
	return cmd
}

func (s *session) importFiles(ctx context.Context, files []string, opts importer.Options) error {
	// A mistyped command must not leave an empty store behind.
	if err := opts.Validate(); err != nil {
		return usagef("%w", err)
	}
	if err := s.writable(); err != nil {
		return err
	}
	opts.OnFailure = func(file string, line int, err error) { s.warn("%s: %v", position(file, line), err) }
	opts.OnSkip = func(file string, line int, reason error) { s.note("%s: skipped: %v", position(file, line), reason) }
	opts.OnNote = s.noteAt
	opts.OnProgress = func(p importer.Progress) { s.progress("importing", p.Bytes, p.Total) }
	job, err := importer.Plan(ctx, files, cmp.Or(s.model.TypeField, "type"), opts)
	if errors.As(err, new(importer.FieldError)) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	defer job.Close()
	if err := s.create(ctx); err != nil {
		return err
	}
	// A folder updates its views as it writes, while each document is parsed anyway.
	switch {
	case s.model.Mirror.IsSet(): // the views are there, and sync fills them
	case s.model.Store.Scheme() == "":
		if err := s.build(ctx, s.store.(views.Store)); errors.Is(err, readside.ErrInvalid) {
			s.warn("%v", err) // this import may be what mends the document
		} else if err != nil {
			return err
		}
	case !s.json && len(s.model.Declarations()) > 0:
		defer s.note("Run `readside deploy` to build the model's views.")
	}

	r, err := job.Run(ctx, s.store)
	if err == nil {
		err = s.waitIfAsked(ctx)
	}
	if err == nil && r.Failed > 0 {
		err = errReported
	}
	return cmp.Or(err, s.summary(
		object{{"written", r.Written}, {"unchanged", r.Unchanged}, {"failed", r.Failed}},
		"%d written, %d unchanged, %d failed.", r.Written, r.Unchanged, r.Failed,
	))
}

func (c *console) noteAt(file string, line int, note string) {
	c.note("%s: %s", position(file, line), note)
}

func position(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}
