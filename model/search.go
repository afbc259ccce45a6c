package model

import (
	"go.yaml.in/yaml/v3"

	"github.com/readside/readside"
)

// A SearchIndex says which fields of the selected documents can be searched, and
// how. Each is a path, and may lead into an [Include].
type SearchIndex struct {
	Name string
	readside.Selector

	Text, Facets, Numbers, Dates []string
	Points                       []Point
	Include                      []Include
}

// A Point is a place on Earth. It has either Lat and Lon, or Field.
type Point struct {
	Name     string
	Lat, Lon string
	// Field holds a GeoJSON point, or [lon, lat].
	Field string
}

// An Include copies Fields from the documents that the field Reference refers to.
type Include struct {
	Reference string
	Fields    []string
}

func (m *Model) readSearch(section value) {
	for _, e := range section.entries() {
		s, f := m.selection(e.value, "text", "facets", "numbers", "dates", "points", "include")
		ix := SearchIndex{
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
			ix.Include = append(ix.Include, Include{Reference: in.key.path(), Fields: in.paths()})
		}
		if len(ix.Text)+len(ix.Facets)+len(ix.Numbers)+len(ix.Dates)+len(ix.Points) == 0 {
			e.fail("it needs something to search: text, facets, numbers, dates or points")
		}
		m.Search = append(m.Search, ix)
	}
}

func (e entry) point() Point {
	if e.node.Kind != yaml.MappingNode {
		return Point{Name: e.name, Field: e.path()}
	}
	f := e.fields("lat", "lon")
	f.require(e.value, "lat", "lon")
	return Point{Name: e.name, Lat: f["lat"].path(), Lon: f["lon"].path()}
}
