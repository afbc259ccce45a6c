package cache

import (
	"context"
	"embed"
	"errors"
	"maps"
	"net/url"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/zeebo/xxh3"

	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/redisconn"
)

// shared is the backend in Redis. Entries and claims spread over a Cluster. The
// ledger, log, tags and records share a slot, so that a commit is atomic and a
// failover loses an invalidation only together with its checkpoint.
type shared struct {
	client         redis.UniversalClient
	cluster        bool
	spread, slot   string // prefixes of keys
	ledgerKey, log string

	reader, watcher, raiser, committer, releaser *redis.Script
}

//go:embed lua
var scripts embed.FS

func script(name string) *redis.Script {
	text, _ := scripts.ReadFile("lua/" + name + ".lua") // embedded, and every test runs it
	return redis.NewScript(string(text))
}

// shards is how many hashes hold the records: few enough to reset in one script,
// and enough for Redis to keep them compact up to half a million documents. Each
// has the field "" from the start of a load, so one that lacks it was evicted.
const shards = 1024

func openRedis(address, namespace string) (*shared, error) {
	client, err := redisconn.Open(address)
	if err != nil {
		return nil, err
	}
	name := url.QueryEscape(namespace) + ":cache" + format // so it has no braces
	r := &shared{
		client: client, spread: name + ":", slot: "{" + name + "}:",
		reader: script("read"), watcher: script("watch"), raiser: script("raise"), committer: script("commit"), releaser: script("release"),
	}
	_, r.cluster = client.(*redis.ClusterClient)
	r.ledgerKey, r.log = r.slot+"ledger", r.slot+"log"
	return r, nil
}

func (r *shared) entryKey(name string) string { return r.spread + "v:" + name }
func (r *shared) claimKey(name string) string { return r.spread + "c:" + name }
func (r *shared) shardKey(n int) string       { return r.slot + "r:" + strconv.Itoa(n) }
func shardOf(doc string) int                  { return int(xxh3.HashString(doc) % shards) }

func (r *shared) withTags(tags []tag, keys ...string) []string {
	all := append(make([]string, 0, len(keys)+len(tags)), keys...)
	for _, t := range tags {
		all = append(all, r.slot+"t:"+t)
	}
	return all
}

// texts returns a list of replies, with "" for each nil.
func texts(replies []any, err error) ([]string, error) {
	list := make([]string, len(replies))
	for i, reply := range replies {
		list[i], _ = reply.(string)
	}
	return list, redisconn.Read(err)
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // a missing field is 0
	return n
}

// isFull reports whether Redis refused a write for lack of memory. It still reads.
func isFull(err error) bool { return err != nil && redis.IsOOMError(err) }

// read sends plain commands, which cost the server two thirds of what a script
// does. The head comes first, so the versions are no older than its mark.
func (r *shared) read(ctx context.Context, names []string, tags []tag) (h head, entries, versions []string, err error) {
	keys, pipe := make([]string, len(names)), r.client.Pipeline()
	for i, name := range names {
		keys[i] = r.entryKey(name)
	}
	if r.cluster {
		return r.readCluster(ctx, pipe, keys, tags)
	}
	fields, now := pipe.HMGet(ctx, r.ledgerKey, "epoch", "mark", "fresh"), pipe.Time(ctx)
	get := pipe.MGet(ctx, r.withTags(tags, keys...)...)
	if err := redisconn.Exec(ctx, pipe); err != nil {
		return h, nil, nil, redisconn.Read(err)
	}
	state, _ := texts(fields.Result()) // Exec has reported any error
	found, _ := texts(get.Result())
	return headAt(now.Val().UnixMilli(), state), found[:len(keys)], found[len(keys):], nil
}

// readCluster needs a script to have the time of the ledger's own node, and to
// keep its order while a slot moves.
func (r *shared) readCluster(ctx context.Context, pipe redis.Pipeliner, keys []string, tags []tag) (h head, entries, versions []string, err error) {
	gets := make([]*redis.SliceCmd, len(keys))
	for i, key := range keys {
		gets[i] = pipe.MGet(ctx, key)
	}
	keys, fields := r.withTags(tags, r.ledgerKey), []any{"epoch", "mark", "fresh"}
	check := r.reader.EvalSha(ctx, pipe, keys, fields...)
	if err := redisconn.Exec(ctx, pipe); redis.HasErrorPrefix(err, "NOSCRIPT") {
		check = r.reader.Eval(ctx, r.client, keys, fields...)
	} else if err != nil {
		return h, nil, nil, redisconn.Read(err)
	}
	for _, get := range gets {
		found, err := texts(get.Result())
		if err != nil {
			return h, nil, nil, err
		}
		entries = append(entries, found...)
	}
	h, versions, err = headOf(check)
	return h, entries, versions, err
}

