//go:build unix

package bench

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/app"
	"github.com/readside/readside/internal/importer"
	"github.com/readside/readside/views"
)

// BenchmarkWide times every feature of documents and views, and checks each
// answer against plain counting. Its names are BACKEND/WAY/SHAPE/SIZE/STEP:
//
//	go test ./bench -run '^$' -benchtime 1x -bench 'Wide/folder/command/hub/^100000$'
//
// The back end "socket" is a folder and its mirror while sync holds both, and
// "mongo" is a mirror of MongoDB. A read is repeated, so its figure is warm.
func BenchmarkWide(b *testing.B) {
	command := buildCommand(b)
	for _, end := range backends {
		b.Run(end.name, func(b *testing.B) {
			for _, way := range []string{"api", "command"} {
				for _, s := range size(shapes, shapes[len(shapes)-1:]) {
					for _, n := range size([]int{1000, 10_000, 100_000, 1_000_000}, []int{50}) {
						if n == 1000 || n <= s.most/end.slower {
							b.Run(fmt.Sprintf("%s/%s/%d", way, s.name, n), func(b *testing.B) {
								newSite(b, end, command, way == "api").walk(s.generate(n))
							})
						}
					}
				}
			}
		})
	}
}

const wideModel = `
views:
  comments_on: {type: comment, key: comment_on}
  by_score: {type: idea, key: score, sum: score}
  idea_of: {type: idea, unroll: comments}
ladders:
  best: {type: idea, score: score}
  discussed: {type: idea, tally: comments_on}
derived:
  idea: {comment_count: {count: comments_on}}
`

// A step is one feature, which must give the same number either way.
type step struct {
	name string
	want int
	// args, unless empty, is the command line. Its number is at path in the
	// last line of output, or without a path is the number of lines.
	args, path string
	api        func() (int, error)
}

// walk loads d, changes it and reads it.
func (s *site) walk(d *dataset) {
	half := len(d.docs) / 2
	s.load("import", d, d.docs[:half])
	s.status("status-behind", half)
	s.sync("first-sync")
	s.useModel(wideModel)
	s.deploy()
	s.hold()
	s.load("import-with-views", d, d.docs[half:])
	s.write(step{"first-get", 1, "get " + d.docs[0].ID, "", func() (int, error) { return s.get(d.docs[0].ID) }})
	for round := range d.rewrites {
		s.load(fmt.Sprint("replace-", round+1), d, d.rewrite())
	}
	s.delete(d.remove())
	s.sync("sync")
	s.write(step{"first-query", 1, "query by_score --limit 1", "", func() (int, error) { // CouchDB indexes the writes now
		return count(views.Rows(s.Context(), s.views(), s.model.Views[1], views.Query{Limit: 1}))
	}})
	for _, st := range s.reads(d) {
		s.read(st)
	}
	if s.mirrored {
		s.status("status", 0)
		s.read(step{"verify", 0, "verify", "different", func() (int, error) {
			report, err := s.follower().Verify(s.Context())
			return report.Missing + report.Extra + report.Different, err
		}})
	}
	if s.mongo == nil {
		s.edit(d)
	}
}

func (s *site) reads(d *dataset) []step {
	ctx, db, f := s.Context(), s.views(), d.facts()
	on, byScore, ideaOf := s.model.Views[0], s.model.Views[1], s.model.Views[2]
	best, discussed := s.model.Ladders[0], s.model.Ladders[1]
	rows := func(v views.View, q views.Query) func() (int, error) {
		return func() (int, error) { return count(views.Docs[readside.Doc](ctx, db, v, q)) }
	}
	top := func(l views.Ladder) func() (int, error) {
		return func() (int, error) {
			places, err := l.Top(ctx, db, 1)
			if err != nil {
				return 0, err
			}
			return int(places[0].Score), nil
		}
	}
	place := func(l views.Ladder) func() (int, error) {
		return func() (int, error) { p, err := l.Place(ctx, db, f.idea.ID); return p.Rank, err }
	}
	enriched := func(id, path string, with []views.Addition) func() (int, error) {
		return func() (int, error) {
			doc, err := views.Get[readside.Doc](ctx, db, id, with...)
			return numberAt(doc.JSON, path), err
		}
	}
	hub, idea := views.Keys(f.hub), f.idea
	return []step{
		{"get", 1, "get " + idea.ID, "", func() (int, error) { return s.get(idea.ID) }},
		{"lookup", f.comments[idea.ID], "query comments_on --docs " + idea.ID, "", rows(on, views.Query{Keys: views.Keys(idea.ID)})},
		{"lookup-holders", f.holders, "query idea_of " + idea.Comments[0], "", func() (int, error) {
			return count(views.Rows(ctx, db, ideaOf, views.Query{Keys: views.Keys(idea.Comments[0])}))
		}},
		{"range", min(f.notBelow, 20), fmt.Sprint("query by_score --docs --desc --limit 20 --from ", idea.Score), "",
			rows(byScore, views.Query{From: views.Key{idea.Score}, Descending: true, Limit: 20})},
		{"hub-page", min(f.comments[f.hub], 20), "query comments_on --docs --limit 20 " + f.hub, "", rows(on, views.Query{Keys: hub, Limit: 20})},
		{"all-pages", f.rows, "", "", func() (n int, _ error) {
			for q := (views.Query{Limit: 1000}); ; {
				page, next, err := views.Page[readside.Doc](ctx, db, on, q)
				if n, q.After = n+len(page), next; next == "" {
					return n, err
				}
			}
		}},
		{"all-rows", f.rows, "query comments_on", "", func() (int, error) { return count(views.Rows(ctx, db, on, views.Query{})) }},
		{"hub-count", f.comments[f.hub], "query comments_on --group=1 " + f.hub, "count", func() (int, error) {
			n, err := views.Count(ctx, db, on, f.hub)
			return int(n), err
		}},
		{"sum", f.sum, "query by_score --group=0", "sum", func() (int, error) {
			total, err := views.Sum(ctx, db, byScore, views.Query{})
			return int(total.Sum), err
		}},
		{"groups", len(f.comments), "query comments_on --group", "", func() (int, error) {
			return count(views.Groups(ctx, db, on, views.WholeKey, views.Query{}))
		}},
		{"expand", f.targets, "get --expand comments " + idea.ID, "comments.#", enriched(idea.ID, "comments.#", s.model.Expand("comments"))},
		{"derived", f.comments[f.hub], "get --derived " + f.hub, "comment_count", enriched(f.hub, "comment_count", s.model.Derive())},
		{"top", f.top, "rank best --limit 1", "score", top(best)},
		{"place", f.above + 1, "rank best " + idea.ID, "rank", place(best)},
		{"tally-top", f.comments[f.hub], "rank discussed --limit 1", "score", top(discussed)},
		{"tally-place", f.moreDiscussed + 1, "rank discussed " + idea.ID, "rank", place(discussed)},
		{"export", len(d.docs), "export", "", func() (int, error) { return count(readside.List[readside.Doc](ctx, s.app, readside.Selector{})) }},
		{"changes", len(d.docs), "", "", func() (int, error) {
			live := map[string]bool{} // a change may come twice
			for batch := (readside.ChangeBatch{More: true}); batch.More; {
				var err error
				if batch, err = readside.Changes(ctx, s.app, readside.ChangesQuery{Since: batch.Next}); err != nil {
					return 0, err
				}
				for _, c := range batch.Changes {
					if !c.Deleted {
						live[c.Doc.ID] = true
					}
				}
			}
			return len(live), nil
		}},
	}
}

