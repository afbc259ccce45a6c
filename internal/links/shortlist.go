package links

import "context"

// A Shortlister is an adjacency that can count two-step walks where the links are
// kept, which spares graph.Suggest reading them all. It only narrows the field:
// Suggest works out the answer from what it returns, or else reads the links.
//
// Its parameters are graph's Edge and SuggestOptions. It is declared here so that
// an implementation can be checked against it, without being part of graph's API.
type Shortlister[Edge, Options any] interface {
	// Shortlist returns at most opts.Limit of the nodes that Suggest might return.
	// It is not asked for directed walks between two kinds of node.
	Shortlist(ctx context.Context, e Edge, key string, opts Options) (Shortlist, error)
}

// A Shortlist is the part of a graph around the likeliest suggestions for a node.
// Its links are those that the query walks, turned so that To is the node in the
// middle, and none is a self-loop.
type Shortlist struct {
	// Own are the links of the node.
	Own []Link
	// Candidates has, for distinct nodes that do not lack their document, all their
	// links with the node's neighbours. It may have other links too.
	Candidates map[string][]Link
	// Complete says that no other node can be suggested. Otherwise none has more
	// shared neighbours than Most, or as many and a key before Last.
	Complete bool
	Most     int
	Last     string
}
