package bench

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"golang.org/x/sync/errgroup"

	safe "github.com/readside/readside/atomic"
	"github.com/readside/readside/internal/mongotest"
	"github.com/readside/readside/internal/testenv"
)

const mongoWriters = 64

// A votedPost is a post as MongoDB holds it.
type votedPost struct {
	ID      int    `bson:"_id"`
	Author  string `bson:"author"`
	Text    string `bson:"text"`
	State   string `bson:"state"`
	Votes   int    `bson:"votes"`
	Version int    `bson:"version"`
}

// votedPosts returns a collection of n posts, every other one stale, bare and
// wrapped. Both wait for a journaled majority.
func votedPosts(b *testing.B, n int) (*mongo.Collection, *safe.Collection[votedPost]) {
	durable := &writeconcern.WriteConcern{W: "majority", Journal: new(true)}
	db := mongotest.Database(b, testenv.MongoDB(b), options.Client().SetWriteConcern(durable))
	var docs []votedPost
	for p := range posts(n) {
		docs = append(docs, votedPost{ID: len(docs), Author: p.Author, Text: p.Text, State: []string{"stale", "fresh"}[len(docs)%2]})
	}
	bare := db.Collection("posts")
	for batch := range slices.Chunk(docs, 10_000) {
		_, err := bare.InsertMany(b.Context(), batch)
		check(b, err)
	}
	wrapped, err := safe.New[votedPost](bare, nil)
	check(b, err)
	return bare, wrapped
}

// A tally counts the calls that should each have added a vote to a collection.
type tally struct {
	coll  *mongo.Collection
	calls atomic.Int64
}

func (t *tally) voters(b *testing.B, vote func(call int) error) side {
	return callers(b, mongoWriters, func() error { return vote(int(t.calls.Add(1))) })
}

// compare compares two ways to add votes, and checks their number.
func (t *tally) compare(b *testing.B, baseline, readside side) {
	compare(b, 5, baseline, readside)
	cursor, err := t.coll.Aggregate(b.Context(), bson.A{bson.M{"$group": bson.M{"_id": nil, "votes": bson.M{"$sum": "$votes"}}}})
	check(b, err)
	var totals []struct{ Votes int64 }
	check(b, cursor.All(b.Context(), &totals))
	if totals[0].Votes != t.calls.Load() {
		b.Fatalf("%d calls left %d votes", t.calls.Load(), totals[0].Votes)
	}
}

func compareVotes(b *testing.B, coll *mongo.Collection, baseline, readside func(call int) error) {
	votes := tally{coll: coll}
	votes.compare(b, votes.voters(b, baseline), votes.voters(b, readside))
}

// BenchmarkMongoConditionalUpdate has a second row that shows the server's limit:
// in place of readside, the callers' updates go as ready-made requests, two at a time.
func BenchmarkMongoConditionalUpdate(b *testing.B) {
	ctx, docs := b.Context(), size(200_000, 1000)
	bare, wrapped := votedPosts(b, docs)
	scattered := func(call int) int { return call * 7919 % docs }
	where := func(call int) bson.M { return bson.M{"_id": scattered(call), "votes": bson.M{"$lt": 1 << 30}} }
	vote := bson.M{"$inc": bson.M{"votes": 1}}
	votes := tally{coll: bare}
	baseline := votes.voters(b, func(call int) error {
		_, err := bare.UpdateOne(ctx, where(call), vote)
		return err
	})
	b.Run("readside", func(b *testing.B) {
		votes.compare(b, baseline, votes.voters(b, func(call int) error {
			return wrapped.Update(ctx, safe.ID(scattered(call)).If(safe.Lt("votes", 1<<30)), safe.Inc("votes", 1))
		}))
	})
	b.Run("ready-made", func(b *testing.B) {
		writes := make([]mongo.ClientBulkWrite, docs)
		for call := range writes {
			model := &mongo.ClientUpdateOneModel{Filter: encoded(b, where(call)), Update: encoded(b, vote)}
			writes[call] = mongo.ClientBulkWrite{Database: bare.Database().Name(), Collection: bare.Name(), Model: model}
		}
		const lanes, each = 2, mongoWriters / 2
		requests := callers(b, lanes, func() error {
			from := int(votes.calls.Add(each)) % (docs - each)
			_, err := bare.Database().Client().BulkWrite(ctx, writes[from:][:each], options.ClientBulkWrite().SetOrdered(false).SetVerboseResults(true))
			return err
		})
		votes.compare(b, baseline, func() float64 { return requests() * each })
	})
}

