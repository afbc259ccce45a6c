package graphsync

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/neo4j/neo4j-go-driver/v6/neo4j"

	"github.com/readside/readside"
	"github.com/readside/readside/feed"
	"github.com/readside/readside/graph"
	"github.com/readside/readside/internal/graphtest"
	"github.com/readside/readside/internal/testenv"
)

// serve returns the host of a listener that handles each connection.
func serve(t *testing.T, handle func(net.Conn)) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			go handle(conn)
		}
	}()
	return listener.Addr().String()
}

func expectFault(t *testing.T, g *Graph, want error) {
	t.Helper()
	_, stateErr := g.State(t.Context())
	_, queryErr := graph.Suggest(t.Context(), g, follows, "ann", nil)
	for _, err := range []error{stateErr, queryErr, g.Commit(t.Context(), feed.Batch{})} {
		if !errors.Is(err, want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %v without the password", err, want)
		}
	}
}

func TestServerFaults(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		handle func(net.Conn)
		want   error
	}{
		"down":   {func(conn net.Conn) { _ = conn.Close() }, readside.ErrUnavailable},
		"silent": {func(net.Conn) {}, readside.ErrUnavailable},
		// The test server has no passwords, so this one accepts HELLO and refuses LOGON, in Bolt 5.4.
		"wrong password": {func(conn net.Conn) {
			const code = "Neo.ClientError.Security.Unauthorized"
			failure := fmt.Sprintf("\xb1\x7f\xa2\x84code\xd0%c%s\x87message\x82no", len(code), code)
			buffer := make([]byte, 4096)
			_, _ = io.ReadFull(conn, buffer[:20])
			_, _ = conn.Write([]byte{0, 0, 4, 5})
			for heard := ""; !strings.Contains(heard, "hunter2@"); {
				n, err := conn.Read(buffer)
				if heard += string(buffer[:n]); err != nil {
					return
				}
			}
			_, _ = fmt.Fprintf(conn, "\x00\x03\xb1\x70\xa0\x00\x00\x00%c%s\x00\x00", len(failure), failure)
		}, readside.ErrDenied},
	} {
		t.Run(name, func(t *testing.T) {
			opts := &Options{Timeout: time.Minute}
			if name == "silent" {
				opts.Timeout = 100 * time.Millisecond
			}
			g, err := Open(t.Context(), "bolt://neo4j:hunter2%40@"+serve(t, c.handle), newStore(t), nil, []graph.Edge{follows}, opts)
			must(t, err)
			expectFault(t, g, c.want)
			must(t, g.Close())
			expectFault(t, g, readside.ErrClosed)
		})
	}
}

// A valve drops what is written to it while it is shut.
type valve struct {
	io.Writer
	shut *atomic.Bool
}

func (v valve) Write(p []byte) (int, error) {
	if v.shut.Load() {
		return len(p), nil
	}
	return v.Writer.Write(p)
}

func TestServerFreezes(t *testing.T) {
	t.Parallel()
	address, err := url.Parse(testenv.Neo4j(t))
	must(t, err)
	var frozen atomic.Bool
	host := address.Host
	address.Host = serve(t, func(client net.Conn) {
		server, err := new(net.Dialer).DialContext(t.Context(), "tcp", host)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(valve{server, &frozen}, client)
	})
	g, err := Open(t.Context(), address.String(), newStore(t), nil, []graph.Edge{follows}, &Options{Namespace: "test_frozen", Timeout: time.Minute})
	must(t, err)
	defer g.Close()
	_, err = g.State(t.Context())
	must(t, err)

	// The same connections, with less patience.
	hasty, err := New(g.server.driver, newStore(t), nil, []graph.Edge{follows}, &Options{Namespace: "test_frozen", Timeout: 100 * time.Millisecond})
	must(t, err)
	frozen.Store(true)
	expectFault(t, hasty, readside.ErrUnavailable)
	must(t, hasty.Close())
	frozen.Store(false)
	_, err = g.State(t.Context())
	must(t, err)
}

func TestBadSettings(t *testing.T) {
	db := newStore(t)
	refuse := func(address string, opts *Options, nodes []graph.Node, edges ...graph.Edge) {
		t.Helper()
		if _, err := Open(t.Context(), address, db, nodes, edges, opts); !errors.Is(err, readside.ErrInvalid) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s %+v %+v: got %v", address, opts, nodes, err)
		}
	}
	host := serve(t, func(net.Conn) { t.Error("Open connected") })
	for _, address := range []string{"", "http://u:hunter2@" + host, "bolt://u:hunter2%@" + host, "bolt://u:1/hunter2@" + host, "u:hunter2@" + host} {
		refuse(address, nil, nil)
	}
	address := "bolt://" + host
	refuse(address, &Options{Namespace: "a/b"}, nil)
	for _, label := range []string{"", "a`b", `a\u0060`, "a:b", "_rs_other", "a\n"} {
		refuse(address, nil, []graph.Node{{Label: label}})
		refuse(address, nil, nil, graph.Edge{Name: label, From: follows.From, To: follows.To})
	}
	refuse(address, nil, []graph.Node{{Label: "A", Type: "a", Properties: []string{"_rs_owner"}}})
	refuse(address, nil, []graph.Node{{Label: "User", Type: "other"}}, follows)
	refuse(address, nil, nil, follows, follows)
}

