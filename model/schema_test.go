package model_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"github.com/readside/readside/graph"
	"github.com/readside/readside/model"
	"github.com/readside/readside/search/schema"
	"github.com/readside/readside/views"
)

// validator checks YAML against the schema, as an editor does.
func validator(t *testing.T) func(text string) error {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(model.JSONSchema()))
	must(err)
	compiler := jsonschema.NewCompiler()
	must(compiler.AddResource("readside.schema.json", doc))
	compiled, err := compiler.Compile("readside.schema.json")
	must(err)
	return func(text string) error {
		var value any
		must(yaml.Unmarshal([]byte(text), &value))
		data, err := json.Marshal(value)
		must(err)
		must(json.Unmarshal(data, &value))
		return compiled.Validate(value)
	}
}

func TestSchemaAcceptsModels(t *testing.T) {
	models := map[string]string{
		"empty":          "",
		"empty sections": "views:\ngraph: {nodes: {Tag: }}\nreferences: {idea: {author: }}",
		"anchors":        "x-ideas: &ideas {type: idea}\nviews: {v: {<<: *ideas, key: author}}",
		"names as text":  `views: {v: {type: [2024, no], key: [1, 'a\.b', a.*.0], fold: yes}}`,
		"tests":          "views: {v: {key: k, where: {a: null, b: [1, x], c: {ne: null, nin: [1], gt: x, lte: 2, exists: true}}}}",
	}
	for _, pattern := range []string{"testdata/*.yaml", "../examples/*/*.yaml", "../*.md", "../docs/*.md", "../examples/*.md"} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if filepath.Ext(file) == ".yaml" {
				models[file] = string(text)
			}
			for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
				if !strings.Contains(block[1], "scrape_configs:") { // Prometheus's
					models[file+":\n"+block[1]] = block[1]
				}
			}
		}
	}
	if len(models) < 8 {
		t.Fatalf("found only %d models", len(models))
	}
	validate := validator(t)
	for name, text := range models {
		if _, err := model.Parse("m.yaml", []byte(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if err := validate(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSchemaRefusesWhatParseDoes(t *testing.T) {
	validate := validator(t)
	for _, text := range []string{
		"[store]", "stor: x", "store: [a]", "store: ''", "views: [a]",
		"views: {v: }", "views: {v: {type: a}}", "views: {v: {kye: a}}", "views: {v: {key: a..b}}", `views: {v: {key: 'a\'}}`,
		"views: {v: {key: {a: b}}}", "views: {v: {key: a, fold: maybe}}", "views: {v: {key: a, type: []}}",
		"views: {v: {design: d, type: a}}",
		"views: {v: {key: a, where: {a: {like: b}}}}", "views: {v: {key: a, where: {a: {}}}}", "views: {v: {key: a, where: {a: []}}}",
		"views: {v: {key: a, where: {a: {gt: [1]}}}}", "views: {v: {key: a, where: {a: [1, null]}}}",
		"references: {a: {b: c}}",
		"ladders: {l: {type: a}}", "views: {v: {key: a}}\nladders: {l: {score: a, tally: v}}",
		"views: {v: {key: a}}\nladders: {l: {tally: v, by: median}}", "views: {v: {key: a}}\nladders: {l: {tally: v, min_count: -1}}",
		"derived: {a: {b: {at: c}}}", "views: {v: {key: a}}\nderived: {a: {b: {count: v, first_of: c}}}",
		"graph: {vertices: {}}", "graph: {nodes: {N: {}}, edges: {E: {from: {node: N, field: a}}}}",
		"graph: {nodes: {N: {}}, edges: {E: {from: {node: N}, to: {node: N, field: a}}}}",
		"search: {s: {type: a}}", "search: {cache: {text: a}}", "search: {s: {points: {p: {lat: a}}}}",
	} {
		if _, err := model.Parse("m.yaml", []byte(text)); err == nil {
			t.Errorf("Parse accepts %q", text)
		}
		if validate(text) == nil {
			t.Errorf("the schema accepts %q", text)
		}
	}
}

// The parser lists the names that it knows when it meets another. The structs have
// the same, apart from those that the file gives by its layout.
func TestSchemaIsInStep(t *testing.T) {
	objects := []struct {
		definition, file string
		declaration      any
		byLayout         []string
	}{
		{"", "?", model.Model{}, []string{"nodes", "edges", "graph"}},
		{"graph", "graph: ?", nil, nil},
		{"view", "views: {v: ?}", views.View{}, []string{"name"}},
		{"tests", "views: {v: {where: {a: ?}}}", nil, nil},
		{"reference", "references: {a: {b: ?}}", views.Reference{}, []string{"in", "field", "within"}},
		{"ladder", "ladders: {l: ?}", views.Ladder{}, []string{"name"}},
		{"derived", "derived: {a: {b: ?}}", views.Derived{}, []string{"in", "name", "func"}},
		{"node", "graph: {nodes: {N: ?}}", graph.Node{}, []string{"label"}},
		{"edge", "graph: {edges: {E: ?}}", graph.Edge{}, []string{"name"}},
		{"end", "graph: {edges: {E: {from: ?, to: }}}", graph.End{}, nil},
		{"index", "search: {s: ?}", schema.Index{}, []string{"name"}},
		{"point", "search: {s: {points: {p: ?}}}", schema.Point{}, []string{"name", "field"}},
	}
	whole := gjson.Parse(model.JSONSchema())
	if got := strings.Count(whole.Raw, `"additionalProperties": false`); got != len(objects) {
		t.Errorf("the schema has %d objects with fixed names, and this test %d", got, len(objects))
	}
	for _, o := range objects {
		path := map[string]string{"": "properties", "graph": "properties.graph.properties"}[o.definition]
		if path == "" {
			path = "definitions." + o.definition + ".properties"
		}
		properties := whole.Get(path).Map()
		for name, property := range properties {
			if ref := property.Get(`\$ref`).Str; ref != "" {
				property = whole.Get("definitions." + filepath.Base(ref))
			}
			if !strings.HasSuffix(property.Get("description").Str, ".") {
				t.Errorf("%s.%s has no description", path, name)
			}
		}
		inSchema := slices.Sorted(maps.Keys(properties))

		_, err := model.Parse("m.yaml", []byte(strings.Replace(o.file, "?", "{zzzzzz: 1}", 1)))
		if err == nil {
			t.Fatalf("%s: an unknown field is accepted", o.file)
		}
		known := regexp.MustCompile(`the \w+s are ([\w, ]+)`).FindStringSubmatch(err.Error())
		if known == nil || !slices.Equal(inSchema, slices.Sorted(strings.SplitSeq(known[1], ", "))) {
			t.Errorf("%s are %q, but the parser says: %v", path, inSchema, err)
		}
		if o.declaration != nil {
			var inStruct []string
			for _, f := range reflect.VisibleFields(reflect.TypeOf(o.declaration)) {
				if f.IsExported() && !f.Anonymous {
					inStruct = append(inStruct, f.Name)
				}
			}
			if got, want := comparableNames(inSchema, o.byLayout), comparableNames(inStruct, o.byLayout); !slices.Equal(got, want) {
				t.Errorf("%s are %q, but %T has %q", path, got, o.declaration, want)
			}
		}
	}
}

// comparableNames spells IDPrefix and id_prefix alike.
func comparableNames(names, without []string) (list []string) {
	for _, name := range names {
		if name = strings.ReplaceAll(strings.ToLower(name), "_", ""); !slices.Contains(without, name) {
			list = append(list, name)
		}
	}
	slices.Sort(list)
	return list
}
