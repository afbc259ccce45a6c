package graph_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"weak"

	"golang.org/x/sync/errgroup"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/graphtest"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/reads"
	"github.com/readside/readside/views"
)

// A watchedStore is a countingStore that is still seen to be local.
type watchedStore struct {
	countingStore
	index.Local
}

func (s *watchedStore) Indexes() *index.Set { return &index.Set{Backend: s, TypeField: "type"} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openWatched(t *testing.T, opts *embedded.Options) (*watchedStore, graphtest.Backend) {
	db, err := embedded.Open(t.TempDir(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	s := &watchedStore{countingStore{Store: db, Backend: db.Indexes().Backend}, db.Indexes().Backend.(index.Local)}
	return s, graphtest.Backend{Store: db, Graph: graph.FromViews(s)}
}

func tieDoc(from, to any) string {
	return fmt.Sprintf(`{"_id":"%[1]v-%[2]v","type":"tie","from":%#[1]v,"to":%#[2]v}`, from, to)
}

func TestAWriteCostsOnlyTheNodesThatItLinks(t *testing.T) {
	s, b := openWatched(t, nil)
	expect := func(want string, rows int64) {
		t.Helper()
		s.rows.Store(0)
		if got := suggest(t, b.Graph, knows, "a", graph.SuggestOptions{}); got != want || s.rows.Load() != rows {
			t.Errorf("got %q from %d rows, want %q from %d", got, s.rows.Load(), want, rows)
		}
	}
	b.Put(t, tieDoc("a", "7"), tieDoc("7", "c"))
	expect("c 1 [7]", 3)
	b.Put(t, tieDoc("x", "y"), `{"type":"other","from":"a"}`)
	expect("c 1 [7]", 0)
	b.Put(t, tieDoc("d", 7))
	expect("c 1 [7]; d 1 [7]", 3)

	// While there is no index, no write moves its stamps.
	_, err := s.Prune(t.Context(), nil)
	if err := errors.Join(err, readside.Delete(t.Context(), s, "d-7")); err != nil {
		t.Fatal(err)
	}
	expect("c 1 [7]", 3)

	var recorded atomic.Int64
	_, err = graph.Suggest(reads.With(t.Context(), func(reads.Read) { recorded.Add(1) }), b.Graph, knows, "a", nil)
	if err != nil || recorded.Load() == 0 {
		t.Errorf("a cache's loader was seen to make %d reads, with the error %v", recorded.Load(), err)
	}
	if err := b.Store.(*embedded.DB).Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := graph.Suggest(t.Context(), b.Graph, knows, "a", nil); !errors.Is(err, readside.ErrClosed) {
		t.Errorf("from a closed store, got %v", err)
	}
}

func TestEdgesThatShareAnIndexAreRememberedApart(t *testing.T) {
	_, b := openWatched(t, nil)
	b.Put(t, `{"_id":"a","type":"list","to":[{"x":"b","y":"c"}]}`)
	for field, want := range map[string]string{"to.x": "b", "to.y": "c"} {
		e := graph.Edge{Name: "LISTS", Type: "list", From: Topic.At("_id"), To: Topic.At(field), Weight: "to.w"}
		sub, err := graph.Neighbourhood(t.Context(), b.Graph, e, "a", &graph.NeighbourhoodOptions{Directed: true})
		if err != nil || len(sub.Nodes) != 2 || sub.Nodes[1].Key != want {
			t.Errorf("by %s: got %v, %v; want %s", field, sub.Nodes, err, want)
		}
	}
}

func TestWritersSeeTheirOwnLinks(t *testing.T) {
	s, b := openWatched(t, nil)
	if err := views.Deploy(t.Context(), s, knows); err != nil {
		t.Fatal(err)
	}
	var group errgroup.Group
	for writer := range 4 {
		group.Go(func() error {
			for i := range 40 {
				key := fmt.Sprint(writer, ":", i)
				if err := readside.PutMany(t.Context(), s, []readside.Doc{{JSON: []byte(tieDoc("hub", key))}}); err != nil {
					return err
				}
				sub, err := graph.Neighbourhood(t.Context(), b.Graph, knows, "hub", nil)
				if err != nil || !strings.Contains(fmt.Sprint(sub.Nodes), " "+key+"}") {
					return errors.Join(err, fmt.Errorf("the link to %s is missing", key))
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
}

func TestWhatIsRememberedIsBounded(t *testing.T) {
	const fans, cache = 1000, 256 << 10
	s, b := openWatched(t, &embedded.Options{CacheSize: cache})
	var docs []string
	for i := range fans {
		docs = append(docs, tieDoc(i/10, fmt.Sprint("fan", i)))
	}
	b.Put(t, docs...)
	for range 2 {
		s.rows.Store(0)
		for i := range fans {
			if got, err := graph.ClusteringOf(t.Context(), b.Graph, knows, fmt.Sprint("fan", i)); err != nil || got.Neighbours != 1 {
				t.Fatalf("fan %d: got %+v, %v", i, got, err)
			}
		}
	}
	if least := int64(fans - cache/8/128); s.rows.Load() < least {
		t.Errorf("the second round read %d rows, and %d cannot have been in memory", s.rows.Load(), least)
	}
}

func TestAPrunedIndexLeavesNoStampsBehind(t *testing.T) {
	s, b := openWatched(t, nil)
	b.Put(t, tieDoc("a", "b"), tieDoc("b", "c"))
	suggest(t, b.Graph, knows, "a", graph.SuggestOptions{})
	definitions, err := knows.Definitions()
	must(t, err)
	ix, err := s.Indexes().Compile(definitions[0])
	must(t, err)
	stamps, err := s.Watch(t.Context(), ix)
	must(t, err)
	watched := weak.Make(stamps)
	_, err = s.Prune(t.Context(), nil)
	must(t, err)
	if runtime.GC(); watched.Value() != nil {
		t.Error("the stamps are still in memory")
	}
}

func openMirror(t *testing.T, source readside.Store) *embedded.Mirror {
	mirror, err := embedded.OpenMirror(t.TempDir(), source, nil)
	must(t, err)
	t.Cleanup(func() { must(t, mirror.Close()) })
	return mirror
}

// Readers keep filling the memo of a mirror while it is written, rebuilt and pruned.
func TestAMirrorRemembersNothingStale(t *testing.T) {
	ctx, source := t.Context(), onEmbedded(t).Store
	mirror := openMirror(t, source)
	follower, g := feed.New(source, mirror, nil), graph.FromViews(mirror)
	must(t, follower.CatchUp(ctx))
	around := func(g graph.Adjacency, node int) (graph.Subgraph, error) {
		return graph.Neighbourhood(ctx, g, knows, fmt.Sprint(node), nil)
	}

	const nodes = 5
	var done atomic.Bool
	var readers errgroup.Group
	defer func() { done.Store(true); must(t, readers.Wait()) }()
	readers.Go(func() (err error) {
		for i := 0; err == nil && !done.Load(); i++ {
			_, err = around(g, i%nodes)
		}
		return err
	})

	random, held := rand.New(rand.NewPCG(1, 2)), map[string]graph.Link{}
	for round := range 40 {
		id, from, to, weight := fmt.Sprint("tie", random.IntN(8)), random.IntN(nodes), random.IntN(nodes), random.IntN(5)-1
		if _, exists := held[id]; exists && random.IntN(3) == 0 {
			delete(held, id)
			must(t, readside.Delete(ctx, source, id))
		} else {
			held[id] = graph.Link{From: fmt.Sprint(from), To: fmt.Sprint(to), Weight: float64(weight)}
			_, err := readside.Upsert(ctx, source, id, func(d *readside.Doc) error {
				d.JSON = fmt.Appendf(nil, `{"type":"tie","from":%d,"to":"%d","w":%d}`, from, to, weight)
				return nil
			})
			must(t, err)
		}
		switch round % 10 {
		case 4:
			must(t, follower.Rebuild(ctx))
		case 9:
			_, err := views.Prune(ctx, mirror)
			must(t, err)
		}
		must(t, follower.CatchUp(ctx))
		fresh := graphtest.InMemory(slices.Collect(maps.Values(held)))
		for node := range nodes {
			if got, want := fmt.Sprint(around(g, node)), fmt.Sprint(around(fresh, node)); got != want {
				t.Fatalf("round %d, node %d: got %s, want %s", round, node, got, want)
			}
		}
	}
}

func TestDocumentsThatShareAnIDEachHaveTheirLink(t *testing.T) {
	mirror := openMirror(t, onEmbedded(t).Store)
	batch := feed.Batch{Checkpoint: feed.Checkpoint{Version: 1, Generation: 1, Built: true}}
	for _, origin := range []string{"calls", "letters"} {
		doc := readside.Doc{ID: "a-b", Origin: origin, JSON: []byte(tieDoc("a", "b"))}
		batch.Changes = append(batch.Changes, feed.Change{Doc: doc})
	}
	must(t, mirror.Commit(t.Context(), batch))
	sub, err := graph.Neighbourhood(t.Context(), graph.FromViews(mirror), knows, "a", nil)
	if err != nil || len(sub.Ties) != 1 || sub.Ties[0].Weight != 2 {
		t.Errorf("got %+v, %v; want one tie of weight 2", sub.Ties, err)
	}
}
