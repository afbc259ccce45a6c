package sketch

import (
	"fmt"
	"math"

	"github.com/axiomhq/hyperloglog"
	"github.com/zeebo/xxh3"
)

// A Distinct estimates how many different items were added. It is a HyperLogLog.
type Distinct struct{ counter *hyperloglog.Sketch }

// NewDistinct returns a counter whose relative error is within maxError 99 times
// in 100 or better. The least maxError is 0.0061.
func NewDistinct(maxError float64) (*Distinct, error) {
	if err := distinctKind.fraction("the error", maxError); err != nil {
		return nil, err
	}
	// Three standard errors, each 1.04 over the root of the number of registers.
	precision := max(7, math.Ceil(2*math.Log2(3*1.04/maxError)))
	if precision > 18 {
		return nil, distinctKind.invalid("the error is %v, and the least on offer is 0.0061", maxError)
	}
	counter, err := hyperloglog.NewSketch(uint8(precision), true)
	return &Distinct{counter}, err
}

// Add adds item.
func (d *Distinct) Add(item string) { d.counter.InsertHash(xxh3.HashString(item)) }

// Count returns the estimate.
func (d *Distinct) Count() uint64 { return d.counter.Estimate() }

// Merge adds the items of other, which must have been made with the same error.
func (d *Distinct) Merge(other *Distinct) error {
	if d.counter == nil || other.counter == nil {
		return distinctKind.unmade()
	}
	if err := d.counter.Merge(other.counter); err != nil {
		return fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	return nil
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (d *Distinct) MarshalBinary() ([]byte, error) {
	if d.counter == nil {
		return nil, distinctKind.unmade()
	}
	return d.counter.AppendBinary(distinctKind.header())
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (d *Distinct) UnmarshalBinary(data []byte) error {
	body, err := distinctKind.body(data)
	if err != nil {
		return err
	}
	counter := new(hyperloglog.Sketch)
	if err := counter.UnmarshalBinary(body); err != nil {
		return distinctKind.invalid("%v", err)
	}
	d.counter = counter
	return nil
}
