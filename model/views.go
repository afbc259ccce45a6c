package model

import (
	"cmp"
	"errors"
	"strings"

	"github.com/readside/readside/views"
)

func (m *Model) readViews(section value) {
	for _, e := range section.entries() {
		s, f := m.selection(e.value, "key", "unroll", "fold", "values", "sum", "design")
		m.Views = append(m.Views, checked(e.value, views.View{
			Name: e.name,
			Type: s.Type, IDPrefix: s.IDPrefix, Where: s.Where,
			Key:    f["key"].paths(),
			Unroll: f["unroll"].path(),
			Fold:   f["fold"].flag(),
			Values: f["values"].paths(),
			Sum:    f["sum"].path(),
			Design: strings.TrimPrefix(f["design"].text(), "_design/"),
		}))
		if f["design"].present() {
			for _, other := range e.entries() {
				if other.name != "design" && other.name != "key" {
					other.fail("a hand-written view takes only design and key, since its own code decides the rest")
				}
			}
		}
	}
}

func (m *Model) readReferences(section value) {
	for _, holder := range section.entries() {
		for _, e := range holder.entries() {
			s, f := m.selection(e.value, "key")
			m.References = append(m.References, checked(e.value, views.Reference{
				In: holder.name, Field: e.key.path(),
				Type: s.Type, IDPrefix: s.IDPrefix, Where: s.Where,
				Key: f["key"].path(),
			}))
		}
	}
}

func (m *Model) readLadders(section value) {
	for _, e := range section.entries() {
		s, f := m.selection(e.value, "score", "board", "tally", "by", "min_count", "at")
		m.Ladders = append(m.Ladders, checked(e.value, views.Ladder{
			Name: e.name,
			Type: s.Type, IDPrefix: s.IDPrefix, Where: s.Where,
			Score:    f["score"].path(),
			Board:    f["board"].path(),
			Tally:    named(f["tally"], m.View),
			By:       views.By(f["by"].text()),
			MinCount: f["min_count"].count(),
			At:       f["at"].path(),
		}))
	}
}

func (m *Model) readDerived(section value) {
	for _, holder := range section.entries() {
		for _, e := range holder.entries() {
			f := e.fields("first_of", "count", "sum", "at")
			m.Derived = append(m.Derived, checked(e.value, views.Derived{
				In: holder.name, Name: e.name,
				FirstOf: f["first_of"].paths(),
				Count:   named(f["count"], m.View),
				Sum:     named(f["sum"], m.View),
				At:      f["at"].path(),
			}))
		}
	}
}

// named returns the declaration that v names.
func named[T any](v value, find func(name string) (T, error)) (declaration T) {
	if name := v.text(); v.present() && !v.failed() {
		var err error
		if declaration, err = find(name); err != nil {
			v.fail("%w", err)
		}
	}
	return declaration
}

// checked returns the declaration that was read from v, and blames v for its faults.
func checked[T views.Declaration](v value, declaration T) T {
	if v.failed() {
		return declaration
	}
	if err := views.Check(declaration); err != nil {
		// The outermost layer names the declaration, as v's trail does.
		v.fail("%w", cmp.Or(errors.Unwrap(err), err))
	}
	return declaration
}
