package importer

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/readside/readside/internal/rawjson"
)

const attachmentsField = "_attachments"

// inlineOnly reduces each attachment to its content type and data. The rest
// describes the store that it came from, and would make equal documents differ.
func inlineOnly(doc rawjson.Object) (rawjson.Object, error) {
	field := doc.Get(attachmentsField)
	if field.Type != gjson.Null && !field.IsObject() {
		return nil, errors.New("_attachments is not an object: keep it under another name, as in --rename _attachments=attachments")
	}
	attachments := rawjson.AppendMembers(nil, field)
	if len(attachments) == 0 {
		return doc.Without(attachmentsField), nil
	}
	for i, a := range attachments {
		data := a.Value.Get("data")
		if data.Type != gjson.String {
			return nil, fmt.Errorf("the attachment %q has no data: dump the database with attachments=true, or drop attachments with --rename _attachments=", a.Name)
		}
		contentType := cmp.Or(a.Value.Get("content_type").Str, "application/octet-stream")
		attachments[i].Value = rawjson.Parse(fmt.Appendf(nil, `{"content_type":%s,"data":%s}`, rawjson.AppendString(nil, contentType), data.Raw))
	}
	return doc.Set(attachmentsField, attachments.AppendJSON(nil)), nil
}
