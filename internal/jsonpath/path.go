// Package jsonpath is the one reader of paths such as "address.city",
// "latlng.0" and "names.*.common".
package jsonpath

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Path leads from a value to any number of values within it. The empty path
// leads to the value itself.
type Path []Step

// A Step goes down one level. In an object it takes the member called Name. In
// an array it takes the element at Index, or without one is applied to each
// element. Every takes all members, in the order of their names, or all elements.
type Step struct {
	Name  string
	Index int // NoIndex unless Name is a plain whole number
	Every bool
}

// NoIndex marks a step that passes through arrays.
const NoIndex = -1

// Parse reads a dotted path. A backslash makes the next character, and its
// step, a plain name.
func Parse(text string) (Path, error) {
	if text == "" {
		return nil, errors.New("a path is empty")
	}
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("path %q is not valid UTF-8", text)
	}
	var (
		path    Path
		name    []byte
		escaped bool
	)
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || text[i] == '.':
			if len(name) == 0 {
				return nil, fmt.Errorf(`path %q has an empty part; write \. for a dot in a name`, text)
			}
			path = append(path, newStep(string(name), escaped))
			name, escaped = name[:0], false
		case text[i] != '\\':
			name = append(name, text[i])
		case i+1 == len(text):
			return nil, fmt.Errorf(`path %q ends in a backslash; write one in a name as \\`, text)
		default:
			i++
			name, escaped = append(name, text[i]), true
		}
	}
	return path, nil
}

func newStep(name string, escaped bool) Step {
	step := Step{Name: name, Index: NoIndex, Every: name == "*" && !escaped}
	if n, err := strconv.ParseUint(name, 10, 31); err == nil && !escaped && strconv.FormatUint(n, 10) == name {
		step.Index = int(n)
	}
	return step
}

// String returns text that Parse reads as p.
func (p Path) String() string {
	names := make([]string, len(p))
	for i, step := range p {
		names[i] = strings.ReplaceAll(strings.ReplaceAll(step.Name, `\`, `\\`), ".", `\.`)
		if step != newStep(step.Name, false) {
			names[i] = `\` + names[i]
		}
	}
	return strings.Join(names, ".")
}

// CutPrefix returns p without prefix, and whether p starts with it.
func (p Path) CutPrefix(prefix Path) (Path, bool) {
	if len(prefix) > len(p) || !slices.Equal(p[:len(prefix)], prefix) {
		return p, false
	}
	return p[len(prefix):], true
}
