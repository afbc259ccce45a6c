package graphsync

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/neo4j/neo4j-go-driver/v6/neo4j"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
)

// auditPage is how many documents, or strays, are checked at once.
const auditPage = 1000

// Compare implements [feed.Sink]. It checks each document against its record and
// the graph, and then looks for what no document accounted for. Beyond one page it
// keeps a few bits for each node and relationship.
func (g *Graph) Compare(ctx context.Context, docs iter.Seq2[readside.Doc, error], differ func(feed.Difference)) error {
	if _, _, err := g.readState(ctx); err != nil {
		return err
	}
	a := &audit{Graph: g, run: g.server.reader(ctx), differ: differ, nodes: idSet{}, links: idSet{}}
	var page []expected
	size := 0
	for doc, err := range docs {
		if err != nil {
			return err
		}
		doc.JSON = slices.Clone(doc.JSON)
		d, refusal := g.model.project(doc)
		if page, size = append(page, expected{d, refusal}), size+d.size(); len(page) == auditPage || size >= g.stepSize {
			if err := a.page(page); err != nil {
				return err
			}
			page, size = page[:0], 0
		}
	}
	if err := a.page(page); err != nil {
		return err
	}
	return a.strays(ctx)
}

// An idSet is a sparse set of the server's ids, 64 to a word.
type idSet map[int64]uint64

func (s idSet) add(id int64)      { s[id/64] |= 1 << (id % 64) }
func (s idSet) has(id int64) bool { return s[id/64]&(1<<(id%64)) != 0 }

type audit struct {
	*Graph
	run          runner
	differ       func(feed.Difference)
	nodes, links idSet // those that a document accounts for
}

type expected struct {
	document
	refusal error
}

// page reports the documents that differ twice running. Reads take no lock, so
// one may fall across a commit that hands a shared node from one to another.
func (a *audit) page(docs []expected) error {
	var found map[owner]feed.Difference
	for range 2 {
		if len(docs) == 0 {
			return nil
		}
		found = map[owner]feed.Difference{}
		if err := halving(docs, false, func(docs []expected, _ bool) error { return a.check(docs, found) }); err != nil {
			return err
		}
		docs = slices.DeleteFunc(docs, func(d expected) bool { return found[d.owner].Kind == "" })
	}
	for _, d := range docs {
		a.differ(found[d.owner])
	}
	return nil
}

func (a *audit) check(docs []expected, found map[owner]feed.Difference) error {
	owners := make([]owner, len(docs))
	for i, d := range docs {
		owners[i] = d.owner
	}
	records, err := a.readRecords(a.run, owners)
	if err != nil {
		return err
	}
	report := func(o owner, kind feed.DifferenceKind, detail string) {
		found[o] = feed.Difference{Identity: identityOf(o), Kind: kind, Detail: detail}
	}
	var parts []edit
	for i, d := range docs {
		stored, exists := records[d.owner]
		if exists {
			a.nodes.add(stored.id)
		}
		switch {
		case !exists && d.refusal != nil:
			report(d.owner, feed.Missing, d.refusal.Error())
		case !exists && len(d.parts) > 0:
			report(d.owner, feed.Missing, "")
		case exists && len(d.parts) == 0:
			report(d.owner, feed.Extra, "")
		case !slices.Equal(stored.parts, d.parts):
			report(d.owner, feed.Different, "it has other keys or links")
		default:
			parts = appendEdits(parts, &docs[i].document, record{}, 0)
		}
	}
	for chunk := range slices.Chunk(parts, a.stepSize) {
		if err := a.checkParts(chunk, func(e edit, fault string) { report(e.doc.owner, feed.Different, e.String()+" "+fault) }); err != nil {
			return err
		}
	}
	return nil
}

func (p part) String() string {
	if p.isClaim() {
		return fmt.Sprintf("the node %.100q", p.from)
	}
	return fmt.Sprintf("the link %s from %.100q to %.100q", p.edge, p.from, p.to)
}

// A found is a node or a waiting claim as it is stored.
type found struct {
	id         int64
	labels     row
	properties params
}

func (a *audit) find(names []string, pattern, variable string) (map[string]found, error) {
	if len(names) == 0 {
		return nil, nil
	}
	rows, err := a.run.collected(fmt.Sprintf("UNWIND $names AS name %s RETURN collect([name, id(%[2]s), labels(%[2]s), properties(%[2]s)])", pattern, variable), params{"names": names})
	all := make(map[string]found, len(rows))
	for _, r := range rows {
		all[r.text(0)] = found{r.number(1), r.list(2), at[params](r, 3)}
	}
	return all, err
}

// holds reports whether f has the properties that d, which may be nil, gives a node.
func (a *audit) holds(f found, node nodeID, d *document) bool {
	want := a.model.nodeProperties(node, d, 0)
	for _, name := range []string{loadProperty, idProperty} {
		delete(want, name)
		delete(f.properties, name)
	}
	return reflect.DeepEqual(f.properties, want)
}

