package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/readside/readside/internal/propose"
	"github.com/readside/readside/internal/redact"
)

type initFlags struct {
	propose.Options
	force, print bool
}

func (s *session) initCommand() *cobra.Command {
	f := initFlags{Split: pairs{}, Stdin: os.Stdin}
	cmd := &cobra.Command{
		Use:   "init FILE...",
		Short: "Propose a model for sample documents",
		Long: `Propose a model for sample documents in JSON, CSV or TSV files. The FILE - is stdin.

It writes a commented model that needs no server, and prints the commands that
load the files to suit it. Name related files together, so that it can find the
references between them.`,
		Example: "  readside init movies.csv ratings.csv",
		Args:    needs(1, unlimited),
		// The model that is there, if any, is not read: it may be why this is run.
		RunE: func(cmd *cobra.Command, files []string) error {
			s.started = true
			return s.initModel(cmd.Context(), files, f)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.force, "force", false, "overwrite the model file if there is one")
	flags.BoolVar(&f.print, "print", false, "print the model, and write no file")
	flags.Var((*limit)(&f.Limit), "limit", "read only the first N records of each file (default all)")
	flags.StringVar(&f.Type, "type", "", "give each document this `TYPE` (default its own, or its file's name)")
	flags.StringVar(&f.TypeField, "type-field", "", "the `FIELD` that holds a document's type (default type)")
	flags.StringSliceVar(&f.ID, "id", nil, "make the id from these `FIELDS`, in the files that have them")
	addFileFlags(flags, &f.Encoding, &f.Decimal, &f.Columns, &f.Text)
	flags.Var(pairs(f.Split), "split", "CSV: make a column's cells arrays, as `FIELD=SEPARATOR`")
	cmd.MarkFlagsMutuallyExclusive("force", "print")
	return cmd
}

func (s *session) initModel(ctx context.Context, files []string, f initFlags) error {
	path, _ := s.modelFile()
	if err := f.Validate(); err != nil {
		return usagef("%w", err)
	}
	if path == "" {
		return usagef("--model is empty: name the file to write")
	}
	if _, err := os.Lstat(path); err == nil && !f.force && !f.print {
		return errModelExists(path) // before the files are read, which may take long
	}
	f.ModelDir, f.OnNote = filepath.Dir(path), s.noteAt
	f.OnProgress = func(_ string, done, total int64) { s.progress("reading", done, total) }
	p, err := propose.Propose(ctx, files, f.Options)
	if err != nil {
		return err
	}
	s.bar.remove()
	if !f.print {
		if err := writeModel(path, p.Model, f.force); err != nil {
			return err
		}
	}
	imports, queries := s.commandLines(p.Imports), s.commandLines(p.Queries)
	switch {
	case s.json:
		return s.line(object{{"types", jsonList(p.Types, typeObject)}, {"imports", imports}, {"queries", queries}}.
			with(!f.print, "file", path).with(f.print, "model", string(p.Model)).appendJSON(nil))
	case f.print:
		_, err := s.stdout.Write(p.Model)
		return err
	}
	lines := []string{fmt.Sprintf("Wrote %s, with %s:", path, plural(len(p.Types), "type"))}
	for _, t := range p.Types {
		lines = append(lines, fmt.Sprintf("  %s: %s, ids from %s", t.Name, plural(t.Records, "record"), cmp.Or(strings.Join(t.ID, " and "), "their content")))
	}
	lines = appendSteps(appendSteps(lines, "Load the documents:", imports), "Then try:", queries)
	for _, line := range lines {
		err = s.line([]byte(escape(line)))
	}
	return err
}

func appendSteps(lines []string, heading string, commands []string) []string {
	if len(commands) > 0 {
		lines = append(lines, "", heading)
	}
	for _, command := range commands {
		lines = append(lines, "  "+command)
	}
	return lines
}

// commandLines gives each command the settings of this one, without any password.
func (s *session) commandLines(commands []propose.Command) []string {
	var settings propose.Command
	s.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Value.Type() == "string" {
			settings = append(settings, "--"+flag.Name, redact.Address(flag.Value.String()))
		}
	})
	lines := make([]string, len(commands))
	for i, command := range commands {
		lines[i] = slices.Concat(command, settings).String()
	}
	return lines
}

func typeObject(t propose.Type) object {
	return object{{"type", t.Name}, {"records", t.Records}, {"id", t.ID}}
}

func errModelExists(path string) error {
	return fmt.Errorf("%s exists already; pass --print to see the proposal, --model FILE to write it elsewhere, or --force to overwrite", path)
}

// writeModel leaves either the whole of text at path, or what was there before.
func writeModel(path string, text []byte, replace bool) error {
	target := path
	if replace {
		target = filepath.Join(filepath.Dir(path), fmt.Sprintf(".%s.%d", filepath.Base(path), os.Getpid()))
	}
	f, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) && !replace {
		return errModelExists(path)
	}
	if err == nil {
		_, err = f.Write(text)
		if err = errors.Join(err, f.Close()); err == nil && replace {
			err = os.Rename(target, path)
		}
		if err != nil {
			err = errors.Join(err, os.Remove(target))
		}
	}
	if err != nil {
		return fmt.Errorf("write the model: %w", err)
	}
	return nil
}
