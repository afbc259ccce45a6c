package mongofeed_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/example"
	"github.com/readside/readside/mongofeed"
	"github.com/readside/readside/views"
)

// A mirror gives a MongoDB database views. The server must be a replica set.
func Example() {
	ctx := context.Background()
	food, drop := newDatabase(ctx)
	defer drop()
	_, err := food.Collection("restaurants").InsertMany(ctx, []bson.M{{"serves": "Curry"}, {"serves": "Pizza"}, {"serves": "Curry"}})
	example.Check(err)

	db, err := mongofeed.New(food, nil) // or mongofeed.Open(ctx, "mongodb://localhost/food", nil)
	example.Check(err)
	defer db.Close()
	dir, remove := example.Folder()
	defer remove()
	mirror, err := embedded.OpenMirror(dir, db, nil)
	example.Check(err)
	defer mirror.Close()
	example.Check(feed.New(db, mirror, nil).CatchUp(ctx))

	byFood := views.View{Type: "restaurants", Key: views.Fields("serves")}
	fmt.Println(views.Count(ctx, mirror, byFood, "Curry"))
	// Output: 2 <nil>
}

func newDatabase(ctx context.Context) (db *mongo.Database, drop func()) {
	client, err := mongo.Connect(options.Client().ApplyURI(os.Getenv("READSIDE_TEST_MONGODB")))
	example.Check(err)
	db = client.Database(example.Name())
	return db, func() { example.Check(errors.Join(db.Drop(ctx), client.Disconnect(ctx))) }
}
