package couch

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/goccy/go-json"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/rawjson"
)

// A handwritten is one call of HandwrittenRows.
type handwritten struct {
	index.HandwrittenQuery
	client *client
	// source reads the view's definition, which many queries do not need.
	source    func() (designView, error)
	collation collation  // known if the query needs it
	ranges    []keyRange // in reading order
	scope     []byte     // ties cursors to this query
}

// A bookmark is a place among the rows of a hand-written view.
type bookmark struct {
	Scope []byte          `json:"s"`
	Range int             `json:"r,omitempty"`
	Key   json.RawMessage `json:"k,omitempty"` // nil at the start of the range
	ID    string          `json:"i,omitempty"`
	// Repeat counts the earlier rows with this key and id.
	Repeat int `json:"n,omitempty"`
}

// HandwrittenRows implements index.Handwritten.
func (x *indexes) HandwrittenRows(ctx context.Context, q index.HandwrittenQuery) ([]index.HandwrittenRow, bool, error) {
	h := &handwritten{HandwrittenQuery: q, client: x.client}
	h.source = sync.OnceValues(func() (designView, error) { return h.readSource(ctx) })
	q.After, q.Limit, q.Docs = "", 0, false
	sum := sha256.Sum256(fmt.Appendf(nil, "%v", q))
	h.scope = sum[:6]
	rows, done, err := h.rows(ctx)
	if isMissing(err) {
		err = fmt.Errorf("%w in %s%s: %w", index.ErrNotDeployed, designPrefix, q.Design, new(causeOf(err)))
	}
	return rows, done, err
}

func (h *handwritten) readSource(ctx context.Context) (designView, error) {
	doc, err := read[struct {
		Views map[string]json.RawMessage `json:"views"`
	}](ctx, h.client, get(designPath(designPrefix+h.Design)))
	var source designView
	if err == nil && json.Unmarshal(doc.Views[h.View], &source) != nil {
		err = fmt.Errorf("%w: %s%s has no such view", index.ErrNotDeployed, designPrefix, h.Design)
	}
	return source, err
}

func (h *handwritten) rows(ctx context.Context) (rows []index.HandwrittenRow, done bool, err error) {
	if h.View == "" || h.Level < index.WholeKey {
		return nil, false, fmt.Errorf("%w query: the view has no name, or the level is negative", readside.ErrInvalid)
	}
	if h.ranges, err = h.keyRanges(); err != nil {
		return nil, false, err
	}
	at, err := h.start()
	if err != nil {
		return nil, false, err
	}
	merging := h.Reduce && h.Level == 0
	for at.Range < len(h.ranges) && (merging || len(rows) == 0) {
		found, err := h.read(ctx, &at)
		if err != nil {
			return nil, false, err
		}
		rows = append(rows, found...)
	}
	if h.Reduce {
		rows, err = h.totals(rows)
	}
	return rows[:min(len(rows), h.Limit)], at.Range == len(h.ranges) && len(rows) <= h.Limit, err
}

