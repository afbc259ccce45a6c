package dev_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/go-kivik/kivik/v4"
	_ "github.com/go-kivik/kivik/v4/couchdb"
	"github.com/neo4j/neo4j-go-driver/v6/neo4j"
	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"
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
	ctx, index := testContext(t), testenv.OpenSearch(t)+"/"+uniqueName()
	send := func(method, path, body string) gjson.Result {
		req, err := http.NewRequestWithContext(ctx, method, index+path, strings.NewReader(body))
		must(t, err)
		req.Header.Set("Content-Type", "application/json")
		resp, err := http.DefaultClient.Do(req)
		must(t, err)
		defer resp.Body.Close()
		reply, err := io.ReadAll(resp.Body)
		must(t, err)
		if resp.StatusCode >= http.StatusMultipleChoices {
			t.Fatalf("%s %s: %s", method, path, reply)
		}
		return gjson.ParseBytes(reply)
	}
	send(http.MethodPost, "/_doc?refresh=true", `{"capital": "`+city+`"}`)
	defer send(http.MethodDelete, "", "")

	found := send(http.MethodPost, "/_search", `{"query": {"match": {"capital": "tomé"}}}`)
	wantCity(t, found.Get("hits.hits.0._source.capital").Str)
}

func TestNeo4j(t *testing.T) {
	ctx := testContext(t)
	driver, err := neo4j.NewDriver(testenv.Neo4j(t), neo4j.NoAuth())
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
