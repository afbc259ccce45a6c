package mongofeed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside"
)

const (
	maxBytes   = 8 << 20 // the size of JSON at which a page or a batch takes no more
	maxRequest = 1 << 20 // the most documents or events asked for at once
)

// A collection is one that holds documents. One that was dropped and made again,
// or is on another deployment, has another UUID.
type collection struct {
	Name string `bson:"name"`
	UUID []byte `bson:"uuid"`
}

// follows reports whether documents in the named collection belong to the store.
func (s *source) follows(name string) bool {
	const receipts = "readside_receipts" // package atomic's, which hold copies of documents
	const jobs = "readside_jobs"         // package jobs', which change with every heartbeat
	return !strings.HasPrefix(name, "system.") && name != receipts && name != jobs && (len(s.only) == 0 || slices.Contains(s.only, name))
}

// collections lists the store's collections by name, or only the one named.
func (s *source) collections(ctx context.Context, name string) (found []collection, err error) {
	filter := bson.D{{Key: "type", Value: "collection"}} // not views or time series
	if name != "" {
		filter = bson.D{{Key: "name", Value: name}} // the server looks up a lone name directly
	}
	err = s.request(ctx, func(ctx context.Context) error {
		listed, err := s.db.ListCollectionSpecifications(ctx, filter)
		for _, c := range listed {
			if c.Type == "collection" && c.UUID != nil && s.follows(c.Name) {
				found = append(found, collection{c.Name, c.UUID.Data})
			}
		}
		return err
	})
	slices.SortFunc(found, func(a, b collection) int { return strings.Compare(a.Name, b.Name) })
	return found, err
}

// A query asks for documents of one collection, in the order of their ids.
type query struct {
	collection string
	filter     bson.D
	after      bson.RawValue  // the id to start after, if any
	notBefore  bson.Timestamp // the oldest state that will do, if any
	limit      int
}

// find returns one reply's worth of documents and whether more may follow. It
// leaves no cursor that could die.
func (s *source) find(ctx context.Context, q query) (docs []bson.Raw, more bool, err error) {
	filter := append(bson.D{}, q.filter...)
	if !q.after.IsZero() {
		// A plain $gt sees only ids of the same BSON type. This one follows the
		// index across types, in the collection's own collation.
		filter = append(filter, bson.E{Key: "$expr", Value: bson.M{"$gt": bson.A{"$_id", bson.M{"$literal": q.after}}}})
	}
	concern := bson.M{"level": "majority"}
	if !q.notBefore.IsZero() {
		concern["afterClusterTime"] = q.notBefore
	}
	command := bson.D{
		{Key: "find", Value: q.collection},
		{Key: "filter", Value: filter},
		{Key: "sort", Value: bson.M{"_id": 1}},
		{Key: "limit", Value: q.limit},
		{Key: "batchSize", Value: q.limit + 1}, // so that only its size cuts a reply short
		{Key: "readConcern", Value: concern},
	}
	// Collection.Find would send the server no time limit.
	err = s.repeatable(ctx, func(ctx context.Context) error {
		cursor, err := s.db.RunCommandCursor(ctx, command)
		if err != nil {
			return err
		}
		docs = make([]bson.Raw, 0, cursor.RemainingBatchLength())
		for cursor.RemainingBatchLength() > 0 && cursor.Next(ctx) {
			docs = append(docs, slices.Clone(cursor.Current))
		}
		more = cursor.ID() != 0 || len(docs) == q.limit
		return errors.Join(cursor.Err(), cursor.Close(ctx))
	})
	if err != nil {
		return nil, false, fmt.Errorf("collection %s: %w", q.collection, err)
	}
	return docs, more, nil
}

// A place is how far a scan has come. The zero place is its beginning.
type place struct {
	Collection string        `bson:"collection"`
	After      bson.RawValue `bson:"after,omitempty"`
}

// Scan implements [readside.Source].
func (s *source) Scan(ctx context.Context, q readside.ScanQuery) ([]readside.Doc, string, error) {
	var from place
	if q.After != "" {
		if err := unseal(q.After, &from); err != nil {
			return nil, "", err
		}
	}
	collections, err := s.collections(ctx, q.Type)
	if err != nil {
		return nil, "", err
	}
	docs, next, err := s.page(ctx, collections, from, q.Limit, bson.Timestamp{})
	if err != nil || next == nil {
		return docs, "", err
	}
	after, err := seal(next)
	return docs, after, err
}

// page returns the documents after a place, and the next place or nil at the end.
func (s *source) page(ctx context.Context, collections []collection, at place, limit int, notBefore bson.Timestamp) (docs []readside.Doc, next *place, err error) {
	size := 0
	for _, c := range collections {
		if c.Name < at.Collection {
			continue
		}
		if c.Name > at.Collection {
			at = place{Collection: c.Name}
		}
		for more := true; more; {
			var found []bson.Raw
			found, more, err = s.find(ctx, query{collection: c.Name, after: at.After, notBefore: notBefore, limit: min(limit-len(docs), maxRequest)})
			if err != nil {
				return nil, nil, err
			}
			docs = slices.Grow(docs, len(found))
			for _, stored := range found {
				doc := convert(c.Name, stored)
				docs, at.After = append(docs, doc), stored.Lookup("_id")
				if size += len(doc.JSON); len(docs) >= limit || size >= maxBytes {
					return docs, &at, nil
				}
			}
		}
	}
	return docs, nil, nil
}
