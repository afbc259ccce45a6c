package embedded

import (
	"errors"
	"math"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/pebbledisk"
)

// openTables opens Pebble, and replaces all that the store remembers of its tables.
// Call closeTables even if it fails.
func (s *store) openTables(isNew bool) (err error) {
	s.disk, s.compactor, s.blocks = pebbledisk.New(s.fs), newCompactor(), pebble.NewCache(s.cacheSize)
	defer s.blocks.Unref() // Pebble keeps a reference of its own
	if s.kv, err = pebble.Open(filepath.Join(s.dir, kvFolder), s.kvOptions(isNew)); err != nil {
		return err
	}
	s.written = 0
	s.compactor.start(s.kv)
	if err := s.disk.Err(); err != nil {
		return err
	}
	if s.mirror != nil {
		err = s.mirror.loadProgress(s)
	}
	return errors.Join(err, s.loadHistory(), s.loadCatalog())
}

func (s *store) kvOptions(isNew bool) *pebble.Options {
	o := &pebble.Options{
		ErrorIfNotExists:   !isNew,
		FormatMajorVersion: pebble.FormatWALSyncChunks,
		Cache:              s.blocks,
		Merger:             &counterMerger,
		Logger:             pebbledisk.Quiet{},
		FS:                 s.disk,

		MemTableSize:                uint64(min(max(s.cacheSize/4, 4<<20), 64<<20)), // these take their room from the cache
		MemTableStopWritesThreshold: 4,
		L0StopWritesThreshold:       math.MaxInt32, // left to compactor.admit
		L0CompactionThreshold:       2,
		LBaseMaxBytes:               256 << 20,
	}
	o.Experimental.CompactionScheduler = s.compactor
	o.Experimental.SpanPolicyFunc = documentsApart
	o.EventListener = s.compactor.listener()
	o.EventListener.DataCorruption = func(pebble.DataCorruptionInfo) {} // the read fails, where the default would panic
	o.TargetFileSizes[0] = 16 << 20
	o.Levels[0].IndexBlockSize = 256 << 10            // so that a search reads one block of a file's index, not two
	o.Levels[0].FilterPolicy = bloom.FilterPolicy(10) // lower levels inherit it
	// Compression would halve the folder, and the speed of imports and cold reads.
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	return o
}

// flushAtClose is how much may be left in the log for the next Open to replay.
const flushAtClose = 1 << 20

func (s *store) closeTables() (err error) {
	if s.kv == nil {
		return nil
	}
	if s.written > flushAtClose && s.disk.Err() == nil {
		err = s.kv.Flush()
	}
	s.compactor.close(s.written > 0 && s.disk.Err() == nil)
	s.disk.AbandonMerges()
	err = errors.Join(err, s.kv.Close())
	s.kv = nil
	return err
}

// reopen recovers from a fault of the disk as a new process would, but keeps the
// lock. An attempt replays the log, so the longer that takes, the longer calls
// fail without making another. It needs s.open alone.
func (s *store) reopen() {
	start := time.Now()
	if !errors.Is(s.usable(), readside.ErrUnavailable) || start.Before(s.reopenAt) {
		return
	}
	_ = s.closeTables() // if that matters, opening fails
	if err := s.openTables(false); s.disk.Note(err) != nil {
		_ = s.closeTables()
	}
	s.reopenAt = time.Now().Add(time.Second + 4*time.Since(start))
}
