package mongofeed_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/views"
)

func TestRandomWritesReachAMirror(t *testing.T) { testRandomWrites(setUp(t)) }

func testRandomWrites(f *fixture) {
	ctx, random := f.Context(), rand.New(rand.NewPCG(1, 2))
	write := func(n int) {
		var writes []mongo.WriteModel
		for range n {
			k := random.IntN(60)
			filter := bson.M{"_id": []any{k, float64(k), fmt.Sprint(k), bson.ObjectID{byte(k)}, bson.M{"k": k}}[random.IntN(5)]}
			body := bson.M{"group": random.IntN(5)}
			writes = append(writes, []mongo.WriteModel{
				mongo.NewReplaceOneModel().SetFilter(filter).SetReplacement(body).SetUpsert(true),
				mongo.NewUpdateOneModel().SetFilter(filter).SetUpdate(bson.M{"$set": body}).SetUpsert(true),
				mongo.NewDeleteOneModel().SetFilter(filter),
			}[random.IntN(3)])
		}
		f.done(f.raw.Collection([]string{"a", "b", "c"}[random.IntN(3)]).BulkWrite(ctx, writes))
	}
	for range 6 {
		write(100)
	}
	mirror := f.mirror()
	follower := feed.New(f.db, mirror, &feed.Options{BatchSize: 10, Logger: slog.New(slog.DiscardHandler)})
	for round := range 8 { // each but the last stops the follower wherever it is
		running, stop := context.WithCancel(ctx)
		var run sync.WaitGroup
		run.Go(func() {
			if err := follower.Run(running); err != nil {
				f.Error(err)
			}
		})
		for range 1 + random.IntN(5) {
			write(15)
		}
		switch round {
		case 3:
			check(f.T, follower.Wait(ctx))
			check(f.T, f.raw.Collection("b").Drop(ctx))
		case 7:
			check(f.T, follower.Wait(ctx))
		}
		stop()
		run.Wait()
	}
	if report, err := follower.Verify(ctx); err != nil || !report.OK() {
		f.Fatalf("verify: %+v, %v", report, err)
	}
	fresh := f.mirror()
	check(f.T, feed.New(f.db, fresh, nil).CatchUp(ctx))
	rows := func(m *embedded.Mirror) (all []string) {
		for row, err := range views.Rows(ctx, m, views.View{Key: views.Fields("group")}, views.Query{}) {
			check(f.T, err)
			all = append(all, fmt.Sprint(row))
		}
		return all
	}
	if got := rows(mirror); len(got) < 100 || !slices.Equal(got, rows(fresh)) || !maps.Equal(list(f.T, mirror), list(f.T, f.db)) {
		f.Errorf("the mirror, with %d rows, differs from a fresh one", len(got))
	}
}

func TestADeletionDuringACrashInTheFirstPage(t *testing.T) {
	for name, builtEmpty := range map[string]bool{"first load": false, "first collection": true} {
		t.Run(name, func(t *testing.T) {
			f, ctx := setUp(t), t.Context()
			held, crash := map[string]bool{}, error(nil)
			follower := feed.New(f.db, feed.Func(f.mirror(), "1", func(_ context.Context, changes []readside.Change) error {
				for _, c := range changes {
					if held[c.Doc.ID] = true; c.Deleted {
						delete(held, c.Doc.ID)
					}
				}
				return crash
			}), &feed.Options{Logger: slog.New(slog.DiscardHandler)})
			if builtEmpty {
				check(t, follower.CatchUp(ctx))
			}
			f.insert("c", numbered(2)...)
			crash = readside.ErrClosed
			wantError(t, follower.CatchUp(ctx), crash)

			f.done(f.raw.Collection("c").DeleteOne(ctx, bson.M{"_id": 0}))
			crash = nil
			if check(t, follower.CatchUp(ctx)); !maps.Equal(held, map[string]bool{"1": true}) {
				t.Errorf("the function holds %v, want only 1", held)
			}
		})
	}
}

func TestRestaurants(t *testing.T) {
	data, err := os.ReadFile(testenv.Data(t, "restaurants/restaurant.json"))
	check(t, err)
	f := setUp(t)
	var docs []any
	for line := range bytes.Lines(data) {
		var doc bson.Raw
		check(t, bson.UnmarshalExtJSON(line, false, &doc))
		docs = append(docs, doc)
	}
	f.insert("restaurants", docs...)
	mirror := f.mirror()
	check(t, feed.New(f.db, mirror, nil).CatchUp(t.Context()))
	n, err := views.Count(t.Context(), mirror, views.View{Type: "restaurants", Key: views.Fields("type_of_food")}, "Curry")
	if err != nil || n != 902 {
		t.Errorf("got %d, %v; want 902", n, err)
	}
}

func TestAPlaceThatTwoEntriesCouldHaveIsRefused(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.insert("ideas", bson.M{"_id": 7, "votes": 1})
	f.insert("users", bson.M{"_id": 7, "votes": 2})
	mirror := f.mirror()
	check(t, feed.New(f.db, mirror, nil).CatchUp(ctx))

	_, err := views.Ladder{Score: "votes"}.Place(ctx, mirror, "7")
	wantError(t, err, readside.ErrAmbiguous)
	if place, err := (views.Ladder{Type: "ideas", Score: "votes"}).Place(ctx, mirror, "7"); err != nil || place.Score != 1 || place.Of != 1 {
		t.Errorf("got %+v, %v; want the idea alone", place, err)
	}
}

func TestReferencesAndLaddersUsePlainIDs(t *testing.T) {
	f, ctx, ada := setUp(t), t.Context(), bson.NewObjectID()
	f.insert("users", withIDs[any](ada, int64(7))...)
	f.insert("ideas", bson.M{"_id": 7, "authors": bson.A{ada, 7.0}}, bson.M{"_id": 8})
	f.insert("votes", bson.M{"idea": 7}, bson.M{"idea": 8.0}, bson.M{"idea": int64(8)})
	mirror := f.mirror()
	check(t, feed.New(f.db, mirror, nil).CatchUp(ctx))

	voted := views.Ladder{Type: "ideas", Tally: views.View{Type: "votes", Key: views.Fields("idea")}}
	if place, err := voted.Place(ctx, mirror, "7"); err != nil || place.Rank != 2 || place.Score != 1 || place.Next != "8" {
		t.Errorf("got %+v, %v; want second to 8", place, err)
	}
	for idea, err := range readside.List[readside.Doc](ctx, mirror, readside.Selector{Type: "ideas", IDPrefix: "7"}) {
		check(t, err)
		authors, missing, err := views.Follow[user](ctx, mirror, views.Reference{Field: "authors", Type: "users"}, &idea)
		if err != nil || len(missing) > 0 || len(authors) != 2 || authors[0].ID != ada.Hex() || authors[1].ID != "7" {
			t.Errorf("got authors %v, missing %v, %v", authors, missing, err)
		}
		return
	}
	t.Error("the idea is not in the mirror")
}
