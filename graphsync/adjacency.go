package graphsync

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/neo4j/neo4j-go-driver/v6/neo4j"

	"github.com/readside/readside/feed"
	"github.com/readside/readside/graph"
)

// keysPerQuery bounds the nodes that one query looks up.
const keysPerQuery = 2000

// arrow is the pattern of a relationship l of e.
func arrow(e graph.Edge, d graph.Direction) string {
	if d == graph.In {
		return "<-[l:" + quote(e.Name) + "]-"
	}
	return "-[l:" + quote(e.Name) + "]->"
}

// expand gives the far keys and the weights of n's links as two lists, which cost
// far less to send than a record for each link.
func expand(e graph.Edge, d graph.Direction) string {
	return " CALL { WITH n MATCH (n)" + arrow(e, d) + `(far) WHERE l._rs_owner IS NOT NULL
		RETURN collect(coalesce(far.key, '')) AS keys, collect(coalesce(l.weight, 1.0)) AS weights } `
}

// yieldLinks yields the links in a row of a near key, far keys and weights.
func yieldLinks(r row, d graph.Direction, yield func(graph.Link, error) bool) bool {
	near, keys, weights := r.text(0), r.list(1), r.list(2)
	for i := range keys {
		link := graph.Link{From: near, To: keys.text(i), Weight: at[float64](weights, i)}
		if d == graph.In {
			link.From, link.To = link.To, link.From
		}
		if !yield(link, nil) {
			return false
		}
	}
	return true
}

// lookUp streams what the rest of a statement collects from the nodes n with the
// given keys. The same statement checks that the versions are ready. It adds to p.
func (g *Graph) lookUp(ctx context.Context, versions []string, label string, keys []string, rest string, p params) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		names := make([]string, 0, len(keys))
		for _, key := range keys {
			if len(key) <= maxIndexed && utf8.ValidString(key) {
				names = append(names, nodeOf(label, key))
			}
		}
		slices.Sort(names)
		names = slices.Compact(names)
		cypher := `MATCH (s:_ReadsideState {_rs_id: $state}) WHERE s.format = $format AND all(v IN $versions WHERE v IN s.ready)
			CALL { UNWIND $names AS name` + g.matchNode("name") + rest + " AS found } RETURN found"
		for first := true; first || len(names) > 0; first = false {
			n := min(len(names), keysPerQuery)
			p["state"], p["format"], p["versions"], p["names"] = g.stateID(), format, versions, names[:n]
			rows, err := g.server.reader(ctx)(cypher, p)
			if err == nil && len(rows) == 0 {
				if err = g.ready(ctx, versions...); err == nil {
					err = fmt.Errorf("neo4j: %w when the query began", feed.ErrNotBuilt)
				}
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range rows[0].rows(0) {
				if !yield(r, nil) {
					return
				}
			}
			names = names[n:]
		}
	}
}

// Links implements [graph.Adjacency]. Like the other reads, it fails with
// [feed.ErrNotBuilt] until a load with this declaration of e has finished.
func (g *Graph) Links(ctx context.Context, e graph.Edge, d graph.Direction, keys []string) iter.Seq2[graph.Link, error] {
	return func(yield func(graph.Link, error) bool) {
		compiled, err := g.model.compileEdge(e)
		near := e.From.Node
		if d == graph.In {
			near = e.To.Node
		} else if d != graph.Out {
			err = invalid("direction %d: use Out or In", d)
		}
		if err != nil {
			yield(graph.Link{}, err)
			return
		}
		for r, err := range g.lookUp(ctx, []string{compiled.version}, near.Label, keys, expand(e, d)+"RETURN collect([n.key, keys, weights])", params{}) {
			if err != nil {
				yield(graph.Link{}, err)
			} else if !yieldLinks(r, d, yield) {
				return
			}
		}
	}
}

// AllLinks implements [graph.Adjacency].
func (g *Graph) AllLinks(ctx context.Context, e graph.Edge) iter.Seq2[graph.Link, error] {
	return func(yield func(graph.Link, error) bool) {
		compiled, err := g.model.compileEdge(e)
		if err == nil {
			err = g.ready(ctx, compiled.version)
		}
		if err != nil {
			yield(graph.Link{}, err)
			return
		}
		cypher := "MATCH (n:" + g.Label() + ":" + quote(e.From.Node.Label) + ")" + expand(e, graph.Out) + "WITH * WHERE keys <> [] RETURN n.key, keys, weights"
		for record, err := range g.server.records(ctx, neo4j.AccessModeRead, cypher, nil) {
			if err != nil {
				yield(graph.Link{}, err)
			} else if !yieldLinks(record.Values, graph.Out, yield) {
				return
			}
		}
	}
}

// DocumentIDs implements [graph.Adjacency].
func (g *Graph) DocumentIDs(ctx context.Context, n graph.Node, keys []string) (map[string]string, error) {
	compiled, err := g.model.compileNode(n)
	if err != nil || !n.HasDocuments() {
		return nil, err
	}
	ids := make(map[string]string, len(keys))
	for r, err := range g.lookUp(ctx, []string{compiled.version}, n.Label, keys, "AND n._rs_owner IS NOT NULL RETURN collect([n.key, n._rs_owner])", params{}) {
		if err != nil {
			return nil, err
		}
		ids[r.text(0)] = identityOf(r.text(1)).ID
	}
	return ids, nil
}
