package jobs_test

import (
	"context"
	"crypto/rand"
	"flag"
	"os"
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// db holds the examples' jobs, and a collection for each test.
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

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
