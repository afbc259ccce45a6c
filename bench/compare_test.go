package bench

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// A side does one round of work and returns its rate a second.
type side func() float64

// compare alternates the two sides, so that both meet the same machine, and
// reports their median rates, the ratio of those, and the range of the rounds'
// own ratios.
func compare(b *testing.B, rounds int, baseline, readside side) {
	var base, ours, ratios []float64
	for round := range size(rounds, 1) {
		var x, y float64
		if round%2 == 0 {
			x, y = baseline(), readside()
		} else {
			y, x = readside(), baseline()
		}
		base, ours, ratios = append(base, x), append(ours, y), append(ratios, y/x)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(base), "baseline/s")
	b.ReportMetric(median(ours), "readside/s")
	b.ReportMetric(median(ours)/median(base), "ratio")
	b.ReportMetric(slices.Min(ratios), "ratio-low")
	b.ReportMetric(slices.Max(ratios), "ratio-top")
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// size returns full, or under -short a size that only shows that the code runs.
func size[T any](full, short T) T {
	if testing.Short() {
		return short
	}
	return full
}

// callers returns a side in which n goroutines repeat op for a fixed time.
func callers(b *testing.B, n int, op func() error) side {
	return func() float64 {
		var done atomic.Int64
		var group errgroup.Group
		start, length := time.Now(), size(2*time.Second, 50*time.Millisecond)
		for range n {
			group.Go(func() error {
				for more := true; more; more = time.Since(start) < length {
					if err := op(); err != nil {
						return err
					}
					done.Add(1)
				}
				return nil
			})
		}
		check(b, group.Wait())
		return float64(done.Load()) / time.Since(start).Seconds()
	}
}

// rate times work that handles n items.
func rate(n int, work func()) float64 {
	start := time.Now()
	work()
	return float64(n) / time.Since(start).Seconds()
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
