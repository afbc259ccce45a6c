package records

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/readside/readside/internal/extjson"
	"github.com/readside/readside/internal/rawjson"
)

// A column learns its kind from every cell in one pass, and writes its cells
// as JSON in the next.
type column struct {
	name      string
	member    []byte // The quoted name and a colon.
	separator string // If set, each cell is a list.
	text      bool
	notation  notation // Of its numbers, unless it is text.

	values, placeholders int
	numerals             int // The values that a person would read as numbers.
	labels               int // The cells that might label a total.
	blanks               int // In the rows that have no such label.

	// The first value of each sort, if there is one.
	first       instance
	placeholder instance
	marked      instance            // A number with a point or a comma.
	odd         [notations]instance // No number in that notation.
	respelled   [notations]instance // A number that JSON spells otherwise.
	unlikeList  bool                // Some value with a mark in it is not like 101,102,103.
}

// An instance is a value and its line, which is 0 until one is set.
type instance struct {
	value string
	line  int
}

func (p *instance) isSet() bool { return p.line > 0 }

func (p *instance) setOnce(value string, line int) {
	if !p.isSet() {
		*p = instance{value, line}
	}
}

// items yields the values in a cell of a column that is split.
func (c *column) items(cell string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for item := range strings.SplitSeq(cell, c.separator) {
			if item = strings.TrimSpace(item); item != "" && !yield(item) {
				return
			}
		}
	}
}

func (c *column) observe(cell string, line int) {
	if c.separator == "" {
		c.observeValue(strings.TrimSpace(cell), line)
		return
	}
	for item := range c.items(cell) {
		c.observeValue(item, line)
	}
}

var triples = regexp.MustCompile(`^\d{3}([.,]\d{3})+$`)

func (c *column) observeValue(value string, line int) {
	c.values++
	if c.first.setOnce(value, line); c.text {
		return
	}
	if extjson.FitsFloat(value) && (c.fits(decimalPoint) && !c.fits(decimalComma) || !strings.Contains(value, ".")) {
		c.numerals++
		return // The usual case, which settles nothing.
	}
	numeric := looksNumeric(value)
	if numeric {
		c.numerals++
	}
	if !c.fits(decimalPoint) && !c.fits(decimalComma) {
		return
	}
	if !numeric && placeholder.MatchString(value) {
		c.placeholders++
		c.placeholder.setOnce(value, line)
		return
	}
	if !c.marked.isSet() && strings.ContainsAny(value, ".,") {
		c.marked = instance{value, line}
	}
	for n := range notations {
		if !c.fits(n) {
			continue
		}
		if number, ok := n.read(value); !ok {
			c.odd[n] = instance{value, line}
		} else if number != value {
			c.respelled[n].setOnce(value, line)
			c.unlikeList = c.unlikeList || !triples.MatchString(value)
		}
	}
}

// fits reports whether every value so far is a number in n, or a placeholder.
func (c *column) fits(n notation) bool { return !c.text && !c.odd[n].isSet() }

// needs reports whether c holds numbers in n that are none in the other notation.
func (c *column) needs(n notation) bool {
	return c.fits(n) && !c.fits(1-n) && (c.unlikeList || !c.respelled[n].isSet())
}

// settle decides what c holds, and returns a note if the user might not expect it.
func (t *table) settle(c *column, usual notation, known bool) (at instance, note string) {
	point, comma := c.fits(decimalPoint), c.fits(decimalComma)
	if !point || comma && usual == decimalComma {
		c.notation = decimalComma
	}
	at = c.respelled[c.notation]
	mark := decimalMarks[c.notation]
	switch {
	case c.text || c.placeholders == c.values:
	case !point && !comma:
		at = slices.MaxFunc(c.odd[:], func(a, b instance) int { return a.line - b.line })
		if 2*c.numerals > c.values && !code.MatchString(at.value) {
			note = fmt.Sprintf("is text, because %.40q is not a plain number like -1234.5: correct the file if it should hold numbers, or confirm with --text", at.value)
		}
	case t.opts.Decimal != mark && at.isSet() && (!c.unlikeList || mark == string(t.separator)):
		note = fmt.Sprintf("is text, because %.40q may be a number or a list: say which with --decimal %s or --split, or confirm with --text", at.value, mark)
	case point && comma && !known && c.marked.isSet() && (at.isSet() || t.separator == ';'):
		at = c.marked
		note = fmt.Sprintf("is text, because the mark in %.40q may set off decimals or thousands: name the decimal mark with --decimal, or confirm with --text", at.value)
	case t.opts.Decimal != mark && at.isSet():
		number, _ := c.notation.read(at.value)
		return at, fmt.Sprintf("holds numbers, with %.40q read as %s", at.value, number)
	case c.placeholder.isSet():
		return c.placeholder, fmt.Sprintf("holds numbers, but cells such as %.40q stay text (%d in all)", c.placeholder.value, c.placeholders)
	default:
		return at, ""
	}
	c.text = true
	return at, note
}

// usualNotation returns the notation for numbers such as 1.234, which both can read.
func (t *table) usualNotation() (usual notation, known bool) {
	if t.opts.Decimal != "" {
		return notation(slices.Index(decimalMarks[:], t.opts.Decimal)), true
	}
	needed := func(n notation) bool {
		return slices.ContainsFunc(t.columns, func(c column) bool { return c.needs(n) })
	}
	point, comma := needed(decimalPoint), needed(decimalComma)
	if comma && !point && t.separator != ',' {
		return decimalComma, true
	}
	return decimalPoint, !comma && (point || t.separator == ',')
}

// code matches what is plainly not meant for a number: 01001, 31.01.2024, 1.2.3 or +15550100.
var code = regexp.MustCompile(`^(\d+(\.\d\d?\.[\d.]+)?|\+\d{7,})$`)

func (c *column) appendCell(dst []byte, cell string) []byte {
	dst = append(dst, c.member...)
	if c.separator == "" {
		return c.appendValue(dst, cell)
	}
	dst = append(dst, '[')
	for item := range c.items(cell) {
		dst = append(c.appendValue(dst, item), ',')
	}
	return closeWith(dst, ']')
}

func (c *column) appendValue(dst []byte, value string) []byte {
	if !c.text {
		if number, ok := c.notation.read(strings.TrimSpace(value)); ok {
			return append(dst, number...)
		}
	}
	return rawjson.AppendString(dst, value)
}

// closeWith ends a JSON container in which a comma follows every element.
func closeWith(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}
