package demo

import (
	"context"
	"errors"

	"github.com/readside/readside"
)

// A User submits ideas, votes, comments and follows other users.
type User struct {
	readside.Meta
	Nickname string   `json:"nickname,omitempty"`
	Email    string   `json:"email"`
	Follows  []string `json:"follows,omitempty"`
}

// An Idea is an entry in the contest.
type Idea struct {
	readside.Meta
	Title  string   `json:"title"`
	Team   []string `json:"team"`
	Tags   []string `json:"tags"`
	Voters []string `json:"voters"`
}

// A Review is what one user thinks of one idea.
type Review struct {
	readside.Meta
	Idea  string `json:"idea"`
	By    string `json:"by"`
	Stars int    `json:"stars"`
	Text  string `json:"text"`
}

// DocType implements [readside.Typed].
func (User) DocType() string { return "user" }

// DocType implements [readside.Typed].
func (Idea) DocType() string { return "idea" }

// DocType implements [readside.Typed].
func (Review) DocType() string { return "review" }

// load writes the contest as it stands when the tour begins.
func load(ctx context.Context, db readside.Store) error {
	id := func(id string) readside.Meta { return readside.Meta{ID: id} }
	list := func(items ...string) []string { return items }

	users := []User{
		{id("otter"), "Otter", "otter@example.org", list("heron", "lynx")},
		{id("heron"), "", "heron@example.org", list("wren", "ibex")},
		{id("lynx"), "Lynx", "lynx@example.org", list("wren")},
		{id("wren"), "Wren", "wren@example.org", nil},
		{id("ibex"), "Ibex", "ibex@example.org", nil},
	}
	ideas := []Idea{
		{id("solar-roof"), "Solar roof", list("otter", "heron"), list("energy", "building"), list("lynx")},
		{id("bike-shed"), "Bike shed", list("lynx"), list("travel", "building"), list("otter", "heron", "wren")},
		{id("heat-pump"), "Heat pump", list("wren"), list("energy"), list("otter", "lynx", "heron", "ibex")},
	}
	reviews := []Review{
		{id("review-1"), "solar-roof", "lynx", 5, "Pays for itself."},
		{id("review-2"), "solar-roof", "wren", 4, "Can the roof take the weight?"},
		{id("review-3"), "bike-shed", "otter", 3, "What colour?"},
		{id("review-4"), "heat-pump", "ibex", 4, "Quiet, too."},
	}
	return errors.Join(readside.PutMany(ctx, db, users), readside.PutMany(ctx, db, ideas), readside.PutMany(ctx, db, reviews))
}
