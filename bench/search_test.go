//go:build unix

package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/searchtest"
	"github.com/readside/readside/internal/testenv"
	"github.com/readside/readside/mongofeed"
	"github.com/readside/readside/search"
)

// cpuSpent returns the processor time of this process so far.
func cpuSpent(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkSearchFirstLoad loads MongoDB into OpenSearch. The baseline has no
// source and no checkpoint: it sends bodies that were made beforehand, with the same
// fields and in batches of the same size. Both create their index and end with a refresh.
func BenchmarkSearchFirstLoad(b *testing.B) {
	const (
		batchSize  = 2000
		definition = `{
			"settings": {"number_of_replicas": 0, "refresh_interval": -1,
				"analysis": {"analyzer": {"default": {"tokenizer": "standard", "filter": ["lowercase", "asciifolding"]}}}},
			"mappings": {"properties": {"text": {"type": "text"}, "author": {"type": "keyword"}}}}`
	)
	docs, address := size(200_000, 500), testenv.OpenSearch(b)
	collection, _ := votedPosts(b, docs)
	source, err := mongofeed.New(collection.Database(), nil)
	check(b, err)
	defer source.Close()
	var bodies []string
	sent := 0
	for batch := range slices.Chunk(slices.Collect(posts(docs)), batchSize) {
		var body bytes.Buffer
		for _, p := range batch {
			fmt.Fprintf(&body, "{\"index\":{\"_id\":\"%d\"}}\n{\"text\":%q,\"author\":%q}\n", sent, p.Text, p.Author)
			sent++
		}
		bodies = append(bodies, body.String())
	}
	wantAll := func(index string) {
		if n := gjson.Get(searchtest.Do(b, http.MethodGet, "/"+index+"/_count", ""), "count").Int(); int(n) != docs {
			b.Fatalf("%s has %d of %d documents", index, n, docs)
		}
	}

	var micros []float64
	compare(b, 3,
		func() float64 {
			index := "bench_" + strings.ToLower(rand.Text())
			defer searchtest.Do(b, http.MethodDelete, "/"+index, "")
			defer wantAll(index)
			return rate(docs, func() {
				searchtest.Do(b, http.MethodPut, "/"+index, definition)
				for _, body := range bodies {
					searchtest.Do(b, http.MethodPost, "/"+index+"/_bulk?filter_path=errors", body)
				}
				searchtest.Do(b, http.MethodPost, "/"+index+"/_refresh", "")
			})
		},
		func() float64 {
			ix := search.Index{Name: "posts", Text: []string{"text"}, Facets: []string{"author"}}
			p, err := search.Open(address, source, ix, &search.Options{Namespace: "bench" + rand.Text()})
			check(b, err)
			defer p.Close()
			defer func() { check(b, p.Drop(context.Background())) }()
			defer wantAll(p.Alias())
			before := cpuSpent(b)
			perSecond := rate(docs, func() { check(b, feed.New(source, p, &feed.Options{BatchSize: batchSize}).CatchUp(b.Context())) })
			micros = append(micros, float64((cpuSpent(b)-before).Microseconds())/float64(docs))
			return perSecond
		})
	b.ReportMetric(median(micros), "cpu-µs/doc")
}
