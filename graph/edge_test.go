package graph

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/links"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/views"
)

var user = Node{Label: "User", Type: "user"}

func between(from, to, weight string) Edge {
	return Edge{Name: "E", From: user.At(from), To: user.At(to), Weight: weight}
}

func TestCheckFindsFaults(t *testing.T) {
	to := func(n Node) Edge { return Edge{Name: "E", From: user.At("a"), To: n.At("b")} }
	for want, declaration := range map[string]views.Declaration{
		"a node needs a label":        Node{Type: "user"},
		"properties but no documents": Node{Label: "Tag", Properties: []string{"name"}},
		`properties: path "a..b"`:     Node{Label: "User", Type: "user", Properties: []string{"a..b"}},
		`"Idea": invalid`:             to(Node{Label: "Idea", Type: "idea", Key: "slug."}),
		"an edge needs a name":        Edge{},
		"to: invalid declaration":     to(Node{}),
		"two different nodes":         to(Node{Label: "User", Type: "admin"}),
		"from: a path is empty":       between("", "b", ""),
		`weight: path "w."`:           between("a", "b", "w."),
		`path "_rev"`:                 between("a", "_rev", ""),
		"list of lists":               between("ties.*.0", "ties.*.1", ""),
		"only one level":              between("teams.lead", "teams.crew.id", "teams.crew.share"),
		"two values":                  between("cast.id", "cast.id", "cast.fee"),
		"not a field of the elements": between("ties.a", "ties.b", "ties.0.w"),
	} {
		if err := views.Check(declaration); !errors.Is(err, readside.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want ErrInvalid with %q", err, want)
		}
	}
}

func TestKeysAreWholeUnlessTheEndsArePaired(t *testing.T) {
	for _, c := range []struct {
		edge  Edge
		parts int
	}{
		{between("_id", "follows", ""), 1},
		{between("by", "idea", "stars"), 1},
		{between("_id", "follows.id", "follows.since"), 1},
		{between("pair.0", "pair.1", ""), 1},
		{between("legs.from", "legs.to", ""), 2},
	} {
		defs, err := c.edge.Definitions()
		if err != nil || len(defs[Out].Key) != c.parts || len(defs[In].Key) != c.parts {
			t.Errorf("%s to %s: got %+v, %v; want keys of %d parts", c.edge.From.Field, c.edge.To.Field, defs, err, c.parts)
		}
	}
}

// A projection has a document and no store, and must find the same links.
func TestLinksOfOneDocument(t *testing.T) {
	e := between("_id", "follows.id", "follows.since")
	doc := rawjson.Members([]byte(`{"_id":"a","follows":[{"id":"7","since":1},{"id":"b","since":2},{"id":7,"since":3}]}`))
	want := []Link{{"a", "7", 3}, {"a", "b", 2}}
	for _, d := range []Direction{Out, In} {
		r, err := viewAdjacency{&index.Set{}}.reader(e, d)
		if err != nil {
			t.Fatal(err)
		}
		entries, err := r.ix.AppendEntries(nil, "a", doc)
		if err != nil {
			t.Fatal(err)
		}
		var mentions []links.Mention
		for _, entry := range entries {
			mentions = r.layout.AppendMentions(mentions, entry.Key.AsText(), index.Row{Key: entry.Key, ID: "a", Values: entry.Values})
		}
		if got := links.Distinct(mentions); !slices.EqualFunc(got, want, func(m links.Mention, l Link) bool { return Link(m.Link) == l }) {
			t.Errorf("direction %d: got %v, want %v", d, got, want)
		}
	}
}
