package readside_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/exampledb"
	"github.com/readside/readside/internal/rawjson"
)

type line struct {
	ID     string `json:"id,omitempty"`
	UserID string `json:"user_id,omitempty"`
	Item   string `json:"item,omitempty"`
	State  string `json:"state,omitempty"`
	Qty    int    `json:"qty"`
}

type order struct {
	Note  string         `json:"note,omitempty"`
	Name  string         `json:"name"`
	Price float64        `json:"price"`
	Lines []line         `json:"lines"`
	Best  line           `json:"best,omitzero"`
	Tags  map[string]int `json:"tags"`
	Next  *line          `json:"next,omitempty"`
	Big   []float64      `json:"big"`
	Point [2]float64     `json:"point"`
}

func TestUpdateKeepsWhatItsStructDoesNotKnow(t *testing.T) {
	const a, b, c = `{"item":"a","qty":1,"x":1}`, `{"item":"b","qty":2,"x":2}`, `{"item":"c","qty":3,"x":3}`
	const refused = ""
	const abc = `{"lines":[` + a + `,` + b + `,` + c + `]}`
	for name, tc := range map[string]struct {
		stored string
		change func(*order)
		want   string
	}{
		"numbers that a float would round": {
			`{"price":9007199254740993,"name":"a"}`, func(o *order) { o.Name = "b" }, `{"price":9007199254740993,"name":"b"}`,
		},
		"null":                  {`{"price":null}`, func(o *order) { o.Name = "b" }, `{"price":null,"name":"b"}`},
		"a field that is unset": {`{"note":"a","x":1}`, func(o *order) { o.Note = "" }, `{"x":1}`},
		"another letter case":   {`{"NAME":"a"}`, func(o *order) { o.Name = "b" }, `{"NAME":"b"}`},
		"a struct that was zero": {
			`{"best":{"x":1}}`, func(o *order) { o.Best.Qty = 2 }, `{"best":{"x":1,"qty":2}}`,
		},
		"map entries": {
			`{"tags":{"a":1,"A":2}}`, func(o *order) { delete(o.Tags, "a"); o.Tags["b"] = 0 }, `{"tags":{"A":2,"b":0}}`,
		},
		"a longer array": {`{"point":[1,2,3]}`, func(o *order) { o.Point[0] = 9 }, `{"point":[9,2,3]}`},
		"edit an element": {
			abc, func(o *order) { o.Lines[1].Qty = 9 }, `{"lines":[` + a + `,{"item":"b","qty":9,"x":2},` + c + `]}`,
		},
		"reverse": {abc, func(o *order) { slices.Reverse(o.Lines) }, `{"lines":[` + c + `,` + b + `,` + a + `]}`},
		"insert": {
			abc, func(o *order) { o.Lines = slices.Insert(o.Lines, 1, line{Item: "n"}) },
			`{"lines":[` + a + `,{"item":"n","qty":0},` + b + `,` + c + `]}`,
		},
		"drop the first and append": {
			abc, func(o *order) { o.Lines = append(o.Lines[1:], line{Item: "n", Qty: 7}) },
			refused,
		},
		"one id leaves and another comes in its place": {
			`{"lines":[{"id":"a"},{"id":"b","item":"t","x":1}]}`, func(o *order) { o.Lines[1].ID = "e" },
			`{"lines":[{"id":"a"},{"id":"e","item":"t","qty":0}]}`,
		},
		"an id that may be the element's own changes": {
			`{"lines":[{"user_id":"b","x":1}]}`, func(o *order) { o.Lines[0].UserID = "e" }, refused,
		},
		"edit the only text": {
			`{"lines":[{"item":"a","x":1}]}`, func(o *order) { o.Lines[0].Item = "z" }, `{"lines":[{"item":"z","x":1}]}`,
		},
		"rename and move": {abc, func(o *order) { o.Lines[0].Item = "z"; o.Lines = append(o.Lines[1:], o.Lines[0]) }, refused},
		"a struct becomes zero and a pointer nil": {
			`{"best":{"qty":1,"x":1},"next":{"qty":1,"x":2}}`, func(o *order) { o.Best.Qty, o.Next = 0, nil }, `{"best":{"x":1}}`,
		},
		"drop one of numbers that round alike": {
			`{"big":[9007199254740993,9007199254740992]}`, func(o *order) { o.Big = o.Big[1:] }, refused,
		},
		"edit and move": {
			abc, func(o *order) { o.Lines[0].Qty = 9; o.Lines = append(o.Lines[1:], o.Lines[0]) },
			`{"lines":[` + b + `,` + c + `,{"item":"a","qty":9,"x":1}]}`,
		},
		"every counter goes up": {
			`{"lines":[{"qty":1,"x":1},{"qty":2,"x":2},{"qty":3,"x":3}]}`,
			func(o *order) {
				for i := range o.Lines {
					o.Lines[i].Qty++
				}
			},
			refused,
		},
		"every counter goes up, with nothing unknown": {
			`{"lines":[{"qty":1},{"qty":2}]}`, func(o *order) { o.Lines[0].Qty++; o.Lines[1].Qty++ }, `{"lines":[{"qty":2},{"qty":3}]}`,
		},
		"every counter goes up, with ids": {
			abc, func(o *order) { o.Lines[0].Qty++; o.Lines[1].Qty++; o.Lines = o.Lines[:2] },
			`{"lines":[{"item":"a","qty":2,"x":1},{"item":"b","qty":3,"x":2}]}`,
		},
		"two swap their states": {
			`{"lines":[{"item":"a","state":"on","x":1},{"item":"b","state":"off","x":2}]}`,
			func(o *order) { o.Lines[0].State, o.Lines[1].State = "off", "on" },
			`{"lines":[{"item":"a","state":"off","x":1},{"item":"b","state":"on","x":2}]}`,
		},
		"drop one and rename its neighbour": {abc, func(o *order) { o.Lines = o.Lines[1:]; o.Lines[0].Item = "z" }, refused},
		"elements that look alike": {
			`{"lines":[{"qty":1,"x":1},{"qty":1,"x":2},{"qty":1,"x":3}]}`,
			func(o *order) { o.Lines[0].Qty = 5; o.Lines = append(o.Lines, line{}) },
			`{"lines":[{"qty":5,"x":1},{"qty":1,"x":2},{"qty":1,"x":3},{"qty":0}]}`,
		},
		"drop one of elements that look alike": {
			`{"lines":[{"qty":1,"x":1},{"qty":1,"x":2},{"qty":1,"x":3}]}`,
			func(o *order) { o.Lines = o.Lines[1:] },
			refused,
		},
	} {
		t.Run(name, func(t *testing.T) {
			db := exampledb.Open(`{"_id":"o",` + tc.stored[1:])
			defer db.Close()
			var wantErr error
			if tc.want == refused {
				tc.want, wantErr = tc.stored, readside.ErrInexact
			}
			if _, err := readside.Update(ctx, db, "o", func(o *order) error { tc.change(o); return nil }); !errors.Is(err, wantErr) {
				t.Errorf("got error %v, want %v", err, wantErr)
			}
			doc, err := readside.Get[readside.Doc](ctx, db, "o")
			if got := rawjson.Members(doc.JSON).Without("_id", "_rev").AppendJSON(nil); err != nil || string(got) != tc.want {
				t.Errorf("error %v\n got %s\nwant %s", err, got, tc.want)
			}
		})
	}
}
