package jsonpath

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/readside/readside/internal/rawjson"
)

// Walk calls visit with each value that p leads to from v, in order. It reports
// whether it fanned out on the way, through an array or a *.
func (p Path) Walk(v gjson.Result, visit func(gjson.Result)) (fanned bool) {
	if !v.Exists() {
		return false
	}
	if len(p) == 0 {
		visit(v)
		return false
	}
	if v.Type != gjson.JSON {
		return false
	}
	step, rest, isArray := p[0], p[1:], v.IsArray()
	if step.Every && !isArray {
		for _, m := range rawjson.Sorted(v) {
			rest.Walk(m.Value, visit)
		}
		return true
	}
	fanned = isArray && step.Index == NoIndex
	if fanned && !step.Every {
		rest = p
	}
	v.ForEach(func(name, child gjson.Result) bool {
		switch {
		case fanned:
			rest.Walk(child, visit)
		case isArray && int(name.Num) == step.Index, !isArray && name.Str == step.Name:
			fanned = rest.Walk(child, visit)
			return false
		}
		return true
	})
	return fanned
}

// WalkDoc is Walk from a document whose members are split already, so that many
// paths cost one pass over its text. The path must not be empty.
func (p Path) WalkDoc(doc rawjson.Object, visit func(gjson.Result)) (fanned bool) {
	if p[0].Every {
		return p.Walk(rawjson.Parse(doc.AppendJSON(nil)), visit)
	}
	return p[1:].Walk(doc.Get(p[0].Name), visit)
}

// Leaves calls visit with each value that p leads to in doc, with arrays flattened.
func (p Path) Leaves(doc rawjson.Object, visit func(gjson.Result)) {
	p.WalkDoc(doc, func(v gjson.Result) { Flatten(v, visit) })
}

// Flatten calls visit with v or, if v is an array, with its elements at any depth.
func Flatten(v gjson.Result, visit func(gjson.Result)) {
	if !v.IsArray() {
		visit(v)
		return
	}
	v.ForEach(func(_, element gjson.Result) bool {
		Flatten(element, visit)
		return true
	})
}

// Gather turns a walk into one JSON value: what it found or, if it fanned out,
// the array of all it found. It returns nil if it found nothing.
func Gather(walk func(visit func(gjson.Result)) (fanned bool)) []byte {
	var found []string
	fanned := walk(func(v gjson.Result) { found = append(found, v.Raw) })
	switch {
	case len(found) == 0:
		return nil
	case fanned:
		return rawjson.AppendArray(nil, found)
	default:
		return []byte(found[0])
	}
}

// Value returns what Gather makes of p in doc.
func (p Path) Value(doc rawjson.Object) []byte {
	return Gather(func(visit func(gjson.Result)) bool { return p.WalkDoc(doc, visit) })
}

// Replace returns v with each value that p leads to replaced by the JSON that
// with returns for it. All other text stays as it is.
func (p Path) Replace(v gjson.Result, with func(gjson.Result) []byte) []byte {
	var found []gjson.Result
	p.Walk(v, func(target gjson.Result) { found = append(found, target) })
	slices.SortFunc(found, func(a, b gjson.Result) int { return a.Index - b.Index })
	var out []byte
	done := 0
	for _, target := range found {
		start := target.Index - v.Index
		out = append(append(out, v.Raw[done:start]...), with(target)...)
		done = start + len(target.Raw)
	}
	return append(out, v.Raw[done:]...)
}
