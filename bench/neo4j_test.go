package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/neo4j/neo4j-go-driver/v6/neo4j"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/graphsync"
	"github.com/readside/readside/internal/graphtest"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/views"
)

// A neo is a graph in a namespace of its own, and the bare driver beside it.
type neo struct {
	*graphsync.Graph
	b        *testing.B
	driver   neo4j.Driver
	follower *feed.Follower
}

func openNeo(b *testing.B, db readside.Store, edges ...graph.Edge) neo {
	address, err := url.Parse(testenv.Neo4j(b))
	check(b, err)
	auth := neo4j.NoAuth()
	if password, ok := address.User.Password(); ok {
		auth = neo4j.BasicAuth(address.User.Username(), password, "")
	}
	driver, err := neo4j.NewDriver(address.Scheme+"://"+address.Host, auth)
	check(b, err)
	g, err := graphsync.New(driver, db, nil, edges, &graphsync.Options{Namespace: "bench_" + rand.Text(), Timeout: time.Minute})
	check(b, err)
	b.Cleanup(func() {
		check(b, g.Drop(context.Background()))
		check(b, driver.Close(context.Background()))
	})
	return neo{g, b, driver, feed.New(db, g, &feed.Options{Patience: time.Minute})}
}

// run runs one transaction with the bare driver. NS is the namespace's label.
func (n neo) run(cypher string, params map[string]any) (rows [][]any) {
	n.b.Helper()
	ctx := context.Background()
	session := n.driver.NewSession(ctx, neo4j.SessionConfig{})
	defer session.Close(ctx)
	result, err := session.Run(ctx, strings.ReplaceAll(cypher, ":NS", ":"+n.Label()), params)
	check(n.b, err)
	for result.Next(ctx) {
		rows = append(rows, result.Record().Values)
	}
	check(n.b, result.Err())
	return rows
}

func (n neo) expect(cypher string, want ...any) {
	n.b.Helper()
	if got := n.run(cypher, nil); fmt.Sprint(got) != fmt.Sprint([][]any{want}) {
		n.b.Fatalf("%s gave %v, want %v", cypher, got, want)
	}
}

func (n neo) catchUp() { check(n.b, n.follower.CatchUp(n.b.Context())) }

func neoStore(b *testing.B, docs []string) *embedded.DB {
	db := openEmbedded(b, b.TempDir())
	graphtest.Backend{Store: db}.Put(b, docs...)
	return db
}

// A rule is a constraint or an index.
type rule struct{ kind, label, on string }

