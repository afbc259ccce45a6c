package cache

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
)

// memory is the backend of one process.
type memory struct {
	values *otter.Cache[string, expiring]
	tags   *otter.Cache[tag, string]
	opened time.Time

	mu       sync.RWMutex
	state    ledger
	log      []invalidation // oldest first
	recorded map[string]string
	closed   bool
}

type expiring struct {
	entry string
	ttl   time.Duration
}

type invalidation struct {
	after string // the mark before it
	tags  []tag  // sorted
}

// overhead is about how many bytes otter needs for an item.
const overhead = 100

func weigh(key, value string) uint32 { return uint32(min(len(key)+len(value)+overhead, math.MaxInt32)) }

func newMemory(maxBytes int) *memory {
	return &memory{
		opened: time.Now(), recorded: map[string]string{},
		tags: otter.Must(&otter.Options[tag, string]{MaximumSize: max(maxBytes/overhead, maxTags)}),
		values: otter.Must(&otter.Options[string, expiring]{
			MaximumWeight: uint64(maxBytes),
			Weigher: func(name string, e expiring) uint32 {
				return weigh(name, e.entry)
			},
			ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[string, expiring]) time.Duration { return e.Value.ttl }),
		}),
	}
}

func (m *memory) read(ctx context.Context, names []string, tags []tag) (h head, entries, versions []string, err error) {
	// The head comes first, so the versions are no older than its mark.
	l, err := m.ledger(ctx)
	entries, versions = make([]string, len(names)), make([]string, len(tags))
	for i, name := range names {
		e, _ := m.values.GetIfPresent(name)
		entries[i] = e.entry
	}
	for i, t := range tags {
		versions[i], _ = m.tags.GetIfPresent(t)
	}
	return l.head, entries, versions, err
}

func (m *memory) watch(_ context.Context, since string, tags []tag, _ time.Duration) ([]string, bool, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for mark, i := m.state.mark, len(m.log)-1; mark != since; mark, i = m.log[i].after, i-1 {
		if i < 0 || slices.ContainsFunc(tags, func(t tag) bool { _, found := slices.BinarySearch(m.log[i].tags, t); return found }) {
			return nil, false, nil
		}
	}
	versions := make([]string, len(tags))
	for i, t := range tags {
		versions[i], _ = m.tags.SetIfAbsent(t, newToken())
	}
	return versions, true, nil
}

func (m *memory) put(_ context.Context, name, entry string, ttl time.Duration) error {
	m.values.Set(name, expiring{entry, ttl})
	return nil
}

// claim always succeeds, since flights already keep one process to one load.
func (m *memory) claim(context.Context, string, string, time.Duration) (bool, error) {
	return true, nil
}

func (m *memory) release(context.Context, string, string) error { return nil }

func (m *memory) ledger(context.Context) (ledger, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.closed {
		return ledger{}, readside.ErrClosed
	}
	l := m.state
	l.now = m.opened.UnixMilli() + time.Since(m.opened).Milliseconds() // never steps back
	return l, nil
}

func (m *memory) raise(_ context.Context, rebuild bool) (feed.Requests, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state.raised.Tickets++; rebuild {
		m.state.raised.Rebuilds++
	}
	return m.state.raised, nil
}

func (m *memory) recall(_ context.Context, docs []string) ([]string, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	records := make([]string, len(docs))
	for i, doc := range docs {
		records[i] = m.recorded[doc]
	}
	return records, nil
}

func (m *memory) records(context.Context) (map[string]string, func(string) bool, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return maps.Clone(m.recorded), func(string) bool { return true }, nil
}

func (m *memory) commit(_ context.Context, u update) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.state.progress != u.follows {
		return feed.ErrFenced
	}
	m.state.progress, m.state.fresh = u.progress, u.fresh
	if u.epoch != "" {
		m.state.epoch = u.epoch
	}
	for _, t := range u.tags {
		m.tags.Invalidate(t)
	}
	if u.mark != "" {
		m.log = append(m.log[max(len(m.log)+1-logLength, 0):], invalidation{m.state.mark, slices.Clone(u.tags)})
		m.state.mark = u.mark
	}
	if u.unlogged {
		m.log = nil
	}
	if u.forget {
		clear(m.recorded)
	}
	for doc, record := range u.records {
		if m.recorded[doc] = record; record == "" {
			delete(m.recorded, doc)
		}
	}
	return nil
}

func (m *memory) close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	m.values.StopAllGoroutines()
	m.tags.StopAllGoroutines()
	return nil
}
