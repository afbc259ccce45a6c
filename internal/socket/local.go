package socket

import (
	"context"
	"fmt"

	"github.com/readside/readside"
	"github.com/readside/readside/embedded"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/rawjson"
)

// A local is a folder that this process holds.
type local struct {
	db       *embedded.DB
	mirror   *embedded.Mirror // nil for a store
	validate func(context.Context, readside.Doc) error
}

// Streams travel in pages of at most this many items, and about this many bytes.
const (
	pageItems = 1000
	pageBytes = 4 << 20
)

func (l *local) execute(ctx context.Context, req request, caller exchange) (rep reply, err error) {
	switch source := l.db.Documents().Source(); req.Op {
	case opRead:
		rep.Docs, err = source.Read(ctx, req.Type, req.IDs)
	case opScan:
		rep.Docs, rep.Next, err = source.Scan(ctx, req.Scan)
	case opChanges:
		rep.Changes, err = source.Changes(ctx, req.Changes)
	case opWrite:
		rep.Written, err = l.write(ctx, req.Writes)
	case opDeploy, opPrune, opRows, opTotals:
		return l.onIndexes(ctx, req, caller)
	default:
		return l.onSink(ctx, req, caller)
	}
	return rep, err
}

// write holds other processes to this one's Validate too.
func (l *local) write(ctx context.Context, writes []readside.Write) ([]written, error) {
	backend, ok := l.db.Documents().Source().(readside.Backend)
	if !ok {
		return nil, readside.ErrReadOnly
	}
	results := make([]written, len(writes))
	accepted, places := make([]readside.Write, 0, len(writes)), make([]int, 0, len(writes))
	for i, w := range writes {
		if l.validate != nil && w.Body != nil {
			if err := l.validate(ctx, readside.Doc{Meta: w.Meta, JSON: rawjson.AppendDocument(nil, w.ID, w.Rev, w.Body)}); err != nil {
				results[i].Fault = faultOf(fmt.Errorf("%w document: %w", readside.ErrInvalid, err))
				continue
			}
		}
		accepted, places = append(accepted, w), append(places, i)
	}
	if len(accepted) > 0 {
		for n, result := range backend.Write(ctx, accepted) {
			results[places[n]] = written{result.Rev, faultOf(result.Err)}
		}
	}
	return results, nil
}

func (l *local) onIndexes(ctx context.Context, req request, caller exchange) (rep reply, err error) {
	indexes := make([]*index.Index, len(req.Indexes))
	for i, def := range req.Indexes {
		// Not through the Set, which would put in this process's type field.
		if indexes[i], err = index.Compile(def); err != nil {
			return rep, fmt.Errorf("%w declaration: %w", readside.ErrInvalid, err)
		}
	}
	switch backend := l.db.Indexes().Backend; {
	case req.Op == opDeploy:
		// A caller that is gone has ended ctx.
		err = backend.Deploy(ctx, indexes, func(p index.Progress) { _, _ = caller(reply{Progress: p}) })
	case req.Op == opPrune:
		rep.Pruned, err = backend.Prune(ctx, indexes)
	case len(indexes) != 1:
		err = fmt.Errorf("%w query: it must name one view", readside.ErrInvalid)
	case req.Op == opRows:
		rep.Rows, rep.Done, err = backend.Rows(ctx, indexes[0], req.Rows)
	default:
		rep.Totals, err = backend.Totals(ctx, indexes[0], req.Totals)
	}
	return rep, err
}

func (l *local) onSink(ctx context.Context, req request, caller exchange) (rep reply, err error) {
	if l.mirror == nil {
		return rep, fmt.Errorf("%w call %q for a store", readside.ErrInvalid, req.Op)
	}
	switch req.Op {
	case opState:
		rep.State, err = l.mirror.State(ctx)
	case opRaise:
		rep.State.Raised, err = l.mirror.Raise(ctx, req.Rebuild)
	case opCommit:
		err = l.mirror.Commit(ctx, req.Batch)
	case opStale:
		rep.Stale, err = l.mirror.Stale(ctx, req.Batch.Checkpoint, req.Limit)
	case opLetters:
		return l.deadLetters(ctx, caller)
	case opCompare:
		return l.compare(ctx, caller)
	default:
		err = fmt.Errorf("%w call %q", readside.ErrInvalid, req.Op)
	}
	return rep, err
}

func (l *local) deadLetters(ctx context.Context, caller exchange) (page reply, _ error) {
	for letter, err := range l.mirror.DeadLetters(ctx) {
		if page.Letters = append(page.Letters, letter); err == nil && len(page.Letters) == pageItems {
			_, err = caller(page)
			page = reply{}
		}
		if err != nil {
			return reply{}, err
		}
	}
	return page, nil
}

// compare trades the differences so far for the caller's next documents.
func (l *local) compare(ctx context.Context, caller exchange) (reply, error) {
	var found reply
	var lost error
	trade := func() (next request) {
		if lost == nil {
			next, lost = caller(found)
		}
		found = reply{}
		return next
	}
	asking := true
	docs := func(yield func(readside.Doc, error) bool) {
		defer func() { asking = false }()
		for page := trade(); len(page.Docs) > 0; page = trade() {
			for _, doc := range page.Docs {
				if !yield(doc, nil) {
					return
				}
			}
		}
		if lost != nil {
			yield(readside.Doc{}, lost)
		}
	}
	err := l.mirror.Compare(ctx, docs, func(d feed.Difference) {
		if found.Differences = append(found.Differences, d); !asking && len(found.Differences) >= pageItems {
			trade()
		}
	})
	if err == nil {
		err = lost
	}
	return found, err
}
