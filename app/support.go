package app

import (
	"errors"
	"fmt"
	"strings"

	"github.com/readside/readside/model"
)

// A Use is one kind of work that a model is opened for. Each needs those before it.
type Use int

// The uses.
const (
	Documents Use = iota // reading and writing by id
	Views                // views, ladders, references and derived fields
	Graph                // graph queries
)

// Supports returns an [errors.ErrUnsupported] if m gives the use to a back end
// that this version does not have. To answer from elsewhere would hide that.
func Supports(m *model.Model, use Use) error {
	switch {
	case strings.HasPrefix(m.Store.Scheme(), "mongodb"):
		return unsupported("a MongoDB store", "use a folder or a CouchDB database")
	case use >= Views && m.Mirror.IsSet():
		return unsupported("a mirror", `remove mirror from the model, or pass --mirror "", to use the store's own views`)
	case use >= Graph && m.Neo4j.IsSet():
		return unsupported("Neo4j", `remove neo4j from the model, or pass --neo4j "", to read the graph from views`)
	default:
		return nil
	}
}

func unsupported(what, advice string) error {
	return fmt.Errorf("%w: this version of readside cannot use %s; %s", errors.ErrUnsupported, what, advice)
}
