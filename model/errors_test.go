package model_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/model"
)

// view and where put the fields of a view, and its conditions, on line 3.
func view(fields string) string { return "views:\n  v:\n    " + fields }
func where(tests string) string { return view("where: " + tests + "\n    key: k") }

var faults = []struct {
	name, text string
	line       int
	want       string
}{
	{"unknown section", "\nveiws: {}", 2, `unknown field "veiws"; did you mean "views"?`},
	{"unknown field", view("kye: a"), 3, `views.v: unknown field "kye"; did you mean "key"?`},
	{"far field", view("colour: a"), 3, "the fields are type, id_prefix, where, key"},
	{"no space", "views: {v: {key:a}}", 1, "put a space after the colon"},
	{"duplicate view", "views:\n  v: {key: a}\n  v: {key: b}", 3, `"v" is given twice, first on line 2`},
	{"duplicate section", "views: {}\n\nviews: {}", 3, "given twice"},
	{"list for a model", "- views", 1, "found a list"},
	{"list for a section", "views:\n  - v: {key: a}", 1, "views: expected names with values"},
	{"mapping for a path", view("key: {a: b}"), 3, "views.v.key: expected one value"},
	{"empty value", view("type:\n    key: a"), 3, "found nothing"},
	{"empty text", view(`type: ""`), 3, "found empty text"},
	{"no types", view("type: []"), 3, "selects nothing"},
	{"bad flag", view("fold: maybe"), 3, "expected true or false"},
	{"bad path", view("key:\n      - a\n      - b..c"), 5, "empty part"},
	{"list without brackets", view("key: state, city"), 3, "write a list as [a, b]"},
	{"typographic quotes", view("type: “idea”"), 3, "typographic quote"},
	{"no-break space", view("type: idea\u00a0"), 3, "invisible character"},
	{"separate accent", view("type: cafe\u0301"), 3, "quote it to keep it"},
	{"full-width letters", view("key: ｐｏｐ"), 3, "full-width"},
	{"tag", view("type: !env TYPE"), 3, "tags are not supported"},
	{"no key", view("type: a"), 2, "views.v: invalid declaration: it needs a key"},
	{"store's field", view("key: _rev"), 2, "start with _id or a field of your own"},
	{"hand-written with a type", view("design: d\n    type: a"), 4, "only design and key"},
	{"type field", "\ntype_field: a.b", 2, "top-level field"},

	{"unknown test", where("{a: {$gt: 1}}"), 3, `unknown test "$gt"; did you mean "gt"?`},
	{"no test", where("{a: {}}"), 3, "expected a value or a test"},
	{"lost brackets", where("{status: open, new}"), 3, "where.new: expected a value"},
	{"empty list", where("{a: []}"), 3, "empty list"},
	{"null in a list", where("{a: [x, null]}"), 3, "null cannot be one of a list"},
	{"list as a bound", where("{a: {gt: [1, 2]}}"), 3, "expected one value"},
	{"hexadecimal", where("{a: 0x1F}"), 3, "0x1F is ambiguous"},
	{"plus sign", where("{a: +4412345}"), 3, "ambiguous"},
	{"infinity", where("{a: {lt: .inf}}"), 3, "ambiguous"},
	{"inexact number", where("{a: 9007199254740993}"), 2, "9007199254740993 is past 2^53"},

	{"dangling tally", "ladders:\n  l:\n    tally: v", 3, `view "v" is not in the model; it declares no views`},
	{"no score", "ladders:\n  l: {type: a}", 2, "either a score or a tally"},
	{"bad count", view("key: a\nladders:\n  l: {tally: v, min_count: -1}"), 5, "whole number"},
	{"bad by", view("key: a\nladders:\n  l: {tally: v, by: median}"), 5, "count, sum or mean"},
	{"dangling count", "derived:\n  a:\n    n: {count: v}", 3, "derived.a.n.count: view"},
	{"no source", "derived:\n  a:\n    n: {}", 3, "exactly one source"},
	{"reference without a holder", "references:\n  author: {type: user}", 2, "expected names with values"},
	{"dangling node", "graph:\n  nodes: {User: {}}\n  edges:\n    E:\n      from: {node: user, field: a}\n      to: {node: User, field: b}", 5, `did you mean "User"?`},
	{"half an edge", "graph:\n  edges:\n    E: {type: a}", 3, `"from" is missing`},
	{"search field", "search:\n  s:\n    facet: a", 3, `did you mean "facets"?`},
	{"empty search", "search:\n  s: {type: a}", 2, "something to search"},
	{"not included", "search:\n  s: {text: a.b, include: {a: [c]}}", 2, `add "b" to the fields of "a"`},
	{"a projection's name", "search:\n  mirror: {text: a}", 2, "another projection"},
	{"half a point", "search:\n  s:\n    points: {p: {lat: a}}", 3, `"lon" is missing`},

	{"tab", "views:\n\tv: {key: a}", 2, "spaces, not tabs"},
	{"no-break space after a colon", "store:\u00a0x\nviews: {}", 2, "no-break"},
	{"fence", "```yaml\nviews: {}\n```", 1, "fence"},
	{"indentation", "store: x\nviews:\n  a: {key: a}\n  b: {key: a}\n c: {key: a}\nladders:", 5, "check the indentation"},
	{"open bracket", "views:\n  a: {key: a}\n  b: {key: a\n  c: {key: a}\n", 3, "brackets"},
	{"open bracket at the end", "views:\n  a: {key: [a, b\n\n# c\n", 2, "stopped at line 5"},
	{"open quote", "store: x\nmirror: \"m\nviews:\n  a: {key: a}\n", 2, "quotes"},
	{"no colon", view("type: a\n    key a\n  w: {key: a}"), 4, "colon"},
	{"carriage returns", "store: x\rviews:\r  a: {key: a}\r b: x\r", 4, "indentation"},
	{"backslash", "\nstore: \"C:\\data\"", 2, "single quotes"},
	{"backslash and U", "\nstore: \"C:\\Users\"", 2, "single quotes"},
	{"version", "%YAML 1.2\n---\nstore: x", 1, "remove the %YAML line"},
	{"bad tag", "\nstore: !a^b c", 2, "a tag has a character that is not allowed;"},
	{"control character", strings.Repeat("# é\r\n", 2000) + "store: \x01\n\n", 2001, "save the file as UTF-8"},
	{"not UTF-8", view("type: caf\xe9\n    key: a"), 3, "save the file as UTF-8"},
	{"no anchor", "store: x\n\nviews: *v\n", 3, "no anchor"},
	{"second document", "views: {}\n---\nladders: {}", 3, "second YAML document"},
	{"too large", strings.Repeat("#", 1<<20+1), 0, "larger than the limit"},
	{"too deep", "\nviews: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), 2, "nest deeper"},
	{"anchor in itself", "\nviews: &v {<<: *v}", 2, "contains itself"},
	{"alias bomb", aliasBomb(), 6, "more than the limit"},
}

func aliasBomb() string {
	text := "x-0: &x0 a\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("x-%d: &x%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*x%d,", i-1), 9))
	}
	return text
}

