package bsonjson

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside/internal/extjson"
)

const (
	// LastSubtype is the highest binary subtype among [Spellings].
	LastSubtype = bson.TypeBinaryMD5
	// maxSpellings bounds those of an object, which multiply with its members.
	maxSpellings = 500
)

// Spellings returns values whose [ID] may be id. They include every such value
// but binary data above [LastSubtype], text that is not UTF-8, and some that
// are written as objects.
func Spellings(id string) []any {
	values := textSpellings(id)
	if gjson.Valid(id) && id[0] != '"' && id[0] != '[' {
		values = append(values, jsonSpellings(gjson.Parse(id))...)
	}
	return values
}

// textSpellings returns the values that become the JSON string s.
func textSpellings(s string) []any {
	values := []any{s, bson.JavaScript(s)}
	switch s {
	case "MinKey":
		return append(values, bson.MinKey{})
	case "MaxKey":
		return append(values, bson.MaxKey{})
	case "NaN", "Infinity", "-Infinity":
		values = append(values, numberSpellings(s)...)
	}
	if id, err := bson.ObjectIDFromHex(s); err == nil {
		values = append(values, id)
	}
	if t, ok := parseDate(s); ok {
		values = append(values, bson.DateTime(t.UnixMilli()))
	}
	if data, err := hex.DecodeString(strings.ReplaceAll(s, "-", "")); err == nil && len(s) == 36 && len(data) == 16 {
		values = append(values, bson.Binary{Subtype: bson.TypeBinaryUUID, Data: data})
	}
	if data, err := base64.StdEncoding.DecodeString(s); err == nil {
		for subtype := range LastSubtype + 1 {
			if subtype < bson.TypeBinaryUUIDOld || len(data) == 16 {
				values = append(values, bson.Binary{Subtype: subtype, Data: data})
			}
		}
	}
	return values
}

// parseDate also reads years outside 0 to 9999, which package time does not.
func parseDate(s string) (time.Time, bool) {
	const leapYear = 2000
	cut := len(s) - len(dateLayout) + len("2006")
	if cut < 0 || !strings.HasSuffix(s, "Z") {
		return time.Time{}, false
	}
	year, yearErr := strconv.Atoi(s[:cut])
	t, err := time.Parse(dateLayout, strconv.Itoa(leapYear)+s[cut:])
	return t.AddDate(year-leapYear, 0, 0), yearErr == nil && err == nil
}

func numberSpellings(s string) (values []any) {
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return []any{n}
	}
	if f, err := strconv.ParseFloat(s, 64); err == nil {
		values = append(values, f)
	}
	if d, err := bson.ParseDecimal128(s); err == nil {
		values = append(values, d)
	}
	return values
}

func jsonSpellings(v gjson.Result) []any {
	switch {
	case v.Type == gjson.String:
		return textSpellings(v.Str)
	case v.Type == gjson.Null:
		return []any{nil}
	case v.IsBool():
		return []any{v.Bool()}
	case extjson.IsNumber(v.Raw):
		return numberSpellings(v.Raw)
	case !v.IsObject():
		return nil
	}
	objects := []any{bson.D{}}
	v.ForEach(func(name, member gjson.Result) bool {
		var longer []any
		for _, value := range jsonSpellings(member) {
			for _, object := range objects {
				if len(longer) < maxSpellings && !strings.HasPrefix(name.Str, "$") && !strings.Contains(name.Str, "\x00") {
					longer = append(longer, append(slices.Clip(object.(bson.D)), bson.E{Key: name.Str, Value: value}))
				}
			}
		}
		objects = longer
		return len(objects) > 0
	})
	return objects
}
