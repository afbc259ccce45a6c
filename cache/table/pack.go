package table

import (
	"encoding/binary"
	"errors"
	"strconv"
	"strings"
)

// A value is packed as the number of its shape, then what fills the shape's holes.
// A shape is JSON with its strings and numbers cut out, and is stored once for the
// table. Shape 0 stands for plain JSON. Unpacking gives back the same bytes.
const (
	textHole    = 1 // a length, then that many bytes
	decimalHole = 2 // one varint: the digits, how many follow the point, and the sign

	scaleBits = 5
	maxDigits = 17 // these fit 64 bits beside the scale and the sign

	// Values with ever new shapes, such as maps, must not grow the head for ever.
	maxShapeBytes = 64 << 10
)

type packer struct {
	shapes  []string
	numbers map[string]int
	size    int

	shape, fill []byte // scratch
}

// pack appends the packed form of text, which is valid, compact JSON.
func (p *packer) pack(dst, text []byte) []byte {
	p.cut(text)
	number, known := p.numbers[string(p.shape)]
	if !known {
		if p.size+len(p.shape) > maxShapeBytes {
			return append(append(dst, 0), text...)
		}
		if p.numbers == nil {
			p.numbers = map[string]int{}
		}
		shape := string(p.shape)
		p.shapes, p.size = append(p.shapes, shape), p.size+len(shape)
		number = len(p.shapes)
		p.numbers[shape] = number
	}
	return append(binary.AppendUvarint(dst, uint64(number)), p.fill...)
}

// cut splits text into p.shape and p.fill.
func (p *packer) cut(text []byte) {
	shape, fill := p.shape[:0], p.fill[:0]
	for i := 0; i < len(text); {
		end := i + 1
		switch c := text[i]; {
		case c == '"':
			for ; text[end] != '"'; end++ {
				if text[end] == '\\' {
					end++
				}
			}
			if end++; end < len(text) && text[end] == ':' {
				shape = append(shape, text[i:end]...)
			} else {
				shape, fill = append(shape, '"', textHole, '"'), appendSized(fill, text[i+1:end-1])
			}
		case c == '-' || '0' <= c && c <= '9':
			for end < len(text) && text[end] != ',' && text[end] != '}' && text[end] != ']' {
				end++
			}
			if decimal, ok := parseDecimal(text[i:end]); ok {
				shape, fill = append(shape, decimalHole), binary.AppendUvarint(fill, decimal)
			} else {
				shape, fill = append(shape, textHole), appendSized(fill, text[i:end])
			}
		default:
			shape = append(shape, c)
		}
		i = end
	}
	p.shape, p.fill = shape, fill
}

func appendSized[T string | []byte](dst []byte, data T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// cutSized undoes appendSized.
func cutSized(data []byte) (sized, rest []byte, ok bool) {
	length, n := binary.Uvarint(data)
	if n <= 0 || length > uint64(len(data)-n) {
		return nil, nil, false
	}
	return data[n : n+int(length)], data[n+int(length):], true
}

func parseDecimal(number []byte) (decimal uint64, ok bool) {
	var digits, scale, sign uint64
	count := 0
	for i, c := range number {
		switch {
		case '0' <= c && c <= '9':
			digits, count = digits*10+uint64(c-'0'), count+1
		case c == '-' && i == 0:
			sign = 1
		case c == '.':
			scale = uint64(len(number) - i - 1)
		default:
			return 0, false
		}
	}
	return (digits<<scaleBits|scale)<<1 | sign, count <= maxDigits
}

func appendDecimal(dst []byte, decimal uint64) []byte {
	if decimal&1 == 1 {
		dst = append(dst, '-')
	}
	var buf [20]byte
	digits := strconv.AppendUint(buf[:0], decimal>>(scaleBits+1), 10)
	scale := int(decimal >> 1 & (1<<scaleBits - 1))
	switch whole := len(digits) - scale; {
	case scale == 0:
		return append(dst, digits...)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	default:
		return append(append(append(dst, "0."...), strings.Repeat("0", -whole)...), digits...)
	}
}

var errDamaged = errors.New("the stored bytes are damaged")

// unpack appends the JSON that was packed.
func unpack(dst []byte, packed string, shapes []string) ([]byte, error) {
	fill := []byte(packed)
	number, n := binary.Uvarint(fill)
	if n <= 0 || number > uint64(len(shapes)) {
		return nil, errDamaged
	}
	if fill = fill[n:]; number == 0 {
		return append(dst, fill...), nil
	}
	for _, c := range []byte(shapes[number-1]) {
		switch c {
		case textHole:
			text, rest, ok := cutSized(fill)
			if !ok {
				return nil, errDamaged
			}
			dst, fill = append(dst, text...), rest
		case decimalHole:
			decimal, n := binary.Uvarint(fill)
			if n <= 0 {
				return nil, errDamaged
			}
			dst, fill = appendDecimal(dst, decimal), fill[n:]
		default:
			dst = append(dst, c)
		}
	}
	if len(fill) > 0 {
		return nil, errDamaged
	}
	return dst, nil
}
