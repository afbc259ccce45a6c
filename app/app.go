// Package app opens everything that a model names, in one call:
//
//	m, err := model.Load("readside.yaml")
//	a, err := app.Open(ctx, m, nil)
//	defer a.Close()
//	go a.Follow(ctx) // keeps the mirror, Neo4j and search in step, if the model has them
//
//	err = readside.Put(ctx, a, &idea)
//	err = a.Wait(ctx) // every projection now has that write
//	db, err := a.Views(ctx)
//	best, err := m.Ladder("best")
//	top, err := best.Top(ctx, db, 10)
//
// It links every driver. A program that needs only one can open that store itself.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/cache"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/socket"
	"github.com/readside/readside/model"
	"github.com/readside/readside/search"
	"github.com/readside/readside/views"
)

// Options are the settings that a model file does not hold. The zero value is
// ready to use.
type Options struct {
	// MustExist makes a missing store [readside.ErrNotFound]. The default is to
	// create it. A MongoDB database always exists.
	MustExist bool
	// Lazy leaves the store, too, to be opened on first use, so that a program
	// can start and answer from its projections while the store is down.
	Lazy bool
	// Wait is how long to wait for a folder that another process holds and does
	// not share, before giving up with embedded.ErrLocked. The default is not to wait.
	Wait time.Duration
	// Share lets this user's other processes, such as the readside command, use
	// the folders that this one holds, through a socket in each.
	Share bool
	// Validate is as in [readside.Rules].
	Validate func(ctx context.Context, doc readside.Doc) error
	// Feed configures the follower of each projection.
	Feed feed.Options
	// Cache configures [App.Cache]. Its Redis and Namespace are the model's, its
	// Feed is the one above, and the model's declarations are added to its Views.
	Cache cache.Options
}

// An App is the store of a model and its projections. It is a [readside.Store],
// and is safe for concurrent use.
type App struct {
	model     *model.Model
	opts      Options
	documents *readside.Documents

	store       *lazy[readside.Store]
	mirror      *lazy[*socket.Folder]
	neo4j       *lazy[graphProjection]
	search      map[string]*lazy[*search.Projection]
	cache       *lazy[openCache]
	projections []projection
}

// Open opens m's store, and deploys nothing. Each projection is opened when it is
// first used, so one that is down, held or misspelt affects only what needs it.
// m must not change afterwards. opts may be nil.
func Open(ctx context.Context, m *model.Model, opts *Options) (*App, error) {
	a := &App{model: m, opts: *cmp.Or(opts, &Options{})}
	a.opts.Feed.Logger = cmp.Or(a.opts.Feed.Logger, slog.Default())
	openStore, err := a.storeOpener()
	if err != nil {
		return nil, err
	}
	a.store = newLazy(openStore)
	a.declareProjections()
	if a.opts.Lazy {
		if a.documents, err = a.lazyDocuments(); err != nil {
			return nil, err
		}
		return a, nil
	}
	db, err := a.store.get(ctx)
	if err != nil {
		return nil, err
	}
	a.documents = db.Documents()
	return a, nil
}

// Close releases everything that was opened. End [App.Follow] first, so that
// the next follower need not wait for its leases.
func (a *App) Close() error {
	return errors.Join(a.closeCache(), a.closeSearch(), a.neo4j.close(), a.mirror.close(), a.store.close())
}

// Documents implements [readside.Store]. They are the store's, never the mirror's.
func (a *App) Documents() *readside.Documents { return a.documents }

// Store returns the store that holds the documents: a *couch.DB, a
// *mongofeed.DB or, unless another process holds the folder, an *embedded.DB.
func (a *App) Store(ctx context.Context) (readside.Store, error) { return a.store.get(ctx) }

// Views returns what answers views, ladders, references and derived fields: the
// mirror if the model has one, and otherwise the store. A mirror is an
// *embedded.Mirror unless another process holds it.
func (a *App) Views(ctx context.Context) (views.Store, error) {
	switch {
	case a.model.Mirror.IsSet():
		if c := a.cache.value.Load(); c != nil { // it knows this handle, whoever holds the folder now
			return c.db.(views.Store), nil
		}
		folder, err := a.mirror.get(ctx)
		if err != nil {
			return nil, err
		}
		return folder.Open(ctx)
	case a.model.Store.IsMongoDB():
		return nil, fmt.Errorf("%w model: a MongoDB store has no views of its own; add a folder for them, such as `mirror: ./mirror`", readside.ErrInvalid)
	}
	db, err := a.store.get(ctx)
	if err != nil {
		return nil, err
	}
	return db.(views.Store), nil
}

// Graph returns where graph queries read from: a *graphsync.Graph if the model
// names Neo4j, and otherwise the graph in [App.Views].
func (a *App) Graph(ctx context.Context) (graph.Adjacency, error) {
	if a.model.Neo4j.IsSet() {
		return a.neo4j.get(ctx)
	}
	db, err := a.Views(ctx)
	if err != nil {
		return nil, err
	}
	return graph.FromViews(db), nil
}
