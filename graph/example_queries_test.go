package graph_test

import (
	"context"
	"fmt"
	"os"

	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/example"
	"github.com/readside/readside/internal/exampledb"
	"github.com/readside/readside/views"
)

// In 1907 the Triple Entente faced the Triple Alliance. Seven of the fifteen
// relations among the six powers are enough to find the two sides of 1914, when
// Italy, which changed sides a year later, was still bound to the Alliance.
func ExampleBalance() {
	ctx := context.Background()
	db := exampledb.Open(
		`{"type":"relation","a":"France","b":"Russia","sign":1}`,
		`{"type":"relation","a":"Britain","b":"France","sign":1}`,
		`{"type":"relation","a":"Austria-Hungary","b":"Germany","sign":1}`,
		`{"type":"relation","a":"Germany","b":"Italy","sign":1}`,
		`{"type":"relation","a":"Austria-Hungary","b":"Italy","sign":1}`,
		`{"type":"relation","a":"France","b":"Germany","sign":-1}`,
		`{"type":"relation","a":"Austria-Hungary","b":"Russia","sign":-1}`,
	)
	defer db.Close()
	power := graph.Node{Label: "Power"}
	regards := graph.Edge{Name: "REGARDS", Type: "relation", From: power.At("a"), To: power.At("b"), Weight: "sign"}
	example.Check(views.Deploy(ctx, db, regards))

	report, err := graph.Balance(ctx, graph.FromViews(db), regards, &graph.BalanceOptions{Predict: true})
	example.Check(err)
	fmt.Println(report.Camps[0], "against", report.Camps[1])
	for _, p := range report.Forecast.Predictions {
		fmt.Printf("%+d %s and %s, because of %v\n", p.Sign, p.A, p.B, append(p.Friendly, p.Hostile...))
	}
	// Output:
	// [Austria-Hungary Germany Italy] against [Britain France Russia]
	// -1 Austria-Hungary and France, because of [Germany Russia]
	// -1 Germany and Russia, because of [Austria-Hungary France]
	// -1 Britain and Germany, because of [France]
	// +1 Britain and Russia, because of [France]
	// -1 France and Italy, because of [Germany]
	// -1 Italy and Russia, because of [Austria-Hungary]
}

func ExampleForecastOf() {
	ctx := context.Background()
	db := exampledb.Open(
		`{"a":"Britain","b":"France","sign":1}`,
		`{"a":"France","b":"Russia","sign":1}`,
		`{"a":"France","b":"Germany","sign":-1}`,
	)
	defer db.Close()
	power := graph.Node{Label: "Power"}
	regards := graph.Edge{Name: "REGARDS", From: power.At("a"), To: power.At("b"), Weight: "sign"}
	example.Check(views.Deploy(ctx, db, regards))

	forecast, err := graph.ForecastOf(ctx, graph.FromViews(db), regards, "Britain", 5)
	example.Check(err)
	for _, p := range forecast.Predictions {
		fmt.Printf("%+d %s\n", p.Sign, p.B)
	}
	// Output:
	// -1 Germany
	// +1 Russia
}

func ExampleRecommend() {
	ctx := context.Background()
	db := openClub(ctx)
	defer db.Close()
	g := graph.FromViews(db)

	byTaste, err := graph.Recommend(ctx, g, Likes, "ann", nil)
	example.Check(err)
	fmt.Println("ann:", byTaste.Items[0].Key, "is liked by", byTaste.Items[0].Because)

	byFriends, err := graph.Recommend(ctx, g, Likes, "cat", &graph.RecommendOptions{Via: &Follows})
	example.Check(err)
	fmt.Println("cat:", byFriends.Items[0].Key, "is liked by", byFriends.Items[0].Because)

	newcomer, err := graph.Recommend(ctx, g, Likes, "eve", nil)
	example.Check(err)
	fmt.Println("eve:", newcomer.Items[0].Key, "is popular:", newcomer.Popular)
	// Output:
	// ann: chess is liked by [bob]
	// cat: go is liked by [ann bob dan]
	// eve: go is popular: true
}

func ExampleDocuments() {
	ctx := context.Background()
	db := openClub(ctx)
	defer db.Close()
	g := graph.FromViews(db)

	people, err := graph.Suggest(ctx, g, Follows, "ann", nil)
	example.Check(err)
	members, err := graph.Documents[Member](ctx, db, g, Person, people)
	example.Check(err)
	for _, m := range members {
		fmt.Println(m.Doc.ID, "likes", m.Doc.Likes, "and knows", m.Result.Common)
	}
	// Output:
	// dan likes [go graphs] and knows [bob cat]
	// eve likes [] and knows [cat]
}

func ExampleBridges() {
	ctx := context.Background()
	db := openClub(ctx)
	defer db.Close()

	bridges, err := graph.Bridges(ctx, graph.FromViews(db), Follows, nil)
	example.Check(err)
	for _, b := range bridges.Items {
		fmt.Println(b.A, b.B, "the only way:", b.Span == graph.NoDetour)
	}
	// Output: cat eve the only way: true
}

func ExampleViolations() {
	ctx := context.Background()
	db := openClub(ctx)
	defer db.Close()

	broken, err := graph.Violations(ctx, graph.FromViews(db), Follows, 1, nil)
	example.Check(err)
	for _, v := range broken.Items {
		fmt.Println(v.Key, "could introduce", v.A, "to", v.B, "- open pairs:", v.Open)
	}
	// Output:
	// cat could introduce ann to dan - open pairs: 4
	// bob could introduce ann to dan - open pairs: 1
}

func ExampleClustering() {
	ctx := context.Background()
	db := openClub(ctx)
	defer db.Close()

	all, err := graph.Clustering(ctx, graph.FromViews(db), Follows)
	example.Check(err)
	cat, err := graph.ClusteringOf(ctx, graph.FromViews(db), Follows, "cat")
	example.Check(err)
	fmt.Printf("%.2f on average, %.2f for cat\n", all.Average, cat.Coefficient)
	// Output: 0.60 on average, 0.33 for cat
}

func ExamplePath() {
	ctx := context.Background()
	db := openClub(ctx)
	defer db.Close()

	path, err := graph.Path(ctx, graph.FromViews(db), Likes, "cat", "dan", nil)
	example.Check(err)
	fmt.Println(path)
	// Output: [{Person cat} {Topic chess} {Person bob} {Topic go} {Person dan}]
}

func ExampleNeighbourhood() {
	ctx := context.Background()
	db := openClub(ctx)
	defer db.Close()

	near, err := graph.Neighbourhood(ctx, graph.FromViews(db), Follows, "ann", nil)
	example.Check(err)
	example.Check(near.WriteDOT(os.Stdout))
	// Output:
	// graph {
	//   n0 [label="ann", style=bold];
	//   n1 [label="bob"];
	//   n2 [label="cat"];
	//   n0 -- n1;
	//   n0 -- n2;
	//   n1 -- n2;
	// }
}
