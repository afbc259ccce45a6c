package cli_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/readside/readside/internal/testenv"
)

// An answer is a command line, and text that its output must have.
type answer struct{ command, want string }

// In these, an argument that starts with @ is a file under READSIDE_DATA.
var dataSets = []struct {
	name, model string
	answers     []answer
}{
	{"countries", `
views: {borders: {type: country, unroll: borders}}
graph:
  nodes: {Country: {type: country}}
  edges: {BORDERS: {type: country, from: {node: Country, field: _id}, to: {node: Country, field: borders}}}`,
		[]answer{
			{"import @countries/countries.json --type country --id cca3", `{"written":250,"unchanged":0,"failed":0}`},
			{"deploy", `{"declarations":3}`},
			{"query borders DEU", rows("DEU", "AUT BEL CHE CZE DNK FRA LUX NLD POL")},
			{"query borders DEU --group", `{"key":"DEU","count":9}`},
			{"graph triangles BORDERS", `"edges":325,"triangles":173}`},
			{"graph suggest BORDERS DEU --limit 1", `{"label":"Country","key":"ITA","score":3,"common":["AUT","CHE","FRA"]}`},
		}},
	{"restaurants", `views: {by_food: {key: type_of_food}}`,
		[]answer{
			{"import @restaurants/restaurant.json", `{"written":2548,"unchanged":0,"failed":0}`},
			{"deploy", `{"declarations":1}`},
			{"query by_food --group", `{"key":"Curry","count":902}`},
		}},
	{"movielens", `
views: {ratings_of: {type: rating, key: movieId}}
ladders: {most_rated: {type: movie, tally: ratings_of}}`,
		[]answer{
			{"import @movielens/movies.csv --type movie --id movieId --split genres=|", `{"written":9742,"unchanged":0,"failed":0}`},
			{"import @movielens/ratings.csv --type rating", `{"written":100836,"unchanged":0,"failed":0}`},
			{"deploy", `{"declarations":2}`},
			{"rank most_rated", `{"id":"356","score":329,"rank":1,"of":9742,"next":null,"to_tie":null,"to_pass":null}`},
			{"rank most_rated 318", `{"id":"318","score":317,"rank":2,"of":9742,"next":"356","to_tie":12,"to_pass":13}`},
		}},
	{"facebook", `
graph:
  nodes: {User: {}}
  edges: {KNOWS: {from: {node: User, field: source}, to: {node: User, field: target}}}`,
		[]answer{
			{"import @facebook/edges.csv", `{"written":88234,"unchanged":0,"failed":0}`},
			{"deploy", `{"declarations":2}`},
			{"graph triangles KNOWS", `{"nodes":4039,"edges":88234,"triangles":1612010}`},
		}},
	{"animaldb", `views: {all: {key: _id}}`,
		[]answer{
			{
				"import @animaldb/animaldb_all_docs_1.json @animaldb/animaldb_all_docs_2.json @animaldb/animaldb_all_docs_3.json @animaldb/animaldb_all_docs_4.json",
				`{"written":9,"unchanged":1,"failed":0}`,
			},
			{"deploy", `{"declarations":1}`},
			{"query all --group=0", `{"key":null,"count":9}`},
		}},
}

func rows(key, ids string) string {
	var b strings.Builder
	for id := range strings.FieldsSeq(ids) {
		b.WriteString(`{"key":"` + key + `","id":"` + id + "\"}\n")
	}
	return b.String()
}

// TestData checks the known answers of public data, and that every store gives
// the same output.
func TestData(t *testing.T) {
	t.Parallel()
	for _, set := range dataSets {
		var outputs sync.Map // by command, from the store that answered first
		for _, store := range stores {
			t.Run(set.name+"/"+store.name, func(t *testing.T) {
				if set.name == "movielens" || set.name == "facebook" {
					testenv.Large(t)
				}
				t.Parallel()
				p := newProject(t, set.model, store.address(t))
				for _, a := range set.answers {
					args := strings.Fields(a.command)
					for i, arg := range args {
						if name, ok := strings.CutPrefix(arg, "@"); ok {
							args[i] = testenv.Data(t, name)
						}
					}
					got := p.run(args...)
					if !strings.Contains(got, a.want) {
						t.Fatalf("readside %s\n got %s\nwant %s", a.command, got, a.want)
					}
					first, _ := outputs.LoadOrStore(a.command, got)
					equal(t, got, first.(string))
				}
			})
		}
	}
}
