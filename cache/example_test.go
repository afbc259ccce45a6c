package cache_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/readside/readside"
	"github.com/readside/readside/cache"
	"github.com/readside/readside/internal/example"
	"github.com/readside/readside/internal/exampledb"
	"github.com/readside/readside/views"
)

type Idea struct {
	readside.Meta
	Title     string `json:"title"`
	Challenge string `json:"challenge"`
	Votes     int    `json:"votes"`
}

func (Idea) DocType() string { return "idea" }

var Best = views.Ladder{Name: "best", Type: "idea", Score: "votes", Board: "challenge"}

// start returns a store with two ideas, and its cache, which is being followed.
func start() (ctx context.Context, db *exampledb.DB, c *cache.Cache, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	db = exampledb.Open()
	example.Check(views.Deploy(ctx, db, Best))
	example.Check(readside.Put(ctx, db, &Idea{ID: "bikes", Title: "Bike sheds", Votes: 3}))
	example.Check(readside.Put(ctx, db, &Idea{ID: "trees", Title: "More trees", Votes: 5}))

	c, err := cache.Open(db, &cache.Options{Views: []views.Declaration{Best}}) // add Redis: "redis://host" to share it
	example.Check(err)
	stopped := make(chan error)
	go func() { stopped <- c.Run(ctx) }()
	example.Check(c.Wait(ctx))
	return ctx, db, c, func() {
		cancel()
		example.Check(errors.Join(<-stopped, c.Close()))
		db.Close()
	}
}

func ExampleCache_Place() {
	ctx, db, c, stop := start()
	defer stop()

	place, err := c.Place(ctx, Best, "bikes")
	fmt.Println(place.Rank, err)

	example.Check(readside.Delete(ctx, db, "trees"))
	example.Check(c.Wait(ctx)) // only to read your own write at once
	place, err = c.Place(ctx, Best, "bikes")
	fmt.Println(place.Rank, err)
	// Output:
	// 2 <nil>
	// 1 <nil>
}

func ExampleValue_Get() {
	ctx, db, c, stop := start()
	defer stop()

	headline := cache.Value[string]{Name: "headline", Load: func(ctx context.Context, id string) (string, error) {
		fmt.Println("loading", id)
		idea, err := readside.Get[Idea](ctx, db, id)
		if err != nil {
			return "", err
		}
		place, err := c.Place(ctx, Best, id)
		return fmt.Sprintf("%s is number %d", idea.Title, place.Rank), err
	}}
	fmt.Println(headline.Get(ctx, c, "bikes"))
	fmt.Println(headline.Get(ctx, c, "bikes"))

	example.Check(readside.Put(ctx, db, &Idea{Title: "Free lunch", Votes: 90}))
	example.Check(c.Wait(ctx))
	fmt.Println(headline.Get(ctx, c, "bikes"))
	// Output:
	// loading bikes
	// Bike sheds is number 2 <nil>
	// Bike sheds is number 2 <nil>
	// loading bikes
	// Bike sheds is number 3 <nil>
}

func ExampleValue_GetMany() {
	ctx, db, c, stop := start()
	defer stop()

	title := cache.Value[string]{Name: "title", Load: func(ctx context.Context, id string) (string, error) {
		idea, err := readside.Get[Idea](ctx, db, id)
		return idea.Title, err
	}}
	fmt.Println(title.GetMany(ctx, c, []string{"bikes", "boats", "trees"}))
	// Output: map[bikes:Bike sheds trees:More trees] <nil>
}

func ExampleCache_SetEmergency() {
	ctx, db, c, stop := start()
	defer stop()

	sidebar := cache.Value[[]views.Place]{Name: "sidebar", Optional: true, Load: func(ctx context.Context, board string) ([]views.Place, error) {
		return Best.On(board).Top(ctx, db, 5)
	}}
	c.SetEmergency(true)
	if _, err := sidebar.Get(ctx, c, ""); errors.Is(err, cache.ErrShed) {
		fmt.Println("a page without its sidebar")
	}
	// Output: a page without its sidebar
}
