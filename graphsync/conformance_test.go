package graphsync

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/graphtest"
	"github.com/readside/readside/internal/sinktest"
	"github.com/readside/readside/internal/testenv"
)

var (
	user    = graph.Node{Label: "User", Type: "user", Properties: []string{"name"}}
	follows = graph.Edge{Name: "FOLLOWS", Type: "user", From: user.At("_id"), To: user.At("follows")}
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newStore(tb testing.TB) *embedded.DB {
	db, err := embedded.Open(tb.TempDir(), nil)
	must(tb, err)
	tb.Cleanup(func() { must(tb, db.Close()) })
	return db
}

// openIn opens a graph until the test ends. Its patience suits a loaded machine.
func openIn(tb testing.TB, namespace string, db readside.Store, edges ...graph.Edge) *Graph {
	g, err := Open(tb.Context(), testenv.Neo4j(tb), db, nil, edges, &Options{Namespace: namespace, Timeout: time.Minute})
	must(tb, err)
	tb.Cleanup(func() { must(tb, g.Close()) })
	return g
}

// open opens a graph in a new namespace, which is dropped when the test ends.
func open(tb testing.TB, db readside.Store, edges ...graph.Edge) *Graph {
	g := openIn(tb, "test_"+rand.Text(), db, edges...)
	tb.Cleanup(func() { must(tb, g.Drop(context.Background())) })
	return g
}

func follower(db readside.Store, sink feed.Sink) *feed.Follower {
	return feed.New(db, sink, &feed.Options{Patience: 20 * time.Second, Logger: slog.New(slog.DiscardHandler)})
}

func TestSink(t *testing.T) {
	t.Parallel()
	sinktest.Run(t, sinktest.Subject{
		Open:    func(t *testing.T, source readside.Store) feed.Sink { return open(t, source, follows) },
		Refused: `{"type":"user","follows":"` + strings.Repeat("k", 9000) + `"}`,
	})
}

func TestAdjacency(t *testing.T) {
	t.Parallel()
	graphtest.Run(t, func(tb testing.TB, edges ...graph.Edge) graphtest.Backend {
		db := newStore(tb)
		g := open(tb, db, edges...)
		return graphtest.Backend{Store: db, Graph: g, CatchUp: follower(db, g).CatchUp}
	})
}