func TestFaults(t *testing.T) {
	for _, tt := range faults {
		t.Run(tt.name, func(t *testing.T) {
			_, err := model.Parse("m.yaml", []byte(tt.text))
			fault, ok := errors.AsType[*model.Error](err)
			if !ok || !errors.Is(err, readside.ErrInvalid) {
				t.Fatalf("got %v, want a *model.Error that is readside.ErrInvalid", err)
			}
			if fault.File != "m.yaml" || fault.Line != tt.line || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("got %v\nwant line %d and %q", err, tt.line, tt.want)
			}
		})
	}
}

func TestNoErrorShowsAPassword(t *testing.T) {
	t.Setenv("PASSWORD", "a/hunter2")
	for _, text := range []string{
		"store:http://admin:hunter2@host/db",
		"{store:http://admin:hunter2@host/db}",
		"{store: http://admin:a,hunter2@host/db}",
		"{store: http://admin:a,hunter2,b@host/db}",
		"store: [http://admin:hunter2@host/db]",
		"store: {password: hunter2}",
		"stoer: http://admin:hunter2@host/db",
		"store: \"http://admin:hunter2@host/db",
		"store: http://admin:a: hunter2@host/db",
		"store: !!int http://admin:hunter2@host/db",
		"store: *hunter2",
		"store: admin:hunter2@host/db",
		"store: http:/admin:hunter2@host/db",
		"store: http://admin:hunter2/x@host/db",
		"store: http://admin:hunter2%@host/db",
		"store: http://admin:hunter2#@host/db",
		"store: http://admin:${PASSWORD}@host/db",
		"store: http://admin:hunter2@${READSIDE_UNSET}/db",
		"views:\n  store: http://admin:hunter2@host/db",
		"views:\n  http://admin:hunter2@host/db: {}",
		"http://admin:hunter2@host/db:",
		"type_field: http://admin:hunter2@db.example/db",
		"views: {v: {key: 'http://admin:hunter2@db..example/db'}}",
	} {
		m, err := model.Parse("m.yaml", []byte(text))
		if err == nil {
			_, err = m.Store.Resolve()
		}
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngives %v", text, err)
		}
	}
}
