package readside

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/readside/readside/internal/rawjson"
)

// Limits on what is written, the same in every store.
const (
	// MaxDocumentSize is the most bytes of compact JSON in a document, not
	// counting _id, _rev and _attachments.
	MaxDocumentSize = 8_000_000
	// MaxDepth is how deeply objects and arrays may nest in a document.
	MaxDepth = 100
	// MaxIDSize is the most bytes in an id.
	MaxIDSize = 4096
)

// checkID refuses ids that can name no document.
func (d *Documents) checkID(id string) error {
	switch {
	case id == "":
		return fmt.Errorf("%w id: it is empty", ErrInvalid)
	case id[0] == '_' && d.backend != nil:
		return fmt.Errorf("%w id: a leading _ is reserved", ErrInvalid)
	case !utf8.ValidString(id):
		return fmt.Errorf("%w id: it is not valid UTF-8", ErrInvalid)
	default:
		return nil
	}
}

// newID returns a unique id. Ids made later sort later, which keeps the stores'
// trees compact.
func newID() string {
	var random [9]byte
	rand.Read(random[:])
	return fmt.Sprintf("%014x%x", time.Now().UnixMicro(), random)
}

// prepare turns a document's JSON into a write that every back end accepts. A
// meta with an ID overrides the one in data. The write shares no bytes with data.
func (d *Documents) prepare(ctx context.Context, meta Meta, docType string, data []byte) (Write, error) {
	w := Write{Meta: meta}
	if err := d.fill(&w, docType, data); err != nil {
		return w, fmt.Errorf("%w document: %w", ErrInvalid, err)
	}
	if w.ID == "" {
		w.ID = newID()
	}
	if len(w.ID) > MaxIDSize {
		return w, fmt.Errorf("%w id: it has %d bytes, and the limit is %d", ErrInvalid, len(w.ID), MaxIDSize)
	}
	if err := d.checkID(w.ID); err != nil {
		return w, err
	}
	if d.rules.Validate != nil {
		if err := d.rules.Validate(ctx, w.doc()); err != nil {
			return w, fmt.Errorf("%w document: %w", ErrInvalid, err)
		}
	}
	return w, nil
}

func (w Write) doc() Doc {
	return Doc{Meta: w.Meta, JSON: rawjson.AppendDocument(nil, w.ID, w.Rev, w.Body)}
}

// fill sets w's body from data, and its Meta too if it has no ID.
func (d *Documents) fill(w *Write, docType string, data []byte) error {
	data, err := compact(data)
	if err != nil {
		return err
	}
	var room [16]rawjson.Member
	members := rawjson.AppendMembers(room[:0], rawjson.Parse(data))
	if w.ID == "" {
		id, rev := members.Get("_id"), members.Get("_rev")
		if id.Exists() && id.Str == "" || rev.Exists() && rev.Type != gjson.String {
			return errors.New("_id must be text that is not empty, and _rev must be text")
		}
		w.Meta = Meta{ID: strings.Clone(id.Str), Rev: strings.Clone(rev.Str)}
	}
	given := len(members)
	members = members.Without("_id", "_rev")
	edited := len(members) != given
	for i := range members {
		if name := members[i].Name; strings.HasPrefix(name, "_") && name != "_attachments" {
			return fmt.Errorf("field %q: top-level names that start with _ are reserved", name)
		}
	}
	if err := checkAttachments(members.Get("_attachments")); err != nil {
		return err
	}
	if docType != "" {
		switch has := members.Get(d.rules.TypeField); {
		case has.Type == gjson.Null || has.Raw == `""`:
			members, edited = members.Set(d.rules.TypeField, rawjson.AppendString(nil, docType)), true
		case has.Str != docType:
			return fmt.Errorf("field %q holds %s, but DocType returns %q", d.rules.TypeField, has.Raw, docType)
		}
	}
	if w.Body = data; edited {
		w.Body = members.AppendJSON(make([]byte, 0, len(data)+len(docType)+16))
	}
	if size := len(w.Body) - len(members.Get("_attachments").Raw); size > MaxDocumentSize {
		return fmt.Errorf("it has %d bytes, and the limit is %d", size, MaxDocumentSize)
	}
	return nil
}

func checkAttachments(attachments gjson.Result) error {
	sound := attachments.IsObject() || !attachments.Exists()
	for _, m := range rawjson.AppendMembers(nil, attachments) {
		sound = sound && (m.Value.Get("data").Type == gjson.String || m.Value.Get("stub").Type == gjson.True)
	}
	if !sound {
		return errors.New(`_attachments must be an object of objects, each with "data" in base64 or "stub": true`)
	}
	return nil
}

// compact returns a copy of data without white space. It refuses what stores
// would reject or read in different ways: repeated names, broken Unicode, deep
// nesting and numbers out of range.
func compact(data []byte) ([]byte, error) {
	var outOfRange []byte
	depth := rawjson.Scan(data, func(number []byte) {
		if len(number) > 300 || bytes.ContainsAny(number, "eE") {
			if _, err := strconv.ParseFloat(string(number), 64); errors.Is(err, strconv.ErrRange) {
				outOfRange = number
			}
		}
	})
	if depth > MaxDepth {
		return nil, fmt.Errorf("it nests %d levels deep, and the limit is %d", depth, MaxDepth)
	}
	value, err := jsontext.AppendFormat(make([]byte, 0, len(data)), data)
	if err != nil {
		return nil, err
	}
	if value[0] != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	if outOfRange != nil {
		return nil, fmt.Errorf("the number %.24s is out of range; store it as text", outOfRange)
	}
	return value, nil
}
