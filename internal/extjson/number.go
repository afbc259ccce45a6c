package extjson

import (
	"strconv"
	"strings"

	"github.com/readside/readside/internal/rawjson"
)

// IsNumber reports whether s is a number as JSON spells it.
func IsNumber(s string) bool {
	s = strings.TrimPrefix(s, "-")
	rest, ok := cutDigits(s)
	if !ok || s[0] == '0' && len(s)-len(rest) > 1 {
		return false
	}
	if strings.HasPrefix(rest, ".") {
		rest, ok = cutDigits(rest[1:])
	}
	if ok && len(rest) > 1 && (rest[0] == 'e' || rest[0] == 'E') {
		if rest = rest[1:]; rest[0] == '+' || rest[0] == '-' {
			rest = rest[1:]
		}
		rest, ok = cutDigits(rest)
	}
	return ok && rest == ""
}

func cutDigits(s string) (rest string, found bool) {
	i := 0
	for i < len(s) && '0' <= s[i] && s[i] <= '9' {
		i++
	}
	return s[i:], i > 0
}

// FitsFloat reports whether s is a JSON number that a float64, and so a view
// written in JavaScript, holds to its last written digit. A whole number must
// also be below 2^53, where neighbors can still be told apart.
func FitsFloat(s string) bool {
	const (
		alwaysExact = 15 // Any decimal of this many digits survives a float64.
		neverExact  = 18 // No float64 needs this many.
	)
	if !IsNumber(s) {
		return false
	}
	if len(s) <= alwaysExact && !strings.ContainsAny(s, "eE") {
		return true
	}
	f, err := strconv.ParseFloat(s, 64)
	if err != nil {
		return false
	}
	if rawjson.IsInteger(s) {
		return !rawjson.IsLarge(f)
	}
	digits := significant(s)
	return digits == "" ||
		len(digits) < neverExact && digits == significant(strconv.FormatFloat(f, 'e', len(digits)-1, 64))
}

// significant returns a number's digits without leading and trailing zeros.
func significant(s string) string {
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		s = s[:i]
	}
	return strings.Trim(strings.Replace(s, ".", "", 1), "-0")
}
