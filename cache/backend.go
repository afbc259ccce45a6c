package cache

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"time"

	"github.com/readside/readside/feed"
)

// format is in the name of everything stored, and at the start of each entry.
const format = "1"

// A backend stores entries, and the ledger that says which of them hold.
//
// An entry lists its tags with the random version that each had when it was
// stored. The follower deletes the tags of what changed, so an entry holds while
// all of its versions are there: eviction can only make it miss.
//
// Each method is atomic, except read, whose versions are no older than its head.
type backend interface {
	// read returns the head, and what is stored under each name and tag, or "".
	read(ctx context.Context, names []string, tags []tag) (h head, entries, versions []string, err error)
	// watch returns the versions of tags, which it creates where needed and keeps
	// for ttl. It returns false unless the log reaches back to the mark since, and
	// shows that none of them was invalidated after it.
	watch(ctx context.Context, since string, tags []tag, ttl time.Duration) (versions []string, ok bool, err error)
	put(ctx context.Context, name, entry string, ttl time.Duration) error

	// claim takes the right to load name, unless another token has it.
	claim(ctx context.Context, name, token string, ttl time.Duration) (bool, error)
	release(ctx context.Context, name, token string) error

	ledger(ctx context.Context) (ledger, error)
	raise(ctx context.Context, rebuild bool) (feed.Requests, error)
	// recall returns the tags last recorded for each document: none if it did not
	// exist, or those of forgotten if that is not known.
	recall(ctx context.Context, docs []string) ([]string, error)
	// records returns all that recall could, and whether that covers a document.
	records(ctx context.Context) (tags map[string]string, covers func(doc string) bool, err error)
	// commit returns feed.ErrFenced unless the stored progress is u.follows.
	commit(ctx context.Context, u update) error
	close() error
}

// A head is what readers need of the ledger.
type head struct {
	// epoch changes when all entries are dropped, and mark with every invalidation.
	epoch, mark string
	// The follower had every write at fresh. Both are by the backend's clock, in
	// milliseconds.
	fresh, now int64
}

func (h head) trusted(maxLag time.Duration) bool {
	return h.epoch != "" && h.fresh > 0 && h.fresh <= h.now && h.now-h.fresh < maxLag.Milliseconds()
}

type ledger struct {
	head
	progress string // JSON, or ""
	raised   feed.Requests
}

// An update is one commit of the follower.
type update struct {
	follows, progress string
	fresh             int64
	// epoch, if set, drops every entry. forget drops every record.
	epoch  string
	forget bool
	// mark, if set, names the invalidation of tags in the log. If unlogged is set
	// the log is emptied instead, which fails every load under way.
	mark     string
	tags     []tag
	unlogged bool
	records  map[string]string // the tags of each document, or "" to delete it
}

const (
	// tokenSize is the length of tags, versions, marks and epochs.
	tokenSize = 8
	// The log has the last logLength invalidations of at most logWidth tags.
	logLength, logWidth = 1024, 512
)

func newToken() string {
	var token [tokenSize]byte
	rand.Read(token[:])
	return string(token[:])
}

// An entry is a value and what it rests on.
type entry struct {
	epoch    string
	tags     []tag
	versions []string
	absent   bool
	body     string // JSON, or if absent the text of the error
}

// encode writes the format, 'v' or 'a' for absent, the epoch, the number of tags
// in two bytes, each tag with its version, and the body.
func (e entry) encode() string {
	data := []byte(format + "v" + e.epoch)
	if e.absent {
		data[len(format)] = 'a'
	}
	data = binary.BigEndian.AppendUint16(data, uint16(len(e.tags)))
	for i, t := range e.tags {
		data = append(append(data, t...), e.versions[i]...)
	}
	return string(data) + e.body
}

func decodeEntry(data string) (e entry, ok bool) {
	const epochAt = len(format) + 1
	const countAt = epochAt + tokenSize
	if len(data) < countAt+2 || data[:len(format)] != format {
		return e, false
	}
	e.absent, e.epoch = data[len(format)] == 'a', data[epochAt:countAt]
	n := int(data[countAt])<<8 | int(data[countAt+1])
	if data = data[countAt+2:]; len(data) < 2*tokenSize*n {
		return entry{}, false
	}
	both := make([]string, 2*n)
	e.tags, e.versions = both[:n:n], both[n:]
	for i := range n {
		e.tags[i], e.versions[i], data = data[:tokenSize], data[tokenSize:2*tokenSize], data[2*tokenSize:]
	}
	e.body = data
	return e, true
}
