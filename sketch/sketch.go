// Package sketch answers questions about large streams in little memory, within an
// error that the caller chooses: whether an item was seen ([Bloom]), how many differ
// ([Distinct]), how often each came ([Counts]), and how alike two vectors are
// ([Hyperplanes]). [Redis] shares sketches between processes.
//
// Hashing and binary forms are the same in every process. Make a sketch with its
// New function, or unmarshal into its zero value. A sketch is not safe for
// concurrent use: give each goroutine its own, and merge them.
package sketch

import (
	"errors"
	"fmt"

	"github.com/readside/readside"
)

// ErrMismatch means that two sketches were made with different settings, and so
// cannot be merged or compared.
var ErrMismatch = errors.New("the sketches have different shapes")

// A binary form begins with magic, a letter for its kind, and the format, which
// covers the hashing as well.
const (
	magic      = "RS"
	format     = 1
	headerSize = len(magic) + 2
)

type kind struct {
	letter byte
	name   string
}

var (
	bloomKind     = kind{'B', "Bloom filter"}
	distinctKind  = kind{'D', "distinct counter"}
	countsKind    = kind{'C', "count-min sketch"}
	signatureKind = kind{'S', "signature"}
)

func (k kind) header() []byte { return append([]byte(magic), k.letter, format) }

// body returns what follows the header.
func (k kind) body(data []byte) ([]byte, error) {
	switch {
	case len(data) < headerSize || string(data[:len(magic)]) != magic || data[len(magic)] != k.letter:
		return nil, k.invalid("the data holds something else")
	case data[headerSize-1] != format:
		return nil, k.invalid("it has format %d, and this version of readside reads %d", data[headerSize-1], format)
	}
	return data[headerSize:], nil
}

func (k kind) invalid(reason string, args ...any) error {
	return fmt.Errorf("%w %s: %s", readside.ErrInvalid, k.name, fmt.Sprintf(reason, args...))
}

func (k kind) damaged() error { return k.invalid("the data is cut short or damaged") }

func (k kind) unmade() error { return k.invalid("it is a zero value") }

// fraction checks that the named setting lies strictly between 0 and 1.
func (k kind) fraction(name string, value float64) error {
	if value > 0 && value < 1 {
		return nil
	}
	return k.invalid("%s is %v, and must lie between 0 and 1", name, value)
}
