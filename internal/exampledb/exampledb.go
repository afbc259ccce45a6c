// Package exampledb gives the documentation's examples a store to work in.
package exampledb

import (
	"context"
	"os"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
)

// A DB is an embedded store that is removed when it is closed.
type DB struct {
	*embedded.DB
	dir string
}

// Open returns a store that holds the given JSON documents. It panics on failure.
func Open(documents ...string) *DB {
	dir, err := os.MkdirTemp("", "readside-example")
	must(err)
	db, err := embedded.Open(dir, nil)
	must(err)
	for _, text := range documents {
		must(readside.Create(context.Background(), db, &readside.Doc{JSON: []byte(text)}))
	}
	return &DB{db, dir}
}

// Close closes the store and removes its folder.
func (db *DB) Close() {
	must(db.DB.Close())
	must(os.RemoveAll(db.dir))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
