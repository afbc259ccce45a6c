// Package schema declares search indexes. It links no driver, so that a model can
// hold them. Programs use the same types under their names in package search.
package schema

import (
	"errors"
	"fmt"
	"slices"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/filter"
	"github.com/readside/readside/internal/jsonpath"
	"github.com/readside/readside/views"
)

// An Index says which fields of the selected documents can be searched, and how.
// Each is a path, and may lead into an [Include]. No other field leaves the store.
type Index struct {
	Name string
	readside.Selector

	// Text is searched by its words.
	Text []string
	// Facets are filtered, counted and sorted by their whole text, so the number
	// 356 and the text "356" are one value.
	Facets []string
	// Numbers keep their decimals.
	Numbers []string
	// Dates hold RFC 3339 text. The zone, or the whole time, may be left out for UTC.
	Dates   []string
	Points  []Point
	Include []Include
}

// A Point is a place on Earth. It has either Lat and Lon, or Field.
type Point struct {
	Name     string
	Lat, Lon string
	// Field holds a GeoJSON point, or [lon, lat].
	Field string
}

// An Include makes Fields of the documents that Reference leads to usable as paths
// below the reference's own: "author.name". It needs no view.
type Include struct {
	Reference views.Reference
	Fields    []string
}

// A Kind is a way to index a field.
type Kind string

// The kinds, one for each list of an [Index].
const (
	Text   Kind = "text"
	Facet  Kind = "facet"
	Number Kind = "number"
	Date   Kind = "date"
	Place  Kind = "point"
)

// A Field is one checked entry of an [Index]'s lists.
type Field struct {
	Name string
	Kind Kind
	// Paths has one path, or a latitude's and a longitude's.
	Paths []jsonpath.Path
	// From is the index of the Include in whose targets Paths start, or -1.
	From int
}

// Check returns [readside.ErrInvalid] and the reason if ix cannot be used.
func (ix Index) Check() error {
	_, err := ix.Fields()
	return err
}

// Fields checks ix and lists its fields. It is for this module's own packages.
func (ix Index) Fields() ([]Field, error) {
	fields, err := ix.fields()
	if err != nil {
		return nil, fmt.Errorf("%w declaration: %w", readside.ErrInvalid, err)
	}
	return fields, nil
}

func (ix Index) fields() (fields []Field, err error) {
	if ix.Name == "" {
		return nil, errors.New("a search index needs a name")
	}
	if _, err := filter.Compile(filter.Spec{Type: ix.Type, IDPrefix: ix.IDPrefix, Where: ix.Where}); err != nil {
		return nil, err
	}
	if err := ix.checkIncludes(); err != nil {
		return nil, err
	}
	var faults []error
	add := func(kind Kind, name string, paths ...string) {
		f, err := ix.field(kind, name, paths)
		for _, other := range fields {
			// A filter could not tell which was meant.
			if other.Name == name && (other.Kind == kind || other.Kind != Text && other.Kind != Facet) {
				err = fmt.Errorf("%q is declared as a %s and again as a %s", name, other.Kind, kind)
			}
		}
		fields, faults = append(fields, f), append(faults, err)
	}
	for i, paths := range [][]string{ix.Text, ix.Facets, ix.Numbers, ix.Dates} {
		for _, path := range paths {
			add([]Kind{Text, Facet, Number, Date}[i], path, path)
		}
	}
	for _, p := range ix.Points {
		switch {
		case p.Name != "" && p.Field != "" && p.Lat+p.Lon == "":
			add(Place, p.Name, p.Field)
		case p.Name != "" && p.Field == "" && p.Lat != "" && p.Lon != "":
			add(Place, p.Name, p.Lat, p.Lon)
		default:
			return nil, fmt.Errorf("point %q needs a name, and either lat and lon or one field", p.Name)
		}
	}
	if len(fields) == 0 {
		return nil, errors.New("it needs something to search: text, facets, numbers, dates or points")
	}
	return fields, errors.Join(faults...)
}

func (ix Index) checkIncludes() error {
	for i, in := range ix.Include {
		r := in.Reference
		if _, err := r.Definitions(); err != nil {
			return err
		}
		if r.In != "" && r.In != ix.Type {
			return fmt.Errorf("include %q is a reference of type %q, so the index must select that type", r.Field, r.In)
		}
		if slices.ContainsFunc(ix.Include[:i], func(other Include) bool { return other.Reference.Field == r.Field }) {
			return fmt.Errorf("%q is included twice", r.Field)
		}
		for _, field := range in.Fields {
			if _, err := jsonpath.Parse(field); err != nil {
				return fmt.Errorf("include %q: %w", r.Field, err)
			}
		}
	}
	return nil
}

func (ix Index) field(kind Kind, name string, paths []string) (Field, error) {
	f := Field{Name: name, Kind: kind}
	for i, text := range paths {
		path, from, err := ix.locate(text)
		if err != nil {
			return f, err
		}
		if i > 0 && from != f.From {
			return f, fmt.Errorf("point %q must take lat and lon from the same document", name)
		}
		f.Paths, f.From = append(f.Paths, path), from
	}
	return f, nil
}

// locate returns the include that a path leads into, or -1, and the rest of the path.
func (ix Index) locate(text string) (jsonpath.Path, int, error) {
	path, err := jsonpath.Parse(text)
	if err != nil {
		return nil, 0, err
	}
	for i, in := range ix.Include {
		reference, _ := jsonpath.Parse(in.Reference.Field) // checked, as are the fields
		rest, below := path.CutPrefix(reference)
		if !below || len(rest) == 0 {
			continue
		}
		for _, field := range in.Fields {
			included, _ := jsonpath.Parse(field)
			if _, ok := rest.CutPrefix(included); ok {
				return rest, i, nil
			}
		}
		return nil, 0, fmt.Errorf("%q is not included: add %q to the fields of %q", text, rest.String(), in.Reference.Field)
	}
	return path, -1, nil
}
