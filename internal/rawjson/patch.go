package rawjson

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Patch returns stored with the difference between before and after applied.
// Those two come from one encoder: before is what a Go value kept of stored,
// and after is that value once changed. Whatever they agree on stays as stored
// has it, members that neither knows included.
func Patch(stored, before, after []byte) []byte {
	return []byte(patch(Parse(stored), Parse(before), Parse(after)))
}

func patch(stored, before, after gjson.Result) string {
	switch {
	case before.Raw == after.Raw && stored.Exists():
		return stored.Raw
	case stored.IsObject() && after.IsObject():
		return patchObject(stored, before, after)
	case stored.IsArray() && before.IsArray() && after.IsArray():
		return patchArray(stored.Array(), before.Array(), after.Array())
	default:
		return after.Raw
	}
}

func patchObject(stored, before, after gjson.Result) string {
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
		switch {
		case is[name].Exists():
			m.Value.Raw = patch(m.Value, was[name], is[name])
		case was[name].Exists():
			continue
		}
		patched = append(patched, m)
	}
	for _, m := range AppendMembers(nil, after) {
		if !has[m.Name].Exists() && was[m.Name].Raw != m.Value.Raw {
			patched = append(patched, m)
		}
	}
	return string(patched.AppendJSON(nil))
}

func patchArray(stored, before, after []gjson.Result) string {
	if len(stored) < len(before) { // a Go array padded with zero values
		before = before[:len(stored)]
	}
	var patched []string
	for j, i := range origins(before, after) {
		if i == added {
			patched = append(patched, after[j].Raw)
		} else {
			patched = append(patched, patch(stored[i], before[i], after[j]))
		}
	}
	for _, beyond := range stored[len(before):] { // what a shorter Go array left out
		patched = append(patched, beyond.Raw)
	}
	return string(AppendArray(nil, patched))
}
