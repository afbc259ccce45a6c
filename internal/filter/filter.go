// Package filter decides whether a document is one that a declaration selects.
package filter

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/readside/readside/internal/jsonpath"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/rawjson"
)

// A Spec says which documents to select. Its JSON is part of a view's stored
// definition.
type Spec struct {
	TypeField string      `json:"type_field,omitempty"`
	Type      string      `json:"type,omitempty"`
	IDPrefix  string      `json:"id_prefix,omitempty"`
	Where     []Condition `json:"where,omitempty"`
}

// A Condition tests the values at a path, with arrays flattened.
type Condition struct {
	Path     string `json:"path"`
	Op       Op     `json:"op"`
	Operands string `json:"operands,omitempty"` // a JSON array of scalars
}

// An Op is a kind of test. Comparisons hold only within one kind of value:
// numbers, booleans or text.
type Op string

// The tests. NotIn and Missing hold exactly when In and Exists do not.
const (
	In      Op = "in"  // some value equals an operand
	NotIn   Op = "nin" // no value does
	Gt      Op = "gt"
	Gte     Op = "gte"
	Lt      Op = "lt"
	Lte     Op = "lte"
	Exists  Op = "exists" // the path leads to something other than null, even an empty array
	Missing Op = "missing"
)

// A Filter is a compiled Spec.
type Filter struct {
	Spec  Spec // in its one spelling, so that equal filters hash alike
	Tests []Test
}

// A Test is a compiled Condition.
type Test struct {
	Path     jsonpath.Path
	Op       Op
	Operands []keys.Key // ascending
	within   keys.Span  // what a comparison accepts
}

// Compile checks spec and prepares it for Match.
func Compile(spec Spec) (*Filter, error) {
	if !utf8.ValidString(spec.Type) || !utf8.ValidString(spec.IDPrefix) {
		return nil, fmt.Errorf("type %q or id prefix %q is not valid UTF-8", spec.Type, spec.IDPrefix)
	}
	f := &Filter{Spec: spec}
	if spec.Type == "" {
		f.Spec.TypeField = ""
	}
	for _, c := range spec.Where {
		test, err := compile(c)
		if err != nil {
			return nil, fmt.Errorf("where %q: %w", c.Path, err)
		}
		f.Tests = append(f.Tests, test)
	}
	slices.SortFunc(f.Tests, func(a, b Test) int {
		return strings.Compare(fmt.Sprint(a.condition()), fmt.Sprint(b.condition()))
	})
	f.Spec.Where = nil
	for _, test := range f.Tests {
		f.Spec.Where = append(f.Spec.Where, test.condition())
	}
	return f, nil
}

func compile(c Condition) (Test, error) {
	path, err := jsonpath.Parse(c.Path)
	if err != nil {
		return Test{}, err
	}
	test := Test{Path: path, Op: c.Op}
	if c.Op == Exists || c.Op == Missing {
		return test, nil
	}
	operands, err := keys.Parse([]byte(c.Operands))
	if err != nil {
		return Test{}, fmt.Errorf("compare with text, a finite number, true or false: %w", err)
	}
	test.Operands = operands.Parts()
	if c.Op != In && c.Op != NotIn && len(test.Operands) != 1 {
		return Test{}, fmt.Errorf("the test %q takes one value", c.Op)
	}
	slices.Sort(test.Operands)
	test.Operands = slices.Compact(test.Operands)
	switch c.Op {
	case In, NotIn:
	case Gte:
		test.within = keys.Between(operands, "")
	case Gt:
		test.within = keys.Span{From: operands.Next(), To: keys.Between(operands, "").To}
	case Lte:
		test.within = keys.Between("", operands)
	case Lt:
		test.within = keys.Span{From: keys.Between("", operands).From, To: operands}
	default:
		return Test{}, fmt.Errorf("unknown test %q", c.Op)
	}
	return test, nil
}

func (t Test) condition() Condition {
	c := Condition{Path: t.Path.String(), Op: t.Op}
	if t.Op != Exists && t.Op != Missing {
		var operands []byte
		for _, operand := range t.Operands {
			operands = append(operands, operand...)
		}
		c.Operands = string(keys.Key(operands).AppendArray(nil))
	}
	return c
}

// Match reports whether f selects the document with this id and these members.
func (f *Filter) Match(id string, doc rawjson.Object) bool {
	if !strings.HasPrefix(id, f.Spec.IDPrefix) {
		return false
	}
	if f.Spec.Type != "" && doc.Get(f.Spec.TypeField).Str != f.Spec.Type {
		return false
	}
	for i := range f.Tests {
		if !f.Tests[i].holds(doc) {
			return false
		}
	}
	return true
}

func (t *Test) holds(doc rawjson.Object) bool {
	found := false
	if t.Op == Exists || t.Op == Missing {
		t.Path.WalkDoc(doc, func(v gjson.Result) { found = found || v.Type != gjson.Null })
		return found == (t.Op == Exists)
	}
	t.Path.Leaves(doc, func(v gjson.Result) {
		switch key, ok := keys.Of(v); {
		case !ok || found:
		case t.Op == In || t.Op == NotIn:
			_, found = slices.BinarySearch(t.Operands, key)
		default:
			found = t.within.Contains(key)
		}
	})
	return found != (t.Op == NotIn)
}
