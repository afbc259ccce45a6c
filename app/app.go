// Package app opens everything that a model names, in one call:
//
//	m, err := model.Load("readside.yaml")
//	a, err := app.Open(ctx, m, nil)
//	defer a.Close()
//
//	idea, err := readside.Get[Idea](ctx, a, id)
//	db, err := a.Views()
//	best, err := m.Ladder("best")
//	top, err := best.Top(ctx, db, 10)
//
// It links every driver. A program that needs only one can open that store itself.
package app

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/model"
	"github.com/readside/readside/views"
)

// Options are the settings that a model file does not hold. The zero value is
// ready to use.
type Options struct {
	// MustExist makes a missing store [readside.ErrNotFound]. The default is to
	// create it.
	MustExist bool
	// Wait is how long to wait for a folder that another process holds, before
	// giving up with [embedded.ErrLocked]. The default is not to wait.
	Wait time.Duration
	// Validate is as in [readside.Rules].
	Validate func(ctx context.Context, doc readside.Doc) error
}

// An App is the open stores of a model. It is a [readside.Store], and is safe
// for concurrent use.
type App struct {
	model *model.Model
	store store
}

type store interface {
	views.Store
	io.Closer
}

// Open opens what m names, and deploys nothing. m must not change afterwards.
// opts may be nil.
func Open(ctx context.Context, m *model.Model, opts *Options) (*App, error) {
	if opts == nil {
		opts = &Options{}
	}
	s, err := openStore(ctx, m, opts)
	if err != nil {
		return nil, err
	}
	return &App{model: m, store: s}, nil
}

func openStore(ctx context.Context, m *model.Model, opts *Options) (store, error) {
	if err := Supports(m, Documents); err != nil {
		return nil, err
	}
	address, err := m.Store.Resolve()
	if err != nil {
		return nil, err
	}
	switch scheme := m.Store.Scheme(); {
	case address == "":
		return nil, fmt.Errorf("%w model: it names no store", readside.ErrInvalid)
	case scheme == "":
		return embedded.Open(address, &embedded.Options{
			TypeField: m.TypeField, Validate: opts.Validate, MustExist: opts.MustExist, Wait: opts.Wait,
		})
	case scheme == "http" || scheme == "https":
		return couch.Open(ctx, address, &couch.Options{
			TypeField: m.TypeField, Validate: opts.Validate, MustExist: opts.MustExist, Namespace: m.Namespace,
		})
	default:
		return nil, fmt.Errorf("%w store %s: name a folder, or a CouchDB database as http(s)://host/db", readside.ErrInvalid, m.Store)
	}
}

// Close releases everything that [Open] opened.
func (a *App) Close() error { return a.store.Close() }

// Documents implements [readside.Store].
func (a *App) Documents() *readside.Documents { return a.store.Documents() }

// Store returns the store that holds the documents: an [*embedded.DB] or a
// [*couch.DB].
func (a *App) Store() readside.Store { return a.store }

// Views returns the store that answers views, ladders, references and derived fields.
func (a *App) Views() (views.Store, error) {
	if err := Supports(a.model, Views); err != nil {
		return nil, err
	}
	return a.store, nil
}

// Graph returns where graph queries read from.
func (a *App) Graph() (graph.Adjacency, error) {
	if err := Supports(a.model, Graph); err != nil {
		return nil, err
	}
	return graph.FromViews(a.store), nil
}
