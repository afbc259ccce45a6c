package search

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/search/schema"
)

// spareBuckets is how many more values are asked for when changed documents may
// lift one into the top.
const spareBuckets = 200

// A breakdown is the checked facets and statistics of a query, or of a bucket.
type breakdown struct {
	facets []facet
	stats  []*field
}

type facet struct {
	Facet
	field  *field
	within breakdown
}

func (l *layout) breakdown(facets []Facet, stats []string, nested bool) (b breakdown, err error) {
	for _, asked := range facets {
		f, kinds := facet{Facet: asked}, []schema.Kind{schema.Facet, schema.Number, schema.Date}
		if f.Interval != "" || f.Zone != nil {
			kinds = []schema.Kind{schema.Date}
		}
		if f.field, err = l.field(f.Field, "such a facet", kinds...); err != nil {
			return b, err
		}
		f.Interval, f.Zone = cmp.Or(f.Interval, Month), cmp.Or(f.Zone, time.UTC)
		switch {
		case f.Limit < 0:
			return b, invalid("the limit of the facet %q is negative", f.Field)
		case !slices.Contains([]Interval{Hour, Day, Week, Month, Quarter, Year}, f.Interval):
			return b, invalid("the interval %q is not hour, day, week, month, quarter or year", f.Interval)
		case len(f.Selected) > 0 && (nested || f.field.Kind == schema.Date):
			return b, invalid("nothing can be selected in %q, which is a nested facet or a date; use Where", f.Field)
		case slices.ContainsFunc(b.facets, func(other facet) bool { return other.field.Name == f.field.Name }):
			return b, invalid("the facet %q is asked for twice", f.Field)
		case f.field.Kind != schema.Date:
			f.Limit = cmp.Or(f.Limit, 10)
		}
		if f.within, err = l.breakdown(f.Facets, f.Stats, true); err != nil {
			return b, err
		}
		b.facets = append(b.facets, f)
	}
	for _, name := range stats {
		f, err := l.field(name, "statistics", schema.Number)
		if err != nil {
			return b, err
		}
		b.stats = append(b.stats, f)
	}
	return b, nil
}

// selections holds the test of each facet in which values are ticked, by its place.
type selections map[int]test

func (b breakdown) selections() (selections, error) {
	all := selections{}
	for i, f := range b.facets {
		var values []keys.Key
		for _, text := range f.Selected {
			values = append(values, keys.Text(text))
		}
		if len(values) > 0 {
			t, err := f.field.oneOf(values)
			if err != nil {
				return nil, err
			}
			all[i] = t
		}
	}
	return all, nil
}

// except returns the tests of all facets but one, or for -1 of all.
func (s selections) except(facet int) (tests []test) {
	for _, i := range slices.Sorted(maps.Keys(s)) {
		if i != facet {
			tests = append(tests, s[i])
		}
	}
	return tests
}

// aggregations are named by their place: the facets, then the statistics. Under
// selections each is wrapped in the filter of those that apply to it.
func (b breakdown) aggregations(selected selections, spare int) object {
	all := object{}
	add := func(aggregation object) {
		if len(selected) > 0 {
			aggregation = object{"filter": allOf(clauses(selected.except(len(all)))), "aggs": object{"selected": aggregation}}
		}
		all["a"+strconv.Itoa(len(all))] = aggregation
	}
	for _, f := range b.facets {
		kind, how := "terms", object{"size": f.Limit + spare, "shard_size": 2*(f.Limit+spare) + 100}
		if f.field.Kind == schema.Date {
			kind, how = "date_histogram", object{"calendar_interval": f.Interval, "time_zone": f.Zone.String(), "min_doc_count": 1}
		}
		how["field"] = f.field.stored
		add(object{kind: how, "aggs": f.within.aggregations(nil, spare)})
	}
	for _, f := range b.stats {
		add(object{"stats": object{"field": f.stored}})
	}
	return all
}

