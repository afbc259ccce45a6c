package couch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/retry"
)

// indexes implements index.Backend and index.Handwritten.
type indexes struct {
	client    *client
	catalog   *catalog
	documents *documents
}

// replan starts a deploy again when another one, or a prune, has removed a design
// document from under it, or a reply was lost. Every step can be repeated.
var replan = retry.Policy{
	Attempts: 8, First: 20 * time.Millisecond, Most: time.Second,
	If: func(err error) bool {
		return isMissing(err) || errors.Is(err, readside.ErrUnknownOutcome) && !errors.Is(err, errSilent)
	},
}

const progressInterval = 250 * time.Millisecond

// Deploy implements index.Backend.
func (x *indexes) Deploy(ctx context.Context, wanted []*index.Index, progress func(index.Progress)) error {
	views, err := x.views(wanted)
	if err != nil {
		return err
	}
	m := &meter{client: x.client, report: progress}
	if _, err = retry.Do(ctx, replan, func() (any, error) { return nil, x.deploy(ctx, views, m) }); err == nil {
		m.finish()
	}
	return err
}

func (x *indexes) views(of []*index.Index) (views []*view, err error) {
	views = make([]*view, len(of))
	for i, ix := range of {
		if views[i], err = x.catalog.view(ix); err != nil {
			return nil, err
		}
	}
	return views, nil
}

func (x *indexes) deploy(ctx context.Context, views []*view, m *meter) error {
	designs, err := x.catalog.designs(ctx)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(views), func(v *view) bool { return publisher(designs, v.name()) != "" })
	if len(missing) > 0 {
		if err := x.build(ctx, newDesign(x.catalog.namespace, missing), m); err != nil {
			return err
		}
		if designs, err = x.catalog.designs(ctx); err != nil {
			return err
		}
	}
	ready := map[string]bool{}
	for _, v := range views {
		id := publisher(designs, v.name())
		if id == "" {
			return translate(&serverError{status: http.StatusNotFound, name: "not_found", reason: "the design document was pruned at once"})
		}
		// Even a published one may lack its index, if it came by replication.
		if !ready[id] {
			if err := x.await(ctx, id, v.name(), m); err != nil {
				return err
			}
		}
		ready[id] = true
		x.catalog.record(v, id)
	}
	// CouchDB closes an index along with the last design document that it has
	// seen use it, so staging ends only after a query under the published id.
	for _, d := range designs {
		if d.isStaging() && ready[d.Manifest.id()] {
			if _, err := x.drop(ctx, d); err != nil && !errors.Is(err, readside.ErrDenied) {
				return err
			}
		}
	}
	for _, v := range views {
		if err := v.checkWhole(ctx, publisher(designs, v.name())); err != nil {
			return err
		}
	}
	return nil
}

// build publishes d once its index is finished. CouchDB names an index by the
// source of its views, so the one built under the staging id serves both.
func (x *indexes) build(ctx context.Context, d design, m *meter) error {
	info, err := x.client.info(ctx)
	if err != nil {
		return err
	}
	if info.Props.Partitioned { // where a view would answer for one partition at a time
		d.Options = map[string]any{"partitioned": false}
	}
	staged := d
	staged.ID += stagingSuffix
	if err := x.create(ctx, staged); err != nil {
		return err
	}
	m.measure(ctx, staged.ID)
	if err := x.await(ctx, staged.ID, d.Manifest.names()[0], m); err != nil {
		return err
	}
	return x.create(ctx, d)
}

// create writes d unless it exists, in which case its id says that it is the same.
func (x *indexes) create(ctx context.Context, d design) error {
	_, err := x.client.write(ctx, request{method: http.MethodPut, path: designPath(d.ID) + "?" + x.client.copies.all("w"), body: encode(d)}, nil)
	if err != nil && !errors.Is(err, readside.ErrConflict) {
		return fmt.Errorf("create %s: %w", d.ID, err)
	}
	x.client.copies.wrote(d.ID)
	return nil
}

// drop deletes d, and reports false if someone else has done so or replaced it.
func (x *indexes) drop(ctx context.Context, d design) (bool, error) {
	_, err := x.client.write(ctx, request{method: http.MethodDelete, path: designPath(d.ID) + "?rev=" + d.Rev + "&" + x.client.copies.all("w")}, nil)
	if err != nil && !errors.Is(err, readside.ErrConflict) && !isMissing(err) {
		return false, fmt.Errorf("delete %s: %w", d.ID, err)
	}
	x.client.copies.wrote(d.ID)
	return err == nil, nil
}

// await returns when a view, and so its whole design document, is up to date.
func (x *indexes) await(ctx context.Context, designID, name string, m *meter) error {
	done := make(chan error, 1)
	go func() {
		_, err := x.client.query(ctx, designID, name, viewQuery{Reduce: new(false), Limit: 1})
		done <- err
	}()
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
			m.measure(ctx, designID)
		}
	}
}

// A meter reports how many of the database's changes an index has taken in.
type meter struct {
	client *client
	report func(index.Progress)
	last   *index.Progress // nil until something is reported
}

// measure passes over errors: the query that waits for the index will meet them too.
func (m *meter) measure(ctx context.Context, designID string) {
	state, err := m.client.indexState(ctx, designID)
	if err != nil {
		return
	}
	info, err := m.client.info(ctx)
	if err != nil {
		return
	}
	last := cmp.Or(m.last, &index.Progress{})
	total := max(info.UpdateSeq.count(), last.Total)
	m.last = &index.Progress{Done: min(max(state.UpdateSeq, last.Done), total), Total: total}
	m.report(*m.last)
}

func (m *meter) finish() {
	if m.last != nil {
		m.report(index.Progress{Done: m.last.Total, Total: m.last.Total})
	}
}

// Prune implements index.Backend.
func (x *indexes) Prune(ctx context.Context, keep []*index.Index) (int, error) {
	kept, err := x.views(keep)
	if err != nil {
		return 0, err
	}
	designs, err := x.catalog.designs(ctx)
	if err != nil {
		return 0, err
	}
	var remaining, dropped []design
	for _, d := range designs {
		// A staging document is needed for what is not yet published.
		needs := func(v *view) bool { return d.has(v.name()) && (!d.isStaging() || publisher(designs, v.name()) == "") }
		gone := false
		if err == nil && !slices.ContainsFunc(kept, needs) {
			gone, err = x.drop(ctx, d)
		}
		if gone {
			dropped = append(dropped, d)
			x.catalog.forget(d.ID)
		} else {
			remaining = append(remaining, d)
		}
	}
	if len(dropped) > 0 {
		// This only frees the disk sooner, so its failure is not Prune's.
		_, _ = x.client.write(ctx, post("/_view_cleanup", nil), nil)
	}
	return countLost(dropped, remaining), err
}

// countLost returns how many views were published in dropped and no longer are.
func countLost(dropped, remaining []design) int {
	lost := map[string]bool{}
	for _, d := range dropped {
		for name := range d.Manifest.Definitions {
			if !d.isStaging() && publisher(remaining, name) == "" {
				lost[name] = true
			}
		}
	}
	return len(lost)
}
