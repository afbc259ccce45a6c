package cli_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/readside/readside/internal/cli"
	"github.com/readside/readside/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"readside": func() { os.Exit(cli.Main()) }})
}

// stores return the address of a store that does not exist yet.
var stores = []struct {
	name    string
	address func(testing.TB) string
}{
	{"embedded", func(tb testing.TB) string { return filepath.Join(tb.TempDir(), "store") }},
	{"couch", testenv.CouchDatabase},
}

// noExitDelay keeps the race detector from adding a second to every command.
const noExitDelay = "atexit_sleep_ms=0"

// TestScripts runs each script in testdata/stores on every store. $READSIDE_STORE
// and $OTHER_STORE are two of the kind that the conditions [embedded] and [couch] tell.
func TestScripts(t *testing.T) {
	for _, store := range stores {
		t.Run(store.name, func(t *testing.T) {
			store.address(t) // skips, if there is no server
			params := scripts("testdata/stores")
			params.Setup = func(env *testscript.Env) error {
				env.Setenv("GORACE", noExitDelay)
				env.Setenv("READSIDE_STORE", store.address(t))
				env.Setenv("OTHER_STORE", store.address(t))
				return nil
			}
			params.Condition = func(name string) (bool, error) { return name == store.name, nil }
			testscript.Run(t, params)
		})
	}
}

// TestUsage runs the scripts that set up their own store, if any.
func TestUsage(t *testing.T) { testscript.Run(t, scripts("testdata/usage")) }

func scripts(dir string) testscript.Params {
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", noExitDelay)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "put": put, "capture": capture, "await": await},
	}
}

// status N COMMAND... runs a command that must exit with status N.
func status(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// await FILE waits until a background command has made a file.
func await(ts *testscript.TestScript, _ bool, args []string) {
	if !eventually(func() bool { _, err := os.Stat(ts.MkAbs(args[0])); return err == nil }) {
		ts.Fatalf("%s never appeared", args[0])
	}
}

// capture NAME BEFORE AFTER sets a variable to the text of stdout between two others.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	_, rest, _ := strings.Cut(ts.ReadFile("stdout"), args[1])
	text, _, found := strings.Cut(rest, args[2])
	if !found {
		ts.Fatalf("stdout has no %s...%s", args[1], args[2])
	}
	ts.Setenv(args[0], text)
}

// put URL FILE writes a document to CouchDB behind the command's back.
func put(ts *testscript.TestScript, _ bool, args []string) {
	req, err := http.NewRequestWithContext(context.Background(), http.MethodPut, args[0], strings.NewReader(ts.ReadFile(args[1])))
	ts.Check(err)
	resp, err := http.DefaultClient.Do(req)
	ts.Check(err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusCreated {
		ts.Fatalf("the server answered %s", resp.Status)
	}
}
