package graphsync

import (
	"context"
	"errors"
	"strings"

	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/links"
)

// shortlisting goes on from a node n. Reading a relationship's properties costs
// several times as much as walking it, so the second step only counts walks, which
// can overstate the shared neighbours and never understate them.
//
// Each UNION takes one of its two ways. Walks are told apart only if n has parallel
// links, and so others are likely to. A candidate with more links than there were
// walks is a hub, and is looked for from the middles.
const shortlisting = `
	CALL { WITH n MATCH (n)FIRST(m) WHERE l._rs_owner IS NOT NULL AND m <> n
		WITH m, collect(coalesce(l.weight, 1.0)) AS weights
		RETURN collect([id(m), m.key, weights]) AS own, max(size(weights)) > 1 AS parallel,
			collect(CASE WHEN any(w IN weights WHERE w > 0) THEN m END) AS middles,
			collect(CASE WHEN all(w IN weights WHERE w > 0) THEN m END) AS near }
	CALL { WITH middles UNWIND middles AS m RETURN sum(COUNT { (m)ANY_SECOND() }) AS walks }
	CALL { WITH n, middles, near, parallel, walks
		CALL { WITH middles, parallel UNWIND CASE WHEN parallel THEN [] ELSE middles END AS m
			MATCH (m)SECOND(o) RETURN o, count(*) AS most
			UNION ALL WITH middles, parallel UNWIND CASE WHEN parallel THEN middles ELSE [] END AS m
			CALL { WITH m MATCH (m)SECOND(o) RETURN DISTINCT o } RETURN o, count(*) AS most }
		WITH middles, walks, o, most WHERE NOT o IN near AND o <> n AND ELIGIBLE
		WITH middles, walks, o, most, o.key AS key ORDER BY most DESC, key LIMIT $limit
		WITH middles, o, most, key, COUNT { ()ANY_SECOND(o) } > walks AS hub
		CALL { WITH o, middles, hub
			CALL { WITH o, middles, hub UNWIND CASE WHEN hub THEN [] ELSE [o] END AS x
				MATCH (m)SECOND(x) WHERE m IN middles RETURN m, l
				UNION ALL WITH o, middles, hub UNWIND CASE WHEN hub THEN middles ELSE [] END AS m
				MATCH (m)SECOND(o) RETURN m, l }
			WITH m, l WHERE l._rs_owner IS NOT NULL AND m <> o
			RETURN collect(id(m)) AS ids, collect(coalesce(l.weight, 1.0)) AS weights }
		WITH key, most, ids, weights ORDER BY most DESC, key
		RETURN collect([key, most, ids, weights]) AS candidates }
	RETURN collect([own, candidates])`

var _ links.Shortlister[graph.Edge, graph.SuggestOptions] = (*Graph)(nil)

// Shortlist is for [graph.Suggest], which calls it to have the server narrow the field
// in one statement.
func (g *Graph) Shortlist(ctx context.Context, e graph.Edge, key string, opts graph.SuggestOptions) (links.Shortlist, error) {
	kind, forth, back := e.From.Node, graph.Out, graph.In
	if opts.Reverse {
		kind, forth, back = e.To.Node, graph.In, graph.Out
	}
	first, second := arrow(e, forth), arrow(e, forth)
	if e.From.Node.Label != e.To.Node.Label {
		second = arrow(e, back)
	} else if !opts.Directed {
		first = strings.Trim(first, "<>")
		second = first
	}
	compiled, err := g.model.compileEdge(e)
	versions, eligible := []string{compiled.version}, "o:"+g.Label()+":"+quote(kind.Label)
	if err == nil && kind.HasDocuments() {
		var claims nodeIndex
		claims, err = g.model.compileNode(kind)
		versions, eligible = append(versions, claims.version), eligible+" AND o._rs_owner IS NOT NULL"
	}
	if err != nil {
		return links.Shortlist{}, err
	}
	// A replacer reads its text once, so a name cannot be taken for a placeholder.
	cypher := strings.NewReplacer("FIRST", first, "ANY_SECOND", strings.Replace(second, "[l", "[", 1), "SECOND", second, "ELIGIBLE", eligible).Replace(shortlisting)
	for r, err := range g.lookUp(ctx, versions, kind.Label, []string{key}, cypher, params{"limit": opts.Limit}) {
		if errors.Is(err, errTooLarge) {
			return links.Shortlist{}, nil // which proves nothing, so the links are read in parts
		}
		return shortlistIn(r, key, opts.Limit), err
	}
	return links.Shortlist{Complete: true}, nil
}

func shortlistIn(r row, key string, limit int) links.Shortlist {
	candidates := r.rows(1)
	list := links.Shortlist{Candidates: make(map[string][]links.Link, len(candidates)), Complete: len(candidates) < limit}
	middles := make(map[int64]string, len(r.list(0)))
	for _, own := range r.rows(0) {
		middles[own.number(0)] = own.text(1)
		for i := range own.list(2) {
			list.Own = append(list.Own, links.Link{From: key, To: own.text(1), Weight: at[float64](own.list(2), i)})
		}
	}
	for _, c := range candidates {
		ids, weights := c.list(2), c.list(3)
		theirs := make([]links.Link, len(ids))
		for i := range theirs {
			theirs[i] = links.Link{From: c.text(0), To: middles[ids.number(i)], Weight: at[float64](weights, i)}
		}
		list.Candidates[c.text(0)], list.Last, list.Most = theirs, c.text(0), int(c.number(1))
	}
	// The server may order text as UTF-16, which from here on differs from UTF-8.
	if strings.ContainsFunc(list.Last, func(c rune) bool { return c >= 0xe000 }) {
		list.Last = ""
	}
	return list
}
