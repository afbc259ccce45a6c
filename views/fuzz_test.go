package views_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/internal/mutate"
	"github.com/readside/readside/views"
)

// A cursor comes back from a browser. Whatever it has become, it is refused or
// marks a place, so the rows after it are the last ones of the query.
func FuzzCursor(f *testing.F) {
	check := func(err error) {
		if err != nil {
			f.Fatal(err)
		}
	}
	db, err := embedded.Open(f.TempDir(), nil)
	check(err)
	f.Cleanup(func() { check(db.Close()) })
	for i, a := range []string{`-1.5`, `9007199254740993`, `true`, `""`, `"a\u0000\n"`, `"é"`, `"é"`} {
		doc := readside.Doc{ID: fmt.Sprintf("id \"%d", i), JSON: fmt.Appendf(nil, `{"a":%s,"b":[1,"x"]}`, a)}
		check(readside.Create(f.Context(), db, &doc))
	}
	v := views.View{Key: views.Fields("a", "b")}
	read := func(tb testing.TB, q views.Query) (rows []string, next views.Cursor, err error) {
		for row, err := range views.Rows(tb.Context(), db, v, q) {
			if err != nil {
				return nil, "", err
			}
			rows, next = append(rows, row.Key.String()+row.ID), row.Cursor
		}
		return rows, next, nil
	}
	for _, descending := range []bool{false, true} {
		var contents []string
		for limit := 1; limit < 14; limit++ {
			_, next, err := read(f, views.Query{Descending: descending, Limit: limit})
			check(err)
			content, err := base64.RawURLEncoding.DecodeString(string(next))
			check(err)
			contents = append(contents, string(content))
		}
		for _, content := range mutate.Corpus(1500, contents...) {
			f.Add(content, descending)
		}
	}
	f.Fuzz(func(t *testing.T, content string, descending bool) {
		for _, q := range []views.Query{{}, {Keys: views.Keys[any](true, "é")}} {
			q.Descending, q.After = descending, views.Cursor(base64.RawURLEncoding.EncodeToString([]byte(content)))
			rest, _, err := read(t, q)
			if errors.Is(err, readside.ErrInvalid) {
				return
			}
			q.After = ""
			all, _, allErr := read(t, q)
			if err != nil || allErr != nil || len(rest) > len(all) || !slices.Equal(rest, all[len(all)-len(rest):]) {
				t.Errorf("got %q, %v; want the end of %q, %v", rest, err, all, allErr)
			}
		}
	})
}
