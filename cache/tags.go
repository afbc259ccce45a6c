package cache

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/rawjson"
	"github.com/readside/readside/views"
)

// A tag is the hash of something that values depend on. A collision only makes a
// value miss.
type tag = string

const (
	// anyChange is invalidated by every change.
	anyChange tag = "anything"
	// forgotten is invalidated by a change to a document whose earlier tags are
	// not known. Whatever counts documents without listing them depends on it.
	forgotten tag = "unknown!"
)

func hashed(text string) tag {
	return string(binary.BigEndian.AppendUint64(nil, xxh3.HashString(text)))
}

func idTag(id string) tag     { return hashed("d" + id) }
func typeTag(name string) tag { return hashed("t" + name) }

// keyTag stands for the rows of a view whose keys start with the given parts.
func keyTag(view string, parts keys.Key) tag { return hashed("k" + view + string(parts)) }

// sharedParts returns the leading parts that all keys in s have.
func sharedParts(s keys.Span) keys.Key {
	for n := s.From.Len(); n > 0 && s.To != ""; n-- {
		if parts, _ := s.From.Cut(n); s.To <= parts.Next() {
			return parts
		}
	}
	return ""
}

// A tagger says which tags, beside that of its id, a document belongs to.
type tagger struct {
	typeField string
	indexes   []*index.Index
	// declaration has the hash of each index, which is how loaders in other
	// processes learn whether its keys are invalidated.
	declaration string
}

func newTagger(typeField string, declarations []views.Declaration) (tagger, error) {
	set, byHash := index.Set{TypeField: typeField}, map[string]*index.Index{}
	for _, declaration := range declarations {
		defs, err := declaration.Definitions()
		if err != nil {
			return tagger{}, err
		}
		for _, def := range defs {
			ix, err := set.Compile(def)
			if err != nil {
				return tagger{}, fmt.Errorf("%q: %w", def.Name, err)
			}
			byHash[ix.Hash()] = ix
		}
	}
	hashes := strings.Join(slices.Sorted(maps.Keys(byHash)), " ")
	return tagger{typeField, slices.Collect(maps.Values(byHash)), declared(typeField) + hashes}, nil
}

// declared starts the declaration of every cache with this type field.
func declared(typeField string) string { return fmt.Sprintf("cache %s %q ", format, typeField) }

// tagsOf returns doc's tags, sorted, or false if a view refuses the document.
func (t tagger) tagsOf(doc readside.Doc) (tags []tag, ok bool) {
	members := rawjson.Members(doc.JSON)
	tags = append(tags, typeTag(members.Get(t.typeField).Str))
	for _, ix := range t.indexes {
		entries, err := ix.AppendEntries(nil, doc.ID, members)
		if err != nil {
			return nil, false
		}
		for _, e := range entries {
			for n := range e.Key.Len() + 1 {
				parts, _ := e.Key.Cut(n)
				tags = append(tags, keyTag(ix.Hash(), parts))
			}
		}
	}
	return distinct(tags), true
}

// maxRecorded bounds the tags that are remembered for one document.
const maxRecorded = 256

// recordOf returns what to remember of a document with these tags.
func recordOf(tags []tag) string {
	if len(tags) == 0 || len(tags) > maxRecorded {
		return forgotten
	}
	return strings.Join(tags, "")
}

func appendTags(tags []tag, record string) []tag {
	for ; len(record) >= tokenSize; record = record[tokenSize:] {
		tags = append(tags, record[:tokenSize])
	}
	return tags
}

func distinct(tags []tag) []tag {
	slices.Sort(tags)
	return slices.Compact(tags)
}
