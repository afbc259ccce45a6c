package bench

import (
	"os"
	"testing"

	"github.com/readside/readside/embedded"
	"github.com/readside/readside/internal/importer"
	"github.com/readside/readside/views"
)

func embeddedDocs() int { return size(1_000_000, 500) }

func openEmbedded(b *testing.B, dir string) *embedded.DB {
	db, err := embedded.Open(dir, nil)
	check(b, err)
	b.Cleanup(func() { check(b, db.Close()) })
	return db
}

// importInto does what the import command does, from opening to closing.
func importInto(b *testing.B, dir, file string) {
	db := openEmbedded(b, dir)
	check(b, views.Deploy(b.Context(), db, fourViews...))
	_, err := importer.Import(b.Context(), db, []string{file}, importer.Options{})
	check(b, err)
	check(b, db.Close())
}

// BenchmarkEmbeddedLookup runs twice, since its first rounds overlap with the merging
// of the import's files.
func BenchmarkEmbeddedLookup(b *testing.B) {
	ctx, base, dir := b.Context(), newBare(b), b.TempDir()
	base.load(postsFile(b, couchDocs()))
	base.build(couchDocs(), true)
	importInto(b, dir, postsFile(b, embeddedDocs()))
	db := openEmbedded(b, dir)
	for _, when := range []string{"at-once", "later"} {
		b.Run(when, func(b *testing.B) {
			compare(b, 5,
				callers(b, 1, func() error { return base.commentsOn(ctx, randomIdea(couchDocs())) }),
				callers(b, 1, func() error { return lookUpComments(ctx, db, randomIdea(embeddedDocs())) }))
		})
	}
}

func BenchmarkEmbeddedImport(b *testing.B) {
	small, large := postsFile(b, couchDocs()), postsFile(b, embeddedDocs())
	compare(b, 3,
		func() float64 {
			base := newBare(b)
			defer base.drop()
			return rate(couchDocs(), func() {
				base.load(small)
				base.build(couchDocs(), true)
			})
		},
		func() float64 {
			dir := b.TempDir()
			perSecond := rate(embeddedDocs(), func() { importInto(b, dir, large) })
			db := openEmbedded(b, dir)
			checkViews(b, db, embeddedDocs())
			check(b, db.Close())
			check(b, os.RemoveAll(dir))
			return perSecond
		})
}
