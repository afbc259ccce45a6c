package views

import (
	"encoding/base64"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/keys"
)

// A Cursor marks a place in the results of a query, as text that is safe in a
// URL. It holds a key and an id in the clear, never expires, and works in any
// store that has the same view.
type Cursor string

// A cursorScope ties cursors to what they were made for, so that one from
// another view, direction or grouping is refused and not misread.
type cursorScope struct {
	label string
	parts int
}

func scopeOf(ix *index.Index, descending bool, level int) cursorScope {
	scope := cursorScope{label: fmt.Sprintf("1%.6s%.1s%d", ix.Hash(), fmt.Sprint(descending), level), parts: level}
	if level == 0 {
		scope.parts = len(ix.Key)
	}
	return scope
}

func (s cursorScope) encode(p index.Position) Cursor {
	return Cursor(base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%s\n%s\n%q %q", s.label, p.Key, p.ID, p.Origin)))
}

func (s cursorScope) decode(c Cursor) (index.Position, error) {
	data, err := base64.RawURLEncoding.DecodeString(string(c))
	if fields := strings.SplitN(string(data), "\n", 3); err == nil && len(fields) == 3 {
		var p index.Position
		p.Key, _ = keys.Parse([]byte(fields[1]))
		_, err := fmt.Sscanf(fields[2], "%q %q", &p.ID, &p.Origin)
		if err == nil && s.encode(p) == c && p.Key.Len() == s.parts && utf8.ValidString(p.ID) {
			return p, nil
		}
	}
	return index.Position{}, invalid("cursor: it is damaged, or from another view, direction or grouping")
}

// A page is some results of a query.
type page[T any] struct {
	items []T
	done  bool // no more follow
	// cursor returns the place of items[i].
	cursor func(i int) Cursor
}

// A pager returns the next page, of at most n items and at least one unless done.
type pager[T any] func(n int) (page[T], error)

// Pages start small, for the loop that breaks early, and grow.
const firstPageSize = 500

// batches reads up to limit items, or all for 0, a page at a time. If more
// remain it calls mark with the last item and its cursor.
func (next pager[T]) batches(limit int, mark func(*T, Cursor)) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		if limit < 0 {
			yield(nil, invalid("limit: %d is negative", limit))
			return
		}
		for size, left := firstPageSize, limit; ; size = min(size*4, index.PageSize) {
			if limit > 0 && left < size {
				size = left + 1 // one extra tells whether more remain
			}
			p, err := next(size)
			if err == nil && limit > 0 && len(p.items) >= left {
				more := len(p.items) > left
				if !more && !p.done {
					var extra page[T]
					extra, err = next(1)
					more = len(extra.items) > 0
				}
				if more {
					mark(&p.items[left-1], p.cursor(left-1))
				}
				p.items, p.done = p.items[:left], true
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if left -= len(p.items); !yield(p.items, nil) || p.done {
				return
			}
		}
	}
}
