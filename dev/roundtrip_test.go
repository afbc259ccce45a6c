package dev_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/go-kivik/kivik/v4"
	_ "github.com/go-kivik/kivik/v4/couchdb"
	"github.com/neo4j/neo4j-go-driver/v5/neo4j"
	"github.com/opensearch-project/opensearch-go/v4"
	"github.com/opensearch-project/opensearch-go/v4/opensearchapi"
	"github.com/redis/go-redis/v9"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/readside/readside/internal/testenv"
)

// city is the value sent to each server. It is not ASCII, to catch a server
// that runs with the wrong encoding.
const city = "São Tomé"

// The value comes back through a view, so the JavaScript engine has to work.
func TestCouchDB(t *testing.T) {
	ctx := testContext(t)
	name := path.Base(testenv.CouchDatabase(t))
	client, err := kivik.New("couch", testenv.CouchDB(t))
	must(t, err)
	defer client.Close()
	must(t, client.CreateDB(ctx, name))
	db := client.DB(name)

	_, err = db.Put(ctx, "STP", map[string]string{"capital": city})
	must(t, err)
	_, err = db.Put(ctx, "_design/test", json.RawMessage(
		`{"views": {"capitals": {"map": "function (doc) { emit(doc.capital) }"}}}`))
	must(t, err)

	rows := db.Query(ctx, "test", "capitals")
	defer rows.Close()
	if !rows.Next() {
		t.Fatalf("the view has no rows (error: %v)", rows.Err())
	}
	var got string
	must(t, rows.ScanKey(&got))
	wantCity(t, got)
}

// The value comes back through a change stream, which only a replica set has.
func TestMongoDB(t *testing.T) {
	ctx := testContext(t)
	client, err := mongo.Connect(options.Client().ApplyURI(testenv.MongoDB(t)))
	must(t, err)
	defer func() { must(t, client.Disconnect(ctx)) }()
	db := client.Database(uniqueName())
	defer func() { must(t, db.Drop(ctx)) }()
	countries := db.Collection("countries")

	changes, err := countries.Watch(ctx, mongo.Pipeline{})
	must(t, err)
	defer changes.Close(ctx)
	_, err = countries.InsertOne(ctx, bson.M{"capital": city})
	must(t, err)

	if !changes.Next(ctx) {
		t.Fatalf("the change stream ended (error: %v)", changes.Err())
	}
	var change struct {
		Document struct{ Capital string } `bson:"fullDocument"`
	}
	must(t, changes.Decode(&change))
	wantCity(t, change.Document.Capital)
}

func TestRedis(t *testing.T) {
	ctx := testContext(t)
	opts, err := redis.ParseURL(testenv.Redis(t))
	must(t, err)
	client := redis.NewClient(opts)
	defer client.Close()

	key := uniqueName()
	must(t, client.Set(ctx, key, city, time.Minute).Err())
	got, err := client.GetDel(ctx, key).Result()
	must(t, err)
	wantCity(t, got)
}

func TestOpenSearch(t *testing.T) {
	ctx := testContext(t)
	client, err := opensearchapi.NewClient(opensearchapi.Config{
		Client: opensearch.Config{Addresses: []string{testenv.OpenSearch(t)}},
	})
	must(t, err)

	index := uniqueName()
	_, err = client.Index(ctx, opensearchapi.IndexReq{
		Index:  index,
		Body:   strings.NewReader(`{"capital": "` + city + `"}`),
		Params: opensearchapi.IndexParams{Refresh: "true"},
	})
	must(t, err)
	defer func() {
		_, err := client.Indices.Delete(ctx, opensearchapi.IndicesDeleteReq{Indices: []string{index}})
		must(t, err)
	}()

	found, err := client.Search(ctx, &opensearchapi.SearchReq{
		Indices: []string{index},
		Body:    strings.NewReader(`{"query": {"match": {"capital": "tomé"}}}`),
	})
	must(t, err)
	if n := len(found.Hits.Hits); n != 1 {
		t.Fatalf("the search has %d hits, want 1", n)
	}
	var got struct{ Capital string }
	must(t, json.Unmarshal(found.Hits.Hits[0].Source, &got))
	wantCity(t, got.Capital)
}

func TestNeo4j(t *testing.T) {
	ctx := testContext(t)
	driver, err := neo4j.NewDriverWithContext(testenv.Neo4j(t), neo4j.NoAuth())
	must(t, err)
	defer driver.Close(ctx)

	params := map[string]any{"id": uniqueName(), "city": city}
	run := func(cypher string) []*neo4j.Record {
		t.Helper()
		result, err := neo4j.ExecuteQuery(ctx, driver, cypher, params, neo4j.EagerResultTransformer)
		must(t, err)
		return result.Records
	}
	run(`CREATE (:ReadsideTest {id: $id, capital: $city})`)
	defer run(`MATCH (n:ReadsideTest {id: $id}) DELETE n`)

	records := run(`MATCH (n:ReadsideTest {id: $id}) RETURN n.capital AS capital`)
	if len(records) != 1 {
		t.Fatalf("the query has %d records, want 1", len(records))
	}
	got, _, err := neo4j.GetRecordValue[string](records[0], "capital")
	must(t, err)
	wantCity(t, got)
}

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func uniqueName() string { return "readside_test_" + strings.ToLower(rand.Text()) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCity(t *testing.T, got string) {
	t.Helper()
	if got != city {
		t.Errorf("read back %q, want %q", got, city)
	}
}
