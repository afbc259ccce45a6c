package graphtest

import (
	"cmp"
	"math"
	"slices"

	"github.com/readside/readside/graph"
)

// ranked returns the nodes whose value is positive, the greatest first.
func ranked(nodes []node, value func(node) float64) []node {
	values := map[node]float64{}
	for _, n := range nodes {
		values[n] = value(n)
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return !(values[n] > 0) })
	slices.SortFunc(nodes, func(a, b node) int {
		if near(values[a]/values[b], 1) {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Compare(values[b], values[a])
	})
	return nodes
}

func (o oracle) sum(term func(node) float64) (sum float64) {
	for _, n := range o.nodes {
		sum += term(n)
	}
	return sum
}

func (o oracle) recommend(key string, opts graph.RecommendOptions, friends oracle) (r graph.Recommendations) {
	own, kind := o.kinds(opts.Reverse)
	self := node{own.Label, key}
	pair := func(n, item node) [2]node {
		if opts.Reverse {
			return [2]node{item, n}
		}
		return [2]node{n, item}
	}
	likes := func(n, item node) float64 { return max(0, o.weight(pair(n, item)[0], pair(n, item)[1], true)) }
	dot := func(a, b node) float64 {
		return o.sum(func(item node) float64 { return likes(a, item) * likes(b, item) })
	}

	var peers []node
	say, popularity := map[node]float64{}, 0.0
	if opts.Via != nil {
		strength := func(n node) float64 { return friends.weight(self, n, opts.Directed) }
		peers = ranked(friends.nodes, strength)
		for _, p := range peers {
			say[p] = strength(p) / strength(peers[0])
		}
	} else {
		sharers := slices.DeleteFunc(ranked(o.nodes, func(n node) float64 { return dot(self, n) }), func(n node) bool { return n == self })
		r.Sampled, popularity = len(first(sharers, opts.Sample)) < len(sharers), *cmp.Or(opts.Popularity, new(0.2))
		for _, p := range sharers {
			say[p] = dot(self, p) * dot(self, p) / dot(self, self) / dot(p, p)
		}
		peers = first(ranked(first(sharers, opts.Sample), func(n node) float64 { return say[n] }), cmp.Or(opts.Peers, 80))
	}
	r.Popular = len(peers) == 0

	merits, uses := map[node]float64{}, map[string]float64{}
	for _, item := range o.nodes {
		holders := float64(o.count(func(n node) bool { return likes(n, item) > 0 }))
		switch _, has := o.weights[pair(self, item)]; {
		case has || item == self || kind.Type != "" && !o.claimed[item]:
		case r.Popular:
			merits[item] = holders
		case holders > 0:
			for _, p := range peers {
				merits[item] += say[p] * likes(p, item) / math.Pow(holders, popularity)
			}
		}
	}
	score := func(item node) (score float64) {
		if opts.Diversify == nil || len(o.topics[item]) == 0 {
			return merits[item]
		}
		for _, topic := range o.topics[item] {
			score += merits[item] / math.Pow(2, uses[topic]) / float64(len(o.topics[item]))
		}
		return score
	}
	for range cmp.Or(opts.Limit, 10) {
		left := ranked(o.nodes, score)
		if len(left) == 0 {
			break
		}
		item := graph.Recommendation{Ref: left[0].ref(), Score: score(left[0])}
		for _, p := range ranked(peers, func(p node) float64 { return say[p] * likes(p, left[0]) }) {
			item.Because = append(item.Because, p.key)
		}
		for _, topic := range o.topics[left[0]] {
			uses[topic]++
		}
		r.Items, merits[left[0]] = append(r.Items, item), 0
	}
	return r
}
