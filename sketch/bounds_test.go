package sketch_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/readside/readside/internal/redistest"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/sketch"
)

const million = 1_000_000

// Each test fills two sketches and merges them, so the bounds hold for merges too.

func TestBloomBound(t *testing.T) {
	const rate = 0.01
	halves := []*sketch.Bloom{must(sketch.NewBloom(million, rate)), must(sketch.NewBloom(million, rate))}
	for i := range million {
		halves[i%2].Add(strconv.Itoa(i))
	}
	is(t, halves[0].Merge(halves[1]), nil)
	wrong := 0.0
	for i := range million {
		if !halves[0].MayContain(strconv.Itoa(i)) {
			t.Fatalf("%d is forgotten", i)
		}
		if halves[0].MayContain(strconv.Itoa(million + i)) {
			wrong++
		}
	}
	within(t, "false positives", wrong/million, rate)
}

func TestDistinctBound(t *testing.T) {
	const maxError = 0.02
	halves := []*sketch.Distinct{must(sketch.NewDistinct(maxError)), must(sketch.NewDistinct(maxError))}
	worst := 0.0
	for i := 1; i <= million; i++ {
		halves[i%2].Add(strconv.Itoa(i))
		if i%20_000 == 0 {
			is(t, halves[0].Merge(halves[1]), nil)
			worst = max(worst, math.Abs(float64(halves[0].Count())/float64(i)-1))
		}
	}
	within(t, "worst relative error", worst, maxError)
}

func TestCounterBound(t *testing.T) {
	ctx, counter := t.Context(), open(t, redistest.Start(t).URL, "").Counter("c")
	is(t, counter.Create(ctx), nil)
	is(t, counter.Add(ctx, numbers(0, million)...), nil)
	within(t, "relative error", math.Abs(float64(must(counter.Count(ctx)))/million-1), 0.025)
}

func TestCountsBound(t *testing.T) {
	const maxError, risk, top = 0.001, 0.01, 50
	halves := []*sketch.Counts{must(sketch.NewCounts(maxError, risk, top)), must(sketch.NewCounts(maxError, risk, top))}
	zipf, exact := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, million), map[string]uint64{}
	for i := range million {
		item := strconv.FormatUint(zipf.Uint64(), 10)
		exact[item]++
		halves[i%2].Add(item, 1)
	}
	counts := halves[0]
	is(t, counts.Merge(halves[1]), nil)
	var beyond, worst float64
	for item, n := range exact {
		estimate := counts.Count(item)
		if estimate < n {
			t.Fatalf("%s came %d times, not %d", item, n, estimate)
		}
		excess := float64(estimate-n) / million
		if worst = max(worst, excess); excess > maxError {
			beyond++
		}
	}
	t.Logf("worst excess: %.5f of the total", worst)
	within(t, "share beyond the error", beyond/float64(len(exact)), risk)
	got := counts.Top()
	if len(got) != top || counts.Total() != million {
		t.Fatalf("%d in the top, of %d", len(got), counts.Total())
	}
	for i, c := range got[:10] {
		if c.Item != strconv.Itoa(i) {
			t.Errorf("place %d has %v", i, c)
		}
	}
}

// A million vectors take too long under the race detector to sign on every run.
func TestHyperplanesBound(t *testing.T) {
	const maxError, risk, dimensions = 0.25, 0.05, 16
	vectors := 4000
	if testenv.IsLarge() {
		vectors = million
	}
	planes, random := must(sketch.NewHyperplanes(dimensions, maxError, risk)), rand.New(rand.NewPCG(1, 2))
	var beyond, near, met float64
	for range vectors / 2 {
		a, b, lean := make([]float32, dimensions), make([]float32, dimensions), 3*random.NormFloat64()
		var ab, aa, bb float64
		for i := range a {
			x := random.NormFloat64()
			y := lean*x + random.NormFloat64()
			a[i], b[i], ab, aa, bb = float32(x), float32(y), ab+x*y, aa+x*x, bb+y*y
		}
		angle, sa, sb := math.Acos(ab/math.Sqrt(aa*bb)), must(planes.Sign(a)), must(planes.Sign(b))
		if math.Abs(must(sa.Angle(sb))-angle) > maxError {
			beyond++
		}
		if angle < 0.3 {
			near++
			for i, key := range sa.Buckets() {
				if key == sb.Buckets()[i] {
					met++
					break
				}
			}
		}
	}
	within(t, "share beyond the error", beyond/float64(vectors/2), risk)
	within(t, "near pairs with no bucket in common", 1-met/near, 0.05)
}

func within(t *testing.T, what string, got, bound float64) {
	t.Helper()
	if t.Logf("%s: %.5f, bound %v", what, got, bound); got > bound || math.IsNaN(got) {
		t.Fail()
	}
}
