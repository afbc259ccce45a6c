package storetest

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/views"
)

var byK = views.View{Name: "by_k", Key: views.Fields("k")}

// loadKeys creates the documents a, b, c and so on, with the given JSON at k.
func (f fixture) loadKeys(values ...string) {
	f.Helper()
	for i, value := range values {
		values[i] = fmt.Sprintf(`{"_id":"%c","k":%s}`, 'a'+i, value)
	}
	f.load(values...)
}

func testKeyOrder(f fixture) {
	f.loadKeys(`"\ud83d\ude00"`, `"\uffff"`, `"ab"`, `"a\u200bb"`, `"a\u0001b"`, `"B"`, `""`, `true`, `false`,
		`1e21`, `10`, `2.0`, `2`, `-0.0`, `-1.5`, `null`, `{}`, `[]`, `"2"`)
	f.deploy(byK)
	f.equal(f.rows(byK, views.Query{}),
		"-1.5:o 0:n 2:l 2:m 10:k 1e+21:j false:i true:h '':g '2':s 'B':f 'a\x01b':e 'ab':c 'a\u200bb':d '\uffff':b '\U0001F600':a")
	for _, c := range []struct {
		q    views.Query
		want string
	}{
		{views.Query{Keys: views.Keys("ab")}, "'ab':c"},
		{views.Query{Keys: views.Keys[any]("", false, json.Number("2.0"), json.Number("-0.0"), 1e21, 2)}, "0:n 2:l 2:m 1e+21:j false:i '':g"},
		{views.Query{From: views.Key{10}}, "10:k 1e+21:j"},
		{views.Query{To: views.Key{0}}, "-1.5:o 0:n"},
		{views.Query{From: views.Key{0}, To: views.Key{0}}, "0:n"},
		{views.Query{From: views.Key{false}}, "false:i true:h"},
		{views.Query{To: views.Key{"2"}}, "'':g '2':s"},
		{views.Query{From: views.Key{"b"}, Descending: true}, "'\U0001F600':a '\uffff':b"},
		{views.Query{From: views.Key{11}, To: views.Key{""}}, "1e+21:j false:i true:h '':g"},
		{views.Query{From: views.Key{10}, To: views.Key{2}}, ""},
		{views.Query{Prefix: views.Key{"a"}}, "'a\x01b':e 'ab':c 'a\u200bb':d"},
		{views.Query{Prefix: views.Key{"\uffff"}}, "'\uffff':b"},
	} {
		f.equal(f.rows(byK, c.q), c.want)
	}
}

// A meaning is one view of a few documents, each given as its members.
type meaning struct {
	view views.View
	docs []string
	want string
}

func keyed(paths ...string) views.View { return views.View{Key: paths} }

func where(conditions ...readside.Condition) views.View {
	return views.View{Key: views.Fields("n"), Where: conditions}
}

var statuses = []string{`"n":0,"s":"open"`, `"n":1,"s":["new","x"]`, `"n":2,"s":5`, `"n":3,"s":null`, `"n":4`, `"n":5,"s":[]`, `"n":6,"s":"\ud83d\ude00"`}

