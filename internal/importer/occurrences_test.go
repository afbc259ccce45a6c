package importer

import (
	"math/rand/v2"
	"os"
	"testing"
)

func TestOccurrencesSurviveSpilling(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	seen := occurrences{limit: 50}
	want := map[digest]uint64{}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		d := digest{byte(random.IntN(256)), byte(random.IntN(3))}
		want[d]++
		if got, err := seen.count(d); err != nil || got != want[d] || len(seen.recent) > seen.limit {
			t.Fatalf("got %d, %v with %d in memory, want %d", got, err, len(seen.recent), want[d])
		}
	}
	seen.Close()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
