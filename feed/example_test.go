package feed_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/exampledb"
	"github.com/readside/readside/views"
)

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func ExampleFollower_Wait() {
	db := exampledb.Open(`{"_id": "c1", "on": "bikes"}`) // or CouchDB, or MongoDB
	defer db.Close()
	dir, _ := os.MkdirTemp("", "mirror")
	defer func() { must(os.RemoveAll(dir)) }()
	mirror, err := embedded.OpenMirror(dir, db, nil)
	must(err)
	defer mirror.Close()

	ctx, stop := context.WithCancel(context.Background())
	follower, stopped := feed.New(db, mirror, nil), make(chan error)
	go func() { stopped <- follower.Run(ctx) }()

	must(readside.Create(ctx, db, &readside.Doc{JSON: []byte(`{"on": "bikes"}`)}))
	must(follower.Wait(ctx))
	fmt.Println(views.Count(ctx, mirror, views.View{Key: views.Fields("on")}, "bikes"))

	stop()
	must(<-stopped)
	// Output: 2 <nil>
}

func ExampleFunc() {
	ctx := context.Background()
	db := exampledb.Open(`{"_id": "bikes"}`)
	defer db.Close()
	dir, _ := os.MkdirTemp("", "ledger")
	defer func() { must(os.RemoveAll(dir)) }()
	ledger, err := embedded.OpenMirror(dir, db, nil)
	must(err)
	defer ledger.Close()

	announce := feed.New(db, feed.Func(ledger, "1", func(_ context.Context, changes []readside.Change) error {
		for _, change := range changes {
			fmt.Println(change.Doc.ID, "deleted:", change.Deleted)
		}
		return nil
	}), nil)

	must(announce.CatchUp(ctx))
	must(readside.Delete(ctx, db, "bikes"))
	must(announce.CatchUp(ctx))
	// Output:
	// bikes deleted: false
	// bikes deleted: true
}
