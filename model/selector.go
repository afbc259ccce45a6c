package model

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/filter"
	"github.com/readside/readside/internal/jsonpath"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/rawjson"
)

func (v value) typeField() string {
	name := v.text()
	if _, err := readside.NewDocuments(nil, readside.Rules{TypeField: name}); err != nil {
		v.fail("%w", err)
	}
	return name
}

// selection reads a declaration that selects documents and has other fields too.
func (m *Model) selection(v value, others ...string) (readside.Selector, fields) {
	f := v.fields(append([]string{"type", "id_prefix", "where"}, others...)...)
	s := readside.Selector{IDPrefix: f["id_prefix"].text()}
	switch types := each(f["type"], value.item); {
	case len(types) == 1:
		s.Type = types[0]
	case len(types) > 1:
		field := jsonpath.Path{{Name: cmp.Or(m.TypeField, "type"), Index: jsonpath.NoIndex}}
		s.Where = readside.Where{readside.Is(field.String(), types...)}
	case f["type"].present():
		f["type"].fail("an empty list selects nothing")
	}
	for _, e := range f["where"].entries() {
		s.Where = append(s.Where, e.conditions(e.key.path())...)
	}
	return s, f
}

var operators = []string{"eq", "ne", "in", "nin", "gt", "gte", "lt", "lte", "exists"}

// conditions reads what a where asks of the field at path.
func (v value) conditions(path string) readside.Where {
	if v.node.Kind != yaml.MappingNode {
		return readside.Where{v.condition(path, "eq")}
	}
	var where readside.Where
	for _, e := range v.entries() {
		if !slices.Contains(operators, e.name) && !v.failed() {
			e.key.fail("unknown test %s; %s; a nested field is written a.b", v.src.quote(e.name), choices(e.name, "test", operators))
		}
		where = append(where, e.condition(path, e.name))
	}
	if where == nil {
		v.fail("expected a value or a test, as in {gte: 100}")
	}
	return where
}

func (v value) condition(path, operator string) readside.Condition {
	var presence bool
	switch operator {
	case "exists":
		presence = v.flag()
	case "eq", "in", "ne", "nin":
		op := filter.In
		if operator[0] == 'n' {
			op = filter.NotIn
		}
		// Null must be spelled out: an empty value is what "{a: x, y}" gives y.
		if !v.isNull() || v.node.Value == "" {
			return compare(path, op, v.operands()...)
		}
		presence = op == filter.NotIn
	default:
		return compare(path, filter.Op(operator), v.meanings()[0])
	}
	if presence {
		return readside.Has(path)
	}
	return readside.Lacks(path)
}

func compare(path string, op filter.Op, operands ...string) readside.Condition {
	return readside.Condition{Path: path, Op: op, Operands: string(rawjson.AppendArray(nil, operands))}
}

// operands returns, as JSON, everything that a value or a list of them may mean.
func (v value) operands() []string {
	list := each(v, func(element value) value { return element })
	if len(list) == 0 {
		v.fail("expected at least one value, found an empty list")
	}
	// In [01001, 10001] both are postal codes.
	codes := slices.ContainsFunc(list, func(e value) bool { return e.isBare() && leadingZero.MatchString(e.node.Value) })
	var operands []string
	for _, element := range list {
		if element.isNull() && element.node.Value != "" {
			element.fail("null cannot be one of a list; write it alone, or as exists: false")
		}
		operands = append(operands, element.meanings()...)
		if text := quoted(element.node.Value); codes && !slices.Contains(operands, text) {
			operands = append(operands, text)
		}
	}
	return operands
}

var leadingZero = regexp.MustCompile(`^0[0-9]+$`)

// meanings returns, as JSON, what a scalar may stand for, the likeliest first.
// Where YAML's reading and the spelling differ, as in 1.10 and no, it gives both.
func (v value) meanings() []string {
	text := v.scalar()
	asText := quoted(text)
	if !v.isBare() || leadingZero.MatchString(text) {
		return []string{asText}
	}
	if key, err := keys.Parse([]byte(text)); err == nil { // a number, true or false
		if key.AsText() == text {
			return []string{text}
		}
		return []string{text, asText}
	}
	if flag, ok := booleans[strings.ToLower(text)]; ok {
		if flag {
			return []string{asText, "true"}
		}
		return []string{asText, "false"}
	}
	if tag := v.node.ShortTag(); tag == "!!int" || tag == "!!float" {
		v.fail("%s is ambiguous: write a number as JSON does, or quote it to mean text", text)
	}
	return []string{asText}
}

func quoted(text string) string { return string(rawjson.AppendString(nil, text)) }
