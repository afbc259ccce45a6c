package mongofeed_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
)

func decimal(s string) bson.Decimal128 {
	d, _ := bson.ParseDecimal128(s)
	return d
}

// everyID has distinct ids of every type that can be one, many with the same text.
func everyID() []any {
	oid, _ := bson.ObjectIDFromHex("55f14312c7447c3da7051b26")
	sixteen := []byte("0123456789abcdef")
	return withIDs[any](
		bson.MinKey{}, "MinKey", bson.MaxKey{}, nil, "null", true, false, "true",
		1, "1", 1.5, "1.5", 0.1, decimal("0.10"), decimal("2.00"), -3.0, 1e300, decimal("1E+400"),
		int64(1<<53+1), float64(1<<53), float64(1<<60), math.NaN(), math.Inf(1), "NaN",
		oid, oid.Hex(), "$gt", "_design/x", "a\x00b", "a\xff", "a\xfe", "a\uFFFD", bson.Symbol("symbol"),
		bson.DateTime(0), "1970-01-01T00:00:00.000Z", bson.DateTime(math.MaxInt64), bson.DateTime(-1<<50),
		bson.Timestamp{T: 5, I: 6}, bson.JavaScript("1"), bson.CodeWithScope{Code: "f", Scope: bson.D{}},
		bson.Binary{Data: sixteen}, bson.Binary{Subtype: 3, Data: sixteen}, bson.Binary{Subtype: 4, Data: sixteen},
		bson.Binary{Subtype: 0x80, Data: sixteen}, bson.Binary{Subtype: 2, Data: []byte("abc")}, bson.Binary{Subtype: 4, Data: []byte("abc")},
		bson.D{}, bson.M{"a": oid}, bson.M{"a": oid.Hex()}, bson.M{"a": 1.0}, `{"a":1}`, bson.M{"a": bson.A{1, 2}},
		bson.D{{Key: "x", Value: 1}, {Key: "y", Value: 2}}, bson.D{{Key: "y", Value: 2}, {Key: "x", Value: 1}},
		bson.D{{Key: "$ref", Value: "users"}, {Key: "$id", Value: 1}},
	)
}

func TestIDsOfEveryTypeAreScannedFoundAndDeleted(t *testing.T) {
	f, docs := setUp(t), everyID()
	f.insert("things", docs...)
	r := f.follow(f.db).catchUp(1, len(docs)) // each id ends a page
	for id, want := range r.docs {
		found, _, err := readside.GetMany[readside.Doc](t.Context(), f.db, []string{id.ID})
		check(t, err)
		if !slices.ContainsFunc(found, func(d readside.Doc) bool { return feed.IdentityOf(d) == id && string(d.JSON) == want }) {
			t.Errorf("%q in %s is not among the %d found", id.ID, id.Origin, len(found))
		}
	}
	f.done(f.raw.Collection("things").DeleteMany(t.Context(), bson.D{}))
	r.catchUp(7, 0)

	f.insert("things", append(docs, bson.M{"_id": ""})...)
	mirror := f.mirror()
	check(t, feed.New(f.db, mirror, nil).CatchUp(t.Context()))
	if got := len(list(t, mirror)); got != len(docs)+1 {
		t.Errorf("the mirror has %d documents of %d", got, len(docs)+1)
	}
}

type user struct{ readside.Meta }

func (user) DocType() string { return "users" }

func TestOneIDInTwoCollections(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	f.insert("users", bson.M{"_id": int64(1)})
	f.insert("orders", bson.M{"_id": 1.0}, bson.M{"_id": 2})
	_, err := readside.Get[readside.Doc](ctx, f.db, "1")
	wantError(t, err, readside.ErrAmbiguous)
	f.done(readside.Get[user](ctx, f.db, "1"))
	for _, id := range []string{"2", "1.0", "01", `{"$ne":null}`} {
		_, err = readside.Get[user](ctx, f.db, id)
		wantError(t, err, readside.ErrNotFound)
	}
	wantError(t, readside.Delete(ctx, f.db, "2"), readside.ErrReadOnly)
}

