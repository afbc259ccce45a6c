package extjson

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/readside/readside/internal/rawjson"
)

// Each function here returns plain JSON, and whether its arguments had the
// shape that the type requires.

func objectID(v gjson.Result) (string, bool) {
	id, err := hex.DecodeString(v.Str)
	return quote(hex.EncodeToString(id)), err == nil && len(id) == 12
}

func integer(v gjson.Result) (string, bool) {
	n, err := strconv.ParseInt(spelling(v), 10, 64)
	return strconv.FormatInt(n, 10), err == nil
}

func double(v gjson.Result) (string, bool) {
	if notFinite(v.Str) {
		return v.Raw, true
	}
	s := spelling(v)
	return s, IsNumber(s)
}

func decimal(v gjson.Result) (string, bool) {
	s := spelling(v)
	if FitsFloat(s) {
		return s, true
	}
	return quote(s), IsNumber(s) || notFinite(s)
}

func notFinite(s string) bool {
	return s == "NaN" || s == "Infinity" || s == "-Infinity"
}

// spelling returns a number's text. The specification puts it in a string, but
// some exporters leave it bare.
func spelling(v gjson.Result) string {
	if v.Type == gjson.Number {
		return v.Raw
	}
	return v.Str
}

func date(v gjson.Result) (string, bool) {
	t, ok := instant(v)
	if !ok {
		return "", false
	}
	t = t.UTC()
	if year := t.Year(); year < 0 || year > 9999 {
		// ISO 8601's expanded form, as JavaScript writes and reads it.
		return fmt.Sprintf(`"%+07d%s"`, year, t.Format("-01-02T15:04:05.000Z")), true
	}
	return t.Format(`"2006-01-02T15:04:05.000Z"`), true
}

func instant(v gjson.Result) (time.Time, bool) {
	if v.Type == gjson.String {
		t, err := time.Parse(time.RFC3339, v.Str)
		if err != nil {
			t, err = time.Parse("2006-01-02T15:04:05Z0700", v.Str) // MongoDB 2.6 wrote no colon.
		}
		return t, err == nil
	}
	if m, n := members(v); n == 1 && m[0].name == "$numberLong" {
		v = m[0].value
	}
	ms, err := strconv.ParseInt(spelling(v), 10, 64)
	return time.UnixMilli(ms), err == nil
}

func binary(data, subtype gjson.Result) (string, bool) {
	const uuidSubtype = 4
	b, dataErr := base64.StdEncoding.DecodeString(data.Str)
	kind, kindErr := strconv.ParseUint(spelling(subtype), 16, 8)
	if data.Type != gjson.String || dataErr != nil || kindErr != nil {
		return "", false
	}
	if kind == uuidSubtype && len(b) == 16 {
		return formatUUID(b), true
	}
	return quote(data.Str), true
}

func uuid(v gjson.Result) (string, bool) {
	b, err := hex.DecodeString(strings.ReplaceAll(v.Str, "-", ""))
	if err != nil || len(b) != 16 {
		return "", false
	}
	return formatUUID(b), true
}

func formatUUID(b []byte) string {
	return fmt.Sprintf(`"%x-%x-%x-%x-%x"`, b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func regex(pattern, options gjson.Result) (string, bool) {
	return quote("/" + pattern.Str + "/" + options.Str), pattern.Type == gjson.String && options.Type == gjson.String
}

func timestamp(t, i gjson.Result) (string, bool) {
	return `{"t":` + t.Raw + `,"i":` + i.Raw + `}`, t.Type == gjson.Number && i.Type == gjson.Number
}

// pointer gives a DBPointer the shape of a DBRef. A DBRef needs no conversion
// of its own: it is an ordinary object whose $id is converted like any value.
func pointer(ref, id gjson.Result) (string, bool) {
	plain, ok := convert(id)
	return `{"$ref":` + ref.Raw + `,"$id":` + plain + `}`, ok && ref.Type == gjson.String
}

func quote(s string) string { return string(rawjson.AppendString(nil, s)) }
