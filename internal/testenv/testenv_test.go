package testenv_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/readside/readside/internal/testenv"
)

// recorder notes a skip or a failure instead of passing it on to the test.
type recorder struct {
	testing.TB
	outcome string
}

func (r *recorder) Skipf(format string, args ...any)  { r.stop("skip: "+format, args...) }
func (r *recorder) Fatalf(format string, args ...any) { r.stop("fail: "+format, args...) }

func (r *recorder) stop(format string, args ...any) {
	r.outcome = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

// outcome returns what lookup returned, or how it ended the test.
func outcome(t *testing.T, lookup func(testing.TB) string) string {
	r := &recorder{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.outcome = lookup(r)
	}()
	<-done
	return r.outcome
}

func TestAddress(t *testing.T) {
	for variable, lookup := range map[string]func(testing.TB) string{
		"READSIDE_TEST_COUCHDB":    testenv.CouchDB,
		"READSIDE_TEST_MONGODB":    testenv.MongoDB,
		"READSIDE_TEST_REDIS":      testenv.Redis,
		"READSIDE_TEST_OPENSEARCH": testenv.OpenSearch,
		"READSIDE_TEST_NEO4J":      testenv.Neo4j,
	} {
		t.Setenv(variable, "mine")
		if got := outcome(t, lookup); got != "mine" {
			t.Errorf("%s=mine: got %q", variable, got)
		}
		t.Setenv(variable, "")
		for ci, want := range map[string]string{"": "skip: ", "true": "fail: "} {
			t.Setenv("CI", ci)
			if got := outcome(t, lookup); !strings.HasPrefix(got, want) || !strings.Contains(got, variable) {
				t.Errorf("CI=%s: got %q, want %q and a mention of %s", ci, got, want, variable)
			}
		}
	}
}

func TestData(t *testing.T) {
	root := t.TempDir()
	file := filepath.Join(root, "here.json")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CI", "true")
	for _, c := range []struct{ root, name, want string }{
		{root, "here.json", file},
		{root, "absent.json", "fail: "},
		{"", "here.json", "skip: "},
	} {
		t.Setenv("READSIDE_DATA", c.root)
		got := outcome(t, func(tb testing.TB) string { return testenv.Data(tb, c.name) })
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s in %q: got %q, want %q", c.name, c.root, got, c.want)
		}
	}
}

func TestCouchDatabaseIsNewAndThenDeleted(t *testing.T) {
	testenv.CouchDB(t) // Without a server, skip the whole test.
	var url string
	t.Run("create", func(t *testing.T) {
		url = testenv.CouchDatabase(t)
		wantStatus(t, http.MethodPut, url, http.StatusCreated)
	})
	wantStatus(t, http.MethodGet, url, http.StatusNotFound)
}

func wantStatus(t *testing.T, method, url string, want int) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, http.NoBody)
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != want {
		t.Errorf("%s: status %d, want %d", method, resp.StatusCode, want)
	}
}
