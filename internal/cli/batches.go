package cli

import "iter"

// batchSize is how many documents share one request for what they refer to.
const batchSize = 500

// batches gathers a stream into slices. It ends with the stream's first error.
func batches[T any](stream iter.Seq2[T, error]) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		var batch []T
		for item, err := range stream {
			if err != nil {
				yield(nil, err)
				return
			}
			if batch = append(batch, item); len(batch) == batchSize {
				if !yield(batch, nil) {
					return
				}
				batch = nil
			}
		}
		if len(batch) > 0 {
			yield(batch, nil)
		}
	}
}
