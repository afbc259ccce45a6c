package index

import (
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/filter"
)

// A changed hash would make every store rebuild its views.
func TestHashIsFrozenAndIgnoresSpelling(t *testing.T) {
	for _, def := range []Definition{
		{
			Name: "one", Unroll: "u", Values: []string{"a", "b"}, Fold: true, Sum: "s",
			Select: filter.Spec{TypeField: "type", Type: "t", Where: readside.Where{readside.Is("x", 1, 2), readside.Has("y")}},
		},
		{
			Name: "other", Unroll: "u", Key: []Part{{Path: `\u`}}, Values: []string{"b", "a", "b"}, Fold: true, Sum: "s",
			Select: filter.Spec{TypeField: "type", Type: "t", Where: readside.Where{readside.Has("y"), readside.Is("x", 2.0, 1, 1)}},
		},
	} {
		ix, err := Compile(def)
		if err != nil {
			t.Fatal(err)
		}
		if want := "cc270a1ce4f937c145ec0db6c03ea6d3"; ix.Hash() != want {
			t.Errorf("%s has the hash %s, want %s", def.Name, ix.Hash(), want)
		}
	}
}
