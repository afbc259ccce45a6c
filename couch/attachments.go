package couch

import (
	"context"
	"fmt"
	"slices"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/rawjson"
)

// InlineAttachments returns doc, as read from db, with each attachment's stub
// replaced by its content_type and its data in base64, so that it can be written
// to another store. A document without stubs is returned as it is. If the
// revision has been compacted away meanwhile, it returns [readside.ErrConflict].
func (db *DB) InlineAttachments(ctx context.Context, doc readside.Doc) (readside.Doc, error) {
	members := rawjson.Members(doc.JSON)
	attachments := rawjson.AppendMembers(nil, members.Get("_attachments"))
	if !slices.ContainsFunc(attachments, isStub) {
		return doc, nil
	}
	stored, err := db.attachments(ctx, doc.Meta)
	if err != nil {
		return doc, fmt.Errorf("read the attachments of %q: %w", doc.ID, err)
	}
	for i, a := range attachments {
		if !isStub(a) {
			continue
		}
		full := rawjson.AppendMembers(nil, stored.Get(a.Name))
		if !full.Get("data").Exists() {
			return doc, fmt.Errorf("attachment %q of %q: %w", a.Name, doc.ID, readside.ErrNotFound)
		}
		inline := rawjson.Object{{Name: "content_type", Value: full.Get("content_type")}, {Name: "data", Value: full.Get("data")}}
		attachments[i].Value = rawjson.Parse(inline.AppendJSON(nil))
	}
	doc.JSON = members.Set("_attachments", attachments.AppendJSON(nil)).AppendJSON(nil)
	return doc, nil
}

func isStub(attachment rawjson.Member) bool { return attachment.Value.Get("stub").Bool() }

// attachments returns the attachments of one revision, with their data.
func (db *DB) attachments(ctx context.Context, m readside.Meta) (rawjson.Object, error) {
	if m.ID == "" || m.Rev == "" {
		return nil, fmt.Errorf("%w document: it has no id or no revision", readside.ErrInvalid)
	}
	wanted := bulkGetRequest{Docs: []wantedDoc{wantedDoc(m)}}
	reply, err := read[bulkGetReply](ctx, db.client, post("/_bulk_get?attachments=true", encode(wanted)))
	if err != nil {
		return nil, err
	}
	for _, leaf := range reply.Results[0].Docs {
		if leaf.OK != nil {
			return rawjson.AppendMembers(nil, rawjson.Members(leaf.OK).Get("_attachments")), nil
		}
	}
	return nil, readside.ErrConflict
}