func TestTooManyLinksInOneDocument(t *testing.T) {
	t.Parallel()
	m, err := newModel(newStore(t), nil, []graph.Edge{{Name: "WITH", From: user.At("cast"), To: user.At("cast")}})
	must(t, err)
	cast := make([]string, 1001)
	for i := range cast {
		cast[i] = fmt.Sprintf(`"%d"`, i)
	}
	_, err = m.project(readside.Doc{ID: "film", JSON: []byte(`{"cast":[` + strings.Join(cast, ",") + `]}`)})
	if !errors.Is(err, readside.ErrInvalid) || !strings.Contains(err.Error(), "more than 1000000") {
		t.Errorf("got %v", err)
	}
}

func TestNewerFormat(t *testing.T) {
	t.Parallel()
	r := newRig(t, follows)
	r.sync()
	r.cypher("MATCH (s:_ReadsideState {_rs_id: $prefix + 'checkpoint'}) SET s.format = 2")
	expectFault(t, r.g, readside.ErrInvalid)
}

func TestMemoryErrorsHalveTheWork(t *testing.T) {
	var done []string
	err := halving([]int{1, 2, 3, 4, 5}, true, func(items []int, last bool) error {
		if len(items) > 2 {
			return translate(&neo4j.Neo4jError{Code: "Neo.TransientError.General.MemoryPoolOutOfMemoryError"})
		}
		done = append(done, fmt.Sprint(items, last))
		return nil
	})
	if got := strings.Join(done, ", "); err != nil || got != "[1 2] false, [3] false, [4 5] true" {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestUsersConstraintMakesDeadLetters(t *testing.T) {
	t.Parallel()
	r := newRig(t, follows)
	name := quote("names of " + r.g.namespace)
	must(t, r.g.changeSchema(t.Context(), "CREATE CONSTRAINT "+name+" FOR (n:"+r.g.Label()+") REQUIRE n.name IS UNIQUE"))
	defer func() { must(t, r.g.changeSchema(t.Context(), "DROP CONSTRAINT "+name)) }()
	r.sync(`a "type":"user","name":"same"`, `b "type":"user","name":"same"`, `c "type":"user","name":"`+strings.Repeat("n", 9000)+`"`)
	r.expect(`[User] {"key":"a","name":"same"}`)
	if state, err := r.g.State(t.Context()); err != nil || state.DeadLetters != 2 {
		t.Errorf("got %+v and %v", state, err)
	}
}

func only[T any](r rig, cypher string, p params) (value T, err error) {
	for value, err = range Query[T](r.Context(), r.g, strings.ReplaceAll(cypher, ":NS", ":"+r.g.Label()), p) {
		break
	}
	return value, err
}

func TestQuery(t *testing.T) {
	t.Parallel()
	r := newRig(t, follows)
	if _, err := only[int](r, "RETURN 1", nil); !errors.Is(err, feed.ErrNotBuilt) {
		t.Errorf("before the first load: %v", err)
	}
	r.sync(`ann "type":"user","name":"Ann","follows":["bob"]`)
	check := func(want string) func(any, error) {
		return func(got any, err error) {
			t.Helper()
			if err != nil || fmt.Sprint(got) != want {
				t.Errorf("got %v and %v, want %s", got, err, want)
			}
		}
	}
	type person struct{ Key, Name string }
	const ann = "MATCH p = (u:User:NS {key: $key})-[:FOLLOWS]->(v) RETURN "
	p := params{"key": "ann"}
	check("{ann Ann}")(only[person](r, ann+"u", p))
	check("{ Ann}")(only[person](r, ann+"u.name AS name", p))
	check("{bob Ann}")(only[person](r, ann+"u.name AS name, v.key AS key", p))
	check("[map[key:ann name:Ann] map[weight:1] map[key:bob]]")(only[any](r, ann+"p", p))
	check("9007199254740994")(only[any](r, "RETURN $n[0].n + 1", params{"n": []map[string]json.Number{{"n": "9007199254740993"}}}))
	check("86400")(only[int](r, "RETURN $t.epochSeconds", params{"t": time.Unix(86400, 0)}))
	check("2020-02-03")(only[string](r, "RETURN date('2020-02-03')", nil))
	check("1")(only[int](r, "UNWIND range(1, 5000) AS i RETURN i", nil))
	for cypher, want := range map[string]error{"MATCH (n:NS) DETACH DELETE n": readside.ErrReadOnly, "RETRUN 1": readside.ErrInvalid, "RETURN $absent": readside.ErrInvalid} {
		if _, err := only[any](r, cypher, nil); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", cypher, err, want)
		}
	}

	// Both the plain pattern and our own lookups have an index.
	rows := r.cypher("SHOW INDEXES YIELD labelsOrTypes, properties, owningConstraint RETURN labelsOrTypes[0], properties[0], owningConstraint IS NOT NULL")
	for _, want := range []string{"[User key false]", "[_rs_" + r.g.namespace + " _rs_node true]"} {
		if !strings.Contains(fmt.Sprint(rows), want) {
			t.Errorf("no index %s in %v", want, rows)
		}
	}
}

func TestIndexLeftByAKilledFollowerGivesWay(t *testing.T) {
	db := newStore(t)
	g := open(t, db, graphtest.Friends)
	name := ownPrefix + g.namespace
	run := g.server.writer(t.Context())
	_, err := run("CREATE INDEX "+quote(name)+" FOR (n:"+g.Label()+") ON (n."+nodeProperty+")", nil)
	must(t, err)
	must(t, feed.New(db, g, &feed.Options{Patience: 20 * time.Second}).CatchUp(t.Context()))
	rows, err := run("SHOW CONSTRAINTS YIELD name WHERE name = $name RETURN name", params{"name": name})
	if err != nil || len(rows) != 1 {
		t.Errorf("got the constraints %v and error %v, want one", rows, err)
	}
}
