package embedded

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// A compactor decides when Pebble merges its files, one merge at a time. Merging
// makes reads fast, but it would take a core from an import, and would keep a
// short command from closing. So it waits for a lull, unless files pile up.
type compactor struct {
	db       pebble.DBForCompaction
	busy     atomic.Bool // set by what postpones merging
	finished chan struct{}
	stop     chan struct{}
	running  sync.WaitGroup
}

const (
	lull = 250 * time.Millisecond
	// bulkBytes is the size of a commit that ends a lull.
	bulkBytes = 256 << 10
	// piledUp is how many layers of unmerged files call for a merge at once.
	piledUp = 12
)

func newCompactor() *compactor {
	return &compactor{finished: make(chan struct{}, 1), stop: make(chan struct{})}
}

// start looks once before it returns, so that even a folder that only short
// commands use is merged in the end.
func (c *compactor) start(kv *pebble.DB) {
	merge := func(quiet bool) bool {
		waiting, _ := c.db.GetWaitingCompaction()
		return waiting && (quiet || kv.Metrics().Levels[0].Sublevels >= piledUp) && c.db.Schedule(grant{finished: c.finished})
	}
	merging := merge(false)
	c.running.Go(func() {
		for quiet := false; ; merging = merge(quiet) {
			var lulled <-chan time.Time
			if !merging {
				lulled = time.After(lull)
			}
			select {
			case <-c.stop:
				return
			case <-c.finished:
				quiet = quiet && !c.busy.Load()
			case <-lulled:
				quiet = !c.busy.Swap(false)
			}
		}
	})
}

// Register, Unregister, TrySchedule and UpdateGetAllowedWithoutPermission
// implement [pebble.CompactionScheduler].

func (c *compactor) Register(_ int, db pebble.DBForCompaction)         { c.db = db }
func (c *compactor) TrySchedule() (bool, pebble.CompactionGrantHandle) { return false, nil }
func (c *compactor) UpdateGetAllowedWithoutPermission()                {}

func (c *compactor) Unregister() {
	close(c.stop)
	c.running.Wait()
}

// A grant is the permission for one merge.
type grant struct{ finished chan<- struct{} }

func (g grant) Done()                                           { g.finished <- struct{}{} }
func (grant) Started()                                          {}
func (grant) MeasureCPU(pebble.CompactionGoroutineKind)         {}
func (grant) CumulativeStats(pebble.CompactionGrantHandleStats) {}
