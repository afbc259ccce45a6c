package records_test

import "testing"

func TestJSON(t *testing.T) { run(t, jsonExamples) }

var jsonExamples = []example{
	{name: "lines", text: "{\"a\": 1.50}\r\n\r\n{\"a\":12345678901234567890}", want: []string{`1 {"a":1.50}`, `3 {"a":12345678901234567890}`}},
	{name: "array", text: "[\n {\"a\":\"]}\\\"\\\\\"},\n {\"a\":2},\n]", want: []string{`2 {"a":"]}\"\\"}`, `3 {"a":2}`}},
	{name: "an array a line", text: "[{\"a\":1}]\n[{\"a\":2}]\n", want: []string{`1 {"a":1}`, `2 {"a":2}`}},
	{name: "one after another", text: "{\n \"a\": 1\n}{\"a\":2} {\n\"a\":3}", want: []string{`1 {"a":1}`, `3 {"a":2}`, `3 {"a":3}`}},
	{name: "under a table's name", file: "f.csv", text: `{"a":1,"b":2}`, want: []string{`1 {"a":1,"b":2}`}},
	{name: "extended", text: `{"n":{"$numberLong":"5"}}`, want: []string{`1 {"n":5}`}},
	{name: "extended lookalike from a store", text: `{"_id":"a","_rev":"1-a","n":{"$numberLong":"5"}}`, want: []string{`1 {"_id":"a","_rev":"1-a","n":{"$numberLong":"5"}}`}},

	{name: "docs", text: "{\"new_edits\":false,\"docs\":[{\"a\":1},\n{\"a\":2}],\"bookmark\":\"x\"}\n{\"docs\":[]}", want: []string{`1 {"a":1}`, `2 {"a":2}`}},
	{
		name: "all_docs",
		text: `{"total_rows":4,"offset":0,"rows":[
{"id":"a","key":"a","value":{"rev":"1-a"},"doc":{"_id":"a"}},
{"id":"b","key":"b","value":{"rev":"2-b","deleted":true},"doc":null},
{"key":"c","error":"not_found"}
]}
{"rows":[{"id":"d","doc":{"_id":"d"}}]}`,
		want: []string{`2 {"_id":"a"}`, `3 ! "b" is deleted`, `4 ! "c" is not_found`, `6 {"_id":"d"}`},
	},
	{name: "all_docs without documents", text: `{"rows":[{"id":"a","value":{"rev":"1-a"}},{"id":"b","value":{"rev":"1-b"}}]}`, want: []string{`1 ! include_docs=true`}},
	{name: "docs in a document", text: `{"docs":[{"a":1}],"_id":"x"}`, want: []string{`1 {"docs":[{"a":1}],"_id":"x"}`}},
	{name: "docs that are not objects", text: `{"docs":["a.pdf"]}`, want: []string{`1 {"docs":["a.pdf"]}`}},
	{name: "rows of something else", text: `{"rows":[{"id":1}]}`, want: []string{`1 {"rows":[{"id":1}]}`}},
	{name: "docs among records", text: "{}\n{\"docs\":[{}]}", want: []string{`1 {}`, `2 {"docs":[{}]}`}},

	{
		name: "bad lines",
		text: `oops
{"a":1
{"a":"x}
{"a":
{"ok":1}
{"a":{"b":1}},"c":2}
[1]
{"a":1,"a":2}
{"a":1,}
{"a":NaN}
{"_id":ObjectId("55f14312c7447c3da7051b26")}
{"at":new Date(5)}
// note
{"a":[
{"ok":2}`,
		want: []string{
			`1 ! must be a JSON object`, `2 ! invalid JSON`, `3 ! invalid JSON`, `4 ! invalid JSON`, `5 {"ok":1}`, `6 ! invalid JSON`,
			`7 ! must be a JSON object`, `8 ! "a" appears twice`, `9 ! remove the comma`, `10 ! NaN is not`, `11 ! ObjectId is the MongoDB shell's`,
			`12 ! new Date is the MongoDB shell's`, `13 ! no comments`, `14 ! not closed`, `15 {"ok":2}`,
		},
	},
	{name: "bad elements", text: `[{"a":1},5,"x",{"a":tru},{"a":2}]`, want: []string{`1 {"a":1}`, `1 ! JSON object`, `1 ! JSON object`, `1 ! invalid JSON`, `1 {"a":2}`}},
	{name: "unclosed element on its line", text: "[\n{\"a\":1,\n{\"a\":2}\n]", want: []string{`2 ! invalid JSON`, `3 {"a":2}`}},
	{name: "unclosed element in one line", text: `[{"a":1},{"a":2,{"a":3}]`, want: []string{`1 {"a":1}`, `1 ! rest of the file was not read`}},
	{
		name: "inner objects of a broken record are not records",
		text: "[\n {\n  \"a\": \"x,\n  \"b\": [\n   {\"c\":1}\n  ]\n },\n {\"ok\":1}\n]",
		want: []string{`2 ! lines 2 to 7 were skipped`, `8 {"ok":1}`},
	},
	{name: "nor without indentation", text: "{\n\"a\": \"x,\n\"b\": [\n{\"c\":1}\n]\n}", want: []string{`1 ! rest of the file was not read`}},
	{name: "unfinished but not last", text: " {\"a\":\n{\"a\":2}", want: []string{`1 ! not closed`, `2 {"a":2}`}},
	{name: "NULs between lines", text: "{\"a\":1}\n\x00\x00\n{\"a\":2}", want: []string{`1 {"a":1}`, `2 ! JSON object`, `3 {"a":2}`}},
	{name: "cut in a record", text: "[{\"a\":1},\n{\"a\":\"x", want: []string{`1 {"a":1}`, `2 ! cut short`}},
	{name: "cut in a list", text: `{"docs":[{"a":1},`, want: []string{`1 {"a":1}`, `1 ! cut short`}},
	{name: "cut in a wrapper", text: `{"docs":[{"a":1}]`, want: []string{`1 {"a":1}`, `1 ! cut short`}},
	{name: "fenced", text: "```json\n{}\n```\n", want: []string{`1 ! code fence`, `2 {}`, `3 ! code fence`}},
}
