package mongofeed_test

import (
	"context"
	"fmt"

	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/mongofeed"
	"github.com/readside/readside/views"
)

// A mirror gives a MongoDB database views. This example needs a replica set.
func ExampleOpen() {
	ctx := context.Background()
	db, err := mongofeed.Open(ctx, "mongodb://localhost/food", nil)
	if err != nil {
		panic(err)
	}
	defer db.Close()
	mirror, err := embedded.OpenMirror("mirror", db, nil)
	if err != nil {
		panic(err)
	}
	defer mirror.Close()
	if err := feed.New(db, mirror, nil).CatchUp(ctx); err != nil {
		panic(err)
	}

	byFood := views.View{Type: "restaurants", Key: views.Fields("type_of_food")}
	fmt.Println(views.Count(ctx, mirror, byFood, "Curry"))
}
