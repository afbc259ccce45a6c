package search

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/retry"
)

const (
	// bulkBytes is the size past which a request takes no more records.
	bulkBytes = 4 << 20
	// lanes is how many requests are under way at once. The server gives each one
	// thread for each shard. A write holds a document once, so their order is free.
	lanes = 2
	// minShare is the fewest records that are worth a request of their own.
	minShare = 250
)

// written remembers, in fixed space, which ids a load may have given a record. Most
// documents of a store belong in no given index, and need then not be deleted from it.
type written struct {
	version int64 // of the latest commit, all of the load's having been made here
	bits    [1 << 19]uint64
}

// note records that a document has a record, if so, and reports whether it may have one.
func (w *written) note(id string, has bool) bool {
	if w == nil {
		return true
	}
	hash := xxhash.Sum64String(id)
	word, bit := &w.bits[hash/64%uint64(len(w.bits))], uint64(1)<<(hash%64)
	if has {
		*word |= bit
	}
	return *word&bit != 0
}

// A bulk is the body of a request.
type bulk struct {
	body  []byte
	items []item
}

type item struct {
	doc int // its place among those being written
	end int // in the body
}

// slice returns the items from i up to j.
func (b bulk) slice(i, j int) bulk {
	start := 0
	if i > 0 {
		start = b.items[i-1].end
	}
	part := bulk{b.body[start:b.items[j-1].end], slices.Clone(b.items[i:j])}
	for k := range part.items {
		part.items[k].end -= start
	}
	return part
}

// write replaces the record of each document, and returns those that the server refuses.
func (c *commit) write(ctx context.Context, docs []readside.Doc, letters map[int]*feed.DeadLetter, targets targets) (feed.Refusals, error) {
	if err := c.pulse(ctx); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lanes)
	var parts []feed.Refusals
	for b := range c.bulks(docs, letters, targets) {
		part := feed.Refusals{}
		parts = append(parts, part)
		group.Go(func() error { return c.send(ctx, b, part) })
	}
	err, refused := group.Wait(), feed.Refusals{}
	for _, part := range parts {
		maps.Copy(refused, part)
	}
	return refused, err
}

// bulks makes the requests of a write, each while the one before is under way.
func (c *commit) bulks(docs []readside.Doc, letters map[int]*feed.DeadLetter, targets targets) iter.Seq[bulk] {
	r, share := recorder{layout: c.layout, targets: targets}, max((len(docs)+lanes-1)/lanes, minShare)
	// The same version is written twice when a batch is repeated with its dead letters.
	versioned := `,"version":` + strconv.FormatInt(c.version, 10) + `,"version_type":"external_gte"}}` + "\n"
	return func(yield func(bulk) bool) {
		var b bulk
		var record []byte
		for i, doc := range docs {
			var exists bool
			record, exists = r.append(record[:0], doc, letters[i])
			if !c.written.note(doc.ID, exists) {
				continue
			}
			if b.body == nil {
				most := min(len(docs)-i, share)
				b = bulk{make([]byte, 0, min(most*(len(record)*9/8+160), bulkBytes)), make([]item, 0, most)}
			}
			id := feed.IdentityOf(doc)
			if exists {
				b.body = append(appendRecordID(append(b.body, `{"index":{"_id":`...), id), versioned...)
				b.body = append(append(b.body, record...), '\n')
			} else {
				b.body = append(appendRecordID(append(b.body, `{"delete":{"_id":`...), id), versioned...)
			}
			if len(c.sent) < maxRepairs {
				c.sent = append(c.sent, id)
			}
			if b.items = append(b.items, item{i, len(b.body)}); len(b.body) >= bulkBytes || len(b.items) == share {
				if !yield(b) {
					return
				}
				b = bulk{}
			}
		}
		if len(b.items) > 0 {
			yield(b)
		}
	}
}

var errBusy = fmt.Errorf("%w: OpenSearch is too busy (429)", readside.ErrUnavailable)

// send returns once every item is stored or refused, repeating those that the
// server was too busy for.
func (c *commit) send(ctx context.Context, b bulk, refused feed.Refusals) error {
	policy := retry.Policy{Attempts: 10, First: 10 * time.Millisecond, Most: time.Second, If: func(err error) bool { return errors.Is(err, errBusy) }}
	return retry.Run(ctx, policy, func() (err error) {
		if err = c.pulse(ctx); err != nil {
			return err
		}
		if b, err = c.attempt(ctx, b, refused); err == nil && len(b.items) > 0 {
			err = errBusy
		}
		return err
	})
}

// attempt returns the items to send again.
func (c *commit) attempt(ctx context.Context, b bulk, refused feed.Refusals) (again bulk, err error) {
	reply, err := c.server.write(ctx, http.MethodPost, "/"+c.index+"/_bulk?filter_path=errors,error,status,items.*.status,items.*.error", b.body)
	switch {
	case err != nil && reply.Get("status").Int() == http.StatusTooManyRequests:
		return b, nil
	case errors.Is(err, errTooLarge) && len(b.items) == 1:
		refused[b.items[0].doc] = err
		return again, nil
	case errors.Is(err, errTooLarge):
		half := len(b.items) / 2
		if err := c.send(ctx, b.slice(0, half), refused); err != nil {
			return again, err
		}
		return again, c.send(ctx, b.slice(half, len(b.items)), refused)
	case err != nil || reply.Get("errors").Raw == "false":
		return again, err
	}
	results, start := reply.Get("items").Array(), 0
	if len(results) != len(b.items) {
		return again, fmt.Errorf("%w: OpenSearch answered for %d of %d records", readside.ErrUnavailable, len(results), len(b.items))
	}
	for i, it := range b.items {
		result := results[i].Get("*")
		switch status, e := int(result.Get("status").Int()), result.Get("error"); {
		case !e.Exists():
		case status == http.StatusTooManyRequests:
			again.body = append(again.body, b.body[start:it.end]...)
			again.items = append(again.items, item{it.doc, len(again.body)})
		default:
			if refused[it.doc] = failure(status, e); !errors.Is(refused[it.doc], readside.ErrInvalid) {
				return again, refused[it.doc]
			}
		}
		start = it.end
	}
	return again, nil
}
