package embedded

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// edits are the changes to one table. They are sorted before they are written,
// because Pebble inserts a key much faster next to the one before.
type edits struct {
	key  []byte // of the edit to add next
	data []byte
	list []edit
}

// An edit has its key at data[start:value] and its value at data[value:end].
type edit struct {
	start, value, end int
	removes           bool
}

// set and remove add an edit of e.key, and return its size.
func (e *edits) set(appendValue func([]byte) []byte) int {
	start := len(e.data)
	e.data = appendValue(append(e.data, e.key...))
	e.list = append(e.list, edit{start: start, value: start + len(e.key), end: len(e.data)})
	return len(e.data) - start
}

func (e *edits) remove() int {
	size := e.set(func(dst []byte) []byte { return dst })
	e.list[len(e.list)-1].removes = true
	return size
}

func (e *edits) reset() { e.data, e.list = e.data[:0], e.list[:0] }

// writeTo writes the last edit of each key.
func (e *edits) writeTo(kv *pebble.Batch) (err error) {
	key := func(x edit) []byte { return e.data[x.start:x.value] }
	slices.SortFunc(e.list, func(a, b edit) int { return cmp.Or(bytes.Compare(key(a), key(b)), a.start-b.start) })
	for i, x := range e.list {
		switch {
		case i+1 < len(e.list) && bytes.Equal(key(x), key(e.list[i+1])):
		case x.removes:
			err = kv.Delete(key(x), nil)
		default:
			err = kv.Set(key(x), e.data[x.value:x.end], nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
