package graphtest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"strings"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/graph"
)

var (
	user = graph.Node{Label: "User", Type: "user"}
	film = graph.Node{Label: "Film", Type: "film", Key: "code"}
	tag  = graph.Node{Label: "Tag"}
)

func link(from, to string, weight float64) graph.Link {
	return graph.Link{From: from, To: to, Weight: weight}
}

// linkCases say which links documents have. Each document is given by its members.
var linkCases = []struct {
	name             string
	from, to, weight string
	where            readside.Where
	docs             []string
	want             []graph.Link
}{{
	name: "one_for_each_element", from: "_id", to: "to",
	docs: []string{`"_id":"a","to":["b",["c"],"b","a"]`, `"_id":"b","to":"a"`},
	want: []graph.Link{link("a", "a", 1), link("a", "b", 1), link("a", "c", 1), link("b", "a", 1)},
}, {
	name: "no_key_no_link", from: "from", to: "to",
	docs: []string{`"from":"a"`, `"to":"a"`, `"from":"a","to":[null,{"id":"b"},[]]`, `"from":{},"to":"b"`, `"from":null,"to":"b"`},
}, {
	name: "awkward_keys", from: "from", to: "to",
	docs: []string{`"from":"","to":[0,false,""]`, `"from":"é\u0000\"","to":1.50`, `"from":9007199254740993,"to":9007199254740995`, `"from":"\ufffd","to":"x"`},
	want: []graph.Link{
		link("", "0", 1), link("", "false", 1), link("", "", 1), link("é\x00\"", "1.5", 1),
		link("9007199254740993", "9007199254740995", 1), link("\ufffd", "x", 1),
	},
}, {
	name: "one_for_each_document", from: "from", to: "to", weight: "w",
	docs: []string{`"from":"a","to":"b","w":2`, `"from":"a","to":"b","w":2`, `"from":"b","to":"a","w":-0.5`, `"from":"b","to":"c","w":0`},
	want: []graph.Link{link("a", "b", 2), link("a", "b", 2), link("b", "a", -0.5), link("b", "c", 0)},
}, {
	name: "weight_not_a_number", from: "from", to: "to", weight: "w",
	docs: []string{`"from":"a","to":"b"`, `"from":"a","to":"c","w":"7"`, `"from":"a","to":"d","w":[7]`, `"from":"a","to":"e","w":null`, `"from":"a","to":"f","w":1e300`},
	want: []graph.Link{link("a", "b", 1), link("a", "c", 1), link("a", "d", 1), link("a", "e", 1), link("a", "f", 1)},
}, {
	name: "keys_join_by_text", from: "from", to: "to",
	docs: []string{`"from":[7,"7"],"to":[356,"356",356.0,"0356"]`, `"from":"7","to":true`, `"from":7,"to":"true"`},
	want: []graph.Link{link("7", "356", 1), link("7", "0356", 1), link("7", "true", 1), link("7", "true", 1)},
}, {
	name: "weight_paired_with_to", from: "from", to: "to.id", weight: "to.w",
	docs: []string{
		`"from":"a","to":[{"id":"b"},{"w":9},{"id":"c","w":3},{"id":"c","w":4},{"id":["d","e"],"w":5},"f",{"id":"g","w":[6]}]`,
		`"from":"b","to":{"id":"a","w":6}`,
		`"from":"c","to":[{"id":"1","w":7},{"id":1,"w":8}]`,
	},
	want: []graph.Link{link("a", "b", 1), link("a", "c", 3), link("a", "d", 5), link("a", "e", 5), link("a", "g", 1), link("b", "a", 6), link("c", "1", 8)},
}, {
	name: "weight_paired_with_from", from: "fans.id", to: "_id", weight: "fans.w",
	docs: []string{`"_id":"star","fans":[{"id":"a","w":2},{"id":"b","w":3},{"id":"a","w":4}]`},
	want: []graph.Link{link("a", "star", 2), link("b", "star", 3)},
}, {
	name: "ends_paired", from: "legs.from", to: "legs.to", weight: "legs.w",
	docs: []string{
		`"legs":[{"from":"a","to":"b","w":2},{"from":"c","to":"d"},{"from":"a","to":"e","w":3},{"from":"f"}]`,
		`"legs":[{"from":"1","to":2,"w":4},{"from":1,"to":"2","w":5},{"from":"1","to":"2","w":6}]`,
	},
	want: []graph.Link{link("a", "b", 2), link("c", "d", 1), link("a", "e", 3), link("1", "2", 5)},
}, {
	name: "ends_paired_under_one_weight", from: "legs.*.from", to: "legs.*.to", weight: "w",
	docs: []string{`"w":2,"legs":{"x":{"from":"a","to":"b"},"y":{"from":"c","to":"d"}}`},
	want: []graph.Link{link("a", "b", 2), link("c", "d", 2)},
}, {
	name: "ends_by_position", from: "ties.pair.0", to: "ties.pair.1",
	docs: []string{`"ties":[{"pair":["a","b"]},{"pair":["c","d"]}]`},
	want: []graph.Link{link("a", "b", 1), link("c", "d", 1)},
}, {
	name: "one_field_at_both_ends", from: "cast.id", to: "cast.id",
	docs: []string{`"cast":[{"id":"a"},{"id":"b"}]`},
	want: []graph.Link{link("a", "a", 1), link("a", "b", 1), link("b", "a", 1), link("b", "b", 1)},
}, {
	name: "selected", from: "from", to: "to", where: readside.Where{readside.AtLeast("stars", 4)},
	docs: []string{`"from":"a","to":"b","stars":4`, `"from":"a","to":"c","stars":3`},
	want: []graph.Link{link("a", "b", 1)},
}}

