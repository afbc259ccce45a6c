package cli_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/readside/readside/internal/redistest"
)

// TestTable gives its scripts a Redis at $REDIS, and one that has died at $DEAD_REDIS.
func TestTable(t *testing.T) {
	live, dead := redistest.Start(t), redistest.Start(t)
	dead.Kill()
	params := scripts("testdata/table")
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("GORACE", noExitDelay)
		env.Setenv("REDIS", live.URL)
		env.Setenv("DEAD_REDIS", "redis://user:secret@"+dead.Addr)
		return nil
	}
	testscript.Run(t, params)
}
