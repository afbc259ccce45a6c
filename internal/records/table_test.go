package records_test

import (
	"strings"
	"testing"

	"github.com/readside/readside/internal/records"
)

func TestTable(t *testing.T) { run(t, tableExamples) }

func TestLastCellDecidesTheKind(t *testing.T) {
	got := transcript(t.Context(), "", strings.NewReader("zip\n"+strings.Repeat("90210\n", 100_000)+"01001\n"), records.Options{})
	expect(t, []string{got[0], got[len(got)-1]}, []string{`2 {"zip":"90210"}`, `100002 {"zip":"01001"}`})
}

var twoRows = []string{`2 {"a":1,"b":"x"}`, `3 {"a":2.50,"b":"y"}`}

var tableExamples = []example{
	{name: "commas", text: "a,b\n1,x\n2.50,y", want: twoRows},
	{name: "CRLF", text: "a,b\r\n1,x\r\n2.50,y\r\n", want: twoRows},
	{name: "CR", text: "a,b\r1,x\r2.50,y\r", want: twoRows},
	{name: "semicolons", file: "f.csv", text: "a;b\n1;x\n2.50;y\n", want: twoRows},
	{name: "tabs", file: "f.CSV", text: "a\tb\n1\tx\n2.50\ty\n", want: twoRows},
	{name: "bars", text: "a|b\n1|x\n2.50|y\n", want: twoRows},
	{name: "padding", text: "a , b,,\n 1 , \"x\",,\n\"2.50\",y ,,\n,,,\n  \n", want: twoRows},
	{name: "sep line", text: "sep=:\na:b\n1:x,y\n", want: []string{`3 {"a":1,"b":"x,y"}`}},
	{name: "commas in a tabbed file", text: "a, b\tc\nx, y\t\n\tz\n", want: []string{`2 {"a, b":"x, y"}`, `3 {"c":"z"}`}},
	{name: "one column of lists", text: "genres\nA|B|C\nD|E\n", want: []string{`2 {"genres":"A|B|C"}`, `3 {"genres":"D|E"}`}},
	{name: "quoted", text: "a,b\n\"x\r\n\r\n\"\"y\"\"\",\" z \"\n\n,w\n", want: []string{`2 {"a":"x\n\n\"y\"","b":" z "}`, `6 {"b":"w"}`}},
	{name: "quote as a character", text: "a,b\n5\" nail,1\n", want: []string{`2 {"a":"5\" nail","b":1}`}},
	{name: "quotes in a tabbed file", file: "f.tsv", text: "a\tb\n\"Big\" Al\t1\n", want: []string{`2 {"a":"\"Big\" Al","b":1}`}},

	{
		name: "kinds",
		text: "_id,zip,big,n,yes\n1,01001,1234567890123456789,-1e3,true\n2,90210,5,,false\n",
		want: []string{`2 {"_id":"1","zip":"01001","big":"1234567890123456789","n":-1e3,"yes":"true"}`, `3 {"_id":"2","zip":"90210","big":"5","yes":"false"}`},
	},
	{name: "decimal commas", text: "a;b\n1,5;x\n", want: []string{`2 ? "1,5" is not a plain number`, `2 {"a":"1,5","b":"x"}`}},
	{name: "one odd cell", text: "a\n1\nn/a\n2\n", want: []string{`3 ? "n/a" is not a plain number`, `2 {"a":"1"}`, `3 {"a":"n/a"}`, `4 {"a":"2"}`}},
	{name: "dates", text: "a,b\n31.01.2024,2024-01-31\n", want: []string{`2 {"a":"31.01.2024","b":"2024-01-31"}`}},
	{
		name: "text and split", text: "a,b,c\n1,x| y|,1|2\n2,,3\n",
		opts: records.Options{Text: []string{"a"}, Split: map[string]string{"b": "|", "c": "|"}},
		want: []string{`2 {"a":"1","b":["x","y"],"c":[1,2]}`, `3 {"a":"2","c":[3]}`},
	},
	{name: "unknown column", text: "a\n1\n", opts: records.Options{Text: []string{"A"}}, want: []string{`0 ! the columns are ["a"]`}},

	{name: "numbers for a header", text: "0,01\n1,2\n", want: []string{`1 ! --columns`}},
	{name: "some numbers in a header", text: "land,2019,2020\nx,1,2\n", want: []string{`1 ? --columns`, `2 {"land":"x","2019":1,"2020":2}`}},
	{name: "columns", text: "0,1\n", opts: records.Options{Columns: []string{"a", "b"}}, want: []string{`1 {"a":0,"b":1}`}},
	{name: "columns that repeat the header", text: "a,b\n0,1\n", opts: records.Options{Columns: []string{"a", "b"}}, want: []string{`2 {"a":0,"b":1}`}},
	{name: "title", text: "Sales\nMade,today\n\na,b,c\n1,2,3\n", want: []string{`1 ? line 4`, `5 {"a":1,"b":2,"c":3}`}},
	{name: "padded title", text: "Sales, 2024;\na;b\n1;2\n", want: []string{`1 ? line 2`, `3 {"a":1,"b":2}`}},
	{name: "two-row header", text: "Who,,What,\na,b,c,d\n1,2,3,4\n", want: []string{`1 ! two rows`}},
	{name: "repeated name", text: "a,b,a\n1,2,3\n", want: []string{`1 ! two columns are named "a"`}},
	{name: "unnamed index", text: ",a\n0,x\n", want: []string{`1 ? "column1"`, `2 {"column1":0,"a":"x"}`}},
	{name: "unnamed and empty", text: "a,,b\n1,,2\n", want: []string{`2 {"a":1,"b":2}`}},
	{name: "unnamed and filled", text: "a,,b\n1,2,3\n", want: []string{`1 ! column 2 has no name`}},
	{name: "fenced", text: "```csv\na,b,c\n1,2,3\n```\n", want: []string{`1 ! code fence`}},
	{name: "header only", text: "a,b\n", want: []string{`0 ? no records`}},

	{name: "ragged", text: "a,b,c\n1,2\nx,2,3,4\nA note\n1,2,3\n", want: []string{`2 {"a":1,"b":2}`, `3 ! has 4 cells`, `4 ! one cell`, `5 {"a":1,"b":2,"c":3}`}},
	{name: "cut in a row", text: "a,b,c\n1,2,3\n4,5", want: []string{`2 {"a":1,"b":2,"c":3}`, `3 ! cut short`}},
	{name: "quote never closed", text: "a,b\n1,\"x\n2,y\n3,z\n", want: []string{`2 ! quote is not closed`, `3 {"a":2,"b":"y"}`, `4 {"a":3,"b":"z"}`}},
	{name: "quote closed by a later cell", text: "a,b\n1,\"x\n2,y\n3,\"z\"\n", want: []string{`2 ! quote is not closed`, `3 {"a":2,"b":"y"}`, `4 {"a":3,"b":"z"}`}},
	{name: "quote closed by an inch mark", text: "a,b\nx,\"y\n5\",z\n", want: []string{`2 ! quote is not closed`, `3 {"a":"5\"","b":"z"}`}},
}
