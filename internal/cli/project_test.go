package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// A project is a folder with a model, in which to run the command as a process.
type project struct {
	t   *testing.T
	dir string
	env []string
}

func newProject(t *testing.T, model, store string) project {
	t.Helper()
	dir := t.TempDir()
	p := project{t, dir, []string{"GORACE=" + noExitDelay, "TMPDIR=" + dir}}
	p.write("readside.yaml", model)
	return p.with("store", store)
}

func (p project) write(name, text string) {
	p.t.Helper()
	check(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
}

// with returns p with another value for a setting.
func (p project) with(setting, value string) project {
	p.env = append(slices.Clone(p.env), "READSIDE_"+strings.ToUpper(setting)+"="+value)
	return p
}

func (p project) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.t.Context(), "readside", args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	return cmd
}

// expect runs a command line with --json. It must exit with status, and its stdout
// and then stderr must match pattern, in which a dot also matches a line's end.
func (p project) expect(status int, line, pattern string) {
	p.t.Helper()
	var stderr strings.Builder
	cmd := p.command(append(strings.Fields(line), "--json")...)
	cmd.Stderr = &stderr
	stdout, _ := cmd.Output() // the status tells
	got := string(stdout) + stderr.String()
	if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile("(?s)"+pattern).MatchString(got) {
		p.t.Fatalf("readside %s: %v, want %d and %s\n%s", line, cmd.ProcessState, status, pattern, got)
	}
}

// eventually reports whether another process makes done true within a minute.
func eventually(done func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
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
