package model

import (
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/readside/readside/search/schema"
	"github.com/readside/readside/views"
)

// SearchIndex returns the named search index.
func (m *Model) SearchIndex(name string) (schema.Index, error) {
	return find("search index", name, m.Search, func(ix schema.Index) string { return ix.Name })
}

func (m *Model) readSearch(section value) {
	for _, e := range section.entries() {
		s, f := m.selection(e.value, "text", "facets", "numbers", "dates", "points", "include")
		ix := schema.Index{
			Name: e.name, Selector: s,
			Text:    f["text"].paths(),
			Facets:  f["facets"].paths(),
			Numbers: f["numbers"].paths(),
			Dates:   f["dates"].paths(),
		}
		for _, p := range f["points"].entries() {
			ix.Points = append(ix.Points, p.point())
		}
		for _, in := range f["include"].entries() {
			ix.Include = append(ix.Include, schema.Include{Reference: m.reference(s.Type, in.key.path()), Fields: in.paths()})
		}
		if slices.Contains([]string{"mirror", "neo4j", "cache"}, e.name) {
			e.fail("that is the name of another projection")
		}
		if err := ix.Check(); err != nil {
			e.fail("%w", err)
		}
		m.Search = append(m.Search, ix)
	}
}

// reference returns the one that is declared for a field of a type, and otherwise
// one to ids. Without a type any will do, for the index's check to explain.
func (m *Model) reference(docType, field string) views.Reference {
	for _, r := range m.References {
		if r.Field == field && (r.In == docType || docType == "") {
			return r
		}
	}
	return views.Reference{Field: field}
}

func (e entry) point() schema.Point {
	if e.node.Kind != yaml.MappingNode {
		return schema.Point{Name: e.name, Field: e.path()}
	}
	f := e.fields("lat", "lon")
	f.require(e.value, "lat", "lon")
	return schema.Point{Name: e.name, Lat: f["lat"].path(), Lon: f["lon"].path()}
}
