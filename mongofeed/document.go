package mongofeed

import (
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/cespare/xxhash/v2"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/bsonjson"
	"github.com/readside/readside/internal/rawjson"
)

// identify returns a document with only its ID and Origin.
func identify(collection string, id bson.RawValue) readside.Doc {
	text, kind := bsonjson.ID(id)
	return readside.Doc{ID: text, Origin: strings.ToValidUTF8(collection, "\uFFFD") + "/" + kind}
}

// convert returns a stored document as JSON that shares no bytes with it.
func convert(collection string, stored bson.Raw) readside.Doc {
	const blankRev = "0000000000000000"
	doc := identify(collection, stored.Lookup("_id"))
	out := make([]byte, 0, len(stored)+len(stored)/8+len(collection)+64)
	out = append(rawjson.AppendString(append(out, `{"_id":`...), doc.ID), `,"_rev":"`...)
	revAt := len(out)
	out = rawjson.AppendString(append(out, blankRev+`","`+TypeField+`":`...), collection)
	for name, value := range bsonjson.Members(stored) {
		switch string(name) {
		case "_id":
			continue
		case "_rev", TypeField:
			name = freeName(stored, string(name))
		}
		out = bsonjson.AppendValue(append(bsonjson.AppendText(append(out, ','), name), ':'), value)
	}
	out = append(out, '}')
	doc.JSON = out

	var sum [8]byte
	binary.BigEndian.PutUint64(sum[:], xxhash.Sum64(doc.JSON))
	rev := doc.JSON[revAt:][:len(blankRev)]
	hex.Encode(rev, sum[:])
	doc.Rev = string(rev)
	return doc
}

// freeName moves a field out of the way of ours, by leading underscores.
func freeName(stored bson.Raw, name string) []byte {
	for name = "_" + name; !stored.Lookup(name).IsZero(); {
		name = "_" + name
	}
	return []byte(name)
}
