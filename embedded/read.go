package embedded

import (
	"context"

	"github.com/readside/readside"
)

// maxPageBytes ends a page of documents or rows early, to bound memory.
const maxPageBytes = 16 << 20

// Read implements [readside.Backend].
func (s *store) Read(ctx context.Context, ids []string) ([]readside.Doc, error) {
	docs := make([]readside.Doc, len(ids))
	err := s.view(ctx, func(snap *snapshot) {
		for i, id := range ids {
			if r := snap.record(id); r.live() {
				docs[i] = r.doc(id)
			}
		}
	})
	return docs, err
}

// Scan implements [readside.Backend].
func (s *store) Scan(ctx context.Context, prefix, after string, limit int) (docs []readside.Doc, err error) {
	size := 0
	err = s.view(ctx, func(snap *snapshot) {
		snap.records(prefix, after, func(id string, r record) bool {
			if r.live() {
				docs, size = append(docs, r.doc(id)), size+len(r.json)
			}
			return len(docs) < limit && size < maxPageBytes
		})
	})
	return docs, err
}
