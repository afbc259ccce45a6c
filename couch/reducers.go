package couch

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/goccy/go-json"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/rawjson"
)

// totals reads the figures of reduced rows and, for one total of several keys,
// merges them as the reducer would.
func (h *handwritten) totals(rows []index.HandwrittenRow) ([]index.HandwrittenRow, error) {
	source, err := h.source()
	if err != nil {
		return nil, err
	}
	reducer := strings.TrimSpace(source.Reduce)
	for _, row := range rows {
		if value := rawjson.Parse(row.Value); value.Get("error").Str == "builtin_reduce_error" || value.Get("error").Str == "reduce_overflow_error" {
			return nil, fmt.Errorf("%w reduce function: %s", readside.ErrInvalid, value.Get("reason").Str)
		}
	}
	if h.Level == 0 && len(h.ranges) > 1 {
		if rows, err = rereduce(reducer, rows); err != nil {
			return nil, err
		}
	}
	for i := range rows {
		switch value := rawjson.Parse(rows[i].Value); reducer {
		case "_count":
			rows[i].Count = value.Int()
		case "_sum":
			rows[i].Sum = value.Num
		case "_stats":
			rows[i].Count, rows[i].Sum = value.Get("count").Int(), value.Get("sum").Num
		}
	}
	return rows, nil
}

type stats struct {
	Sum    float64 `json:"sum"`
	Count  int64   `json:"count"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	SumSqr float64 `json:"sumsqr"`
}

// rereduce merges the totals of several keys, which CouchDB will not do.
func rereduce(reducer string, rows []index.HandwrittenRow) ([]index.HandwrittenRow, error) {
	var err error
	var all stats
	for i, row := range rows {
		var s stats
		if reducer == "_stats" {
			err = cmp.Or(err, json.Unmarshal(row.Value, &s))
		} else {
			err = cmp.Or(err, json.Unmarshal(row.Value, &s.Sum))
		}
		if i > 0 {
			s = stats{all.Sum + s.Sum, all.Count + s.Count, min(all.Min, s.Min), max(all.Max, s.Max), all.SumSqr + s.SumSqr}
		}
		all = s
	}
	var merged any = all.Sum
	if reducer == "_stats" {
		merged = all
	}
	value, encodeErr := json.Marshal(merged)
	if err != nil || encodeErr != nil || reducer != "_count" && reducer != "_sum" && reducer != "_stats" {
		return nil, fmt.Errorf("%w query: one total of several keys needs _count, or _sum or _stats of plain numbers", readside.ErrInvalid)
	}
	if len(rows) > 0 {
		rows[0].Value = value
	}
	return rows[:min(len(rows), 1)], nil
}
