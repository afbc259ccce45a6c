package couch_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/sinktest"
	"github.com/readside/readside/internal/storetest"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/views"
)

// A cluster is the addresses of three nodes. Tests talk to the first, unless they
// say otherwise.
type cluster []string

// manage runs dev/couchdb-cluster.
func manage(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(context.WithoutCancel(t.Context()), "../dev/couchdb-cluster", args...).Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		t.Fatalf("%v: %s", args, failure.Stderr)
	}
	check(t, err)
	return string(out)
}

// kill ends a node, until revive is called or the test ends.
func kill(t *testing.T, node string) (revive func()) {
	t.Helper()
	manage(t, "kill", node)
	revive = func() { manage(t, "revive", node) }
	t.Cleanup(revive)
	return revive
}

func TestCluster(t *testing.T) {
	if os.Getenv("READSIDE_TEST_COUCHDB_CLUSTER") == "" {
		t.Skip("set READSIDE_TEST_COUCHDB_CLUSTER=1 to start three nodes and test on them")
	}
	c := cluster(strings.Fields(manage(t, "start")))
	t.Cleanup(func() { manage(t, "stop") })
	t.Setenv("READSIDE_TEST_COUCHDB", c[0])

	t.Run("conformance", conformanceLosingANode)
	t.Run("feed", feedLosingANode)
	t.Run("partitions", TestPartitionedDatabase)
	t.Run("member", aMemberWritesPastAValidator)
	t.Run("fresh writes", writesAreSeen)
	t.Run("slow node", aSlowNodeUndoesNoDeletion)
	t.Run("returning node", aReturningNodeHidesNoOwnWrite)
	t.Run("closed writer", aReturningNodeHidesNoWriteOfAClosedDB)
	t.Run("stale copy", aStaleCopyShowsNoDeletedDocument)
	t.Run("stale branch", aStaleCopyKeepsNoVersionOfItsOwn)
	t.Run("follower", aFollowerOutlivesEachNode)
	t.Run("moved position", c.aPositionOutlivesItsCopies)
	t.Run("racing updates", c.racingUpdatesLoseNothing)
	t.Run("restored files", restoredFilesAreNoticed)
	t.Run("no quorum", aWriteWithoutQuorumIsUnknown)
}

// midway returns a function whose nth call kills a node for the rest of t, at
// whatever moment the caller has reached by then.
func midway(t *testing.T, nth int) func() {
	var killing sync.WaitGroup
	t.Cleanup(killing.Wait)
	return func() {
		if nth--; nth == 0 {
			killing.Go(func() { kill(t, "3") })
		}
	}
}

func conformanceLosingANode(t *testing.T) {
	step := midway(t, 14)
	storetest.Run(t, func(t *testing.T, rules readside.Rules) views.Store {
		defer step()
		return open(t, testenv.CouchDatabase(t), &couch.Options{TypeField: rules.TypeField, Validate: rules.Validate})
	})
	t.Run("same answers", func(t *testing.T) {
		db, _ := fresh(t)
		storetest.Compare(t, 3, db, openEmbedded(t))
	})
}

func feedLosingANode(t *testing.T) {
	step := midway(t, 4)
	subject := sinktest.Func()
	subject.Source = func(t *testing.T) readside.Store {
		defer step()
		db, _ := fresh(t)
		return db
	}
	sinktest.Run(t, subject)
}

func expectCount(t *testing.T, db views.Store, key, want int) {
	t.Helper()
	got, err := views.Count(t.Context(), db, byK, key)
	check(t, err)
	equal(t, int(got), want)
}