func testLinks(t *testing.T, open Open) {
	var edges []graph.Edge
	var docs []string
	for _, c := range linkCases {
		edges = append(edges, graph.Edge{
			Name: strings.ToUpper(c.name), Type: c.name, Where: c.where,
			From: tag.At(c.from), To: tag.At(c.to), Weight: c.weight,
		})
		for _, members := range c.docs {
			docs = append(docs, fmt.Sprintf(`{"type":%q,%s}`, c.name, members))
		}
	}
	b := open(t, edges...)
	b.Put(t, docs...)
	for i, c := range linkCases {
		t.Run(c.name, func(t *testing.T) { b.checkLinks(t, edges[i], c.want) })
	}
}

func testDocuments(t *testing.T, open Open) {
	likes := graph.Edge{Name: "LIKES", Type: "user", From: user.At("_id"), To: film.At("likes")}
	tagged := graph.Edge{Name: "TAGGED", Type: "film", From: film.At("code"), To: tag.At("tags")}
	b := open(t, likes, tagged)
	check := func(n graph.Node, want map[string]string) {
		t.Helper()
		got, err := b.Graph.DocumentIDs(t.Context(), n, []string{"ann", "7", "8", "7", "lost", "f1", "noir", "\xff"})
		if must(t, err); !maps.Equal(got, want) {
			t.Errorf("documents of %s: got %v, want %v", n.Label, got, want)
		}
	}
	b.Put(t,
		`{"_id":"ann","type":"user","likes":[7,"lost"]}`,
		`{"_id":"f1","type":"film","code":"7","tags":["noir"]}`,
		`{"_id":"f2","type":"film","code":[7,8],"tags":["noir"]}`,
		`{"_id":"f3","type":"film","code":9}`,
	)
	check(user, map[string]string{"ann": "ann"})
	check(film, map[string]string{"7": "f1", "8": "f2"})
	check(tag, nil)

	b.delete(t, "f1")
	check(film, map[string]string{"7": "f2", "8": "f2"})
	b.checkLinks(t, tagged, []graph.Link{link("7", "noir", 1), link("8", "noir", 1)})

	// A deleted document takes its own links, and leaves those that name its node.
	b.delete(t, "f2")
	check(film, nil)
	b.checkLinks(t, tagged, nil)
	b.checkLinks(t, likes, []graph.Link{link("ann", "7", 1), link("ann", "lost", 1)})
}

func testStreams(t *testing.T, open Open) {
	e := graph.Edge{Name: "NEAR", Type: "near", From: tag.At("from"), To: tag.At("to")}
	b := open(t, e)
	b.Put(t, `{"type":"near","from":1,"to":[2,3]}`, `{"type":"near","from":["1","a"],"to":[2,3]}`)
	const links = 6
	streams := func(ctx context.Context) map[string]iter.Seq2[graph.Link, error] {
		return map[string]iter.Seq2[graph.Link, error]{
			"all": b.Graph.AllLinks(ctx, e),
			"out": b.Graph.Links(ctx, e, graph.Out, []string{"1", "a"}),
			"in":  b.Graph.Links(ctx, e, graph.In, []string{"2", "3"}),
		}
	}

	for stop := 1; stop <= links; stop++ {
		for name, stream := range streams(t.Context()) {
			seen := 0
			stream(func(_ graph.Link, err error) bool {
				must(t, err)
				seen++
				return seen < stop
			})
			if seen != stop {
				t.Errorf("%s: told to stop after %d links, it yielded %d", name, stop, seen)
			}
		}
	}

	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, stream := range streams(canceled) {
		var errs []error
		for _, err := range stream {
			errs = append(errs, err)
		}
		if len(errs) != 1 || !errors.Is(errs[0], context.Canceled) {
			t.Errorf("%s: once canceled it yielded %v, want only that error", name, errs)
		}
	}
}
