package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/views"
)

type idea struct {
	readside.Meta
	Title string `json:"title"`
	Votes int    `json:"votes"`
}

func (idea) DocType() string { return "idea" }

func testCreateAndGet(f fixture) {
	ctx := f.Context()
	made := idea{Title: "Bike <racks> & more"}
	f.ok(readside.Create(ctx, f.db, &made))
	got, err := readside.Get[idea](ctx, f.db, made.ID)
	f.ok(err)
	f.equal(got, made)
	f.equal(made.Rev != "", true)
	f.sameJSON(f.get(made.ID), fmt.Sprintf(`{"_id":%q,"type":"idea","title":"Bike <racks> & more","votes":0}`, made.ID))
	f.fails(readside.Create(ctx, f.db, &made), readside.ErrExists)

	f.load(`{"_id":"note","type":"note"}`)
	for id, want := range map[string]error{"absent": readside.ErrNotFound, "note": readside.ErrNotFound, "": readside.ErrInvalid, "_all_docs": readside.ErrInvalid} {
		_, err = readside.Get[idea](ctx, f.db, id)
		f.fails(err, want)
	}

	found, missing, err := readside.GetMany[idea](ctx, f.db, []string{"absent", made.ID, "", "note", made.ID})
	f.ok(err)
	f.equal(found, []idea{made, made})
	f.equal(missing, []string{"absent", "", "note"})

	canceled, cancel := context.WithCancel(ctx)
	cancel()
	_, err = readside.Get[idea](canceled, f.db, made.ID)
	f.fails(err, context.Canceled)
	f.fails(readside.Create(canceled, f.db, raw(`{"_id":"late"}`)), context.Canceled)
	_, err = readside.Get[readside.Doc](ctx, f.db, "late")
	f.fails(err, readside.ErrNotFound)
}

func testPut(f fixture) {
	ctx := f.Context()
	doc := idea{ID: "a"}
	f.ok(readside.Put(ctx, f.db, &doc))
	stale := doc
	doc.Votes = 1
	f.ok(readside.Put(ctx, f.db, &doc))
	stale.Votes = 1 // the very same change is still a second one
	f.fails(readside.Put(ctx, f.db, &stale), readside.ErrConflict)
	f.fails(readside.Put(ctx, f.db, &idea{ID: "a"}), readside.ErrConflict)
	f.fails(readside.Put(ctx, f.db, &idea{ID: "a", Rev: "nonsense"}), readside.ErrConflict)
	f.fails(readside.Put(ctx, f.db, &idea{ID: "never", Rev: doc.Rev}), readside.ErrConflict)
	f.fails(readside.Put(ctx, f.db, raw(`{"_id":"never","_rev":"3-abcdef"}`)), readside.ErrConflict)
	f.fails(readside.Put(ctx, f.db, &struct{ *readside.Meta }{}), readside.ErrInvalid)
	f.fails(readside.Put(ctx, f.db, (*idea)(nil)), readside.ErrInvalid)
	f.fails(readside.Put(ctx, f.db, raw(`{"_attachments":{"a":{"stub":true}}}`)), readside.ErrInvalid)
	f.equal(f.get("a").Meta, doc.Meta)
}

func testPutMany(f fixture) {
	f.load(`{"_id":"taken"}`)
	docs := []readside.Doc{
		*raw(`{"_id":"z","n":1}`), *raw(`{"_id":"taken","n":2}`), *raw(`{"_id":"bad","n":"\ud800"}`),
		*raw(`{"_id":"z","n":1}`), *raw(`{"n":5}`),
	}
	var failed *readside.BatchError
	if err := readside.PutMany(f.Context(), f.db, docs); !errors.As(err, &failed) {
		f.Fatalf("got %v, want a BatchError", err)
	}
	for i, want := range []error{nil, readside.ErrConflict, readside.ErrInvalid, readside.ErrConflict, nil} {
		f.fails(failed.Items[i], want)
	}
	f.equal(f.get("z").Meta, docs[0].Meta)
	f.equal(f.get(docs[4].ID).Meta, docs[4].Meta)
	f.ok(readside.PutMany(f.Context(), f.db, []idea(nil)))
}

