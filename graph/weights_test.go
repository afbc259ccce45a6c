package graph_test

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"

	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/graphtest"
)

func TestDecimalWeightsAddUpExactly(t *testing.T) {
	ctx, g := t.Context(), ties(t,
		"a gone 0.1", "gone a 0.2", "a gone -0.3", // over 0 in floating point
		"a lost -0.1", "a lost -0.2", "a lost 0.3", // under 0
		"a b 0.7", "a b 0.1", // under 0.8
		"a c 0.8",
		"c tiny 1e-9", "c tiny 1e-9",
		"c vast 1e15", "c vast 1",
	)
	counts, err := graph.Triangles(ctx, g, knows, nil)
	if want := (graph.Counts{Nodes: 5, Edges: 4}); err != nil || counts != want {
		t.Errorf("got %+v, %v; want %+v", counts, err, want)
	}
	report, err := graph.Balance(ctx, g, knows, nil)
	if want := "[[a b c tiny vast] []]"; err != nil || fmt.Sprint(report.Camps) != want {
		t.Errorf("got the camps %v, %v; want %s", report.Camps, err, want)
	}
	broken, err := graph.Violations(ctx, g, knows, 0.8, nil)
	if want := "[{{Topic a} 1 b c} {{Topic c} 1 a vast}]"; err != nil || fmt.Sprint(broken.Items) != want {
		t.Errorf("got the violations %v, %v; want %s", broken.Items, err, want)
	}
	sub, err := graph.Neighbourhood(ctx, g, knows, "c", nil)
	if want := "[{0 1 0.8} {0 2 2e-09} {0 3 1.000000000000001e+15}]"; err != nil || fmt.Sprint(sub.Ties) != want {
		t.Errorf("got the ties %v, %v; want %s", sub.Ties, err, want)
	}
}

// complete links each of n nodes to each of n others, so that all are local bridges.
func complete(n int) []graph.Link {
	links := make([]graph.Link, n*n)
	for i := range links {
		links[i] = graph.Link{From: strconv.Itoa(i / n), To: strconv.Itoa(i % n), Weight: 1}
	}
	return links
}

// Weights are stored from the first that is not 1, in each block of 65,536 links.
func TestALateWeightKeepsItsLink(t *testing.T) {
	links := complete(260)
	links[65_000].Weight, links[67_000].Weight = 0.5, -1
	links = append(links, graph.Link{From: links[65_000].From, To: links[65_000].To, Weight: -0.5})
	counts, err := graph.Triangles(t.Context(), graphtest.InMemory(links), picks, nil)
	if want := (graph.Counts{Nodes: 520, Edges: 260*260 - 2}); err != nil || counts != want {
		t.Errorf("got %+v, %v; want %+v", counts, err, want)
	}
}

func TestBridgesNeedLittleMoreThanTheirList(t *testing.T) {
	const n = 512
	g := graphtest.InMemory(complete(n))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	list, err := graph.Bridges(t.Context(), g, picks, &graph.BridgeOptions{SkipSpans: true})
	runtime.ReadMemStats(&after)
	if err != nil || len(list.Items) != n*n || list.Items[n*n-1] != (graph.Bridge{A: "99", B: "99"}) {
		t.Fatalf("got %d bridges, %v; want %d in the order of their keys", len(list.Items), err, n*n)
	}
	// The list takes 40, and the graph 22 and what its first block took to grow.
	if got := (after.TotalAlloc - before.TotalAlloc) / (n * n); got > 85 {
		t.Errorf("got %d bytes allocated for each bridge, want at most 85", got)
	} else {
		t.Logf("%d bytes for each bridge", got)
	}
}
