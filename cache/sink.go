package cache

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
)

// A sink invalidates the tags that each changed document has now, and those that
// it had. The feed does not tell the latter, so the sink keeps a record of them.
type sink struct {
	tagger
	backend    backend
	probeEvery time.Duration
}

// progress is stored with each commit.
type progress struct {
	Checkpoint feed.Checkpoint `json:"checkpoint"`
	// Probe is a ticket of the sink's own, raised at ProbedAt. Heartbeats go on
	// while the follower is behind or its store is down, but the ticket is served
	// only once everything written before it has been invalidated.
	Probe    int64 `json:"probe,omitempty"`
	ProbedAt int64 `json:"probed_at,omitempty"`
}

func (s *sink) read(ctx context.Context) (l ledger, p progress, err error) {
	if l, err = s.backend.ledger(ctx); err != nil || l.progress == "" {
		return l, p, err
	}
	if err := json.Unmarshal([]byte(l.progress), &p); err != nil {
		return l, p, fmt.Errorf("%w cache ledger: %w", readside.ErrInvalid, err)
	}
	return l, p, nil
}

func (s *sink) Declaration() string { return s.declaration }

func (s *sink) State(ctx context.Context) (feed.State, error) {
	l, p, err := s.read(ctx)
	return feed.State{Checkpoint: p.Checkpoint, Raised: l.raised, Volatile: true}, err
}

func (s *sink) Raise(ctx context.Context, rebuild bool) (feed.Requests, error) {
	return s.backend.raise(ctx, rebuild)
}

func (s *sink) Commit(ctx context.Context, b feed.Batch) error {
	l, p, err := s.read(ctx)
	if err != nil {
		return err
	}
	last, next := p.Checkpoint, b.Checkpoint
	// Versions start again when the ledger is evicted, so an old follower's may
	// fit by chance. A new holder, though, begins without moving on.
	newLoad, newHolder := next.Generation != last.Generation, next.Holder != last.Holder
	if next.Version != last.Version+1 || (newHolder || newLoad) && len(b.Changes) > 0 ||
		newLoad && next.Position != "" || newHolder && !newLoad && next.Position != last.Position {
		return feed.ErrFenced
	}
	u := update{follows: l.progress, fresh: l.fresh}
	if newLoad {
		u.epoch, u.mark, u.unlogged, u.forget, u.fresh = newToken(), newToken(), true, true, 0
	} else if err := s.invalidate(ctx, &u, b); err != nil {
		return err
	}

	p.Checkpoint = next
	if p.Probe != 0 && next.Served.Tickets >= p.Probe && !next.Loading {
		u.fresh, p.Probe = p.ProbedAt, 0
	}
	due := p.Probe == 0 && (l.now-u.fresh >= s.probeEvery.Milliseconds() || l.now < u.fresh)
	if next.Holder != "" && (due || newHolder || newLoad) {
		raised, err := s.backend.raise(ctx, false)
		if err != nil {
			return err
		}
		p.Probe, p.ProbedAt = raised.Tickets, l.now
	}
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	u.progress = string(text)
	return s.backend.commit(ctx, u)
}

// invalidate adds the tags and the records of b's changes to u.
func (s *sink) invalidate(ctx context.Context, u *update, b feed.Batch) error {
	if len(b.Changes) == 0 {
		return nil
	}
	u.records = make(map[string]string, len(b.Changes))
	docs, tags, refused := make([]string, len(b.Changes)), []tag{anyChange}, false
	for i, change := range b.Changes {
		docs[i], tags = recordName(change.Doc), append(tags, idTag(change.Doc.ID))
		if u.records[docs[i]] = ""; !change.Deleted {
			now, ok := s.tagsOf(change.Doc)
			u.records[docs[i]], tags, refused = recordOf(now), append(tags, now...), refused || !ok
		}
	}
	if b.Checkpoint.Loading { // nothing is stored until the load has ended
		return nil
	}
	before, err := s.backend.recall(ctx, docs)
	for _, record := range before {
		tags = appendTags(tags, record)
	}
	u.mark, u.tags = newToken(), distinct(tags)
	if u.unlogged = refused || len(u.tags) > logWidth; refused {
		u.epoch = newToken() // its keys are not known, so any value may be affected
	}
	return err
}

func recordName(doc readside.Doc) string { return doc.Origin + "\x00" + doc.ID }

// Stale has nothing to return, because a load starts by dropping every record.
func (s *sink) Stale(context.Context, feed.Checkpoint, int) ([]feed.Identity, error) { return nil, nil }

// DeadLetters yields nothing, because no document is refused.
func (s *sink) DeadLetters(context.Context) iter.Seq2[feed.DeadLetter, error] {
	return func(func(feed.DeadLetter, error) bool) {}
}

// Compare checks the records. One that was evicted is no difference, since it
// only makes invalidation wider.
func (s *sink) Compare(ctx context.Context, docs iter.Seq2[readside.Doc, error], differ func(feed.Difference)) error {
	records, covers, err := s.backend.records(ctx)
	if err != nil {
		return err
	}
	for doc, err := range docs {
		if err != nil {
			return err
		}
		name := recordName(doc)
		tags, _ := s.tagsOf(doc)
		if record, found := records[name]; !found && covers(name) {
			differ(feed.Difference{Identity: feed.IdentityOf(doc), Kind: feed.Missing})
		} else if found && record != recordOf(tags) {
			differ(feed.Difference{Identity: feed.IdentityOf(doc), Kind: feed.Different})
		}
		delete(records, name)
	}
	for name := range records {
		origin, id, _ := strings.Cut(name, "\x00")
		differ(feed.Difference{ID: id, Origin: origin, Kind: feed.Extra})
	}
	return nil
}
