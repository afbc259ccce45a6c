package views_test

import (
	"context"
	"fmt"
	"log"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/exampledb"
	"github.com/readside/readside/views"
)

type Idea struct {
	readside.Meta
	Title   string   `json:"title"`
	Related []string `json:"related"`
}

type Comment struct {
	readside.Meta
	On   string `json:"comment_on"`
	Text string `json:"text"`
}

var (
	CommentsOn = views.View{Name: "comments_on", Type: "comment", Key: views.Fields("comment_on")}
	ByTitle    = views.View{Name: "by_title", Type: "idea", Key: views.Fields("title"), Fold: true}
	VotedBy    = views.View{Name: "voted_by", Type: "idea", Unroll: "voters", Values: views.Fields("title"), Sum: "budget"}

	ctx = context.Background()
)

func contest() *exampledb.DB {
	return exampledb.Open(
		`{"_id": "bikes", "type": "idea", "title": "Bike racks", "budget": 250, "voters": ["u1"], "related": ["tools", "moon", "solar"]}`,
		`{"_id": "solar", "type": "idea", "title": "Solar roof", "budget": 900, "voters": ["u1", "u2", "u3"]}`,
		`{"_id": "tools", "type": "idea", "title": "Tool library", "budget": 100, "voters": ["u2"]}`,
		`{"_id": "c1", "type": "comment", "comment_on": "bikes", "text": "Under a roof, please."}`,
		`{"_id": "c2", "type": "comment", "comment_on": "bikes", "text": "And a pump."}`,
	)
}

func ExampleLookup() {
	db := contest()
	defer db.Close()

	if err := views.Deploy(ctx, db, CommentsOn); err != nil {
		log.Panic(err)
	}
	comments, err := views.Lookup[Comment](ctx, db, CommentsOn, "bikes")
	if err != nil {
		log.Panic(err)
	}
	for _, comment := range comments {
		fmt.Println(comment.Text)
	}
	// Output:
	// Under a roof, please.
	// And a pump.
}

func ExampleLookupOne() {
	db := contest()
	defer db.Close()

	idea, err := views.LookupOne[Idea](ctx, db, ByTitle, " SOLAR  roof")
	fmt.Println(idea.ID, err)
	// Output: solar <nil>
}

func ExampleRows() {
	db := contest()
	defer db.Close()

	for row, err := range views.Rows(ctx, db, VotedBy, views.Query{Keys: views.Keys("u2", "u3")}) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%s %s %s\n", row.Key, row.ID, row.Values)
	}
	// Output:
	// u2 solar {"title":"Solar roof"}
	// u2 tools {"title":"Tool library"}
	// u3 solar {"title":"Solar roof"}
}

func ExamplePage() {
	db := contest()
	defer db.Close()

	for q := (views.Query{Limit: 2}); ; {
		ideas, next, err := views.Page[Idea](ctx, db, ByTitle, q)
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(len(ideas), "from", ideas[0].Title)
		if q.After = next; next == "" {
			break
		}
	}
	// Output:
	// 2 from Bike racks
	// 1 from Tool library
}

func ExampleGroups() {
	db := contest()
	defer db.Close()

	for total, err := range views.Groups(ctx, db, VotedBy, views.WholeKey, views.Query{}) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(total.Key, "backs", total.Count, "for", total.Sum)
	}
	// Output:
	// u1 backs 2 for 1150
	// u2 backs 2 for 1000
	// u3 backs 1 for 900
}

func ExampleFollow() {
	db := contest()
	defer db.Close()

	idea, err := readside.Get[Idea](ctx, db, "bikes")
	if err != nil {
		log.Panic(err)
	}
	related, missing, err := views.Follow[Idea](ctx, db, views.Reference{Field: "related"}, &idea)
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s, %s; missing %s\n", related[0].Title, related[1].Title, missing)
	// Output: Tool library, Solar roof; missing [moon]
}

func ExampleGet() {
	db := contest()
	defer db.Close()

	type IdeaPage struct {
		Title    string `json:"title"`
		Comments int    `json:"comments"`
		Related  []Idea `json:"related"`
	}
	page, err := views.Get[IdeaPage](ctx, db, "bikes",
		views.Derived{Name: "comments", Count: CommentsOn},
		views.Reference{Field: "related"},
	)
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%s: %d comments; see also %s\n", page.Title, page.Comments, page.Related[0].Title)
	// Output: Bike racks: 2 comments; see also Tool library
}

func ExampleLadder_Place() {
	db := contest()
	defer db.Close()

	best := views.Ladder{Name: "best", Type: "idea", Score: "voters"}
	place, err := best.Place(ctx, db, "tools")
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("rank %d of %d; %v more votes pass %s\n", place.Rank, place.Of, place.ToPass, place.Next)
	// Output: rank 2 of 3; 3 more votes pass solar
}

func ExampleLadder_Top() {
	db := contest()
	defer db.Close()

	discussed := views.Ladder{Name: "discussed", Type: "idea", Tally: CommentsOn}
	places, err := discussed.Top(ctx, db, 3)
	if err != nil {
		log.Panic(err)
	}
	for _, place := range places {
		fmt.Println(place.Rank, place.ID, place.Score)
	}
	// Output:
	// 1 bikes 2
	// 2 solar 0
	// 2 tools 0
}
