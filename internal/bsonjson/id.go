package bsonjson

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside/internal/extjson"
	"github.com/readside/readside/internal/rawjson"
)

// ID returns an id's plain value as text, and a kind that tells it from others
// with that text. Ids have both in common only if MongoDB takes them for one.
// Both are valid UTF-8, and projections store them, so they must never change.
func ID(v bson.RawValue) (id, kind string) {
	switch v.Type {
	case bson.TypeObjectID:
		return hex.EncodeToString(v.Value), "objectId"
	case bson.TypeInt32, bson.TypeInt64, bson.TypeDouble, bson.TypeDecimal128:
		return number(v)
	case bson.TypeString, bson.TypeSymbol:
		if id = string(text(v)); !utf8.ValidString(id) {
			return validText(id), "string:" + digest(v)
		}
		return id, "string"
	}
	if id = string(appendIDPart(nil, v)); id[0] == '"' {
		id = rawjson.Parse([]byte(id)).Str
	}
	switch v.Type {
	case bson.TypeBoolean:
		return id, "bool"
	case bson.TypeDateTime:
		return id, "date"
	case bson.TypeNull:
		return id, "null"
	case bson.TypeEmbeddedDocument:
		return id, "object:" + digest(v)
	case bson.TypeBinary:
		if subtype, _, ok := v.BinaryOK(); ok && subtype != bson.TypeBinaryBinaryOld {
			return id, "binary" + strconv.Itoa(int(subtype))
		}
	}
	return id, "other:" + digest(v)
}

// appendIDPart is [AppendValue] with one spelling for equal numbers.
func appendIDPart(dst []byte, v bson.RawValue) []byte {
	switch {
	case v.Type == bson.TypeEmbeddedDocument, v.Type == bson.TypeArray:
		return appendNested(dst, v, appendIDPart)
	case !v.IsNumber():
		return AppendValue(dst, v)
	}
	n, _ := number(v)
	if !extjson.IsNumber(n) {
		return rawjson.AppendString(dst, n)
	}
	return append(dst, n...)
}

// digest stands for what an id's text leaves out.
func digest(v bson.RawValue) string {
	sum := sha256.Sum256(appendExact(nil, v))
	return hex.EncodeToString(sum[:16])
}

// appendExact appends bytes that only equal values share.
func appendExact(dst []byte, v bson.RawValue) []byte {
	switch {
	case v.IsNumber():
		n, kind := number(v)
		return fmt.Appendf(dst, "%s %s;", kind, n)
	case v.Type == bson.TypeEmbeddedDocument, v.Type == bson.TypeArray:
		dst = fmt.Appendf(dst, "%d(", v.Type)
		for name, member := range Elements(v.Value) {
			dst = appendExact(fmt.Appendf(dst, "%x=", name), member)
		}
		return append(dst, ')')
	case v.Type == bson.TypeSymbol:
		v.Type = bson.TypeString
	}
	return fmt.Appendf(dst, "%d:%x;", v.Type, v.Value)
}

// number returns the one text that equal numbers of all four types share. Its
// kind is "decimal" for a value that no other type can hold, such as 0.1, which
// differs from the double that is written the same.
func number(v bson.RawValue) (n, kind string) {
	switch v.Type {
	case bson.TypeDouble:
		return double(v.Double()), "number"
	case bson.TypeDecimal128:
		return decimal(v.Decimal128())
	default:
		return strconv.FormatInt(v.AsInt64(), 10), "number"
	}
}

func double(f float64) string {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case f == math.Trunc(f) && -(1<<63) <= f && f < 1<<63:
		return strconv.FormatInt(int64(f), 10)
	}
	return string(rawjson.AppendFloat(nil, f))
}

func decimal(d bson.Decimal128) (n, kind string) {
	const longest = 40 // the most places that are written out
	digits, exponent, err := d.BigInt()
	if err != nil { // NaN or infinite, and spelled as a double is
		return d.String(), "number"
	}
	exact, _ := new(big.Rat).SetString(fmt.Sprintf("%de%d", digits, exponent))
	if exact.IsInt() && exact.Num().IsInt64() {
		return exact.Num().String(), "number"
	}
	if f, same := exact.Float64(); same {
		return double(f), "number"
	}
	all := digits.String()
	significant := strings.TrimRight(all, "0")
	if exponent += len(all) - len(significant); exponent < -longest || exponent > longest {
		return fmt.Sprintf("%se%+d", significant, exponent), "decimal"
	}
	return exact.FloatString(max(0, -exponent)), "decimal"
}
