package records

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A sense is what a word says about the row that it labels.
type sense uint8

const (
	maybeSum  sense = iota + 1 // It may also be a name or a category.
	surelySum                  // Nobody is called this.
	statistic                  // Spreadsheets offer it in place of a sum.
)

// totalWords holds what spreadsheets call rows of totals, in the commoner languages.
var totalWords = func() map[string]sense {
	words := map[string]sense{}
	for s, list := range map[sense]string{
		maybeSum: "total,totals,totale,totaal,totalt,sum,summe,summa,suma,soma,somme,gesamt,insgesamt,ergebnis,razem,celkem,toplam," +
			"итог,итого,всего,合計,合计,集計,汇总,합계,요약",
		surelySum: "subtotal,subtotals,sub-total,sub total,subtotale,subtotaal,sous-total,sous total,zwischensumme,teilergebnis,delsumma,小計,小计,소계," +
			"total général,total general,total geral,totale complessivo,eindtotaal,gesamtsumme,gesamtergebnis,общий итог,総計,总计,총합계",
		statistic: "count,average,max,min,product,stddev,var",
	} {
		for word := range strings.SplitSeq(list, ",") {
			words[word] = s
		}
	}
	return words
}()

// wordLengths has, for each first letter, a bit for the length of each of those
// words. It spares most cells a look in the map.
var wordLengths = func() (bits [utf8.RuneSelf]uint32) {
	for word := range totalWords {
		if c := rune(word[0]); c < utf8.RuneSelf {
			bits[c] |= 1 << len(word)
			bits[unicode.ToUpper(c)] = bits[c]
		}
	}
	return bits
}()

// A label is a cell such as Total, Grand Total, North Total or Total North.
type label struct {
	word  string // In lower case.
	sense sense
	name  string // What stands beside the word, if anything.
}

func (l label) isGrand() bool { return strings.EqualFold(l.name, "grand") }

// labelIn returns the label that cell is, if any. Every cell of a table passes here.
func labelIn(cell string) (label, bool) {
	if cell == "" || unicode.IsDigit(rune(cell[0])) && unicode.IsDigit(rune(cell[len(cell)-1])) {
		return label{}, false
	}
	cell = strings.TrimRightFunc(cell, func(c rune) bool { return c == ':' || c == '：' || unicode.IsSpace(c) })
	if l, ok := labelOf(cell, ""); ok {
		return l, true
	}
	first, rest, several := strings.Cut(cell, " ")
	if !several {
		return label{}, false
	}
	last := strings.LastIndexByte(cell, ' ')
	if l, ok := labelOf(cell[last+1:], cell[:last]); ok {
		return l, true
	}
	return labelOf(strings.TrimSuffix(first, ":"), rest)
}

func labelOf(word, name string) (label, bool) {
	lower := make([]byte, 0, 20) // No word is longer.
	if word == "" || len(word) > cap(lower) || word[0] < utf8.RuneSelf && wordLengths[word[0]]&(1<<len(word)) == 0 {
		return label{}, false
	}
	for _, c := range word {
		lower = utf8.AppendRune(lower, unicode.ToLower(c))
	}
	s, ok := totalWords[string(lower)]
	if !ok {
		return label{}, false
	}
	return label{word: string(lower), sense: s, name: name}, true
}
