package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A project is a folder with a model, in which to run the command as a process.
type project struct {
	t          *testing.T
	dir, store string
}

func newProject(t *testing.T, model, store string) project {
	t.Helper()
	p := project{t, t.TempDir(), store}
	check(t, os.WriteFile(filepath.Join(p.dir, "readside.yaml"), []byte(model), 0o600))
	return p
}

func (p project) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.t.Context(), "readside", args...)
	cmd.Dir, cmd.Env = p.dir, []string{"READSIDE_STORE=" + p.store, "GORACE=" + noExitDelay, "TMPDIR=" + p.dir}
	return cmd
}

// run returns the JSON output of a command that must succeed.
func (p project) run(args ...string) string {
	p.t.Helper()
	var stderr strings.Builder
	cmd := p.command(append(args, "--json")...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("readside %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(stdout)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("\n got %v\nwant %v", got, want)
	}
}
