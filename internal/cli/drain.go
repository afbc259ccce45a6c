package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"golang.org/x/term"

	"github.com/readside/readside/atomic"
	"github.com/readside/readside/internal/mongoerr"
	"github.com/readside/readside/mongofeed"
)

type drainFlags struct {
	where, set                  optional
	unset                       []string
	all, remove, dropEmpty, yes bool
	dryRun                      bool
	rate, batch                 limit
	resume                      string
}

func (s *session) drainCommand() *cobra.Command {
	var f drainFlags
	cmd := &cobra.Command{
		Use:   "drain COLLECTION --where JSON (--delete | --unset F | --set JSON | --drop-empty)",
		Short: "Change or delete MongoDB documents until none matches a filter",
		Example: `  readside drain sessions --where '{"expired":true}' --delete
  readside drain users --where '{"fax":{"$exists":true}}' --unset fax --yes
  readside drain users --all --drop-empty --dry-run`,
		Args: needs(1, 1),
		RunE: s.action(func(ctx context.Context, args []string) error { return s.drain(ctx, args[0], f) }),
	}
	flags := cmd.Flags()
	flags.Var(&f.where, "where", "what must no longer exist, as a MongoDB filter in Extended `JSON`")
	flags.BoolVar(&f.all, "all", false, "every document, in place of --where")
	flags.BoolVar(&f.remove, "delete", false, "delete the documents")
	flags.StringArrayVar(&f.unset, "unset", nil, "remove this `FIELD`; may be repeated")
	flags.Var(&f.set, "set", "set the fields of this `JSON` object")
	flags.BoolVar(&f.dropEmpty, "drop-empty", false, `remove fields that hold null, "", [] or {}, at any depth`)
	flags.BoolVar(&f.dryRun, "dry-run", false, "only count the matches")
	flags.BoolVar(&f.yes, "yes", false, "do not ask for confirmation")
	flags.Var(&f.rate, "rate", "change at most N documents a second")
	flags.Var(&f.batch, "batch", "change at most N documents at a time")
	flags.StringVar(&f.resume, "resume", "", "go on from the `POINT` that an interrupted drain printed")
	return cmd
}

func (f drainFlags) filter() (atomic.Filter, error) {
	if f.all == f.where.given {
		return atomic.Filter{}, usagef("give either --where JSON or --all")
	}
	if f.all {
		return atomic.All(), nil
	}
	query, err := extendedObject("--where", f.where.text)
	return atomic.RawFilter(query), err
}

// action also returns a verb for it.
func (f drainFlags) action() (atomic.Action, string, error) {
	switch updates := f.set.given || len(f.unset) > 0; {
	case f.remove && !f.dropEmpty && !updates:
		return atomic.Delete(), "Delete", nil
	case f.dropEmpty && !f.remove && !updates:
		return atomic.DropEmpty(), "Change", nil
	case f.remove || f.dropEmpty || !updates:
		return atomic.Action{}, "", usagef("choose one action: --delete, --drop-empty, or --set and --unset")
	}
	var changes []atomic.Change
	if f.set.given {
		fields, err := extendedObject("--set", f.set.text)
		if err != nil {
			return atomic.Action{}, "", err
		}
		for _, field := range fields {
			changes = append(changes, atomic.Set(field.Key, field.Value))
		}
	}
	for _, field := range f.unset {
		changes = append(changes, atomic.Unset(field))
	}
	return atomic.Apply(changes...), "Change", nil
}

func extendedObject(flag, text string) (doc bson.D, err error) {
	// The driver alone would ignore whatever follows the object.
	if !json.Valid([]byte(text)) || !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return nil, usagef(`%s takes one JSON object, such as '{"status":"old"}'`, flag)
	}
	if err := bson.UnmarshalExtJSON([]byte(text), false, &doc); err != nil {
		return nil, usagef("%s: %w", flag, err)
	}
	return doc, nil
}