func TestAwkwardFields(t *testing.T) {
	f := setUp(t)
	f.insert("first", bson.M{})
	r := f.follow(f.db).catchUp(10, 1)
	f.insert("c", bson.D{
		{Key: "type", Value: "own"}, {Key: "_id", Value: 7}, {Key: "_type", Value: "Cat"}, {Key: "__type", Value: 1}, {Key: "_rev", Value: 2},
		{Key: "a", Value: "x\xff"}, {Key: "a", Value: 2}, {Key: "b\xff", Value: 1}, {Key: "b\xfe", Value: 2},
	})
	r.catchUp(10, 2)
	doc, err := readside.Get[readside.Doc](t.Context(), f.db, "7")
	check(t, err)
	want := `{"_id":"7","_rev":"` + doc.Rev + `","_type":"c","type":"own","___type":"Cat","__type":1,"__rev":2,` + "\"a\":\"x\uFFFD\",\"b\uFFFD\":1}"
	if string(doc.JSON) != want || doc.Origin != "c/number" {
		t.Errorf("got %s in %s, want %s", doc.JSON, doc.Origin, want)
	}
	f.done(f.raw.Collection("c").UpdateByID(t.Context(), 7, bson.M{"$set": bson.M{"type": "new"}}))
	if changed := r.step(10).Changes; len(changed) != 1 || changed[0].Doc.Rev == doc.Rev {
		t.Errorf("got %v, want one change with a new revision", changed)
	}
	r.catchUp(10, 2)
}

func TestKindsOfCollection(t *testing.T) {
	f, ctx := setUp(t), t.Context()
	check(t, f.raw.CreateCollection(ctx, "folded", options.CreateCollection().SetCollation(&options.Collation{Locale: "en", Strength: 2, NumericOrdering: true})))
	check(t, f.raw.CreateCollection(ctx, "clustered", options.CreateCollection().SetClusteredIndex(bson.M{"key": bson.M{"_id": 1}, "unique": true})))
	check(t, f.raw.CreateCollection(ctx, "series", options.CreateCollection().SetTimeSeriesOptions(options.TimeSeries().SetTimeField("at"))))
	check(t, f.raw.CreateView(ctx, "users", "folded", bson.A{}))
	mixed := withIDs[any]("a", "B", "c", "D", "é", "10", "9", 1, bson.M{"k": "Z"}, bson.M{"k": "y"}, bson.NewObjectID())
	f.insert("folded", mixed...)
	f.insert("clustered", mixed...)
	f.insert("series", bson.M{"at": bson.DateTime(1)})
	r := f.follow(f.db).catchUp(1, 2*len(mixed))

	_, err := readside.Get[readside.Doc](ctx, f.db, "b")
	wantError(t, err, readside.ErrNotFound)
	_, err = readside.Get[user](ctx, f.db, "a")
	wantError(t, err, readside.ErrNotFound)

	f.insert("series", bson.M{"at": bson.DateTime(2)})
	check(t, f.raw.Collection("users").Drop(ctx))
	check(t, f.raw.Collection("series").Drop(ctx))
	f.done(f.raw.Collection("folded").DeleteOne(ctx, bson.M{"_id": "b"}))
	r.catchUp(1, 2*len(mixed)-1)
}

func TestPagesAreShortIndexedAndLimitedInTime(t *testing.T) {
	f := setUp(t)
	f.insert("c", numbered(500)...)
	var last atomic.Pointer[bson.Raw]
	db := f.open(options.Client().SetMonitor(&event.CommandMonitor{Started: func(_ context.Context, e *event.CommandStartedEvent) {
		if e.CommandName == "find" {
			last.Store(new(slices.Clone(e.Command)))
		}
	}}), nil)
	r := f.follow(db)
	for range 20 {
		r.step(10)
	}
	find := *last.Load()
	if find.Lookup("maxTimeMS").IsZero() || find.Lookup("readConcern", "level").StringValue() != "majority" {
		t.Errorf("no time limit, or no majority: %s", find)
	}
	plan, err := f.raw.RunCommand(t.Context(), bson.M{"explain": bson.D{
		{Key: "find", Value: "c"}, {Key: "filter", Value: find.Lookup("filter")}, {Key: "sort", Value: find.Lookup("sort")}, {Key: "limit", Value: 10},
	}}).Raw()
	check(t, err)
	if keys := plan.Lookup("executionStats", "totalKeysExamined").AsInt64(); keys < 10 || keys > 12 {
		t.Errorf("the twentieth page of 10 examines %d keys", keys)
	}
}

func TestLargeDocuments(t *testing.T) {
	f, c := setUp(t), "c"
	f.insert(c, bson.M{"_id": 0})
	r := f.follow(f.db).catchUp(10, 1)
	// The update's event would hold the text twice.
	text := strings.Repeat("x", 9<<20)
	f.done(f.raw.Collection(c).UpdateByID(t.Context(), 0, bson.M{"$set": bson.M{"text": text}}))
	f.insert(c, bson.M{"_id": 1, "text": text})
	loading := f.follow(f.db)
	loading.step(10) // a load's first batch is only its starting point
	for _, from := range []*replica{r, loading} {
		if batch := from.step(10); len(batch.Changes) != 1 || len(batch.Changes[0].Doc.JSON) < len(text) || !batch.More {
			t.Fatalf("got %d changes and More %v, want one large document and more", len(batch.Changes), batch.More)
		}
	}
	r.catchUp(10, 2)
}
