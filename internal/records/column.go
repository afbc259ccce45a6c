package records

import (
	"iter"
	"regexp"
	"strings"
	"unicode"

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

	values    int
	numerals  int // The values that a person would read as numbers.
	firstLine int // Of the first value.
	odd       string
	oddLine   int // Of the first value that is not a plain number, if one is not.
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
		c.observeValue(cell, line)
		return
	}
	for item := range c.items(cell) {
		c.observeValue(item, line)
	}
}

func (c *column) observeValue(value string, line int) {
	if c.values++; c.values == 1 {
		c.firstLine = line
	}
	if !c.text && !extjson.FitsFloat(strings.TrimSpace(value)) {
		c.text, c.odd, c.oddLine = true, value, line
	}
	if !c.text || looksNumeric(value) {
		c.numerals++
	}
}

// surprising reports whether the column is text although it seems meant for
// numbers. 01001, 31.01.2024 and 1.2.3 are plainly not.
func (c *column) surprising() bool {
	return c.oddLine > 0 && 2*c.numerals > c.values && !code.MatchString(c.odd)
}

var code = regexp.MustCompile(`^\d+(\.\d\d?\.[\d.]+)?$`)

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
	// The second test only fails if the file has changed since the first pass.
	if number := strings.TrimSpace(value); !c.text && extjson.IsNumber(number) {
		return append(dst, number...)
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

// looksNumeric reports whether a person would take s for a number, however it
// is formatted: 1.234,5 or (12) or $5.
func looksNumeric(s string) bool {
	digits := false
	for _, c := range strings.Trim(s, "+-−() ") {
		switch {
		case unicode.IsDigit(c):
			digits = true
		case !strings.ContainsRune(".,'%", c) && !unicode.In(c, unicode.Zs, unicode.Sc):
			return digits && extjson.IsNumber(s)
		}
	}
	return digits
}
