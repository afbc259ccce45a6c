package cache

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"

	"github.com/goccy/go-json"

	"github.com/readside/readside"
	"github.com/readside/readside/views"
)

// Place is [views.Ladder.Place], cached.
func (c *Cache) Place(ctx context.Context, l views.Ladder, id string) (views.Place, error) {
	return ranked(ctx, c, l, id, func(ctx context.Context, db views.Store) (views.Place, error) { return l.Place(ctx, db, id) })
}

// Top is [views.Ladder.Top], cached.
func (c *Cache) Top(ctx context.Context, l views.Ladder, n int) ([]views.Place, error) {
	return ranked(ctx, c, l, strconv.Itoa(n), func(ctx context.Context, db views.Store) ([]views.Place, error) { return l.Top(ctx, db, n) })
}

// ranked names the value by the whole declaration, since a ladder's own name need
// not be unique.
func ranked[T any](ctx context.Context, c *Cache, l views.Ladder, key string, read func(context.Context, views.Store) (T, error)) (none T, _ error) {
	db, ok := c.db.(views.Store)
	if !ok {
		return none, fmt.Errorf("%w ladder %q: the cache's store has no views; open the cache on a mirror", readside.ErrInvalid, l.Name)
	}
	board, only := l.OnlyBoard()
	text, err := json.MarshalWithOption([]any{l, board, only}, json.DisableNormalizeUTF8())
	if err != nil {
		return none, fmt.Errorf("%w ladder %q: %w", readside.ErrInvalid, l.Name, err)
	}
	sum := sha256.Sum256(text)
	return Value[T]{
		Name: fmt.Sprintf("ladder %x", sum[:12]),
		Load: func(ctx context.Context, _ string) (T, error) { return read(ctx, db) },
	}.Get(ctx, c, key)
}
