package extjson_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/readside/readside/internal/extjson"
)

var conversions = []struct{ in, want string }{
	{`{"$oid":"55F14312c7447c3da7051b26"}`, `"55f14312c7447c3da7051b26"`},
	{`{"$date":"2024-01-31T10:20:30Z"}`, `"2024-01-31T10:20:30.000Z"`},
	{`{"$date":"2024-01-31T10:20:30.5+02:00"}`, `"2024-01-31T08:20:30.500Z"`},
	{`{"$date":"2024-01-31T22:20:30.123-0500"}`, `"2024-02-01T03:20:30.123Z"`},
	{`{"$date":{"$numberLong":"-1"}}`, `"1969-12-31T23:59:59.999Z"`},
	{`{"$date":1706696430000}`, `"2024-01-31T10:20:30.000Z"`},
	{`{"$date":{"$numberLong":"253402300800000"}}`, `"+010000-01-01T00:00:00.000Z"`},
	{`{"$date":{"$numberLong":"-62198755200000"}}`, `"-000001-01-01T00:00:00.000Z"`},
	{`{"$date":{"$numberLong":"9223372036854775807"}}`, `"+292278994-08-17T07:12:55.807Z"`},
	{`{"$numberInt":"-7"}`, `-7`},
	{`{"$numberLong":"9223372036854775807"}`, `9223372036854775807`},
	{`{"$numberLong":42}`, `42`},
	{`{"$numberDouble":"1.0"}`, `1.0`},
	{`{"$numberDouble":"-1.2345678921232E+18"}`, `-1.2345678921232E+18`},
	{`{"$numberDouble":"-Infinity"}`, `"-Infinity"`},
	{`{"$numberDouble":"NaN"}`, `"NaN"`},
	{`{"$numberDecimal":"19.90"}`, `19.90`},
	{`{"$numberDecimal":"0.1234567890123456789012"}`, `"0.1234567890123456789012"`},
	{`{"$numberDecimal":"1E+400"}`, `"1E+400"`},
	{`{"$numberDecimal":"Infinity"}`, `"Infinity"`},
	{`{"$binary":{"base64":"AQID","subType":"00"}}`, `"AQID"`},
	{`{"$type":"80","$binary":"AQID"}`, `"AQID"`},
	{`{"$binary":{"subType":"04","base64":"c//SZESzTGmQ6OfR38A11A=="}}`, `"73ffd264-44b3-4c69-90e8-e7d1dfc035d4"`},
	{`{"$binary":{"base64":"c//SZESzTGmQ6OfR38A11A==","subType":"03"}}`, `"c//SZESzTGmQ6OfR38A11A=="`},
	{`{"$uuid":"73FFD264-44b3-4c69-90e8-e7d1dfc035d4"}`, `"73ffd264-44b3-4c69-90e8-e7d1dfc035d4"`},
	{`{"$regularExpression":{"pattern":"^a\\d","options":"i"}}`, `"/^a\\d/i"`},
	{`{"$regex":"^a","$options":""}`, `"/^a/"`},
	{`{"$timestamp":{"i":2,"t":1}}`, `{"t":1,"i":2}`},
	{`{"$ref":"users","$id":{"$numberInt":"5"},"$db":"app"}`, `{"$ref":"users","$id":5,"$db":"app"}`},
	{`{"$dbPointer":{"$ref":"users","$id":{"$oid":"55f14312c7447c3da7051b26"}}}`, `{"$ref":"users","$id":"55f14312c7447c3da7051b26"}`},
	{`{"$minKey":1}`, `"MinKey"`},
	{`{"$maxKey":1}`, `"MaxKey"`},
	{`{"$undefined":true}`, `null`},
	{`{"$symbol":"s"}`, `"s"`},
	{`{"$code":"f()"}`, `"f()"`},
	{`{"$code":"f()","$scope":{"n":{"$numberInt":"1"}}}`, `{"code":"f()","scope":{"n":1}}`},
	{`[ { "$numberInt" : "1" }, [{"a": {"$numberInt":"2"}}], 3.50 ]`, `[ 1, [{"a": 2}], 3.50 ]`},
}

func inDocument(value string) []byte { return []byte(` {"a":"é","v":` + value + `,"z":1.0}`) }

func TestPlain(t *testing.T) {
	for _, c := range conversions {
		if got := extjson.Plain(inDocument(c.in)); !bytes.Equal(got, inDocument(c.want)) {
			t.Errorf("%s gives %s, want %s", c.in, got, c.want)
		}
	}
}

func TestPlainKeepsLookalikes(t *testing.T) {
	for _, value := range []string{
		`"$5"`, `{"$date":"soon"}`, `{"$date":"2024-01-31T10:20:30Z","x":1}`, `{"$date":null}`, `{"$ref":"#/a"}`,
		`{"$oid":"xyz"}`, `{"$oid":5}`, `{"$numberInt":"1.5"}`, `{"$numberDouble":"1,5"}`, `{"$numberDecimal":""}`,
		`{"$regex":"^a"}`, `{"$binary":"*","$type":"00"}`, `{"$timestamp":{"t":1}}`, `{"$minKey":0}`,
		`{"$numberInt":"1","a":1,"b":2}`, `{"$uuid":"1"}`, `{"$gt":5}`,
	} {
		if got := extjson.Plain(inDocument(value)); !bytes.Equal(got, inDocument(value)) {
			t.Errorf("%s gives %s", value, got)
		}
	}
}

func TestFitsFloat(t *testing.T) {
	for want, numbers := range map[bool][]string{
		true: {"0", "-0", "12", "-1.50", "1e5", "1.23E+05", "0e999", "9007199254740991", "0.30000000000000004", "0.10000000000000001", "1.000000000000000000000"},
		false: {"", "-", "01", "+1", ".5", "5.", "1e", "1e+", "0x10", "1_000", "NaN", "1 ", "1e400", "1e-400",
			"9007199254740992", "1000000000000000000", "9007199254740993.0", "0.1234567890123456789"},
	} {
		for _, s := range numbers {
			if extjson.FitsFloat(s) != want {
				t.Errorf("FitsFloat(%q) = %t", s, !want)
			}
		}
	}
}

func FuzzPlain(f *testing.F) {
	for _, c := range conversions {
		f.Add(c.in)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if doc := inDocument(value); json.Valid(doc) && !json.Valid(extjson.Plain(doc)) {
			t.Errorf("%s gives invalid JSON: %s", doc, extjson.Plain(doc))
		}
	})
}

func BenchmarkPlain(b *testing.B) {
	for name, value := range map[string]string{"plain": `"55f14312c7447c3da7051b26"`, "extended": conversions[0].in} {
		doc := []byte(`{"_id":` + value + `,"address":"228 City Road","name":"Curry House","outcode":"CF24","rating":5,"tags":["a","b"]}`)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(doc)))
			for b.Loop() {
				extjson.Plain(doc)
			}
		})
	}
}
