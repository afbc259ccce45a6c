package rawjson

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/tidwall/gjson"
)

func FuzzMembersAgreeWithGJSON(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` { "a" : 1 , "b\"\\" : [ {"c":"]}\\"} , 2 ] , "\u00e9":"x\ny","d":{},"e":null ,"f":-1.5e+3} `, `{"":"","t":true}`, `[1]`, `{"a":"`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got := Members(data) // broken JSON must not panic either
		Scan(data, func([]byte) {})
		if v := Parse(data); json.Valid(data) && v.IsObject() {
			var want Object
			v.ForEach(func(name, value gjson.Result) bool {
				want = append(want, Member{name.Str, value})
				return true
			})
			if !reflect.DeepEqual(got, want) {
				t.Errorf("\n got %#v\nwant %#v", got, want)
			}
		}
	})
}

func TestCanonical(t *testing.T) {
	const (
		loose = ` {"b": [4.0, -0.0, 1E3, 1e-7, 1e20, 1000000000000000000000, 9007199254740993, 0.10000000000000001], "a": "\u00e9\/\n"} `
		want  = `{"a":"é/\n","b":[4,0,1000,1e-7,100000000000000000000,1e+21,9007199254740993,0.1]}`
	)
	if got := string(AppendCanonical(nil, Parse([]byte(loose)))); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
	if Equal([]byte(`9007199254740993`), []byte(`9007199254740992`)) {
		t.Error("two integers that share a float are equal")
	}
}
