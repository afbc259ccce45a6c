package table_test

import (
	"errors"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/cache/table"
	"github.com/readside/readside/internal/redistest"
)

func testOutage(t *testing.T, url string, nodes []*redistest.Server) {
	ctx, keys := t.Context(), names(100)
	must(t, second(open[int](t, url, "").Load(ctx, filled(keys, 1), nil)))
	// Without the driver's own limit, a read that ignored its Timeout would hang.
	separator := "?"
	if url != nodes[0].URL {
		separator = "&"
	}
	impatient := func() *table.Table[int] {
		tb, err := table.Open[int](url+separator+"read_timeout=1h&dial_timeout=1h", "t", &table.Options{Timeout: 300 * time.Millisecond})
		must(t, err)
		t.Cleanup(func() { _ = tb.Close() })
		return tb
	}
	tb, err := impatient(), readside.ErrUnavailable
	for errors.Is(err, readside.ErrUnavailable) { // a busy machine may be late
		_, _, err = tb.GetMany(ctx, keys)
	}
	must(t, err)
	for _, stop := range []func(*redistest.Server){(*redistest.Server).Freeze, (*redistest.Server).Kill} {
		for _, node := range nodes {
			stop(node)
		}
		is(t, second(tb.Get(ctx, keys[0])), readside.ErrUnavailable)
		is(t, second(impatient().Get(ctx, keys[0])), readside.ErrUnavailable) // it has never connected
		_, _, err := tb.GetMany(ctx, keys)
		is(t, err, readside.ErrUnavailable)
	}
}
