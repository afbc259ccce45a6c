package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/filter"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/jsonpath"
)

// A Node declares one kind of node. A node is known by its label and the text of
// its key, so 356 and "356" are one node. It exists while a document claims it
// or an edge names it.
type Node struct {
	// Label names the kind, such as "User". It is required.
	Label string

	// Type, IDPrefix and Where select the documents that claim nodes, as in
	// [readside.Selector]. With none of them the kind has no documents, like a tag.
	Type     string
	IDPrefix string
	Where    readside.Where

	// Key is the path of the key in those documents. The default is "_id". An
	// array claims a node for each element.
	Key string
	// Properties are the paths that a graph database keeps on the node. Of
	// several documents with one key, the smallest id gives them.
	Properties []string
	// Root marks the nodes in a graph database as places to start from.
	Root bool
}

// At returns the end of an edge whose keys are at the path field.
func (n Node) At(field string) End { return End{Node: n, Field: field} }

// HasDocuments reports whether n selects documents. If so, a node that none
// claims is walked through and counted, but never suggested.
func (n Node) HasDocuments() bool { return n.Type != "" || n.IDPrefix != "" || len(n.Where) > 0 }

// Definitions implements [views.Declaration].
func (n Node) Definitions() ([]index.Definition, error) {
	if err := n.check(); err != nil || !n.HasDocuments() {
		return nil, err
	}
	return []index.Definition{n.claims()}, nil
}

// claims is the index with a row for each key that a document claims. It leaves
// out the properties, so that changing them rebuilds no view.
func (n Node) claims() index.Definition {
	return index.Definition{
		Name:   n.Label,
		Select: filter.Spec{Type: n.Type, IDPrefix: n.IDPrefix, Where: n.Where},
		Key:    []index.Part{{Path: n.keyPath()}},
	}
}

func (n Node) keyPath() string { return cmp.Or(n.Key, "_id") }

func (n Node) check() error {
	if n.Label == "" {
		return invalid("declaration: a node needs a label")
	}
	if len(n.Properties) > 0 && !n.HasDocuments() {
		return n.wrap(invalid("declaration: it has properties but no documents; give it a type, an id prefix or a condition"))
	}
	for _, path := range n.Properties {
		if _, err := jsonpath.Parse(path); err != nil {
			return n.wrap(invalid("declaration: properties: %w", err))
		}
	}
	return nil
}

// claimsAlike reports whether the same documents claim the same keys in both.
func (n Node) claimsAlike(other Node) bool {
	return n.Type == other.Type && n.IDPrefix == other.IDPrefix &&
		slices.Equal(n.Where, other.Where) && n.keyPath() == other.keyPath()
}

func (n Node) wrap(err error) error { return fmt.Errorf("node %q: %w", n.Label, err) }
