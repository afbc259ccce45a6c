package graph

import (
	"strconv"
	"testing"
)

// Among this many keys, some ten pairs share a hash.
func TestNumberingKeepsKeysApart(t *testing.T) {
	const count = 300_000
	n, keys := newNumbering(), []string{}
	for i := range 2 * count {
		key := strconv.Itoa(i % count)
		if got := n.number(keys, key); int(got) != i%count {
			t.Fatalf("%s has the number %d", key, got)
		}
		if i < count {
			keys = append(keys, key)
		}
	}
}
