package couch

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/rawjson"
)

// A keyRange is the keys of a hand-written view from low through high, as JSON.
// A nil bound is open.
type keyRange struct{ low, high []byte }

// A collation holds what ranges need to know of a view's order. Go never compares
// the keys of a hand-written view, since only the server has its version of ICU.
type collation struct {
	lastText string // above all other text
	highest  string // the JSON of a value above all others
}

// lastText is the highest code point, several times over. It is a noncharacter.
const lastText = "\U0010FFFF\U0010FFFF\U0010FFFF\U0010FFFF\U0010FFFF\U0010FFFF\U0010FFFF\U0010FFFF"

var (
	// Numbers, false, null, true, objects, arrays, text.
	rawCollation = collation{lastText: lastText, highest: `"` + lastText + `"`}
	// Null, false, true, numbers, text, arrays, objects. ICU gives U+FFFF the
	// highest weight.
	icuCollation = collation{lastText: "\uffff\uffff\uffff\uffff", highest: `{"\uffff\uffff\uffff\uffff":{}}`}
)

func arrayOf(parts index.HandwrittenKey) []byte {
	texts := make([][]byte, len(parts))
	for i, part := range parts {
		texts[i] = part
	}
	return rawjson.AppendArray(nil, texts)
}

func partsOf(array gjson.Result) (parts index.HandwrittenKey) {
	for _, part := range array.Array() {
		parts = append(parts, []byte(part.Raw))
	}
	return parts
}

// above returns a key above all the arrays that start with parts.
func (c collation) above(parts index.HandwrittenKey) []byte {
	return arrayOf(append(slices.Clip(parts), []byte(c.highest)))
}

// kindOf returns the lowest and the highest value of the same kind as part.
func (c collation) kindOf(part []byte) (low, high index.HandwrittenKey) {
	ends := [2]string{"null", "null"}
	switch v := rawjson.Parse(part); {
	case v.Type == gjson.Number:
		ends = [2]string{"-1.7976931348623157e308", "1.7976931348623157e308"}
	case v.IsBool():
		ends = [2]string{"false", "true"}
	case v.Type == gjson.String:
		ends = [2]string{`""`, `"` + c.lastText + `"`}
	case v.IsArray():
		ends = [2]string{"[]", "[" + c.highest + "]"}
	case v.IsObject():
		ends = [2]string{"{}", `{"` + c.lastText + `":{}}`}
	}
	return index.HandwrittenKey{[]byte(ends[0])}, index.HandwrittenKey{[]byte(ends[1])}
}

// low returns the lowest key that k stands for.
func (h *handwritten) low(k index.HandwrittenKey) []byte {
	if len(k) == 1 && h.Parts < 2 {
		return k[0]
	}
	return arrayOf(k)
}

// high returns the highest key that k stands for.
func (h *handwritten) high(k index.HandwrittenKey) []byte {
	if len(k) < h.Parts {
		return h.collation.above(k)
	}
	return h.low(k)
}

// keyRanges returns the ranges that the query picks, in reading order.
func (h *handwritten) keyRanges() ([]keyRange, error) {
	bounded, prefixed := h.From != nil || h.To != nil, h.Prefix != nil
	if h.Keys != nil && (bounded || prefixed) || bounded && prefixed {
		return nil, fmt.Errorf("%w query: a hand-written view takes only one of keys, a range and a prefix", readside.ErrInvalid)
	}
	isShort := func(k index.HandwrittenKey) bool { return len(k) < h.Parts }
	if bounded || prefixed || h.Reduce || slices.ContainsFunc(h.Keys, isShort) {
		source, err := h.source()
		if err != nil {
			return nil, err
		}
		if h.Reduce && source.Reduce == "" {
			return nil, fmt.Errorf("%w query: the view has no reduce function", readside.ErrInvalid)
		}
		if h.collation = icuCollation; source.Options.Collation == "raw" {
			h.collation = rawCollation
		}
	}
	switch {
	case h.Keys != nil:
		return h.listed()
	case prefixed:
		return []keyRange{h.prefixed()}, nil
	case bounded:
		return []keyRange{h.bounded()}, nil
	default:
		return []keyRange{{}}, nil
	}
}

func (h *handwritten) prefixed() keyRange {
	end := slices.Clone(h.Prefix)
	if last := rawjson.Parse(end[len(end)-1]); last.Type == gjson.String {
		end[len(end)-1] = rawjson.AppendString(nil, last.Str+h.collation.lastText)
	}
	if len(end) > 1 {
		return keyRange{h.low(h.Prefix), h.collation.above(end)}
	}
	return keyRange{h.low(h.Prefix), h.high(end)}
}

// bounded keeps a range with one bound within the kind of that bound.
func (h *handwritten) bounded() keyRange {
	from, to := h.From, h.To
	given := from
	if from == nil {
		given = to
	}
	first := given[0]
	if h.Parts < 2 {
		first = h.low(given)
	}
	lowest, highest := h.collation.kindOf(first)
	if from == nil {
		from = lowest
	}
	if to == nil {
		to = highest
	}
	return keyRange{h.low(from), h.high(to)}
}

// listed returns a range for each key that is not a repeat, or under another.
func (h *handwritten) listed() ([]keyRange, error) {
	name := func(k index.HandwrittenKey) string {
		return string(rawjson.AppendCanonical(nil, rawjson.Parse(h.low(k))))
	}
	listed := map[string]bool{}
	for _, k := range h.Keys {
		listed[name(k)] = true
	}
	var ranges []keyRange
	taken, groups := map[string]bool{}, map[string]bool{}
	for _, k := range h.Keys {
		covered := taken[name(k)]
		for n := 1; n < min(len(k), h.Parts); n++ {
			covered = covered || listed[name(k[:n])]
		}
		if covered {
			continue
		}
		if h.Reduce && 0 < h.Level && h.Level < len(k) {
			if groups[name(k[:h.Level])] {
				return nil, fmt.Errorf("%w query: several of its keys are in one group, which CouchDB cannot total", readside.ErrInvalid)
			}
			groups[name(k[:h.Level])] = true
		}
		taken[name(k)], ranges = true, append(ranges, keyRange{h.low(k), h.high(k)})
	}
	if h.Descending {
		slices.Reverse(ranges)
	}
	return ranges, nil
}
