package filter_test

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/filter"
)

func TestManyValuesTakeMemoryInProportion(t *testing.T) {
	values := make([]string, 20_000)
	for i := range values {
		values[i] = "user:" + strconv.Itoa(i)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f, err := filter.Compile(filter.Spec{Where: readside.Where{readside.Is("friend", values...)}})
	runtime.ReadMemStats(&after)
	if err != nil {
		t.Fatal(err)
	}
	if got := len(f.Tests[0].Operands); got != len(values) {
		t.Errorf("got %d operands, want %d", got, len(values))
	}
	if each := (after.TotalAlloc - before.TotalAlloc) / uint64(len(values)); each > 5000 {
		t.Errorf("each value took %d bytes", each)
	}
}
