package testenv

import (
	"os"
	"testing"
)

// IsLarge reports whether READSIDE_TEST_LARGE asks for the checks at full size,
// which take many minutes under the race detector.
func IsLarge() bool { return os.Getenv("READSIDE_TEST_LARGE") != "" }

// Large skips the test unless [IsLarge].
func Large(tb testing.TB) {
	tb.Helper()
	if !IsLarge() {
		tb.Skip("it is large: run make test-large")
	}
}
