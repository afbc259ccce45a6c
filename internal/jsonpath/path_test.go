package jsonpath

import (
	"testing"

	"github.com/readside/readside/internal/rawjson"
)

func TestValue(t *testing.T) {
	doc := rawjson.Members([]byte(`{"a":[{"b":1,"0":2},{"b":[3]}],"a.b":4,"m":{"y":5,"*":6},"\\":7}`))
	for text, want := range map[string]string{
		`a.b`: `[1,[3]]`, `a.1.b`: `[3]`, `a.1.b.0`: `3`, `a.\0`: `[2]`, `a.00`: ``, `a.2`: ``,
		`a\.b`: `4`, `m.*`: `[6,5]`, `m.\*`: `6`, `*.y`: `[5]`, `\\`: `7`, `m.y.z`: ``,
	} {
		path, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(path.Value(doc)); got != want || path.String() != text {
			t.Errorf("%s is spelled %s and gives %s, want %s", text, path, got, want)
		}
	}
}

func TestBadPaths(t *testing.T) {
	for _, text := range []string{"", ".", "a.", ".a", "a..b", `a\`, "\xff"} {
		if path, err := Parse(text); err == nil {
			t.Errorf("%q was read as %v", text, path)
		}
	}
}
