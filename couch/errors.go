package couch

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/readside/readside"
)

// errSilent is the cause of a request that was given up after Options.Timeout.
var errSilent = errors.New("the server did not answer in time")

// A fault is how CouchDB reports an error: as a whole reply, as one item of a
// bulk reply, or at the end of a reply that began well.
type fault struct {
	Name   any `json:"error"` // text, unless a validation function threw something else
	Reason any `json:"reason"`
}

// err returns the error that f reports, if any, as if it had come with status.
func (f fault) err(status int) error {
	if f.Name == nil {
		return nil
	}
	return &serverError{status: status, name: fmt.Sprint(f.Name), reason: fmt.Sprint(cmp.Or(f.Reason, any("")))}
}

// failure lets a reply that embeds a fault report it.
func (f fault) failure() error { return f.err(http.StatusInternalServerError) }

// A serverError is a refusal or a failure in the server's own words.
type serverError struct {
	status       int
	name, reason string
}

func (e *serverError) Error() string {
	if e.reason == "" {
		return fmt.Sprintf("CouchDB: %.200s", e.name)
	}
	return fmt.Sprintf("CouchDB: %.200s: %.500s", e.name, e.reason)
}

// HTTPStatus makes kivik.HTTPStatus work on this package's errors.
func (e *serverError) HTTPStatus() int { return e.status }

// causeOf returns what the server said, which is nothing if err is not its doing.
func causeOf(err error) serverError {
	if cause, ok := errors.AsType[*serverError](err); ok {
		return *cause
	}
	return serverError{}
}

func statusOf(err error) int { return causeOf(err).status }

// translate wraps the error of a request that had no effect with its sentinel.
// A 404 is not ErrNotFound: what is missing is the database, not a document.
func translate(err error) error {
	sentinel := readside.ErrUnavailable
	switch statusOf(err) {
	case http.StatusUnauthorized, http.StatusForbidden:
		sentinel = readside.ErrDenied
	case http.StatusConflict:
		sentinel = readside.ErrConflict
	case http.StatusBadRequest, http.StatusPreconditionFailed, http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong:
		sentinel = readside.ErrInvalid
	}
	// A fault in a hand-written view comes as a 500, but will not pass.
	if name := causeOf(err).name; name == "invalid_value" || name == "compilation_error" {
		sentinel = readside.ErrInvalid
	}
	if causeOf(err).name == "os_process_error" {
		err = fmt.Errorf("its JavaScript ran out of memory or time, as it does on a document with very long arrays: %w", err)
	}
	return fmt.Errorf("%w: %w", sentinel, err)
}

func unknownOutcome(err error) error { return fmt.Errorf("%w: %w", readside.ErrUnknownOutcome, err) }

// mayPass reports whether a read is worth repeating at once. Silence has had its
// time already, and repeating a 401 can lock the user out.
func mayPass(err error) bool {
	status := statusOf(err)
	return errors.Is(err, readside.ErrUnavailable) && !errors.Is(err, errSilent) &&
		(status == 0 || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError)
}
