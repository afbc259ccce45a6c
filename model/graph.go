package model

import "github.com/readside/readside/graph"

func (m *Model) readGraph(section value) {
	parts := section.fields("nodes", "edges")
	for _, e := range parts["nodes"].entries() {
		s, f := m.selection(e.value, "key", "properties", "root")
		m.Nodes = append(m.Nodes, checked(e.value, graph.Node{
			Label: e.name,
			Type:  s.Type, IDPrefix: s.IDPrefix, Where: s.Where,
			Key:        f["key"].path(),
			Properties: f["properties"].paths(),
			Root:       f["root"].flag(),
		}))
	}
	for _, e := range parts["edges"].entries() {
		s, f := m.selection(e.value, "from", "to", "weight")
		f.require(e.value, "from", "to")
		m.Edges = append(m.Edges, checked(e.value, graph.Edge{
			Name: e.name,
			Type: s.Type, IDPrefix: s.IDPrefix, Where: s.Where,
			From:   m.end(f["from"]),
			To:     m.end(f["to"]),
			Weight: f["weight"].path(),
		}))
	}
}

func (m *Model) end(v value) graph.End {
	f := v.fields("node", "field")
	f.require(v, "node", "field")
	return named(f["node"], m.Node).At(f["field"].path())
}
