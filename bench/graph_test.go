package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/readside/readside/embedded"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/graphtest"
	"github.com/readside/readside/views"
)

var embeddedGraph = graphtest.Views(func(tb testing.TB) views.Store {
	db, err := embedded.Open(tb.TempDir(), nil)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { db.Close() })
	return db
})

// BenchmarkGraphMemory reports the peak resident memory of the whole process, the
// embedded store included, during each query on 5 million signed edges among a
// million nodes: first just after the import, and then with the store's caches full.
// It fails above 1 GB.
func BenchmarkGraphMemory(b *testing.B) {
	const tiesEach = 5
	nodes := size(1_000_000, 1000)
	person := graph.Node{Label: "Person"}
	// Each node has ties to nodes just after it, which close many triangles, and one
	// in fifty to a distant node. On the other edge all are distant, and so nearly
	// all are local bridges: the largest answer that there can be.
	clustered := graph.Edge{Name: "NEAR", Type: "person", From: person.At("_id"), To: person.At("near.id"), Weight: "near.sign"}
	scattered := graph.Edge{Name: "FAR", Type: "person", From: person.At("_id"), To: person.At("far")}
	store := embeddedGraph(b, clustered, scattered)

	random := rand.New(rand.NewPCG(1, 1))
	name := func(node int) string { return fmt.Sprintf(`"person:%07d"`, node%nodes) }
	var docs []string
	for node := range nodes {
		var near, far []string
		for i := range tiesEach {
			// Offsets differ, and are under half way round, so no pair comes twice.
			band := (nodes/2 - 2*tiesEach) / tiesEach
			distant, other := node+2*tiesEach+i*band+random.IntN(band), node+1+i
			if random.IntN(50) == 0 {
				other = distant
			}
			near = append(near, fmt.Sprintf(`{"id":%s,"sign":%d}`, name(other), 1-2*(random.IntN(5)/4)))
			far = append(far, name(distant))
		}
		docs = append(docs, fmt.Sprintf(`{"_id":%s,"type":"person","near":[%s],"far":[%s]}`, name(node), strings.Join(near, ","), strings.Join(far, ",")))
		if len(docs) == 5000 || node == nodes-1 {
			store.Put(b, docs...)
			docs = docs[:0]
		}
	}

	ctx, g := b.Context(), store.Graph
	type query struct {
		name string
		run  func() (results int64, err error)
	}
	queries := []query{
		{"triangles", func() (int64, error) {
			counts, err := graph.Triangles(ctx, g, clustered, nil)
			return counts.Triangles, err
		}},
		{"balance", func() (int64, error) {
			report, err := graph.Balance(ctx, g, clustered, &graph.BalanceOptions{Predict: true})
			return report.Balanced + report.Unbalanced, err
		}},
		{"bridges", func() (int64, error) {
			list, err := graph.Bridges(ctx, g, clustered, nil)
			return int64(list.Total), err
		}},
		{"scattered/triangles", func() (int64, error) {
			counts, err := graph.Triangles(ctx, g, scattered, nil)
			if err == nil && counts.Edges != int64(tiesEach*nodes) {
				err = fmt.Errorf("the graph has %d edges", counts.Edges)
			}
			return counts.Triangles, err
		}},
		{"scattered/bridges-without-spans", func() (int64, error) {
			list, err := graph.Bridges(ctx, g, scattered, &graph.BridgeOptions{SkipSpans: true})
			return int64(list.Total), err
		}},
	}
	fillCaches := query{"lookups", func() (found int64, err error) {
		for node := 0; node < nodes && err == nil; node += 20 {
			var cluster graph.Cluster
			cluster, err = graph.ClusteringOf(ctx, g, clustered, strings.Trim(name(node), `"`))
			found += cluster.Triangles
		}
		return found, err
	}}
	measure := func(state string, queries ...query) {
		for _, q := range queries {
			b.Run(state+"/"+q.name, func(b *testing.B) {
				var results int64
				peak := peakResidentMB(b, func() {
					for b.Loop() {
						var err error
						results, err = q.run()
						check(b, err)
					}
				})
				b.ReportMetric(float64(results), "found")
				b.ReportMetric(peak, "peak-MB")
				if peak > 1000 {
					b.Errorf("the process took %.0f MB, which is over 1 GB", peak)
				}
			})
		}
	}
	measure("empty", queries...)
	measure("full", append([]query{fillCaches}, queries...)...)
}

// peakResidentMB returns the most memory that the process holds during work.
func peakResidentMB(b *testing.B, work func()) float64 {
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		b.Skip("only Linux can reset the peak:", err)
	}
	work()
	status, err := os.ReadFile("/proc/self/status")
	check(b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	check(b, err)
	return kib * 1024 / 1e6
}
