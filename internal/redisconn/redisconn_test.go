package redisconn_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/redisconn"
	"github.com/readside/readside/internal/redistest"
)

func open(t *testing.T, url string) redis.UniversalClient {
	t.Helper()
	client, err := redisconn.Open(url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func TestBadAddressesKeepTheirPasswords(t *testing.T) {
	for _, url := range []string{
		"", "127.0.0.1:1", "http://u:hunter2@127.0.0.1", "redis://u:hunter2%@127.0.0.1", "redis://u:1/hunter2@127.0.0.1",
		"redis://u:1?hunter2@127.0.0.1", "redis://u:hunter2@127.0.0.1/x", "redis://u:hunter2@127.0.0.1?max_retries=3",
		"redis://127.0.0.1?master_name=m&password=a&hunter2", "redis://127.0.0.1?cluster=yes",
	} {
		if _, err := redisconn.Open(url); !errors.Is(err, readside.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

func TestErrors(t *testing.T) {
	ctx, server := t.Context(), redistest.Start(t, "requirepass right")
	err := redisconn.Read(open(t, "redis://:hunter2@"+server.Addr).Ping(ctx).Err())
	if !errors.Is(err, readside.ErrDenied) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a wrong password gave %v", err)
	}

	client := open(t, "redis://:right@"+server.Addr)
	pipe := client.Pipeline()
	pipe.Get(ctx, "missing")
	pipe.Set(ctx, "text", "x", 0)
	pipe.HGet(ctx, "text", "field")
	if err := redisconn.Read(redisconn.Exec(ctx, pipe)); !errors.Is(err, readside.ErrInvalid) {
		t.Errorf("an error behind a miss gave %v", err)
	}

	server.Kill()
	if err := redisconn.Write(open(t, server.URL).Incr(ctx, "n").Err()); !errors.Is(err, readside.ErrUnavailable) {
		t.Errorf("a write that was never sent gave %v", err)
	}
}

// A frozen server takes what is sent and runs it later, so the replies are lost.
func TestLostRepliesAreNotResentAndDeadlinesHold(t *testing.T) {
	for name, start := range map[string]func(*testing.T) (string, []*redistest.Server){
		"standalone": func(t *testing.T) (string, []*redistest.Server) {
			server := redistest.Start(t)
			return server.URL + "?protocol=3", []*redistest.Server{server}
		},
		"sentinel": func(t *testing.T) (string, []*redistest.Server) {
			url, primary := redistest.Sentinel(t)
			return url, []*redistest.Server{primary}
		},
		"cluster": func(t *testing.T) (string, []*redistest.Server) { return redistest.Cluster(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, servers := start(t)
			ctx, patient := t.Context(), open(t, url+"&read_timeout=1h")
			increments := map[string]func(redis.UniversalClient) error{
				"alone": func(c redis.UniversalClient) error { return c.Incr(ctx, "alone").Err() },
				"piped": func(c redis.UniversalClient) error {
					pipe := c.Pipeline()
					pipe.Incr(ctx, "piped")
					return redisconn.Exec(ctx, pipe)
				},
			}
			for key, increment := range increments {
				client := open(t, url+"&read_timeout=1s")
				if err := errors.Join(increment(client), patient.Exists(ctx, key).Err()); err != nil {
					t.Fatal(err)
				}
				counter := &attempts{}
				if cluster, ok := client.(*redis.ClusterClient); ok {
					_ = cluster.ForEachShard(ctx, func(_ context.Context, node *redis.Client) error { node.AddHook(counter); return nil })
				} else {
					client.AddHook(counter)
				}
				for _, s := range servers {
					s.Freeze()
				}
				lost := redisconn.Write(increment(client))
				short, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
				late := redisconn.Read(patient.Get(short, key).Err())
				cancel()
				for _, s := range servers {
					s.Thaw()
				}
				if !errors.Is(lost, readside.ErrUnknownOutcome) || !errors.Is(late, readside.ErrUnavailable) {
					t.Errorf("%s: the write gave %v, and the read %v", key, lost, late)
				}
				if n, err := patient.Get(ctx, key).Int(); n > 2 || err != nil || counter.sent.Load() != 1 || counter.dialed.Load() > 0 && name != "cluster" {
					t.Errorf("%s: counted to %d in %d attempts, with error %v", key, n, counter.sent.Load(), err)
				}
			}
		})
	}
}

// attempts counts increments and new connections, which a resend would need.
type attempts struct{ sent, dialed atomic.Int32 }

func (a *attempts) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		a.dialed.Add(1)
		return next(ctx, network, addr)
	}
}

func (a *attempts) count(cmd redis.Cmder) {
	if cmd.Name() == "incr" {
		a.sent.Add(1)
	}
}

func (a *attempts) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error { a.count(cmd); return next(ctx, cmd) }
}

func (a *attempts) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error { a.count(cmds[0]); return next(ctx, cmds) }
}
