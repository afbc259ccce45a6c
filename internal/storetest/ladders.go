package storetest

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/readside/readside"
	"github.com/readside/readside/views"
)

// top returns the first n places as "id=score #rank/of >next tie pass", and
// checks that asking for each entry gives the same.
func (f fixture) top(l views.Ladder, n int) []string {
	f.Helper()
	places, err := l.Top(f.Context(), f.db, n)
	f.ok(err)
	var texts []string
	for _, p := range places {
		alone, err := l.Place(f.Context(), f.db, p.ID)
		f.ok(err)
		f.equal(alone, p)
		texts = append(texts, strings.TrimSuffix(fmt.Sprintf("%s=%v #%d/%d >%s %v %v", p.ID, p.Score, p.Rank, p.Of, p.Next, p.ToTie, p.ToPass), " > 0 0"))
	}
	return texts
}

func testStoredScores(f fixture) {
	f.load(
		`{"_id":"a","type":"idea","s":4.1,"b":1}`, `{"_id":"c","type":"idea","s":3.1,"b":"1"}`, `{"_id":"b","type":"idea","s":3.1,"b":1}`,
		`{"_id":"d","type":"idea","s":["x","y"],"b":"z"}`, `{"_id":"e","type":"idea","s":"many"}`, `{"_id":"f","type":"idea","s":-1,"b":1}`,
		`{"_id":"note","s":99}`,
	)
	all := views.Ladder{Name: "all", Type: "idea", Score: "s"}
	boards := views.Ladder{Name: "boards", Type: "idea", Score: "s", Board: "b"}
	f.deploy(all, boards)
	want := []string{"a=4.1 #1/6", "b=3.1 #2/6 >a 1 2", "c=3.1 #2/6 >a 1 2", "d=2 #4/6 >b 1.1 2", "e=0 #5/6 >d 2 3", "f=-1 #6/6 >e 1 2"}
	f.equal(f.top(all, 10), want)
	f.equal(f.top(all, 2), want[:2])
	f.equal(f.top(boards.On("1"), 10), []string{"a=4.1 #1/4", "b=3.1 #2/4 >a 1 2", "c=3.1 #2/4 >a 1 2", "f=-1 #4/4 >b 4.1 5"})
	f.equal(f.top(boards, 1), []string{"e=0 #1/1", "a=4.1 #1/4", "d=2 #1/1"})

	_, missing, err := boards.On("z").Places(f.Context(), f.db, []string{"note", "d", "a", "absent"})
	f.ok(err)
	f.equal(missing, []string{"note", "a", "absent"})
	_, err = all.Place(f.Context(), f.db, "note")
	f.fails(err, readside.ErrNotFound)
}

func testTallies(f fixture) {
	f.load(
		`{"_id":"1","type":"film","slug":"x","year":2000}`, `{"_id":"2","type":"film","slug":"3","year":2000}`, `{"_id":"3","type":"film","year":2001}`,
		`{"film":1,"stars":0.1}`, `{"film":"1","stars":0.2}`, `{"film":1,"stars":"unrated"}`, `{"film":2,"stars":0.3}`, `{"film":"x","stars":5}`,
		`{"_id":"huge","film":2,"stars":1e20}`,
	)
	votes := views.View{Name: "votes", Key: views.Fields("film"), Sum: "stars"}
	byCount := views.Ladder{Type: "film", Tally: votes}
	bySlug := views.Ladder{Type: "film", Tally: votes, At: "slug"}
	byYear := views.Ladder{Type: "film", Tally: votes, Board: "year"}
	f.deploy(byCount, bySlug, byYear)
	f.ok(readside.Delete(f.Context(), f.db, "huge")) // it must leave no trace in the sum

	f.equal(f.top(byCount, 9), []string{"1=3 #1/3", "2=1 #2/3 >1 2 3", "3=0 #3/3 >2 1 2"})
	f.equal(f.top(views.Ladder{Tally: votes}, 9), []string{"1=3 #1/3", "2=1 #2/3 >1 2 3", "x=1 #2/3 >1 2 3"})
	f.equal(f.top(views.Ladder{Type: "film", Tally: votes, By: views.BySum}, 2), []string{"1=0.3 #1/3", "2=0.3 #1/3"})
	f.equal(f.top(views.Ladder{Type: "film", Tally: votes, By: views.ByMean}, 2), []string{"2=0.3 #1/3", "1=0.15 #2/3 >2 0.15 1"})
	f.equal(f.top(views.Ladder{Type: "film", Tally: votes, By: views.ByMean, MinCount: 2}, 2), []string{"1=0.15 #1/3", "2=0 #2/3 >1 0.15 1"})
	f.equal(f.top(bySlug, 2), []string{"1=1 #1/3", "2=0 #2/3 >1 1 2"})
	f.equal(f.top(byYear, 9), []string{"1=3 #1/2", "2=1 #2/2 >1 2 3", "3=0 #1/1"})
	f.equal(f.top(byYear.On("2001"), 9), []string{"3=0 #1/1"})
	_, err := byCount.Place(f.Context(), f.db, "x")
	f.fails(err, readside.ErrNotFound)
}

