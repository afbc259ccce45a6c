package graphsync

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/readside/readside/feed"
)

// errNeedsSweep means that a checkpoint would end a load that has not been swept.
var errNeedsSweep = errors.New("sweep first")

// Commit implements [feed.Sink]. The changes and the checkpoint are one
// transaction if they fit. Otherwise whole documents go in earlier ones, and only
// a document that is too large by itself can be seen half written.
func (g *Graph) Commit(ctx context.Context, b feed.Batch) error {
	docs, refused := make([]document, len(b.Changes)), feed.Refusals{}
	for i, c := range b.Changes {
		var err error
		if c.Deleted {
			docs[i] = document{owner: ownerOf(feed.IdentityOf(c.Doc)), letter: c.DeadLetter}
		} else if docs[i], err = g.model.project(c.Doc); err != nil {
			refused[i] = err
		}
	}
	if len(refused) > 0 {
		return refused
	}
	if b.Checkpoint.Loading && b.Checkpoint.Position == "" && len(docs) == 0 && b.Checkpoint.Generation > 1 {
		g.prepared.Store(false) // a rebuild restores dropped indexes too
	}
	if err := g.prepare(ctx); err != nil {
		return err
	}
	c := commit{Graph: g, next: b.Checkpoint, version: b.Checkpoint.Version - 1}
	err := c.all(ctx, docs)
	if errors.Is(err, errNeedsSweep) {
		if c.swept, err = true, g.sweep(ctx, c.version); err == nil {
			err = c.all(ctx, docs)
		}
	}
	return err
}

// A commit is one batch on its way.
type commit struct {
	*Graph
	version int64 // that the stored checkpoint must have
	next    feed.Checkpoint
	swept   bool
}

func (c *commit) all(ctx context.Context, docs []document) error {
	return halving(docs, true, func(docs []document, last bool) error {
		err := c.together(ctx, docs, last)
		if errors.Is(err, errTooLarge) && len(docs) == 1 {
			return c.inSteps(ctx, &docs[0], last)
		}
		return err
	})
}

// together writes documents in one step.
func (c *commit) together(ctx context.Context, docs []document, last bool) error {
	size, owners := 0, make([]owner, len(docs))
	for i, d := range docs {
		size, owners[i] = size+d.size(), d.owner
	}
	if size > c.stepSize {
		return errTooLarge
	}
	return c.fenced(ctx, c.version, func(s *step) error {
		if last {
			if err := c.advance(s); err != nil || len(docs) == 0 {
				return err
			}
		}
		records, err := s.readRecords(s.run, owners)
		if err != nil {
			return err
		}
		var edits []edit
		var changes recordChanges
		for i := range docs {
			d := &docs[i]
			old, exists := records[d.owner]
			edits = appendEdits(edits, d, old, s.Load)
			switch {
			case len(old.parts) > c.stepSize:
				return errTooLarge
			case !exists:
				changes.set(s.prefix()+d.owner, nil, d.parts, s.Load)
			case old.load != s.Load || !slices.Equal(old.parts, d.parts):
				changes.set(s.prefix()+d.owner, &old, d.parts, s.Load)
			}
		}
		if err := s.apply(edits); err != nil {
			return err
		}
		if err := changes.write(s.run); err != nil {
			return err
		}
		return s.writeLetters(docs)
	})
}

// inSteps writes one large document. Until the last step its record lists both the
// old parts and the new, and has no mark, so whatever version of the document
// comes after a crash replaces them all.
func (c *commit) inSteps(ctx context.Context, d *document, last bool) error {
	setRecord := func(s *step, load int64, parts func(old record) []part) error {
		records, err := s.readRecords(s.run, []owner{d.owner})
		if err != nil {
			return err
		}
		var changes recordChanges
		if old, exists := records[d.owner]; exists {
			changes.set(s.prefix()+d.owner, &old, parts(old), load)
		} else {
			changes.set(s.prefix()+d.owner, nil, parts(old), load)
		}
		return changes.write(s.run)
	}
	var edits []edit
	err := c.fenced(ctx, c.version, func(s *step) error {
		return setRecord(s, 0, func(old record) []part {
			edits = appendEdits(nil, d, old, s.Load)
			both := slices.Clone(d.parts)
			for _, e := range edits {
				if !e.add {
					both = append(both, e.part)
				}
			}
			return both
		})
	})
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(edits, max(1, c.stepSize*max(1, len(d.parts))/max(1, d.size()))) {
		err := halving(chunk, false, func(edits []edit, _ bool) error {
			return c.fenced(ctx, c.version, func(s *step) error { return s.apply(edits) })
		})
		if hasCode(err, "Memory") && d.bytes/bytesPerPart > c.stepSize {
			return invalid("document: its properties do not fit in the memory of Neo4j: %w", err)
		}
		if err != nil {
			return err
		}
	}
	return c.fenced(ctx, c.version, func(s *step) error {
		if err := setRecord(s, s.Load, func(record) []part { return d.parts }); err != nil {
			return err
		}
		if err := s.writeLetters([]document{*d}); err != nil || !last {
			return err
		}
		return c.advance(s)
	})
}

// advance moves a step's state to the commit's checkpoint.
func (c *commit) advance(s *step) error {
	previous := s.Checkpoint
	s.Checkpoint = c.next
	switch {
	case c.next.Generation != previous.Generation:
		return s.beginLoad()
	case previous.Loading && !c.next.Loading:
		if !s.Clean && !c.swept {
			return errNeedsSweep
		}
		s.Ready = c.model.versions
	}
	return nil
}

// beginLoad takes a new mark. What the new declaration leaves as it is stays ready.
func (s *step) beginLoad() error {
	rows, err := s.run(`RETURN
		COUNT {`+match(letterLabel, "STARTS WITH $prefix")+`},
		EXISTS {`+match(recordLabel, "STARTS WITH $prefix")+`} OR EXISTS {`+match(claimLabel, "STARTS WITH $prefix")+`}`, params{"prefix": s.prefix()})
	if err != nil {
		return err
	}
	nodes, err := s.run("MATCH (n:"+s.Label()+") RETURN count(n)", nil)
	if err != nil {
		return err
	}
	s.Letters = int(rows[0].number(0))
	s.Clean = s.Letters == 0 && !at[bool](rows[0], 1) && nodes[0].number(0) == 0
	for previous := s.Load; s.Load == previous; {
		s.Load = 1 + rand.Int64N(math.MaxInt32)
	}
	s.Ready = slices.DeleteFunc(s.Ready, func(version string) bool { return !slices.Contains(s.model.versions, version) })
	return nil
}

// An edit removes a part of a document, adds it, or replaces it.
type edit struct {
	part
	doc         *document
	remove, add bool
}

// appendEdits appends what turns a document's old parts into its new ones. Links
// that this load wrote are left alone if they are right. Those of another load
// are written anew, which repairs them.
func appendEdits(edits []edit, d *document, old record, load int64) []edit {
	var had map[part]float64
	if len(old.parts) > 0 {
		had = make(map[part]float64, len(old.parts))
	}
	for _, p := range old.parts {
		had[p.place()] = p.weight
	}
	for _, p := range d.parts {
		weight, exists := had[p.place()]
		delete(had, p.place())
		if !exists || weight != p.weight || old.load != load || p.isClaim() {
			edits = append(edits, edit{part: p, doc: d, remove: exists, add: true})
		}
	}
	for _, p := range old.parts {
		if _, left := had[p.place()]; left {
			edits = append(edits, edit{part: p, doc: d, remove: true})
		}
	}
	return edits
}
