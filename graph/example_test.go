package graph_test

import (
	"context"
	"fmt"

	"github.com/readside/readside"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/example"
	"github.com/readside/readside/internal/exampledb"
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

// openClub returns a store with five members.
func openClub(ctx context.Context) *exampledb.DB {
	db := exampledb.Open()
	example.Check(views.Deploy(ctx, db, Follows, Likes))
	example.Check(readside.PutMany(ctx, db, []Member{
		{ID: "ann", Follows: []string{"bob", "cat"}, Likes: []string{"go", "graphs"}},
		{ID: "bob", Follows: []string{"cat", "dan"}, Likes: []string{"go", "chess"}},
		{ID: "cat", Follows: []string{"dan"}, Likes: []string{"chess"}},
		{ID: "dan", Likes: []string{"go", "graphs"}},
		{ID: "eve", Follows: []string{"cat"}},
	}))
	return db
}

func ExampleSuggest() {
	ctx := context.Background()
	db := openClub(ctx)
	defer db.Close()

	people, err := graph.Suggest(ctx, graph.FromViews(db), Follows, "ann", nil)
	example.Check(err)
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
	db := openClub(ctx)
	defer db.Close()

	topics, err := graph.Suggest(ctx, graph.FromViews(db), Likes, "go", &graph.SuggestOptions{
		Reverse: true, // "go" is at the To end
		Score:   graph.Jaccard,
	})
	example.Check(err)
	for _, t := range topics {
		fmt.Printf("%.2f %s, liked by %v\n", t.Score, t.Key, t.Common)
	}
	// Output:
	// 0.67 graphs, liked by [ann dan]
	// 0.25 chess, liked by [bob]
}

func ExampleTriangles() {
	ctx := context.Background()
	db := openClub(ctx)
	defer db.Close()

	counts, err := graph.Triangles(ctx, graph.FromViews(db), Follows, nil)
	example.Check(err)
	fmt.Printf("%+v\n", counts)
	// Output: {Nodes:5 Edges:6 Triangles:2}
}

func ExampleFromViews() {
	ctx := context.Background()
	db := openClub(ctx)
	defer db.Close()

	for link, err := range graph.FromViews(db).Links(ctx, Follows, graph.In, []string{"cat"}) {
		example.Check(err)
		fmt.Println(link.From, "follows", link.To)
	}
	// Unordered output:
	// ann follows cat
	// bob follows cat
	// eve follows cat
}
