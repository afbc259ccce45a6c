package graph_test

import (
	"testing"

	"github.com/readside/readside/couch"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/graphtest"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/views"
)

var onEmbedded = graphtest.Views(func(tb testing.TB) views.Store {
	db, err := embedded.Open(tb.TempDir(), nil)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { db.Close() })
	return db
})

var onCouchDB = graphtest.Views(func(tb testing.TB) views.Store {
	db, err := couch.Open(tb.Context(), testenv.CouchDatabase(tb), nil)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { db.Close() })
	return db
})

func TestEmbedded(t *testing.T) { graphtest.Run(t, onEmbedded) }

func TestCouchDB(t *testing.T) { graphtest.Run(t, onCouchDB) }

func BenchmarkFacebook(b *testing.B) {
	backend, _ := graphtest.LoadEdgeList(b, onEmbedded, "facebook/edges.csv")
	b.Run("triangles", func(b *testing.B) {
		for b.Loop() {
			if _, err := graph.Triangles(b.Context(), backend.Graph, graphtest.Friends, nil); err != nil {
				b.Fatal(err)
			}
		}
	})
	for _, node := range []struct{ name, key string }{{"typical", "1"}, {"hub", "107"}} {
		for _, score := range []graph.Score{graph.Common, graph.Jaccard} {
			b.Run("suggest/"+node.name+"/"+string(score), func(b *testing.B) {
				for b.Loop() {
					if _, err := graph.Suggest(b.Context(), backend.Graph, graphtest.Friends, node.key, &graph.SuggestOptions{Score: score}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
