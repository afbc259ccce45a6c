package feed_test

import (
	"context"
	"fmt"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/example"
	"github.com/readside/readside/internal/exampledb"
	"github.com/readside/readside/views"
)

func ExampleFollower_Wait() {
	db := exampledb.Open(`{"_id": "c1", "on": "bikes"}`) // or CouchDB, or MongoDB
	defer db.Close()
	dir, remove := example.Folder()
	defer remove()
	mirror, err := embedded.OpenMirror(dir, db, nil)
	example.Check(err)
	defer mirror.Close()

	ctx, stop := context.WithCancel(context.Background())
	follower, stopped := feed.New(db, mirror, nil), make(chan error)
	go func() { stopped <- follower.Run(ctx) }()

	example.Check(readside.Create(ctx, db, &readside.Doc{JSON: []byte(`{"on": "bikes"}`)}))
	example.Check(follower.Wait(ctx))
	fmt.Println(views.Count(ctx, mirror, views.View{Key: views.Fields("on")}, "bikes"))

	stop()
	example.Check(<-stopped)
	// Output: 2 <nil>
}

func ExampleFunc() {
	ctx := context.Background()
	db := exampledb.Open(`{"_id": "bikes"}`)
	defer db.Close()
	dir, remove := example.Folder()
	defer remove()
	ledger, err := embedded.OpenMirror(dir, db, nil)
	example.Check(err)
	defer ledger.Close()

	announce := feed.New(db, feed.Func(ledger, "1", func(_ context.Context, changes []readside.Change) error {
		for _, change := range changes {
			fmt.Println(change.Doc.ID, "deleted:", change.Deleted)
		}
		return nil
	}), nil)

	example.Check(announce.CatchUp(ctx))
	example.Check(readside.Delete(ctx, db, "bikes"))
	example.Check(announce.CatchUp(ctx))
	// Output:
	// bikes deleted: false
	// bikes deleted: true
}
