package couch

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/mapjs"
	"github.com/readside/readside/internal/rawjson"
)

// The server's keys have been through JavaScript, which rounds some numbers. The
// keys that agree up to and including such a number form a bucket. Buckets are in
// their true order among each other and among the exact keys, but within one the
// true keys and their order are known only from the documents.

// bucketOf returns the prefix that the server's keys in k's bucket share, or ""
// if the server holds k exactly.
func bucketOf(k keys.Key) keys.Key {
	for rest := k; rest != ""; {
		head := k[:len(k)-len(rest)]
		var part keys.Key
		if part, rest = rest.Cut(1); part.IsNumber() && mapjs.IsRounded(part.Float()) {
			return head + keys.Number(mapjs.Round(part.Float()))
		}
	}
	return ""
}

// justAboveZero is the part that Next makes of 0.
var justAboveZero = keys.Number(0).Next()

// bucketCutBy returns the bucket that a bound may divide, or "". The bound that
// ends the keys under 0 is common, and lies below all of its bucket.
func bucketCutBy(bound keys.Key) keys.Key {
	if head, last := bound.Cut(bound.Len() - 1); last == justAboveZero {
		return bucketOf(head)
	}
	return bucketOf(bound)
}

// under is keys.Under among the server's keys, where every number is a float64.
func under(k keys.Key) keys.Span {
	head, last := k.Cut(k.Len() - 1)
	if !last.IsLarge() {
		return keys.Under(k)
	}
	if next := math.Nextafter(last.Float(), math.Inf(1)); !math.IsInf(next, 0) {
		return keys.Span{From: k, To: head + keys.Number(next)}
	}
	return keys.Span{From: k, To: head + keys.False}
}

// widen returns the server's spans that hold every row of spans, in whole buckets.
func widen(spans []keys.Span) []keys.Span {
	wide := make([]keys.Span, len(spans))
	for i, s := range spans {
		if bucket := bucketCutBy(s.From); bucket != "" {
			s.From = bucket
		}
		if bucket := bucketCutBy(s.To); bucket != "" {
			s.To = under(bucket).To
		}
		wide[i] = s
	}
	return union(wide)
}

// narrow splits spans into those that the server can total, and the buckets at
// their ends, which hold other keys too.
func narrow(spans []keys.Span) (inner, ends []keys.Span) {
	for _, s := range spans {
		if bucket := bucketCutBy(s.From); bucket != "" {
			s.From, ends = under(bucket).To, append(ends, under(bucket))
		}
		if bucket := bucketCutBy(s.To); bucket != "" {
			s.To, ends = bucket, append(ends, under(bucket))
		}
		if s.Contains(s.From) {
			inner = append(inner, s)
		}
	}
	return inner, ends
}

// union sorts spans and joins those that overlap, in place.
func union(spans []keys.Span) []keys.Span {
	slices.SortFunc(spans, func(a, b keys.Span) int { return cmp.Compare(a.From, b.From) })
	joined := spans[:0]
	for _, s := range spans {
		n := len(joined) - 1
		if n < 0 || !joined[n].Contains(s.From) {
			joined = append(joined, s)
		} else if s.To == "" || !joined[n].Contains(s.To) {
			joined[n].To = s.To
		}
	}
	return joined
}

// within reports whether k lies in one of spans, which are ascending and disjoint.
func within(spans []keys.Span, k keys.Key) bool {
	i := sort.Search(len(spans), func(i int) bool { return spans[i].From > k })
	return i > 0 && spans[i-1].Contains(k)
}

// keyJSON returns a key or bound of the server's as the map function spells it.
// In a list of keys, any other spelling of a number loses rows.
func (v *view) keyJSON(k keys.Key) []byte {
	if k == "" {
		return nil
	}
	var parts [][]byte
	for _, part := range k.Parts() {
		if !part.IsNumber() {
			parts = append(parts, part.AppendJSON(nil))
			continue
		}
		number := rawjson.AppendFloat(nil, part.Float())
		if mapjs.Round(part.Float()) != part.Float() && !bytes.Contains(number, []byte(".")) {
			number = bytes.Replace(number, []byte("e"), []byte(".0e"), 1) // or 5e-324 is read as 0
		}
		parts = append(parts, number)
	}
	if len(v.ix.Key) == 1 {
		return parts[0]
	}
	return rawjson.AppendArray(nil, parts)
}

// parseKey reads a key of the server's. That of a total without groups is empty.
func parseKey(data []byte) (keys.Key, error) {
	var k keys.Key
	for _, v := range rawjson.Parse(data).Array() { // a scalar is its own list, and null an empty one
		part, ok := keys.Of(v)
		if !ok {
			return "", fmt.Errorf("%w design document: it was edited, and emits the key %.100s", readside.ErrInvalid, data)
		}
		if part.IsLarge() {
			part = keys.Number(v.Num) // the digits only stand for the float64
		}
		k += part
	}
	return k, nil
}
