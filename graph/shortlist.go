package graph

import (
	"cmp"
	"context"
	"slices"

	"github.com/readside/readside/internal/links"
)

// longestShortlist is where reading every link becomes the better way.
const longestShortlist = 200

// shortlisted answers from a shortlist, if there is one and it proves the answer.
func (s *suggester) shortlisted(ctx context.Context, self string) (found []Suggestion, ok bool, err error) {
	source, can := s.source.(links.Shortlister[Edge, SuggestOptions])
	if !can || cmp.Or(s.Score, Common) != Common || s.Limit > longestShortlist {
		return nil, false, nil // The other scores need the exact degree of every middle or candidate.
	}
	opts := s.SuggestOptions
	opts.Limit += 2 + s.Limit/4 // for a few that links of no positive weight have flattered
	list, err := source.Shortlist(ctx, s.edge, self, opts)
	if err == nil {
		s.middles, err = neighboursIn(ctx, list.Own)
	}
	if err != nil {
		return nil, false, err
	}
	var best []candidate
	reasons := map[string][]string{}
	for key, theirs := range list.Candidates {
		ties, err := neighboursIn(ctx, theirs)
		if err != nil {
			return nil, false, err
		}
		ties = slices.DeleteFunc(ties, func(t tie) bool { return !leadsTo(s.middles, t.key) })
		if len(ties) > 0 && !s.isNear(self, key) {
			best, reasons[key] = append(best, candidate{key: key, score: float64(len(ties))}), tieKeys(ties)
		}
	}
	slices.SortFunc(best, compareCandidates)
	best = best[:min(len(best), s.Limit)]
	if !list.Complete && (len(best) < s.Limit || compareCandidates(best[s.Limit-1], candidate{key: list.Last, score: float64(list.Most)}) > 0) {
		return nil, false, nil
	}
	found = make([]Suggestion, len(best))
	for i, c := range best {
		found[i] = Suggestion{Label: s.kind.Label, Key: c.key, Score: c.score, Common: reasons[c.key]}
	}
	return found, true, nil
}

// neighboursIn returns the ties that the links of one node make.
func neighboursIn(ctx context.Context, own []links.Link) ([]tie, error) {
	ties := make([]tie, len(own))
	for i, link := range own {
		ties[i] = tie{link.To, link.Weight}
	}
	ties, err := summed(ctx, ties)
	return counting(ties, positive), err
}
