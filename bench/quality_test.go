package bench

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/graphtest"
)

// These benchmarks report the share of hidden links that a list of ten finds. The
// figures do not depend on the machine. They make thousands of queries, and so
// read links from memory; BenchmarkQualityOnAStore shows that a store agrees.

const (
	listLength = 10
	// tuningSeed makes the split on which defaults are chosen. No figure uses it.
	tuningSeed = 100
)

var ratedFilm = graph.Edge{
	Name: "RATED", Type: "rating", Weight: "stars",
	From: graph.Node{Label: "User"}.At("user"), To: graph.Node{Label: "Film"}.At("film"),
}

type filmRating struct {
	graph.Link
	time int
}

// ratingsByUser returns the MovieLens ratings, in the order of the file.
func ratingsByUser(b *testing.B) (users [][]filmRating) {
	last := ""
	for _, row := range graphtest.Rows(b, "movielens/ratings.csv") {
		stars, err := strconv.ParseFloat(row[2], 64)
		check(b, err)
		time, err := strconv.Atoi(row[3])
		check(b, err)
		if row[0] != last {
			users, last = append(users, nil), row[0]
		}
		users[len(users)-1] = append(users[len(users)-1], filmRating{graph.Link{From: row[0], To: row[1], Weight: stars}, time})
	}
	return users[:size(len(users), 15)]
}

// A holdOut is the links that a query may see, and for each node those it should find.
type holdOut struct {
	known  []graph.Link
	hidden map[string][]string
}

// hideRatings hides those of each user's ratings of 4 or more that choose returns.
// All other ratings, low ones too, stay known.
func hideRatings(users [][]filmRating, choose func(liked []filmRating) []filmRating) holdOut {
	h := holdOut{hidden: map[string][]string{}}
	for _, ratings := range users {
		for _, r := range choose(slices.DeleteFunc(slices.Clone(ratings), func(r filmRating) bool { return r.Weight < 4 })) {
			h.hidden[r.From] = append(h.hidden[r.From], r.To)
		}
		for _, r := range ratings {
			if !slices.Contains(h.hidden[r.From], r.To) {
				h.known = append(h.known, r.Link)
			}
		}
	}
	return h
}

func randomFifth(seed uint64) func([]filmRating) []filmRating {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(liked []filmRating) []filmRating {
		random.Shuffle(len(liked), func(i, j int) { liked[i], liked[j] = liked[j], liked[i] })
		return liked[:len(liked)/5]
	}
}

func latestFive(liked []filmRating) []filmRating {
	slices.SortStableFunc(liked, func(a, b filmRating) int { return cmp.Compare(a.time, b.time) })
	return liked[max(0, len(liked)-5):]
}

// precision is the mean over the nodes with hidden links. A short list still
// counts as ten.
func (h holdOut) precision(list func(key string) []string) float64 {
	hits := 0
	for key, hidden := range h.hidden {
		for _, found := range list(key) {
			if slices.Contains(hidden, found) {
				hits++
			}
		}
	}
	return float64(hits) / float64(listLength*len(h.hidden))
}

// mostRated is the baseline: the most rated films that a user has not rated.
func (h holdOut) mostRated() func(string) []string {
	counts, seen := map[string]int{}, map[[2]string]bool{}
	for _, l := range h.known {
		counts[l.To]++
		seen[[2]string{l.From, l.To}] = true
	}
	films := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return func(user string) (list []string) {
		for _, film := range films {
			if len(list) == listLength {
				break
			}
			if !seen[[2]string{user, film}] {
				list = append(list, film)
			}
		}
		return list
	}
}

func recommended(b *testing.B, g graph.Adjacency, opts *graph.RecommendOptions) func(string) []string {
	return func(user string) (list []string) {
		found, err := graph.Recommend(b.Context(), g, ratedFilm, user, opts)
		check(b, err)
		for _, item := range found.Items {
			list = append(list, item.Key)
		}
		return list
	}
}

