package table

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/zeebo/xxh3"

	"github.com/readside/readside"
)

// The head of a table is a hash. It describes, under its id, each version that may
// have buckets, and names the one that is live and the one being written. A version
// that is neither can never become so again, which lets anyone remove it.
const (
	liveField = "live"
	nextField = "next"
)

// format covers the head, the hashing and folding of keys, and the packing of values.
const format = 1

// A version is one load of a table. Each of its buckets is written once, whole.
type version struct {
	Format  int      `json:"format"`
	Buckets int      `json:"buckets"`
	Shapes  []string `json:"shapes"`

	id string
}

func hashKey(folded string) uint64 { return xxh3.HashString(folded) }

// bucketOf keeps the order of hashes, so that sorted rows fill one bucket at a time.
func (v *version) bucketOf(hash uint64) int {
	bucket, _ := bits.Mul64(hash, uint64(v.Buckets))
	return int(bucket)
}

func (s *store) bucketKey(v *version, bucket int) string {
	var digits [20]byte // so that only the result is allocated
	return s.head + ":" + v.id + ":" + string(strconv.AppendInt(digits[:0], int64(bucket), 10))
}

type head struct {
	live, next string
	versions   map[string]*version
}

func (s *store) readHead(ctx context.Context, timeout time.Duration) (head, error) {
	var reply *redis.MapStringStringCmd
	if err := s.send(ctx, timeout, func(p redis.Pipeliner) { reply = p.HGetAll(ctx, s.head) }); err != nil {
		return head{}, err
	}
	h := head{live: reply.Val()[liveField], next: reply.Val()[nextField], versions: map[string]*version{}}
	for id, text := range reply.Val() {
		if id == liveField || id == nextField {
			continue
		}
		v := &version{id: id}
		if err := json.Unmarshal([]byte(text), v); err != nil || v.Format != format || v.Buckets < 1 {
			return head{}, fmt.Errorf("%w: it has format %d, and this version of readside reads %d; upgrade, or use another name", readside.ErrInvalid, v.Format, format)
		}
		h.versions[id] = v
	}
	return h, nil
}

// claim makes v the version being written, in place of any other, and clears away
// what earlier loads have left.
func (s *store) claim(ctx context.Context, v *version) error {
	description, err := json.Marshal(v)
	if err != nil {
		return err
	}
	// Clearing comes first, since the remains may have filled the server's memory.
	if err := s.release(ctx, nextField); err != nil {
		return err
	}
	return s.write(ctx, func(p redis.Pipeliner) { p.HSet(ctx, s.head, v.id, description, nextField, v.id) })
}

// release takes fields out of the head, and removes the versions that they named.
func (s *store) release(ctx context.Context, fields ...string) error {
	if err := s.write(ctx, func(p redis.Pipeliner) { p.HDel(ctx, s.head, fields...) }); err != nil {
		return err
	}
	return s.sweep(ctx)
}

var errOvertaken = fmt.Errorf("%w: another load or a drop overtook this load", readside.ErrConflict)

// keep takes the expiry off v's buckets, and so finds out if any is gone.
func (s *store) keep(ctx context.Context, v *version) error {
	// Whoever overtakes v after this check removes all its buckets, since all are
	// written. One who did so earlier may have missed some, and those must expire.
	if err := s.checkClaim(ctx, v); err != nil {
		return err
	}
	kept := make([]*redis.BoolCmd, 0, v.Buckets)
	if err := s.eachBucket(ctx, v, func(p redis.Pipeliner, key string) { kept = append(kept, p.Persist(ctx, key)) }); err != nil {
		return err
	}
	for _, reply := range kept {
		if !reply.Val() {
			if err := s.checkClaim(ctx, v); err != nil {
				return err
			}
			return fmt.Errorf("%w during the load: Redis needs room for the old table and the new", ErrEvicted)
		}
	}
	return nil
}

func (s *store) checkClaim(ctx context.Context, v *version) error {
	h, err := s.readHead(ctx, s.writeTimeout())
	if err == nil && h.next != v.id {
		return errOvertaken
	}
	return err
}

// A script that begins by deleting runs even when the server's memory is full.
const settleScript = `
if redis.call('HGET', KEYS[1], 'next') == ARGV[1] then
	redis.call('HDEL', KEYS[1], 'next')
	if ARGV[2] == '1' then redis.call('HSET', KEYS[1], 'live', ARGV[1]) end
end
return redis.call('HGET', KEYS[1], 'live') == ARGV[1] and 1 or 0`

// settle ends v's claim, if it still has it, by making it live or by giving it up.
// Only the first call to arrive has an effect. Each reports whether v is live.
func (s *store) settle(ctx context.Context, v *version, publish bool) (live bool, err error) {
	var reply *redis.Cmd
	err = s.write(ctx, func(p redis.Pipeliner) { reply = p.Eval(ctx, settleScript, []string{s.head}, v.id, publish) })
	return reply.Val() == int64(1), err
}

// publish makes v live. If the reply is lost, it asks again.
func (s *store) publish(ctx context.Context, v *version) error {
	live, err := s.settle(ctx, v, true)
	if err != nil {
		var again error
		// A v that is not live now may have been so, until another load replaced it.
		if live, again = s.settle(ctx, v, true); again != nil {
			return fmt.Errorf("%w: either the old table or the new is live: %s", readside.ErrUnknownOutcome, errors.Join(err, again).Error())
		}
	}
	if !live {
		return errOvertaken
	}
	return nil
}

// abandon removes v, unless it is live. What it cannot remove is left to a sweep.
func (s *store) abandon(ctx context.Context, v *version) {
	if live, err := s.settle(ctx, v, false); err == nil && !live {
		_ = s.remove(ctx, v)
	}
}

// sweep removes the versions that are neither live nor being written.
func (s *store) sweep(ctx context.Context) error {
	h, err := s.readHead(ctx, s.writeTimeout())
	for id, v := range h.versions {
		if err == nil && id != h.live && id != h.next {
			err = s.remove(ctx, v)
		}
	}
	return err
}

func (s *store) remove(ctx context.Context, v *version) error {
	if err := s.eachBucket(ctx, v, func(p redis.Pipeliner, key string) { p.Unlink(ctx, key) }); err != nil {
		return err
	}
	return s.write(ctx, func(p redis.Pipeliner) { p.HDel(ctx, s.head, v.id) })
}

func (s *store) eachBucket(ctx context.Context, v *version, command func(p redis.Pipeliner, key string)) error {
	for from := 0; from < v.Buckets; from += pipelineSize {
		err := s.write(ctx, func(p redis.Pipeliner) {
			for bucket := from; bucket < min(from+pipelineSize, v.Buckets); bucket++ {
				command(p, s.bucketKey(v, bucket))
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