func (h *handwritten) start() (at bookmark, err error) {
	if h.After == "" {
		return bookmark{Scope: h.scope}, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(h.After)
	if err != nil || !json.Valid(data) || json.Unmarshal(data, &at) != nil || !slices.Equal(at.Scope, h.scope) ||
		at.Range < 0 || at.Range >= len(h.ranges) || at.Key == nil || at.Repeat < 0 || at.Repeat > maxRepeats || h.Reduce && h.Level == 0 {
		return at, fmt.Errorf("%w cursor: it is damaged, or from another query", readside.ErrInvalid)
	}
	return at, nil
}

// maxRepeats bounds how many rows a forged cursor can have read and thrown away.
const maxRepeats = 1 << 20

// read returns the rows of one request and moves at past them. It ends with the
// first range that has more rows than it asked for.
func (h *handwritten) read(ctx context.Context, at *bookmark) (rows []index.HandwrittenRow, err error) {
	ranges := h.ranges[at.Range:]
	ranges = ranges[:min(len(ranges), maxQueries)]
	if at.Key != nil {
		ranges = ranges[:1]
	}
	limit := max(min(h.Limit, 4*h.Limit/len(ranges)), minShare) + at.Repeat
	for {
		replies, err := h.query(ctx, ranges, *at, limit)
		if err != nil {
			return nil, err
		}
		for _, reply := range replies {
			marks := h.bookmarks(*at, reply.Rows)
			passed := h.passed(*at, marks, limit)
			if passed == limit {
				break // it is all rows that were seen before
			}
			for i, row := range reply.Rows[passed:] {
				if doc, live := parseDoc(row.Doc); live || !h.Docs {
					cursor := base64.RawURLEncoding.EncodeToString(encode(marks[passed+i]))
					rows = append(rows, index.HandwrittenRow{Key: row.Key, Value: row.Value, ID: row.ID, Doc: doc, Cursor: cursor})
				}
			}
			if len(marks) == limit {
				*at = marks[limit-1]
				return rows, nil
			}
			*at = bookmark{Scope: h.scope, Range: at.Range + 1}
		}
		if at.Key == nil {
			return rows, nil
		}
		limit *= 2
	}
}

// query asks for the first rows of each range, going on from at if it has a key.
func (h *handwritten) query(ctx context.Context, ranges []keyRange, at bookmark, limit int) ([]viewReply, error) {
	queries := make([]viewQuery, len(ranges))
	for i, r := range ranges {
		q := viewQuery{StartKey: r.low, EndKey: r.high, Descending: h.Descending, Limit: limit, Reduce: &h.Reduce, IncludeDocs: h.Docs}
		if h.Descending {
			q.StartKey, q.EndKey = r.high, r.low
		}
		if h.Reduce {
			q.Group, q.GroupLevel = h.Level == index.WholeKey, max(h.Level, 0)
		}
		if at.Key != nil {
			q.StartKey, q.StartID = at.Key, &at.ID
		}
		// A group has no id, and "" excludes its rows only on the way down.
		if at.Key != nil && h.Reduce && !h.Descending {
			q.StartID = new(lastText)
			if group := rawjson.Parse(at.Key); group.IsArray() && len(group.Array()) == h.Level {
				q.StartKey = h.collation.above(partsOf(group))
			}
		}
		queries[i] = q
	}
	replies, err := h.client.query(ctx, designPrefix+h.Design, h.View, queries...)
	if len(queries) == 1 && strings.HasPrefix(causeOf(err).reason, "No rows can match") { // a reversed range
		return []viewReply{{}}, nil
	}
	return replies, err
}

// bookmarks returns the place of each of rows, which are in at's range.
func (h *handwritten) bookmarks(at bookmark, rows []viewRow) []bookmark {
	marks := make([]bookmark, len(rows))
	repeats := map[string]int{} // among the adjacent rows of one document
	for i, row := range rows {
		if i > 0 && row.ID != rows[i-1].ID {
			clear(repeats)
		}
		marks[i] = bookmark{Scope: h.scope, Range: at.Range, Key: row.Key, ID: row.ID, Repeat: repeats[string(row.Key)]}
		repeats[string(row.Key)]++
	}
	return marks
}

// passed returns how many of the first rows lie at or before at. The server resumes
// at the document's first row whose key collates as equal, even if it is not the
// same text, so that skipping a fixed number would not do.
func (h *handwritten) passed(at bookmark, marks []bookmark, limit int) (n int) {
	if at.Key == nil || h.Reduce {
		return 0
	}
	for i, mark := range marks {
		if mark.ID != at.ID {
			return n
		}
		if rawjson.Equal(mark.Key, at.Key) {
			if n = i + 1; mark.Repeat == at.Repeat {
				return n
			}
		}
	}
	if len(marks) == limit {
		return limit // at may lie further on
	}
	return n
}
