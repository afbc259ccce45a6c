package demo

import (
	"context"
	"fmt"
	"strings"

	"github.com/readside/readside"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/views"
)

// tour is the patterns in the order that they run. The demo shows each one's
// source, as far as its first blank line.
var tour = []pattern{
	{"Alternate key", "find documents by any field", alternateKey},
	{"Folded key", "ignore letter case and stray spaces", foldedKey},
	{"Unrolled array", "find a document by each element", unrolledArray},
	{"Forward references", "load a list of ids in one batch, in order", forwardReferences},
	{"Derived fields", "computed on reading, so never stale", derivedFields},
	{"Update", "retried on a conflict, so no vote is lost", update},
	{"Stored ladder", "rank by a field, and know what it takes to climb", storedLadder},
	{"Tallied ladder", "rank by other documents", talliedLadder},
	{"Graph suggestions", "who is followed by those you follow?", graphSuggestions},
}

func alternateKey(ctx context.Context, db views.Store) ([]string, error) {
	reviewsOf := views.View{Type: "review", Key: views.Fields("idea")}
	reviews, err := views.Lookup[Review](ctx, db, reviewsOf, "solar-roof")

	return lines(reviews, func(r Review) string { return r.By + ": " + r.Text }), err
}

func foldedKey(ctx context.Context, db views.Store) ([]string, error) {
	byEmail := views.View{Type: "user", Key: views.Fields("email"), Fold: true}
	user, err := views.LookupOne[User](ctx, db, byEmail, " OTTER@Example.org")

	return line("%s <%s>", user.Nickname, user.Email), err
}

func unrolledArray(ctx context.Context, db views.Store) ([]string, error) {
	byTag := views.View{Type: "idea", Unroll: "tags"}
	ideas, err := views.Lookup[Idea](ctx, db, byTag, "energy")

	return lines(ideas, func(i Idea) string { return fmt.Sprint(i.Title, " ", i.Tags) }), err
}

func forwardReferences(ctx context.Context, db views.Store) ([]string, error) {
	team := views.Reference{Field: "team", Type: "user"}
	idea, err := views.Get[struct{ Team []User }](ctx, db, "solar-roof", team)

	return lines(idea.Team, func(u User) string { return u.ID + " <" + u.Email + ">" }), err
}

func derivedFields(ctx context.Context, db views.Store) ([]string, error) {
	name := views.Derived{Name: "name", FirstOf: views.Fields("nickname", "email")}
	user, err := views.Get[struct{ Name string }](ctx, db, "heron", name)

	return line("heron has no nickname, and is shown as %s", user.Name), err
}

func update(ctx context.Context, db views.Store) ([]string, error) {
	idea, err := readside.Update(ctx, db, "solar-roof", func(idea *Idea) error {
		idea.Voters = append(idea.Voters, "wren")
		return nil
	})

	return line("%s now has the votes of %s", idea.Title, strings.Join(idea.Voters, " and ")), err
}

func storedLadder(ctx context.Context, db views.Store) ([]string, error) {
	popular := views.Ladder{Type: "idea", Score: "voters"}
	p, err := popular.Place(ctx, db, "solar-roof")

	return line("rank %d of %d with %g votes; %g more to tie %s, %g to pass it", p.Rank, p.Of, p.Score, p.ToTie, p.Next, p.ToPass), err
}

func talliedLadder(ctx context.Context, db views.Store) ([]string, error) {
	stars := views.View{Type: "review", Key: views.Fields("idea"), Sum: "stars"}
	top, err := views.Ladder{Tally: stars, By: views.ByMean}.Top(ctx, db, 3)

	return lines(top, func(p views.Place) string { return fmt.Sprintf("%d. %-10s  %.1f stars", p.Rank, p.ID, p.Score) }), err
}

func graphSuggestions(ctx context.Context, db views.Store) ([]string, error) {
	user := graph.Node{Label: "User", Type: "user"}
	follows := graph.Edge{Name: "FOLLOWS", From: user.At("_id"), To: user.At("follows")}
	people, err := graph.Suggest(ctx, graph.FromViews(db), follows, "otter", nil)

	return lines(people, func(s graph.Suggestion) string { return s.Key + ", through " + strings.Join(s.Common, " and ") }), err
}
