package readside

import "github.com/readside/readside/internal/filter"

// A Selector picks the documents that meet all of its fields. The zero Selector
// picks every document.
type Selector struct {
	// Type is the text in the store's type field.
	Type string
	// IDPrefix is the start of the id.
	IDPrefix string
	Where    Where
}

// Where is a list of conditions that must all hold:
//
//	readside.Where{readside.Is("status", "open", "new"), readside.AtLeast("budget", 100)}
//
// A path is dotted, passes through arrays, takes an index ("latlng.0") or "*",
// and escapes a dot with a backslash. Where it leads to several values, one that
// meets the condition is enough. Numbers, text and booleans never match each other.
type Where []Condition

// A Condition is one test of a field. Make one with the functions below.
type Condition = filter.Condition

// Scalar is what a field can be compared with. For an exact number in text, use
// [encoding/json.Number].
type Scalar interface {
	~string | ~bool | ~float32 | ~float64 |
		~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Is holds if the field equals one of values.
func Is[T Scalar](path string, values ...T) Condition { return compare(path, filter.In, values...) }

// IsNot holds if the field equals none of values, or is missing.
func IsNot[T Scalar](path string, values ...T) Condition {
	return compare(path, filter.NotIn, values...)
}

// Above holds if the field is greater than value.
func Above[T Scalar](path string, value T) Condition { return compare(path, filter.Gt, value) }

// AtLeast holds if the field is greater than or equal to value.
func AtLeast[T Scalar](path string, value T) Condition { return compare(path, filter.Gte, value) }

// Below holds if the field is less than value.
func Below[T Scalar](path string, value T) Condition { return compare(path, filter.Lt, value) }

// AtMost holds if the field is less than or equal to value.
func AtMost[T Scalar](path string, value T) Condition { return compare(path, filter.Lte, value) }

// Has holds if the field is present and not null.
func Has(path string) Condition { return Condition{Path: path, Op: filter.Exists} }

// Lacks holds if the field is missing or null.
func Lacks(path string) Condition { return Condition{Path: path, Op: filter.Missing} }

func compare[T Scalar](path string, op filter.Op, values ...T) Condition {
	list := make([]any, len(values)) // not []T: that is base64 for bytes
	for i, v := range values {
		list[i] = v
	}
	// NaN and infinity leave no operands, which is refused when the condition is used.
	operands, _ := encode(list)
	return Condition{Path: path, Op: op, Operands: string(operands)}
}
