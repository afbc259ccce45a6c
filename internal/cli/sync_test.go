//go:build unix

package cli_test

import (
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/readside/readside/internal/testenv"
)

const (
	people = `{"_id":"a","type":"user","name":"Ann","follows":["b","c"],"likes":"b"}
{"_id":"b","type":"user","name":"Bob","follows":["c"]}
{"_id":"c","type":"user","name":"Cy","handle":"cy"}
`
	oneMore = `{"_id":"d","type":"user","name":"Di","follows":["a","b"]}`

	triangles     = "graph triangles FOLLOWS"
	oneTriangle   = `^{"nodes":3,"edges":3,"triangles":1[^\n]*\n`
	twoTriangles  = `^{"nodes":4,"edges":5,"triangles":2[^\n]*\n`
	mirrorIsClean = `{"projection":"mirror","missing":0,"extra":0,"different":0}\n`
)

// peopleSite returns a site whose store has people, and whose projections are not built.
func peopleSite(t *testing.T, store string) *site {
	t.Helper()
	t.Parallel()
	s := newSite(t, store)
	s.write("people.jsonl", people)
	s.write("more.jsonl", oneMore)
	s.run("import", "people.jsonl")
	return s
}

func TestQueriesSayHowTheirProjectionStands(t *testing.T) {
	s := peopleSite(t, testenv.CouchDatabase(t))
	s.expect(1, triangles, "^readside: neo4j: projection not built\nRun `readside sync`")
	s.expect(0, triangles+" --wait", oneTriangle+"$")
	s.run("import", "more.jsonl")
	s.expect(0, triangles, oneTriangle+"readside: neo4j is behind by 1 change; pass --wait")
	s.expect(0, "status neo4j", `^{"projection":"neo4j","behind":1,"dead_letters":0}\n$`)

	// A sync of Neo4j alone leaves the mirror free.
	d := s.startSync("neo4j")
	s.expect(0, triangles+" --wait", twoTriangles+"$")
	d.stop(syscall.SIGINT)

	s.proxies["store"].SetDown(true)
	s.expect(1, "query by_name Di", "mirror: projection not built.*unavailable")
	s.proxies["store"].SetDown(false)
	s.expect(0, "query by_name Di", `^{"key":"Di","id":"d"}\n$`)
	s.proxies["store"].SetDown(true)
	s.expect(0, "query by_name Di", `^{"key":"Di","id":"d"}\nreadside: the store cannot be read, so mirror may be behind`)
	s.expect(1, "query by_name Di --wait", "^readside: .*unavailable")
	s.expect(1, "status mirror", `^{"projection":"mirror","behind":null,"dead_letters":0,"state":"unknown"}\n.*unavailable`)

	// Sync starts without the store, and goes on when that returns.
	d = s.startSync()
	s.proxies["store"].SetDown(false)
	s.run("delete", "d")
	s.expect(0, triangles+" --wait", oneTriangle+"$")
	d.stop(syscall.SIGTERM)
}

func TestDeadNeo4jHoldsUpNothingElse(t *testing.T) {
	s := peopleSite(t, t.TempDir())
	s.proxies["neo4j"].SetDown(true)
	s.expect(1, "sync --once --patience 200ms", "readside: neo4j: .*gave up")
	s.expect(1, "status", `^{"projection":"mirror","behind":0,"dead_letters":0}\n{"projection":"neo4j",[^\n]*"unreachable"}\n{"projection":"opensearch","behind":0,[^\n]*\nreadside: neo4j: `)
	s.expect(1, "verify", "^"+mirrorIsClean+searchIsClean+"readside: neo4j: ")
	s.expect(1, triangles, "^readside: neo4j: ")

	d := s.startSync()
	s.expect(0, "import more.jsonl", `^{"written":1,[^\n]*\n$`)
	s.expect(0, "get d", `^{"_id":"d"[^\n]*\n$`)
	s.expect(0, "query by_name Di --wait", `^{"key":"Di","id":"d"}\n$`)
	d.await("trying again")
	s.proxies["neo4j"].SetDown(false)
	s.expect(0, triangles+" --wait", twoTriangles+"$")
	d.stop(syscall.SIGTERM)
}

func TestChangedDeclarationRebuildsWhileQueriesAnswer(t *testing.T) {
	s := peopleSite(t, t.TempDir())
	s.run("sync", "--once")
	s.write("readside.yaml", siteModel+"    LIKES: {type: user, from: {node: User, field: _id}, to: {node: User, field: likes}}\n")
	s.expect(0, triangles, oneTriangle+"readside: neo4j is behind: it has a rebuild to finish")

	d := s.startSync()
	for rebuilt := false; !rebuilt; {
		s.expect(0, triangles, oneTriangle)
		rebuilt = !strings.Contains(s.run("status"), "rebuilding")
	}
	d.await("the declaration is new")
	s.expect(0, "graph triangles LIKES", `^{"nodes":2,"edges":1,[^\n]*\n$`)
	d.stop(syscall.SIGTERM)
	s.equalsFreshBuild()
}

func TestSecondSyncTakesOver(t *testing.T) {
	t.Parallel()
	// With a lease of an hour, only one that was released can be taken.
	for signal, lease := range map[syscall.Signal]string{syscall.SIGTERM: "1h", syscall.SIGKILL: "1s"} {
		t.Run(signal.String(), func(t *testing.T) {
			s := peopleSite(t, t.TempDir())
			p := s.with("lease", lease)
			first := p.startSync()
			equal(t, eventually(func() bool { return !strings.Contains(p.run("status"), "not built") }), true)
			second := p.startSync()
			second.await(`has the lease" projection=mirror`)
			second.await(`has the lease" projection=neo4j`)

			// An import that began through the first one's socket outlives it.
			load := p.command("import", "-")
			stdin, err := load.StdinPipe()
			check(t, err)
			check(t, load.Start())
			_, err = io.WriteString(stdin, oneMore+"\n")
			check(t, err)
			first.stop(signal)
			check(t, stdin.Close())
			if err := load.Wait(); signal == syscall.SIGTERM { // or else its outcome may be unknown
				check(t, err)
			}
			p.run("import", "more.jsonl")

			a := s.open()
			check(t, a.Wait(t.Context())) // which leaves the work to the second
			check(t, a.Close())
			p.expect(0, triangles, twoTriangles+"$")
			p.run("verify")
			second.stop(syscall.SIGTERM)
		})
	}
}