// BenchmarkNeo4jSync loads ideas and comments as nodes, with a relationship from
// each comment to its idea. Every side reads the same store in batches of 2,000,
// and has its schema made before the clock starts.
func BenchmarkNeo4jSync(b *testing.B) {
	docs := size(20_000, 50)
	db := neoStore(b, nil)
	check(b, readside.PutMany(b.Context(), db, slices.Collect(posts(docs))))
	idea := graph.Node{Label: "Idea", Type: "idea", Properties: []string{"author", "slug"}}
	comment := graph.Node{Label: "Comment", Type: "comment", Properties: []string{"author"}}
	n := openNeo(b, db, graph.Edge{Name: "ON", Type: "comment", From: comment.At("_id"), To: idea.At("comment_on")})
	ours := func() float64 {
		check(b, n.Drop(b.Context()))
		_, err := n.Raise(b.Context(), false)
		check(b, err)
		perSecond := rate(docs, n.catchUp)
		n.expect("MATCH (c:Comment:NS)-[:ON]->(i:Idea) RETURN count(c.author), count(DISTINCT i.slug)", docs/threadSize*commentsPerIdea, docs/threadSize)
		return perSecond
	}

	// bare loads the first count documents with the given way to write a batch, into
	// labels of its own that have the given constraints and indexes.
	bare := func(count int, schema []rule, write func(labels *strings.Replacer, ideas, comments []any)) side {
		return func() float64 {
			name := "Bench" + rand.Text()
			labels := strings.NewReplacer(":Idea", ":Idea"+name, ":Comment", ":Comment"+name, ":Node", ":Node"+name, ":Record", ":Record"+name)
			for _, r := range schema {
				label := r.label + name
				n.run(fmt.Sprintf("CREATE %s %s FOR (n:%[2]s) %s", r.kind, label, r.on), nil)
				n.run("CALL db.awaitIndex($name)", map[string]any{"name": label})
				defer n.run("DROP "+r.kind+" "+label, nil)
				defer n.run("MATCH (n:"+label+") CALL { WITH n DETACH DELETE n } IN TRANSACTIONS", nil)
			}
			comments := 0
			perSecond := rate(count, func() {
				for q, left := (readside.ChangesQuery{}), count; left > 0; left -= q.Limit {
					q.Limit = min(left, 2000)
					batch, err := readside.Changes(b.Context(), db, q)
					check(b, err)
					rows := map[string][]any{}
					for _, c := range batch.Changes {
						var p post
						check(b, c.Doc.Decode(&p))
						rows[p.Type] = append(rows[p.Type], map[string]any{"id": p.ID, "author": p.Author, "slug": p.Slug, "on": p.On})
					}
					write(labels, rows["idea"], rows["comment"])
					q.Since, comments = batch.Next, comments+len(rows["comment"])
				}
			})
			n.expect(labels.Replace("MATCH (c:Comment)-[:ON]->(:Idea) RETURN count(c.author)"), comments)
			return perSecond
		}
	}
	const (
		mergeIdea    = "MERGE (i:Idea {key: r.id}) SET i.author = r.author, i.slug = r.slug"
		mergeComment = "MERGE (c:Comment {key: r.id}) SET c.author = r.author MERGE (i:Idea {key: r.on}) MERGE (c)-[:ON {weight: 1.0}]->(i)"
	)
	keys := []rule{{"CONSTRAINT", "Idea", "REQUIRE n.key IS UNIQUE"}, {"CONSTRAINT", "Comment", "REQUIRE n.key IS UNIQUE"}}
	b.Run("merge", func(b *testing.B) {
		compare(b, 3, bare(size(2000, 10), keys, func(labels *strings.Replacer, ideas, comments []any) {
			for cypher, rows := range map[string][]any{mergeIdea: ideas, mergeComment: comments} {
				for _, r := range rows {
					n.run(labels.Replace("WITH $r AS r "+cypher), map[string]any{"r": r})
				}
			}
		}), ours)
	})
	unwinding := func(idea, comment string) func(*strings.Replacer, []any, []any) {
		return func(labels *strings.Replacer, ideas, comments []any) {
			n.run(labels.Replace("CALL { UNWIND $ideas AS r "+idea+" } CALL { UNWIND $comments AS r "+comment+" }"),
				map[string]any{"ideas": ideas, "comments": comments})
		}
	}
	unwind := bare(docs, keys, unwinding(mergeIdea, mergeComment))
	b.Run("unwind", func(b *testing.B) { compare(b, 3, unwind, ours) })

	// This stores what readside must, so that a document's share can be removed and a
	// rebuild swept: owners, marks, a record of each document, and their indexes. It
	// knows that every document is new, and keeps no checkpoint, so it is the limit.
	const record = " CREATE (:Record {_rs_id: 'bench_ABCDEFGHIJKLMNOPQRSTUVWXYZ/' + r.id, _rs_load: 1234567890, size: 2, parts: r.id + r.on})"
	sameData := bare(docs,
		[]rule{{"INDEX", "Idea", "ON n.key"}, {"INDEX", "Comment", "ON n.key"}, {"INDEX", "Record", "ON n._rs_id"}, {"CONSTRAINT", "Node", "REQUIRE n._rs_node IS UNIQUE"}},
		unwinding(`MERGE (i:Node {_rs_node: 'Idea:' + r.id})
			SET i:Idea, i.key = r.id, i._rs_owner = r.id, i._rs_load = 1234567890, i.author = r.author, i.slug = r.slug`+record,
			`MERGE (i:Node {_rs_node: 'Idea:' + r.on}) ON CREATE SET i:Idea, i.key = r.on, i._rs_load = 1234567890
			CREATE (:Comment:Node {_rs_node: 'Comment:' + r.id, key: r.id, _rs_owner: r.id, _rs_load: 1234567890, author: r.author})
				-[:ON {weight: 1.0, _rs_owner: r.id, _rs_load: 1234567890}]->(i)`+record))
	b.Run("same-data", func(b *testing.B) { compare(b, 3, sameData, ours) })
	b.Run("limit", func(b *testing.B) { compare(b, 3, unwind, sameData) })
}

