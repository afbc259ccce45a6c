package graphsync

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync/atomic"
	"time"

	"github.com/neo4j/neo4j-go-driver/v6/neo4j"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/reads"
)

const (
	// transactionLimit is when the server ends a transaction of ours, and so how
	// long a frozen follower can hold the lock.
	transactionLimit = 30 * time.Second
	// never is the deadline of all other work. The driver heeds cancellation
	// during a read only if the context has one.
	never = 365 * 24 * time.Hour
)

// errTooLarge means that work must be done in smaller steps.
var errTooLarge = errors.New("too large for one transaction")

type params = map[string]any

// A server runs Cypher. It never uses the driver's managed transactions, whose
// retries are slow and repeat work that cannot succeed: followers retry instead.
type server struct {
	driver     neo4j.Driver
	ownsDriver bool
	database   string
	timeout    time.Duration
	bookmarks  neo4j.BookmarkManager // so that reads on a cluster never go back in time
	closed     atomic.Bool
}

func (s *server) close() error {
	if s.closed.Swap(true) || !s.ownsDriver {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
	defer cancel()
	return s.driver.Close(ctx)
}

// session calls work, and ends it if the server shows no sign of life meanwhile.
func (s *server) session(ctx context.Context, mode neo4j.AccessMode, work func(context.Context, neo4j.Session) error) error {
	reads.Elsewhere(ctx, "Neo4j")
	if s.closed.Load() {
		return fmt.Errorf("neo4j: %w", readside.ErrClosed)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	limited, release := context.WithTimeout(ctx, never)
	defer release()
	watched, abandon := context.WithCancelCause(limited)
	defer abandon(nil)
	defer time.AfterFunc(s.timeout/5, func() { s.watch(watched, abandon) }).Stop()

	session := s.driver.NewSession(watched, neo4j.SessionConfig{AccessMode: mode, DatabaseName: s.database, BookmarkManager: s.bookmarks})
	err := work(watched, session)
	_ = session.Close(watched) // it only rolls back, which a lost connection does too
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case s.closed.Load():
		return fmt.Errorf("neo4j: %w", readside.ErrClosed)
	case watched.Err() != nil:
		return context.Cause(watched)
	default:
		return translate(err)
	}
}

// watch tells a slow query from a frozen server, by asking on another connection.
func (s *server) watch(ctx context.Context, abandon context.CancelCauseFunc) {
	for ctx.Err() == nil {
		// The question outlives the work, since ending it would cost a connection.
		asking, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.timeout*4/5)
		if s.driver.VerifyConnectivity(asking) != nil && asking.Err() != nil {
			abandon(fmt.Errorf("neo4j at %s: %w: no answer for %v", s.driver.Target().Host, readside.ErrUnavailable, s.timeout))
		}
		cancel()
		select {
		case <-ctx.Done():
		case <-time.After(s.timeout / 5):
		}
	}
}

// translate gives the driver's errors their sentinels.
func translate(err error) error {
	_, lost := errors.AsType[*neo4j.ConnectivityError](err)
	_, expired := errors.AsType[*neo4j.TokenExpiredError](err)
	refusal, refused := errors.AsType[*neo4j.Neo4jError](err)
	var kind error
	switch {
	case expired:
		kind = readside.ErrDenied
	case lost, errors.Is(err, context.DeadlineExceeded):
		kind = readside.ErrUnavailable
	case !refused:
		return err
	case strings.Contains(refusal.Code, ".Security."):
		kind = readside.ErrDenied
	case strings.Contains(refusal.Code, "Memory"), strings.Contains(refusal.Code, ".TransactionTimedOut"):
		kind = errTooLarge
	case strings.Contains(refusal.Msg, "too large to index"), // by an index of the user's own
		strings.HasSuffix(refusal.Code, ".ConstraintValidationFailed") && !strings.Contains(refusal.Msg, "still has relationships"),
		strings.HasSuffix(refusal.Code, ".DatabaseNotFound"):
		kind = readside.ErrInvalid
	case refusal.Classification() == "TransientError":
		kind = readside.ErrUnavailable
	default:
		return fmt.Errorf("neo4j: %w", err)
	}
	return fmt.Errorf("%w: Neo4j: %w", kind, err)
}