func encoded(b *testing.B, doc bson.M) bson.Raw {
	data, err := bson.Marshal(doc)
	check(b, err)
	return data
}

func BenchmarkMongoHotIncrement(b *testing.B) {
	ctx := b.Context()
	bare, wrapped := votedPosts(b, threadSize)
	buffer := wrapped.Buffer(nil)
	compareVotes(b, bare, func(int) error {
		_, err := bare.UpdateOne(ctx, bson.M{"_id": 0}, bson.M{"$inc": bson.M{"votes": 1}})
		return err
	}, func(int) error { return buffer.Add(ctx, 0, safe.Inc("votes", 1)) })
	check(b, buffer.Close(ctx))
}

func BenchmarkMongoHotModify(b *testing.B) {
	ctx := b.Context()
	bare, wrapped := votedPosts(b, threadSize)
	compareVotes(b, bare, func(int) error {
		for {
			var p votedPost
			if err := bare.FindOne(ctx, bson.M{"_id": 0}).Decode(&p); err != nil {
				return err
			}
			p.Votes, p.Version = p.Votes+1, p.Version+1
			result, err := bare.ReplaceOne(ctx, bson.M{"_id": 0, "version": p.Version - 1}, p)
			if err != nil || result.MatchedCount == 1 {
				return err
			}
		}
	}, func(int) error {
		_, err := wrapped.Modify(ctx, 0, func(p *votedPost) error { p.Votes++; return nil })
		return err
	})
}

// BenchmarkMongoDrain moves the same half of the posts on to a new state each time.
// Its second row shows the server's limit, with two batches at a time whose ids are known beforehand.
func BenchmarkMongoDrain(b *testing.B) {
	ctx, docs := b.Context(), size(200_000, 1000)
	bare, wrapped := votedPosts(b, docs)
	state, round := "stale", 0
	timed := func(drain func(from, to string)) side {
		return func() float64 {
			from := state
			state, round = fmt.Sprintf("%05d", round), round+1
			speed := rate(docs/2, func() { drain(from, state) })
			done, err := bare.CountDocuments(ctx, bson.M{"state": state})
			if check(b, err); int(done) != docs/2 {
				b.Fatalf("drained %d of %d", done, docs/2)
			}
			return speed
		}
	}
	update := func(ids any, from, to string) error {
		_, err := bare.UpdateMany(ctx, bson.M{"_id": bson.M{"$in": ids}, "state": from}, bson.M{"$set": bson.M{"state": to}})
		return err
	}
	baseline := timed(func(from, to string) {
		for {
			cursor, err := bare.Find(ctx, bson.M{"state": from}, options.Find().SetLimit(1000).SetProjection(bson.M{"_id": 1}))
			check(b, err)
			var found []votedPost
			if check(b, cursor.All(ctx, &found)); len(found) == 0 {
				return
			}
			var ids bson.A
			for _, p := range found {
				ids = append(ids, p.ID)
			}
			check(b, update(ids, from, to))
		}
	})
	b.Run("readside", func(b *testing.B) {
		compare(b, 3, baseline, timed(func(from, to string) {
			_, err := wrapped.Drain(ctx, safe.Eq("state", from), safe.Apply(safe.Set("state", to)), nil)
			check(b, err)
		}))
	})
	b.Run("ready-made", func(b *testing.B) {
		var ids []int
		for id := 0; id < docs; id += 2 {
			ids = append(ids, id)
		}
		compare(b, 3, baseline, timed(func(from, to string) {
			var requests errgroup.Group
			requests.SetLimit(2)
			for batch := range slices.Chunk(ids, 2500) {
				requests.Go(func() error { return update(batch, from, to) })
			}
			check(b, requests.Wait())
		}))
	})
}
