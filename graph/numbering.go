package graph

import "hash/maphash"

// A numbering finds a key's place in a list of keys. A map would hold each key
// again, and be the largest thing in memory while a whole graph is read. This is a
// hash table with linear probing, at most three quarters full.
type numbering struct {
	slots []slot // a power of two
	used  int
}

type slot struct {
	hash   uint32 // never 0 in a slot that is used
	number int32
}

var numberingSeed = maphash.MakeSeed()

func newNumbering() *numbering { return &numbering{slots: make([]slot, 8)} }

// number returns key's place in keys. One that it has not met is given len(keys).
func (n *numbering) number(keys []string, key string) int32 {
	if 4*n.used >= 3*len(n.slots) {
		old := n.slots
		n.slots = make([]slot, 2*len(old))
		for _, s := range old {
			if s.hash != 0 {
				*n.probe(s.hash, func(int32) bool { return false }) = s
			}
		}
	}
	hash := max(uint32(maphash.String(numberingSeed, key)), 1)
	s := n.probe(hash, func(number int32) bool { return keys[number] == key })
	if s.hash == 0 {
		*s = slot{hash, int32(len(keys))}
		n.used++
	}
	return s.number
}

// probe returns the slot with this hash that matches, or else the free one for it.
func (n *numbering) probe(hash uint32, matches func(number int32) bool) *slot {
	for at := int(hash); ; at++ {
		if s := &n.slots[at&(len(n.slots)-1)]; s.hash == 0 || s.hash == hash && matches(s.number) {
			return s
		}
	}
}
