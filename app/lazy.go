package app

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/readside/readside"
)

// A lazy is opened on first use. A failure is not kept, so the next use tries again.
type lazy[T any] struct {
	open   func(context.Context) (T, io.Closer, error)
	value  atomic.Pointer[T]
	turn   chan struct{} // held to open or close
	closer io.Closer
	closed bool
}

func newLazy[T any](open func(context.Context) (T, io.Closer, error)) *lazy[T] {
	return &lazy[T]{open: open, turn: make(chan struct{}, 1)}
}

func (l *lazy[T]) get(ctx context.Context) (none T, _ error) {
	if v := l.value.Load(); v != nil {
		return *v, nil
	}
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if v := l.value.Load(); v != nil {
		return *v, nil
	}
	if l.closed {
		return none, readside.ErrClosed
	}
	v, closer, err := l.open(ctx)
	if err != nil {
		return none, err
	}
	l.closer = closer
	l.value.Store(&v)
	return v, nil
}

func (l *lazy[T]) close() error {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	l.closed = true
	if l.value.Swap(nil) == nil || l.closer == nil {
		return nil
	}
	return l.closer.Close()
}
