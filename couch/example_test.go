package couch_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/go-kivik/kivik/v4"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/internal/example"
	"github.com/readside/readside/views"
)

type Idea struct {
	readside.Meta
	Author string   `json:"author"`
	Voters []string `json:"voters"`
}

func (Idea) DocType() string { return "idea" }

func ExampleOpen() {
	ctx := context.Background()
	db, err := couch.Open(ctx, newDatabaseURL(), nil) // such as http://admin:secret@localhost:5984/ideas
	example.Check(err)
	defer destroy(db)

	byAuthor := views.View{Name: "by_author", Type: "idea", Key: views.Fields("author")}
	example.Check(views.Deploy(ctx, db, byAuthor))
	example.Check(readside.Create(ctx, db, &Idea{ID: "solar", Author: "ada"}))
	idea, err := views.LookupOne[Idea](ctx, db, byAuthor, "ada")
	example.Check(err)
	fmt.Println(idea.ID)
	// Output: solar
}

func ExampleResolve() {
	ctx, db := replicaOf(
		`{"_id":"solar","_rev":"1-a","type":"idea","voters":["ada","bob"]}`,
		`{"_id":"solar","_rev":"1-b","type":"idea","voters":["ada","cy"]}`,
	)
	defer destroy(db)

	keepEveryVote := func(winner *Idea, losers []Idea) error {
		for _, loser := range losers {
			winner.Voters = append(winner.Voters, loser.Voters...)
		}
		slices.Sort(winner.Voters)
		winner.Voters = slices.Compact(winner.Voters)
		return nil
	}
	for conflict, err := range couch.Conflicts[Idea](ctx, db) {
		example.Check(err)
		merged, err := couch.Resolve(ctx, db, conflict.ID, keepEveryVote)
		example.Check(err)
		fmt.Println(conflict.Winner.Voters, "becomes", merged.Voters)
	}
	// Output: [ada cy] becomes [ada bob cy]
}

func ExampleDB_Kivik() {
	ctx, db := replicaOf(`{"_id":"solar","_rev":"1-a","author":"ada"}`, `{"_id":"bikes","_rev":"1-a","author":"bob"}`)
	defer destroy(db)

	for row, err := range db.Kivik().Find(ctx, `{"selector": {"author": {"$regex": "^a"}}}`).Iterator() {
		example.Check(err)
		var idea Idea
		example.Check(row.ScanDoc(&idea))
		fmt.Println(idea.ID)
	}
	// Output: solar
}

// A view that you wrote yourself is named by its design document.
func Example_handwrittenView() {
	ctx, db := replicaOf(
		`{"_id":"_design/reports","_rev":"1-a","views":{"by_date":{
			"map":"function (doc) { emit([doc.year, doc.month]) }","reduce":"_count"}}}`,
		`{"_id":"a","_rev":"1-a","year":2025,"month":12}`,
		`{"_id":"b","_rev":"1-a","year":2026,"month":3}`,
		`{"_id":"c","_rev":"1-a","year":2026,"month":3}`,
	)
	defer destroy(db)

	byDate := views.View{Design: "reports", Name: "by_date", Key: views.Fields("year", "month")}
	for month, err := range views.Groups(ctx, db, byDate, 2, views.Query{Keys: views.Keys(2026)}) {
		example.Check(err)
		fmt.Println(month.Key, month.Count)
	}
	// Output: [2026,3] 2
}

func newDatabaseURL() string {
	return os.Getenv("READSIDE_TEST_COUCHDB") + "/" + example.Name()
}

// replicaOf returns a new database that has received these revisions as by replication.
func replicaOf(revisions ...string) (context.Context, *couch.DB) {
	ctx := context.Background()
	db, err := couch.Open(ctx, newDatabaseURL(), nil)
	example.Check(err)
	docs := make([]any, len(revisions))
	for i, text := range revisions {
		docs[i] = json.RawMessage(text)
	}
	_, err = db.Kivik().BulkDocs(ctx, docs, kivik.Param("new_edits", false))
	example.Check(err)
	return ctx, db
}

func destroy(db *couch.DB) {
	example.Check(errors.Join(db.Kivik().Client().DestroyDB(context.Background(), db.Kivik().Name()), db.Close()))
}
