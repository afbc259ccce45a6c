package couch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/combine"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/rawjson"
)

// documents implements readside.Backend.
type documents struct {
	client *client
	check  func(ctx context.Context, id string, doc []byte) error // a last word on each document to write
	reads  *combine.Combiner[string, readside.Doc]
	checks *combine.Combiner[string, leaves]
	writes *combine.Combiner[edit, readside.Written]
}

func newDocuments(c *client, check func(ctx context.Context, id string, doc []byte) error) *documents {
	d := &documents{client: c, check: check}
	d.reads, d.checks = newCombiner(d.winners), newCombiner(d.leaves)
	d.writes = newCombiner(func(ctx context.Context, edits []edit) ([]readside.Written, error) {
		return d.sendEdits(ctx, edits), nil
	})
	return d
}

// leaves are the live versions of one document, the winner first. There are
// several after conflicting writes on different nodes or replicas.
type leaves []readside.Doc

func (l leaves) winner() readside.Doc {
	if len(l) == 0 {
		return readside.Doc{}
	}
	return l[0]
}

func (l leaves) losers() []readside.Doc { return l[min(1, len(l)):] }

// Read implements readside.Source.
func (d *documents) Read(ctx context.Context, _ string, ids []string) (docs []readside.Doc, err error) {
	if len(ids) > maxShared {
		docs, err = d.winners(ctx, ids)
	} else {
		docs, err = d.reads.Do(ctx, slices.Clone(ids)) // a shared request may outlive the call
	}
	return slices.DeleteFunc(docs, func(doc readside.Doc) bool { return doc.JSON == nil }), err
}

// plainID matches the ids that no proxy or server can misread in a path.
var plainID = regexp.MustCompile(`^[A-Za-z0-9][\w:.-]{0,199}$`)

func (d *documents) winners(ctx context.Context, ids []string) ([]readside.Doc, error) {
	if len(ids) == 1 && !d.client.copies.several() && plainID.MatchString(ids[0]) {
		doc, err := d.getOne(ctx, ids[0])
		return []readside.Doc{doc}, err
	}
	found, err := d.readLeaves(ctx, ids, "")
	docs := make([]readside.Doc, len(found))
	for i, l := range found {
		docs[i] = l.winner()
	}
	return docs, err
}

// getOne costs the server a tenth less than _bulk_get does for one document. It is
// not for clusters: where copies disagree, it prefers any live revision to the
// tombstone that follows it.
func (d *documents) getOne(ctx context.Context, id string) (readside.Doc, error) {
	data, err := read[json.RawMessage](ctx, d.client, get("/"+id))
	if cause := causeOf(err); cause.name == "not_found" && (cause.reason == "missing" || cause.reason == "deleted") {
		return readside.Doc{}, nil
	}
	doc, live := parseDoc(data)
	if err == nil && (!live || doc.ID != id) {
		err = translate(errIncomplete)
	}
	return doc, err
}

// leaves returns the leaves of each of ids. It asks every running copy, since one
// that missed a document's life takes its next creation as a leaf that only it has.
func (d *documents) leaves(ctx context.Context, ids []string) ([]leaves, error) {
	return d.readLeaves(ctx, ids, "?"+d.client.copies.all("r"))
}

func (d *documents) readLeaves(ctx context.Context, ids []string, query string) ([]leaves, error) {
	found := make([]leaves, 0, len(ids))
	for batch := range slices.Chunk(ids, maxBatch) {
		some, err := d.bulkGet(ctx, batch, query)
		if err != nil {
			return nil, err
		}
		found = append(found, some...)
	}
	return found, nil
}

type wantedDoc struct {
	ID  string `json:"id"`
	Rev string `json:"rev,omitempty"`
}

func bulkGetOf(ids []string, query string) request {
	wanted := make([]wantedDoc, len(ids))
	for i, id := range ids {
		wanted[i].ID = id
	}
	return post("/_bulk_get"+query, encode(bulkGetRequest{wanted}))
}

type bulkGetRequest struct {
	Docs []wantedDoc `json:"docs"`
}

type bulkGetReply struct {
	fault
	Results []struct {
		ID   string `json:"id"`
		Docs []struct {
			OK    json.RawMessage `json:"ok"`
			Fault fault           `json:"error"`
		} `json:"docs"`
	} `json:"results"`
}

// failure keeps a shard that could not be read from passing for missing documents.
func (r bulkGetReply) failure() error {
	for _, result := range r.Results {
		for _, doc := range result.Docs {
			if doc.OK == nil && doc.Fault.Name != "not_found" {
				return cmp.Or(doc.Fault.failure(), errIncomplete)
			}
		}
	}
	if len(r.Results) == 0 {
		return cmp.Or(r.fault.failure(), errIncomplete)
	}
	return r.fault.failure()
}

