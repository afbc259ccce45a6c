package rawjson

import (
	"regexp"
	"slices"

	"github.com/tidwall/gjson"
)

// added is the origin of an element that was not there before.
const added = -1

// An alignment tells which element of before each element of after came from.
// JSON gives elements no identity, so it goes from the strongest evidence to the
// weakest, and notes where the evidence ran out.
type alignment struct {
	before, after []gjson.Result
	origin        []int  // by index in after
	taken         []bool // by index in before
	unsure        []int  // elements of before that may have been edited and not dropped
}

func align(before, after []gjson.Result) *alignment {
	a := &alignment{
		before: before, after: after,
		origin: slices.Repeat([]int{added}, len(after)), taken: make([]bool, len(before)),
	}
	a.pairUnmoved()
	a.pairMoved()
	if slices.Contains(a.origin, added) && slices.Contains(a.taken, false) {
		a.pairIdentified()
		a.pairInPlace()
		a.doubtTheRest()
	}
	return a
}

// pair records that before[i] became after[j], unless either is spoken for.
func (a *alignment) pair(i, j int) bool {
	if a.taken[i] || a.origin[j] != added {
		return false
	}
	a.origin[j], a.taken[i] = i, true
	return true
}

// doubtTheRest notes the unpaired elements of before if after has some too. Only
// an id of its own on both sides shows that one left and another came.
func (a *alignment) doubtTheRest() {
	came, named := false, true
	for j, v := range a.after {
		if a.origin[j] == added {
			came, named = true, named && hasOwnID(v)
		}
	}
	for i, v := range a.before {
		if came && !a.taken[i] && (!named || !hasOwnID(v)) {
			a.unsure = append(a.unsure, i)
		}
	}
}

func hasOwnID(v gjson.Result) bool {
	return slices.ContainsFunc(AppendMembers(nil, v), func(m Member) bool { return ownIDName.MatchString(m.Name) })
}

// agree reports whether b has a's value for each member with one of these names,
// unless a's is unset.
func agree(a, b gjson.Result, names *regexp.Regexp) bool {
	others := AppendMembers(nil, b)
	return !slices.ContainsFunc(AppendMembers(nil, a), func(m Member) bool {
		unset := m.Value.Type == gjson.Null || m.Value.Raw == `""`
		return !unset && names.MatchString(m.Name) && others.Get(m.Name).Raw != m.Value.Raw
	})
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

// An element's own id is called id. One like user_id may be its own or another's.
var (
	ownIDName = regexp.MustCompile(`^(?i:_?id)$`)
	idName    = regexp.MustCompile(ownIDName.String() + `|_id$|[a-z]I[dD]$`)
)

// pairIdentified pairs changed objects by their identifiers. A member named like
// an id outweighs all others, and of equal evidence the same place wins.
func (a *alignment) pairIdentified() {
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
			if evidence[i]++; idName.MatchString(m.Name) {
				evidence[i] += 1000
			}
			if evidence[i] > evidence[best] || evidence[i] == evidence[best] && i == j {
				best = i
			}
		}
		if best != added && agree(a.before[best], v, ownIDName) {
			a.pair(best, j)
		}
	}
}

// identifiers maps the name and value of each identifier to its element. That is
// a member whose value no two elements share, and that is text or named like an
// id: any other number may be a counter that has reached another's value.
func identifiers(elements []gjson.Result) map[string]map[string]int {
	ids := map[string]map[string]int{}
	for i, v := range elements {
		for _, m := range AppendMembers(nil, v) {
			values, seen := ids[m.Name]
			switch _, repeated := values[m.Value.Raw]; {
			case repeated, !seen && m.Value.Type != gjson.String && !idName.MatchString(m.Name):
				ids[m.Name] = nil
			case !seen:
				ids[m.Name] = map[string]int{m.Value.Raw: i}
			case values != nil:
				values[m.Value.Raw] = i
			}
		}
	}
	return ids
}

// pairInPlace takes each run of unpaired elements as edits of the run that
// followed the same neighbour before, if it is as long or grew at the array's end
// and no id differs.
func (a *alignment) pairInPlace() {
	for j, i := 0, 0; j < len(a.after); {
		if a.origin[j] != added {
			j, i = j+1, a.origin[j]+1
			continue
		}
		is, was := 0, 0
		for j+is < len(a.after) && a.origin[j+is] == added {
			is++
		}
		for i+was < len(a.before) && !a.taken[i+was] {
			was++
		}
		for n := range was {
			if (is == was || is > was && j+is == len(a.after)) && agree(a.before[i+n], a.after[j+n], idName) {
				a.pair(i+n, j+n)
			}
		}
		j += is
	}
}
