package records

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A tally adds up each column of some rows, in both notations. The zero value is empty.
type tally struct {
	rows int
	sums [][notations]float64
}

func (t tally) clone() tally { return tally{t.rows, slices.Clone(t.sums)} }

func (t *tally) add(cells []string) {
	t.rows++
	t.sums = append(t.sums, make([][notations]float64, max(len(cells)-len(t.sums), 0))...)
	for i, cell := range cells {
		if looksNumeric(cell) {
			for n := range notations {
				t.sums[i][n] += n.amount(cell)
			}
		}
	}
}

func (t tally) sum(column int, n notation) float64 {
	if column >= len(t.sums) {
		return 0
	}
	return t.sums[column][n]
}

// A fit is how well a row's numbers match the sums of other rows.
type fit uint8

const (
	noFit    fit = iota
	looseFit     // It may well be chance: there is one term, or a small sum among numbers that miss.
	closeFit
)

// fit compares cells with the sums of the rows that t has gained since an earlier
// state. Beside a label one sum of several terms is enough, unless it may be a row
// number, where 3 follows 1 and 2. Otherwise every number must be a sum, or repeat
// the one above as a year would.
func (t tally) fit(cells, above []string, since tally, labelled bool) fit {
	const unlikely = 100 // A sum of enough terms that is this large is no accident.
	terms, matches, misses, enough, striking := t.rows-since.rows, 0, 0, false, false
	for i, cell := range cells {
		switch {
		case !looksNumeric(cell):
		case isAmount(cell, func(n notation) float64 { return t.sum(i, n) - since.sum(i, n) }):
			matches++
			enough = enough || labelled && terms > 1 && decimalPoint.amount(cell) != decimalPoint.amount(above[i])+1
			striking = striking || terms >= enoughTerms && max(decimalPoint.amount(cell), decimalComma.amount(cell)) >= unlikely
		case cell != above[i]:
			misses++
		}
	}
	switch {
	case matches == 0 || misses > 0 && !enough:
		return noFit
	case striking || terms > 1 && matches > misses:
		return closeFit
	}
	return looseFit
}

// isMultiple reports whether some column adds up to a few times its cell, as it
// does if that many levels of a pivot table are counted.
func (t tally) isMultiple(cells []string) bool {
	const deepest = 4
	for times := 2; times <= deepest && times < t.rows; times++ { // With as many as rows, it is a mean.
		for i, cell := range cells {
			if isAmount(cell, func(n notation) float64 { return t.sum(i, n) / float64(times) }) {
				return true
			}
		}
	}
	return false
}

// isAmount reports whether cell is about what want gives, in either notation.
func isAmount(cell string, want func(notation) float64) bool {
	for n := range notations {
		if amount := want(n); math.Abs(n.amount(cell)-amount) < math.Abs(amount)/1000 { // Cells are often rounded.
			return true
		}
	}
	return false
}

// amount returns the number in cell, without any currency or percent sign, or 0.
// Accountants put a negative one in brackets.
func (n notation) amount(cell string) float64 {
	number, _ := n.read(strings.Map(func(c rune) rune {
		switch {
		case c == '(':
			return '-'
		case c == ')' || c == '%' || unicode.In(c, unicode.Sc, unicode.Zs):
			return -1
		}
		return c
	}, cell))
	amount, _ := strconv.ParseFloat(number, 64)
	return amount
}
