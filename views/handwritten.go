package views

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/internal/reads"
)

func handwrittenRowPager(ctx context.Context, db Store, v View, q Query, docs bool) (pager[match], error) {
	return handwrittenPager(ctx, db, v, q, index.HandwrittenQuery{Docs: docs}, func(key Key, row index.HandwrittenRow) match {
		return match{Key: key, ID: row.ID, Values: row.Value, Doc: row.Doc}
	})
}

func handwrittenTotalPager(ctx context.Context, db Store, v View, level int, q Query) (pager[Total], error) {
	return handwrittenPager(ctx, db, v, q, index.HandwrittenQuery{Reduce: true, Level: level}, func(key Key, row index.HandwrittenRow) Total {
		if level == 0 {
			key = nil
		}
		return Total{Key: key, Count: row.Count, Sum: row.Sum, Value: row.Value}
	})
}

// handwrittenPager completes query from v and q, and converts its rows.
func handwrittenPager[T any](
	ctx context.Context, db Store, v View, q Query, query index.HandwrittenQuery, convert func(Key, index.HandwrittenRow) T,
) (pager[T], error) {
	backend, ok := db.Indexes().Backend.(index.Handwritten)
	if !ok {
		return nil, invalid("declaration: a hand-written view needs a CouchDB store")
	}
	query.Design, query.View, query.Parts = v.Design, v.Name, len(v.Key)
	query.Descending, query.After = q.Descending, string(q.After)
	encoded, err := handwrittenKeys(append([]Key{q.From, q.To, q.Prefix}, q.Keys...))
	if err != nil {
		return nil, err
	}
	query.From, query.To, query.Prefix = encoded[0], encoded[1], encoded[2]
	if q.Keys != nil {
		query.Keys = encoded[3:]
	}
	for _, key := range query.Keys {
		if key == nil {
			return nil, invalid("key: it has no parts")
		}
	}
	return func(n int) (page[T], error) {
		query.Limit = n
		rows, done, err := backend.HandwrittenRows(ctx, query)
		if record := reads.From(ctx); record != nil {
			record(reads.Read{From: db.Indexes(), Range: &reads.Range{}, Err: err}) // any document may emit anything
		}
		if err != nil {
			return page[T]{}, err
		}
		items := make([]T, len(rows))
		for i, row := range rows {
			key, err := decodeHandwrittenKey(row.Key, query.Parts)
			if err != nil {
				return page[T]{}, err
			}
			items[i], query.After = convert(key, row), row.Cursor
		}
		return page[T]{items, done, func(i int) Cursor { return Cursor(rows[i].Cursor) }}, nil
	}, nil
}

func handwrittenKeys(list []Key) ([]index.HandwrittenKey, error) {
	encoded := make([]index.HandwrittenKey, len(list))
	for i, key := range list {
		for _, part := range key {
			data, err := rawjson.Encode(part)
			if err != nil {
				return nil, invalid("key: %w", err)
			}
			encoded[i] = append(encoded[i], data)
		}
	}
	return encoded, nil
}

// decodeHandwrittenKey returns the Key that finds an emitted key again.
func decodeHandwrittenKey(data []byte, declaredParts int) (Key, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var key any
	err := decoder.Decode(&key)
	if parts, ok := key.([]any); ok && (len(parts) > 1 || declaredParts > 1) {
		return parts, err
	}
	return Key{key}, err
}
