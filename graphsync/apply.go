package graphsync

import (
	"fmt"
	"maps"
	"slices"
)

// A node is one that a step touches.
type node struct {
	name   nodeID
	exists bool
	id     int64
	owner  owner // as stored
	load   int64

	claims   []edit // those that add or remove a claim on it
	named    bool   // by a link that is added
	loosened bool   // it lost a link or a claim, and so may have to go
	write    params // its new properties, if they change
}

// apply makes edits in a number of statements that does not grow with them. It
// reads the nodes once, and under the lock can then decide everything here and
// use CREATE where MERGE would search again.
func (s *step) apply(edits []edit) error {
	if len(edits) == 0 {
		return nil
	}
	byName := make(map[nodeID]*node, len(edits))
	var nodes []*node
	touch := func(name nodeID, e edit) *node {
		n := byName[name]
		if n == nil {
			n = &node{name: name}
			byName[name], nodes = n, append(nodes, n)
		}
		n.named, n.loosened = n.named || e.add, n.loosened || !e.add
		return n
	}
	for _, e := range edits {
		if from := touch(e.from, e); e.isClaim() {
			from.claims = append(from.claims, e)
		} else {
			touch(e.to, e)
		}
	}
	for _, stage := range []func() error{
		func() error { return s.readNodes(nodes) },
		func() error { return s.unlink(edits, byName) },
		func() error { return s.settleClaims(nodes) },
		func() error { return s.writeNodes(nodes) },
		func() error { return s.link(edits, byName) },
	} {
		if err := stage(); err != nil {
			return err
		}
	}
	var loose []int64
	for _, n := range nodes {
		if n.exists && n.loosened && !n.named {
			loose = append(loose, n.id)
		}
	}
	return each(s.run, loose, deleteUnused)
}

// deleteUnused never detaches: a relationship of the user's own keeps a node too.
const deleteUnused = "UNWIND $rows AS id MATCH (n) WHERE id(n) = id AND n._rs_owner IS NULL AND NOT EXISTS { (n)--() } DELETE n"

func (s *step) readNodes(nodes []*node) error {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.name
	}
	rows, err := s.run.collected("UNWIND range(0, size($names) - 1) AS i"+s.matchNode("$names[i]")+
		"RETURN collect([i, id(n), n._rs_owner, n._rs_load])", params{"names": names})
	for _, r := range rows {
		n := nodes[r.number(0)]
		n.exists, n.id, n.owner, n.load = true, r.number(1), r.text(2), r.number(3)
	}
	return err
}

// settleClaims decides which document gives each node its properties, and stores
// what the others would give.
func (s *step) settleClaims(nodes []*node) error {
	var withdrawn []string
	var vacated, contested []*node
	for _, n := range nodes {
		kept, left := false, false
		for _, e := range n.claims {
			if e.doc.owner == n.owner {
				kept, left = e.add, !e.add
			} else if e.remove {
				withdrawn = append(withdrawn, s.claimID(n.name, e.doc.owner))
			}
		}
		outranked := slices.ContainsFunc(n.claims, func(e edit) bool { return e.add && e.doc.owner < n.owner })
		if left {
			vacated = append(vacated, n)
		} else if outranked && !kept {
			contested = append(contested, n)
		}
	}
	if err := each(s.run, withdrawn, "UNWIND $rows AS id"+match(claimLabel, "= id")+"DELETE x"); err != nil {
		return err
	}
	rivals, err := s.takeRivals(vacated, contested)
	if err != nil {
		return err
	}

	var waiting []any
	for _, n := range nodes {
		var offers []params
		rival, displaced := rivals[n]
		if rival != nil {
			offers = append(offers, rival)
		}
		for _, e := range n.claims {
			if displaced = displaced || e.doc.owner == n.owner; e.add {
				offers = append(offers, s.model.nodeProperties(n.name, e.doc, s.Load))
			}
		}
		switch {
		case n.owner != "" && !displaced:
		case len(offers) > 0:
			best := 0
			for i := range offers {
				if ownerIn(offers[i]) < ownerIn(offers[best]) {
					best = i
				}
			}
			n.write = offers[best]
			offers = slices.Delete(offers, best, best+1)
		case n.owner != "" || n.named && n.load != s.Load:
			n.write = s.model.nodeProperties(n.name, nil, s.Load)
		}
		for _, offer := range offers {
			offer[idProperty] = s.claimID(n.name, ownerIn(offer))
			waiting = append(waiting, offer)
		}
	}
	return each(s.run, waiting, "UNWIND $rows AS r CREATE (x:"+claimLabel+") SET x = r")
}

func ownerIn(properties params) owner {
	o, _ := properties[ownerProperty].(string)
	return o
}

