package bench

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/go-kivik/kivik/v4"
	"github.com/go-kivik/kivik/v4/couchdb"
	"golang.org/x/sync/errgroup"

	"github.com/readside/readside/internal/testenv"
)

// A bare is a CouchDB database as a careful user of kivik has it: with a pool of
// connections, a session cookie, and requests that are not compressed.
type bare struct {
	*kivik.DB
	b   *testing.B
	url string
}

func newBare(b *testing.B) bare {
	url := testenv.CouchDatabase(b)
	pool := &http.Transport{MaxIdleConnsPerHost: 64}
	b.Cleanup(pool.CloseIdleConnections)
	client, err := kivik.New("couch", strings.TrimSuffix(url, path.Base(url)),
		couchdb.OptionHTTPClient(&http.Client{Transport: pool}), couchdb.OptionNoRequestCompression())
	check(b, err)
	check(b, client.CreateDB(b.Context(), path.Base(url)))
	return bare{client.DB(path.Base(url)), b, url}
}

// drop frees the server of a database's background work before the next round.
func (db bare) drop() { check(db.b, db.Client().DestroyDB(db.b.Context(), db.Name())) }

// load sends a JSON Lines file in batches of 1,000, two at a time.
func (db bare) load(name string) {
	file, err := os.Open(name)
	check(db.b, err)
	defer file.Close()
	group, ctx := errgroup.WithContext(db.b.Context())
	group.SetLimit(2)
	for lines := bufio.NewScanner(file); ; {
		var batch []any
		for len(batch) < 1000 && lines.Scan() {
			batch = append(batch, json.RawMessage(lines.Text()))
		}
		if check(db.b, lines.Err()); len(batch) == 0 {
			break
		}
		group.Go(func() error {
			results, err := db.BulkDocs(ctx, batch)
			for _, result := range results {
				err = cmp.Or(err, result.Error)
			}
			return err
		})
	}
	check(db.b, group.Wait())
}

// build makes the four views, in one design document or in one each, and waits
// until they have all the rows of docs documents.
func (db bare) build(docs int, together bool) {
	designs := map[string]map[string]any{}
	designOf := func(view string) string {
		if together {
			return "_design/comments_on"
		}
		return "_design/" + view
	}
	for view, source := range fourMaps {
		if designs[designOf(view)] == nil {
			designs[designOf(view)] = map[string]any{}
		}
		designs[designOf(view)][view] = map[string]string{"map": source, "reduce": "_count"}
	}
	for id, views := range designs {
		_, err := db.Put(db.b.Context(), id, map[string]any{"views": views})
		check(db.b, err)
	}
	counts := make([]int, len(fourMaps))
	var group errgroup.Group
	for i, view := range slices.Sorted(maps.Keys(fourMaps)) {
		count := func() error {
			rows := db.Query(db.b.Context(), designOf(view), view)
			defer rows.Close()
			if !rows.Next() {
				return rows.Err()
			}
			return rows.ScanValue(&counts[i])
		}
		group.Go(func() error {
			for { // a query times out after a minute, while the build goes on
				if err := count(); err == nil || !strings.Contains(err.Error(), "reasonable amount of time") {
					return err
				}
			}
		})
	}
	check(db.b, group.Wait())
	checkRows(db.b, docs, counts)
}

func (db bare) commentsOn(ctx context.Context, idea string) error {
	rows := db.Query(ctx, "_design/comments_on", "comments_on",
		kivik.Params(map[string]any{"key": idea, "include_docs": true, "reduce": false}))
	defer rows.Close()
	var comments []post
	for rows.Next() {
		var comment post
		if err := rows.ScanDoc(&comment); err != nil {
			return err
		}
		comments = append(comments, comment)
	}
	return checkThread(idea, comments, rows.Err())
}
