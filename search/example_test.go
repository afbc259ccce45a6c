package search_test

import (
	"context"
	"fmt"
	"log"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/exampledb"
	"github.com/readside/readside/search"
	"github.com/readside/readside/views"
)

type Idea struct {
	readside.Meta
	Title   string   `json:"title"`
	Author  string   `json:"author"`
	SavedBy []string `json:"saved_by"`
}

func Example() {
	ctx := context.Background()
	db := exampledb.Open(`{"_id":"a","title":"A solar roof","status":"open","budget":900}`)
	defer db.Close()

	ideas, err := search.Open("http://localhost:9200", db, search.Index{
		Name: "ideas", Text: []string{"title"}, Facets: []string{"status"}, Numbers: []string{"budget"},
	}, nil)
	if err != nil {
		log.Print(err)
		return
	}
	defer ideas.Close()
	if err := feed.New(db, ideas, nil).CatchUp(ctx); err != nil {
		log.Print(err)
		return
	}

	found, err := search.Find[Idea](ctx, ideas, search.Query{
		Text:   "solar",
		Where:  readside.Where{readside.AtMost("budget", 1000)},
		Facets: []search.Facet{{Field: "status", Selected: []string{"open"}}},
	})
	if err != nil {
		log.Print(err)
		return
	}
	for _, hit := range found.Hits {
		fmt.Println(hit.Doc.Title, "is one of", found.Total)
	}
}

// An idea that was saved a moment ago is in the list, though the index lacks the save.
func ExampleFind_justChanged() {
	var ideas *search.Projection // from Open
	saved, err := search.Find[Idea](context.Background(), ideas, search.Query{
		Where:   readside.Where{readside.Is("saved_by", "ann")},
		Changed: []string{"idea:7"}, // kept in the user's session
	})
	fmt.Println(saved.Total, err)
}

// People notice at once when their own documents are missing, and never when
// someone else's are a moment late. So their own come from a view of the store.
func ExampleFind_ownDocuments() {
	var (
		db    views.Store
		ideas *search.Projection // from Open
	)
	byAuthor := views.View{Name: "by_author", Type: "idea", Key: views.Fields("author")}
	ideasOf := func(ctx context.Context, viewer, author string) (list []Idea, _ error) {
		if viewer == author {
			return views.Lookup[Idea](ctx, db, byAuthor, author)
		}
		found, err := search.Find[Idea](ctx, ideas, search.Query{Where: readside.Where{readside.Is("author", author)}, Limit: 100})
		for _, hit := range found.Hits {
			list = append(list, hit.Doc)
		}
		return list, err
	}
	fmt.Println(ideasOf(context.Background(), "ann", "ann"))
}
