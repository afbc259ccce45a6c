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
	{name: "one odd cell", text: "a\n1\nten\n2\n", want: []string{`3 ? "ten" is not a plain number`, `2 {"a":"1"}`, `3 {"a":"ten"}`, `4 {"a":"2"}`}},
	{name: "placeholders", text: "a,b\n1,NA\nn/a,-\n#DIV/0!,NA\n", want: []string{`3 ? "n/a" stay text (2 in all)`, `2 {"a":1,"b":"NA"}`, `3 {"a":"n/a","b":"-"}`, `4 {"a":"#DIV/0!","b":"NA"}`}},
	{name: "a placeholder among codes", text: "a\n01\nNA\n2\n", want: []string{`2 {"a":"01"}`, `3 {"a":"NA"}`, `4 {"a":"2"}`}},
	{name: "decimal commas", text: "a;b\n1,5;x\n−2;y\n", want: []string{`2 ? "1,5" read as 1.5`, `2 {"a":1.5,"b":"x"}`, `3 {"a":-2,"b":"y"}`}},
	{name: "thousands points", text: "a;b\n1.234,50;1.200\n", want: []string{`2 ? as 1234.50`, `2 ? "1.200" read as 1200`, `2 {"a":1234.50,"b":1200}`}},
	{name: "thousands spaces", text: "a;b;c\n1 234,5;1\u202f200;555 123 456\n", want: []string{`2 ? as 1234.5`, `2 ? as 1200`, `2 ? not a plain number`, `2 {"a":1234.5,"b":1200,"c":"555 123 456"}`}},
	{name: "thousands commas", text: "a,b,c\n\"1,234.5\",\"1,200\",1.200\n", want: []string{`2 ? as 1234.5`, `2 ? as 1200`, `2 {"a":1234.5,"b":1200,"c":1.200}`}},
	{name: "decimal points between semicolons", text: "a;b\n2.5;1.200\n", want: []string{`2 {"a":2.5,"b":1.200}`}},
	{name: "either mark", text: "a;b\n1.200;1,200\n", want: []string{`2 ? --decimal`, `2 ? --decimal`, `2 {"a":"1.200","b":"1,200"}`}},
	{name: "both marks", text: "a;b;c\n2.5;2,5;1.200\n", want: []string{`2 ? as 2.5`, `2 ? --decimal`, `2 {"a":2.5,"b":2.5,"c":"1.200"}`}},
	{name: "both marks in a column", text: "a;b\n2.5;x\n2,5;y\n", want: []string{`3 ? "2,5" is not a plain number`, `2 {"a":"2.5","b":"x"}`, `3 {"a":"2,5","b":"y"}`}},
	{name: "a comma by name", text: "a,b\n1.200,\"1,5\"\n", opts: records.Options{Decimal: ","}, want: []string{`2 {"a":1200,"b":1.5}`}},
	{name: "a point by name", text: "a;b\n1.200;1,200\n", opts: records.Options{Decimal: "."}, want: []string{`2 {"a":1.200,"b":1200}`}},
	{name: "no mark by name", text: "a\n", opts: records.Options{Decimal: "comma"}, want: []string{`0 ! a point or a comma`}},
	{
		name: "lists and addresses", text: "a,b,c\n\"1,5\",\"101,102,103\",192.168.100.101\n",
		want: []string{`2 ? --decimal , or --split`, `2 ? or a list`, `2 ? or a list`, `2 {"a":"1,5","b":"101,102,103","c":"192.168.100.101"}`},
	},

	{name: "total", text: "id,n\n1,5\n2,7\nTotal,12\n", want: []string{`2 {"id":1,"n":5}`, `3 {"id":2,"n":7}`, `4 ? row of totals`}},
	{name: "total among names", text: "a;n\nx;5,50 €\ny;7 €\nSumme:;12,50 €\n", want: []string{`2 ? is text`, `2 {"a":"x","n":"5,50 €"}`, `3 {"a":"y","n":"7 €"}`, `4 ? row of totals`}},
	{name: "total that is a mean", text: "a,b,n\nx,y,5\nx,y,7\n,Total,6\n", want: []string{`4 ? may be a record`, `2 {"a":"x","b":"y","n":5}`, `3 {"a":"x","b":"y","n":7}`, `4 {"b":"Total","n":6}`}},
	{name: "total without a label", text: "a,n\nw,1\nx,1\ny,1\nz,2\n,5\n", want: []string{`2 {"a":"w","n":1}`, `3 {"a":"x","n":1}`, `4 {"a":"y","n":1}`, `5 {"a":"z","n":2}`, `6 ? row of totals`}},
	{name: "a gap and no sum", text: "a,n\nw,1\nx,1\ny,1\nz,2\n,6\n", want: []string{`2 {"a":"w","n":1}`, `3 {"a":"x","n":1}`, `4 {"a":"y","n":1}`, `5 {"a":"z","n":2}`, `6 {"n":6}`}},
	{name: "a sum by chance", text: "a,n\nx,1\ny,2\n,3\n", want: []string{`2 {"a":"x","n":1}`, `3 {"a":"y","n":2}`, `4 {"n":3}`}},
	{name: "a firm called Total", text: "a,n\nShell,9\nTotal,8\n", want: []string{`2 {"a":"Shell","n":9}`, `3 {"a":"Total","n":8}`}},
	{name: "total as a category", text: "a,n\nTotal,4\nTotal,4\n", want: []string{`2 {"a":"Total","n":4}`, `3 {"a":"Total","n":4}`}},

	{name: "telephone numbers", text: "a\n+15550100\n", want: []string{`2 {"a":"+15550100"}`}},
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
