// Package redistest starts private Redis servers on free loopback ports, for tests
// that freeze, kill or starve them or need a Sentinel or a Cluster. Each ends with
// its test.
//
// The program is the one that READSIDE_TEST_REDIS_SERVER names, or the one that
// dev/servers installed, or redis-server on the PATH. Without any the test is
// skipped, or with CI=true fails.
package redistest

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Server is one process.
type Server struct {
	// Addr is its host:port, and URL its redis:// address.
	Addr, URL string
	// Client is connected to this process alone.
	Client *redis.Client

	tb      testing.TB
	bus     string // the port on which nodes of a cluster talk
	process *os.Process
	exited  chan struct{}
}

// Start starts Redis, with further lines of configuration such as "maxmemory 2mb".
func Start(tb testing.TB, config ...string) *Server {
	tb.Helper()
	return start(tb, redisProgram(tb), config)
}

// Valkey starts the program that READSIDE_TEST_VALKEY_SERVER names, or
// valkey-server on the PATH. Without one the test is skipped, also with CI=true.
func Valkey(tb testing.TB, config ...string) *Server {
	tb.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("READSIDE_TEST_VALKEY_SERVER"), "valkey-server"))
	if err != nil {
		tb.Skip("no Valkey: set READSIDE_TEST_VALKEY_SERVER to the path of valkey-server")
	}
	return start(tb, program, config)
}

// Sentinel starts a primary and a sentinel that watches it, and returns the
// address that leads through the sentinel.
func Sentinel(tb testing.TB, config ...string) (url string, primary *Server) {
	tb.Helper()
	primary = Start(tb, config...)
	watch := "sentinel monitor main " + strings.Replace(primary.Addr, ":", " ", 1) + " 1"
	return start(tb, redisProgram(tb), []string{watch}, "--sentinel").URL + "?master_name=main", primary
}

// Cluster starts three primaries, and returns their address once they serve every
// slot, which takes two seconds or more.
func Cluster(tb testing.TB, config ...string) (url string, nodes []*Server) {
	tb.Helper()
	const slots, size = 16384, 3
	ctx := context.Background()
	for i := range size {
		node := Start(tb, append([]string{"cluster-enabled yes"}, config...)...)
		check(tb, node.Client.ClusterAddSlotsRange(ctx, i*slots/size, (i+1)*slots/size-1).Err())
		check(tb, node.Client.Do(ctx, "cluster", "set-config-epoch", i+1).Err())
		host, port, _ := net.SplitHostPort(node.Addr)
		for _, other := range nodes {
			check(tb, other.Client.Do(ctx, "cluster", "meet", host, port, node.bus).Err())
		}
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		if !node.await(func() bool { return strings.Contains(node.Client.ClusterInfo(ctx).Val(), "cluster_state:ok") }) {
			tb.Fatal("the cluster did not form")
		}
	}
	return nodes[0].URL + "?cluster=true", nodes
}

// Kill ends the server at once, frozen or not.
func (s *Server) Kill() {
	_ = s.process.Kill() // it fails only if the process has gone
	<-s.exited
}

func redisProgram(tb testing.TB) string {
	tb.Helper()
	if named := os.Getenv("READSIDE_TEST_REDIS_SERVER"); named != "" {
		return named
	}
	userCache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	for _, dir := range []string{os.Getenv("READSIDE_DEV_CACHE"), "/var/cache/readside", filepath.Join(userCache, "readside")} {
		if found, _ := filepath.Glob(filepath.Join(dir, "redis-*", "bin", "redis-server")); dir != "" && len(found) > 0 {
			return found[len(found)-1]
		}
	}
	program, err := exec.LookPath("redis-server")
	if err != nil {
		stop := tb.Skipf
		if os.Getenv("CI") == "true" {
			stop = tb.Fatalf
		}
		stop(`no redis-server: run "dev/servers start redis", or set READSIDE_TEST_REDIS_SERVER to its path`)
	}
	return program
}

func start(tb testing.TB, program string, config []string, args ...string) *Server {
	tb.Helper()
	var log []byte
	for range 3 { // another process may take a port before the server does
		dir, port := tb.TempDir(), freePort(tb)
		s := &Server{tb: tb, Addr: "127.0.0.1:" + port, URL: "redis://127.0.0.1:" + port, bus: freePort(tb), exited: make(chan struct{})}
		text := fmt.Sprintf("bind 127.0.0.1\nport %s\ncluster-port %s\nsave \"\"\nlogfile log\n%s\n", port, s.bus, strings.Join(config, "\n"))
		check(tb, os.WriteFile(filepath.Join(dir, "conf"), []byte(text), 0o600))
		cmd := exec.Command(program, append([]string{filepath.Join(dir, "conf")}, args...)...)
		cmd.Dir = dir
		check(tb, cmd.Start())
		s.process, s.Client = cmd.Process, redis.NewClient(&redis.Options{Addr: s.Addr})
		go func() {
			_ = cmd.Wait() // it always ends by being killed
			close(s.exited)
		}()
		tb.Cleanup(func() {
			_ = s.Client.Close()
			s.Kill()
		})
		// Its own log, unlike a reply on the port, cannot come from a stranger.
		if s.await(func() bool {
			log, _ = os.ReadFile(filepath.Join(dir, "log"))
			return strings.Contains(string(log), "Ready to accept") || strings.Contains(string(log), "+monitor")
		}) {
			return s
		}
	}
	tb.Fatalf("%s did not start:\n%s", program, log)
	return nil
}

// await reports whether ready came true while the server lived, within a minute.
func (s *Server) await(ready func() bool) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if ready() {
			return true
		}
		select {
		case <-s.exited:
			return false
		case <-time.After(10 * time.Millisecond):
		}
	}
	return false
}

func freePort(tb testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(tb, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