// testCancellingSums has votes whose sums depend on the order of float additions.
func testCancellingSums(f fixture) {
	random := rand.New(rand.NewPCG(3, 4))
	votes := []string{`{"k":"big","n":1e17}`, `{"k":"big","n":0.5}`, `{"k":"big","n":-1e17}`, `{"k":"big","n":3}`, `{"k":"plain","n":3.25}`}
	for i := range 150 {
		amount := float64(1e7+random.IntN(5e8)) / 100
		votes = append(votes, fmt.Sprintf(`{"k":"z%d","n":%.2f}`, i%3, amount), fmt.Sprintf(`{"k":"z%d","n":%.2f}`, i%3, -amount))
	}
	random.Shuffle(len(votes), func(i, j int) { votes[i], votes[j] = votes[j], votes[i] })
	f.load(votes...)
	ladder := views.Ladder{Tally: views.View{Key: views.Fields("k"), Sum: "n"}, By: views.BySum}
	f.deploy(ladder, ladder.Tally)
	f.equal(f.top(ladder, 9), []string{
		"big=3.5 #1/5", "plain=3.25 #2/5 >big 0.25 1", "z0=0 #3/5 >plain 3.25 4", "z1=0 #3/5 >plain 3.25 4", "z2=0 #3/5 >plain 3.25 4",
	})
	f.equal(f.groups(ladder.Tally, 0, views.Query{}), "=305/6.75")
}

// testRandomLadders compares places with plain counting, as scores come and go.
func testRandomLadders(f fixture) {
	random := rand.New(rand.NewPCG(1, 2))
	ladder := views.Ladder{Score: "s"}
	f.deploy(ladder)
	scores := map[string]float64{}
	for range 150 {
		id := fmt.Sprint("e", random.IntN(50))
		if _, exists := scores[id]; exists && random.IntN(4) == 0 {
			f.ok(readside.Delete(f.Context(), f.db, id))
			delete(scores, id)
			continue
		}
		scores[id] = []float64{float64(random.IntN(7) - 3), random.NormFloat64(), 1 + float64(random.IntN(3))*0x1p-52, 0x1p60 + float64(random.IntN(3))*256}[random.IntN(4)]
		f.replace(id, fmt.Sprintf(`{"s":%v}`, scores[id]))
	}
	entries := slices.SortedFunc(maps.Keys(scores), func(a, b string) int { return cmp.Or(cmp.Compare(scores[a], scores[b]), cmp.Compare(a, b)) })
	places, _, err := ladder.Places(f.Context(), f.db, entries)
	f.ok(err)
	f.equal(len(places), len(entries))
	for _, p := range places {
		higher := slices.DeleteFunc(slices.Clone(entries), func(id string) bool { return scores[id] <= scores[p.ID] })
		f.equal([]any{p.Score, p.Rank, p.Of, p.Next}, []any{scores[p.ID], len(higher) + 1, len(entries), append(higher, "")[0]})
	}
}
