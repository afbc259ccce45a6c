// Package testenv tells tests where the real servers and the data sets are.
//
// Each server's address comes from an environment variable, which
// "make test" and "dev/servers env" set. A test whose server is missing is
// skipped, unless CI=true: there a silent skip would hide a broken set-up, so
// the test fails.
package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// CouchDB returns READSIDE_TEST_COUCHDB, a server URL with an admin's
// credentials and no trailing slash: http://user:password@host:port.
func CouchDB(tb testing.TB) string {
	tb.Helper()
	return strings.TrimRight(address(tb, "CouchDB", "http://user:password@127.0.0.1:5984"), "/")
}

// MongoDB returns READSIDE_TEST_MONGODB, the mongodb:// URI of a replica set.
func MongoDB(tb testing.TB) string {
	tb.Helper()
	return address(tb, "MongoDB", "mongodb://127.0.0.1:27017/?replicaSet=rs0")
}

// Redis returns READSIDE_TEST_REDIS, a redis:// URL.
func Redis(tb testing.TB) string {
	tb.Helper()
	return address(tb, "Redis", "redis://127.0.0.1:6379")
}

// OpenSearch returns READSIDE_TEST_OPENSEARCH, an http:// URL.
func OpenSearch(tb testing.TB) string {
	tb.Helper()
	return address(tb, "OpenSearch", "http://127.0.0.1:9200")
}

// Neo4j returns READSIDE_TEST_NEO4J, a bolt:// URL.
func Neo4j(tb testing.TB) string {
	tb.Helper()
	return address(tb, "Neo4j", "bolt://127.0.0.1:7687")
}

func address(tb testing.TB, server, example string) string {
	tb.Helper()
	variable := "READSIDE_TEST_" + strings.ToUpper(server)
	addr := os.Getenv(variable)
	if addr == "" {
		stop := tb.Skipf
		if os.Getenv("CI") == "true" {
			stop = tb.Fatalf
		}
		stop(`no %s server: run "make test", or point at your own with %s=%s`, server, variable, example)
	}
	return addr
}

// CouchDatabase returns the URL of a uniquely named database on the [CouchDB]
// server. The database does not exist yet. If the test creates it, it is
// deleted when the test ends.
func CouchDatabase(tb testing.TB) string {
	tb.Helper()
	name := "readside_test_" + strings.ToLower(rand.Text())
	url := CouchDB(tb) + "/" + name
	tb.Cleanup(func() {
		if err := deleteDatabase(url); err != nil {
			tb.Errorf("delete database %s: %v", name, err)
		}
	})
	return url
}

func deleteDatabase(url string) error {
	// The test's own context is already canceled when cleanups run.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodDelete, url, http.NoBody)
	if err != nil {
		return err
	}
	req.Close = true // An idle connection's goroutines would trip leak checks.
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK, http.StatusAccepted, http.StatusNotFound:
		return nil
	default:
		return fmt.Errorf("server answered %s", resp.Status)
	}
}

// Data returns the absolute path of a file under READSIDE_DATA, given its
// slash-separated name, such as "countries/countries.json".
//
// The data sets are not part of the repository, so the test is skipped when
// the variable is unset, even with CI=true. It fails when the variable is set
// and the file is missing.
func Data(tb testing.TB, name string) string {
	tb.Helper()
	root := os.Getenv("READSIDE_DATA")
	if root == "" {
		tb.Skipf("no data sets: set READSIDE_DATA to the absolute path of a folder that holds %s", name)
	}
	path, err := filepath.Abs(filepath.Join(root, filepath.FromSlash(name)))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		tb.Fatalf("READSIDE_DATA is set but %s is not in it: %v", name, err)
	}
	return path
}
