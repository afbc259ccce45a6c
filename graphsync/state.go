package graphsync

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/neo4j/neo4j-go-driver/v6/neo4j"

	"github.com/readside/readside/feed"
)

// state is what a namespace stores with each step.
type state struct {
	Checkpoint feed.Checkpoint `json:"checkpoint"`
	Pulse      int64           `json:"pulse"`
	Letters    int             `json:"letters"`
	// Load marks what the current generation writes. It is random, so that losing
	// the state cannot make old marks look new.
	Load int64 `json:"load"`
	// Clean says that the generation began with nothing, and has nothing to sweep.
	Clean bool `json:"clean,omitempty"`
	// Ready has the versions of the nodes and edges that are complete. It is a
	// property of its own, so that a query can check it as it reads.
	Ready []string `json:"-"`
}

func (g *Graph) stateID() string { return g.prefix() + "checkpoint" }

// requestsID names a node apart from the checkpoint, so that they share no lock.
func (g *Graph) requestsID() string { return g.prefix() + "requests" }

func (g *Graph) decodeState(r row) (s state, err error) {
	stored := at[params](r, 0)
	text, _ := stored["state"].(string)
	if version, ok := stored["format"]; ok && version != int64(format) {
		return s, invalid("namespace %q in Neo4j: it has format %v, and this version of readside reads %d; upgrade, or use another namespace", g.namespace, version, format)
	}
	if text != "" && json.Unmarshal([]byte(text), &s) != nil {
		return state{}, nil // it was damaged, and a new load replaces everything
	}
	ready, _ := stored["ready"].([]any)
	for i := range ready {
		s.Ready = append(s.Ready, row(ready).text(i))
	}
	return s, nil
}

func (g *Graph) readState(ctx context.Context) (state, feed.Requests, error) {
	rows, err := g.server.reader(ctx)(`
		OPTIONAL MATCH (s:_ReadsideState {_rs_id: $state})
		OPTIONAL MATCH (r:_ReadsideState {_rs_id: $requests})
		RETURN properties(s), r.tickets, r.rebuilds`, params{"state": g.stateID(), "requests": g.requestsID()})
	if err != nil {
		return state{}, feed.Requests{}, err
	}
	s, err := g.decodeState(rows[0])
	served := s.Checkpoint.Served
	return s, feed.Requests{Tickets: max(rows[0].number(1), served.Tickets), Rebuilds: max(rows[0].number(2), served.Rebuilds)}, err
}

// State implements [feed.Sink].
func (g *Graph) State(ctx context.Context) (feed.State, error) {
	s, raised, err := g.readState(ctx)
	return feed.State{Checkpoint: s.Checkpoint, Raised: raised, Pulse: s.Pulse, DeadLetters: s.Letters}, err
}

// Raise implements [feed.Sink].
func (g *Graph) Raise(ctx context.Context, rebuild bool) (feed.Requests, error) {
	// The counts never fall below those served, even if their node was removed.
	_, least, err := g.readState(ctx)
	if err == nil {
		err = g.prepare(ctx)
	}
	if err != nil {
		return feed.Requests{}, err
	}
	rows, err := g.server.writer(ctx)(`
		MERGE (r:_ReadsideState {_rs_id: $id}) ON CREATE SET r.tickets = $tickets, r.rebuilds = $rebuilds
		SET r.tickets = r.tickets + 1
		SET r.rebuilds = r.rebuilds + CASE WHEN $rebuild THEN 1 ELSE 0 END
		RETURN r.tickets, r.rebuilds`, params{"id": g.requestsID(), "tickets": least.Tickets, "rebuilds": least.Rebuilds, "rebuild": rebuild})
	if err != nil {
		return feed.Requests{}, err
	}
	return feed.Requests{Tickets: rows[0].number(0), Rebuilds: rows[0].number(1)}, nil
}

// A step is one transaction that holds the namespace's write lock.
type step struct {
	*Graph
	state
	run runner
}

