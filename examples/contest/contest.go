package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/cache"
	"github.com/readside/readside/views"
)

// An Idea is an entry. It holds no votes, comments or rank: those are looked up.
type Idea struct {
	readside.Meta
	Title    string `json:"title"`
	Category string `json:"category"`
	Author   string `json:"author"`
}

// A Vote's id is made of its idea and its voter, so there can be only one.
type Vote struct {
	readside.Meta
	Idea string `json:"idea"`
	By   string `json:"by"`
}

// A Comment is about an idea.
type Comment struct {
	readside.Meta
	Idea   string `json:"idea"`
	Author string `json:"author"`
	Text   string `json:"text"`
	Posted int64  `json:"posted"` // in microseconds, which sort as time does
}

// Options are the choices in a form's field. As a document, they change without a release.
type Options struct {
	readside.Meta
	Values []string `json:"values"`
}

// A Snippet is a piece of the pages' text.
type Snippet struct {
	readside.Meta
	Text string `json:"text"`
}

func (Idea) DocType() string    { return "idea" }
func (Vote) DocType() string    { return "vote" }
func (Comment) DocType() string { return "comment" }
func (Options) DocType() string { return "options" }
func (Snippet) DocType() string { return "snippet" }

var (
	votesFor   = views.View{Name: "votes_for", Type: "vote", Key: views.Fields("idea")}
	commentsOn = views.View{Name: "comments_on", Type: "comment", Key: views.Fields("idea", "posted")}
	best       = views.Ladder{Name: "best", Type: "idea", Tally: votesFor}

	declarations = []views.Declaration{votesFor, commentsOn, best}
)

// A refusal is an error that the visitor can mend, in words to show them.
type refusal string

func (r refusal) Error() string { return string(r) }

// An Entry is an idea and where it stands.
type Entry struct {
	Idea  Idea
	Place views.Place
}

// A Page is what a template shows. It is the same for everyone, and so can be cached.
type Page struct {
	Text       map[string]string
	Categories []string
	Entries    []Entry
	Comments   []Comment
}

// A contest caches its pages. Nothing here says when to drop one: the cache sees
// what each loader reads, and follows the store's changes.
type contest struct {
	db    views.Store
	cache *cache.Cache
}

func (c *contest) homePage(ctx context.Context) (Page, error) {
	return cache.Value[Page]{Name: "home", Load: c.loadHome}.Get(ctx, c.cache, "")
}

func (c *contest) ideaPage(ctx context.Context, id string) (Page, error) {
	return cache.Value[Page]{Name: "idea", Load: c.loadIdea}.Get(ctx, c.cache, id)
}

func (c *contest) loadHome(ctx context.Context, _ string) (p Page, err error) {
	places, err := best.Top(ctx, c.db, 50)
	if err != nil {
		return p, err
	}
	for _, place := range places {
		idea, err := readside.Get[Idea](ctx, c.db, place.ID)
		if err != nil {
			return p, err
		}
		p.Entries = append(p.Entries, Entry{idea, place})
	}
	if p.Categories, err = c.categories(ctx); err != nil {
		return p, err
	}
	p.Text, err = c.snippets(ctx)
	return p, err
}

func (c *contest) loadIdea(ctx context.Context, id string) (p Page, err error) {
	var e Entry
	if e.Idea, err = readside.Get[Idea](ctx, c.db, id); err != nil {
		return p, err
	}
	if e.Place, err = best.Place(ctx, c.db, id); err != nil {
		return p, err
	}
	// The first part of a key finds all that start with it, here the oldest first.
	if p.Comments, err = views.Lookup[Comment](ctx, c.db, commentsOn, id); err != nil {
		return p, err
	}
	p.Entries = []Entry{e}
	p.Text, err = c.snippets(ctx)
	return p, err
}

func (c *contest) categories(ctx context.Context) ([]string, error) {
	options, err := readside.Get[Options](ctx, c.db, "options:category")
	return options.Values, err
}

func (c *contest) snippets(ctx context.Context) (map[string]string, error) {
	const prefix = "snippet:"
	text := map[string]string{}
	for snippet, err := range readside.List[Snippet](ctx, c.db, readside.Selector{IDPrefix: prefix}) {
		if err != nil {
			return nil, err
		}
		text[strings.TrimPrefix(snippet.ID, prefix)] = snippet.Text
	}
	return text, nil
}

// submit stores a new idea, and sets its id.
func (c *contest) submit(ctx context.Context, idea *Idea) error {
	categories, err := c.categories(ctx)
	switch {
	case err != nil:
		return err
	case idea.Title == "":
		return refusal("An idea needs a title.")
	case !slices.Contains(categories, idea.Category):
		return refusal("Choose one of the categories.")
	}
	return readside.Create(ctx, c.db, idea)
}

// vote counts once for each person, however many requests race.
func (c *contest) vote(ctx context.Context, idea, by string) error {
	if _, err := readside.Get[Idea](ctx, c.db, idea); err != nil {
		return err
	}
	// A handle has no colon, so no two pairs give one id.
	id := fmt.Sprintf("vote:%s:%s", by, idea)
	err := readside.Create(ctx, c.db, &Vote{ID: id, Idea: idea, By: by})
	if errors.Is(err, readside.ErrExists) {
		return refusal("You have voted for this idea already.")
	}
	return err
}

func (c *contest) comment(ctx context.Context, idea, author, text string) error {
	if text == "" {
		return refusal("A comment needs some text.")
	}
	if _, err := readside.Get[Idea](ctx, c.db, idea); err != nil {
		return err
	}
	return readside.Create(ctx, c.db, &Comment{Idea: idea, Author: author, Text: text, Posted: time.Now().UnixMicro()})
}
