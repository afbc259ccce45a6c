package search

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/rawjson"
)

// An object is part of a request.
type object = map[string]any

const (
	// writeTime is what a write may take on top of the timeout.
	writeTime = time.Minute
	// probeTime is how long a server that has timed out gets to show that it is back.
	probeTime = 250 * time.Millisecond
)

var (
	errNoIndex  = errors.New("the index is missing")
	errConflict = errors.New("written by someone else")
	errTooLarge = fmt.Errorf("%w size", readside.ErrInvalid)
	errNoShard  = fmt.Errorf("%w: a shard has not started", readside.ErrUnavailable)
)

// A server sends requests and translates their errors.
type server struct {
	client  Client
	timeout time.Duration
	silent  atomic.Bool // the latest request timed out
	closed  atomic.Bool
}

// read sends a request that should be quick.
func (s *server) read(ctx context.Context, path string, body any) (gjson.Result, error) {
	return s.send(ctx, s.timeout, http.MethodPost, path, body)
}

// write sends a request that may wait for a disk.
func (s *server) write(ctx context.Context, method, path string, body any) (gjson.Result, error) {
	return s.send(ctx, s.timeout+writeTime, method, path, body)
}

// awake spares queries the whole timeout while the server is frozen.
func (s *server) awake(ctx context.Context) error {
	if s.silent.Load() {
		// A refusal is an answer too.
		if _, err := s.send(ctx, min(probeTime, s.timeout), http.MethodHead, "/", nil); s.silent.Load() {
			return err
		}
	}
	return nil
}

// send takes a body that is nil, ready-made bytes, or a value to encode.
func (s *server) send(ctx context.Context, limit time.Duration, method, path string, body any) (reply gjson.Result, err error) {
	if s.closed.Load() {
		return reply, readside.ErrClosed
	}
	data, ready := body.([]byte)
	if !ready && body != nil {
		if data, err = json.Marshal(body); err != nil {
			return reply, invalid("%w", err)
		}
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	status, data, err := s.exchange(limited, method, path, data)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return reply, ctx.Err()
	case limited.Err() != nil:
		s.silent.Store(true)
		return reply, fmt.Errorf("%w: OpenSearch gave no answer in %v", readside.ErrUnavailable, limit)
	default:
		return reply, fmt.Errorf("%w: OpenSearch: %w", readside.ErrUnavailable, err)
	}
	s.silent.Store(false)
	if reply = rawjson.Parse(data); status >= http.StatusMultipleChoices {
		return reply, failure(status, reply.Get("error"))
	}
	if method != http.MethodHead && !reply.IsObject() {
		return reply, fmt.Errorf("%w: the answer is not OpenSearch's; check the address", readside.ErrUnavailable)
	}
	return reply, nil
}

func (s *server) exchange(ctx context.Context, method, path string, body []byte) (int, []byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := s.client.Stream(req)
	if resp != nil {
		defer resp.Body.Close()
	}
	if err != nil {
		return 0, nil, err
	}
	data, err := io.ReadAll(resp.Body)
	return resp.StatusCode, data, err
}

// failure translates the error of a request, or of one item in it.
func failure(status int, e gjson.Result) error {
	kind, reason := e.Get("type").Str, cmp.Or(e.Get("root_cause.0.reason").Str, e.Get("reason").Str, http.StatusText(status))
	if cause := e.Get("caused_by.reason").Str; cause != "" && cause != reason {
		reason += ": " + cause
	}
	sentinel := readside.ErrUnavailable
	switch {
	case kind == "index_not_found_exception", kind == "invalid_index_name_exception":
		sentinel = errNoIndex
	case status == http.StatusConflict, kind == "resource_already_exists_exception":
		sentinel = errConflict
	case e.Get("caused_by.type").Str == "too_many_buckets_exception": // it comes as a 503
		sentinel = readside.ErrInvalid
	case kind == "no_shard_available_action_exception", kind == "illegal_index_shard_state_exception",
		kind == "search_phase_execution_exception" && status == http.StatusServiceUnavailable:
		sentinel = errNoShard
	case kind == "cluster_block_exception", kind == "index_closed_exception": // these pass, whatever their status
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		sentinel = readside.ErrDenied
	case status == http.StatusRequestEntityTooLarge:
		sentinel = errTooLarge
	case status == http.StatusBadRequest:
		sentinel = readside.ErrInvalid
	}
	return fmt.Errorf("%w: OpenSearch answered %d: %.400s", sentinel, status, reason)
}

// isPartial reports whether a search that succeeded left out some of the index.
func isPartial(reply gjson.Result) bool {
	shards := reply.Get("_shards")
	return reply.Get("timed_out").Bool() || shards.Get("successful").Int() < shards.Get("total").Int()
}

// searchAll searches, and accepts only a whole answer.
func (s *server) searchAll(ctx context.Context, index string, body object) (gjson.Result, error) {
	reply, err := s.read(ctx, "/"+index+"/_search", body)
	if err == nil && isPartial(reply) {
		err = fmt.Errorf("%w: some of OpenSearch's shards did not answer", readside.ErrUnavailable)
	}
	return reply, err
}

// getAll reads documents by id, whether or not they have been refreshed.
func (s *server) getAll(ctx context.Context, index string, ids ...string) ([]gjson.Result, error) {
	reply, err := s.read(ctx, "/"+index+"/_mget", object{"ids": ids})
	if err != nil {
		return nil, err
	}
	docs := reply.Get("docs").Array()
	if len(docs) != len(ids) {
		return nil, fmt.Errorf("%w: OpenSearch answered for %d of %d ids", readside.ErrUnavailable, len(docs), len(ids))
	}
	for _, doc := range docs {
		if e := doc.Get("error"); e.Exists() {
			return nil, failure(http.StatusServiceUnavailable, e)
		}
	}
	return docs, nil
}

func (s *server) refresh(ctx context.Context, index string) error {
	reply, err := s.write(ctx, http.MethodPost, "/"+index+"/_refresh", nil)
	if shards := reply.Get("_shards"); err == nil && (shards.Get("failed").Int() > 0 || shards.Get("successful").Int() == 0) {
		err = fmt.Errorf("%w: some of OpenSearch's shards did not refresh", readside.ErrUnavailable)
	}
	return err
}

// scanPage is how many records are read at a time.
const scanPage = 1000

// scan calls visit with each page of the records that match query. With source
// false, a record has only its identity.
func (s *server) scan(ctx context.Context, index string, query object, source bool, visit func(hits []gjson.Result) error) error {
	body := object{"query": query, "size": scanPage, "sort": []string{fieldID, fieldOrigin}, "track_total_hits": false}
	if !source {
		body["_source"] = identityFields()
	}
	for {
		reply, err := s.searchAll(ctx, index, body)
		hits := reply.Get("hits.hits").Array()
		if err != nil || len(hits) == 0 {
			return err
		}
		if err := visit(hits); err != nil || len(hits) < scanPage {
			return err
		}
		body["search_after"] = json.RawMessage(hits[len(hits)-1].Get("sort").Raw)
	}
}
