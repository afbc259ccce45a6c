package couch

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/rawjson"
)

// A position is a readside.Position taken apart. CouchDB would go on from any
// sequence in silence, so the rest is there to show that history was lost.
type position struct {
	seq sequence
	// marker is the random part of the id of a local document, which goes when
	// the database does.
	marker string
	purges int64 // which never appear in the feed
	// latest has the id and revision of the last document, and the last design
	// document, read from each shard. Files that were restored to a time before one
	// lack that revision, however much has been written since.
	latest map[string]string
}

const (
	markerPrefix = "_local/readside-"
	// maxLatest keeps positions short. Further shards share a place in latest.
	maxLatest = 32
)

var positionSyntax = regexp.MustCompile(`^couch1\.([A-Z2-7]+)\.(\d{1,18})\.(0|\d+-[\w-]+)\.([\w-]+)$`)

func (p position) encode() readside.Position {
	return readside.Position(fmt.Sprintf("couch1.%s.%d.%s.%s", p.marker, p.purges, p.seq, base64.RawURLEncoding.EncodeToString(encode(p.latest))))
}

func parsePosition(text readside.Position) (p position, err error) {
	if fields := positionSyntax.FindStringSubmatch(string(text)); fields != nil {
		p.marker, p.seq = fields[1], sequence(fields[3])
		p.purges, _ = strconv.ParseInt(fields[2], 10, 64) // the syntax allows nothing else
		if latest, err := base64.RawURLEncoding.DecodeString(fields[4]); err == nil && json.Unmarshal(latest, &p.latest) == nil {
			return p, nil
		}
	}
	return p, fmt.Errorf("%w position: it is damaged, or from another kind of store", readside.ErrInvalid)
}

// advance moves p past changes, which end at seq.
func (p *position) advance(seq sequence, changes []readside.Change, info databaseInfo) {
	// A design document takes no other's place: to deploy again after a restore
	// brings back its very revision.
	type place struct {
		shard    uint64
		isDesign bool
	}
	last := map[place]readside.Meta{}
	note := func(m readside.Meta) { last[place{info.shardOf(m.ID), isReserved(m.ID)}] = m }
	for _, id := range slices.Sorted(maps.Keys(p.latest)) {
		note(readside.Meta{ID: id, Rev: p.latest[id]})
	}
	for _, c := range changes {
		if c.Doc.Rev != "" {
			note(c.Doc.Meta)
		}
	}
	p.seq, p.latest = seq, make(map[string]string, len(last))
	for _, m := range last {
		p.latest[m.ID] = m.Rev
	}
}

// shardOf places an id as CouchDB does, until shards are split unevenly.
func (i databaseInfo) shardOf(id string) uint64 {
	if i.Props.Partitioned && !isReserved(id) {
		id, _, _ = strings.Cut(id, ":")
	}
	return uint64(crc32.ChecksumIEEE([]byte(id))) * uint64(min(i.Cluster.Shards, maxLatest)) >> 32
}

// beginning returns the first position. Local documents have no conflict check,
// so callers that find no marker each make their own, and all of those stay valid.
func (c *client) beginning(ctx context.Context) (position, databaseInfo, error) {
	info, err := c.info(ctx)
	if err != nil {
		return position{}, info, err
	}
	p := position{purges: info.PurgeSeq.count(), seq: "0"}
	markers, err := read[viewReply](ctx, c, post("/_local_docs", encode(viewQuery{
		StartKey: rawjson.AppendString(nil, markerPrefix), EndKey: rawjson.AppendString(nil, markerPrefix+"a"),
	})))
	if err != nil {
		return p, info, err
	}
	for _, row := range markers.Rows {
		if p.marker = strings.TrimPrefix(row.ID, markerPrefix); positionSyntax.MatchString(string(p.encode())) {
			return p, info, nil
		}
	}
	p.marker = rand.Text()
	// Making a marker twice is harmless, so it is retried like a read.
	_, err = read[struct{}](ctx, c, request{method: http.MethodPut, path: "/" + markerPrefix + p.marker, body: []byte("{}")})
	return p, info, err
}

var (
	errPurged   = fmt.Errorf("%w: documents were purged", readside.ErrHistoryLost)
	errRestored = fmt.Errorf("%w: the database was restored to an earlier state", readside.ErrHistoryLost)
)

// checkHistory returns ErrHistoryLost unless the feed can be read on from p.
func (c *client) checkHistory(ctx context.Context, p position) (databaseInfo, error) {
	if err := c.findMarker(ctx, p.marker); err != nil {
		return databaseInfo{}, lostIfMissing(err)
	}
	lacks, err := c.lacksAny(ctx, p.latest)
	if err != nil {
		return databaseInfo{}, lostIfMissing(err)
	}
	// This comes last, so that it counts any purge that took one of those revisions.
	info, err := c.info(ctx)
	// Each copy of a shard counts for itself, so with several a lower count proves nothing.
	wentBack := info.Cluster.Copies == 1 && (info.UpdateSeq.count() < p.seq.count() || info.PurgeSeq.count() < p.purges)
	switch {
	case err != nil:
		return info, lostIfMissing(err)
	case info.PurgeSeq.count() > p.purges:
		return info, errPurged
	case lacks || wentBack:
		return info, errRestored
	default:
		return info, nil
	}
}

// findMarker asks every copy before it gives up, since a copy that was away when a
// local document was written never gets it.
func (c *client) findMarker(ctx context.Context, marker string) error {
	_, err := read[struct{}](ctx, c, get("/"+markerPrefix+marker))
	if isMissing(err) && c.copies.several() {
		_, err = read[struct{}](ctx, c, get("/"+markerPrefix+marker+"?"+c.copies.all("r")))
	}
	return err
}

// lacksAny reports whether the database has never had one of the revisions, by id.
func (c *client) lacksAny(ctx context.Context, revs map[string]string) (bool, error) {
	if len(revs) == 0 {
		return false, nil
	}
	asked := make(map[string][]string, len(revs))
	for id, rev := range revs {
		asked[id] = []string{rev}
	}
	unknown, err := read[map[string]struct{}](ctx, c, post("/_revs_diff", encode(asked)))
	if err != nil || len(unknown) == 0 {
		return false, err
	}
	// That was the word of the first copy to answer, which may be behind.
	reply, err := read[bulkGetReply](ctx, c, bulkGetOf(slices.Collect(maps.Keys(unknown)), "?revs=true&"+c.copies.all("r")))
	if err != nil {
		return false, err
	}
	for _, result := range reply.Results {
		for _, leaf := range result.Docs {
			if mayDescend(leaf.OK, revs[result.ID]) {
				delete(unknown, result.ID)
			}
		}
	}
	return len(unknown) > 0, nil
}

// mayDescend reports whether a version's _revisions hold rev, or do not go back far
// enough to say, as happens after _revs_limit updates.
func mayDescend(version []byte, rev string) bool {
	history := rawjson.Members(version).Get("_revisions")
	hashes := history.Get("ids").Array()
	back := history.Get("start").Int() - leadingNumber(rev)
	return back >= int64(len(hashes)) || back >= 0 && strings.HasSuffix(rev, "-"+hashes[back].Str)
}

func lostIfMissing(err error) error {
	if cause := causeOf(err); cause.name == "not_found" {
		return fmt.Errorf("%w: the database was deleted, or is another one: %w", readside.ErrHistoryLost, &cause)
	}
	return err
}