func BenchmarkNeo4jMovielens(b *testing.B) {
	if testing.Short() {
		b.Skip("the known counts are those of the whole data set")
	}
	var docs []string
	for _, row := range graphtest.Rows(b, "movielens/movies.csv") {
		docs = append(docs, fmt.Sprintf(`{"_id":%q,"type":"film","title":%q}`, row[0], row[1]))
	}
	for _, row := range graphtest.Rows(b, "movielens/ratings.csv") {
		docs = append(docs, fmt.Sprintf(`{"_id":"%s:%s","type":"rating","by":%[1]s,"film":%[2]s,"stars":%s}`, row[0], row[1], row[2]))
	}
	user, film := graph.Node{Label: "User"}, graph.Node{Label: "Film", Type: "film", Properties: []string{"title"}}
	n := openNeo(b, neoStore(b, docs), graph.Edge{Name: "RATED", Type: "rating", From: user.At("by"), To: film.At("film"), Weight: "stars"})
	b.ReportMetric(rate(len(docs), n.catchUp), "docs/s")
	n.expect("RETURN COUNT { (:User:NS) }, COUNT { (:Film:NS) }, COUNT { (:User:NS)-[:RATED]->(:Film) }", 610, 9742, 100_836)
	n.expect("MATCH (f:Film:NS)<-[:RATED]-() WITH f, count(*) AS n ORDER BY n DESC LIMIT 3 RETURN collect(f.key), collect(n)", []int{356, 318, 296}, []int{329, 317, 307})
}

// BenchmarkNeo4jFacebook gives the hand-written Cypher the same graph and indexes.
// Both statements count on it having one relationship for each pair.
func BenchmarkNeo4jFacebook(b *testing.B) {
	var n neo
	var db *embedded.DB
	backend, links := graphtest.LoadEdgeList(b, func(_ testing.TB, edges ...graph.Edge) graphtest.Backend {
		db = neoStore(b, nil)
		check(b, views.Deploy(b.Context(), db, graphtest.Friends))
		n = openNeo(b, db, edges...)
		return graphtest.Backend{Store: db, Graph: n}
	}, size("facebook/edges.csv", "karate/edges.csv"))
	want := size(graph.Counts{Nodes: 4039, Edges: 88_234, Triangles: 1_612_010}, graph.Counts{Nodes: 34, Edges: 78, Triangles: 45})
	n.catchUp()
	n.expect("RETURN COUNT { (:Tag:NS) }, COUNT { (:NS)-[:FRIENDS]->() }", want.Nodes, want.Edges)

	b.Run("triangles", func(b *testing.B) {
		compare(b, 3, func() float64 {
			return rate(1, func() {
				n.expect(`MATCH (a:NS)-[:FRIENDS]-(b)-[:FRIENDS]-(c)-[:FRIENDS]-(a) WHERE id(a) < id(b) AND id(b) < id(c) RETURN count(*)`, want.Triangles)
			})
		}, func() float64 {
			return rate(1, func() {
				if got, err := graph.Triangles(b.Context(), backend.Graph, graphtest.Friends, nil); err != nil || got != want {
					b.Fatalf("got %+v and %v", got, err)
				}
			})
		})
	})

	var keys []string
	for i := 0; i < len(links); i += len(links) / size(100, 3) {
		keys = append(keys, links[i].To)
	}
	answers := map[string]string{}
	suggesting := func(suggest func(key string) [][]any) side {
		return func() float64 {
			return rate(len(keys), func() {
				for _, key := range keys {
					got := fmt.Sprint(suggest(key))
					if first, ok := answers[key]; ok && got != first {
						b.Fatalf("the suggestions for %s are both %s and %s", key, first, got)
					}
					answers[key] = got
				}
			})
		}
	}
	byHand := suggesting(func(key string) [][]any {
		return n.run(`MATCH (me:Tag:NS {key: $key})-[:FRIENDS]-(friend)-[:FRIENDS]-(other) WHERE other <> me
			WITH me, other, count(friend) AS common WHERE NOT (me)-[:FRIENDS]-(other)
			RETURN other.key AS key, common ORDER BY common DESC, key LIMIT 10`, map[string]any{"key": key})
	})
	folder := db.Indexes().Backend
	cold := forgetful{db, folder, folder.(index.Local)}
	for _, c := range []struct {
		name  string
		graph graph.Adjacency
	}{{"suggest", n}, {"suggest-embedded", graph.FromViews(db)}, {"suggest-embedded-cold", graph.FromViews(cold)}} {
		b.Run(c.name, func(b *testing.B) {
			ours := suggesting(func(key string) (rows [][]any) {
				found, err := graph.Suggest(b.Context(), c.graph, graphtest.Friends, key, nil)
				check(b, err)
				for _, s := range found {
					rows = append(rows, []any{s.Key, len(s.Common)})
				}
				return rows
			})
			byHand() // so that the server has planned and compiled both
			ours()
			compare(b, 5, byHand, ours)
		})
	}
}

