package atomic

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A Filter selects documents. Fields are dotted paths. The zero Filter is
// refused, as is any other that turns out empty: to mean every document, say [All].
type Filter struct {
	which clause
	guard []clause
	order []string
	id    any // if made by ID
}

// A clause builds a query document once the collection's encoding is known.
type clause func(*codec) (bson.D, error)

// All selects every document.
func All() Filter {
	return Filter{which: func(*codec) (bson.D, error) { return bson.D{}, nil }}
}

// ID selects the document whose _id is id.
func ID(id any) Filter {
	return Filter{id: id, which: func(c *codec) (bson.D, error) {
		v, err := c.value(id)
		if readsAsOperator(v) {
			return pair("_id", pair("$eq", v)), err
		}
		return pair("_id", v), err // the form that servers answer without planning
	}}
}

// Eq selects documents whose field equals value, or is an array that holds it.
// A nil value also selects those without the field.
func Eq(field string, value any) Filter { return compare(field, "$eq", value) }

// Ne selects the documents that [Eq] does not.
func Ne(field string, value any) Filter { return compare(field, "$ne", value) }

// Gt selects documents whose field is greater than value.
func Gt(field string, value any) Filter { return compare(field, "$gt", value) }

// Gte selects documents whose field is at least value.
func Gte(field string, value any) Filter { return compare(field, "$gte", value) }

// Lt selects documents whose field is less than value.
func Lt(field string, value any) Filter { return compare(field, "$lt", value) }

// Lte selects documents whose field is at most value.
func Lte(field string, value any) Filter { return compare(field, "$lte", value) }

// Exists selects documents that have the field, even as null.
func Exists(field string) Filter { return compare(field, "$exists", true) }

// Missing selects documents without the field.
func Missing(field string) Filter { return compare(field, "$exists", false) }

func compare(field, operator string, value any) Filter {
	return Filter{which: func(*codec) (bson.D, error) {
		return pair(field, pair(operator, value)), checkField(field)
	}}
}

// In selects documents whose field equals one of values; with none, nothing.
func In[V any](field string, values ...V) Filter {
	return Filter{which: func(c *codec) (bson.D, error) {
		list, err := c.value(listOf(values))
		if err != nil {
			return nil, err
		}
		items := itemsOf(list)
		if !slices.ContainsFunc(items, readsAsOperator) {
			return pair(field, pair("$in", list)), checkField(field)
		}
		var choices bson.A
		for _, item := range items {
			choices = append(choices, pair(field, pair("$eq", item)))
		}
		return pair("$or", choices), checkField(field)
	}}
}

// And selects documents that all of filters select.
func And(filters ...Filter) Filter {
	return Filter{which: func(c *codec) (bson.D, error) {
		parts, err := buildEach(c, filters)
		return allOf(parts...), err
	}}
}

// Or selects documents that any of filters selects.
func Or(filters ...Filter) Filter { return logical("$or", filters...) }

// Not selects the documents that filter does not.
func Not(filter Filter) Filter { return logical("$nor", filter) }

func logical(operator string, filters ...Filter) Filter {
	return Filter{which: func(c *codec) (bson.D, error) {
		parts, err := buildEach(c, filters)
		return pair(operator, parts), err
	}}
}

// RawFilter takes a query document in MongoDB's own language, such as a bson.M.
// Operators in it are obeyed, so keep users' values out of it, or join them with
// [And].
func RawFilter(query any) Filter {
	return Filter{which: func(c *codec) (bson.D, error) {
		v, err := c.value(query)
		if err != nil {
			return nil, err
		}
		doc, ok := v.DocumentOK()
		switch {
		case v.Type == bson.TypeNull, ok && selectsAll(doc):
			return nil, ErrEmptyFilter
		case !ok:
			return nil, invalidf("a filter must be a document, not %s", v.Type)
		}
		return fieldsOf(doc), nil
	}}
}

// If adds conditions. Where f selects nothing a call returns ErrNotFound; where
// it selects a document that fails a condition, [ErrConditionFailed].
func (f Filter) If(conditions ...Filter) Filter {
	f.guard = append(slices.Clip(f.guard), And(conditions...).which)
	return f
}

// OrderBy says which document a call takes if several match: the first by these
// fields. A leading "-" means descending.
func (f Filter) OrderBy(fields ...string) Filter {
	f.order = fields
	return f
}

// A query is an encoded Filter.
type query struct {
	full  bson.Raw // which and guard together
	which bson.D
	guard bson.D // nil without conditions
	sort  bson.D
}

func (f Filter) encode(c *codec) (q query, err error) {
	if q, err = f.build(c); err != nil {
		return q, err
	}
	for _, key := range f.order {
		field, descending := strings.CutPrefix(key, "-")
		if err := checkField(field); err != nil {
			return q, err
		}
		direction := 1
		if descending {
			direction = -1
		}
		q.sort = append(q.sort, bson.E{Key: field, Value: direction})
	}
	if q.full, err = c.encode(allOf(q.which, q.guard)); err != nil {
		return q, err
	}
	if len(q.which) > 0 && selectsAll(q.full) {
		return q, ErrEmptyFilter
	}
	return q, nil
}

func (f Filter) build(c *codec) (q query, err error) {
	if f.which == nil {
		return q, ErrEmptyFilter
	}
	if q.which, err = f.which(c); err != nil {
		return q, err
	}
	for _, guard := range f.guard {
		condition, err := guard(c)
		if err != nil {
			return q, err
		}
		q.guard = allOf(q.guard, condition)
	}
	return q, nil
}

func buildEach(c *codec, filters []Filter) ([]bson.D, error) {
	if len(filters) == 0 {
		return nil, ErrEmptyFilter
	}
	parts := make([]bson.D, len(filters))
	for i, f := range filters {
		q, err := f.build(c)
		if err != nil {
			return nil, err
		}
		if f.order != nil {
			return nil, invalidf("OrderBy belongs on the outermost filter")
		}
		parts[i] = allOf(q.which, q.guard)
	}
	return parts, nil
}

// allOf joins query documents, into a flat one where their keys allow.
func allOf(parts ...bson.D) bson.D {
	flat := bson.D{}
	for _, part := range parts {
		for _, field := range part {
			if slices.ContainsFunc(flat, func(e bson.E) bool { return e.Key == field.Key }) {
				return pair("$and", slices.DeleteFunc(slices.Clone(parts), func(d bson.D) bool { return len(d) == 0 }))
			}
			flat = append(flat, field)
		}
	}
	return flat
}

// readsAsOperator reports whether the server would not take v literally in a query.
func readsAsOperator(v bson.RawValue) bool {
	if doc, ok := v.DocumentOK(); ok {
		return slices.ContainsFunc(fieldsOf(doc), func(e bson.E) bool { return strings.HasPrefix(e.Key, "$") })
	}
	return v.Type == bson.TypeRegex
}

// checkField refuses a path that a user's text has turned into an operator.
func checkField(path string) error {
	for part := range strings.SplitSeq(path, ".") {
		if part == "" || part[0] == '$' {
			return invalidf(`field %q has a part that is empty or starts with "$"`, path)
		}
	}
	return nil
}

// listOf encodes as an array even if values is nil or holds bytes.
func listOf[V any](values []V) bson.A {
	list := make(bson.A, len(values))
	for i, v := range values {
		list[i] = v
	}
	return list
}
