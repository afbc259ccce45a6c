package table

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"os"
	"slices"
)

const (
	partBits  = 10
	chunkSize = 8 << 10 // what each part may hold in memory
)

// A spool holds rows until all are counted, which the number of buckets depends
// on, and gives them back in the order of their hashes. It divides them into parts
// by hash, and moves full chunks of a part to a temporary file.
type spool struct {
	parts [1 << partBits]struct {
		chunks []chunk
		tail   []byte
		rows   int
	}
	rows int
	file *os.File
	size int64
}

type chunk struct{ offset, size int64 }

// An entry is a row as it is stored.
type entry struct {
	hash       uint64
	row        int // counted from 1
	key, value word
}

// A word is an argument of a command. A pointer to one fits an interface without
// the allocation that a slice needs.
type word []byte

func (w *word) MarshalBinary() ([]byte, error) { return *w, nil }

func (s *spool) add(key string, value []byte) error {
	s.rows++
	hash := hashKey(key)
	part := &s.parts[hash>>(64-partBits)]
	part.rows++
	tail := binary.AppendUvarint(binary.LittleEndian.AppendUint64(part.tail, hash), uint64(s.rows))
	if part.tail = appendSized(appendSized(tail, key), value); len(part.tail) < chunkSize {
		return nil
	}
	c, err := s.spill(part.tail)
	if err != nil {
		return fmt.Errorf("keeping rows in a temporary file: %w", err)
	}
	if part.chunks, part.tail = append(part.chunks, c), part.tail[:0]; cap(part.tail) > 2*chunkSize {
		part.tail = nil
	}
	return nil
}

func (s *spool) spill(data []byte) (c chunk, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "readside-table-"); err != nil {
			return c, err
		}
		_ = os.Remove(s.file.Name()) // where an open file can go, a crash leaves nothing
	}
	c = chunk{s.size, int64(len(data))}
	s.size += c.size
	_, err = s.file.Write(data)
	return c, err
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// sorted yields the entries by hash, key and row. They may be kept.
func (s *spool) sorted() iter.Seq2[*entry, error] {
	return func(yield func(*entry, error) bool) {
		var order []place
		for i := range s.parts {
			data, err := s.read(i)
			if err != nil {
				yield(nil, fmt.Errorf("reading rows from a temporary file: %w", err))
				return
			}
			entries := make([]entry, 0, s.parts[i].rows)
			for order = order[:0]; len(data) > 0; {
				row, n := binary.Uvarint(data[8:])
				e := entry{hash: binary.LittleEndian.Uint64(data), row: int(row)}
				e.key, data, _ = cutSized(data[8+n:])
				e.value, data, _ = cutSized(data)
				entries, order = append(entries, e), append(order, place{e.hash, len(entries)})
			}
			slices.SortFunc(order, func(a, b place) int {
				if a.hash != b.hash {
					return cmp.Compare(a.hash, b.hash)
				}
				return cmp.Or(bytes.Compare(entries[a.index].key, entries[b.index].key), a.index-b.index)
			})
			for _, p := range order {
				if !yield(&entries[p.index], nil) {
					return
				}
			}
		}
	}
}

// A place stands for an entry in a sort, being much cheaper to move.
type place struct {
	hash  uint64
	index int
}

func (s *spool) read(i int) ([]byte, error) {
	part := &s.parts[i]
	data := make([]byte, 0, len(part.chunks)*chunkSize*9/8+len(part.tail))
	for _, c := range part.chunks {
		end := len(data) + int(c.size)
		data = slices.Grow(data, int(c.size))
		if _, err := s.file.ReadAt(data[len(data):end], c.offset); err != nil {
			return nil, err
		}
		data = data[:end]
	}
	return append(data, part.tail...), nil
}
