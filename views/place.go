package views

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
)

// A Place is where an entry stands on its board.
type Place struct {
	ID    string
	Board string
	Score float64
	// Rank is one more than the number of higher scores, so ties share it:
	// 1, 2, 2, 4. Of is the number of entries.
	Rank, Of int
	// Next is the smallest id at the nearest higher score, ToTie the gap to that
	// score, and ToPass the whole votes that exceed it. All are zero for a leader.
	Next          string
	ToTie, ToPass float64
}

// trail makes p the follower of next.
func (p *Place) trail(next Place) {
	// In decimal, since as floats 4.1 - 3.1 is less than 1.
	gap := new(big.Rat).Sub(decimal(next.Score), decimal(p.Score))
	votes := new(big.Int).Quo(gap.Num(), gap.Denom())
	p.Next = next.ID
	p.ToTie, _ = gap.Float64()
	p.ToPass, _ = votes.Add(votes, big.NewInt(1)).Float64()
}

func decimal(f float64) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64))
	return r
}

// A standing is the leading entries of one board, or all of them, best first.
type standing []Place

func sortStanding(entries []Place) standing {
	slices.SortFunc(entries, func(a, b Place) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return cmp.Compare(a.ID, b.ID)
	})
	return entries
}

// place completes entry i, on a board with the given number of entries.
func (s standing) place(i, of int) Place {
	firstWith := func(score float64) int {
		first, _ := slices.BinarySearchFunc(s, score, func(p Place, score float64) int { return cmp.Compare(score, p.Score) })
		return first
	}
	p := s[i]
	higher := firstWith(p.Score)
	p.Rank, p.Of = higher+1, of
	if higher > 0 {
		p.trail(s[firstWith(s[higher-1].Score)])
	}
	return p
}

// appendTop appends the places of the first n entries.
func (s standing) appendTop(places []Place, n, of int) []Place {
	for i := range min(n, len(s)) {
		places = append(places, s.place(i, of))
	}
	return places
}