// A forgetful folder keeps no ties from one read to the next, so every query reads
// all its rows, as the first one after opening does.
type forgetful struct {
	readside.Store
	index.Backend
	index.Local
}

func (f forgetful) Indexes() *index.Set { return &index.Set{Backend: f, TypeField: "type"} }
func (forgetful) Memo() *index.Memo     { return &index.Memo{Room: 64 << 20} }

var (
	neoUser    = graph.Node{Label: "User", Type: "user"}
	neoFollows = graph.Edge{Name: "FOLLOWS", Type: "user", From: neoUser.At("_id"), To: neoUser.At("follows")}
)

// BenchmarkNeo4jDenseNode loads, replaces and deletes one document with many links.
func BenchmarkNeo4jDenseNode(b *testing.B) {
	edges := size(100_000, 50)
	db := neoStore(b, nil)
	n := openNeo(b, db, neoFollows)
	for _, stage := range []string{"load", "replace"} {
		follows := make([]string, edges)
		for i := range follows {
			follows[i] = fmt.Sprintf(`"%s%d"`, stage, i)
		}
		_, err := readside.Upsert(b.Context(), db, "hub", func(doc *readside.Doc) error {
			doc.JSON = []byte(`{"type":"user","follows":[` + strings.Join(follows, ",") + "]}")
			return nil
		})
		check(b, err)
		b.ReportMetric(1/rate(1, n.catchUp), stage+"-s")
		n.expect("RETURN COUNT { (:NS) }, COUNT { (:NS)-[:FOLLOWS]->(u) WHERE u.key STARTS WITH '"+stage+"' }", edges+1, edges)
	}
	check(b, readside.Delete(b.Context(), db, "hub"))
	b.ReportMetric(1/rate(1, n.catchUp), "delete-s")
	n.expect("RETURN COUNT { (:NS) }", 0)
}

// BenchmarkNeo4jLatency times from the start of a write until Cypher sees it.
func BenchmarkNeo4jLatency(b *testing.B) {
	db := neoStore(b, nil)
	n := openNeo(b, db, neoFollows)
	n.catchUp()
	ctx, stop := context.WithCancel(b.Context())
	stopped := make(chan error)
	go func() { stopped <- n.follower.Run(ctx) }()
	var millis []float64
	for i := range size(101, 3) {
		time.Sleep(20 * time.Millisecond) // so that the follower is idle
		id, start := fmt.Sprint("u", i), time.Now()
		graphtest.Backend{Store: db}.Put(b, fmt.Sprintf(`{"_id":%q,"type":"user","follows":"u0"}`, id))
		for len(n.run("MATCH (:User:NS {key: $id})-[:FOLLOWS]->(u) RETURN u.key", map[string]any{"id": id})) == 0 {
			if time.Sleep(time.Millisecond); time.Since(start) > time.Minute {
				b.Fatalf("%s never arrived", id)
			}
		}
		millis = append(millis, time.Since(start).Seconds()*1000)
	}
	stop()
	check(b, <-stopped)
	b.ReportMetric(median(millis), "median-ms")
}
