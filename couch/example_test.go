package couch_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/views"
)

// These examples need a server, so they are compiled but not run.

type Idea struct {
	readside.Meta
	Author string   `json:"author"`
	Voters []string `json:"voters"`
}

func (Idea) DocType() string { return "idea" }

func connect() (context.Context, *couch.DB) {
	ctx := context.Background()
	db, err := couch.Open(ctx, "http://admin:secret@localhost:5984/ideas", nil)
	if err != nil {
		log.Panic(err)
	}
	return ctx, db
}

func ExampleOpen() {
	ctx := context.Background()
	db, err := couch.Open(ctx, "http://admin:secret@localhost:5984/ideas", nil)
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	byAuthor := views.View{Name: "by_author", Type: "idea", Key: views.Fields("author")}
	if err := views.Deploy(ctx, db, byAuthor); err != nil {
		log.Panic(err)
	}
	if err := readside.Create(ctx, db, &Idea{Author: "ada"}); err != nil {
		log.Panic(err)
	}
	ideas, err := views.Lookup[Idea](ctx, db, byAuthor, "ada")
	fmt.Println(len(ideas), err)
}

func ExampleResolve() {
	ctx, db := connect()
	defer db.Close()

	keepEveryVote := func(winner *Idea, losers []Idea) error {
		for _, loser := range losers {
			winner.Voters = append(winner.Voters, loser.Voters...)
		}
		slices.Sort(winner.Voters)
		winner.Voters = slices.Compact(winner.Voters)
		return nil
	}
	for conflict, err := range couch.Conflicts[Idea](ctx, db) {
		if err == nil {
			_, err = couch.Resolve(ctx, db, conflict.ID, keepEveryVote)
		}
		if err != nil {
			log.Panic(err)
		}
	}
}

func ExampleDB_Kivik() {
	ctx, db := connect()
	defer db.Close()

	rows := db.Kivik().Find(ctx, `{"selector": {"author": {"$regex": "^a"}}}`)
	for row, err := range rows.Iterator() {
		var idea Idea
		if err == nil {
			err = row.ScanDoc(&idea)
		}
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(idea.ID)
	}
}

// A view that you wrote yourself is named by its design document. This one is
// by_date in _design/reports, which emits [year, month] and reduces with _count.
func Example_handwrittenView() {
	ctx, db := connect()
	defer db.Close()

	byDate := views.View{Design: "reports", Name: "by_date", Key: views.Fields("year", "month")}
	for month, err := range views.Groups(ctx, db, byDate, 2, views.Query{Keys: views.Keys(2026)}) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(month.Key, month.Count)
	}
}
