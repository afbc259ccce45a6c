package couch_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/testenv"
)

func TestLargeDocumentsComeInSmallBatches(t *testing.T) {
	db := open(t, testenv.CouchDatabase(t), nil)
	const n, size = 13, 4 << 20
	for i := range n {
		doc := readside.Doc{JSON: fmt.Appendf(nil, `{"_id":"%02d","text":%q}`, i, strings.Repeat("x", size))}
		if err := readside.Put(t.Context(), db, &doc); err != nil {
			t.Fatal(err)
		}
	}
	seen := map[string]bool{}
	for batch := (readside.ChangeBatch{More: true}); batch.More; {
		var err error
		if batch, err = readside.Changes(t.Context(), db, readside.ChangesQuery{Since: batch.Next, Limit: 16}); err != nil || len(batch.Changes) > 4 {
			t.Fatalf("got %d changes of %d bytes each, and error %v", len(batch.Changes), size, err)
		}
		for _, c := range batch.Changes {
			seen[c.Doc.ID] = true
		}
	}
	if len(seen) != n {
		t.Errorf("saw %d of %d documents", len(seen), n)
	}
}

// A restored database has the marker of a position, but not all of its changes.
func TestPositionBeyondTheEndIsLost(t *testing.T) {
	ahead, address := fresh(t)
	check(t, readside.Put(t.Context(), ahead, raw(`{}`)))
	batch, err := readside.Changes(t.Context(), ahead, readside.ChangesQuery{})
	check(t, err)

	call(t, http.MethodDelete, address, "")
	call(t, http.MethodPut, address+"?n=1", "")
	call(t, http.MethodPut, address+"/_local/readside-"+strings.Split(string(batch.Next), ".")[1], "{}")
	_, err = readside.Changes(t.Context(), ahead, readside.ChangesQuery{Since: batch.Next})
	fails(t, err, readside.ErrHistoryLost)
}
