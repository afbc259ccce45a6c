package atomic_test

import (
	"context"
	"crypto/rand"
	"flag"
	"os"
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// db is the examples' database.
var db *mongo.Database

// TestMain skips the examples if there is no server, which they cannot do themselves.
func TestMain(m *testing.M) {
	flag.Parse()
	uri := os.Getenv("READSIDE_TEST_MONGODB")
	if uri == "" {
		check(flag.Set("test.skip", "^Example"))
		os.Exit(m.Run())
	}
	db = must(mongo.Connect(options.Client().ApplyURI(uri))).Database("readside_test_" + rand.Text())
	m.Run()
	check(db.Drop(context.Background()))
}

func check(err error) { must(0, err) }
