package sketch_test

import (
	"bytes"
	"crypto/sha256"
	"encoding"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/sketch"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func second[T any](_ T, err error) error { return err }

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func numbers(from, to int) (items []string) {
	for i := from; i < to; i++ {
		items = append(items, strconv.Itoa(i))
	}
	return items
}

func TestBinaryForms(t *testing.T) {
	type form interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}
	bloom, distinct, counts := must(sketch.NewBloom(100, 0.01)), must(sketch.NewDistinct(0.3)), must(sketch.NewCounts(0.1, 0.1, 3))
	for i, item := range numbers(0, 500) {
		bloom.Add(item[:min(2, len(item))])
		distinct.Add(item)
		counts.Add(item, uint64(i))
	}
	signature := must(must(sketch.NewHyperplanes(3, 0.3, 0.1)).Sign([]float32{1, -2, 0.3}))
	for _, c := range []struct {
		full, zero form
		digest     string
	}{
		{bloom, new(sketch.Bloom), "0142649ecbc4"},
		{distinct, new(sketch.Distinct), "820164b7cbd9"},
		{counts, new(sketch.Counts), "25b708530887"},
		{&signature, new(sketch.Signature), "fc75ce08eb32"},
	} {
		data := must(c.full.MarshalBinary())
		if got := fmt.Sprintf("%.6x", sha256.Sum256(data)); got != c.digest {
			t.Errorf("%T has the digest %s, want %s: a change needs a new format number", c.full, got, c.digest)
		}
		is(t, second(c.zero.MarshalBinary()), readside.ErrInvalid)
		for n := range data {
			is(t, c.zero.UnmarshalBinary(data[:n]), readside.ErrInvalid)
		}
		is(t, c.zero.UnmarshalBinary(append(slices.Clone(data), 0)), readside.ErrInvalid)
		for _, at := range []int{2, 3} { // the kind and the format
			other := slices.Clone(data)
			other[at]++
			is(t, c.zero.UnmarshalBinary(other), readside.ErrInvalid)
		}
		if is(t, c.zero.UnmarshalBinary(data), nil); !bytes.Equal(must(c.zero.MarshalBinary()), data) {
			t.Errorf("%T changed on its way", c.full)
		}
	}
}

func TestMismatches(t *testing.T) {
	sign := func(maxError float64, vector ...float32) sketch.Signature {
		return must(must(sketch.NewHyperplanes(len(vector), maxError, 0.1)).Sign(vector))
	}
	for _, err := range []error{
		must(sketch.NewBloom(100, 0.01)).Merge(must(sketch.NewBloom(200, 0.01))),
		must(sketch.NewDistinct(0.01)).Merge(must(sketch.NewDistinct(0.1))),
		must(sketch.NewCounts(0.1, 0.1, 1)).Merge(must(sketch.NewCounts(0.1, 0.01, 1))),
		second(sign(0.3, 1, 2).Angle(sign(0.3, 1, 2, 3))),
		second(sign(0.3, 1, 2).Angle(sign(0.1, 1, 2))),
	} {
		is(t, err, sketch.ErrMismatch)
	}
}

func TestBadSettings(t *testing.T) {
	planes := must(sketch.NewHyperplanes(2, 0.3, 0.1))
	errs := []error{
		second(sketch.NewBloom(0, 0.1)), second(sketch.NewBloom(math.MaxInt, 0.1)), second(sketch.NewDistinct(0.006)),
		second(sketch.NewCounts(1e-12, 0.1, 1)), second(sketch.NewCounts(0.1, 0.1, -1)),
		second(sketch.NewHyperplanes(0, 0.1, 0.1)), second(sketch.NewHyperplanes(9, 1e-9, 0.1)),
		second(planes.Sign([]float32{1})), second(planes.Sign([]float32{0, 0})), second(planes.Sign([]float32{1, float32(math.NaN())})),
	}
	for _, x := range []float64{0, 1, -1, math.NaN()} {
		errs = append(errs, second(sketch.NewBloom(1, x)), second(sketch.NewDistinct(x)), second(sketch.NewCounts(0.1, x, 1)), second(sketch.NewHyperplanes(1, x, 0.1)))
	}
	for _, err := range errs {
		is(t, err, readside.ErrInvalid)
	}
	is(t, second(sketch.NewDistinct(0.0061)), nil)
}

func TestCountsDoNotWrap(t *testing.T) {
	counts := must(sketch.NewCounts(0.1, 0.1, 1))
	counts.Add("a", math.MaxUint64)
	counts.Add("a", 2)
	if is(t, counts.Merge(counts), nil); counts.Count("a") != math.MaxUint64 {
		t.Error(counts.Top())
	}
}
