package couch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/combine"
	"github.com/readside/readside/internal/rawjson"
)

// maxRequestBytes bounds a request with several documents.
const maxRequestBytes = 4 << 20

// An edit is one document of a _bulk_docs request.
type edit struct {
	id   string
	json []byte
	// alone is set for a document with attachments. CouchDB checks those shard
	// by shard, and fails the whole request after other shards have written.
	alone bool
}

func tombstone(m readside.Meta) edit {
	return edit{id: m.ID, json: rawjson.AppendDocument(nil, m.ID, m.Rev, []byte(`{"_deleted":true}`))}
}

// Write implements readside.Backend.
func (d *documents) Write(ctx context.Context, writes []readside.Write) []readside.Written {
	results := make([]readside.Written, len(writes))
	current, readErr := d.leavesToCheck(ctx, writes)
	edits, places := make([]edit, 0, len(writes)), make([]int, 0, len(writes))
	for i, w := range writes {
		var e edit
		switch {
		case needsCheck(w) && readErr != nil:
			results[i].Err = readErr
		case needsCheck(w) && current[w.ID] == nil:
			results[i].Err = readside.ErrConflict
		case w.Body != nil:
			e, results[i].Err = d.prepare(ctx, w)
		case current[w.ID].winner().Rev != w.Rev:
			results[i].Err = readside.ErrConflict
		default:
			e = tombstone(w.Meta)
		}
		if results[i].Err == nil {
			edits, places = append(edits, e), append(places, i)
		}
	}
	for n, result := range d.apply(ctx, edits) {
		// The winner goes first: if it has changed, the losers must stay.
		if w := writes[places[n]]; w.Body == nil && result.Err == nil {
			result.Err = d.finishDelete(ctx, current[w.ID].losers())
		}
		results[places[n]] = result
	}
	return results
}

func (d *documents) prepare(ctx context.Context, w readside.Write) (edit, error) {
	body, err := exactNumbers(w.Body)
	if err != nil {
		return edit{}, err
	}
	e := edit{id: w.ID, json: rawjson.AppendDocument(make([]byte, 0, len(body)+len(w.ID)+64), w.ID, w.Rev, body)}
	e.alone = bytes.Contains(body, []byte(`"_attachments"`))
	return e, d.check(ctx, w.ID, e.json)
}

// needsCheck reports whether a write must see the document first. A deletion
// needs its other leaves, and given a revision of a document that it does not
// have, such as a purged one, the server would create it.
func needsCheck(w readside.Write) bool { return w.Body == nil || w.Rev != "" && !w.JustRead }

