package rawjson

import (
	"bytes"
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

// Scan calls number with the spelling of each number in json, and returns how
// deeply its objects and arrays nest. It takes one pass at any depth.
func Scan(json []byte, number func([]byte)) (deepest int) {
	for i, depth := 0, 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			i = closingQuote(json, i)
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		case c == '-' || '0' <= c && c <= '9':
			start := i
			for i+1 < len(json) && strings.IndexByte("0123456789+-.eE", json[i+1]) >= 0 {
				i++
			}
			number(json[start : i+1])
		}
	}
	return deepest
}

// closingQuote returns the end of the string that opens at i.
func closingQuote(json []byte, i int) int {
	for {
		n := bytes.IndexByte(json[i+1:], '"')
		if n < 0 {
			return len(json)
		}
		i += n + 1
		escapes := 0
		for json[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}
