package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/readside/readside"
	"github.com/readside/readside/app"
	"github.com/readside/readside/model"
	"github.com/readside/readside/views"
)

// folderWait is how long to wait for a folder, which lets short commands overlap.
const folderWait = 3 * time.Second

// A session is one run of the command: its settings, its output and what it opened.
type session struct {
	*console
	flags   *pflag.FlagSet
	started bool // cobra accepted the command line

	model        *model.Model
	hasModelFile bool // or else the model is empty
	app          *app.App
}

func (s *session) addFlags(flags *pflag.FlagSet) {
	s.flags = flags
	flags.BoolVar(&s.json, "json", false, "print one JSON object a line")
	for _, setting := range [][2]string{
		{"model", "the model `FILE` (default " + model.DefaultFile + ")"},
		{"store", "`ADDRESS` of the documents: a folder, or a CouchDB database"},
		{"mirror", "`FOLDER` of a local copy that answers views"},
		{"neo4j", "`URL` of Neo4j"},
		{"opensearch", "`URL` of OpenSearch"},
		{"redis", "`URL` of Redis"},
		{"namespace", "`NAME` that keeps applications apart on shared servers"},
	} {
		flags.String(setting[0], "", fmt.Sprintf("%s [$%s]", setting[1], variable(setting[0])))
	}
}

func variable(flag string) string { return "READSIDE_" + strings.ToUpper(flag) }

// setting returns a flag's value or else its variable's, and whether either is given.
func (s *session) setting(name string) (value string, given bool) {
	if flag := s.flags.Lookup(name); flag.Changed {
		return flag.Value.String(), true
	}
	value = os.Getenv(variable(name))
	return value, value != ""
}

// action adapts a subcommand to cobra. It loads the model first, and closes the
// store afterwards.
func (s *session) action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s.started = true
		if err := s.loadModel(); err != nil {
			return err
		}
		err := run(cmd.Context(), args)
		if s.app != nil {
			err = cmp.Or(err, s.app.Close())
		}
		return err
	}
}

// loadModel reads the model file, and applies the overrides to it.
func (s *session) loadModel() error {
	path, named := s.setting("model")
	if !named {
		path = model.DefaultFile
	}
	m, err := model.Load(path)
	if s.hasModelFile = err == nil; errors.Is(err, fs.ErrNotExist) && !named {
		m, err = model.Parse(path, nil)
	}
	if err != nil {
		return usagef("%w", err)
	}
	for name, address := range map[string]*model.Address{
		"store": &m.Store, "mirror": &m.Mirror, "neo4j": &m.Neo4j, "opensearch": &m.OpenSearch, "redis": &m.Redis,
	} {
		if text, given := s.setting(name); given {
			*address = model.At(text)
		}
	}
	if namespace, given := s.setting("namespace"); given {
		m.Namespace = namespace
	}
	if !m.Store.IsSet() {
		return usagef("--store is empty: name a folder or a CouchDB database")
	}
	s.model = m
	return nil
}

// open opens the store, which must exist.
func (s *session) open(ctx context.Context) error {
	err := s.openWith(ctx, &app.Options{MustExist: true, Wait: folderWait})
	if errors.Is(err, readside.ErrNotFound) {
		return fmt.Errorf("there is no store at %s; create it with `readside import FILE`, or name another with --store", s.model.Store)
	}
	return err
}

// create opens the store, and creates it if need be.
func (s *session) create(ctx context.Context) error {
	return s.openWith(ctx, &app.Options{Wait: folderWait})
}

func (s *session) openWith(ctx context.Context, opts *app.Options) (err error) {
	s.app, err = app.Open(ctx, s.model, opts)
	return err
}

// openViews opens the store that answers views.
func (s *session) openViews(ctx context.Context) (views.Store, error) {
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	return s.app.Views()
}
