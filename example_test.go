package readside_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/exampledb"
)

type Idea struct {
	readside.Meta
	Title string `json:"title"`
	Votes int    `json:"votes"`
}

func (Idea) DocType() string { return "idea" }

var ctx = context.Background()

const (
	bikes = `{"_id": "bikes", "type": "idea", "title": "Bike racks", "votes": 3, "budget": 250}`
	solar = `{"_id": "solar", "type": "idea", "title": "Solar roof", "votes": 8}`
)

func ExampleCreate() {
	db := exampledb.Open()
	defer db.Close()

	idea := Idea{ID: "bikes", Title: "Bike racks"}
	fmt.Println(readside.Create(ctx, db, &idea))
	fmt.Println(readside.Create(ctx, db, &idea))
	// Output:
	// <nil>
	// create "bikes": already exists
}

func ExampleGet() {
	db := exampledb.Open(bikes)
	defer db.Close()

	idea, err := readside.Get[Idea](ctx, db, "bikes")
	fmt.Println(idea.Title, err)

	_, err = readside.Get[Idea](ctx, db, "moon")
	fmt.Println(errors.Is(err, readside.ErrNotFound))
	// Output:
	// Bike racks <nil>
	// true
}

func ExampleGetMany() {
	db := exampledb.Open(bikes, solar)
	defer db.Close()

	ideas, missing, err := readside.GetMany[Idea](ctx, db, []string{"solar", "moon", "bikes"})
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s, %s; missing %s\n", ideas[0].Title, ideas[1].Title, missing)
	// Output: Solar roof, Bike racks; missing [moon]
}

func ExampleUpdate() {
	db := exampledb.Open(bikes)
	defer db.Close()

	idea, err := readside.Update(ctx, db, "bikes", func(i *Idea) error {
		i.Votes++
		return nil
	})
	fmt.Println(idea.Votes, err)

	// Idea has no budget, and the document keeps it.
	rest, err := readside.Get[struct{ Budget int }](ctx, db, "bikes")
	fmt.Println(rest.Budget, err)
	// Output:
	// 4 <nil>
	// 250 <nil>
}

func ExamplePutMany() {
	db := exampledb.Open(bikes)
	defer db.Close()

	err := readside.PutMany(ctx, db, []Idea{
		{Title: "Tool library"},
		{Title: "More bike racks", ID: "bikes"},
	})
	if failed, ok := errors.AsType[*readside.BatchError](err); ok {
		fmt.Println(failed.Items)
	}
	// Output: [<nil> put "bikes": revision conflict]
}

func ExampleList() {
	db := exampledb.Open(bikes, solar)
	defer db.Close()

	popular := readside.Selector{Where: readside.Where{readside.AtLeast("votes", 5)}}
	for idea, err := range readside.List[Idea](ctx, db, popular) {
		fmt.Println(idea.Title, err)
	}
	// Output: Solar roof <nil>
}

func ExampleChanges() {
	db := exampledb.Open(bikes, solar)
	defer db.Close()

	all, err := readside.Changes(ctx, db, readside.ChangesQuery{})
	if err == nil {
		err = readside.Delete(ctx, db, "bikes")
	}
	if err != nil {
		log.Panic(err)
	}
	since, err := readside.Changes(ctx, db, readside.ChangesQuery{Since: all.Next})
	for _, change := range since.Changes {
		fmt.Println(change.Doc.ID, "deleted:", change.Deleted, err)
	}
	// Output: bikes deleted: true <nil>
}
