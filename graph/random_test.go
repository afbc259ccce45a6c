package graph_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"

	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/graphtest"
)

var picks = graph.Edge{Name: "PICKS", From: graph.Node{Label: "Picker"}.At("from"), To: Topic.At("to"), Weight: "w"}

// randomLinks has loops and duplicates. If split, its signs follow two camps.
func randomLinks(random *rand.Rand, nodes, n int, split bool, weight func() float64) []graph.Link {
	links := make([]graph.Link, n)
	for i := range links {
		from, to, w := random.IntN(nodes), random.IntN(nodes), weight()
		if split {
			w = float64(1 - 2*((from+to)%2))
		}
		links[i] = graph.Link{From: strconv.Itoa(from), To: strconv.Itoa(to), Weight: w}
	}
	return links
}

// The conformance suite has few graphs. These range from forests to dense ones.
func TestManyShapesAgreeWithTheOracle(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		nodes := 1 + random.IntN(16)
		least := -2
		if seed%4 == 1 { // Where no weight can cancel another, some queries do without them.
			least = 1
		}
		links := randomLinks(random, nodes, random.IntN(nodes*(2+random.IntN(5))), seed%4 == 0, func() float64 {
			return float64(least+random.IntN(8)) / 2
		})
		e := []graph.Edge{knows, knows, picks}[seed%3]
		if graphtest.CheckLinks(t, graphtest.InMemory(links), e, links, random, seen); t.Failed() {
			t.Fatalf("seed %d: %v", seed, links)
		}
	}
	for kind, n := range seen {
		if n < 100 {
			t.Errorf("only %d %s were compared", n, kind)
		}
	}
}

// Weights that do not add up exactly would show any sum whose order is not fixed.
func TestTheOrderOfLinksChangesNoBit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	links := randomLinks(random, 40, 600, false, func() float64 { return random.Float64() - 0.2 })
	for name, query := range queries {
		var want any
		for round := range 4 {
			random.Shuffle(len(links), func(i, j int) { links[i], links[j] = links[j], links[i] })
			got, err := query(t.Context(), graphtest.InMemory(links), "7")
			if err != nil {
				t.Fatal(err)
			}
			if round > 0 && !reflect.DeepEqual(got, want) {
				t.Errorf("%s:\n got %+v\nthen %+v", name, want, got)
			}
			want = got
		}
	}
}

func TestExtremeWeightsKeepTheRanking(t *testing.T) {
	ranking := func(scale float64) string {
		random := rand.New(rand.NewPCG(1, 3))
		links := randomLinks(random, 20, 100, false, func() float64 { return (1 + random.Float64()) * scale })
		var text string
		for _, opts := range []*graph.RecommendOptions{nil, {Via: &knows}} {
			found, err := graph.Recommend(t.Context(), graphtest.InMemory(links), knows, "3", opts)
			if err != nil || found.Popular || len(found.Items) == 0 {
				t.Fatalf("at %g: got %+v, %v", scale, found, err)
			}
			for _, item := range found.Items {
				text += fmt.Sprintf("%s %.6g %v\n", item.Key, item.Score/scale, item.Because)
			}
		}
		return text
	}
	for _, scale := range []float64{1e289, 1e-280} {
		if got, want := ranking(scale), ranking(1); got != want {
			t.Errorf("at %g:\n%swant\n%s", scale, got, want)
		}
	}
}