// mongoDatabase opens the store, for a command that only MongoDB has.
func (s *session) mongoDatabase(ctx context.Context) (*mongo.Database, error) {
	if !s.model.Store.IsMongoDB() {
		return nil, usagef("this command needs a MongoDB store, and %s is none; name one with --store mongodb://host/db", s.model.Store)
	}
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	return s.store.(*mongofeed.DB).Database(), nil
}

func (s *session) drain(ctx context.Context, name string, f drainFlags) error {
	where, badFilter := f.filter()
	action, verb, badAction := f.action()
	if err := cmp.Or(badFilter, badAction); err != nil {
		return err
	}
	db, err := s.mongoDatabase(ctx)
	if err != nil {
		return err
	}
	coll, err := atomic.New[bson.Raw](db.Collection(name), nil)
	if err != nil {
		return err
	}
	count, err := coll.Drain(ctx, where, action, &atomic.DrainOptions{DryRun: true, Progress: s.drainProgress("counting", 0)})
	switch {
	case errors.Is(err, atomic.ErrEmptyFilter):
		return usagef("--where is empty, so it would match every document; to mean that, use --all")
	case err != nil:
		return err
	case count.Matched == 0:
		return cmp.Or(s.noteIfMissing(ctx, db, name), s.drainSummary(count, "Nothing in %s matches.", name))
	}
	matches := plural(int(count.Matched), "document")
	if f.dryRun {
		return s.drainSummary(count, "Would %s %s in %s.", strings.ToLower(verb), matches, name)
	}
	if f.yes {
		s.note("Found %s in %s.%s.", matches, db.Name(), name)
	} else if err := s.confirm(ctx, fmt.Sprintf("%s %s in %s.%s?", verb, matches, db.Name(), name)); err != nil {
		return err
	}

	report, err := coll.Drain(ctx, where, action, &atomic.DrainOptions{
		Rate: float64(f.rate), BatchSize: int(f.batch), Resume: f.resume, Progress: s.drainProgress("draining", count.Matched),
	})
	if report.Passes == 0 { // it never started
		return err
	}
	unwritten := s.drainSummary(report, "%sd %d of %s in %s.", verb, report.Changed, plural(int(report.Matched), "matching document"), name)
	for _, failure := range report.Failed {
		s.warn("document %s: %v", failure.ID, failure.Err)
	}
	if errors.Is(err, atomic.ErrNoProgress) {
		err = fmt.Errorf("%w\nThe action must make a document stop matching --where.", err) //nolint:revive,staticcheck // a sentence of advice
	} else if err != nil {
		s.note("To go on from here, add: --resume %s", report.Resume)
	}
	return cmp.Or(err, unwritten)
}

func (s *session) drainProgress(label string, total int64) func(atomic.DrainReport) error {
	return func(r atomic.DrainReport) error {
		if total > 0 {
			total = max(total, r.Matched)
		}
		s.progress(label, r.Matched, total)
		return nil
	}
}

func (s *session) drainSummary(r atomic.DrainReport, format string, args ...any) error {
	return s.summary(object{{"matched", r.Matched}, {"changed", r.Changed}, {"passes", r.Passes}}, format, args...)
}

// noteIfMissing keeps a mistyped name from passing for a clean collection.
func (s *session) noteIfMissing(ctx context.Context, db *mongo.Database, name string) error {
	names, err := db.ListCollectionNames(ctx, bson.D{{Key: "name", Value: name}})
	if err == nil && len(names) == 0 {
		s.warn("%s has no collection %q", db.Name(), name)
	}
	return mongoerr.Read(err)
}

// confirm returns nil if someone at a terminal answers yes.
func (s *session) confirm(ctx context.Context, question string) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return usagef("%s Add --yes to confirm, since there is no terminal to ask on.", question)
	}
	_ = s.flush() // the last flush reports it
	fmt.Fprint(s.stderr, escape(question), " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if !slices.Contains([]string{"y", "yes"}, answer) {
			return errors.New("not confirmed; nothing was changed")
		}
		return nil
	}
}