// A copy that lacked a write would be the quickest to answer a query, since it would
// have nothing to index.
func writesAreSeen(t *testing.T) {
	db, address := fresh(t)
	other := open(t, address, nil)
	check(t, views.Deploy(t.Context(), db, byK))
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			for round := range 25 {
				key := 100*writer + round
				docs := numbered(20, fmt.Sprintf(`{"_id":"%d-%%d","k":%[1]d}`, key))
				if writer%2 == 0 {
					load(t, db, docs...)
				} else {
					load(t, other, docs...)
				}
				if round%2 == 0 {
					expectCount(t, db, key, 20)
				} else {
					equal(t, len(collect(t, readside.List[readside.Doc](t.Context(), db, readside.Selector{IDPrefix: fmt.Sprint(key, "-")}))), 20)
				}
			}
		})
	}
	writers.Wait()
}

// A copy that took a creation after its deletion would create the document anew.
func aSlowNodeUndoesNoDeletion(t *testing.T) {
	creator, address := fresh(t)
	deleter := open(t, address, nil)
	load(t, creator, numbered(10, `{"_id":"old%d"}`)...)
	manage(t, "pause", "3")
	resumed := make(chan struct{})
	time.AfterFunc(2*time.Second, func() { defer close(resumed); manage(t, "resume", "3") })
	defer func() { <-resumed }()
	for round := range 10 {
		load(t, creator, numbered(200, fmt.Sprintf(`{"_id":"%d-%%d"}`, round))...)
		check(t, readside.Delete(t.Context(), deleter, fmt.Sprint(round, "-0")))
	}
	for _, db := range []*couch.DB{creator, deleter} { // a list waits for the slow copy
		equal(t, len(collect(t, readside.List[readside.Doc](t.Context(), db, readside.Selector{}))), 10+10*199)
	}
	for _, id := range numbered(10, "%d-0") {
		fails(t, getError(t, creator, id), readside.ErrNotFound)
	}
}

// A doomed is a set of documents to create and delete.
type doomed struct {
	*testing.T
	db *couch.DB
}

func (d doomed) create() { load(d.T, d.db, numbered(20, `{"_id":"doomed%d"}`)...) }

func (d doomed) delete() {
	for _, id := range numbered(20, "doomed%d") {
		check(d.T, readside.Delete(d.Context(), d.db, id))
	}
}

func (d doomed) expectGone() {
	d.Helper()
	for _, id := range numbered(20, "doomed%d") {
		fails(d.T, getError(d.T, d.db, id), readside.ErrNotFound)
	}
}

// leaveBehind kills node 3, and gives it much to catch up on before what follows.
func (d doomed) leaveBehind() (revive func()) {
	revive = kill(d.T, "3")
	load(d.T, d.db, numbered(5000, `{"_id":"%d"}`)...)
	return revive
}

// One running copy has the tombstone, and the other the revision before it.
func aStaleCopyShowsNoDeletedDocument(t *testing.T) {
	db, _ := fresh(t)
	docs := doomed{t, db}
	docs.create()
	revive := docs.leaveBehind()
	docs.delete()
	kill(t, "2")
	revive()
	docs.expectGone()
}

// A copy that missed a document's first life starts its second on a branch of its own.
func aStaleCopyKeepsNoVersionOfItsOwn(t *testing.T) {
	db, _ := fresh(t)
	docs := doomed{t, db}
	revive := docs.leaveBehind()
	load(t, db, numbered(20, `{"_id":"doomed%d","life":1}`)...)
	docs.delete()
	revive()
	docs.create()
	docs.delete()
	kill(t, "2")
	docs.expectGone()
}

// A copy that is behind refuses a deletion, and a command exits without a query.
func aReturningNodeHidesNoWriteOfAClosedDB(t *testing.T) {
	db, address := fresh(t)
	reader, deleter := open(t, address, nil), open(t, address, nil)
	docs := doomed{t, db}
	docs.create()
	revive := docs.leaveBehind()
	list := func() []readside.Doc {
		return collect(t, readside.List[readside.Doc](t.Context(), reader, readside.Selector{IDPrefix: "doomed"}))
	}
	for _, doc := range list() {
		check(t, readside.Put(t.Context(), db, raw(`{"_id":%q,"_rev":%q,"k":1}`, doc.ID, doc.Rev)))
	}
	revive()
	var deleting sync.WaitGroup
	for _, id := range numbered(20, "doomed%d") {
		deleting.Go(func() { check(t, readside.Delete(t.Context(), deleter, id)) })
	}
	deleting.Wait()
	check(t, deleter.Close())
	for range 30 {
		equal(t, len(list()), 0)
	}
}

