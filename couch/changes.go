package couch

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/rawjson"
)

// A position is a readside.Position taken apart.
type position struct {
	// marker is the random part of the id of a local document, which goes when
	// the database does. CouchDB itself would silently restart the feed.
	marker string
	purges int64 // which never appear in the feed
	seq    sequence
}

const markerPrefix = "_local/readside-"

var positionSyntax = regexp.MustCompile(`^couch1\.([A-Z2-7]+)\.(\d{1,18})\.(0|\d+-[\w-]+)$`)

func (p position) encode() readside.Position {
	return readside.Position(fmt.Sprintf("couch1.%s.%d.%s", p.marker, p.purges, p.seq))
}

type changesReply struct {
	fault
	Results []struct {
		ID  string          `json:"id"`
		Doc json.RawMessage `json:"doc"`
	} `json:"results"`
	LastSeq sequence `json:"last_seq"`
	Pending *int64   `json:"pending"`
}

func (r changesReply) failure() error {
	if r.LastSeq == "" {
		return cmp.Or(r.fault.failure(), errIncomplete)
	}
	return r.fault.failure()
}

// maxPoll keeps a long poll shorter than the idle limits of proxies.
const maxPoll = 25 * time.Second

// Changes implements readside.Source. The position is checked before the feed is
// read, so what happens to the database meanwhile is found by the next call.
func (d *documents) Changes(ctx context.Context, q readside.ChangesQuery) (readside.ChangeBatch, error) {
	p, err := d.resume(ctx, q.Since)
	if err != nil {
		return readside.ChangeBatch{}, err
	}
	for deadline := time.Now().Add(q.Wait); ; {
		reply, err := readPage[changesReply](ctx, d.client, q.Limit, func(limit int) request {
			req := get(fmt.Sprintf("/_changes?include_docs=true&limit=%d&seq_interval=%[1]d&since=%s", limit, p.seq))
			if wait := time.Until(deadline); wait > 0 {
				req.wait = min(wait, maxPoll)
				req.path += fmt.Sprintf("&feed=longpoll&timeout=%d", req.wait.Milliseconds()+1)
			}
			return req
		})
		if err != nil {
			return readside.ChangeBatch{}, lostIfMissing(err)
		}
		p.seq = reply.LastSeq
		batch := readside.ChangeBatch{Next: p.encode(), More: reply.Pending == nil || *reply.Pending > 0}
		for _, result := range reply.Results {
			if doc, live := parseDoc(result.Doc); !isReserved(result.ID) {
				doc.ID = result.ID
				batch.Changes = append(batch.Changes, readside.Change{Doc: doc, Deleted: !live})
			}
		}
		onlyDesigns := batch.More && len(reply.Results) > 0
		if len(batch.Changes) > 0 || !onlyDesigns && !time.Now().Before(deadline) {
			return batch, nil
		}
	}
}

// resume returns the position since, if the feed can still be read from there.
func (d *documents) resume(ctx context.Context, since readside.Position) (position, error) {
	if since == "" {
		return d.beginning(ctx)
	}
	fields := positionSyntax.FindStringSubmatch(string(since))
	if fields == nil {
		return position{}, fmt.Errorf("%w position: it is damaged, or from another kind of store", readside.ErrInvalid)
	}
	p := position{marker: fields[1], seq: sequence(fields[3])}
	p.purges, _ = strconv.ParseInt(fields[2], 10, 64) // the syntax allows nothing else
	if _, err := read[struct{}](ctx, d.client, get("/"+markerPrefix+p.marker)); err != nil {
		return p, lostIfMissing(err)
	}
	info, err := d.client.info(ctx)
	switch {
	case err != nil:
	case info.PurgeSeq.count() != p.purges:
		err = fmt.Errorf("%w: documents were purged", readside.ErrHistoryLost)
	// Each copy of a shard counts for itself, so with several this would prove nothing.
	case info.Cluster.Copies == 1 && info.UpdateSeq.count() < p.seq.count():
		err = fmt.Errorf("%w: the database was restored to an earlier state", readside.ErrHistoryLost)
	}
	return p, lostIfMissing(err)
}

func lostIfMissing(err error) error {
	if cause := causeOf(err); cause.name == "not_found" {
		return fmt.Errorf("%w: the database was deleted, or is another one: %w", readside.ErrHistoryLost, &cause)
	}
	return err
}

// beginning returns the first position. Local documents have no conflict check,
// so callers that find no marker each make their own, and all of those stay valid.
func (d *documents) beginning(ctx context.Context) (position, error) {
	info, err := d.client.info(ctx)
	if err != nil {
		return position{}, err
	}
	p := position{purges: info.PurgeSeq.count(), seq: "0"}
	markers, err := read[viewReply](ctx, d.client, post("/_local_docs", encode(viewQuery{
		StartKey: rawjson.AppendString(nil, markerPrefix), EndKey: rawjson.AppendString(nil, markerPrefix+"a"),
	})))
	if err != nil {
		return p, err
	}
	for _, row := range markers.Rows {
		if p.marker = strings.TrimPrefix(row.ID, markerPrefix); positionSyntax.MatchString(string(p.encode())) {
			return p, nil
		}
	}
	p.marker = rand.Text()
	// Making a marker twice is harmless, so it is retried like a read.
	_, err = read[struct{}](ctx, d.client, request{method: http.MethodPut, path: "/" + markerPrefix + p.marker, body: []byte("{}")})
	return p, err
}
