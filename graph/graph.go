// Package graph answers questions about how documents relate: who is likely to
// connect next, what to recommend, which side everyone is on, which ties hold
// groups together, and how to get from one node to another.
//
// Nodes and edges are declared as plain values, over the documents as they are:
//
//	var (
//		User    = graph.Node{Label: "User", Type: "user"}
//		Follows = graph.Edge{Name: "FOLLOWS", Type: "user", From: User.At("_id"), To: User.At("follows")}
//	)
//
//	err := views.Deploy(ctx, db, Follows)
//	people, err := graph.Suggest(ctx, graph.FromViews(db), Follows, "ann", nil)
//
// Queries see a simple graph, undirected unless their options say otherwise.
// The weights of all the links between two nodes are added up, and the two are
// neighbours if the sum is positive. No node is its own neighbour.
//
// A query reflects the writes that were acknowledged before it began, and may
// see some that are made while it runs. It gives the exact answer, the same on
// every back end, or the error of its context. It samples only if an option asks
// for that, and then its result says so.
package graph

import (
	"context"
	"fmt"
	"iter"

	"github.com/readside/readside"
)

// An Adjacency is where queries read a graph from, such as [FromViews]. Every
// algorithm is written once against it.
//
// It is used concurrently, and what it returns belongs to the caller. Keys may
// repeat, and those that name no node are passed over. Streams come in any
// order, and end with their first error.
type Adjacency interface {
	// Links streams the links of e that leave (Out) or reach (In) the nodes with
	// the given keys, each once. It reads them in bulk, not node by node.
	Links(ctx context.Context, e Edge, d Direction, keys []string) iter.Seq2[Link, error]
	// AllLinks streams every link of e, each once.
	AllLinks(ctx context.Context, e Edge) iter.Seq2[Link, error]
	// DocumentIDs returns, for each of keys that a document of n claims, the
	// smallest id among those documents.
	DocumentIDs(ctx context.Context, n Node, keys []string) (map[string]string, error)
}

// A Link is one relationship: what one document says about one ordered pair of
// nodes. Several documents can link the same pair, and a node to itself.
type Link struct {
	// From and To are the keys of the nodes, as text.
	From, To string
	Weight   float64
}

// A Direction says which end of its links a node is at.
type Direction int

const (
	// Out picks the links that a node is the From of.
	Out Direction = iota
	// In picks the links that a node is the To of.
	In
)

func (d Direction) opposite() Direction { return In - d }

// startSide returns the direction that starts at a query's key.
func startSide(reverse bool) Direction {
	if reverse {
		return In
	}
	return Out
}

// A Ref names one node.
type Ref struct {
	Label string `json:"label"`
	Key   string `json:"key"`
}

// orient turns a from and a to into the end that d starts at and the end that it
// leads to. It also turns them back.
func orient[T any](d Direction, from, to T) (near, far T) {
	if d == In {
		return to, from
	}
	return from, to
}

// notNegative checks an option that counts something.
func notNegative(name string, n int) error {
	if n < 0 {
		return invalid("%s %d: it cannot be negative", name, n)
	}
	return nil
}

// answer runs a query on a new walker, and names it in any error.
func answer[T any](name string, g Adjacency, e Edge, query func(*walker) (T, error)) (T, error) {
	var result T
	w, err := newWalker(g, e)
	if err == nil {
		result, err = query(w)
	}
	if err != nil {
		return *new(T), fmt.Errorf("%s: %w", name, e.wrap(err))
	}
	return result, nil
}

// invalid returns an error that reads "invalid ..." and is readside.ErrInvalid.
func invalid(format string, args ...any) error {
	return fmt.Errorf("%w %w", readside.ErrInvalid, fmt.Errorf(format, args...))
}