// The local documents that go with a cluster's writes and queries need no rights.
func aMemberWritesPastAValidator(t *testing.T) {
	_, address := fresh(t)
	call(t, http.MethodPut, testenv.CouchDB(t)+"/_users/org.couchdb.user:ann?w=3", `{"name":"ann","password":"pw","roles":[],"type":"user"}`)
	call(t, http.MethodPut, address+"/_security", `{"members":{"names":["ann"]}}`)
	call(t, http.MethodPut, address+"/_design/rules?w=3", `{"validate_doc_update":"function (doc) { if (!doc.k) throw({forbidden: 'no k'}) }"}`)
	db := open(t, strings.Replace(address, "admin:readside", "ann:pw", 1), nil)
	errs := itemErrors(t, db, *raw(`{"_id":"good","k":1}`), *raw(`{"_id":"bad"}`))
	check(t, errs[0])
	fails(t, errs[1], readside.ErrInvalid)
	equal(t, len(collect(t, readside.List[readside.Doc](t.Context(), db, readside.Selector{}))), 1)
	equal(t, len(changes(t, db, readside.ChangesQuery{}).Changes), 1)
}

func aReturningNodeHidesNoOwnWrite(t *testing.T) {
	db, _ := fresh(t)
	load(t, db, `{"_id":"gone","k":1}`)
	check(t, views.Deploy(t.Context(), db, byK))
	revive := kill(t, "3")
	load(t, db, numbered(3000, `{"_id":"%d","k":1}`)...)
	load(t, db, `{"_id":"attached","k":1,"_attachments":{"a":{"content_type":"text/plain","data":"aGk="}}}`)
	check(t, readside.Delete(t.Context(), db, "gone"))

	var back atomic.Bool
	var reviving sync.WaitGroup
	defer reviving.Wait()
	reviving.Go(func() { defer back.Store(true); revive() })
	for after := 0; after < 50 && !t.Failed(); {
		if expectCount(t, db, 1, 3001); back.Load() {
			after++
		}
	}
}