// takeRivals returns the stored claims that new ones must be weighed against: for
// a node whose document has gone, the first that waits, which it removes, and for
// one that a smaller id claims, the node's own properties.
func (s *step) takeRivals(vacated, contested []*node) (map[*node]params, error) {
	rivals := map[*node]params{}
	take := func(nodes []*node, argument func(*node) any, cypher string) error {
		if len(nodes) == 0 {
			return nil
		}
		arguments := make([]any, len(nodes))
		for i, n := range nodes {
			arguments[i] = argument(n)
		}
		rows, err := s.run.collected("UNWIND range(0, size($of) - 1) AS i "+cypher, params{"of": arguments})
		for _, r := range rows {
			rivals[nodes[r.number(0)]] = at[params](r, 1)
			delete(at[params](r, 1), idProperty)
		}
		return err
	}
	err := take(vacated, func(n *node) any { return s.claimID(n.name, "") },
		"CALL { WITH i"+match(claimLabel, "STARTS WITH $of[i]")+`RETURN x ORDER BY x._rs_id LIMIT 1 }
		WITH i, x, properties(x) AS claim DELETE x RETURN collect([i, claim])`)
	if err != nil {
		return nil, err
	}
	return rivals, take(contested, func(n *node) any { return n.id }, "MATCH (n) WHERE id(n) = $of[i] RETURN collect([i, properties(n)])")
}

func (s *step) writeNodes(nodes []*node) error {
	created, replaced := map[string][]*node{}, map[string][]any{}
	for _, n := range nodes {
		switch label := labelOf(n.name); {
		case n.write == nil:
		case n.exists:
			n.write[nodeProperty] = n.name
			replaced[label] = append(replaced[label], []any{n.id, n.write})
		default:
			created[label] = append(created[label], n)
		}
	}
	for _, label := range slices.Sorted(maps.Keys(replaced)) {
		if err := each(s.run, replaced[label], "UNWIND $rows AS r MATCH (n) WHERE id(n) = r[0] SET n = r[1], n:"+quote(label)); err != nil {
			return err
		}
	}
	for _, label := range slices.Sorted(maps.Keys(created)) {
		properties := make([]any, len(created[label]))
		for i, n := range created[label] {
			properties[i] = n.write
		}
		rows, err := s.run.collected(fmt.Sprintf("UNWIND range(0, size($rows) - 1) AS i CREATE (n:%s:%s) SET n = $rows[i] RETURN collect([i, id(n)])",
			quote(label), s.Label()), params{"rows": properties})
		if err != nil {
			return err
		}
		for _, r := range rows {
			created[label][r.number(0)].id = r.number(1)
		}
	}
	return nil
}

// bothEnds finds a and b by the ids in r. With both in hand, the server looks for
// relationships from the end that has fewer. Without the SKIP, the planner would
// merge the clauses and always start from one end, even if that is a hub.
const bothEnds = "UNWIND $rows AS r MATCH (a) WHERE id(a) = r[0] MATCH (b) WHERE id(b) = r[1] WITH r, a, b SKIP 0 "

// pairs gathers owners by edge and by the ids of two nodes, so that a pair with
// many relationships is read once.
type pairs map[string]map[[2]int64][]owner

func (p pairs) add(edge string, from, to int64, o owner) {
	if p[edge] == nil {
		p[edge] = map[[2]int64][]owner{}
	}
	ends := [2]int64{from, to}
	p[edge][ends] = append(p[edge][ends], o)
}

// each finds the relationships as l and goes on with the rest of a statement, for
// one edge at a time.
func (p pairs) each(run runner, rest string, visit func(edge string, r row)) error {
	for edge, owners := range p {
		rows := make([]any, 0, len(owners))
		for ends, o := range owners {
			rows = append(rows, []any{ends[0], ends[1], o})
		}
		found, err := run.collected(bothEnds+"MATCH (a)-[l:"+quote(edge)+"]->(b) WHERE l._rs_owner IN r[2] "+rest, params{"rows": rows})
		if err != nil {
			return err
		}
		for _, r := range found {
			visit(edge, r)
		}
	}
	return nil
}

func (s *step) unlink(edits []edit, nodes map[nodeID]*node) error {
	removed := pairs{}
	for _, e := range edits {
		if e.remove && !e.isClaim() && nodes[e.from].exists && nodes[e.to].exists {
			removed.add(e.edge, nodes[e.from].id, nodes[e.to].id, e.doc.owner)
		}
	}
	return removed.each(s.run, "DELETE l", nil)
}

func (s *step) link(edits []edit, nodes map[nodeID]*node) error {
	added := map[string][]any{}
	for _, e := range edits {
		if e.add && !e.isClaim() {
			added[e.edge] = append(added[e.edge], []any{nodes[e.from].id, nodes[e.to].id, e.weight, e.doc.owner})
		}
	}
	for _, edge := range slices.Sorted(maps.Keys(added)) {
		cypher := bothEnds + "CREATE (a)-[:" + quote(edge) + " {weight: r[2], _rs_load: $load, _rs_owner: r[3]}]->(b)"
		if _, err := s.run(cypher, params{"rows": added[edge], "load": s.Load}); err != nil {
			return err
		}
	}
	return nil
}
