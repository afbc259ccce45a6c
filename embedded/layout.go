package embedded

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/keys"
)

// The tables of format 2. Numbers in keys are big-endian, an index is numbered
// in 4 bytes, and a view key is in the encoding of package keys.
//
//	c seq              name of the document whose latest change is seq
//	d name             record
//	e seq              random name of the epoch that starts at seq
//	i index            storedIndex, as JSON
//	l name             dead letter of a mirror
//	n                  number of records, in 8 bytes
//	p                  progress of a mirror, as JSON
//	r index key name   row
//	t index level key  counter
//
// Format 1 differs only in that it has no merge records. See [counterMerger].
const (
	tableChanges  = "c"
	tableDocs     = "d"
	tableEpochs   = "e"
	tableIndexes  = "i"
	tableLetters  = "l"
	keyRecords    = "n"
	keyProgress   = "p"
	tableRows     = "r"
	tableCounters = "t"
)

// A document's name is its id. If it has an origin, that follows after a mark
// that no text contains.
const originMark = "\x00\xff"

func nameOf(id, origin string) string {
	if origin == "" {
		return id
	}
	return id + originMark + origin
}

func parseName(name string) (id, origin string) {
	id, origin, _ = strings.Cut(name, originMark)
	return id, origin
}

func seqKey(table string, seq uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(table), seq)
}

func seqOf(key []byte) uint64 { return binary.BigEndian.Uint64(key[1:]) }

// prefixEnd returns the first key after all those that start with prefix, which
// starts with a table's letter.
func prefixEnd(prefix string) []byte {
	end := []byte(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}

// A record is the latest state of an id: the uvarint seq, the revision after its
// uvarint length, and the whole document. A deleted id keeps a record without a
// document, so that its revisions never repeat and followers learn of it.
type record struct {
	seq  uint64 // 0 if the id was never used
	rev  []byte
	json []byte
}

func (r record) live() bool { return len(r.json) > 0 }

func (r record) append(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, r.seq), uint64(len(r.rev)))
	return append(append(dst, r.rev...), r.json...)
}

// parseRecord returns a record that shares value's bytes.
func parseRecord(value []byte) record {
	seq, n := binary.Uvarint(value)
	length, m := binary.Uvarint(value[n:])
	value = value[n+m:]
	return record{seq: seq, rev: value[:length], json: value[length:]}
}

// doc returns a copy of r that the caller owns.
func (r record) doc(name string) readside.Doc {
	doc := readside.Doc{Rev: string(r.rev)}
	doc.ID, doc.Origin = parseName(name)
	if r.live() {
		doc.JSON = bytes.Clone(r.json)
	}
	return doc
}

// parseRowKey splits what follows the index's number in a row's key.
func parseRowKey(key []byte, ix *index.Index) (viewKey keys.Key, name string) {
	viewKey, rest := keys.Key(key).Cut(len(ix.Key))
	return viewKey, string(rest)
}

// appendRow appends a row's value: the uvarint count of summed numbers, their
// sum unless there are none, and the values.
func appendRow(dst []byte, e index.Entry) []byte {
	if dst = binary.AppendUvarint(dst, uint64(e.Summed)); e.Summed > 0 {
		dst = appendFloat(dst, e.Sum)
	}
	return append(dst, e.Values...)
}

// parseRow returns an entry without its key, sharing value's bytes.
func parseRow(value []byte) index.Entry {
	summed, n := binary.Uvarint(value)
	e := index.Entry{Summed: int64(summed)}
	if value = value[n:]; summed > 0 {
		e.Sum, value = parseFloat(value), value[8:]
	}
	if len(value) > 0 {
		e.Values = value
	}
	return e
}

// encode returns a counter's value: two uvarints, then the parts of its sum.
func (c *counter) encode() []byte {
	dst := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(c.rows)), uint64(c.summed))
	for _, part := range c.sum {
		dst = appendFloat(dst, part)
	}
	return dst
}

// addStored adds a counter's value to c.
func (c *counter) addStored(value []byte) { c.addSigned(value, +1) }

func (c *counter) addSigned(value []byte, sign int64) {
	rows, n := binary.Uvarint(value)
	summed, m := binary.Uvarint(value[n:])
	c.rows += sign * int64(rows)
	c.summed += sign * int64(summed)
	for value = value[n+m:]; len(value) > 0; value = value[8:] {
		c.sum.add(float64(sign) * parseFloat(value))
	}
}

func appendFloat(dst []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(f))
}

func parseFloat(b []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(b)) }
