package graphtest

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/testenv"
)

// Friends is the edge that [LoadEdgeList] fills.
var Friends = graph.Edge{Name: "FRIENDS", Type: "friendship", From: tag.At("source"), To: tag.At("target")}

// LoadEdgeList opens a back end with a document for each row of a data set of
// numbered sources and targets, such as "karate/edges.csv". It returns the links too.
func LoadEdgeList(tb testing.TB, open Open, name string) (Backend, []graph.Link) {
	tb.Helper()
	file, err := os.Open(testenv.Data(tb, name))
	must(tb, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	must(tb, err)

	var docs []string
	var links []graph.Link
	for i, row := range rows[1:] {
		docs = append(docs, fmt.Sprintf(`{"_id":"%06d","type":"friendship","source":%s,"target":%s}`, i, row[0], row[1]))
		links = append(links, link(row[0], row[1], 1))
	}
	b := open(tb, Friends)
	b.Put(tb, docs...)
	return b, links
}

func testKarate(t *testing.T, open Open) {
	b, links := LoadEdgeList(t, open, "karate/edges.csv")
	b.checkCounts(t, Friends, false, graph.Counts{Nodes: 34, Edges: 78, Triangles: 45})
	o := newOracle(Friends, links, nil)
	for _, score := range scores {
		for _, member := range []string{"1", "12", "34", "no member"} {
			b.checkSuggest(t, o, member, graph.SuggestOptions{Score: score})
		}
	}
}

func testCountries(t *testing.T, open Open) {
	data, err := os.ReadFile(testenv.Data(t, "countries/countries.json"))
	must(t, err)
	var countries []json.RawMessage
	must(t, json.Unmarshal(data, &countries))
	docs := make([]string, len(countries))
	for i, members := range countries {
		docs[i] = `{"type":"country",` + string(members[1:])
	}

	country := graph.Node{Label: "Country", Type: "country", Key: "cca3"}
	borders := graph.Edge{Name: "BORDERS", Type: "country", From: country.At("cca3"), To: country.At("borders")}
	b := open(t, borders)
	b.Put(t, docs...)

	counts, err := graph.Triangles(t.Context(), b.Graph, borders, nil)
	if must(t, err); counts.Edges != 325 || counts.Triangles != 173 {
		t.Errorf("got %+v, want 325 edges and 173 triangles", counts)
	}
	// One border is listed from one side only, and is in no triangle.
	b.checkCounts(t, borders, true, graph.Counts{Nodes: counts.Nodes, Edges: 649, Triangles: 2 * 173})
}
