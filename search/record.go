package search

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/rawjson"
)

// maxID is the most bytes in an id that the server takes.
const maxID = 512

// idTerm returns what stands for an id in a record.
func idTerm(id string) string {
	if len(id) > maxID || strings.HasPrefix(id, "\t") {
		return "\t" + digest(id)
	}
	return id
}

// appendRecordID appends the server's id of a document's record, as JSON.
func appendRecordID(dst []byte, id feed.Identity) []byte {
	switch {
	case len(id.ID)+1+len(id.Origin) > maxID || strings.Contains(id.ID, "\t"):
		return rawjson.AppendString(dst, "\t\t"+digest(strconv.Quote(id.ID)+id.Origin))
	case id.Origin == "":
		return rawjson.AppendString(dst, id.ID)
	default:
		return rawjson.AppendString(dst, id.ID+"\t"+id.Origin)
	}
}

func recordID(id feed.Identity) string { return rawjson.Parse(appendRecordID(nil, id)).Str }

// identityOf returns the document that a hit stands for. A record that something
// else wrote may have only the server's id.
func identityOf(hit gjson.Result) feed.Identity {
	source := hit.Get("_source")
	id := cmp.Or(source.Get(fieldLongID).Str, source.Get(fieldID).Str)
	if !source.Get(fieldID).Exists() {
		id = hit.Get("_id").Str
	}
	return feed.Identity{ID: strings.Clone(id), Origin: strings.Clone(source.Get(fieldOrigin).Str)}
}

// A recorder makes records. It is not safe for concurrent use.
type recorder struct {
	*layout
	targets targets
	members rawjson.Object
	values  []value
}

// append appends the record of doc, which has no JSON if it is gone, or reports
// that it has none. With a letter, doc is not searchable but may still be included,
// and keeps its links, because what was refused may have come from a target.
func (r *recorder) append(dst []byte, doc readside.Doc, letter *feed.DeadLetter) (_ []byte, exists bool) {
	var keys []string
	selected := false
	if doc.JSON != nil {
		r.members = rawjson.AppendMembers(r.members[:0], rawjson.Parse(doc.JSON))
		keys, selected = r.keyLinks(doc.ID, r.members), r.selected.Match(doc.ID, r.members)
	}
	if !selected && letter == nil && len(keys) == 0 {
		return dst, false
	}
	term := idTerm(doc.ID)
	dst = rawjson.AppendString(append(dst, `{"`+fieldID+`":`...), term)
	if term != doc.ID {
		dst = rawjson.AppendString(appendName(dst, fieldLongID), doc.ID)
	}
	if doc.Origin != "" {
		dst = rawjson.AppendString(appendName(dst, fieldOrigin), doc.Origin)
	}
	dst = appendTexts(dst, fieldKeys, keys)
	if letter != nil {
		data, _ := json.Marshal(letter) // text and a clock's time always encode
		dst = append(appendName(append(appendName(dst, fieldRefused), "true"...), fieldLetter), data...)
	}
	if selected {
		s, links := r.subject(r.members, r.targets)
		if dst = appendTexts(dst, fieldLinks, links); letter == nil {
			return append(r.appendFields(dst, s), '}'), true
		}
	}
	return append(appendName(dst, fieldHidden), "true}"...), true
}

func (r *recorder) appendFields(dst []byte, s subject) []byte {
	var wrong []string
	for i := range r.fields {
		f, bad := &r.fields[i], false
		if r.values, bad = f.values(r.values[:0], s); bad {
			wrong = append(wrong, f.Name)
		}
		switch len(r.values) {
		case 0:
		case 1:
			dst = f.appendValue(appendName(dst, f.stored), r.values[0])
		default:
			dst = append(appendName(dst, f.stored), '[')
			for _, v := range r.values {
				dst = append(f.appendValue(dst, v), ',')
			}
			dst[len(dst)-1] = ']'
		}
	}
	return appendTexts(dst, fieldWrong, wrong)
}

// appendName starts a further member, whose name needs no escapes.
func appendName(dst []byte, name string) []byte {
	return append(append(append(dst, `,"`...), name...), `":`...)
}

// appendTexts appends a member that holds the distinct texts, if there are any.
func appendTexts(dst []byte, name string, texts []string) []byte {
	if len(texts) == 0 {
		return dst
	}
	slices.Sort(texts)
	dst = append(appendName(dst, name), '[')
	for _, text := range slices.Compact(texts) {
		dst = append(rawjson.AppendString(dst, text), ',')
	}
	dst[len(dst)-1] = ']'
	return dst
}
