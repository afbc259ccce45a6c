package graphsync_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/readside/readside/feed"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/graphsync"
	"github.com/readside/readside/internal/example"
	"github.com/readside/readside/internal/exampledb"
)

var (
	address = os.Getenv("READSIDE_TEST_NEO4J") // such as bolt://neo4j:secret@localhost
	options = &graphsync.Options{Namespace: example.Name(), Timeout: time.Minute}

	User    = graph.Node{Label: "User", Type: "user", Properties: []string{"name"}}
	Follows = graph.Edge{Name: "FOLLOWS", Type: "user", From: User.At("_id"), To: User.At("follows")}

	club = []string{
		`{"_id":"ann","type":"user","name":"Ann","follows":["bob","cat"]}`,
		`{"_id":"bob","type":"user","name":"Bob","follows":["cat","dan"]}`,
		`{"_id":"cat","type":"user","name":"Cat"}`,
		`{"_id":"dan","type":"user","name":"Dan","follows":["bob","cat"]}`,
	}
)

// The queries of package graph read from Neo4j as they do from views.
func Example() {
	ctx := context.Background()
	db := exampledb.Open(club...)
	defer db.Close()
	g, err := graphsync.Open(ctx, address, db, nil, []graph.Edge{Follows}, options)
	example.Check(err)
	defer drop(g)
	example.Check(feed.New(db, g, nil).CatchUp(ctx)) // or Run, to keep following

	people, err := graph.Suggest(ctx, g, Follows, "ann", nil)
	example.Check(err)
	for _, p := range people {
		fmt.Println(p.Key, "through", p.Common)
	}
	// Output: dan through [bob cat]
}

func ExampleQuery() {
	ctx := context.Background()
	db := exampledb.Open(club...)
	defer db.Close()
	g, err := graphsync.Open(ctx, address, db, nil, []graph.Edge{Follows}, options)
	example.Check(err)
	defer drop(g)
	example.Check(feed.New(db, g, nil).CatchUp(ctx))

	type star struct {
		Name string
		Fans int
	}
	// The second label keeps out the users of other namespaces.
	mostFollowed := `MATCH (:User:` + g.Label() + `)-[:FOLLOWS]->(u)
		RETURN u.name AS name, count(*) AS fans ORDER BY fans DESC LIMIT $n`
	for s, err := range graphsync.Query[star](ctx, g, mostFollowed, map[string]any{"n": 2}) {
		example.Check(err)
		fmt.Println(s.Name, s.Fans)
	}
	// Output:
	// Cat 3
	// Bob 2
}

func drop(g *graphsync.Graph) { example.Check(errors.Join(g.Drop(context.Background()), g.Close())) }
