package importer_test

import (
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/internal/testenv"
)

// CouchDB respells numbers and keeps attachments apart, so an unchanged
// document comes back looking different.
func TestRulesOnCouchDB(t *testing.T) {
	testRules(t, func(t *testing.T) readside.Store {
		db, err := couch.Open(t.Context(), testenv.CouchDatabase(t), nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Close() })
		return db
	})
}
