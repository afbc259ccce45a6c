package search

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/filter"
	"github.com/readside/readside/internal/jsonpath"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/search/schema"
)

// A test is an exact filter, both as the server runs it and as Go does.
type test struct {
	field   *field
	clause  object
	accepts func(value) bool // one accepted value is enough
	negated bool
}

func (t test) holds(s subject) bool {
	values, _ := t.field.values(nil, s)
	return slices.ContainsFunc(values, t.accepts) != t.negated
}

func (t test) negate() test {
	t.clause, t.negated = not(t.clause), true
	return t
}

func allHold(tests []test, s subject) bool {
	return !slices.ContainsFunc(tests, func(t test) bool { return !t.holds(s) })
}

func clauses(tests []test) []object {
	all := make([]object, len(tests))
	for i, t := range tests {
		all[i] = t.clause
	}
	return all
}

func allOf(clauses []object) object { return object{"bool": object{"filter": clauses}} }
func not(clause object) object      { return object{"bool": object{"must_not": clause}} }
func isSet(name string) object      { return object{"term": object{name: true}} }
func exists(name string) object     { return object{"exists": object{"field": name}} }

// maxTerms is the most values in one clause that the server takes.
const maxTerms = 65536

func anyOf[T any](name string, values []T) object {
	either := []object{{"match_none": object{}}}
	for some := range slices.Chunk(values, maxTerms) {
		either = append(either, object{"terms": object{name: some}})
	}
	return object{"bool": object{"should": either}}
}

func anyID(ids []string) object {
	terms := make([]string, len(ids))
	for i, id := range ids {
		terms[i] = idTerm(id)
	}
	return anyOf(fieldID, terms)
}

func (l *layout) condition(c readside.Condition) (test, error) {
	compiled, err := filter.Compile(filter.Spec{Where: readside.Where{c}})
	if err != nil {
		return test{}, invalid("%w", err)
	}
	operands, negated := compiled.Tests[0].Operands, c.Op == filter.NotIn || c.Op == filter.Missing
	equality := c.Op == filter.In || c.Op == filter.NotIn
	kinds := []schema.Kind{schema.Number, schema.Date, schema.Facet}
	if len(operands) == 0 && !equality {
		kinds = append(kinds, schema.Place)
	} else if equality {
		kinds = []schema.Kind{schema.Facet, schema.Number, schema.Date}
	}
	f, err := l.field(c.Path, "filters", kinds...)
	if c.Path == "_id" && equality {
		f, err = &field{schema.Field{Name: c.Path, Kind: schema.Facet, Paths: []jsonpath.Path{compiled.Tests[0].Path}, From: -1}, fieldID}, nil
	}
	var t test
	switch {
	case err != nil:
	case equality:
		t, err = f.oneOf(operands)
	case len(operands) == 0:
		t = test{field: f, clause: exists(f.stored), accepts: func(value) bool { return true }}
	default:
		t, err = f.beyond(c.Op, operands[0])
	}
	if negated {
		t = t.negate()
	}
	return t, err
}

// operand reads what a field is compared with. Text may spell a number, as it
// does in a form or on a command line.
func (f *field) operand(key keys.Key) (value, error) {
	text := key.AsText()
	if f.Kind == schema.Facet {
		return value{text: text}, nil
	}
	if spelt, err := keys.Parse([]byte(text)); f.Kind == schema.Number && err == nil && spelt.Len() == 1 {
		key = spelt
	}
	v, ok := f.convert(rawjson.Parse(key.AppendJSON(nil)))
	switch {
	case !ok && f.Kind == schema.Date:
		return v, invalid("%q holds dates, and %.40q is not one like 2006-01-02 or 2006-01-02T15:04:05Z", f.Name, text)
	case !ok:
		return v, invalid("%q holds numbers, and %.40q is not one", f.Name, text)
	case key.IsLarge():
		return v, fmt.Errorf("%w: %q cannot tell %s from its neighbours; declare it as a facet", readside.ErrInexact, f.Name, text)
	}
	return v, nil
}

func (f *field) oneOf(operands []keys.Key) (test, error) {
	set, terms := make(map[value]bool, len(operands)), make([]json.RawMessage, len(operands))
	for i, key := range operands {
		v, err := f.operand(key)
		if err != nil {
			return test{}, err
		}
		if set[v] = true; f.stored == fieldID {
			v.text = idTerm(v.text)
		}
		terms[i] = f.appendValue(nil, v)
	}
	return test{field: f, clause: anyOf(f.stored, terms), accepts: func(v value) bool { v.raw = ""; return set[v] }}, nil
}

func (f *field) beyond(op filter.Op, key keys.Key) (test, error) {
	if f.Kind == schema.Facet && !key.IsText() {
		return test{}, invalid("the facet %q is ordered as text; to compare it with %s, declare it as a number", f.Name, key)
	}
	bound, err := f.operand(key)
	clause := object{"range": object{f.stored: object{string(op): json.RawMessage(f.appendValue(nil, bound))}}}
	return test{field: f, clause: clause, accepts: func(v value) bool {
		switch order := compareValues(v, bound); {
		case order > 0:
			return op == filter.Gt || op == filter.Gte
		case order < 0:
			return op == filter.Lt || op == filter.Lte
		default:
			return op == filter.Gte || op == filter.Lte
		}
	}}, err
}

func compareValues(a, b value) int {
	return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text))
}