var errIncomplete = errors.New("the reply lacks some results")

func (d *documents) bulkGet(ctx context.Context, ids []string, query string) ([]leaves, error) {
	wanted := make([]string, 0, len(ids))
	first := make(map[string]int, len(ids)) // where each id first appears
	for i, id := range ids {
		if _, seen := first[id]; !seen {
			first[id], wanted = i, append(wanted, id)
		}
	}
	reply, err := read[bulkGetReply](ctx, d.client, bulkGetOf(wanted, query))
	if err != nil {
		return nil, err
	}
	if len(reply.Results) < len(wanted) {
		return nil, translate(errIncomplete)
	}
	found := make([]leaves, len(ids))
	for _, result := range reply.Results {
		for _, leaf := range result.Docs {
			i, asked := first[result.ID]
			if doc, live := parseDoc(leaf.OK); live && asked {
				found[i] = append(found[i], doc)
			}
		}
	}
	for i, id := range ids {
		if first[id] == i {
			slices.SortFunc(found[i], winnerFirst)
			continue
		}
		for _, doc := range found[first[id]] {
			doc.JSON = bytes.Clone(doc.JSON)
			found[i] = append(found[i], doc)
		}
	}
	return found, nil
}

// winnerFirst is CouchDB's order of live leaves: the longer history, and then
// the higher hash.
func winnerFirst(a, b readside.Doc) int {
	return cmp.Or(cmp.Compare(leadingNumber(b.Rev), leadingNumber(a.Rev)), strings.Compare(b.Rev, a.Rev))
}

// parseDoc reads a document as the server sends it. A tombstone or null is not live.
func parseDoc(data []byte) (doc readside.Doc, live bool) {
	var room [16]rawjson.Member
	members := rawjson.AppendMembers(room[:0], rawjson.Parse(data))
	doc.ID, doc.Rev = strings.Clone(members.Get("_id").Str), strings.Clone(members.Get("_rev").Str)
	if members.Get("_deleted").Bool() || doc.ID == "" {
		return doc, false
	}
	doc.JSON = data
	return doc, true
}

// isReserved reports whether an id is that of a design or local document.
func isReserved(id string) bool { return strings.HasPrefix(id, "_") }

// Scan implements readside.Source.
func (d *documents) Scan(ctx context.Context, q readside.ScanQuery) ([]readside.Doc, string, error) {
	docs, err := d.scan(ctx, q.IDPrefix, q.After, viewQuery{Limit: q.Limit})
	if len(docs) == 0 {
		return nil, "", err
	}
	return docs, docs[len(docs)-1].ID, err
}

// scan returns the first documents whose ids start with prefix and sort after
// after, and none only if there are no more.
func (d *documents) scan(ctx context.Context, prefix, after string, q viewQuery) ([]readside.Doc, error) {
	for {
		docs, last, err := d.client.allDocs(ctx, prefix, after, q)
		docs = slices.DeleteFunc(docs, func(doc readside.Doc) bool { return isReserved(doc.ID) })
		if err != nil || len(docs) > 0 || last == "" {
			return docs, err
		}
		after = last
	}
}

// allDocs returns the documents whose ids start with prefix and sort after after,
// design documents too, and the last id that it passed.
func (c *client) allDocs(ctx context.Context, prefix, after string, q viewQuery) (docs []readside.Doc, last string, err error) {
	from := max(prefix, after+"\x00")
	q.StartKey, q.IncludeDocs = rawjson.AppendString(nil, from), true
	if end := keys.WithPrefix(keys.Text(prefix)).To; end != "" {
		if end.AsText() <= from {
			return nil, "", c.interrupted(ctx)
		}
		q.EndKey, q.InclusiveEnd = end.AppendJSON(nil), new(false)
	}
	ask := func(limit int) request {
		q.Limit = limit
		return rowsOf("/_all_docs", q)
	}
	var reply viewReply
	if q.Limit == 0 { // all of them
		reply, err = read[viewReply](ctx, c, ask(0))
	} else {
		reply, err = readPage[viewReply](ctx, c, q.Limit, ask)
	}
	if err != nil {
		return nil, "", err
	}
	for _, row := range reply.Rows {
		if doc, live := parseDoc(row.Doc); live {
			docs = append(docs, doc)
		}
		last = row.ID
	}
	return docs, last, nil
}
