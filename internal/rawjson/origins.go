package rawjson

import "github.com/tidwall/gjson"

// added is the origin of an element that was not there before.
const added = -1

// origins returns, for each element of after, its index in before. JSON gives
// elements no identity, so this goes from the strongest evidence to the weakest.
func origins(before, after []gjson.Result) []int {
	a := alignment{before: before, after: after, origin: make([]int, len(after)), taken: make([]bool, len(before))}
	for j := range a.origin {
		a.origin[j] = added
	}
	a.pairUnmoved()
	a.pairMoved()
	a.pairRecognised()
	a.pairInPlace()
	return a.origin
}

type alignment struct {
	before, after []gjson.Result
	origin        []int  // by index in after
	taken         []bool // by index in before
}

// pair records that before[i] became after[j], unless either is spoken for.
func (a *alignment) pair(i, j int) bool {
	if i >= len(a.before) || a.taken[i] || a.origin[j] != added {
		return false
	}
	a.origin[j], a.taken[i] = i, true
	return true
}

// pairUnmoved pairs equal elements by position, which is all that tells apart
// those that differ only in members the encoder does not know.
func (a *alignment) pairUnmoved() {
	same := func(i, j int) bool { return a.before[i].Raw == a.after[j].Raw && a.pair(i, j) }
	shorter := min(len(a.before), len(a.after))
	for n := 0; n < shorter && same(n, n); {
		n++
	}
	for n := 1; n <= shorter && same(len(a.before)-n, len(a.after)-n); {
		n++
	}
	if len(a.after) >= len(a.before) {
		for n := range shorter {
			same(n, n)
		}
	}
}

// pairMoved pairs the remaining equal elements in order.
func (a *alignment) pairMoved() {
	free := map[string][]int{}
	for i, v := range a.before {
		if !a.taken[i] {
			free[v.Raw] = append(free[v.Raw], i)
		}
	}
	for j, v := range a.after {
		if queue := free[v.Raw]; len(queue) > 0 && a.pair(queue[0], j) {
			free[v.Raw] = queue[1:]
		}
	}
}

// pairRecognised pairs changed objects by the members that are like ids: those
// whose value no two elements share, before or after. Text counts for more than
// a number, which may be a counter that has reached another element's value.
func (a *alignment) pairRecognised() {
	was, is := identifiers(a.before), identifiers(a.after)
	for j, v := range a.after {
		if a.origin[j] != added {
			continue
		}
		evidence, best := map[int]int{}, added
		for _, m := range AppendMembers(nil, v) {
			i, known := was[m.Name][m.Value.Raw]
			if !known || is[m.Name] == nil || a.taken[i] {
				continue
			}
			if evidence[i]++; m.Value.Type == gjson.String {
				evidence[i] += 2
			}
			if evidence[i] > evidence[best] {
				best = i
			}
		}
		if best != added {
			a.pair(best, j)
		}
	}
}

// identifiers maps the name and value of each id-like member to its element.
func identifiers(elements []gjson.Result) map[string]map[string]int {
	ids := map[string]map[string]int{}
	for i, v := range elements {
		for _, m := range AppendMembers(nil, v) {
			values, seen := ids[m.Name]
			switch _, repeated := values[m.Value.Raw]; {
			case !seen:
				ids[m.Name] = map[string]int{m.Value.Raw: i}
			case repeated:
				ids[m.Name] = nil
			case values != nil:
				values[m.Value.Raw] = i
			}
		}
	}
	return ids
}

// pairInPlace takes what is left as edited where it stands.
func (a *alignment) pairInPlace() {
	next := 0
	for j := range a.after {
		if a.pair(next, j); a.origin[j] != added {
			next = a.origin[j] + 1
		}
	}
}
