package importer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/readside/readside/internal/importer"
	"github.com/readside/readside/internal/rawjson"
)

func TestCollectionBecomesTheType(t *testing.T) {
	const text = `{"_id":"a","_rev":"00","_type":"user"}
{"_id":"b","_type":"user","type":"user"}
{"_id":"c","_type":"user","type":"admin"}
`
	db := openEmbedded(t)
	if _, reports := load(t, db, text, importer.Options{}); len(reports) != 1 || !strings.Contains(reports[0], "--rename type=kind") {
		t.Errorf("a type of its own must not be lost, but got %q", reports)
	}
	_, reports := load(t, db, `{"_id":"c","_type":"user","type":"admin"}`, importer.Options{Rename: map[string]string{"type": "kind"}})
	for _, doc := range list(t, db) {
		reports = append(reports, string(rawjson.Members(doc.JSON).Without("_rev").AppendJSON(nil)))
	}
	if got, want := fmt.Sprint(reports), `[{"_id":"a","type":"user"} {"_id":"b","type":"user"} {"_id":"c","kind":"admin","type":"user"}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
