package readside

import (
	"context"
	"sync"
)

// idLocks makes updates of one document take turns, first come first served.
// Without it, n concurrent updates cost up to n*n round trips and some starve.
type idLocks struct {
	mu   sync.Mutex
	held map[string]*idLock
}

type idLock struct {
	turn  chan struct{} // full while someone has the turn
	users int           // those who have it or wait for it
}

func (l *idLocks) lock(ctx context.Context, id string) (unlock func(), err error) {
	l.mu.Lock()
	entry := l.held[id]
	if entry == nil {
		if l.held == nil {
			l.held = map[string]*idLock{}
		}
		entry = &idLock{turn: make(chan struct{}, 1)}
		l.held[id] = entry
	}
	entry.users++
	l.mu.Unlock()

	leave := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if entry.users--; entry.users == 0 {
			delete(l.held, id)
		}
	}
	select {
	case entry.turn <- struct{}{}:
		return func() { <-entry.turn; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}
