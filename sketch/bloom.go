package sketch

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/bits-and-blooms/bloom/v3"
)

// A Bloom filter tells whether an item may have been added. It never forgets one.
type Bloom struct{ filter *bloom.BloomFilter }

const (
	bloomHeaderSize = headerSize + 8                 // then the numbers of words and of hashes
	maxBloomBits    = 1<<32 - 8*bloomHeaderSize - 64 // what a Redis string holds
	maxBloomHashes  = 1 << 11
)

// NewBloom returns a filter that, while it holds up to capacity items, takes at
// most the share falsePositives of other items for its own.
func NewBloom(capacity int, falsePositives float64) (*Bloom, error) {
	if err := bloomKind.fraction("the rate of false positives", falsePositives); err != nil {
		return nil, err
	}
	if capacity < 1 {
		return nil, bloomKind.invalid("the capacity is %d, and must be 1 or more", capacity)
	}
	// The usual formula gives the mean rate, and only for a fractional number of
	// hashes. This one takes whole hashes, and leaves room for chance.
	rate, items := 0.9*falsePositives, float64(capacity)
	hashes := max(1, math.Round(-math.Log2(rate)))
	bits := -hashes * (items + 2*math.Sqrt(items)) / math.Log1p(-math.Pow(rate, 1/hashes))
	if bits > float64(maxBloomBits) {
		return nil, bloomKind.invalid("it would take more than 512 MB; allow more false positives, or split the items")
	}
	return &Bloom{bloom.New(uint(math.Ceil(bits/64))*64, uint(hashes))}, nil
}

// Add adds item.
func (b *Bloom) Add(item string) { b.filter.AddString(item) }

// MayContain reports false only if item was never added.
func (b *Bloom) MayContain(item string) bool { return b.filter.TestString(item) }

// Merge adds the items of other, which must have been made with the same settings.
func (b *Bloom) Merge(other *Bloom) error {
	if b.filter == nil || other.filter == nil {
		return bloomKind.unmade()
	}
	if err := b.filter.Merge(other.filter); err != nil {
		return fmt.Errorf("%w: %w", ErrMismatch, err)
	}
	return nil
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (b *Bloom) MarshalBinary() ([]byte, error) {
	if b.filter == nil {
		return nil, bloomKind.unmade()
	}
	words := b.filter.BitSet().Words()
	data := binary.BigEndian.AppendUint32(bloomKind.header(), uint32(len(words)))
	return binary.Append(binary.BigEndian.AppendUint32(data, uint32(b.filter.K())), binary.BigEndian, words)
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (b *Bloom) UnmarshalBinary(data []byte) error {
	shape, err := readBloomShape(data)
	if err != nil {
		return err
	}
	if uint64(len(data)) != shape.size() {
		return bloomKind.damaged()
	}
	words := make([]uint64, shape.words)
	if _, err := binary.Decode(data[bloomHeaderSize:], binary.BigEndian, words); err != nil {
		return err
	}
	b.filter = bloom.From(words, shape.hashes)
	return nil
}

type bloomShape struct {
	words  uint64
	hashes uint
}

func readBloomShape(data []byte) (bloomShape, error) {
	body, err := bloomKind.body(data)
	if err != nil {
		return bloomShape{}, err
	}
	if len(data) >= bloomHeaderSize {
		s := bloomShape{uint64(binary.BigEndian.Uint32(body)), uint(binary.BigEndian.Uint32(body[4:]))}
		if s.words > 0 && s.hashes > 0 && s.hashes <= maxBloomHashes {
			return s, nil
		}
	}
	return bloomShape{}, bloomKind.damaged()
}

func (s bloomShape) size() uint64 { return uint64(bloomHeaderSize) + 8*s.words }

// offsets returns where item's bits lie in the binary form, as Redis counts bits:
// from the high end of each word.
func (s bloomShape) offsets(item string) []uint64 {
	offsets := bloom.Locations([]byte(item), s.hashes)
	for i, location := range offsets {
		offsets[i] = 8*uint64(bloomHeaderSize) + (location%(64*s.words) ^ 63)
	}
	return offsets
}
