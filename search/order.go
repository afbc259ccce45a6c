package search

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/search/schema"
)

// An ordering sorts hits, on the server and in Go alike. A position in it is the
// server's array of sort values: one for each key, then the id and the origin.
type ordering struct {
	keys []sortKey
	near *Circle
}

type sortKey struct {
	field      *field // nil for relevance
	descending bool
}

type position []gjson.Result

// A mark is the place of one hit, from which a search can go on.
type mark struct {
	at      position
	version int64 // of its record, or 0 if the server did not rank it
}

func markOf(hit gjson.Result) mark { return mark{hit.Get("sort").Array(), hit.Get("_version").Int()} }

func (o ordering) byRelevance() bool { return len(o.keys) > 0 && o.keys[0].field == nil }

// rescoring returns the aggregation that tells where the hit at m stands now. Any
// write to the index moves every score, so its old score no longer marks its place.
func (o ordering) rescoring(m mark) object {
	const origins = 100 // the most that the server gives
	return object{
		"filter": object{"term": object{fieldID: m.at[1].Str}},
		"aggs":   object{"hits": object{"top_hits": object{"size": origins, "sort": o.clauses(), "version": true, "_source": false}}},
	}
}

// rescored reads the answer. A hit that was itself rewritten says nothing of the others.
func (m mark) rescored(reply gjson.Result) (_ mark, moved bool) {
	for _, hit := range reply.Get("hits.hits.hits").Array() {
		if now := markOf(hit); now.version == m.version && len(now.at) == len(m.at) && now.at[2].Str == m.at[2].Str {
			return now, now.at[0].Num != m.at[0].Num
		}
	}
	return m, false
}

func (l *layout) ordering(q Query, ranked bool) (ordering, error) {
	o := ordering{near: q.Near}
	switch {
	case len(q.Sort) > 0:
	case ranked:
		o.keys = []sortKey{{descending: true}}
	case q.Near != nil:
		f, err := l.field(q.Near.Point, "distances", schema.Place)
		o.keys = []sortKey{{field: f}}
		return o, err
	}
	for _, by := range q.Sort {
		f, err := l.field(by.Field, "sorting", schema.Number, schema.Date, schema.Facet, schema.Place)
		if err != nil {
			return o, err
		}
		if f.Kind == schema.Place && q.Near == nil {
			return o, invalid("sorting by the point %q needs a place to be near", f.Name)
		}
		o.keys = append(o.keys, sortKey{f, by.Descending})
	}
	return o, nil
}

// last is the sort value of a missing number or date. The server's own for a date
// is one that it cannot read back from a cursor.
func (k sortKey) last() float64 {
	last := math.MaxFloat64
	if k.field.Kind == schema.Date {
		last = 1e15
	}
	if k.descending {
		return -last
	}
	return last
}

func (o ordering) clauses() []any {
	var all []any
	for _, k := range o.keys {
		if k.field == nil {
			all = append(all, "_score")
			continue
		}
		name, how := k.field.stored, object{"order": "asc"}
		if k.descending {
			how["order"] = "desc"
		}
		switch k.field.Kind {
		case schema.Place:
			how[name], how["unit"], how["ignore_unmapped"] = o.near.Center.json(), "km", true
			name = "_geo_distance"
		case schema.Number:
			how["unmapped_type"], how["missing"] = "double", k.last()
		case schema.Date:
			how["unmapped_type"], how["missing"] = "long", int64(k.last())
		default:
			how["unmapped_type"] = "keyword"
		}
		all = append(all, object{name: how})
	}
	return append(all, fieldID, fieldOrigin)
}

// place returns the position of a document that the server has not ranked.
func (o ordering) place(id feed.Identity, s subject) position {
	text := []byte{'['}
	for _, k := range o.keys {
		text = append(o.appendValue(text, k, s), ',')
	}
	text = append(rawjson.AppendString(text, idTerm(id.ID)), ',')
	if id.Origin == "" {
		text = append(text, "null"...)
	} else {
		text = rawjson.AppendString(text, id.Origin)
	}
	return rawjson.Parse(append(text, ']')).Array()
}

func (o ordering) appendValue(dst []byte, k sortKey, s subject) []byte {
	if k.field == nil {
		return append(dst, "3e38"...) // above any score
	}
	values, _ := k.field.values(nil, s)
	if k.field.Kind == schema.Place {
		for i, v := range values {
			values[i].number = o.near.Center.kmTo(v.place)
		}
	}
	slices.SortFunc(values, compareValues)
	if k.descending {
		slices.Reverse(values)
	}
	switch kind := k.field.Kind; {
	case len(values) > 0 && kind == schema.Place:
		return rawjson.AppendFloat(dst, values[0].number)
	case len(values) > 0:
		return k.field.appendValue(dst, values[0])
	case kind == schema.Place:
		return append(dst, `"Infinity"`...)
	case kind == schema.Facet:
		return append(dst, "null"...)
	default:
		return k.field.appendValue(dst, value{number: k.last()})
	}
}

func (o ordering) compare(a, b position) int {
	for i := range a {
		var k sortKey
		order := strings.Compare(a[i].Str, b[i].Str)
		if i < len(o.keys) {
			if k = o.keys[i]; k.field == nil || k.field.Kind != schema.Facet {
				order = cmp.Compare(a[i].Float(), b[i].Float())
			}
		}
		switch aLacks, bLacks := a[i].Type == gjson.Null, b[i].Type == gjson.Null; {
		case aLacks && !bLacks:
			return 1
		case bLacks && !aLacks:
			return -1
		case order != 0 && k.descending:
			return -order
		case order != 0:
			return order
		}
	}
	return 0
}

func (at position) MarshalJSON() ([]byte, error) {
	raw := make([]string, len(at))
	for i, v := range at {
		raw[i] = v.Raw
	}
	return rawjson.AppendArray(nil, raw), nil
}

// seal starts each cursor, so that one of another order or format is refused.
func (o ordering) seal() string { return digest(fmt.Sprint(format, o.clauses()))[:6] }

func (o ordering) cursor(m mark) string {
	text, _ := append(slices.Clip(m.at), gjson.Parse(strconv.FormatInt(m.version, 10))).MarshalJSON()
	return o.seal() + base64.RawURLEncoding.EncodeToString(text)
}

func (o ordering) parseCursor(cursor string) (mark, error) {
	if cursor == "" {
		return mark{}, nil
	}
	rest, sealed := strings.CutPrefix(cursor, o.seal())
	text, err := base64.RawURLEncoding.DecodeString(rest)
	if sealed && err == nil && gjson.ValidBytes(text) {
		if at := rawjson.Parse(text).Array(); len(at) == len(o.keys)+3 {
			return mark{at[:len(at)-1], at[len(at)-1].Int()}, nil
		}
	}
	return mark{}, invalid("the cursor is not from a search in this order")
}