// fenced calls work in a step if the stored checkpoint has the given version, and
// stores the state as work leaves it.
func (g *Graph) fenced(ctx context.Context, version int64, work func(*step) error) error {
	return g.server.transact(ctx, func(run runner) error {
		// The write takes the lock, and only then is the state read.
		rows, err := run("MERGE (s:_ReadsideState {_rs_id: $id}) SET s.locked = true REMOVE s.locked RETURN properties(s), id(s)", params{"id": g.stateID()})
		if err != nil {
			return err
		}
		s := &step{Graph: g, run: run}
		if s.state, err = g.decodeState(rows[0]); err != nil {
			return err
		}
		if s.Checkpoint.Version != version {
			return feed.ErrFenced
		}
		if err := work(s); err != nil {
			return err
		}
		if s.Checkpoint.Version == version {
			s.Pulse++
		}
		text, err := json.Marshal(s.state)
		if err == nil {
			_, err = run("MATCH (s) WHERE id(s) = $id SET s.format = $format, s.state = $state, s.ready = $ready",
				params{"id": rows[0].number(1), "format": format, "state": string(text), "ready": s.Ready})
		}
		return err
	})
}

// ready returns feed.ErrNotBuilt unless the graph is built, and holds all of the
// nodes and edges with these versions.
func (g *Graph) ready(ctx context.Context, versions ...string) error {
	s, _, err := g.readState(ctx)
	switch {
	case err != nil:
		return err
	case !s.Checkpoint.Built:
		return fmt.Errorf("neo4j: %w in namespace %q; sync it first", feed.ErrNotBuilt, g.namespace)
	case slices.ContainsFunc(versions, func(v string) bool { return !slices.Contains(s.Ready, v) }):
		return fmt.Errorf("neo4j: %w for this declaration in namespace %q; sync it first", feed.ErrNotBuilt, g.namespace)
	default:
		return nil
	}
}

// writeLetters gives each document the dead letter that it should have, or none.
func (s *step) writeLetters(docs []document) error {
	var ids []string
	var letters []any
	for _, d := range docs {
		if s.Letters > 0 {
			ids = append(ids, s.letterID(d.owner))
		}
		if d.letter != nil {
			text, err := json.Marshal(d.letter)
			if err != nil {
				return err
			}
			letters = append(letters, []any{s.letterID(d.owner), s.Load, []byte(d.owner), string(text)})
		}
	}
	if len(ids) > 0 {
		rows, err := s.run("UNWIND $ids AS id"+match(letterLabel, "= id")+"DELETE x RETURN count(*)", params{"ids": ids})
		if err != nil {
			return err
		}
		s.Letters -= int(rows[0].number(0))
	}
	s.Letters += len(letters)
	return each(s.run, letters, "UNWIND $rows AS r CREATE (:"+letterLabel+" {_rs_id: r[0], _rs_load: r[1], owner: r[2], letter: r[3]})")
}

// DeadLetters implements [feed.Sink].
func (g *Graph) DeadLetters(ctx context.Context) iter.Seq2[feed.DeadLetter, error] {
	return func(yield func(feed.DeadLetter, error) bool) {
		cypher := match(letterLabel, "STARTS WITH $prefix") + "RETURN x.letter"
		for record, err := range g.server.records(ctx, neo4j.AccessModeRead, cypher, params{"prefix": g.prefix()}) {
			var letter feed.DeadLetter
			if err == nil {
				err = json.Unmarshal([]byte(row(record.Values).text(0)), &letter)
			}
			if !yield(letter, err) || err != nil {
				return
			}
		}
	}
}

// halving calls work with all of items or, if that is too large, with each half
// in turn. Last is set for the call that has the end of them.
func halving[T any](items []T, last bool, work func(items []T, last bool) error) error {
	err := work(items, last)
	if !errors.Is(err, errTooLarge) || len(items) < 2 {
		return err
	}
	if err := halving(items[:len(items)/2], false, work); err != nil {
		return err
	}
	return halving(items[len(items)/2:], last, work)
}
