package graph_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/views"
)

type Member struct {
	readside.Meta
	Follows []string `json:"follows"`
	Likes   []string `json:"likes"`
}

func (Member) DocType() string { return "member" }

var (
	Person = graph.Node{Label: "Person", Type: "member"}
	Topic  = graph.Node{Label: "Topic"} // no documents: it exists while someone likes it

	Follows = graph.Edge{Name: "FOLLOWS", Type: "member", From: Person.At("_id"), To: Person.At("follows")}
	Likes   = graph.Edge{Name: "LIKES", Type: "member", From: Person.At("_id"), To: Topic.At("likes")}
)

// openClub returns a store with five members, and a function that removes it.
func openClub(ctx context.Context) (db *embedded.DB, remove func()) {
	dir, err := os.MkdirTemp("", "club")
	check(err)
	db, err = embedded.Open(dir, nil)
	check(err)
	check(views.Deploy(ctx, db, Follows, Likes))
	check(readside.PutMany(ctx, db, []Member{
		{Meta: readside.Meta{ID: "ann"}, Follows: []string{"bob", "cat"}, Likes: []string{"go", "graphs"}},
		{Meta: readside.Meta{ID: "bob"}, Follows: []string{"cat", "dan"}, Likes: []string{"go", "chess"}},
		{Meta: readside.Meta{ID: "cat"}, Follows: []string{"dan"}, Likes: []string{"chess"}},
		{Meta: readside.Meta{ID: "dan"}, Likes: []string{"go", "graphs"}},
		{Meta: readside.Meta{ID: "eve"}, Follows: []string{"cat"}},
	}))
	return db, func() {
		check(db.Close())
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleSuggest() {
	ctx := context.Background()
	db, remove := openClub(ctx)
	defer remove()

	people, err := graph.Suggest(ctx, graph.FromViews(db), Follows, "ann", nil)
	check(err)
	for _, p := range people {
		fmt.Println("ann may know", p.Key, "through", p.Common)
	}
	// Output:
	// ann may know dan through [bob cat]
	// ann may know eve through [cat]
}

// Between two kinds of node, Suggest finds those of one kind that are alike.
func ExampleSuggest_twoKinds() {
	ctx := context.Background()
	db, remove := openClub(ctx)
	defer remove()

	topics, err := graph.Suggest(ctx, graph.FromViews(db), Likes, "go", &graph.SuggestOptions{
		Reverse: true, // "go" is at the To end
		Score:   graph.Jaccard,
	})
	check(err)
	for _, t := range topics {
		fmt.Printf("%.2f %s, liked by %v\n", t.Score, t.Key, t.Common)
	}
	// Output:
	// 0.67 graphs, liked by [ann dan]
	// 0.25 chess, liked by [bob]
}

func ExampleTriangles() {
	ctx := context.Background()
	db, remove := openClub(ctx)
	defer remove()

	counts, err := graph.Triangles(ctx, graph.FromViews(db), Follows, nil)
	check(err)
	fmt.Printf("%+v\n", counts)
	// Output: {Nodes:5 Edges:6 Triangles:2}
}

func ExampleFromViews() {
	ctx := context.Background()
	db, remove := openClub(ctx)
	defer remove()

	for link, err := range graph.FromViews(db).Links(ctx, Follows, graph.In, []string{"cat"}) {
		check(err)
		fmt.Println(link.From, "follows", link.To)
	}
	// Unordered output:
	// ann follows cat
	// bob follows cat
	// eve follows cat
}
