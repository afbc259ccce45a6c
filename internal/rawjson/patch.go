package rawjson

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Patch returns stored with the difference between before and after applied.
// Those two come from one encoder: before is what a Go value kept of stored,
// and after is that value once changed. Whatever they agree on stays as stored
// has it, members that neither knows included.
//
// An object that after lacks may have been removed, or be a zero struct that the
// encoder omits, whose unknown members must stay. Patch tells by asking whether a
// document that keeps them readsAsAfter.
//
// It fails if an array changed in a way that leaves open which element unknown
// members belong to.
func Patch(stored, before, after []byte, readsAsAfter func([]byte) bool) ([]byte, error) {
	p := patcher{keep: map[string]bool{}}
	attempt := func() []byte { return []byte(p.patch(Parse(stored), Parse(before), Parse(after))) }
	patched := attempt()
	removed := map[string]int{} // by parent; one that loses dozens is a map, and is not asked on
	for _, path := range slices.Sorted(maps.Keys(p.keep)) {
		parent := path[:strings.LastIndexByte(path, '.')+1]
		if removed[parent] == 32 {
			continue
		}
		p.keep[path] = true
		if kept := attempt(); readsAsAfter(kept) {
			patched = kept
		} else {
			p.keep[path] = false
			removed[parent]++
		}
	}
	return patched, p.err
}

type patcher struct {
	path []string // the names that lead to the value at hand
	// keep has the path of each vanished object with unknown members, and
	// whether to keep those.
	keep map[string]bool
	err  error
}

func (p *patcher) patch(stored, before, after gjson.Result) string {
	switch {
	case before.Raw == after.Raw && stored.Exists():
		return stored.Raw
	case stored.IsObject() && after.IsObject():
		return p.patchObject(stored, before, after)
	case stored.IsArray() && before.IsArray() && after.IsArray():
		return p.patchArray(stored.Array(), before.Array(), after.Array())
	default:
		return after.Raw
	}
}

func (p *patcher) patchObject(stored, before, after gjson.Result) string {
	was, is, has := before.Map(), after.Map(), stored.Map()
	// Decoding matches struct fields in any letter case, so a stored "Name"
	// is what the encoder calls "name".
	var unstored []string
	for _, m := range Sorted(before) {
		if !has[m.Name].Exists() {
			unstored = append(unstored, m.Name)
		}
	}
	var patched Object
	for _, m := range AppendMembers(nil, stored) {
		name := m.Name
		for _, field := range unstored {
			if !was[name].Exists() && strings.EqualFold(field, name) {
				name, has[field] = field, m.Value
			}
		}
		if was[name].Exists() || is[name].Exists() {
			m.Value.Raw = p.patchMember(name, m.Value, was[name], is[name])
		}
		if m.Value.Raw != "" {
			patched = append(patched, m)
		}
	}
	for _, m := range AppendMembers(nil, after) {
		if !has[m.Name].Exists() && was[m.Name].Raw != m.Value.Raw {
			patched = append(patched, m)
		}
	}
	return string(patched.AppendJSON(nil))
}

// patchMember returns a member's new value, or "" to remove it.
func (p *patcher) patchMember(name string, stored, before, after gjson.Result) string {
	p.path = append(p.path, name)
	defer func() { p.path = p.path[:len(p.path)-1] }()
	if after.Exists() {
		return p.patch(stored, before, after)
	}
	if path := strings.Join(p.path, "."); stored.IsObject() && holdsMore(stored, before) {
		if p.keep[path] {
			return p.patchObject(stored, before, after)
		}
		p.keep[path] = false
	}
	return ""
}

func (p *patcher) patchArray(stored, before, after []gjson.Result) string {
	if len(stored) < len(before) { // a Go array padded with zero values
		before = before[:len(stored)]
	}
	a := align(before, after)
	if a.losesTrack(stored) {
		p.err = fmt.Errorf("the elements of %q have fields that the struct lacks, and this change leaves open which element is which; "+
			"add the elements' id, or those fields, to the struct", strings.Join(p.path, "."))
	}
	var patched []string
	for j, i := range a.origin {
		if i == added {
			patched = append(patched, after[j].Raw)
		} else {
			patched = append(patched, p.patch(stored[i], before[i], after[j]))
		}
	}
	for _, beyond := range stored[len(before):] { // what a shorter Go array left out
		patched = append(patched, beyond.Raw)
	}
	return string(AppendArray(nil, patched))
}

// losesTrack reports whether a wrong guess could drop or misplace unknown
// members: those of an unsure element, or of one that was dropped while another
// that the encoder cannot tell from it was kept.
func (a *alignment) losesTrack(stored []gjson.Result) bool {
	if slices.ContainsFunc(a.unsure, func(i int) bool { return holdsMore(stored[i], a.before[i]) }) {
		return true
	}
	kept := map[string]int{}
	for i, v := range a.before {
		if a.taken[i] {
			kept[v.Raw] = i
		}
	}
	for i, v := range a.before {
		twin, ok := kept[v.Raw]
		if ok && !a.taken[i] && stored[i].Raw != stored[twin].Raw && (holdsMore(stored[i], v) || holdsMore(stored[twin], v)) {
			return true
		}
	}
	return false
}

// holdsMore reports whether stored has a member, at any depth, that known lacks,
// or a number that known has rounded.
func holdsMore(stored, known gjson.Result) bool {
	if stored.Type == gjson.Number {
		return !Equal([]byte(stored.Raw), []byte(known.Raw))
	}
	if stored.IsArray() {
		knowns := known.Array()
		for i, element := range stored.Array() {
			if i >= len(knowns) || holdsMore(element, knowns[i]) {
				return true
			}
		}
		return false
	}
	knowns := AppendMembers(nil, known)
	return slices.ContainsFunc(AppendMembers(nil, stored), func(m Member) bool {
		i := slices.IndexFunc(knowns, func(k Member) bool { return strings.EqualFold(k.Name, m.Name) })
		return i < 0 || holdsMore(m.Value, knowns[i].Value)
	})
}