var meanings = map[string]meaning{
	"arrays in keys unroll":       {keyed("k"), []string{`"k":["b",["a"],"b",null,{},1,1.0]`}, "1:a 'a':a 'b':a"},
	"a part without a value":      {keyed("x", "y"), []string{`"x":1`, `"x":1,"y":null`, `"x":0,"y":""`}, "0,'':c"},
	"two arrays cross":            {keyed("x", "y"), []string{`"x":[1,2],"y":[3,4]`}, "1,3:a 1,4:a 2,3:a 2,4:a"},
	"paths pass through arrays":   {keyed("p.q"), []string{`"p":[{"q":1},[{"q":[2]}],3,{"r":4}]`}, "1:a 2:a"},
	"an index":                    {keyed("p.1"), []string{`"p":[1,2]`, `"p":{"1":3}`, `"p":"text"`, `"p":[1]`}, "2:a 3:b"},
	"a star":                      {keyed("p.*.q"), []string{`"p":{"x":{"q":1},"y":{"q":2}}`, `"p":[{"q":3}]`}, "1:a 2:a 3:b"},
	"an escaped dot":              {keyed(`p\.q`), []string{`"p.q":1,"p":{"q":2}`}, "1:a"},
	"names that are code":         {keyed(`"]);throw 1;//` + "\u2028"), []string{`"\"]);throw 1;//\u2028":1`}, "1:a"},
	"names that JavaScript knows": {keyed("p.length"), []string{`"p":[1]`, `"p":"abc"`, `"p":{"length":7}`}, "7:c"},
	"inherited names":             {keyed("constructor.name"), []string{`"x":1`, `"constructor":{"name":"n"}`}, "'n':b"},
	"keys that JavaScript knows":  {keyed("k"), []string{`"k":["__proto__","toString","__proto__"]`}, "'__proto__':a 'toString':a"},

	"fold": {
		views.View{Key: views.Fields("k"), Fold: true},
		[]string{`"k":" Ann@X.org\t"`, `"k":["ΟΔΟΣ","οδος"]`, `"k":"Stra\u00dfe\ufeff\u0085"`, `"k":"\ud801\udc00\u0130"`, `"k":5`},
		"5:e 'ann@x.org':a 'strasse':c 'οδοσ':b '\U00010428i':d",
	},
	"unroll": {
		views.View{Unroll: "u"}, []string{`"u":[2,1,2]`, `"u":{"y":0,"x":null}`, `"u":"one"`, `"u":[{"z":1}]`},
		"1:a 2:a 'one':c 'x':b 'y':b",
	},
	"unroll pairs the parts": {
		views.View{Unroll: "u", Key: views.Fields("y", "u.l", "u.f"), Values: views.Fields("u.r")},
		[]string{`"y":1,"u":[{"l":"B","f":"b","r":1},{"l":"A","f":"a"},{"l":"B","f":"b","r":2},{"l":"C"}]`, `"y":2,"u":{"l":"D","f":"d"}`},
		`1,'A','a':a:{} 1,'B','b':a:{"u.r":1} 2,'D','d':b:{}`,
	},
	"unroll a map with its values": {
		views.View{Unroll: "u", Values: views.Fields("u")}, []string{`"u":{"x":5,"y":{"z":1}}`},
		`'x':a:{"u":5} 'y':a:{"u":{"z":1}}`,
	},
	"values": {
		views.View{Key: views.Fields("k"), Values: views.Fields("v", "p.q", "m.*", "gone")},
		[]string{`"k":1,"v":4.0,"p":[{"q":1}],"m":{"b":1,"10":2,"9":3}`, `"k":2,"v":{"b":null,"1":9007199254740993},"p":{"q":null}`},
		`1:a:{"m.*":[2,3,1],"p.q":[1],"v":4} 2:b:{"p.q":null,"v":{"1":9007199254740993,"b":null}}`,
	},

	"where is":        {where(readside.Is("s", "open", "new", "5")), statuses, "0:a 1:b"},
	"where is not":    {where(readside.IsNot("s", "open", "new")), statuses, "2:c 3:d 4:e 5:f 6:g"},
	"where has":       {where(readside.Has("s")), statuses, "0:a 1:b 2:c 5:f 6:g"},
	"where lacks":     {where(readside.Lacks("s")), statuses, "3:d 4:e"},
	"where in a kind": {where(readside.AtMost("s", 5)), statuses, "2:c"},
	"where in text":   {where(readside.Above("s", "\uffff")), statuses, "6:g"},
	"where all hold":  {where(readside.AtLeast("n", 1), readside.Below("n", 3)), statuses, "1:b 2:c"},
}

func testViewMeanings(f fixture) {
	var declarations []views.Declaration
	var docs []string
	for name, m := range meanings {
		m.view.Name, m.view.IDPrefix = name, name+"/"
		declarations = append(declarations, m.view)
		for i, members := range m.docs {
			docs = append(docs, fmt.Sprintf(`{"_id":"%s/%c",%s}`, name, 'a'+i, members))
		}
	}
	f.load(docs...)
	f.deploy(declarations...)
	for _, declaration := range declarations {
		v := declaration.(views.View)
		if got, want := strings.ReplaceAll(f.rows(v, views.Query{}), v.IDPrefix, ""), meanings[v.Name].want; got != want {
			f.Errorf("%s:\n got %s\nwant %s", v.Name, got, want)
		}
	}
}

func testLargeIntegers(f fixture) {
	f.loadKeys(`9007199254740993`, `9007199254740992`, `[9007199254740993,9007199254740992]`, `9007199254740991`,
		`-9007199254740993`, `100000000000000000001`, `1e20`)
	f.deploy(byK)
	const odd = 9007199254740993
	f.equal(f.rows(byK, views.Query{Keys: views.Keys(odd)}), "9007199254740993:a 9007199254740993:c")
	f.equal(f.rows(byK, views.Query{Keys: views.Keys(odd - 1)}), "9007199254740992:b 9007199254740992:c")
	f.equal(f.rows(byK, views.Query{Keys: views.Keys(1e20)}), "100000000000000000000:g")
	f.equal(f.rows(byK, views.Query{From: views.Key{odd}}),
		"9007199254740993:a 9007199254740993:c 100000000000000000000:g 100000000000000000001:f")
	all := "-9007199254740993:e 9007199254740991:d 9007199254740992:b 9007199254740992:c 9007199254740993:a " +
		"9007199254740993:c 100000000000000000000:g 100000000000000000001:f"
	f.equal(f.rows(byK, views.Query{}), all)
	f.equal(f.pagedRows(byK, views.Query{Limit: 1}), all)

	if count, err := views.Count(f.Context(), f.db, byK, odd); err != nil {
		f.fails(err, readside.ErrInexact)
	} else {
		f.equal(count, int64(2))
	}
	f.fails(views.Deploy(f.Context(), f.db, where(readside.Is("k", odd))), readside.ErrInvalid)
}

func testRowLimit(f fixture) {
	list := func(n int) string {
		numbers := make([]string, n)
		for i := range numbers {
			numbers[i] = strconv.Itoa(i)
		}
		return "[" + strings.Join(numbers, ",") + "]"
	}
	pairs := keyed("a", "b")
	f.deploy(byK, pairs)
	for _, text := range []string{`{"k":` + list(index.MaxRows+1) + `}`, `{"a":` + list(400) + `,"b":` + list(400) + `}`} {
		f.fails(readside.Put(f.Context(), f.db, raw(text)), readside.ErrInvalid)
	}
	f.load(`{"a":` + list(400) + `,"b":[1,2]}`)
	f.equal(f.groups(pairs, 0, views.Query{}), "=800/0")
}
