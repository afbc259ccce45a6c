// Package mongoerr translates the MongoDB driver's errors into readside's.
package mongoerr

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/readside/readside"
)

// Read wraps the error of a read with the sentinel that fits, if one does. It is
// not for a write that was sent: there [readside.ErrUnavailable] would promise
// that nothing was written.
func Read(err error) error {
	if kind := kindOf(err); kind != nil && !errors.Is(err, kind) {
		return fmt.Errorf("%w: %w", kind, err)
	}
	return err
}

func kindOf(err error) error {
	_, noServer := errors.AsType[topology.ServerSelectionError](err)
	_, noConnection := errors.AsType[topology.ConnectionError](err)
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return nil
	case errors.Is(err, mongo.ErrClientDisconnected):
		return readside.ErrClosed
	case HasCode(err, 13, 18, 334, 8000): // Unauthorized, AuthenticationFailed, MechanismUnavailable, Atlas's refusal
		return readside.ErrDenied
	case HasCode(err, 136, 280, 286): // CappedPositionLost, ChangeStreamFatalError, ChangeStreamHistoryLost
		return readside.ErrHistoryLost
	case HasCode(err, 2, 9, 14, 73): // BadValue, FailedToParse, TypeMismatch, InvalidNamespace
		return readside.ErrInvalid
	case noServer, noConnection, mongo.IsNetworkError(err), mongo.IsTimeout(err),
		HasCode(err, 6, 7, 89, 133, 9001),                             // a router cannot reach a shard
		HasCode(err, 43, 175, 237, 11601),                             // the cursor or the query was killed
		HasCode(err, 91, 134, 189, 10107, 11600, 11602, 13435, 13436): // an election or a shutdown
		return readside.ErrUnavailable
	}
	return nil
}

// HasCode reports whether the server answered with one of codes.
func HasCode(err error, codes ...int) bool {
	if server, ok := errors.AsType[mongo.ServerError](err); ok && slices.ContainsFunc(codes, server.HasErrorCode) {
		return true
	}
	// A failed handshake keeps the driver's inner error type.
	inner, ok := errors.AsType[driver.Error](err)
	return ok && slices.Contains(codes, int(inner.Code))
}

var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// Address translates an error of [mongo.Connect]. The driver quotes the parts of
// an address that it cannot read, which may be a password, so those are left
// out and the cause is not kept.
func Address(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("%w: look up the servers: %s", readside.ErrUnavailable, dns.Err)
	}
	return fmt.Errorf("%w address: %s", readside.ErrInvalid, quoted.ReplaceAllString(err.Error(), `"..."`))
}
