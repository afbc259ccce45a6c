package atomic

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// selectsAll recognises what a query collapses to when its parts are left out.
func selectsAll(query bson.Raw) bool { return constant(query, true) }

// constant reports whether a query plainly gives this answer for any document.
func constant(query bson.Raw, answer bool) bool {
	elements, _ := query.Elements()
	return conjunction(elements, answer, func(e bson.RawElement, answer bool) bool {
		nested := func(v bson.RawValue, answer bool) bool {
			doc, ok := v.DocumentOK()
			return ok && constant(doc, answer)
		}
		negated := func(v bson.RawValue, answer bool) bool { return nested(v, !answer) }
		switch v := e.Value(); e.Key() {
		case "$and":
			return conjunction(itemsOf(v), answer, nested)
		case "$or":
			return conjunction(itemsOf(v), !answer, negated)
		case "$nor":
			return conjunction(itemsOf(v), answer, negated)
		case "$comment":
			return answer
		case "$expr":
			truth, ok := v.BooleanOK()
			return ok && truth == answer || answer && isEmptyDocument(v)
		default:
			return constantField(v, answer)
		}
	})
}

func constantField(test bson.RawValue, answer bool) bool {
	doc, _ := test.DocumentOK()
	operators, _ := doc.Elements()
	return len(operators) > 0 && conjunction(operators, answer, func(e bson.RawElement, answer bool) bool {
		switch e.Key() {
		case "$not":
			return constantField(e.Value(), !answer)
		case "$in", "$nin":
			return e.Value().Type == bson.TypeArray && len(itemsOf(e.Value())) == 0 && answer == (e.Key() == "$nin")
		default:
			return false
		}
	})
}

// conjunction is always true if all parts are, and always false if one is.
func conjunction[P any](parts []P, answer bool, always func(P, bool) bool) bool {
	if answer {
		return !slices.ContainsFunc(parts, func(p P) bool { return !always(p, true) })
	}
	return slices.ContainsFunc(parts, func(p P) bool { return always(p, false) })
}

func isEmptyDocument(v bson.RawValue) bool {
	return v.Type == bson.TypeEmbeddedDocument && len(fieldsOf(v.Document())) == 0
}
