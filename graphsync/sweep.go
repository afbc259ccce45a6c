package graphsync

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/readside/readside/feed"
)

// A sweepCursor says that no record before from is stale in a load.
type sweepCursor struct {
	load int64
	from string
}

// Stale implements [feed.Sink].
func (g *Graph) Stale(ctx context.Context, current feed.Checkpoint, limit int) ([]feed.Identity, error) {
	s, _, err := g.readState(ctx)
	if err != nil || s.Clean {
		return nil, err
	}
	defer g.pulse(ctx, current.Version)()
	cursor := g.swept.Load()
	if cursor == nil || cursor.load != s.Load {
		cursor = &sweepCursor{s.Load, g.prefix()}
	}
	// Every id in the namespace sorts below its name and the character after the slash.
	p := params{"from": cursor.from, "end": g.namespace + "0", "prefix": g.prefix(), "load": s.Load, "limit": limit}
	rows, err := g.server.reader(ctx)(match(recordLabel, ">= $from AND x._rs_id < $end AND "+isOld("x"))+"RETURN x._rs_id ORDER BY x._rs_id LIMIT $limit", p)
	if err != nil {
		return nil, err
	}
	var stale []feed.Identity
	for _, r := range rows {
		stale = append(stale, identityOf(strings.TrimPrefix(r.text(0), g.prefix())))
	}
	if len(rows) > 0 {
		g.swept.Store(&sweepCursor{s.Load, rows[0].text(0)})
		return stale, nil
	}
	rows, err = g.server.reader(ctx)(match(letterLabel, "STARTS WITH $prefix AND "+isOld("x"))+"RETURN x.owner LIMIT $limit", p)
	for _, r := range rows {
		stale = append(stale, identityOf(string(at[[]byte](r, 0))))
	}
	return stale, err
}

func isOld(variable string) string { return "coalesce(" + variable + "._rs_load, 0) <> $load" }

// pulse shows other followers that this one is alive during long reads, until stop
// is called.
func (g *Graph) pulse(ctx context.Context, version int64) (stop func()) {
	done := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Second):
				_ = g.fenced(ctx, version, func(*step) error { return nil }) // the work meets the same fault
			}
		}
	})
	return func() { close(done); beating.Wait() }
}

// sweep removes what has an old mark although every record has the new one: things
// that were added or altered by hand, or whose record was lost. It searches without
// the lock, since a search may take longer than a transaction should.
func (g *Graph) sweep(ctx context.Context, version int64) error {
	s, _, err := g.readState(ctx)
	if err != nil {
		return err
	}
	defer g.pulse(ctx, version)()
	p := params{"prefix": g.prefix(), "load": s.Load, "limit": g.stepSize}
	for _, kind := range []struct {
		find   string
		remove func(*step, []row) error
	}{
		{"MATCH (:" + g.Label() + ")-[x]->() WHERE x._rs_owner IS NOT NULL AND " + isOld("x"), removing("MATCH (:"+g.Label()+")-[x]->()", "x._rs_owner IS NOT NULL")},
		{match(claimLabel, "STARTS WITH $prefix AND "+isOld("x")), removing("MATCH (x:"+claimLabel+")", "x._rs_id STARTS WITH $prefix")},
		{"MATCH (x:" + g.Label() + ") WHERE " + isOld("x"), (*step).sweepNodes},
	} {
		for {
			rows, err := g.server.reader(ctx).collected(kind.find+" WITH x LIMIT $limit RETURN collect([id(x), x._rs_node, x._rs_owner])", p)
			if err != nil {
				return err
			}
			if len(rows) == 0 {
				break
			}
			if err := g.fenced(ctx, version, func(s *step) error { return kind.remove(s, rows) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func idsOf(rows []row) []int64 {
	ids := make([]int64, len(rows))
	for i, r := range rows {
		ids[i] = r.number(0)
	}
	return ids
}

// removing returns a function that deletes things by id, if they are still ours.
func removing(pattern, ours string) func(*step, []row) error {
	return func(s *step, rows []row) error {
		_, err := s.run("UNWIND $ids AS id "+pattern+" WHERE id(x) = id AND "+ours+" AND "+isOld("x")+" DELETE x",
			params{"ids": idsOf(rows), "load": s.Load, "prefix": s.prefix()})
		return err
	}
}

// sweepNodes withdraws claims that no document has renewed, and deletes the nodes
// that are then unused.
func (s *step) sweepNodes(rows []row) error {
	var edits []edit
	for _, r := range rows {
		if r.text(2) != "" && checkName("node", labelOf(r.text(1))) == nil {
			edits = append(edits, edit{part: part{from: r.text(1)}, doc: &document{owner: r.text(2)}, remove: true})
		}
	}
	if err := s.apply(edits); err != nil {
		return err
	}
	rows, err := s.run.collected("UNWIND $ids AS id MATCH (n:"+s.Label()+") WHERE id(n) = id AND "+isOld("n")+`
		SET n = {key: n.key, _rs_node: n._rs_node, _rs_load: $load} RETURN collect([id])`, params{"ids": idsOf(rows), "load": s.Load})
	if err != nil {
		return err
	}
	return each(s.run, idsOf(rows), deleteUnused)
}

// Drop removes the namespace from the server; stop its followers first. A node with
// a relationship of the user's own stays, with its label and key, as the user's.
// The indexes on declared labels stay too, since namespaces share them.
func (g *Graph) Drop(ctx context.Context) error {
	defer g.prepared.Store(false)
	err := g.empty(ctx)
	if err == nil {
		err = g.changeSchema(ctx, "DROP CONSTRAINT "+g.Label()+" IF EXISTS")
	}
	if err != nil {
		return fmt.Errorf("drop namespace %q: %w", g.namespace, err)
	}
	return nil
}

func (g *Graph) empty(ctx context.Context) error {
	const inSteps = " } IN TRANSACTIONS OF 5000 ROWS"
	statements := []string{"MATCH (x:" + stateLabel + ") WHERE x._rs_id STARTS WITH $prefix DELETE x"}
	for _, label := range []string{recordLabel, claimLabel, letterLabel} {
		statements = append(statements, "MATCH (x:"+label+") WHERE x._rs_id STARTS WITH $prefix CALL { WITH x DELETE x"+inSteps)
	}
	nodes := "MATCH (n:" + g.Label() + ")"
	statements = append(statements,
		nodes+"-[l]->() WHERE l._rs_owner IS NOT NULL CALL { WITH l DELETE l"+inSteps,
		nodes+" WHERE NOT EXISTS { (n)--() } CALL { WITH n DELETE n"+inSteps,
		nodes+" CALL { WITH n SET n = {key: n.key} REMOVE n:"+g.Label()+inSteps)
	for _, cypher := range statements {
		if _, err := g.server.writer(ctx)(cypher, params{"prefix": g.prefix()}); err != nil {
			return err
		}
	}
	return nil
}
