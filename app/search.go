package app

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/search"
)

// declareSearch makes each search index a projection of its name.
func (a *App) declareSearch() {
	a.search = map[string]*lazy[*search.Projection]{}
	if !a.model.OpenSearch.IsSet() {
		return
	}
	for _, ix := range a.model.Search {
		p := newLazy(func(context.Context) (*search.Projection, io.Closer, error) {
			address, err := a.model.OpenSearch.Resolve()
			if err != nil {
				return nil, nil, err
			}
			p, err := search.Open(address, a, ix, &search.Options{Namespace: a.model.Namespace})
			return p, p, err
		})
		a.search[ix.Name] = p
		a.declare(ix.Name, nil, func(ctx context.Context) (feed.Sink, error) { return p.get(ctx) })
	}
}

// Search returns the named search index, for [search.Find].
func (a *App) Search(ctx context.Context, name string) (*search.Projection, error) {
	if _, err := a.model.SearchIndex(name); err != nil {
		return nil, err
	}
	if !a.model.OpenSearch.IsSet() {
		return nil, fmt.Errorf("%w model: search needs a server, such as `opensearch: http://localhost:9200`", readside.ErrInvalid)
	}
	return a.search[name].get(ctx)
}

func (a *App) closeSearch() (err error) {
	for _, p := range a.search {
		err = errors.Join(err, p.close())
	}
	return err
}