func (a *audit) checkParts(parts []edit, wrong func(edit, string)) error {
	names := map[nodeID]bool{}
	for _, e := range parts {
		names[e.from], names[e.to] = true, true
	}
	delete(names, "")
	nodes, err := a.find(slices.Collect(maps.Keys(names)), a.matchNode("name"), "n")
	if err != nil {
		return err
	}
	// The properties of a claimed node are its document's concern.
	sound := func(name nodeID) bool {
		n := nodes[name]
		return slices.Contains(n.labels, any(labelOf(name))) && (ownerIn(n.properties) != "" || a.holds(n, name, nil))
	}

	type link struct {
		edge     string
		from, to int64
		owner    owner
	}
	wanted, asked, waiting := map[link]edit{}, pairs{}, map[string]edit{}
	for _, e := range parts {
		from, to := nodes[e.from], nodes[e.to]
		switch first := ownerIn(from.properties); {
		case !sound(e.from) || !e.isClaim() && !sound(e.to):
			wrong(e, "has a missing or altered node")
		case !e.isClaim():
			wanted[link{e.edge, from.id, to.id, e.doc.owner}] = e
			asked.add(e.edge, from.id, to.id, e.doc.owner)
		case first != "" && first < e.doc.owner:
			waiting[a.claimID(e.from, e.doc.owner)] = e
		case a.holds(from, e.from, e.doc):
			a.nodes.add(from.id)
		default:
			wrong(e, "has other properties")
		}
	}

	claims, err := a.find(slices.Collect(maps.Keys(waiting)), match(claimLabel, "= name"), "x")
	if err != nil {
		return err
	}
	for id, e := range waiting {
		if a.holds(claims[id], e.from, e.doc) {
			a.nodes.add(claims[id].id)
		} else {
			wrong(e, "would get other properties from it")
		}
	}

	counts := map[link]int{}
	err = asked.each(a.run, "RETURN collect([r[0], r[1], l._rs_owner, id(l), l.weight, size(keys(l))])", func(edge string, r row) {
		l := link{edge, r.number(0), r.number(1), r.text(2)}
		a.links.add(r.number(3))
		if counts[l]++; r[4] != wanted[l].weight || r.number(5) != 3 {
			wrong(wanted[l], "has other properties")
		}
	})
	for l, e := range wanted {
		if counts[l] != 1 {
			wrong(e, fmt.Sprintf("is there %d times", counts[l]))
		}
	}
	return err
}

// A stray is a part in the graph that no document has accounted for.
type stray struct {
	part
	owner owner
}

// strays reports the records, parts and nodes that should not be there.
func (a *audit) strays(ctx context.Context) error {
	var page []stray
	suspect := func(met idSet) func(row) error {
		return func(r row) (err error) {
			if !met.has(r.number(0)) {
				page = append(page, stray{part{edge: r.text(3), from: r.text(2), to: r.text(4)}, r.text(1)})
			}
			if len(page) == auditPage {
				err, page = halving(page, false, a.confirm), page[:0]
			}
			return err
		}
	}
	for _, scan := range []struct {
		cypher string
		visit  func(row) error
	}{
		{match(recordLabel, "STARTS WITH $prefix") + "RETURN id(x), x._rs_id", func(r row) error {
			if !a.nodes.has(r.number(0)) && r.text(1) != "" {
				a.differ(feed.Difference{Identity: identityOf(strings.TrimPrefix(r.text(1), a.prefix())), Kind: feed.Extra})
			}
			return nil
		}},
		{"MATCH (a:" + a.Label() + ")-[x]->(b) WHERE x._rs_owner IS NOT NULL RETURN id(x), x._rs_owner, a._rs_node, type(x), b._rs_node", suspect(a.links)},
		{match(claimLabel, "STARTS WITH $prefix AND x._rs_owner IS NOT NULL") + "RETURN id(x), x._rs_owner, x._rs_node", suspect(a.nodes)},
		{"MATCH (x:" + a.Label() + ") WHERE x._rs_owner IS NOT NULL RETURN id(x), x._rs_owner, x._rs_node", suspect(a.nodes)},
		{"MATCH (x:" + a.Label() + ") WHERE x._rs_owner IS NULL AND NOT EXISTS { (x)--() } RETURN id(x), x._rs_node", func(r row) error {
			// A commit that lands during the scan makes nodes look unused for a moment.
			still, err := a.run("MATCH (x:"+a.Label()+") WHERE id(x) = $id AND x._rs_owner IS NULL AND NOT EXISTS { (x)--() } RETURN x._rs_node", params{"id": r.number(0)})
			if len(still) > 0 {
				a.differ(feed.Difference{Kind: feed.Extra, Detail: fmt.Sprintf("nothing claims or names %v", part{from: still[0].text(0)})})
			}
			return err
		}},
	} {
		for record, err := range a.server.records(ctx, neo4j.AccessModeRead, scan.cypher, params{"prefix": a.prefix()}) {
			if err == nil {
				err = scan.visit(record.Values)
			}
			if err != nil {
				return err
			}
		}
	}
	return halving(page, false, a.confirm)
}

// confirm reports the strays that their owner's record does not list. The others
// belong to a document that is reported itself, or were written meanwhile.
func (a *audit) confirm(strays []stray, _ bool) error {
	if len(strays) == 0 {
		return nil
	}
	owners := map[owner]bool{}
	for _, s := range strays {
		owners[s.owner] = true
	}
	records, err := a.readRecords(a.run, slices.Collect(maps.Keys(owners)))
	if err != nil {
		return err
	}
	listed := map[stray]bool{}
	for o, r := range records {
		for _, p := range r.parts {
			listed[stray{p.place(), o}] = true
		}
	}
	for _, s := range strays {
		if !listed[s] {
			a.differ(feed.Difference{Identity: identityOf(s.owner), Kind: feed.Extra, Detail: s.String()})
		}
	}
	return nil
}