// A runner returns all the rows of a statement.
type runner func(cypher string, p params) ([]row, error)

// records streams the result of a statement that is a transaction of its own.
func (s *server) records(ctx context.Context, mode neo4j.AccessMode, cypher string, p params) iter.Seq2[*neo4j.Record, error] {
	return func(yield func(*neo4j.Record, error) bool) {
		stopped := false
		err := s.session(ctx, mode, func(ctx context.Context, session neo4j.Session) error {
			result, err := session.Run(ctx, cypher, p)
			if err != nil {
				return err
			}
			for !stopped && result.Next(ctx) {
				stopped = !yield(result.Record(), nil)
			}
			_, err = result.Consume(ctx) // or closing the session would buffer the rest
			return err
		})
		if err != nil && !stopped {
			yield(nil, err)
		}
	}
}

func (s *server) runner(ctx context.Context, mode neo4j.AccessMode) runner {
	return func(cypher string, p params) (rows []row, err error) {
		for record, err := range s.records(ctx, mode, cypher, p) {
			if err != nil {
				return nil, err
			}
			rows = append(rows, record.Values)
		}
		return rows, nil
	}
}

func (s *server) reader(ctx context.Context) runner { return s.runner(ctx, neo4j.AccessModeRead) }
func (s *server) writer(ctx context.Context) runner { return s.runner(ctx, neo4j.AccessModeWrite) }

// transact calls work once, and commits unless it fails.
func (s *server) transact(ctx context.Context, work func(runner) error) error {
	committing := false
	err := s.session(ctx, neo4j.AccessModeWrite, func(ctx context.Context, session neo4j.Session) error {
		ctx, cancel := context.WithTimeout(ctx, 2*transactionLimit)
		defer cancel()
		tx, err := session.BeginTransaction(ctx, neo4j.WithTxTimeout(transactionLimit))
		if err != nil {
			return err
		}
		err = work(func(cypher string, p params) (rows []row, err error) {
			result, err := tx.Run(ctx, cypher, p)
			if err != nil {
				return nil, err
			}
			for result.Next(ctx) {
				rows = append(rows, result.Record().Values)
			}
			return rows, result.Err()
		})
		if err != nil {
			return err
		}
		committing = true
		return tx.Commit(ctx)
	})
	if committing && errors.Is(err, readside.ErrUnavailable) {
		return fmt.Errorf("%w: %s", readside.ErrUnknownOutcome, err.Error())
	}
	return err
}

// A row is a record's values, or a list within them. Anyone may have altered what
// is stored, so a value that is absent or of another type reads as zero.
type row []any

func at[T any](r row, i int) (value T) {
	if i < len(r) {
		value, _ = r[i].(T)
	}
	return value
}

func (r row) text(i int) string  { return at[string](r, i) }
func (r row) number(i int) int64 { return at[int64](r, i) }
func (r row) list(i int) row     { return at[[]any](r, i) }

// collected runs a statement that returns one list of lists, and returns those.
// The driver pays for each record, and far less for each element.
func (run runner) collected(cypher string, p params) ([]row, error) {
	rows, err := run(cypher, p)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0].rows(0), nil
}

func (r row) rows(i int) []row {
	lists := r.list(i)
	rows := make([]row, len(lists))
	for i := range lists {
		rows[i] = lists.list(i)
	}
	return rows
}

// each runs a statement over $rows, unless there are none.
func each[T any](run runner, rows []T, cypher string) error {
	if len(rows) == 0 {
		return nil
	}
	_, err := run(cypher, params{"rows": rows})
	return err
}
