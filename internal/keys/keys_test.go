package keys

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"unicode"
)

func parse(t *testing.T, json string) Key {
	t.Helper()
	k, err := Parse([]byte(json))
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func TestOrderAndSpelling(t *testing.T) {
	ascending := []string{
		`-1.7976931348623157e+308`, `-100000000000000000257`, `-100000000000000000001`, `-100000000000000000000`, `-99999999999999999999`,
		`-9007199254740993`, `-9007199254740992`, `-1`, `-5e-324`, `0`, `[0,0]`, `[0,""]`, `5e-324`, `1e-7`, `0.000001`, `0.1`, `9007199254740991`,
		`9007199254740992`, `[9007199254740992,"z"]`, `9007199254740993`, `99999999999999999999`, `100000000000000000000`, `1e+21`,
		`1` + strings.Repeat("0", 300), `false`, `true`, `""`, `["",1]`, `"\u0000"`, `"\u0000\u0001"`, `"a"`, `["a","b"]`, `"a\u0000"`, `"é"`, "\"\uffff\"", `"😀"`,
	}
	var previous Key
	for _, json := range ascending {
		k := parse(t, json)
		if k <= previous || k.String() != json {
			t.Errorf("%s reads back as %s, after %s", json, k, previous)
		}
		if !strings.HasPrefix(string(k), string(previous)) && previous.Next() > k || k.Next() <= k+Text("\U0010FFFF") {
			t.Errorf("%s is followed by %s, and %s by %s", previous, previous.Next(), k, k.Next())
		}
		if head, rest := (k + "id").Cut(k.Len()); head != k || rest != "id" {
			t.Errorf("%s is cut into %q and %q", json, head, rest)
		}
		previous = k
	}
}

// Folders hold these bytes.
func TestEncodingIsFrozen(t *testing.T) {
	const want = "10400fffffffffffff" + "108000000000000000" + "10c3400000000000008101" + "2030" + "406100ff0001"
	if got := fmt.Sprintf("%x", string(parse(t, `[-1,-0.0,9007199254740993,false,true,"a\u0000"]`))); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"356": `[356 "356"]`, "true": `[true "true"]`, "-0.5": `[-0.5 "-0.5"]`,
		"0356": `["0356"]`, "356.0": `["356.0"]`, "-0": `["-0"]`, "1e999": `["1e999"]`, "1\n": `["1\n"]`, "": `[""]`,
	} {
		if got := fmt.Sprint(Spellings(text)); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestWithPrefix(t *testing.T) {
	for prefix, end := range map[string]string{
		`"ab"`: `"ac"`, `"a\ud7ff"`: `"a\ue000"`, `"a\udbff\udfff"`: `"b"`, `[1,"\udbff\udfff"]`: `1.0000000000000002`, `""`: `[]`, `true`: `""`,
	} {
		if got := WithPrefix(parse(t, prefix)).To; got != parse(t, end) {
			t.Errorf("%s ends at %s, want %s", prefix, got, end)
		}
	}
}

func TestFoldIsFrozenAndSettles(t *testing.T) {
	hash := sha256.New()
	for r := range unicode.MaxRune + 1 {
		folded := FoldText(string(r))
		if again := FoldText(folded); again != folded {
			t.Errorf("%U folds to %q and then to %q", r, folded, again)
		}
		hash.Write([]byte(folded))
	}
	if got, want := fmt.Sprintf("%.8x", hash.Sum(nil)), "81767c6571dbdbe5"; got != want {
		t.Errorf("the table's hash is %s, want %s", got, want)
	}
}
