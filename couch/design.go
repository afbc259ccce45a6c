package couch

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/mapjs"
)

const (
	designPrefix = "_design/"
	// stagingSuffix ends the id that a design document has while it is built.
	stagingSuffix = "-staging"
	// valuesSuffix ends the name of the view that holds an index's Values. They
	// need their own, because a built-in reducer cannot pass over them.
	valuesSuffix = "-values"
)

// A design is a design document. Those that Deploy writes never change.
type design struct {
	ID       string         `json:"_id"`
	Rev      string         `json:"_rev,omitempty"`
	Language string         `json:"language"`
	Views    map[string]any `json:"views"` // each a designView, and their library
	Options  map[string]any `json:"options,omitempty"`
	Manifest manifest       `json:"readside"`
}

type designView struct {
	Map     string `json:"map"`
	Reduce  string `json:"reduce,omitempty"`
	Options struct {
		Collation string `json:"collation"`
	} `json:"options"`
}

// A manifest says whose a design document is, and what its views mean.
type manifest struct {
	Format      int                         `json:"format"`
	Namespace   string                      `json:"namespace"`
	Definitions map[string]index.Definition `json:"definitions"` // by the name of the view
}

func newDesign(namespace string, views []*view) design {
	d := design{
		Language: "javascript",
		Views:    map[string]any{},
		Manifest: manifest{Format: mapjs.Format, Namespace: namespace, Definitions: map[string]index.Definition{}},
	}
	var sources []string
	add := func(name, source, reduce string) {
		d.Views[name], sources = rawView(source, reduce), append(sources, source)
	}
	for _, v := range views {
		d.Manifest.Definitions[v.name()] = v.ix.Definition
		add(v.name(), mapjs.Totals(v.ix), "_sum")
		if len(v.ix.Values) > 0 {
			add(v.name()+valuesSuffix, mapjs.Values(v.ix), "")
		}
	}
	d.Views["lib"] = map[string]string{mapjs.Module: mapjs.Library(sources...)}
	d.ID = d.Manifest.id()
	return d
}

// rawView compares keys byte by byte. The default collation would find "a\u200bb"
// under "ab", and the option counts only on the view itself.
func rawView(source, reduce string) designView {
	v := designView{Map: source, Reduce: reduce}
	v.Options.Collation = "raw"
	return v
}

func (m manifest) names() []string { return slices.Sorted(maps.Keys(m.Definitions)) }

// id returns the id under which m's design document is published.
func (m manifest) id() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", m.Format, strings.Join(m.names(), " ")))
	return fmt.Sprintf("%s%s-%x", designPrefix, m.Namespace, sum[:16])
}

func (d design) isStaging() bool { return strings.HasSuffix(d.ID, stagingSuffix) }

func (d design) has(name string) bool {
	_, ok := d.Manifest.Definitions[name]
	return ok
}

// designs returns the design documents that Deploy provably wrote in this
// namespace and format, in the order of their ids.
func (c *catalog) designs(ctx context.Context) ([]design, error) {
	docs, _, err := c.client.allDocs(ctx, designPrefix+c.namespace+"-", "", viewQuery{})
	var ours []design
	for _, doc := range docs {
		var d design
		if json.Unmarshal(doc.JSON, &d) != nil {
			continue // someone else's, in any shape
		}
		if m := d.Manifest; m.Format == mapjs.Format && m.Namespace == c.namespace && len(m.Definitions) > 0 &&
			m.id() == strings.TrimSuffix(d.ID, stagingSuffix) {
			ours = append(ours, d)
		}
	}
	return ours, err
}

// publisher returns the id of the first published design that has the named view.
func publisher(designs []design, name string) string {
	for _, d := range designs {
		if !d.isStaging() && d.has(name) {
			return d.ID
		}
	}
	return ""
}
