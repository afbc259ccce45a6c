// Package links is what packages graph and graphsync share, and their users do not
// need: how an index holds the links of an edge, and the shortlist for a suggestion.
package links

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/jsonpath"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/rawjson"
)

// A Layout is how an index holds the links of an edge, keyed by their near end. The
// entries that the index gives one document are all of that document's links.
//
// Wherever it can be, the near end is the whole key. CouchDB looks up many whole
// keys in one pass but runs a query for each prefix, and a document that lists a
// thousand neighbours is then one row.
type Layout struct {
	// Definition lacks the name and the selector of the edge.
	Definition index.Definition

	byTo  bool
	shape shape
	// far and weight name members of a row's values, or are empty.
	far, weight string
	// These two lead from an element, if the shape is farInElements.
	elementFar, elementWeight jsonpath.Path
}

// A shape says where a row has the far ends of its links.
type shape int

const (
	farInValues   shape = iota // a key or an array of them, with one weight
	farIsID                    // the id of the document
	farInElements              // array elements, each with a weight of its own
	farInKey                   // the second part of the key, when both ends lie in one element
)

// Layout returns the layout whose near end is From, or if byTo is To.
func (f *Fields) Layout(byTo bool) *Layout {
	near, far := swapIf(byTo, f.from, f.to)
	_, nearInElement := f.inElement(near)
	elementFar, farInElement := f.inElement(far)

	l := &Layout{byTo: byTo, weight: f.weight.String(), Definition: index.Definition{Key: []index.Part{{Path: near.String()}}}}
	if nearInElement {
		l.Definition.Unroll = f.array.String()
	}
	switch {
	case farInElement && nearInElement:
		l.shape, l.Definition.Key = farInKey, append(l.Definition.Key, index.Part{Path: far.String()})
	case farInElement:
		l.shape, l.far, l.weight = farInElements, f.array.String(), ""
		l.elementFar = elementFar
		l.elementWeight, _ = f.inElement(f.weight)
	case far.String() == "_id":
		l.shape = farIsID
	default:
		l.shape, l.far = farInValues, far.String()
	}
	for _, path := range []string{l.far, l.weight} {
		if path != "" {
			l.Definition.Values = append(l.Definition.Values, path)
		}
	}
	return l
}

func swapIf[T any](swap bool, a, b T) (T, T) {
	if swap {
		return b, a
	}
	return a, b
}

// A Link converts to a graph.Link.
type Link struct {
	From, To string
	Weight   float64
}

// A Mention is a link as a document spells it. Indexes tell 356 from "356", so a
// document can mention one link several times.
type Mention struct {
	Link
	doc, origin string // On MongoDB, documents of two collections can have one id.
	spelling    spelling
}

// FromIsText reports whether the document spells the key of From as text.
func (m Mention) FromIsText() bool { return m.spelling&fromIsText != 0 }

// A spelling says which keys of a mention are text. The lowest one counts.
type spelling uint8

const (
	toIsText spelling = 1 << iota
	fromIsText
)

// AppendMentions appends the mentions in one row, whose near end has the given text.
// They share its memory.
func (l *Layout) AppendMentions(dst []Mention, near string, row index.Row) []Mention {
	var room [2]rawjson.Member
	values := rawjson.AppendMembers(room[:0], rawjson.Parse(row.Values))
	weight := weightOf(values.Get(l.weight))

	nearKey, farKey := row.Key.Cut(1)
	nearIsText, farIsText := swapIf(l.byTo, fromIsText, toIsText)
	add := func(far string, isText bool) {
		m := Mention{Weight: weight, doc: row.ID, origin: row.Origin}
		m.From, m.To = swapIf(l.byTo, near, far)
		if nearKey.IsText() {
			m.spelling |= nearIsText
		}
		if isText {
			m.spelling |= farIsText
		}
		dst = append(dst, m)
	}
	addEach := func(v gjson.Result) {
		jsonpath.Flatten(v, func(v gjson.Result) {
			if v.Type == gjson.String {
				add(v.Str, true)
			} else if isPlainInteger(v.Raw) {
				add(v.Raw, false)
			} else if key, ok := keys.Of(v); ok {
				add(key.AsText(), false)
			}
		})
	}

	switch l.shape {
	case farInValues:
		addEach(values.Get(l.far))
	case farIsID:
		add(row.ID, true)
	case farInKey:
		add(farKey.AsText(), farKey.IsText())
	case farInElements:
		jsonpath.Flatten(values.Get(l.far), func(element gjson.Result) {
			var found gjson.Result
			if fanned := l.elementWeight.Walk(element, func(v gjson.Result) { found = v }); fanned {
				found = gjson.Result{}
			}
			weight = weightOf(found)
			l.elementFar.Walk(element, addEach)
		})
	}
	return dst
}

// isPlainInteger reports whether JSON is a small number that is spelled as its key's text.
func isPlainInteger(json string) bool {
	return json != "" && len(json) <= 15 && !strings.ContainsFunc(json, func(c rune) bool { return c < '0' || c > '9' })
}

// weightOf takes the numbers that views would add up, so that no sum overflows.
func weightOf(v gjson.Result) float64 {
	if v.Type == gjson.Number && math.Abs(v.Num) <= index.MaxSummand {
		return v.Num
	}
	return 1
}

// Distinct keeps, in place, the mention that counts for each document and pair.
// It picks the same one from the rows of either direction.
func Distinct(mentions []Mention) []Mention {
	ascending := true // as they are if each document has one, which saves the sort
	for i := 1; i < len(mentions) && ascending; i++ {
		ascending = mentions[i-1].doc < mentions[i].doc
	}
	if ascending {
		return mentions
	}
	slices.SortStableFunc(mentions, func(a, b Mention) int {
		if c := strings.Compare(a.doc, b.doc); c != 0 {
			return c
		}
		return cmp.Or(strings.Compare(a.origin, b.origin), strings.Compare(a.From, b.From), strings.Compare(a.To, b.To), cmp.Compare(a.spelling, b.spelling))
	})
	return slices.CompactFunc(mentions, func(a, b Mention) bool {
		return a.doc == b.doc && a.origin == b.origin && a.From == b.From && a.To == b.To
	})
}