// headOf splits the reply of read.lua after the fields of the head.
func headOf(cmd *redis.Cmd) (head, []string, error) {
	reply, err := texts(cmd.Slice())
	if err != nil {
		return head{}, nil, err
	}
	return headAt(number(reply[0]), reply[1:]), reply[4:], nil
}

func headAt(now int64, fields []string) head {
	return head{now: now, epoch: fields[0], mark: fields[1], fresh: number(fields[2])}
}

func (r *shared) ledger(ctx context.Context) (ledger, error) {
	h, rest, err := headOf(r.reader.Run(ctx, r.client, []string{r.ledgerKey}, "epoch", "mark", "fresh", "progress", "tickets", "rebuilds"))
	if err != nil {
		return ledger{}, err
	}
	return ledger{h, rest[0], feed.Requests{Tickets: number(rest[1]), Rebuilds: number(rest[2])}}, nil
}

func (r *shared) watch(ctx context.Context, since string, tags []tag, ttl time.Duration) ([]string, bool, error) {
	versions, err := texts(r.watcher.Run(ctx, r.client, r.withTags(tags, r.ledgerKey, r.log), since, ttl.Milliseconds(), newToken()).Slice())
	if errors.Is(err, redis.Nil) {
		return nil, false, nil
	}
	return versions, err == nil, err
}

func (r *shared) put(ctx context.Context, name, entry string, ttl time.Duration) error {
	return redisconn.Read(r.client.Set(ctx, r.entryKey(name), entry, ttl).Err())
}

func (r *shared) claim(ctx context.Context, name, token string, ttl time.Duration) (bool, error) {
	claimed, err := r.client.SetNX(ctx, r.claimKey(name), token, max(ttl, time.Millisecond)).Result()
	return claimed, redisconn.Read(err)
}

func (r *shared) release(ctx context.Context, name, token string) error {
	return redisconn.Read(r.releaser.Run(ctx, r.client, []string{r.claimKey(name)}, token).Err())
}

func (r *shared) raise(ctx context.Context, rebuild bool) (feed.Requests, error) {
	counts, err := r.raiser.Run(ctx, r.client, []string{r.ledgerKey}, rebuild).Int64Slice()
	if err != nil {
		return feed.Requests{}, redisconn.Write(err)
	}
	return feed.Requests{Tickets: counts[0], Rebuilds: counts[1]}, nil
}

func (r *shared) recall(ctx context.Context, docs []string) ([]string, error) {
	pipe, gets := r.client.Pipeline(), make([]*redis.SliceCmd, len(docs))
	for i, doc := range docs {
		gets[i] = pipe.HMGet(ctx, r.shardKey(shardOf(doc)), doc, "")
	}
	if err := redisconn.Exec(ctx, pipe); err != nil {
		return nil, redisconn.Read(err)
	}
	records := make([]string, len(docs))
	for i, get := range gets {
		record, whole := get.Val()[0], get.Val()[1]
		if records[i], _ = record.(string); record == nil && whole == nil {
			records[i] = forgotten
		}
	}
	return records, nil
}

func (r *shared) records(ctx context.Context) (map[string]string, func(string) bool, error) {
	all, whole := map[string]string{}, make([]bool, shards)
	for n := range shards {
		shard, err := r.client.HGetAll(ctx, r.shardKey(n)).Result()
		if err != nil {
			return nil, nil, redisconn.Read(err)
		}
		_, whole[n] = shard[""]
		maps.Copy(all, shard)
	}
	delete(all, "")
	return all, func(doc string) bool { return whole[shardOf(doc)] }, nil
}

func (r *shared) commit(ctx context.Context, u update) error {
	keys := r.withTags(u.tags, r.ledgerKey, r.log)
	args := []any{u.follows, u.progress, u.fresh, u.epoch, u.forget, u.mark, u.unlogged, logLength, len(u.tags)}
	if u.forget {
		for n := range shards {
			keys = append(keys, r.shardKey(n))
		}
	}
	for doc, record := range u.records {
		keys = append(keys, r.shardKey(shardOf(doc)))
		args = append(args, len(keys), doc, record)
	}
	applied, err := r.committer.Run(ctx, r.client, keys, args...).Bool()
	if err == nil && !applied {
		return feed.ErrFenced
	}
	return redisconn.Write(err)
}

func (r *shared) close() error { return r.client.Close() }
