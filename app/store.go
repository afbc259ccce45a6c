package app

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/internal/socket"
	"github.com/readside/readside/mongofeed"
)

func (a *App) rules() readside.Rules {
	if a.model.Store.IsMongoDB() {
		return readside.Rules{TypeField: mongofeed.TypeField}
	}
	return readside.Rules{TypeField: a.model.TypeField, Validate: a.opts.Validate}
}

func (a *App) folderOptions(mustExist bool) socket.Options {
	return socket.Options{MustExist: mustExist, Wait: a.opts.Wait, Share: a.opts.Share, Logger: a.opts.Feed.Logger}
}

// storeOpener checks the store's address, and returns how to open it.
func (a *App) storeOpener() (func(context.Context) (readside.Store, io.Closer, error), error) {
	m := a.model
	address, err := m.Store.Resolve()
	switch scheme := m.Store.Scheme(); {
	case err != nil:
		return nil, err
	case address == "":
		return nil, fmt.Errorf("%w model: it names no store", readside.ErrInvalid)
	case scheme == "":
		folder, err := socket.Store(address, a.rules(), a.folderOptions(a.opts.MustExist))
		return func(ctx context.Context) (readside.Store, io.Closer, error) {
			db, err := folder.Open(ctx)
			return db, folder, err
		}, err
	case scheme == "http" || scheme == "https":
		return func(ctx context.Context) (readside.Store, io.Closer, error) {
			db, err := couch.Open(ctx, address, &couch.Options{
				TypeField: m.TypeField, Validate: a.opts.Validate, MustExist: a.opts.MustExist, Namespace: m.Namespace,
			})
			return db, db, err
		}, nil
	case m.Store.IsMongoDB():
		return func(ctx context.Context) (readside.Store, io.Closer, error) {
			db, err := mongofeed.Open(ctx, address, nil)
			return db, db, err
		}, nil
	default:
		return nil, fmt.Errorf("%w store %s: name a folder, or a CouchDB database as http(s)://host/db, or a MongoDB one as mongodb://host/db",
			readside.ErrInvalid, m.Store)
	}
}

// lazyDocuments returns documents whose store is opened by the first call that can.
func (a *App) lazyDocuments() (*readside.Documents, error) {
	var source readside.Source = lazyBackend{a.store}
	if a.model.Store.IsMongoDB() {
		source = struct{ readside.Source }{source}
	}
	return readside.NewDocuments(source, a.rules())
}

type lazyBackend struct{ store *lazy[readside.Store] }

func (l lazyBackend) Read(ctx context.Context, docType string, ids []string) ([]readside.Doc, error) {
	db, err := l.store.get(ctx)
	if err != nil {
		return nil, err
	}
	return db.Documents().Source().Read(ctx, docType, ids)
}

func (l lazyBackend) Scan(ctx context.Context, q readside.ScanQuery) ([]readside.Doc, string, error) {
	db, err := l.store.get(ctx)
	if err != nil {
		return nil, "", err
	}
	return db.Documents().Source().Scan(ctx, q)
}

func (l lazyBackend) Changes(ctx context.Context, q readside.ChangesQuery) (readside.ChangeBatch, error) {
	db, err := l.store.get(ctx)
	if err != nil {
		return readside.ChangeBatch{}, err
	}
	return db.Documents().Source().Changes(ctx, q)
}

func (l lazyBackend) Write(ctx context.Context, writes []readside.Write) []readside.Written {
	db, err := l.store.get(ctx)
	if err != nil {
		return slices.Repeat([]readside.Written{{Err: err}}, len(writes))
	}
	return db.Documents().Source().(readside.Backend).Write(ctx, writes)
}
