package cli

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/views"
)

// An empty answer may be the model's fault: a slip in a type, a path or a where is no
// error, and matches nothing. So a command that has found nothing looks for anything at
// all. That is only advice, and is dropped if it fails or takes longer than adviceWait.
const adviceWait = 2 * time.Second

func (s *session) noteEmptyView(ctx context.Context, db views.Store, v views.View) {
	if v.Design != "" { // the model does not say what it selects
		return
	}
	ctx, cancel := context.WithTimeout(ctx, adviceWait)
	defer cancel()
	if isEmpty(views.Rows(ctx, db, v, views.Query{Limit: 1})) {
		s.note("The view %s has no rows at all. %s", v.Name, whatToCheck(v.Type, v.Where))
	}
}

func (s *session) noteEmptyLadder(ctx context.Context, db views.Store, l views.Ladder) {
	ctx, cancel := context.WithTimeout(ctx, adviceWait)
	defer cancel()
	if top, err := l.Top(ctx, db, 1); err == nil && len(top) == 0 {
		s.note("The ladder %s has no entries at all. %s", l.Name, whatToCheck(l.Type, l.Where))
	}
}

func (s *session) noteEmptyEdge(ctx context.Context, g graph.Adjacency, e graph.Edge) {
	ctx, cancel := context.WithTimeout(ctx, adviceWait)
	defer cancel()
	if isEmpty(g.AllLinks(ctx, e)) {
		s.note("The edge %s has no links at all. %s", e.Name, whatToCheck(e.Type, e.Where))
	}
}

// isEmpty reports whether items ends with neither an item nor an error.
func isEmpty[T any](items iter.Seq2[T, error]) bool {
	empty := true
	items(func(T, error) bool { empty = false; return false })
	return empty
}

func whatToCheck(docType string, where readside.Where) string {
	advice := "Check that documents have the fields that it names"
	if docType != "" {
		advice = fmt.Sprintf("Check that documents have the type %q and the fields that it names", docType)
	}
	if len(where) > 0 {
		advice += `, and pass its where, in which the number 42 does not match the text "42"`
	}
	return advice + "."
}

func checkNumbers(path string) string {
	return fmt.Sprintf("Check that documents have numbers at %q: text such as \"4.5\" or \"$5\" does not count.", path)
}
