package couch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/index"
	"github.com/readside/readside/internal/mapjs"
	"github.com/readside/readside/internal/rawjson"
)

// guardAge is how long the list of deployed views serves to check writes.
const guardAge = time.Minute

// A guard is the namespace's deployed indexes, as they were at one time.
type guard struct {
	indexes []*index.Index
	listed  time.Time
}

// checkRows refuses a document that a deployed view would leave out, since a map
// function can do no more than log it.
func (c *catalog) checkRows(ctx context.Context, id string, doc []byte) error {
	// Even crossed, arrays with fewer elements than this make few rows.
	commas := bytes.Count(doc, []byte(","))
	if commas < 17 {
		return nil
	}
	g, err := c.currentGuard(ctx)
	if err != nil {
		return err
	}
	for _, ix := range g.indexes {
		if commas >= index.MaxRows || mapjs.CanCross(ix) {
			if _, err := ix.AppendEntries(nil, id, rawjson.Members(doc)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *catalog) currentGuard(ctx context.Context) (*guard, error) {
	if g := c.guard.Load(); g != nil && time.Since(g.listed) < guardAge {
		return g, nil
	}
	g := &guard{listed: time.Now()}
	designs, err := c.designs(ctx)
	if err != nil && !errors.Is(err, readside.ErrDenied) { // a writer need not be allowed to list them
		return nil, err
	}
	for _, d := range designs {
		for _, def := range d.Manifest.Definitions {
			if ix, err := index.Compile(def); err == nil {
				ix.Name = fmt.Sprint("by ", ix.Key[0].Path) // names are not stored
				g.indexes = append(g.indexes, ix)
			}
		}
	}
	c.guard.Store(g)
	return g, nil
}