func (d *documents) leavesToCheck(ctx context.Context, writes []readside.Write) (map[string]leaves, error) {
	var ids []string
	for _, w := range writes {
		if needsCheck(w) {
			ids = append(ids, w.ID)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	find := d.leaves
	if len(ids) <= maxShared {
		find = d.checks.Do
	}
	found, err := find(ctx, ids)
	byID := make(map[string]leaves, len(found))
	for i, l := range found {
		byID[ids[i]] = l
	}
	return byID, err
}

// finishDelete removes the losers of a deleted winner, which would take its place.
func (d *documents) finishDelete(ctx context.Context, losers []readside.Doc) error {
	// Stopping halfway would bring a loser to life, and Timeout bounds the wait.
	err := d.remove(context.WithoutCancel(ctx), losers)
	if err == nil || errors.Is(err, readside.ErrConflict) {
		return err
	}
	// Not wrapped: its sentinel may promise that nothing was written.
	return unknownOutcome(errors.New("the document was deleted, but a conflicting version may have taken its place: " + err.Error()))
}

// remove deletes the given versions of one document, and returns the first error.
func (d *documents) remove(ctx context.Context, versions []readside.Doc) (err error) {
	if len(versions) == 0 {
		return nil
	}
	if d.client.copies.several() {
		// No majority can confirm the deletion of a version that one copy has. If this
		// fails, the deletion is still worth trying, and reports its own outcome.
		_ = d.client.copies.resend(ctx, []string{versions[0].ID})
	}
	edits := make([]edit, len(versions))
	for i, doc := range versions {
		edits[i] = tombstone(doc.Meta)
	}
	// Edits of different leaves cannot be mistaken for each other.
	for _, result := range d.bulkDocs(ctx, edits) {
		err = cmp.Or(err, result.Err)
	}
	return err
}

// apply sends edits, in the company of other callers' if they are few and small.
func (d *documents) apply(ctx context.Context, edits []edit) []readside.Written {
	shared, size := 0 < len(edits) && len(edits) <= maxShared, 0
	for _, e := range edits {
		size += len(e.json)
		shared = shared && !e.alone && size <= maxRequestBytes/4
	}
	if !shared {
		return d.sendEdits(ctx, edits)
	}
	results, err := d.writes.Do(ctx, edits)
	if errors.Is(err, combine.ErrAbandoned) {
		err = unknownOutcome(err)
	}
	if err != nil {
		return failAll(len(edits), err)
	}
	return results
}

func failAll(n int, err error) []readside.Written {
	results := make([]readside.Written, n)
	for i := range results {
		results[i].Err = err
	}
	return results
}

// sendEdits sends edits in as few requests as is safe, one after another.
func (d *documents) sendEdits(ctx context.Context, edits []edit) []readside.Written {
	results := make([]readside.Written, len(edits))
	waiting := make([]int, len(edits))
	for i := range waiting {
		waiting[i] = i
	}
	var halt error
	for len(waiting) > 0 && halt == nil {
		var places []int
		places, waiting = nextBatch(edits, waiting)
		batch := make([]edit, len(places))
		for n, i := range places {
			batch[n] = edits[i]
		}
		for n, result := range d.bulkDocs(ctx, batch) {
			results[places[n]] = result
		}
		// Each further request would wait as long, or count as another bad login.
		if err := results[places[0]].Err; errors.Is(err, errSilent) {
			halt = translate(errSilent)
		} else if statusOf(err) == http.StatusUnauthorized {
			halt = err
		}
	}
	for _, i := range waiting {
		results[i].Err = halt
	}
	return results
}

// nextBatch splits the places of the waiting edits into one request and the rest.
// A request has one edit for an id: two equal edits of one revision would get the
// same new revision, and both be reported as written.
func nextBatch(edits []edit, waiting []int) (batch, rest []int) {
	if edits[waiting[0]].alone {
		return waiting[:1], waiting[1:]
	}
	seen, size := make(map[string]bool, min(len(waiting), maxBatch)), 0
	for n, i := range waiting {
		e := edits[i]
		if len(batch) == maxBatch || n > 0 && size+len(e.json) > maxRequestBytes {
			return batch, append(rest, waiting[n:]...)
		}
		if seen[e.id] || e.alone {
			rest = append(rest, i)
		} else {
			batch, size = append(batch, i), size+len(e.json)
		}
		seen[e.id] = true
	}
	return batch, rest
}

type bulkDocsResult struct {
	fault
	ID  string `json:"id"`
	Rev string `json:"rev"`
}

// bulkDocs sends one request. If the server refuses it whole, which it does before
// writing anything, the halves are sent in turn until the culprit stands alone.
func (d *documents) bulkDocs(ctx context.Context, edits []edit) []readside.Written {
	docs := make([][]byte, len(edits), len(edits)+1)
	for i, e := range edits {
		docs[i] = e.json
	}
	if d.client.copies.several() {
		docs = append(docs, holdback)
	}
	body := append(rawjson.AppendArray([]byte(`{"docs":`), docs), '}')
	var reply []bulkDocsResult
	end, err := d.client.copies.begin(ctx, edits)
	if err != nil {
		return failAll(len(edits), err)
	}
	status, err := d.client.write(ctx, post("/_bulk_docs", body), &reply)
	end()
	switch half := len(edits) / 2; {
	case half > 0 && (status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge):
		return append(d.bulkDocs(ctx, edits[:half]), d.bulkDocs(ctx, edits[half:])...)
	case status == http.StatusBadRequest && strings.Contains(causeOf(err).reason, "rev format"):
		return failAll(1, fmt.Errorf("%w: %w", readside.ErrConflict, new(causeOf(err))))
	case err != nil:
		return failAll(len(edits), err)
	case len(reply) != len(docs):
		return failAll(len(edits), unknownOutcome(errIncomplete))
	}
	results := make([]readside.Written, len(edits))
	for i, result := range reply[:len(edits)] {
		if results[i].Err = result.outcome(edits[i].id, status); results[i].Err == nil {
			results[i].Rev = result.Rev
			d.client.copies.wrote(result.ID)
			if leadingNumber(result.Rev) > 1 {
				d.client.copies.revised.Store(true)
			}
		}
	}
	return results
}

// outcome returns the error of one item in a reply that had the given status.
func (r bulkDocsResult) outcome(id string, status int) error {
	switch {
	case r.ID != id || r.Name == nil && r.Rev == "":
		return unknownOutcome(errIncomplete)
	case r.Name == "conflict":
		return translate(r.err(http.StatusConflict))
	case r.Name == "forbidden": // by validate_doc_update
		return fmt.Errorf("%w document: %w", readside.ErrInvalid, r.err(http.StatusForbidden))
	case r.Name == "unauthorized": // likewise, so the login itself was good
		return translate(r.err(http.StatusForbidden))
	case r.Name != nil:
		return unknownOutcome(r.failure())
	case status == http.StatusAccepted:
		return unknownOutcome(&serverError{status: status, name: "accepted", reason: "too few nodes confirmed the write"})
	default:
		return nil
	}
}
