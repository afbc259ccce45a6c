//go:build unix

package cli_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/neo4j/neo4j-go-driver/v6/neo4j"

	"github.com/readside/readside"
	"github.com/readside/readside/app"
	"github.com/readside/readside/graphsync"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/model"
	"github.com/readside/readside/views"
)

// A sink is a kind of projection. One that is added to sinks, with its part of
// siteModel, joins every test of a site.
type sink struct {
	name    string // also its setting
	setting func(*model.Model) *model.Address
	// address returns a folder or a server, and cleans up the site's namespace.
	address func(*site) string
	// contents returns all that it holds, in any order, without asking verify.
	contents func(*site, *app.App) []string
}

var sinks = []sink{mirrorSink, neo4jSink, searchSink}

// siteModel ends with its edges, so that a test can add one.
const siteModel = `
views:
  by_name:   {type: user, key: name}
  followers: {type: user, unroll: follows}
  votes_for: {type: vote, key: for, sum: stars, values: [by]}
ladders:
  popular: {type: user, score: follows}
references:
  vote: {for: {type: user, key: handle}}
search:
  opensearch: {type: vote, text: by.name, facets: [for, for.name], numbers: [n, stars], include: {by: [name], for: [name]}}
graph:
  nodes:
    User:   {type: user, properties: [name]}
    Handle: {type: user, key: handle, properties: [name]}
  edges:
    FOLLOWS: {type: user, from: {node: User, field: _id}, to: {node: User, field: follows}}
    VOTED: {type: vote, from: {node: User, field: by}, to: {node: Handle, field: for}, weight: stars}
`

var mirrorSink = sink{
	name:    app.Mirror,
	setting: func(m *model.Model) *model.Address { return &m.Mirror },
	address: func(s *site) string { return s.t.TempDir() },
	contents: func(s *site, a *app.App) (lines []string) {
		ctx := s.t.Context()
		mirror, err := a.Views(ctx)
		check(s.t, err)
		for doc, err := range readside.List[readside.Doc](ctx, mirror, readside.Selector{}) {
			check(s.t, err)
			lines = append(lines, doc.Origin+string(doc.JSON))
		}
		for _, v := range s.model.Views {
			for row, err := range views.Rows(ctx, mirror, v, views.Query{}) {
				check(s.t, err)
				lines = append(lines, fmt.Sprintf("%s row %v %s %s", v.Name, row.Key, row.ID, row.Values))
			}
			for total, err := range views.Groups(ctx, mirror, v, views.WholeKey, views.Query{}) {
				check(s.t, err)
				lines = append(lines, fmt.Sprintf("%s total %v %d %g", v.Name, total.Key, total.Count, total.Sum))
			}
		}
		places, err := s.model.Ladders[0].Top(ctx, mirror, 1000)
		check(s.t, err)
		return append(lines, fmt.Sprint(places))
	},
}

var neo4jSink = sink{
	name:    app.Neo4j,
	setting: func(m *model.Model) *model.Address { return &m.Neo4j },
	address: func(s *site) string {
		s.t.Cleanup(func() {
			ctx := context.Background()
			a, err := app.Open(ctx, s.model, &app.Options{Lazy: true})
			check(s.t, err)
			check(s.t, errors.Join(neo4jOf(ctx, s.t, a).Drop(ctx), a.Close()))
		})
		return testenv.Neo4j(s.t)
	},
	contents: func(s *site, a *app.App) (lines []string) {
		label := neo4jOf(s.t.Context(), s.t, a).Label()
		// Only the namespace and the number of the load may differ between builds.
		const (
			node = "[l IN labels(%[1]s) WHERE NOT l STARTS WITH '_rs_'], %[1]s {.*, _rs_load: 0}"
			link = "type(r), r {.*, _rs_load: 0}"
		)
		from, to := fmt.Sprintf(node, "a"), fmt.Sprintf(node, "b")
		for _, statement := range []string{
			"MATCH (a:" + label + ") RETURN [" + from + "]",
			"MATCH (a:" + label + ")-[r]->(b) RETURN [" + from + ", " + link + ", " + to + "]",
		} {
			for _, record := range cypher(s, statement).Records {
				lines = append(lines, fmt.Sprint(record.Values))
			}
		}
		return lines
	},
}

func neo4jOf(ctx context.Context, t *testing.T, a *app.App) *graphsync.Graph {
	g, err := a.Graph(ctx)
	check(t, err)
	return g.(*graphsync.Graph)
}

// cypher runs a statement with the bare driver.
func cypher(s *site, statement string) *neo4j.EagerResult {
	s.t.Helper()
	ctx := s.t.Context()
	driver, err := neo4j.NewDriver(testenv.Neo4j(s.t), neo4j.NoAuth())
	check(s.t, err)
	defer driver.Close(ctx)
	result, err := neo4j.ExecuteQuery(ctx, driver, statement, nil, neo4j.EagerResultTransformer)
	check(s.t, err)
	return result
}

// repairsARemovedEdge deletes a relationship behind the follower's back.
func (s *site) repairsARemovedEdge() {
	before := strings.Join(s.contents(neo4jSink), "\n")
	a := s.open()
	label := neo4jOf(s.t.Context(), s.t, a).Label()
	check(s.t, a.Close())
	// Its far end has a document, and so has a reason to stay.
	removed := cypher(s, "MATCH (a:"+label+")-[r:FOLLOWS]->(b) WHERE b.name IS NOT NULL WITH a, r LIMIT 1 DELETE r RETURN a.key").Records
	equal(s.t, len(removed), 1)

	s.expect(1, "verify", fmt.Sprintf(`^%s{"projection":"neo4j","missing":0,"extra":0,"different":1}\n.*neo4j: different %q`, mirrorIsClean, removed[0].Values[0]))
	s.expect(0, "verify --repair", "^"+mirrorIsClean+`{"projection":"neo4j","missing":0,"extra":0,"different":0,"repaired":1}\n`)
	equal(s.t, strings.Join(s.contents(neo4jSink), "\n"), before)
}
