// Package exampledb gives the documentation's examples a store to work in.
package exampledb

import (
	"context"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/internal/example"
)

// A DB is an embedded store that is removed when it is closed.
type DB struct {
	*embedded.DB
	remove func()
}

// Open returns a store that holds the given JSON documents. It panics on failure.
func Open(documents ...string) *DB {
	dir, remove := example.Folder()
	db, err := embedded.Open(dir, nil)
	example.Check(err)
	for _, text := range documents {
		example.Check(readside.Create(context.Background(), db, &readside.Doc{JSON: []byte(text)}))
	}
	return &DB{db, remove}
}

// Close closes the store and removes its folder.
func (db *DB) Close() {
	example.Check(db.DB.Close())
	db.remove()
}
