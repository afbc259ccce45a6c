package feed

import (
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/readside/readside"
)

// Stats is what one [Follower] value has done since it was made.
type Stats struct {
	// Read is the work of reading the store, and Write that of the sink.
	Read, Write StageStats
	// Lag is how long the follower has known itself to be behind, or 0.
	Lag time.Duration
	// Standby says that another follower has the projection.
	Standby bool
}

// StageStats counts the work of one stage.
type StageStats struct {
	Items, Batches int64
	Time           time.Duration
	// Errors counts faults by kind: "unavailable", "unknown outcome", "denied",
	// "history lost", "refused" or "other".
	Errors map[string]int64
	// LastError is the latest fault, if nothing has succeeded since.
	LastError error
}

// Stats returns the counts so far.
func (f *Follower) Stats() Stats {
	s := &f.stats
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{Read: s.read.snapshot(), Write: s.write.snapshot(), Standby: s.standby}
	if !s.behindSince.IsZero() && !s.standby {
		stats.Lag = time.Since(s.behindSince)
	}
	return stats
}

type stats struct {
	read, write stage
	wait        stage // faults of those who wait, which are no work of the follower's

	mu          sync.Mutex
	behindSince time.Time
	standby     bool
}

func (s *stats) caughtUp(is bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if is {
		s.behindSince = time.Time{}
	} else if s.behindSince.IsZero() {
		s.behindSince = time.Now()
	}
}

func (s *stats) standBy(is bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.standby = is
}

type stage struct {
	mu sync.Mutex
	StageStats
}

func (s *stage) done(items int, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.LastError = nil; items > 0 {
		s.Items += int64(items)
		s.Batches++
		s.Time += took
	}
}

func (s *stage) fault(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Errors == nil {
		s.Errors = map[string]int64{}
	}
	s.Errors[kindOf(err)]++
	s.LastError = err
}

func (s *stage) snapshot() StageStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.StageStats
	stats.Errors = maps.Clone(stats.Errors)
	return stats
}

func kindOf(err error) string {
	switch {
	case errors.As(err, new(Refusals)):
		return "refused"
	case errors.Is(err, readside.ErrUnknownOutcome):
		return "unknown outcome"
	case errors.Is(err, readside.ErrUnavailable):
		return "unavailable"
	case errors.Is(err, readside.ErrDenied):
		return "denied"
	case errors.Is(err, readside.ErrHistoryLost):
		return "history lost"
	default:
		return "other"
	}
}
