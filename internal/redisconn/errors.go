package redisconn

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/redis/go-redis/v9"

	"github.com/readside/readside"
)

// Read wraps the error of a command that is safe to repeat with the sentinel that
// fits. It leaves nil, a miss and a cancellation as they are.
func Read(err error) error { return translate(err, readside.ErrUnavailable) }

// Write is [Read] for a command that is not safe to repeat. If it may have been
// sent and no reply came, the error is [readside.ErrUnknownOutcome].
func Write(err error) error { return translate(err, readside.ErrUnknownOutcome) }

func translate(err, noReply error) error {
	_, replied := errors.AsType[redis.Error](err)
	_, moved := redis.IsMovedError(err)
	network, _ := errors.AsType[*net.OpError](err)
	kind := noReply
	switch {
	case err == nil, errors.Is(err, redis.Nil), errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, redis.ErrClosed):
		kind = readside.ErrClosed
	case redis.IsAuthError(err), redis.IsPermissionError(err):
		kind = readside.ErrDenied
	case moved:
		return fmt.Errorf("redis: %w: %w (the address of a Cluster needs ?cluster=true)", readside.ErrUnavailable, err)
	case redis.HasErrorPrefix(err, "WRONGTYPE"), redis.HasErrorPrefix(err, "CROSSSLOT"), redis.HasErrorPrefix(err, "DB index"):
		kind = readside.ErrInvalid
	case replied, errors.Is(err, redis.ErrPoolTimeout), network != nil && network.Op == "dial":
		kind = readside.ErrUnavailable
	}
	return fmt.Errorf("redis: %w: %w", kind, err)
}
