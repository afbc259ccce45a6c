package graphsync_test

import (
	"context"
	"fmt"
	"log"

	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/graphsync"
)

func Example() {
	ctx := context.Background()
	user := graph.Node{Label: "User", Type: "user", Properties: []string{"name"}}
	follows := graph.Edge{Name: "FOLLOWS", Type: "user", From: user.At("_id"), To: user.At("follows")}

	db, err := embedded.Open("data", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	g, err := graphsync.Open(ctx, "bolt://neo4j:secret@localhost", db, nil, []graph.Edge{follows}, nil)
	if err == nil {
		defer g.Close()
		err = feed.New(db, g, nil).CatchUp(ctx)
	}
	if err != nil {
		log.Print(err)
		return
	}

	type star struct {
		Name string
		Fans int
	}
	const mostFollowed = `MATCH (:User)-[:FOLLOWS]->(u) RETURN u.name AS name, count(*) AS fans ORDER BY fans DESC LIMIT $n`
	for s, err := range graphsync.Query[star](ctx, g, mostFollowed, map[string]any{"n": 3}) {
		fmt.Println(s.Name, s.Fans, err)
	}
}
