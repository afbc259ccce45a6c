package graphsync

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/links"
	"github.com/readside/readside/internal/rawjson"
)

// maxShare bounds the claims and links of one document, since two arrays of a
// modest size can make more links than fit in memory.
const maxShare = 1_000_000

// A nodeIndex finds the keys that a document claims. Like an edgeIndex, it is the
// index that [graph.FromViews] reads, so the two graphs always agree.
type nodeIndex struct {
	graph.Node
	ix      *index.Index // nil if the kind has no documents
	version string       // changes when the label, the documents or the keys do
}

// An edgeIndex finds the links that a document owns.
type edgeIndex struct {
	graph.Edge
	ix      *index.Index
	layout  *links.Layout
	version string // changes when the links would
}

// compileNode checks n, which need not be one of m's.
func (m *model) compileNode(n graph.Node) (nodeIndex, error) {
	defs, err := n.Definitions()
	if err := cmp.Or(err, checkName("node", n.Label)); err != nil || len(defs) == 0 {
		return nodeIndex{n, nil, digest(fmt.Sprintf("node %q", n.Label))}, err
	}
	ix, err := m.indexes.Compile(defs[0])
	if err != nil {
		return nodeIndex{}, fmt.Errorf("node %q: %w", n.Label, err)
	}
	return nodeIndex{n, ix, digest(fmt.Sprintf("node %q %s", n.Label, ix.Hash()))}, nil
}

// compileEdge checks e, which need not be one of m's.
func (m *model) compileEdge(e graph.Edge) (edgeIndex, error) {
	defs, err := e.Definitions()
	if err := cmp.Or(err, checkName("edge", e.Name)); err != nil {
		return edgeIndex{}, err
	}
	ix, err := m.indexes.Compile(defs[graph.Out])
	if err != nil {
		return edgeIndex{}, fmt.Errorf("edge %q: %w", e.Name, err)
	}
	fields, err := links.Parse(e.From.Field, e.To.Field, e.Weight)
	version := fmt.Sprintf("edge %q %s", []string{e.Name, e.From.Node.Label, e.To.Node.Label, e.To.Field, e.Weight}, ix.Hash())
	return edgeIndex{e, ix, fields.Layout(false), digest(version)}, err
}

// share returns the distinct keys that a document claims for each of m's nodes, and
// the links that it owns for each of m's edges. Their text may share its memory.
func (m *model) share(id string, members rawjson.Object) (claims [][]string, owned [][]links.Mention, err error) {
	claims, owned = make([][]string, len(m.nodes)), make([][]links.Mention, len(m.edges))
	room := maxShare
	var entries []index.Entry
	for i, n := range m.nodes {
		if n.ix == nil {
			continue
		}
		if entries, err = n.ix.AppendEntries(entries[:0], id, members); err != nil {
			return nil, nil, err
		}
		for _, entry := range entries {
			claims[i] = append(claims[i], entry.Key.AsText())
		}
		slices.Sort(claims[i])
		claims[i] = slices.Compact(claims[i])
		room -= len(claims[i])
	}
	for i, e := range m.edges {
		if entries, err = e.ix.AppendEntries(entries[:0], id, members); err != nil {
			return nil, nil, err
		}
		for _, entry := range entries {
			if len(owned[i]) <= room {
				near, _ := entry.Key.Cut(1)
				owned[i] = e.layout.AppendMentions(owned[i], near.AsText(), index.Row{Key: entry.Key, ID: id, Values: entry.Values})
			}
		}
		if room -= len(owned[i]); room < 0 {
			break
		}
		owned[i] = links.Distinct(owned[i])
	}
	if room < 0 {
		return nil, nil, invalid("document: it has more than %d keys and links", maxShare)
	}
	return claims, owned, nil
}
