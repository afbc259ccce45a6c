package rawjson

import (
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// IsLarge reports whether f is so far from zero that it stands for several integers.
func IsLarge(f float64) bool { return math.Abs(f) >= 1<<53 }

// IsInteger reports whether a JSON number is spelled without fraction or
// exponent. Such a number is exact at any size; any other means the nearest
// float64.
func IsInteger(number string) bool { return !strings.ContainsAny(number, ".eE") }

// AppendFloat appends the finite f as JavaScript spells it.
func AppendFloat(dst []byte, f float64) []byte {
	switch abs := math.Abs(f); {
	case abs == 0:
		return append(dst, '0')
	case 1e-6 <= abs && abs < 1e21:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	default:
		return append(dst, strings.Replace(strconv.FormatFloat(f, 'e', -1, 64), "e-0", "e-", 1)...)
	}
}

// appendNumber appends the one spelling that all equal numbers share.
func appendNumber(dst []byte, v gjson.Result) []byte {
	if !IsLarge(v.Num) {
		return AppendFloat(dst, v.Num)
	}
	digits := strconv.FormatFloat(v.Num, 'f', 0, 64)
	switch {
	case math.IsInf(v.Num, 0), IsInteger(v.Raw) && v.Raw != digits:
		return append(dst, v.Raw...)
	case math.Abs(v.Num) < 1e21:
		return append(dst, digits...)
	default:
		return AppendFloat(dst, v.Num)
	}
}
