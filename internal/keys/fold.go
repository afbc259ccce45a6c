package keys

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A FoldRange adds Delta to the code points Low, Low+Step, and so on to High.
type FoldRange struct{ Low, High, Step, Delta rune }

// Folding removes FoldDrops, writes "ss" for FoldSharpS, and sends every other
// code point through FoldRanges. Go and JavaScript disagree about case and
// white space, so both follow these tables and not their own.
const (
	FoldDrops = "\t\n\v\f\r \u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007" +
		"\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
	FoldSharpS = "\u00df\u1e9e"
)

// FoldRanges returns the case table, ascending and without overlaps.
func FoldRanges() []FoldRange { return slices.Clone(foldRanges) }

// FoldText returns s without white space and in one letter case.
func FoldText(s string) string {
	var folded strings.Builder
	folded.Grow(len(s))
	for _, r := range s {
		switch {
		case 'A' <= r && r <= 'Z':
			folded.WriteByte(byte(r) + 'a' - 'A')
		case ' ' < r && r < utf8.RuneSelf:
			folded.WriteByte(byte(r))
		case strings.ContainsRune(FoldDrops, r):
		case strings.ContainsRune(FoldSharpS, r):
			folded.WriteString("ss")
		default:
			folded.WriteRune(foldRune(r))
		}
	}
	return folded.String()
}

func foldRune(r rune) rune {
	i, _ := slices.BinarySearchFunc(foldRanges, r, func(f FoldRange, r rune) int { return int(f.High - r) })
	if i < len(foldRanges) {
		if f := foldRanges[i]; f.Low <= r && (r-f.Low)%f.Step == 0 {
			return r + f.Delta
		}
	}
	return r
}

// Fold returns k with every text part folded.
func (k Key) Fold() Key {
	var folded Key
	for k != "" {
		var part Key
		if part, k = k.Cut(1); part.IsText() {
			part = Text(FoldText(part.AsText()))
		}
		folded += part
	}
	return folded
}
