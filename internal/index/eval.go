package index

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/jsonpath"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/rawjson"
)

const (
	// MaxSummand bounds what counts as a number in a sum, so that no total can
	// overflow, which in CouchDB would fail the whole design document.
	MaxSummand = 1e290
	// MaxRows bounds the rows of one document in one index, and the combinations
	// tried in crossing its arrays. Many more exhaust the memory of CouchDB's
	// JavaScript, which stops every view of the design document.
	MaxRows = 100_000
)

// An Entry is what one document adds to an index under one key.
type Entry struct {
	Key keys.Key
	// Values is a JSON object with a member for each of the index's Values that
	// the first element with this key has, or nil if the index has no Values.
	Values []byte
	// Sum adds up the Summed numbers at the index's Sum: over all the elements
	// with this key if the path lies within them, and otherwise once.
	Sum    float64
	Summed int64
}

// AppendEntries appends the entries of a document, one for each distinct key,
// ascending. It fails only past MaxRows. This is the meaning of a view,
// which the map functions generated for CouchDB follow.
func (ix *Index) AppendEntries(dst []Entry, id string, doc rawjson.Object) ([]Entry, error) {
	if !ix.Filter.Match(id, doc) {
		return dst, nil
	}
	e := evaluation{ix: ix, doc: doc, entries: dst}
	if ix.UnrollPath == nil {
		e.addElement()
	} else {
		ix.UnrollPath.WalkDoc(doc, e.unroll)
	}
	rows := len(ix.distinct(e.entries[len(dst):]))
	if e.crossed > MaxRows || rows > MaxRows {
		return dst, fmt.Errorf("%w document %q: its arrays make more than %d rows in view %q; split it, or leave it out of the view",
			readside.ErrInvalid, id, MaxRows, ix.Name)
	}
	return e.entries[:len(dst)+rows], nil
}

type evaluation struct {
	ix      *Index
	doc     rawjson.Object
	name    gjson.Result // the element's name, if it is a member of a map
	element gjson.Result
	entries []Entry
	crossed int // rows so far that came from crossing
	visited int // elements so far
}

func (e *evaluation) unroll(v gjson.Result) {
	if e.ix.ByName && v.IsObject() {
		for _, m := range rawjson.Sorted(v) {
			e.name, e.element = gjson.Result{Type: gjson.String, Str: m.Name}, m.Value
			e.addElement()
		}
		return
	}
	jsonpath.Flatten(v, func(element gjson.Result) {
		e.name, e.element = gjson.Result{}, element
		e.addElement()
	})
}

func (e *evaluation) walk(f Field, visit func(gjson.Result)) (fanned bool) {
	if f.InElement {
		return f.Path.Walk(e.element, visit)
	}
	return f.Path != nil && f.Path.WalkDoc(e.doc, visit)
}

// addElement adds a row for each combination of the key's parts. Rows count as
// crossed where two parts have several values, or where an array of the document
// is repeated for a further element.
func (e *evaluation) addElement() {
	if e.crossed > MaxRows {
		return
	}
	var room [2][8]keys.Key
	combined, arrays := e.appendPart(room[0][:0], 0), 0
	for i := range e.ix.Key {
		values := combined
		if i > 0 {
			values = e.appendPart(room[1][:0], i)
		}
		if len(values) > 1 {
			if arrays++; e.visited > 0 && !e.ix.KeyFields[i].InElement {
				arrays++
			}
		}
		if i == 0 {
			continue
		}
		if size := len(combined) * len(values); arrays > 1 && size > MaxRows {
			e.crossed = size
			return
		}
		combined = cross(combined, values)
	}
	if e.visited++; arrays > 1 {
		e.crossed += len(combined)
	}
	if len(combined) == 0 {
		return
	}
	entry := Entry{Values: e.values()}
	entry.Sum, entry.Summed = e.sum()
	for _, entry.Key = range combined {
		e.entries = append(e.entries, entry)
	}
}

func cross(heads, tails []keys.Key) []keys.Key {
	if len(tails) == 1 {
		for i := range heads {
			heads[i] += tails[0]
		}
		return heads
	}
	crossed := make([]keys.Key, 0, len(heads)*len(tails))
	for _, head := range heads {
		for _, tail := range tails {
			crossed = append(crossed, head+tail)
		}
	}
	return crossed
}

// appendPart appends the distinct values of key part i to the empty dst.
func (e *evaluation) appendPart(dst []keys.Key, i int) []keys.Key {
	f, mode := e.ix.KeyFields[i], e.ix.Key[i].Mode
	if mode == Measure {
		return append(dst, keys.Number(e.measure(f)))
	}
	add := func(v gjson.Result) {
		if e.ix.Fold && v.Type == gjson.String {
			v.Str = keys.FoldText(v.Str)
		}
		if key, ok := keys.Of(v); ok {
			dst = append(dst, key)
		}
	}
	if f.InElement && len(f.Path) == 0 && e.name.Exists() {
		add(e.name)
	} else {
		e.walk(f, func(v gjson.Result) { jsonpath.Flatten(v, add) })
	}
	if len(dst) == 0 && mode == EachOrEmpty {
		return append(dst, keys.Text(""))
	}
	slices.Sort(dst)
	return slices.Compact(dst)
}

func (e *evaluation) measure(f Field) float64 {
	var last gjson.Result
	found := 0
	switch fanned := e.walk(f, func(v gjson.Result) { last, found = v, found+1 }); {
	case fanned:
		return float64(found)
	case last.IsArray():
		return last.Get("#").Num
	case last.Type == gjson.Number && !math.IsInf(last.Num, 0):
		return last.Num
	default:
		return 0
	}
}

func (e *evaluation) values() []byte {
	if len(e.ix.Values) == 0 {
		return nil
	}
	var values rawjson.Object
	for i, f := range e.ix.ValueFields {
		if value := jsonpath.Gather(func(visit func(gjson.Result)) bool { return e.walk(f, visit) }); value != nil {
			values = values.Set(e.ix.Values[i], value)
		}
	}
	return values.AppendJSON(nil)
}

func (e *evaluation) sum() (sum float64, summed int64) {
	if e.ix.SumField == nil {
		return 0, 0
	}
	e.walk(*e.ix.SumField, func(v gjson.Result) {
		jsonpath.Flatten(v, func(v gjson.Result) {
			if v.Type == gjson.Number && math.Abs(v.Num) <= MaxSummand {
				sum, summed = sum+v.Num, summed+1
			}
		})
	})
	return sum, summed
}

// distinct sorts entries and merges those with one key, in place.
func (ix *Index) distinct(entries []Entry) []Entry {
	if len(entries) < 2 {
		return entries
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(string(a.Key), string(b.Key)) })
	kept := entries[:1]
	for _, entry := range entries[1:] {
		switch last := &kept[len(kept)-1]; {
		case last.Key != entry.Key:
			kept = append(kept, entry)
		case ix.SumField != nil && ix.SumField.InElement:
			last.Sum += entry.Sum
			last.Summed += entry.Summed
		}
	}
	return kept
}
