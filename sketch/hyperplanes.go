package sketch

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// Hyperplanes turn vectors into short signatures that keep the angles between
// them. The same settings give the same planes, so there is nothing to store or
// merge. They are safe for concurrent use.
type Hyperplanes struct {
	dimensions int
	normals    []float32 // one plane after another
}

// A Signature says on which side of each plane a vector lies.
type Signature struct {
	dimensions uint32
	sides      []uint64
}

const maxNormals = 1 << 26

// NewHyperplanes returns planes for vectors of the given length. With probability
// 1-risk, an angle told from two signatures is within maxError radians of the truth.
func NewHyperplanes(dimensions int, maxError, risk float64) (*Hyperplanes, error) {
	if err := cmp.Or(signatureKind.fraction("the error", maxError), signatureKind.fraction("the risk", risk)); err != nil {
		return nil, err
	}
	// Hoeffding's bound: each plane parts two vectors with probability angle/π.
	share := maxError / math.Pi
	planes := 64 * math.Ceil(math.Log(2/risk)/(2*share*share)/64)
	switch {
	case dimensions < 1:
		return nil, signatureKind.invalid("there are %d dimensions, and must be 1 or more", dimensions)
	case planes*float64(dimensions) > maxNormals:
		return nil, signatureKind.invalid("the planes would take more than 256 MB; allow a larger error")
	}
	h := &Hyperplanes{dimensions, make([]float32, int(planes)*dimensions)}
	// Twelve uniform numbers add up to a nearly normal one. Unlike NormFloat64,
	// that takes no logarithm, whose last digit differs between processors.
	random := rand.NewPCG(format, uint64(dimensions))
	for i := range h.normals {
		total := -6 * math.MaxUint16
		for range 12 {
			total += int(random.Uint64() >> 48)
		}
		h.normals[i] = float32(total)
	}
	return h, nil
}

// Sign returns the signature of vector, which must be finite and not all zeros.
func (h *Hyperplanes) Sign(vector []float32) (Signature, error) {
	var length float64
	for _, x := range vector {
		length += math.Abs(float64(x))
	}
	switch {
	case len(vector) != h.dimensions:
		return Signature{}, signatureKind.invalid("the vector has %d dimensions, and the planes %d", len(vector), h.dimensions)
	case length == 0 || math.IsNaN(length) || math.IsInf(length, 0):
		return Signature{}, signatureKind.invalid("the vector has no direction: it is zero, or not finite")
	}
	planes := len(h.normals) / h.dimensions
	s := Signature{uint32(h.dimensions), make([]uint64, planes/64)}
	for plane := range planes {
		var dot float64 // the products are exact, so fusing them changes nothing
		for i, n := range h.normals[plane*h.dimensions:][:len(vector)] {
			dot += float64(n) * float64(vector[i])
		}
		s.sides[plane/64] |= math.Float64bits(dot) >> 63 << (plane % 64)
	}
	return s, nil
}

// Angle estimates the angle between two vectors, from 0 to π. Its cosine is their
// cosine similarity.
func (s Signature) Angle(other Signature) (float64, error) {
	switch {
	case s.sides == nil || other.sides == nil:
		return 0, signatureKind.unmade()
	case s.dimensions != other.dimensions || len(s.sides) != len(other.sides):
		return 0, fmt.Errorf("%w: the signatures come from different planes", ErrMismatch)
	}
	differing := 0
	for i, word := range s.sides {
		differing += bits.OnesCount64(word ^ other.sides[i])
	}
	return math.Pi * float64(differing) / float64(64*len(s.sides)), nil
}

// Buckets returns a key for each 16 planes. Vectors at a small angle are likely to
// share one, so an index of these keys finds candidates without comparing all pairs.
func (s Signature) Buckets() []uint64 {
	keys := make([]uint64, 4*len(s.sides))
	for i := range keys {
		keys[i] = uint64(i)<<16 | s.sides[i/4]>>(i%4*16)&0xffff
	}
	return keys
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (s Signature) MarshalBinary() ([]byte, error) {
	if s.sides == nil {
		return nil, signatureKind.unmade()
	}
	shape := uint64(s.dimensions)<<32 | uint64(len(s.sides))
	return binary.Append(signatureKind.header(), binary.BigEndian, slices.Concat([]uint64{shape}, s.sides))
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (s *Signature) UnmarshalBinary(data []byte) error {
	body, err := signatureKind.body(data)
	if err != nil {
		return err
	}
	words := make([]uint64, len(body)/8)
	if n, _ := binary.Decode(body, binary.BigEndian, words); n != len(body) || len(words) < 2 || uint32(words[0]) != uint32(len(words)-1) {
		return signatureKind.damaged()
	}
	*s = Signature{uint32(words[0] >> 32), words[1:]}
	return nil
}
