package atomic

import (
	"cmp"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// A term is an encoded change that others of its kind can be merged into.
type term struct {
	operator, field string
	value           bson.RawValue
	members         []bson.RawValue // in place of value, for $addToSet
}

func (t term) change() Change {
	if t.operator == "$addToSet" {
		return AddToSet(t.field, t.members...)
	}
	return Change{t.operator, t.field, t.value}
}

func termsOf(c *codec, changes []Change) ([]term, error) {
	if len(changes) == 0 {
		return nil, invalidf("the update changes nothing")
	}
	terms := make([]term, len(changes))
	for i, change := range changes {
		if !slices.Contains([]string{"$inc", "$max", "$min", "$addToSet"}, change.operator) {
			return nil, invalidf("a buffer merges only Inc, Max, Min and AddToSet")
		}
		if err := checkField(change.field); err != nil {
			return nil, err
		}
		v, err := c.value(change.value)
		if err != nil {
			return nil, err
		}
		terms[i] = term{operator: change.operator, field: change.field, value: v}
		if change.operator == "$addToSet" {
			terms[i].members = itemsOf(v.Document().Lookup("$each"))
		}
	}
	return terms, nil
}

// mergeTerms returns one term for each field, or ErrInvalid if that would not
// have the effect of the additions made one by one.
func mergeTerms(additions []*addition) ([]term, error) {
	var merged []term
	place := map[string]int{}
	for _, a := range additions {
		for _, t := range a.terms {
			i, seen := place[t.field]
			if !seen {
				t.members = slices.Clip(t.members)
				place[t.field], merged = len(merged), append(merged, t)
			} else if !merged[i].absorb(t) {
				return nil, invalidf("the changes to %q cannot be merged", t.field)
			}
		}
	}
	return merged, nil
}

func (t *term) absorb(other term) (ok bool) {
	switch {
	case t.operator != other.operator:
		return false
	case t.operator == "$addToSet": // the server drops repeats
		t.members = append(t.members, other.members...)
		return true
	case t.operator == "$inc":
		t.value, ok = sum(t.value, other.value)
		return ok
	}
	order, ok := compareValues(other.value, t.value)
	if ok && (t.operator == "$max" && order > 0 || t.operator == "$min" && order < 0) {
		t.value = other.value
	}
	return ok
}

func isInteger(v bson.RawValue) bool { return v.Type == bson.TypeInt32 || v.Type == bson.TypeInt64 }

func sum(a, b bson.RawValue) (total bson.RawValue, ok bool) {
	switch {
	case isInteger(a) && isInteger(b):
		x, y := a.AsInt64(), b.AsInt64()
		n := x + y
		if a.Type == bson.TypeInt32 && b.Type == bson.TypeInt32 && n >= math.MinInt32 && n <= math.MaxInt32 {
			return bson.RawValue{Type: bson.TypeInt32, Value: bsoncore.AppendInt32(nil, int32(n))}, true
		}
		return bson.RawValue{Type: bson.TypeInt64, Value: bsoncore.AppendInt64(nil, n)}, n > x == (y > 0)
	case a.Type == bson.TypeDouble && b.Type == bson.TypeDouble:
		return bson.RawValue{Type: bson.TypeDouble, Value: bsoncore.AppendDouble(nil, a.Double()+b.Double())}, true
	}
	return total, false
}

// compareValues orders the values whose order on the server is certain. That of
// text, for one, depends on the collection's collation.
func compareValues(a, b bson.RawValue) (order int, ok bool) {
	switch {
	case isInteger(a) && isInteger(b):
		return cmp.Compare(a.AsInt64(), b.AsInt64()), true
	case a.Type == bson.TypeDouble && b.Type == bson.TypeDouble:
		return cmp.Compare(a.Double(), b.Double()), true // NaN is lowest on both sides
	case a.Type == bson.TypeDateTime && b.Type == bson.TypeDateTime:
		return cmp.Compare(a.DateTime(), b.DateTime()), true
	}
	return 0, a.Equal(b)
}
