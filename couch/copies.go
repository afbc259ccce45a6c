package couch

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/combine"
	"github.com/readside/readside/internal/rawjson"
)

const (
	// maxLagging is how many of the latest writes are remembered. Earlier ones have
	// long reached the copies that are running.
	maxLagging = 10_000
	// resendBatch is small because the documents go with their attachments.
	resendBatch = 100
)

// copies lets a reader see its own writes on a cluster. A write waits for every
// running copy of its shard, but a copy that is away misses it, and one that is
// behind refuses it. Views, lists and the feed come from whichever copy answers
// first, which may be that one. So before such a read, the revisions written since
// the last one are sent to every copy again, as replication would. With one copy it
// does nothing.
type copies struct {
	client *client
	count  atomic.Int64
	rounds combine.Combiner[struct{}, struct{}]
	// revised is set once a revision has been written on top of another. Only such
	// a write can be refused by a copy that is behind.
	revised atomic.Bool

	mu      sync.Mutex
	writing map[string]chan struct{} // closed when the request with this id is over
	lagging []string                 // the ids that some copy may lack, oldest first
	dropped int                      // how many have left the front of lagging
	resent  int                      // how many in all have reached the copies that were running
}

func newCopies(c *client) *copies {
	cs := &copies{client: c, writing: map[string]chan struct{}{}}
	cs.rounds.MaxItems = maxBatch
	cs.rounds.Send = func(ctx context.Context, callers []struct{}) ([]struct{}, error) {
		return callers, cs.resendLagging(ctx)
	}
	return cs
}

func (c *copies) several() bool { return c.count.Load() > 1 }

// all returns the query parameter, "r" or "w", that waits for every running copy.
func (c *copies) all(parameter string) string {
	return parameter + "=" + strconv.FormatInt(max(c.count.Load(), 1), 10)
}

// holdback is a document that every copy refuses, since a local revision must start
// with 0. No majority forms for it, so the server answers a _bulk_docs that has it
// only when every running copy has answered. A copy that was left to finish later
// could take a creation after the document's deletion, and so create it anew.
//
// To ask for all the copies with "w" is no way out: with a node away each write
// would get a 202, which does not say whether a majority has it.
var holdback = []byte(`{"_id":"_local/readside_wait","_rev":"1-0"}`)

// begin waits until no other request is writing one of edits' documents. Copies
// could take two such requests in different orders, and keep both as a conflict.
// The caller calls end when its own request is over.
func (c *copies) begin(ctx context.Context, edits []edit) (end func(), err error) {
	if !c.several() {
		return func() {}, nil
	}
	for {
		c.mu.Lock()
		busy := slices.IndexFunc(edits, func(e edit) bool { return c.writing[e.id] != nil })
		if busy < 0 {
			break
		}
		other := c.writing[edits[busy].id]
		c.mu.Unlock()
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	defer c.mu.Unlock()
	over := make(chan struct{})
	for _, e := range edits {
		c.writing[e.id] = over
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, e := range edits {
			delete(c.writing, e.id)
		}
		close(over)
	}, nil
}

// wrote notes a document that a majority of the copies has just taken.
func (c *copies) wrote(id string) {
	if !c.several() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lagging = append(c.lagging, id)
	c.dropUpTo(c.dropped + len(c.lagging) - maxLagging)
}

// dropUpTo forgets the first n ids ever noted. The mutex is held.
func (c *copies) dropUpTo(n int) {
	if n > c.dropped {
		c.lagging, c.dropped, c.resent = c.lagging[n-c.dropped:], n, max(c.resent, n)
	}
}

func (c *copies) progress() (dropped, resent, noted int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dropped, c.resent, c.dropped + len(c.lagging)
}

// flush returns when the running copies have this client's earlier writes.
func (c *copies) flush(ctx context.Context) (err error) {
	if _, resent, noted := c.progress(); resent < noted {
		_, err = c.rounds.Do(ctx, []struct{}{{}})
	}
	return err
}

// level makes a read that one copy of each shard answers, as if all had this
// client's earlier writes. It may call read twice.
func (c *copies) level(ctx context.Context, read func() error) error {
	_, _, noted := c.progress()
	if err := c.flush(ctx); err != nil {
		return err
	}
	dropped, _, _ := c.progress()
	if err := read(); err != nil || dropped >= noted {
		return err
	}
	// A copy has been away. If it is back by now, it may be the one that answered.
	if _, err := c.rounds.Do(ctx, []struct{}{{}}); err != nil {
		return err
	}
	if now, _, _ := c.progress(); now == dropped {
		return nil
	}
	return read()
}

// resendLagging brings the running copies up to date. If those are all the copies,
// it forgets what it has sent.
func (c *copies) resendLagging(ctx context.Context) error {
	c.mu.Lock()
	ids, known, noted := c.lagging, c.resent-c.dropped, c.dropped+len(c.lagging)
	c.mu.Unlock()
	if len(ids) == 0 {
		return nil
	}
	// Of all requests, only a plain write says whether every copy took part.
	status, err := c.writeEverywhere(ctx, request{method: http.MethodPut, path: "/_local/readside_probe?", body: []byte("{}")})
	if err != nil {
		return err
	}
	whole := status != http.StatusAccepted
	if !whole {
		ids = ids[known:]
	}
	for batch := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), resendBatch) {
		if err := c.resend(ctx, batch); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.resent = max(c.resent, noted); whole {
		c.dropUpTo(noted)
	}
	return nil
}

// resend gives every running copy the versions that any has. It halves ids until
// their documents fit in a page, or one stands alone.
func (c *copies) resend(ctx context.Context, ids []string) error {
	req := bulkGetOf(ids, "?revs=true&attachments=true&"+c.all("r"))
	req.isPage = len(ids) > 1
	reply, err := read[bulkGetReply](ctx, c.client, req)
	if errors.Is(err, errLargePage) {
		half := len(ids) / 2
		if err := c.resend(ctx, ids[:half]); err != nil {
			return err
		}
		return c.resend(ctx, ids[half:])
	}
	if err != nil {
		return err
	}
	var versions [][]byte
	for _, result := range reply.Results {
		for _, leaf := range result.Docs {
			if leaf.OK != nil {
				versions = append(versions, leaf.OK)
			}
		}
	}
	body := append(rawjson.AppendArray([]byte(`{"new_edits":false,"docs":`), versions), '}')
	// What the server will not take this way is left to its own replication.
	if _, err = c.writeEverywhere(ctx, post("/_bulk_docs?", body)); errors.Is(err, readside.ErrInvalid) {
		return nil
	}
	return err
}

// writeEverywhere sends a write that is harmless to repeat, and returns when every
// running copy has answered.
func (c *copies) writeEverywhere(ctx context.Context, req request) (status int, err error) {
	req.path += c.all("w")
	return c.client.repeat(ctx, req, func() any { return nil })
}
