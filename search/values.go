package search

import (
	"math"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/search/schema"
)

// maxTerm is the most bytes in a facet's value that the server takes.
const maxTerm = 32766

// A value is what the index holds of one thing in a field. Indexing, and checking
// a hit against its current document, both read documents into values.
type value struct {
	text   string  // of text and facets
	raw    string  // that text as JSON, if it is at hand
	number float64 // a number, or a date in milliseconds
	place  Place
}

// A subject is a document, split, with the targets of each include.
type subject struct {
	members rawjson.Object
	targets [][]target
}

// values appends what s has in f. It reports whether any was of the wrong kind.
func (f *field) values(dst []value, s subject) (_ []value, wrong bool) {
	if f.From < 0 {
		return f.read(dst, s.members)
	}
	for _, t := range s.targets[f.From] {
		var bad bool
		dst, bad = f.read(dst, t.members)
		wrong = wrong || bad
	}
	return dst, wrong
}

func (f *field) read(dst []value, doc rawjson.Object) (_ []value, wrong bool) {
	if f.Kind == schema.Place {
		return f.readPlaces(dst, doc)
	}
	f.Paths[0].Leaves(doc, func(v gjson.Result) {
		if got, ok := f.convert(v); ok {
			dst = append(dst, got)
		} else if v.Type != gjson.Null {
			wrong = true
		}
	})
	return dst, wrong
}

func (f *field) convert(v gjson.Result) (got value, ok bool) {
	switch {
	case f.Kind == schema.Number:
		if v.Num != 0 { // the server tells -0 from 0
			got.number = v.Num
		}
		return got, v.Type == gjson.Number && !math.IsInf(v.Num, 0)
	case f.Kind == schema.Date:
		got.number, ok = parseDate(v.Str)
		return got, ok
	case v.Type == gjson.String:
		// A target's fault must not make dead letters of all that include it.
		return value{text: v.Str, raw: v.Raw}, f.Kind == schema.Text || f.From < 0 || len(v.Str) <= maxTerm
	}
	key, ok := keys.Of(v)
	return value{text: key.AsText()}, ok
}

func parseDate(text string) (milliseconds float64, ok bool) {
	for _, layout := range [...]string{time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04:05Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return float64(t.UnixMilli()), true
		}
	}
	return 0, false
}

func (f *field) readPlaces(dst []value, doc rawjson.Object) (_ []value, wrong bool) {
	add := func(lat, lon gjson.Result) {
		if p := (Place{lat.Num, lon.Num}); lat.Type == gjson.Number && lon.Type == gjson.Number && p.valid() {
			dst = append(dst, value{place: p})
		} else if lat.Type != gjson.Null || lon.Type != gjson.Null {
			wrong = true
		}
	}
	if len(f.Paths) == 2 {
		var lats, lons []gjson.Result
		f.Paths[0].Leaves(doc, func(v gjson.Result) { lats = append(lats, v) })
		f.Paths[1].Leaves(doc, func(v gjson.Result) { lons = append(lons, v) })
		if len(lats) != len(lons) { // which belong together would be a guess
			return dst, true
		}
		for i := range lats {
			add(lats[i], lons[i])
		}
		return dst, wrong
	}
	var visit func(gjson.Result)
	visit = func(v gjson.Result) {
		if v.IsObject() && v.Get("type").Str == "Point" {
			v = v.Get("coordinates")
		}
		switch parts := v.Array(); {
		case !v.IsArray():
			wrong = wrong || v.Type != gjson.Null
		case (len(parts) == 2 || len(parts) == 3) && parts[0].Type != gjson.JSON: // a third is the height
			add(parts[1], parts[0])
		default:
			for _, part := range parts {
				visit(part)
			}
		}
	}
	f.Paths[0].WalkDoc(doc, visit)
	return dst, wrong
}

// appendValue appends v as the server takes it.
func (f *field) appendValue(dst []byte, v value) []byte {
	switch {
	case f.Kind == schema.Number:
		return rawjson.AppendFloat(dst, v.number)
	case f.Kind == schema.Date:
		return strconv.AppendInt(dst, int64(v.number), 10)
	case f.Kind == schema.Place:
		dst = rawjson.AppendFloat(append(dst, '['), v.place.Lon)
		return append(rawjson.AppendFloat(append(dst, ','), v.place.Lat), ']')
	case v.raw != "":
		return append(dst, v.raw...)
	default:
		return rawjson.AppendString(dst, v.text)
	}
}
