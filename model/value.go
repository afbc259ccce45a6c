package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/readside/readside/internal/jsonpath"
	"github.com/readside/readside/internal/redact"
)

const (
	nullTag  = "!!null"
	textTag  = "!!str"
	mergeTag = "!!merge"
)

// A value is a piece of the file. The zero value is absent, and reads as the
// zero of whatever is asked for.
type value struct {
	src   *source
	node  *yaml.Node // never an alias
	line  int        // of its name, if it has one
	trail string     // such as "views.by_email.key"
}

// child returns n as the part of v with the given name, or as an element for "".
func (v value) child(n *yaml.Node, name string) value {
	c := value{src: v.src, node: n, line: n.Line, trail: v.trail}
	if n.Kind == yaml.AliasNode {
		c.node = n.Alias
	}
	if name != "" {
		c.trail = strings.TrimPrefix(v.trail+"."+redact.Address(name), ".")
	}
	return c
}

func (v value) errorf(format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	if v.trail != "" {
		err = fmt.Errorf("%s: %w", v.trail, err)
	}
	return &Error{File: v.src.name, Line: v.line, Err: err}
}

func (v value) fail(format string, args ...any) {
	if !v.failed() {
		v.src.fault = v.errorf(format, args...)
	}
}

func (v value) failed() bool  { return v.src.fault != nil }
func (v value) present() bool { return v.node != nil }
func (v value) isNull() bool  { return v.node.ShortTag() == nullTag }

// isBare reports whether v has neither quotes nor a tag to say that it is text.
func (v value) isBare() bool { return v.node.Style == 0 }

// scalar returns one value as it is spelled, whatever YAML would make of it.
func (v value) scalar() string {
	if !v.present() {
		return ""
	}
	text := v.node.Value
	invisible := func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }
	fullWidth := func(r rune) bool { return '！' <= r && r <= '～' }
	switch {
	case v.node.Kind != yaml.ScalarNode:
		v.fail("expected one value, found %s", v.shape())
	case v.isNull():
		v.fail("expected a value, found nothing")
	case v.node.Style&yaml.TaggedStyle != 0 && v.node.Tag != textTag:
		v.fail("YAML tags are not supported; quote text that starts with !")
	case v.isBare() && strings.TrimLeft(text, "“”„‘’") != text:
		v.fail(`this starts with a typographic quote; use " or '`)
	case v.isBare() && strings.TrimFunc(text, invisible) != text:
		v.fail("this starts or ends with an invisible character, such as a no-break space; retype it")
	case v.isBare() && (!norm.NFC.IsNormalString(text) || strings.ContainsFunc(text, fullWidth)):
		v.fail("this has full-width letters, or accents as separate characters, and would match only text typed the same way; retype it, or quote it to keep it")
	}
	return text
}

func (v value) shape() string {
	switch v.node.Kind {
	case yaml.MappingNode:
		return "names with values"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "one value"
	}
}

// text is a scalar that is not empty.
func (v value) text() string {
	text := v.scalar()
	if v.present() && text == "" {
		v.fail("expected a value, found empty text")
	}
	return text
}

// item is text that could have been one of a list, so that "a, b" is a slip.
func (v value) item() string {
	text := v.text()
	if v.present() && v.isBare() && strings.Contains(text, ",") {
		v.fail("write a list as [a, b], and quote a name that has a comma")
	}
	return text
}

func (v value) path() string {
	text := v.item()
	if _, err := jsonpath.Parse(text); v.present() && err != nil {
		v.fail("%w", err)
	}
	return text
}

func (v value) paths() []string { return each(v, value.path) }

// booleans are the words that one version of YAML or another takes for one.
var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func (v value) flag() bool {
	flag, ok := booleans[strings.ToLower(v.text())]
	if v.present() && !ok {
		v.fail("expected true or false")
	}
	return flag
}

func (v value) count() int {
	n, err := strconv.ParseUint(v.text(), 10, 31)
	if v.present() && err != nil {
		v.fail("expected a whole number, 0 or more")
	}
	return int(n)
}

// each reads the elements of a list, or one value as a list of one.
func each[T any](v value, read func(value) T) []T {
	if !v.present() {
		return nil
	}
	if v.node.Kind != yaml.SequenceNode {
		return []T{read(v)}
	}
	var list []T
	for _, n := range v.node.Content {
		list = append(list, read(v.child(n, "")))
	}
	return list
}

// An entry is one name and its value in a mapping.
type entry struct {
	value
	name string
	key  value // the name, as a piece of the file
}

// entries returns a mapping in the order of the file, followed by what it merges
// in with "<<" and does not override. Null has no entries.
func (v value) entries() []entry {
	if !v.present() || v.isNull() {
		return nil
	}
	if v.node.Kind != yaml.MappingNode {
		v.fail("expected names with values, as in {name: value}, found %s", v.shape())
		return nil
	}
	var own, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.child(pair[0], "")
		if key.node.ShortTag() == mergeTag {
			merged = append(merged, slices.Concat(each(v.child(pair[1], ""), value.entries)...)...)
			continue
		}
		name := key.text()
		if first, ok := lines[name]; ok && !v.failed() {
			key.fail("%s is given twice, first on line %d", v.src.quote(name), first)
		}
		e := entry{value: v.child(pair[1], name), name: name, key: key}
		e.line, lines[name] = key.line, key.line
		own = append(own, e)
	}
	for _, e := range merged {
		if _, ok := lines[e.name]; !ok {
			own, lines[e.name] = append(own, e), e.line
		}
	}
	return own
}

// fields holds the values of a mapping whose names are fixed.
type fields map[string]value

// fields reads a mapping that may have only the known names.
func (v value) fields(known ...string) fields {
	f := fields{}
	for _, e := range v.entries() {
		if f[e.name] = e.value; slices.Contains(known, e.name) || v.failed() {
			continue
		}
		advice := choices(e.name, "field", known)
		if before, _, ok := strings.Cut(e.name, ":"); ok && slices.Contains(known, before) {
			advice = "put a space after the colon"
		}
		e.key.fail("unknown field %s; %s", v.src.quote(e.name), advice)
	}
	return f
}

// require fails v, the mapping that f is from, unless it has all of names.
func (f fields) require(v value, names ...string) {
	for _, name := range names {
		if v.present() && !f[name].present() {
			v.fail("%q is missing", name)
		}
	}
}

// withoutExtensions drops the names that start with "x-", which give anchors a
// place to live, as in a Compose file.
func (v value) withoutExtensions() value {
	if !v.present() || v.node.Kind != yaml.MappingNode {
		return v
	}
	kept := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(v.node.Content, 2) {
		if !strings.HasPrefix(pair[0].Value, "x-") {
			kept.Content = append(kept.Content, pair...)
		}
	}
	v.node = kept
	return v
}
