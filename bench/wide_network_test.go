//go:build unix

package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/app"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/graphsync"
	"github.com/readside/readside/internal/redistest"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/search"
)

const ringModel = `
graph:
  nodes:
    User: {type: user}
  edges:
    FOLLOWS: {type: user, from: {node: User, field: _id}, to: {node: User, field: follows}}
`

const ringProjections = `
namespace: bench_%s
neo4j: %q
opensearch: %q
redis: %q
search:
  users: {type: user, text: [bio], facets: [town]}
`

// BenchmarkWideNetwork times graph queries, search, tables and init. Its names are
// those of [BenchmarkWide], without a shape. The back end "servers" is a folder
// that is projected to Neo4j, OpenSearch and Redis.
func BenchmarkWideNetwork(b *testing.B) {
	command := buildCommand(b)
	for _, end := range []backend{backends[0], backends[2], {name: "servers", slower: 10, address: inFolder}} {
		for _, way := range []string{"api", "command"} {
			for _, n := range size(wideSizes, []int{100}) {
				if n <= 1_000_000/end.slower {
					b.Run(fmt.Sprintf("%s/%s/%d", end.name, way, n), func(b *testing.B) {
						newSite(b, end, command, way == "api").walkRing(n)
					})
				}
			}
		}
	}
}

// ringFile writes n users with random ids, each of whom follows the next two. A
// hundredth share each word, and a tenth each town.
func (s *site) ringFile(n int) (file string, ids []string) {
	random := mathrand.New(mathrand.NewPCG(1, 2))
	for range n {
		ids = append(ids, fmt.Sprintf("u%016x", random.Uint64()))
	}
	var lines bytes.Buffer
	for i, id := range ids {
		fmt.Fprintf(&lines, `{"_id":%q,"type":"user","follows":[%q,%q],"bio":"likes word%d","town":"t%d"}`+"\n",
			id, ids[(i+1)%n], ids[(i+2)%n], i%100, i%10)
	}
	file = filepath.Join(s.dir, "users.jsonl")
	check(s.B, os.WriteFile(file, lines.Bytes(), 0o600))
	return file, ids
}

func (s *site) walkRing(n int) {
	file, ids := s.ringFile(n)
	ctx, declared, projected := s.Context(), ringModel, s.name == "servers"
	if projected {
		declared += fmt.Sprintf(ringProjections, rand.Text(), testenv.Neo4j(s), testenv.OpenSearch(s), redistest.Start(s).URL)
		defer s.dropProjections()
	}
	s.useModel(declared)
	s.importFile("import", file, n)
	if projected {
		s.searchRing(n)
		for _, name := range []string{"neo4j", "cache"} {
			s.write(step{"sync-" + name, 0, "sync --once " + name, "", func() (int, error) { return 0, s.app.CatchUp(ctx, name) }})
		}
	} else {
		s.deploy()
	}
	for _, st := range s.graphReads(ids) {
		s.read(st)
	}
	if projected && !s.byAPI { // BenchmarkRedisTable has the API's tables
		s.write(step{name: "init", want: n, args: "init --print " + file, path: "types.0.records"})
		s.write(step{name: "table-load", want: n, args: "table load users --key _id " + file, path: "rows"})
		s.read(step{name: "table-get", want: 1, args: "table get users " + ids[0]})
		s.read(step{name: "start", want: 1, args: "--version"})
	}
}

func (s *site) searchRing(n int) {
	ctx := s.Context()
	s.write(step{"sync-search", 0, "sync --once users", "", func() (int, error) { return 0, s.app.CatchUp(ctx, "users") }})
	s.write(step{"rebuild-search", 1, "rebuild users", "", func() (int, error) {
		f, err := s.app.Projection(ctx, "users")
		if err != nil {
			return 0, err
		}
		return 1, f.Rebuild(ctx) // the command prints one line
	}})
	find := func(q search.Query) func() (int, error) {
		return func() (int, error) {
			index, err := s.app.Search(ctx, "users")
			if err != nil {
				return 0, err
			}
			found, err := search.Find[readside.Doc](ctx, index, q)
			return found.Total, err
		}
	}
	s.read(step{"search-text", n / 100, "search users word7", "total", find(search.Query{Text: "word7"})})
	s.read(step{"search-facet", n, "search users likes --facet town", "total", find(search.Query{Text: "likes", Facets: []search.Facet{{Field: "town"}}})})
}

func (s *site) graphReads(ids []string) []step {
	ctx, n, key := s.Context(), len(ids), ids[0]
	e, err := s.model.Edge("FOLLOWS")
	check(s.B, err)
	var g graph.Adjacency
	if s.byAPI {
		g, err = s.app.Graph(ctx)
		check(s.B, err)
	}
	return []step{
		{"suggest", 4, "graph suggest FOLLOWS " + key, "", func() (int, error) {
			found, err := graph.Suggest(ctx, g, e, key, nil)
			return len(found), err
		}},
		{"recommend", 1, "graph recommend FOLLOWS " + key, "", func() (int, error) {
			found, err := graph.Recommend(ctx, g, e, key, nil)
			return len(found.Items), err
		}},
		{"neighbourhood", 9, "graph neighbourhood FOLLOWS --depth 2 " + key, "", func() (int, error) {
			found, err := graph.Neighbourhood(ctx, g, e, key, &graph.NeighbourhoodOptions{Depth: 2})
			return len(found.Nodes), err
		}},
		{"path", 6, "graph path FOLLOWS " + key + " " + ids[10], "path.#", func() (int, error) {
			path, err := graph.Path(ctx, g, e, key, ids[10], nil)
			return len(path), err
		}},
		{"clustering", 3, "graph clustering FOLLOWS " + key, "triangles", func() (int, error) {
			cluster, err := graph.ClusteringOf(ctx, g, e, key)
			return int(cluster.Triangles), err
		}},
		{"triangles", n, "graph triangles FOLLOWS", "triangles", func() (int, error) {
			counts, err := graph.Triangles(ctx, g, e, nil)
			return int(counts.Triangles), err
		}},
		{"balance", n, "graph balance FOLLOWS", "balanced", func() (int, error) {
			report, err := graph.Balance(ctx, g, e, nil)
			return int(report.Balanced), err
		}},
		{"bridges", 0, "graph bridges FOLLOWS", "", func() (int, error) {
			list, err := graph.Bridges(ctx, g, e, nil)
			return list.Total, err
		}},
	}
}

func (s *site) dropProjections() {
	s.close()
	ctx := context.Background()
	a, err := app.Open(ctx, s.model, nil)
	check(s.B, err)
	g, err := a.Graph(ctx)
	check(s.B, err)
	index, err := a.Search(ctx, "users")
	check(s.B, err)
	check(s.B, errors.Join(g.(*graphsync.Graph).Drop(ctx), index.Drop(ctx), a.Close()))
}