func aFollowerOutlivesEachNode(t *testing.T) {
	db, address := fresh(t)
	mirror := sinktest.Mirror(t, db)
	f := feed.New(db, mirror, &feed.Options{BatchSize: 50, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	sinktest.Follow(t, f)
	round := 0
	work := func() {
		for range 5 {
			round++
			load(t, db, numbered(40, fmt.Sprintf(`{"_id":"%d-%%d"}`, round))...)
			check(t, readside.Delete(t.Context(), db, fmt.Sprint(round, "-0")))
			for i := range 5 { // a copy that is away counts these as one change
				_, err := readside.Upsert(t.Context(), db, "hot", func(n *note) error { n.Tags = []string{fmt.Sprint(round, i)}; return nil })
				check(t, err)
			}
			check(t, f.Wait(t.Context()))
			equal(t, getDoc(t, mirror, "hot").Rev, getDoc(t, db, "hot").Rev)
			equal(t, len(collect(t, readside.List[readside.Doc](t.Context(), mirror, readside.Selector{}))), 39*round+1)
		}
	}
	work()
	for _, node := range []string{"2", "3"} {
		revive := kill(t, node)
		work()
		revive()
		work()
	}
	equal(t, f.Stats().Read.Errors["history lost"], 0)

	call(t, http.MethodPost, address+"/_purge?w=3", fmt.Sprintf(`{"1-1":[%q]}`, getDoc(t, db, "1-1").Rev))
	check(t, f.Wait(t.Context()))
	fails(t, getError(t, mirror, "1-1"), readside.ErrNotFound)
	report, err := f.Verify(t.Context())
	check(t, err)
	equal(t, report, feed.Report{})
}

// The feed moves to other copies, whose sequences are their own. That may repeat
// changes, but must lose none and start no rebuild.
func (c cluster) aPositionOutlivesItsCopies(t *testing.T) {
	db, address := fresh(t)
	load(t, db, numbered(30, `{"_id":"old%d"}`)...)
	changes(t, db, readside.ChangesQuery{})
	revive1, revive2 := kill(t, "1"), kill(t, "2")
	since := changes(t, open(t, strings.Replace(address, c[0], c[2], 1), nil), readside.ChangesQuery{}).Next
	revive1()
	revive2()
	kill(t, "3")
	load(t, db, numbered(30, `{"_id":"new%d"}`)...)
	seen := map[string]bool{}
	for batch := (readside.ChangeBatch{Next: since, More: true}); batch.More; {
		batch = changes(t, db, readside.ChangesQuery{Since: batch.Next, Limit: 7})
		for _, change := range batch.Changes {
			seen[change.Doc.ID] = true
		}
	}
	equal(t, slices.DeleteFunc(numbered(30, "new%d"), func(id string) bool { return seen[id] }), []string{})
}

// Copies can take racing writes in different orders, and so keep both.
func (c cluster) racingUpdatesLoseNothing(t *testing.T) {
	db, address := fresh(t)
	load(t, db, `{"_id":"a","type":"note"}`)
	acknowledged := make([][]string, len(c))
	var racers sync.WaitGroup
	for i, node := range c {
		own := open(t, strings.Replace(address, c[0], node, 1), nil)
		racers.Go(func() {
			for _, tag := range numbered(20, fmt.Sprint(i, "-%d")) {
				_, err := readside.Update(t.Context(), own, "a", func(n *note) error { n.Tags = append(n.Tags, tag); return nil })
				if err == nil {
					acknowledged[i] = append(acknowledged[i], tag)
				} else {
					fails(t, err, readside.ErrUnknownOutcome)
				}
			}
		})
	}
	racers.Wait()
	winner, err := readside.Get[note](t.Context(), db, "a")
	check(t, err)
	merged, err := couch.Resolve(t.Context(), db, "a", union)
	check(t, err)
	all := slices.Concat(acknowledged...)
	missingFrom := func(n note) []string {
		return slices.DeleteFunc(slices.Clone(all), func(tag string) bool { return slices.Contains(n.Tags, tag) })
	}
	t.Logf("%d of 60 updates were acknowledged, and %d of those were in losing versions", len(all), len(missingFrom(winner)))
	equal(t, missingFrom(merged), []string{})
}

func restoredFilesAreNoticed(t *testing.T) {
	db, _ := fresh(t)
	load(t, db, numbered(20, `{"_id":"old%d"}`)...)
	mirror := sinktest.Mirror(t, db)
	f := feed.New(db, mirror, &feed.Options{Logger: slog.New(slog.DiscardHandler)})
	check(t, f.CatchUp(t.Context()))
	manage(t, "backup")
	load(t, db, `{"_id":"lost"}`)
	check(t, f.CatchUp(t.Context()))

	manage(t, "restore")
	check(t, getError(t, db, "old0"))
	load(t, db, numbered(20, `{"_id":"new%d"}`)...)
	check(t, f.CatchUp(t.Context()))
	fails(t, getError(t, mirror, "lost"), readside.ErrNotFound)
	report, err := f.Verify(t.Context())
	check(t, err)
	equal(t, report, feed.Report{})
}

func aWriteWithoutQuorumIsUnknown(t *testing.T) {
	db, _ := fresh(t)
	kill(t, "2")
	check(t, readside.Create(t.Context(), db, raw(`{"_id":"two copies"}`)))
	kill(t, "3")
	fails(t, readside.Create(t.Context(), db, raw(`{"_id":"one copy"}`)), readside.ErrUnknownOutcome)
}
