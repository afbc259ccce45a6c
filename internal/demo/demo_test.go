package demo_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/readside/readside/internal/demo"
)

var update = flag.Bool("update", false, "rewrite testdata/output.txt")

// leavesNothing gives the test a temporary folder that must end up empty.
func leavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Cleanup(func() {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v, %v", left, err)
		}
	})
}

func TestOutput(t *testing.T) {
	leavesNothing(t)
	steps, err := demo.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	if err := demo.Print(&got, steps); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile("testdata/output.txt", []byte(got.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile("testdata/output.txt"); err != nil || got.String() != string(want) {
		t.Errorf("the output is not testdata/output.txt (%v):\n%s", err, &got)
	}
}

func TestCancel(t *testing.T) {
	leavesNothing(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := demo.Run(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}
