package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/goccy/go-json"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/internal/reads"
	"github.com/readside/readside/internal/redisconn"
)

// A Row is a key and its value.
type Row[V any] struct {
	Key   string
	Value V
}

// Get returns the value of key, or [readside.ErrNotFound] if the table lacks it.
// Concurrent calls share requests.
func (t *Table[V]) Get(ctx context.Context, key string) (value V, err error) {
	reads.Elsewhere(ctx, "a lookup table")
	values, err := t.share(ctx, []string{key})
	switch {
	case err != nil:
	case values[0].packed == "":
		err = fmt.Errorf("key %q: %w", key, readside.ErrNotFound)
	default:
		_, err = values[0].decode(key, nil, &value)
	}
	return value, t.wrap(err)
}

// maxShared is the most keys with which GetMany shares a request.
const maxShared = 100

// share is lookUp in a request that concurrent callers share.
func (s *store) share(ctx context.Context, keys []string) ([]stored, error) {
	values, err := s.gets.Do(ctx, slices.Clone(keys)) // the request may outlive the call
	if errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, readside.ErrUnavailable) {
		err = redisconn.Read(err)
	}
	return values, err
}

// GetMany returns the rows of the keys that the table has, and the keys that it
// lacks, both in the order and spelling given. All come from one version that was
// live during the call, however many they are.
func (t *Table[V]) GetMany(ctx context.Context, keys []string) (found []Row[V], missing []string, err error) {
	reads.Elsewhere(ctx, "a lookup table")
	lookUp := t.lookUp
	if len(keys) <= maxShared {
		lookUp = t.share
	}
	values, err := lookUp(ctx, keys)
	if err != nil {
		return nil, nil, t.wrap(err)
	}
	found = make([]Row[V], 0, len(keys))
	var text []byte
	for i, key := range keys {
		if values[i].packed == "" {
			missing = append(missing, key)
			continue
		}
		found = append(found, Row[V]{Key: key})
		if text, err = values[i].decode(key, text, &found[len(found)-1].Value); err != nil {
			return nil, nil, t.wrap(err)
		}
	}
	return found, missing, nil
}

// A stored value is one as Redis has it. packed is empty if the key is absent.
type stored struct {
	packed  string
	version *version
}

// decode returns scratch, which it may have grown, for the next call.
func (s stored) decode(key string, scratch []byte, into any) ([]byte, error) {
	text, err := unpack(scratch[:0], s.packed, s.version.Shapes)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return nil, fmt.Errorf("%w value of %q: %w", readside.ErrInvalid, key, err)
	}
	return text, nil
}

var errReplaced = errors.New("the version is no longer live")

// lookUp returns the value of each key, all from one version. It starts again only
// when a load has finished in the meantime.
func (s *store) lookUp(ctx context.Context, asked []string) ([]stored, error) {
	var damaged string // the id of a version that lacks a bucket
	for v := s.known.Load(); ; v = nil {
		if v == nil {
			h, err := s.readHead(ctx, s.timeout)
			if err != nil {
				return nil, err
			}
			if v = h.versions[h.live]; v == nil {
				return nil, ErrNotLoaded
			}
			if v.id == damaged {
				return nil, fmt.Errorf("%w; load it again", ErrEvicted)
			}
			s.known.Store(v)
		}
		packed, err := s.readVersion(ctx, v, asked)
		if errors.Is(err, ErrEvicted) {
			damaged = v.id // or else replaced and removed, which the head will tell
		} else if !errors.Is(err, errReplaced) {
			return packed, err
		}
	}
}

// A large read goes in parts, a few at a time, so that Redis answers one while
// this process writes the next.
const partSize, partsInFlight = 250, 4

func (s *store) readVersion(ctx context.Context, v *version, asked []string) ([]stored, error) {
	values := make([]stored, len(asked))
	if len(asked) <= partSize {
		return values, s.readPart(ctx, v, asked, values, true)
	}
	parts, ctx := errgroup.WithContext(ctx)
	parts.SetLimit(partsInFlight)
	for from := 0; from < len(asked); from += partSize {
		to := min(from+partSize, len(asked))
		parts.Go(func() error {
			if err := ctx.Err(); err != nil {
				return redisconn.Read(err)
			}
			return s.readPart(ctx, v, asked[from:to], values[from:to], from == 0)
		})
	}
	return values, parts.Wait()
}

// readPart fills values. Buckets never change, so one part of a read that finds v
// live speaks for all.
func (s *store) readPart(ctx context.Context, v *version, asked []string, values []stored, checkLive bool) error {
	// A short loop of its own lets the processor fetch many keys from memory at once.
	fields := make([]string, len(asked))
	for i, key := range asked {
		if utf8.ValidString(key) { // or else "", which no row has
			fields[i] = key
		}
	}
	var live *redis.StringCmd
	buckets, replies := make([]string, len(asked)), make([]*redis.StringCmd, len(asked))
	err := s.send(ctx, s.timeout, func(p redis.Pipeliner) {
		if checkLive {
			live = p.HGet(ctx, s.head, liveField)
		}
		for i, field := range fields {
			field = keys.FoldText(field)
			buckets[i] = s.bucketKey(v, v.bucketOf(hashKey(field)))
			replies[i] = p.HGet(ctx, buckets[i], field)
		}
	})
	if err != nil {
		return err
	}
	if checkLive && live.Val() != v.id {
		return errReplaced
	}
	missed := buckets[:0]
	for i, reply := range replies {
		if values[i] = (stored{reply.Val(), v}); reply.Val() == "" {
			missed = append(missed, buckets[i])
		}
	}
	return s.checkPresent(ctx, missed)
}

// checkPresent tells absent keys from lost buckets. No bucket of a live version is
// written again, so one that exists now existed when it was read.
func (s *store) checkPresent(ctx context.Context, buckets []string) error {
	if len(buckets) == 0 {
		return nil
	}
	replies := make([]*redis.IntCmd, len(buckets))
	err := s.send(ctx, s.timeout, func(p redis.Pipeliner) {
		for i, bucket := range buckets {
			replies[i] = p.Exists(ctx, bucket)
		}
	})
	if err == nil && slices.ContainsFunc(replies, func(r *redis.IntCmd) bool { return r.Val() == 0 }) {
		return ErrEvicted
	}
	return err
}
