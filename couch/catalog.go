package couch

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/readside/readside/internal/combine"
	"github.com/readside/readside/internal/index"
)

// A catalog knows which design document holds each view.
type catalog struct {
	client    *client
	documents *documents
	namespace string
	searches  *combine.Combiner[*view, string]

	guard atomic.Pointer[guard]

	mu    sync.RWMutex
	known map[string]*view // the deployed views, by the hash of each index they serve
}

func newCatalog(c *client, namespace string) *catalog {
	cat := &catalog{client: c, namespace: namespace, known: map[string]*view{}}
	cat.documents = newDocuments(c, cat.checkRows)
	cat.searches = newCombiner(cat.search)
	return cat
}

// view returns the view that serves ix, whether or not it is deployed.
func (c *catalog) view(ix *index.Index) (*view, error) {
	c.mu.RLock()
	v := c.known[ix.Hash()]
	c.mu.RUnlock()
	if v != nil {
		return v, nil
	}
	def := ix.Definition
	def.Use = index.ForRows // every view has a reducer, so one serves all uses
	shared, err := index.Compile(def)
	if err != nil {
		return nil, err
	}
	return newView(c, shared, ix.Hash()), nil
}

// locate returns the id of the design document that holds v. If stale is given,
// that one has turned out to be gone.
func (c *catalog) locate(ctx context.Context, v *view, stale string) (string, error) {
	if id := v.design.Load(); id != nil && *id != stale && *id != "" {
		return *id, nil
	}
	found, err := c.searches.Do(ctx, []*view{v})
	if err != nil {
		return "", err
	}
	if c.record(v, found[0]); found[0] == "" {
		return "", fmt.Errorf("%w in namespace %q: deploy it first", index.ErrNotDeployed, c.namespace)
	}
	return found[0], nil
}

func (c *catalog) search(ctx context.Context, views []*view) ([]string, error) {
	designs, err := c.designs(ctx)
	ids := make([]string, len(views))
	for i, v := range views {
		ids[i] = publisher(designs, v.name())
	}
	return ids, err
}

// record notes which design document holds v, or for "" that none does.
func (c *catalog) record(v *view, id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.guard.Store(nil)
	if v.design.Store(&id); id == "" {
		delete(c.known, v.serves)
	} else {
		c.known[v.serves] = v
	}
}

// forget drops what is known about a design document that was deleted.
func (c *catalog) forget(id string) {
	for _, v := range c.views() {
		if *v.design.Load() == id {
			c.record(v, "")
		}
	}
}

func (c *catalog) views() []*view {
	c.mu.RLock()
	defer c.mu.RUnlock()
	views := make([]*view, 0, len(c.known))
	for _, v := range c.known {
		views = append(views, v)
	}
	return views
}
