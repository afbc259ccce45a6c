package keys

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/tidwall/gjson"

	"github.com/readside/readside/internal/rawjson"
)

// A number is its tag and the nearest float64, in eight bytes that sort. Past
// 2^53 several integers share that float, so the distance from it follows: one
// byte for its sign and length, then its magnitude, inverted if negative.
const (
	// FloatLen is the length of a number's tag and float.
	FloatLen   = 9
	noDistance = 0x80
)

// Number returns the one-part key for f, which must be finite.
func Number(f float64) Key {
	return encodeNumber(f, nil)
}

func parseNumber(v gjson.Result) (Key, bool) {
	if math.IsInf(v.Num, 0) {
		return "", false
	}
	if !rawjson.IsLarge(v.Num) || !rawjson.IsInteger(v.Raw) {
		return Number(v.Num), true
	}
	n, _ := new(big.Int).SetString(v.Raw, 10)
	return integer(n), true
}

func integer(n *big.Int) Key {
	f, _ := n.Float64()
	return encodeNumber(f, new(big.Int).Sub(n, floatToInt(f)))
}

func floatToInt(f float64) *big.Int {
	n, _ := big.NewFloat(f).Int(nil)
	return n
}

func encodeNumber(f float64, distance *big.Int) Key {
	bits := math.Float64bits(f) | 1<<63 // also makes -0 equal 0
	if f < 0 {
		bits = ^bits &^ (1 << 63)
	}
	b := binary.BigEndian.AppendUint64(append(make([]byte, 0, 16), tagNumber), bits)
	switch {
	case !rawjson.IsLarge(f):
	case distance == nil:
		b = append(b, noDistance)
	default:
		magnitude := distance.Bytes()
		b = append(b, byte(noDistance+distance.Sign()*len(magnitude)))
		if distance.Sign() < 0 {
			invert(magnitude)
		}
		b = append(b, magnitude...)
	}
	return Key(b)
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

// Float returns the float64 nearest to the first part, which must be a number.
func (k Key) Float() float64 {
	bits := binary.BigEndian.Uint64([]byte(k[1:FloatLen]))
	if bits>>63 == 0 {
		return math.Float64frombits(^bits)
	}
	return math.Float64frombits(bits &^ (1 << 63))
}

// IsLarge reports whether the first part is a number that JavaScript cannot
// tell from its neighbours.
func (k Key) IsLarge() bool { return k.IsNumber() && rawjson.IsLarge(k.Float()) }

func (k Key) numberLen() int {
	if !k.IsLarge() {
		return FloatLen
	}
	n := int(k[FloatLen]) - noDistance
	return FloatLen + 1 + max(n, -n)
}

// exact returns the value of a large one-part number.
func (k Key) exact() *big.Int {
	n, magnitude := floatToInt(k.Float()), []byte(k[FloatLen+1:])
	if k[FloatLen] < noDistance {
		invert(magnitude)
		return n.Sub(n, new(big.Int).SetBytes(magnitude))
	}
	return n.Add(n, new(big.Int).SetBytes(magnitude))
}

func (k Key) numberText() string {
	f := k.Float()
	if k.IsLarge() && (k[FloatLen] != noDistance || math.Abs(f) < 1e21) {
		return k.exact().String()
	}
	return string(rawjson.AppendFloat(nil, f))
}

// nextNumber returns the smallest number above a one-part number.
func (k Key) nextNumber() Key {
	if !k.IsLarge() {
		return Number(math.Nextafter(k.Float(), math.Inf(1)))
	}
	n := k.exact()
	if f, _ := n.Add(n, big.NewInt(1)).Float64(); math.IsInf(f, 0) {
		return False
	}
	return integer(n)
}