func (s *site) get(id string) (int, error) {
	doc, err := readside.Get[post](s.Context(), s.app, id)
	return 1, checkPost(id, doc, err)
}

// edit times single writes, which only the API has. It adds one vote a call.
func (s *site) edit(d *dataset) {
	idea, votes := d.facts().idea, 0
	s.read(step{name: "update", api: func() (int, error) {
		votes++
		updated, err := readside.Update(s.Context(), s.app, idea.ID, func(e *entry) error {
			e.Score, e.Comments = e.Score+1, append(e.Comments, fmt.Sprint("new:", votes))
			return nil
		})
		return updated.Score - idea.Score - votes, err
	}})
	s.read(step{name: "put", want: 1, api: func() (int, error) {
		fresh := idea
		fresh.ID, fresh.Text = "", d.text
		err := readside.Put(s.Context(), s.app, &fresh)
		return strings.Count(fresh.Rev, "-"), err
	}})
}

func (s *site) load(name string, d *dataset, docs []entry) {
	if s.mongo != nil {
		s.putInMongo(d, docs)
		return
	}
	s.importFile(name, d.file(s.B, s.dir, docs), len(docs))
}

func (s *site) importFile(name, file string, docs int) {
	s.write(step{name, docs, "import --replace " + file, "written", func() (int, error) {
		result, err := importer.Import(s.Context(), s.app, []string{file}, importer.Options{Replace: true})
		return result.Written, err
	}})
}

func (s *site) delete(ids []string) {
	if s.mongo != nil {
		s.deleteInMongo(ids)
		return
	}
	var all cost
	for ids := range slices.Chunk(ids, 20_000) { // what fits on a command line
		all.add(s.run(step{"delete", len(ids), "delete " + strings.Join(ids, " "), "deleted", func() (int, error) {
			return len(ids), readside.DeleteMany(s.Context(), s.app, ids)
		}}))
	}
	s.Run("delete", all.report)
}

func (s *site) deploy() {
	declarations := s.model.Declarations()
	s.write(step{"deploy", len(declarations), "deploy", "declarations", func() (int, error) {
		return len(declarations), views.Deploy(s.Context(), s.views(), declarations...)
	}})
}

func (s *site) sync(name string) {
	if s.mirrored {
		s.write(step{name, 0, "sync --once", "", func() (int, error) { return 0, s.app.CatchUp(s.Context(), app.Mirror) }})
	}
}

func (s *site) status(name string, behind int) {
	const limit = 100_000 // the command's
	if s.mirrored {
		s.read(step{name, min(behind, limit), "status", "behind", func() (int, error) {
			status, err := s.follower().Status(s.Context(), limit)
			return status.Behind, err
		}})
	}
}

// write times a step that those after it need, so it runs even if it is not selected.
func (s *site) write(st step) { s.Run(st.name, s.run(st).report) }

// read reports the median of as many runs as fit in a moment.
func (s *site) read(st step) {
	if st.args == "" && s.app == nil {
		return
	}
	s.Run(st.name, func(b *testing.B) {
		own := *s
		own.B = b
		var costs []cost
		for start := time.Now(); len(costs) == 0 || time.Since(start) < size(100*time.Millisecond, 0); {
			costs = append(costs, own.run(st))
		}
		slices.SortFunc(costs, func(a, b cost) int { return int(a.wall - b.wall) })
		costs[len(costs)/2].report(b)
	})
}

func count[T any](items iter.Seq2[T, error]) (n int, _ error) {
	for _, err := range items {
		if err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}
