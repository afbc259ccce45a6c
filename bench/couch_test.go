package bench

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/couch"
	"github.com/readside/readside/views"
)

func couchDocs() int { return size(100_000, 500) }

func openCouch(b *testing.B, url string) *couch.DB {
	db, err := couch.Open(b.Context(), url, nil)
	check(b, err)
	b.Cleanup(func() { check(b, db.Close()) })
	return db
}

func BenchmarkCouchReads(b *testing.B) {
	ctx, docs, base := b.Context(), couchDocs(), newBare(b)
	base.load(postsFile(b, docs))
	base.build(docs, true)
	db := openCouch(b, base.url)
	check(b, views.Deploy(ctx, db, fourViews...))

	for _, n := range []int{32, 1} {
		b.Run(fmt.Sprintf("lookup/callers=%d", n), func(b *testing.B) {
			compare(b, 5,
				callers(b, n, func() error { return base.commentsOn(ctx, randomIdea(docs)) }),
				callers(b, n, func() error { return lookUpComments(ctx, db, randomIdea(docs)) }))
		})
		b.Run(fmt.Sprintf("get/callers=%d", n), func(b *testing.B) {
			compare(b, 5,
				callers(b, n, func() error {
					id, p := randomIdea(docs), post{}
					err := base.Get(ctx, id).ScanDoc(&p)
					return checkPost(id, p, err)
				}),
				callers(b, n, func() error {
					id := randomIdea(docs)
					p, err := readside.Get[post](ctx, db, id)
					return checkPost(id, p, err)
				}))
		})
	}
}

func BenchmarkCouchPut(b *testing.B) {
	ctx, samples := b.Context(), slices.Collect(posts(1000))
	var written atomic.Int64
	next := func() post {
		n := written.Add(1)
		p := samples[n%int64(len(samples))]
		p.ID = fmt.Sprintf("new:%08d", n)
		return p
	}
	for _, n := range []int{32, 1} {
		b.Run(fmt.Sprintf("callers=%d", n), func(b *testing.B) {
			base := newBare(b)
			db := openCouch(b, base.url)
			compare(b, 5,
				callers(b, n, func() error {
					p := next()
					_, err := base.Put(ctx, p.ID, p)
					return err
				}),
				callers(b, n, func() error { return readside.Put(ctx, db, new(next())) }))
		})
	}
}

func BenchmarkCouchBuild(b *testing.B) {
	docs := couchDocs()
	file := postsFile(b, docs)
	compare(b, 3,
		func() float64 {
			base := newBare(b)
			defer base.drop()
			base.load(file)
			return rate(docs, func() { base.build(docs, false) })
		},
		func() float64 {
			base := newBare(b)
			defer base.drop()
			base.load(file)
			db := openCouch(b, base.url)
			defer checkViews(b, db, docs)
			return rate(docs, func() { check(b, views.Deploy(b.Context(), db, fourViews...)) })
		})
}