// read joins the server's answer with the changed documents that it left out.
func (b breakdown) read(reply gjson.Result, selected selections, changed []subject) (out Breakdown) {
	part := func(i int) (gjson.Result, []subject) {
		answer := reply.Get("a" + strconv.Itoa(i))
		if len(selected) == 0 {
			return answer, changed
		}
		tests := selected.except(i)
		return answer.Get("selected"), slices.DeleteFunc(slices.Clone(changed), func(s subject) bool { return !allHold(tests, s) })
	}
	if len(b.facets) > 0 {
		out.Facets = map[string]Counts{}
	}
	for i, f := range b.facets {
		out.Facets[f.field.Name] = f.read(part(i))
	}
	if len(b.stats) > 0 {
		out.Stats = map[string]Stats{}
	}
	for i, f := range b.stats {
		out.Stats[f.Name] = f.stats(part(len(b.facets) + i))
	}
	return out
}

func (f facet) read(reply gjson.Result, changed []subject) Counts {
	type tally struct {
		key     value
		count   int
		reply   gjson.Result
		changed []subject
	}
	counts := Counts{More: reply.Get("sum_other_doc_count").Int() > 0, Approximate: reply.Get("doc_count_error_upper_bound").Int() != 0}
	tallies := map[value]*tally{}
	for _, bucket := range reply.Get("buckets").Array() {
		key := value{text: bucket.Get("key").Str, number: bucket.Get("key").Num}
		tallies[key] = &tally{key: key, count: int(bucket.Get("doc_count").Int()), reply: bucket}
	}
	for _, s := range changed {
		for _, key := range f.keysOf(s) {
			if tallies[key] == nil {
				tallies[key], counts.Approximate = &tally{key: key}, counts.Approximate || counts.More
			}
			t := tallies[key]
			t.count, t.changed = t.count+1, append(t.changed, s)
		}
	}
	for _, t := range slices.SortedFunc(maps.Values(tallies), func(a, b *tally) int {
		if f.field.Kind == schema.Date || a.count == b.count {
			return compareValues(a.key, b.key)
		}
		return b.count - a.count
	}) {
		if f.Limit > 0 && len(counts.Buckets) == f.Limit {
			counts.More = true
			break
		}
		counts.Buckets = append(counts.Buckets, Bucket{f.label(t.key), t.count, f.within.read(t.reply, nil, t.changed)})
	}
	return counts
}

// keysOf returns the buckets that a document counts in.
func (f facet) keysOf(s subject) []value {
	values, _ := f.field.values(nil, s)
	for i, v := range values {
		if values[i].raw = ""; f.field.Kind == schema.Date {
			values[i].number = float64(f.Interval.start(time.UnixMilli(int64(v.number)).In(f.Zone)).UnixMilli())
		}
	}
	slices.SortFunc(values, compareValues)
	return slices.Compact(values)
}

func (f facet) label(key value) string {
	switch f.field.Kind {
	case schema.Date:
		return time.UnixMilli(int64(key.number)).In(f.Zone).Format(time.RFC3339)
	case schema.Number:
		return string(rawjson.AppendFloat(nil, key.number))
	default:
		return key.text
	}
}

func (i Interval) start(t time.Time) time.Time {
	year, month, day := t.Date()
	switch i {
	case Hour:
		return t.Truncate(time.Minute).Add(-time.Duration(t.Minute()) * time.Minute)
	case Week:
		day -= (int(t.Weekday()) + 6) % 7
	case Month:
		day = 1
	case Quarter:
		month, day = month-(month-1)%3, 1
	case Year:
		month, day = 1, 1
	}
	return time.Date(year, month, day, 0, 0, 0, 0, t.Location())
}

func (f *field) stats(reply gjson.Result, changed []subject) Stats {
	s := Stats{Count: int(reply.Get("count").Int()), Min: reply.Get("min").Float(), Max: reply.Get("max").Float(), Sum: reply.Get("sum").Float()}
	for _, doc := range changed {
		values, _ := f.values(nil, doc)
		for _, v := range values {
			if s.Count++; s.Count == 1 {
				s.Min, s.Max = v.number, v.number
			}
			s.Min, s.Max, s.Sum = min(s.Min, v.number), max(s.Max, v.number), s.Sum+v.number
		}
	}
	if s.Count > 0 {
		s.Mean = s.Sum / float64(s.Count)
	}
	return s
}
