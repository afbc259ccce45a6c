package couch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/readside/readside"
)

type changesReply struct {
	fault
	Results []changeRow `json:"results"`
	LastSeq sequence    `json:"last_seq"`
	Pending *int64      `json:"pending"`
}

type changeRow struct {
	ID     string `json:"id"`
	Winner [1]struct {
		Rev string `json:"rev"`
	} `json:"changes"`
	Deleted bool            `json:"deleted"`
	Doc     json.RawMessage `json:"doc"` // if asked for; it may be newer than the row
}

func (r changeRow) change(idsOnly bool) readside.Change {
	if idsOnly {
		return readside.Change{Doc: readside.Doc{ID: r.ID, Rev: r.Winner[0].Rev}, Deleted: r.Deleted}
	}
	doc, live := parseDoc(r.Doc)
	doc.ID = r.ID
	return readside.Change{Doc: doc, Deleted: !live}
}

func (r changesReply) failure() error {
	if r.LastSeq == "" {
		return cmp.Or(r.fault.failure(), errIncomplete)
	}
	return r.fault.failure()
}

const (
	// maxPoll keeps a long poll shorter than the idle limits of proxies.
	maxPoll = 25 * time.Second
	// maxBareChanges bounds a page of changes without their documents.
	maxBareChanges = 10_000
)

// Changes implements readside.Source. The position is checked before the feed is
// read, so what happens to the database meanwhile is found by the next call.
func (d *documents) Changes(ctx context.Context, q readside.ChangesQuery) (readside.ChangeBatch, error) {
	p, info, err := d.resume(ctx, q.Since)
	gap := q.PassGaps && errors.Is(err, errPurged)
	if gap {
		p.purges, p.latest = info.PurgeSeq.count(), nil // the latest revisions may be among them
	} else if err != nil {
		return readside.ChangeBatch{}, err
	}
	for deadline := time.Now().Add(q.Wait); ; {
		reply, err := d.poll(ctx, p, q, deadline)
		if err != nil {
			return readside.ChangeBatch{}, lostIfMissing(err)
		}
		batch := readside.ChangeBatch{More: reply.Pending == nil || *reply.Pending > 0, Gap: gap}
		for _, row := range reply.Results {
			batch.Changes = append(batch.Changes, row.change(q.IDsOnly))
		}
		p.advance(reply.LastSeq, batch.Changes, info)
		batch.Changes = slices.DeleteFunc(batch.Changes, func(c readside.Change) bool { return isReserved(c.Doc.ID) })
		onlyDesigns := batch.More && len(reply.Results) > 0
		if len(batch.Changes) > 0 || !onlyDesigns && !time.Now().Before(deadline) {
			batch.Next = p.encode()
			return batch, nil
		}
	}
}

// resume returns the position since, if the feed can still be read from there.
func (d *documents) resume(ctx context.Context, since readside.Position) (p position, info databaseInfo, err error) {
	if since == "" {
		return d.client.beginning(ctx)
	}
	if p, err = parsePosition(since); err == nil {
		info, err = d.client.checkHistory(ctx, p)
	}
	return p, info, err
}

// poll reads the changes after p, and waits for one if the deadline is to come.
func (d *documents) poll(ctx context.Context, p position, q readside.ChangesQuery, deadline time.Time) (changesReply, error) {
	ask := func(limit int) request {
		req := get(fmt.Sprintf("/_changes?limit=%d&seq_interval=%[1]d&include_docs=%t&since=%s", limit, !q.IDsOnly, p.seq))
		if wait := time.Until(deadline); wait > 0 {
			req.wait = min(wait, maxPoll)
			req.path += fmt.Sprintf("&feed=longpoll&timeout=%d", req.wait.Milliseconds()+1)
		}
		if q.IDsOnly || d.client.docSize.isSmall(limit) {
			req.path += "&" + buffered
		}
		req.fromOneCopy = true
		// The server may have been away to be restored.
		req.beforeRetry = func() error {
			_, err := d.client.checkHistory(ctx, p)
			return err
		}
		return req
	}
	if q.IDsOnly { // which says nothing of the documents' size
		return read[changesReply](ctx, d.client, ask(min(q.Limit, maxBareChanges)))
	}
	return readPage[changesReply](ctx, d.client, q.Limit, ask)
}
