package views

import (
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/keys"
)

// A Query picks rows of a view: those that meet all of its fields. The zero
// Query picks every row. Wherever a key has fewer parts than the view's, it
// stands for all the keys that start with those parts.
type Query struct {
	// Keys, unless nil, are the keys to find. Rows come in key order, once each.
	Keys []Key
	// From and To are the lowest and the highest key, whatever the direction.
	// With only one of them, the range stays within the kind of its first part:
	// numbers, booleans or text.
	From, To Key
	// Prefix is like one of Keys, but a last part that is text also matches
	// longer text.
	Prefix Key

	// Descending reverses the order.
	Descending bool
	// Limit is the most results to return. The default is all.
	Limit int
	// After continues a query from where its last result stood. A row that
	// exists throughout is seen exactly once, whatever is written meanwhile.
	After Cursor

	// With lists what to add to each document, as [Enrich] does.
	With []Addition
}

// keyRange returns the keys of ix that q picks.
func (q Query) keyRange(ix *index.Index) (index.Range, error) {
	r := index.Range{Descending: q.Descending}
	bounds, err := encodeKeys(ix, q.From, q.To, q.Prefix)
	if err != nil {
		return r, err
	}
	r.Spans = []keys.Span{{}}
	if q.Keys != nil {
		wanted, err := encodeKeys(ix, q.Keys...)
		if err != nil {
			return r, err
		}
		if r.Spans = keys.UnderEach(wanted); len(wanted) > 0 && wanted[0] == "" {
			return r, invalid("key: it has no parts")
		}
	}
	if from, to := bounds[0], bounds[1]; from != "" || to != "" {
		r.Spans = keys.Clip(r.Spans, keys.Between(from, to))
	}
	if prefix := bounds[2]; prefix != "" {
		r.Spans = keys.Clip(r.Spans, keys.WithPrefix(prefix))
	}
	return r, nil
}

func encodeKeys(ix *index.Index, list ...Key) ([]keys.Key, error) {
	encoded := make([]keys.Key, len(list))
	for i, k := range list {
		if len(k) > len(ix.Key) {
			return nil, invalid("key %s: it has %d parts, and the view's keys have %d", k, len(k), len(ix.Key))
		}
		var err error
		if encoded[i], err = k.encode(); err != nil {
			return nil, invalid("key: %w", err)
		}
		if ix.Fold {
			encoded[i] = encoded[i].Fold()
		}
	}
	return encoded, nil
}
