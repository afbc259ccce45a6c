package bench

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/readside/readside"
	"github.com/readside/readside/views"
)

// A post is an idea or a comment, of about 500 bytes.
type post struct {
	readside.Meta
	Type     string   `json:"type"`
	Author   string   `json:"author"`
	Slug     string   `json:"slug,omitempty"`
	Comments []string `json:"comments,omitempty"`
	On       string   `json:"comment_on,omitempty"`
	Text     string   `json:"text"`
}

// Every idea has four comments, and they make a thread.
const (
	commentsPerIdea = 4
	threadSize      = commentsPerIdea + 1
)

var (
	commentsOn = views.View{Name: "comments_on", Type: "comment", Key: views.Fields("comment_on")}
	fourViews  = []views.Declaration{
		commentsOn,
		views.View{Name: "by_author", Key: views.Fields("author")},
		views.View{Name: "by_slug", Type: "idea", Key: views.Fields("slug")},
		views.View{Name: "idea_of", Type: "idea", Unroll: "comments"},
	}
	// fourMaps are the same views, as one would write them by hand.
	fourMaps = map[string]string{
		"comments_on": `function (doc) { if (doc.type === "comment") emit(doc.comment_on, null); }`,
		"by_author":   `function (doc) { if (doc.author) emit(doc.author, null); }`,
		"by_slug":     `function (doc) { if (doc.type === "idea") emit(doc.slug, null); }`,
		"idea_of":     `function (doc) { if (doc.type === "idea") doc.comments.forEach(function (id) { emit(id, null); }); }`,
	}
)

func ideaID(thread int) string       { return fmt.Sprintf("idea:%07d", thread) }
func commentID(thread, n int) string { return fmt.Sprintf("comment:%08d", thread*commentsPerIdea+n) }

// randomIdea picks evenly among the ideas of docs documents.
func randomIdea(docs int) string { return ideaID(rand.IntN(docs / threadSize)) }

// posts yields n documents, the same ones each time. Their text is drawn from a
// vocabulary, so that it compresses about as well as prose.
func posts(n int) iter.Seq[post] {
	return func(yield func(post) bool) {
		random := rand.New(rand.NewPCG(1, 1))
		words := make([]string, 5000)
		for i := range words {
			for range 2 + random.IntN(8) {
				words[i] += string(rune('a' + random.IntN(26)))
			}
		}
		common := rand.NewZipf(random, 1.1, 1, uint64(len(words)-1))
		newPost := func(id, kind string) post {
			var text strings.Builder
			for text.Len() < 380 {
				text.WriteString(words[common.Uint64()] + " ")
			}
			return post{ID: id, Type: kind, Author: fmt.Sprint("user:", random.IntN(10_000)), Text: text.String()}
		}
		for thread := range n / threadSize {
			idea := newPost(ideaID(thread), "idea")
			idea.Slug = fmt.Sprint(words[random.IntN(len(words))], "-", thread)
			for i := range commentsPerIdea {
				comment := newPost(commentID(thread, i), "comment")
				comment.On, idea.Comments = idea.ID, append(idea.Comments, comment.ID)
				if !yield(comment) {
					return
				}
			}
			if !yield(idea) {
				return
			}
		}
	}
}

// postsFile returns a JSON Lines file of n documents.
func postsFile(b *testing.B, n int) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "posts.jsonl"))
	check(b, err)
	out := bufio.NewWriter(file)
	for p := range posts(n) {
		check(b, json.NewEncoder(out).Encode(p))
	}
	check(b, errors.Join(out.Flush(), file.Sync(), file.Close()))
	return file.Name()
}

// checkThread holds both sides of a lookup to the same answer.
func checkThread(idea string, comments []post, err error) error {
	if err == nil && len(comments) != commentsPerIdea {
		return fmt.Errorf("%s has %d comments", idea, len(comments))
	}
	for i, c := range comments {
		if c.On != idea || c.Text == "" || c.Rev == "" || i > 0 && c.ID <= comments[i-1].ID {
			return fmt.Errorf("%s has the comment %+v", idea, c)
		}
	}
	return err
}

// checkPost does the same for a get.
func checkPost(id string, p post, err error) error {
	if err == nil && (p.ID != id || p.Text == "" || p.Rev == "") {
		return fmt.Errorf("%s is %+v", id, p)
	}
	return err
}

// checkRows does the same for the sizes of the four views.
func checkRows(b *testing.B, docs int, counts []int) {
	comments := docs / threadSize * commentsPerIdea
	if slices.Sort(counts); !slices.Equal(counts, []int{docs / threadSize, comments, comments, docs}) {
		b.Fatalf("the views of %d documents have %v rows", docs, counts)
	}
}

func checkViews(b *testing.B, db views.Store, docs int) {
	var counts []int
	for _, v := range fourViews {
		total, err := views.Sum(b.Context(), db, v.(views.View), views.Query{})
		check(b, err)
		counts = append(counts, int(total.Count))
	}
	checkRows(b, docs, counts)
}

func lookUpComments(ctx context.Context, db views.Store, idea string) error {
	comments, err := views.Lookup[post](ctx, db, commentsOn, idea)
	return checkThread(idea, comments, err)
}
