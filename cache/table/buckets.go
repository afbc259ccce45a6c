package table

import (
	"bytes"
	"context"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

const (
	// bucketRows is the mean size of a bucket. Redis searches a small hash from its
	// start, so larger ones save memory and cost time.
	bucketRows = 32
	// stagingTTL removes the buckets of a load that died while it wrote them.
	stagingTTL = time.Hour
	// emptyField gives a bucket without rows something to hold. No key has a space.
	emptyField = " "

	batchBytes      = 128 << 10
	batchesInFlight = 3
)

// writeBuckets writes each bucket of v with one command, so that it is whole if it
// exists at all.
func (s *store) writeBuckets(ctx context.Context, v *version, rows *spool) (report Report, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(batchesInFlight)
	w := bucketWriter{store: s, version: v, group: group}
	last := new(entry)
	for e, err := range rows.sorted() {
		if err != nil {
			group.Go(func() error { return err })
			break
		}
		if e.hash == last.hash && bytes.Equal(e.key, last.key) {
			report.addDuplicate(*last, *e)
			continue
		}
		if !w.advance(ctx, v.bucketOf(e.hash)) {
			break
		}
		w.fields, w.size = append(w.fields, &e.key, &e.value), w.size+len(e.key)+len(e.value)
		report.Rows, last = report.Rows+1, e
	}
	w.advance(ctx, v.Buckets)
	stopped := context.Cause(ctx)
	if err := group.Wait(); err != nil {
		return report, err
	}
	return report, stopped
}

// A bucketWriter gathers buckets, in order, into batches.
type bucketWriter struct {
	*store
	version *version
	group   *errgroup.Group

	bucket int     // the one being filled
	fields []any   // its keys and values
	batch  [][]any // an HSET command for each full bucket
	size   int     // bytes in both
}

// advance finishes the buckets before the given one, and reports whether to go on.
func (w *bucketWriter) advance(ctx context.Context, to int) bool {
	for ; w.bucket < to; w.bucket++ {
		if ctx.Err() != nil {
			return false
		}
		if len(w.fields) == 0 {
			w.fields = append(w.fields, emptyField, "")
		}
		command := append(make([]any, 0, 2+len(w.fields)), "hset", w.bucketKey(w.version, w.bucket))
		w.batch, w.fields = append(w.batch, append(command, w.fields...)), w.fields[:0]
		if w.size >= batchBytes || 2*len(w.batch) >= pipelineSize || w.bucket == w.version.Buckets-1 {
			w.flush(ctx)
		}
	}
	return true
}

func (w *bucketWriter) flush(ctx context.Context) {
	batch := w.batch
	w.batch, w.size = nil, 0
	w.group.Go(func() error {
		// A batch that was given up could land after the load has cleared its keys.
		ctx := context.WithoutCancel(ctx)
		return w.write(ctx, func(p redis.Pipeliner) {
			for _, command := range batch {
				p.Do(ctx, command...)
				p.Expire(ctx, command[1].(string), stagingTTL)
			}
		})
	})
}
