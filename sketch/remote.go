package sketch

import (
	"context"
	"fmt"
	"slices"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/redisconn"
)

// scriptArguments keeps a script short, and within what Lua can unpack.
const scriptArguments = 4096

// bitsScript sets or gets bits of a filter that has the expected header and size.
const bitsScript = `
local size = redis.call('STRLEN', KEYS[1])
if size == 0 then return false end
if size ~= tonumber(ARGV[3]) or redis.call('GETRANGE', KEYS[1], 0, #ARGV[2] - 1) ~= ARGV[2] then return {} end
local bits = {}
for i = 4, #ARGV do
	bits[i - 3] = ARGV[1] == '1' and redis.call('SETBIT', KEYS[1], ARGV[i], 1) or redis.call('GETBIT', KEYS[1], ARGV[i])
end
return bits`

// AddToBloom adds items to a stored [Bloom] without fetching it. After an error
// some may have been added, and it is safe to add them again.
func (r *Redis) AddToBloom(ctx context.Context, name string, items ...string) error {
	_, err := r.bloomBits(ctx, name, true, items)
	return err
}

// MayContain is [Bloom.MayContain] for each item, on a stored filter.
func (r *Redis) MayContain(ctx context.Context, name string, items ...string) ([]bool, error) {
	return r.bloomBits(ctx, name, false, items)
}

func (r *Redis) bloomBits(ctx context.Context, name string, set bool, items []string) ([]bool, error) {
	reply, err := r.do(ctx, name, redisconn.Read, "getrange", r.key(name), 0, bloomHeaderSize-1)
	if err != nil {
		return nil, err
	}
	header, _ := reply.Text()
	if header == "" {
		return nil, named(name, ErrMissing)
	}
	shape, err := readBloomShape([]byte(header))
	if err != nil {
		return nil, named(name, err)
	}
	translate := redisconn.Read
	if set {
		translate = redisconn.Write
	}
	found := make([]bool, 0, len(items))
	for part := range slices.Chunk(items, scriptArguments/int(shape.hashes)) {
		command := []any{"eval", bitsScript, 1, r.key(name), set, header, shape.size()}
		for _, item := range part {
			for _, offset := range shape.offsets(item) {
				command = append(command, offset)
			}
		}
		if reply, err = r.do(ctx, name, translate, command...); err != nil {
			return nil, err
		}
		bits, _ := reply.Int64Slice()
		if len(bits) == 0 {
			return nil, named(name, fmt.Errorf("%w: the filter was replaced during the call, or is damaged", ErrMismatch))
		}
		for ofItem := range slices.Chunk(bits, int(shape.hashes)) {
			found = append(found, !slices.Contains(ofItem, 0))
		}
	}
	return found, nil
}

// A Counter counts different items in one of Redis's own HyperLogLogs, whose error
// is within 2.5% 99 times in 100 or better. It cannot be merged with a [Distinct],
// and its name is apart from those of stored sketches.
type Counter struct {
	redis *Redis
	name  string
}

// Counter returns the named counter, which need not exist yet.
func (r *Redis) Counter(name string) Counter { return Counter{r, name} }

// The braces put a namespace's counters in one Cluster slot, as a union needs.
func (c Counter) key() string { return "readside:{" + c.redis.namespace + "}:counter:" + c.name }

// Create makes the counter, empty, or fails with [readside.ErrExists].
func (c Counter) Create(ctx context.Context) error {
	reply, err := c.redis.do(ctx, c.name, redisconn.Write, "pfadd", c.key())
	if err == nil && reply.Val() == int64(0) {
		return named(c.name, readside.ErrExists)
	}
	return err
}

// Delete removes the counter, if it exists.
func (c Counter) Delete(ctx context.Context) error {
	_, err := c.redis.do(ctx, c.name, redisconn.Write, "unlink", c.key())
	return err
}

// Add adds items. After an error it is safe to add them again.
func (c Counter) Add(ctx context.Context, items ...string) error {
	for part := range slices.Chunk(items, scriptArguments) {
		if _, err := c.run(ctx, redisconn.Write, "PFADD", nil, part); err != nil {
			return err
		}
	}
	return nil
}

// Count estimates how many different items are in c and the others together.
func (c Counter) Count(ctx context.Context, others ...Counter) (uint64, error) {
	return c.run(ctx, redisconn.Read, "PFCOUNT", others, nil)
}

// Merge adds the items of the others to c.
func (c Counter) Merge(ctx context.Context, others ...Counter) error {
	_, err := c.run(ctx, redisconn.Write, "PFMERGE", others, nil)
	return err
}

// Left alone, Redis takes a missing HyperLogLog for an empty one.
const counterScript = `
local words = {}
for i, key in ipairs(KEYS) do
	if redis.call('EXISTS', key) == 0 then return -i end
	words[i] = key
end
for i = 2, #ARGV do words[#words + 1] = ARGV[i] end
return tonumber(redis.call(ARGV[1], unpack(words))) or 0`

func (c Counter) run(ctx context.Context, translate func(error) error, verb string, others []Counter, items []string) (uint64, error) {
	counters := append([]Counter{c}, others...)
	command := []any{"eval", counterScript, len(counters)}
	for _, other := range counters {
		if other.redis != c.redis {
			return 0, named(other.name, fmt.Errorf("%w counter: it comes from another call of Open", readside.ErrInvalid))
		}
		command = append(command, other.key())
	}
	command = append(command, verb)
	for _, item := range items {
		command = append(command, item)
	}
	reply, err := c.redis.do(ctx, c.name, translate, command...)
	if err != nil {
		return 0, err
	}
	n, err := reply.Int64()
	if n < 0 {
		return 0, named(counters[-n-1].name, ErrMissing)
	}
	return uint64(n), err
}