func reportPrecision(b *testing.B, opts *graph.RecommendOptions, splits ...holdOut) {
	var base, ours float64
	var ratios []float64
	for _, h := range splits {
		x, y := h.precision(h.mostRated()), h.precision(recommended(b, graphtest.InMemory(h.known), opts))
		base, ours, ratios = base+x, ours+y, append(ratios, y/x)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(base/float64(len(splits)), "baseline-p@10")
	b.ReportMetric(ours/float64(len(splits)), "p@10")
	b.ReportMetric(ours/base, "ratio")
	b.ReportMetric(slices.Min(ratios), "ratio-low")
	b.ReportMetric(slices.Max(ratios), "ratio-top")
}

func BenchmarkQualityRecommend(b *testing.B) {
	users := ratingsByUser(b)
	b.Run("random-fifth", func(b *testing.B) {
		var splits []holdOut
		for seed := range size[uint64](5, 1) {
			splits = append(splits, hideRatings(users, randomFifth(seed+1)))
		}
		reportPrecision(b, nil, splits...)
	})
	b.Run("latest-five", func(b *testing.B) { reportPrecision(b, nil, hideRatings(users, latestFive)) })
}

// BenchmarkQualityTuning tries settings on either side of the defaults.
func BenchmarkQualityTuning(b *testing.B) {
	h := hideRatings(ratingsByUser(b), randomFifth(tuningSeed))
	for _, opts := range []graph.RecommendOptions{
		{Peers: 80, Popularity: new(0.2)},
		{Peers: 20, Popularity: new(0.2)},
		{Peers: 200, Popularity: new(0.2)},
		{Peers: 80, Popularity: new(0.0)},
		{Peers: 80, Popularity: new(0.5)},
		{Peers: 80, Popularity: new(1.0)},
	}[:size(6, 1)] {
		b.Run(fmt.Sprintf("peers=%d/popularity=%v", opts.Peers, *opts.Popularity), func(b *testing.B) { reportPrecision(b, &opts, h) })
	}
}

// BenchmarkQualityOnAStore times recommendations from an embedded store, which
// must be those that the other benchmarks judge.
func BenchmarkQualityOnAStore(b *testing.B) {
	links := slices.Concat(ratingsByUser(b)...)
	known, docs := make([]graph.Link, len(links)), make([]string, len(links))
	for i, l := range links {
		known[i], docs[i] = l.Link, fmt.Sprintf(`{"type":"rating","user":%s,"film":%s,"stars":%v}`, l.From, l.To, l.Weight)
	}
	store := embeddedGraph(b, ratedFilm)
	store.Put(b, docs...)
	popular, err := graph.Recommend(b.Context(), store.Graph, ratedFilm, "newcomer", &graph.RecommendOptions{Limit: 3})
	check(b, err)
	if got := fmt.Sprint(popular.Items); !testing.Short() && got != "[{{Film 356} 329 []} {{Film 318} 317 []} {{Film 296} 307 []}]" {
		b.Fatalf("the most rated films are %s", got)
	}

	stored, inMemory := recommended(b, store.Graph, nil), recommended(b, graphtest.InMemory(known), nil)
	for i := 0; b.Loop(); i++ {
		user := known[i*7919%len(known)].From
		got := stored(user)
		b.StopTimer()
		if want := inMemory(user); !slices.Equal(got, want) {
			b.Fatalf("user %s gets %v from the store, and %v from memory", user, got, want)
		}
		b.StartTimer()
	}
}

// BenchmarkQualitySuggest hides a tenth of the Facebook friendships, and asks for
// everyone who lost one.
func BenchmarkQualitySuggest(b *testing.B) {
	rows := graphtest.Rows(b, "facebook/edges.csv")
	rows = rows[:size(len(rows), 600)]
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	h := holdOut{hidden: map[string][]string{}}
	for i, row := range rows {
		if from, to := row[0], row[1]; i < len(rows)/10 {
			h.hidden[from], h.hidden[to] = append(h.hidden[from], to), append(h.hidden[to], from)
		} else {
			h.known = append(h.known, graph.Link{From: from, To: to, Weight: 1})
		}
	}
	g := graphtest.InMemory(h.known)
	for _, score := range []graph.Score{graph.Common, graph.Jaccard, graph.AdamicAdar, graph.Resource} {
		b.Run(string(score), func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(h.precision(func(key string) (list []string) {
				found, err := graph.Suggest(b.Context(), g, graphtest.Friends, key, &graph.SuggestOptions{Score: score})
				check(b, err)
				for _, s := range found {
					list = append(list, s.Key)
				}
				return list
			}), "p@10")
			b.ReportMetric(h.precision(func(key string) []string {
				return h.hidden[key][:min(len(h.hidden[key]), listLength)]
			}), "best-possible")
		})
	}
}