// awkwardIDs are ids that URLs, collation or JSON are apt to mangle.
var awkwardIDs = []string{
	"a+b", "a b", "a/b", "a%2Fb", "..", ".", "../x", "a?b=c#d", `"\`, "a", "A", "ab", "a\u200bb", "a\x00b", "a\x01",
	"\u00e9", "e\u0301", "\uffff", "\U0001F600", "\U0010FFFF", "0", "-1", " ", "a\nb", "\u2028", "design/x",
}

func testAwkwardIDs(f fixture) {
	ctx := f.Context()
	for _, id := range awkwardIDs {
		f.ok(readside.Create(ctx, f.db, &idea{ID: id, Title: id}))
	}
	f.equal(ids(collect(f, readside.List[readside.Doc](ctx, f.db, readside.Selector{}))), slices.Sorted(slices.Values(awkwardIDs)))
	for _, id := range awkwardIDs {
		got, err := readside.Update(ctx, f.db, id, func(i *idea) error { i.Votes++; return nil })
		f.ok(err)
		f.equal([]string{got.ID, got.Title}, []string{id, id})
		f.ok(readside.Delete(ctx, f.db, id))
	}
	f.equal(len(collect(f, readside.List[readside.Doc](ctx, f.db, readside.Selector{}))), 0)
}

func testRefusedDocuments(f fixture) {
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	for text, cause := range map[string]string{
		`[1]`:                               "not a JSON object",
		`{"a":1`:                            "EOF",
		`{"a":1,"a":2}`:                     "duplicate",
		"{\"a\":\"\xff\"}":                  "UTF-8",
		`{"a":"\udc00"}`:                    "surrogate",
		`{"a":1e999}`:                       "out of range",
		`{"_id":7}`:                         "_id must be text",
		`{"_id":""}`:                        "_id must be text",
		`{"_id":"_design/x"}`:               "reserved",
		`{"_attachments":5}`:                "_attachments",
		`{"_attachments":{"a":{"data":1}}}`: "_attachments",
		`{"__v":0}`:                         `"__v"`,
		`{"_deleted":true}`:                 `"_deleted"`,
		nested(readside.MaxDepth + 1):       "levels deep",

		`{"a":` + strings.Repeat("9", 401) + `}`:                        "out of range",
		`{"_id":"` + strings.Repeat("x", readside.MaxIDSize+1) + `"}`:   "limit",
		`{"a":"` + strings.Repeat("x", readside.MaxDocumentSize) + `"}`: "limit",
	} {
		if err := readside.Put(f.Context(), f.db, raw(text)); !errors.Is(err, readside.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			f.Errorf("%.40s: got %v, want it refused for %q", text, err, cause)
		}
	}
	f.fails(readside.Put(f.Context(), f.db, &idea{Title: "caf\xe9"}), readside.ErrInvalid)
	f.equal(len(collect(f, readside.List[readside.Doc](f.Context(), f.db, readside.Selector{}))), 0)

	f.load(nested(readside.MaxDepth), `{"a":{"_b":1}}`, `{}`)
}

func testDelete(f fixture) {
	ctx := f.Context()
	f.load(`{"_id":"a"}`, `{"_id":"b"}`)
	first := f.get("a")
	f.ok(readside.Delete(ctx, f.db, "a"))
	f.fails(readside.Delete(ctx, f.db, "a"), readside.ErrNotFound)
	f.fails(readside.Delete(ctx, f.db, ""), readside.ErrInvalid)
	f.fails(readside.Put(ctx, f.db, &first), readside.ErrConflict)

	f.load(`{"_id":"a"}`) // the same content again is not the same revision
	f.fails(readside.DeleteRevision(ctx, f.db, "a", first.Rev), readside.ErrConflict)
	f.ok(readside.DeleteRevision(ctx, f.db, "a", f.get("a").Rev))
	f.equal(ids(collect(f, readside.List[readside.Doc](ctx, f.db, readside.Selector{}))), []string{"b"})

	f.load(`{"_id":"c"}`, `{"_id":"d"}`)
	failed, _ := errors.AsType[*readside.BatchError](readside.DeleteMany(ctx, f.db, []string{"c", "a", "", "b", "c"}))
	for i, want := range []error{nil, readside.ErrNotFound, readside.ErrInvalid, nil, readside.ErrNotFound} {
		f.fails(failed.Items[i], want)
	}
	f.ok(readside.DeleteMany(ctx, f.db, []string{"d"}))
	f.equal(ids(collect(f, readside.List[readside.Doc](ctx, f.db, readside.Selector{}))), []string(nil))
}

func testList(f fixture) {
	f.load(`{"_id":"i:1","type":"idea","votes":1}`, `{"_id":"i:\uffff2","type":"idea","votes":9}`, `{"_id":"i;","type":"idea"}`,
		`{"_id":"i:3","type":"note"}`, `{"_id":"I:4"}`)
	f.deploy(views.View{Name: "any", Key: views.Fields("votes")}) // its design document is no document
	list := func(s readside.Selector) []string {
		return ids(collect(f, readside.List[readside.Doc](f.Context(), f.db, s)))
	}
	f.equal(list(readside.Selector{}), []string{"I:4", "i:1", "i:3", "i:\uffff2", "i;"})
	f.equal(list(readside.Selector{IDPrefix: "i:"}), []string{"i:1", "i:3", "i:\uffff2"})
	f.equal(list(readside.Selector{IDPrefix: "_"}), []string(nil))
	f.equal(list(readside.Selector{Type: "note"}), []string{"i:3"})
	f.equal(list(readside.Selector{Where: readside.Where{readside.Above("votes", 1)}}), []string{"i:\uffff2"})
	f.equal(len(collect(f, readside.List[idea](f.Context(), f.db, readside.Selector{}))), 3)
	f.fails(firstError(readside.List[idea](f.Context(), f.db, readside.Selector{Where: readside.Where{readside.Has("a..b")}})), readside.ErrInvalid)
}

// follow reads changes to the end, and returns each id's last state.
func (f fixture) follow(since readside.Position) (map[string]string, readside.Position) {
	f.Helper()
	states := map[string]string{}
	for {
		batch, err := readside.Changes(f.Context(), f.db, readside.ChangesQuery{Since: since, Limit: 2})
		f.ok(err)
		for _, c := range batch.Changes {
			var body struct{ V string }
			if states[c.Doc.ID] = "deleted"; !c.Deleted {
				f.ok(c.Doc.Decode(&body))
				states[c.Doc.ID] = body.V
			}
		}
		if since = batch.Next; !batch.More {
			return states, since
		}
	}
}

func testChanges(f fixture) {
	states, start := f.follow("")
	f.equal(states, map[string]string{})
	f.load(`{"_id":"a","v":"1"}`, `{"_id":"b","v":"1"}`, `{"_id":"c","v":"1"}`)
	f.deploy(views.View{Name: "any", Key: views.Fields("v")})
	states, middle := f.follow(start)
	f.equal(states, map[string]string{"a": "1", "b": "1", "c": "1"})

	f.replace("a", `{"v":"2"}`)
	f.replace("a", `{"v":"3"}`)
	f.ok(readside.Delete(f.Context(), f.db, "b"))
	states, end := f.follow(middle)
	f.equal(states, map[string]string{"a": "3", "b": "deleted"})
	brief, err := readside.Changes(f.Context(), f.db, readside.ChangesQuery{Since: middle, IDsOnly: true})
	f.ok(err)
	named := map[string]bool{}
	for _, c := range brief.Changes {
		named[c.Doc.ID] = true
	}
	f.equal(named, map[string]bool{"a": true, "b": true})

	quiet, err := readside.Changes(f.Context(), f.db, readside.ChangesQuery{Since: end, Wait: 20 * time.Millisecond})
	f.ok(err)
	f.equal([]any{len(quiet.Changes), quiet.More}, []any{0, false})

	written := make(chan error)
	go func() { written <- readside.Create(f.Context(), f.db, raw(`{"_id":"d"}`)) }()
	woken, err := readside.Changes(f.Context(), f.db, readside.ChangesQuery{Since: quiet.Next, Wait: time.Minute})
	f.ok(errors.Join(err, <-written))
	f.equal(len(woken.Changes), 1)

	_, err = readside.Changes(f.Context(), f.db, readside.ChangesQuery{Since: "nonsense"})
	f.fails(err, readside.ErrInvalid)
}

func testUpdate(f fixture) {
	ctx := f.Context()
	f.load(`{"_id":"a","type":"idea","votes":1,"big":12345678901234567891,"deep":{"x":[0.1]}}`, `{"_id":"note","type":"note"}`)
	vote := func(i *idea) error { i.Votes++; return nil }
	got, err := readside.Update(ctx, f.db, "a", vote)
	f.ok(err)
	f.equal(got, idea{Meta: f.get("a").Meta, Votes: 2})
	f.sameJSON(f.get("a"), `{"_id":"a","type":"idea","votes":2,"big":12345678901234567891,"deep":{"x":[0.1]}}`)

	calls := 0
	for _, c := range []struct {
		id     string
		change func(*idea) error
		want   error
	}{
		{"a", func(*idea) error { return nil }, nil},
		{"a", func(i *idea) error { calls++; i.Votes++; return readside.ErrConflict }, readside.ErrConflict},
		{"a", func(i *idea) error { i.ID = "b"; return nil }, readside.ErrInvalid},
		{"absent", vote, readside.ErrNotFound},
		{"note", vote, readside.ErrNotFound},
	} {
		_, err = readside.Update(ctx, f.db, c.id, c.change)
		f.fails(err, c.want)
	}
	f.equal(f.get("a").Rev, got.Rev)
	f.equal(calls, 1)

	got, err = readside.Update(ctx, f.db, "a", func(i *idea) error {
		if calls++; calls == 2 { // another writer gets in between
			f.replace("a", `{"type":"idea","votes":10}`)
		}
		return vote(i)
	})
	f.ok(err)
	f.equal(got.Votes, 11)

	for range 2 {
		_, err = readside.Upsert(ctx, f.db, "new", vote)
		f.ok(err)
	}
	f.sameJSON(f.get("new"), `{"_id":"new","type":"idea","title":"","votes":2}`)
	_, err = readside.Upsert(ctx, f.db, "note", vote)
	f.fails(err, readside.ErrNotFound)
}

// together runs task n times at once.
func together(n int, task func(i int)) {
	var tasks sync.WaitGroup
	for i := range n {
		tasks.Go(func() { task(i) })
	}
	tasks.Wait()
}

func testConcurrentUpdates(f fixture) {
	f.load(`{"_id":"hot","type":"idea","keep":true}`, `{"_id":"raced","type":"idea"}`)
	together(64, func(int) {
		_, err := readside.Update(f.Context(), f.db, "hot", func(i *idea) error { i.Votes++; return nil })
		f.fails(err, nil)
	})
	f.sameJSON(f.get("hot"), `{"_id":"hot","type":"idea","keep":true,"votes":64}`)

	// Puts do not take turns: of equal changes to one revision, one wins.
	var won atomic.Int32
	read := f.get("raced").Meta
	together(32, func(int) {
		if err := readside.Put(f.Context(), f.db, &idea{Meta: read, Votes: 1}); err == nil {
			won.Add(1)
		} else {
			f.fails(err, readside.ErrConflict)
		}
	})
	f.equal(won.Load(), int32(1))
}

func testConcurrentCreates(f fixture) {
	var won atomic.Int32
	together(64, func(i int) {
		if err := readside.Create(f.Context(), f.db, raw(`{"_id":"unique"}`)); err == nil {
			won.Add(1)
		} else {
			f.fails(err, readside.ErrExists)
		}
		own := idea{ID: fmt.Sprint("own", i), Votes: i}
		f.fails(readside.Create(f.Context(), f.db, &own), nil)
		got, err := readside.Get[idea](f.Context(), f.db, own.ID)
		f.fails(err, nil)
		f.equal(got, own)
	})
	f.equal(won.Load(), int32(1))
}

func testRules(t *testing.T, open Open) {
	errNegative := errors.New("votes are negative")
	f := fixture{t, open(t, readside.Rules{TypeField: "kind", Validate: func(_ context.Context, doc readside.Doc) error {
		var i idea
		if err := doc.Decode(&i); err != nil || i.Votes >= 0 {
			return err
		}
		return errNegative
	}})}
	ctx := f.Context()
	f.ok(readside.Create(ctx, f.db, &idea{ID: "a", Title: "t"}))
	err := readside.Create(ctx, f.db, &idea{Votes: -1})
	f.fails(err, errNegative)
	f.fails(err, readside.ErrInvalid)
	_, err = readside.Update(ctx, f.db, "a", func(i *idea) error { i.Votes--; return nil })
	f.fails(err, errNegative)
	f.fails(readside.PutMany(ctx, f.db, []idea{{Votes: -1}}), errNegative)

	f.load(`{"_id":"b","type":"idea","title":"t"}`)
	byTitle := views.View{Name: "by_title", Type: "idea", Key: views.Fields("title")}
	f.deploy(byTitle)
	f.equal(f.rows(byTitle, views.Query{}), "'t':a")
	f.sameJSON(f.get("a"), `{"_id":"a","kind":"idea","title":"t","votes":0}`)
}
