package graphsync

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/neo4j/neo4j-go-driver/v6/neo4j"

	"github.com/readside/readside/feed"
	"github.com/readside/readside/internal/retry"
)

// format is the version of this layout:
//
//	(:User:_rs_NAMESPACE {key, _rs_node, _rs_owner, _rs_load, ...})
//	-[:FOLLOWS {weight, _rs_owner, _rs_load}]->
//
// _rs_node is a nodeID. _rs_owner is the document that gives a node's properties,
// if any, or that owns a relationship. _rs_load marks the load that wrote it, and
// what has an older mark when a load ends is swept.
//
// Beside the graph, and never joined to it, are nodes whose _rs_id starts with the
// namespace and a slash:
//
//	_ReadsideState     the checkpoint, and apart from it the requests
//	_ReadsideDocument  a record of all the claims and links of one document
//	_ReadsideClaim     what a node becomes if the documents with smaller ids go
//	_ReadsideLetter    a dead letter
//
// Nodes and relationships are addressed by id() only within one transaction, or
// with their marks checked again.
const format = 1

const (
	keyProperty   = "key"
	rootProperty  = "_root"
	ownPrefix     = "_rs_"
	idProperty    = "_rs_id"
	nodeProperty  = "_rs_node"
	ownerProperty = "_rs_owner"
	loadProperty  = "_rs_load"
)

// maxIndexed is the longest key or id, in bytes. An index entry holds about 8,100,
// and a label or namespace comes before it.
const maxIndexed = 7500

// A nodeID is a label, a colon and a key.
type nodeID = string

func nodeOf(label, key string) nodeID { return label + ":" + key }

func labelOf(node nodeID) string {
	label, _, _ := strings.Cut(node, ":")
	return label
}

// An owner is a document's identity as text, which sorts by ID and then Origin.
type owner = string

func ownerOf(id feed.Identity) owner {
	escaped := strings.ReplaceAll(strings.ReplaceAll(id.ID, "\x01", "\x01\x02"), "\x00", "\x01\x01")
	if id.Origin == "" {
		return escaped
	}
	return escaped + "\x00" + id.Origin
}

func identityOf(o owner) feed.Identity {
	id, origin, _ := strings.Cut(o, "\x00")
	if strings.Contains(id, "\x01") {
		id = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01").Replace(id)
	}
	return feed.Identity{ID: id, Origin: origin}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func (g *Graph) prefix() string                      { return g.namespace + "/" }
func (g *Graph) letterID(o owner) string             { return g.prefix() + digest(o) }
func (g *Graph) claimID(node nodeID, o owner) string { return g.prefix() + digest(node) + o }

// quote makes a name safe as Cypher text, which labels and types must be: those
// given as parameters use no index. Cypher reads \u0060 as a backtick even between
// backticks, so backslashes, which no checked name has, are dropped.
func quote(name string) string {
	return "`" + strings.ReplaceAll(strings.ReplaceAll(name, `\`, ""), "`", "``") + "`"
}

// matchNode finds n by the expression id. The hint keeps a plan that was made for
// an empty graph from scanning a full one.
func (g *Graph) matchNode(id string) string {
	return fmt.Sprintf(" MATCH (n:%[1]s) USING INDEX n:%[1]s(_rs_node) WHERE n._rs_node = %s ", g.Label(), id)
}

// match finds as x the bookkeeping nodes whose id meets a condition.
func match(label, condition string) string {
	return fmt.Sprintf(" MATCH (x:%[1]s) USING INDEX x:%[1]s(_rs_id) WHERE x._rs_id %s ", label, condition)
}

const (
	stateLabel  = "_ReadsideState"
	recordLabel = "_ReadsideDocument"
	claimLabel  = "_ReadsideClaim"
	letterLabel = "_ReadsideLetter"
)

// prepare creates the constraints and indexes that are missing.
func (g *Graph) prepare(ctx context.Context) error {
	if g.prepared.Load() {
		return nil
	}
	type rule struct {
		name, create string
		constraint   bool
	}
	unique := func(name, label, property string) rule {
		return rule{name, fmt.Sprintf("CREATE CONSTRAINT %s IF NOT EXISTS FOR (n:%s) REQUIRE n.%s IS UNIQUE", quote(name), label, property), true}
	}
	index := func(name, label, property string) rule {
		return rule{name, fmt.Sprintf("CREATE INDEX %s IF NOT EXISTS FOR (n:%s) ON (n.%s)", quote(name), label, property), false}
	}
	rules := []rule{unique(stateLabel, stateLabel, idProperty), unique(ownPrefix+g.namespace, g.Label(), nodeProperty)}
	for _, label := range []string{recordLabel, claimLabel, letterLabel} { // the lock keeps these unique, for less
		rules = append(rules, index(label, label, idProperty))
	}
	for _, n := range g.model.nodes {
		rules = append(rules, index("readside "+n.Label, quote(n.Label), keyProperty))
	}

	run := g.server.writer(ctx)
	rows, err := run("SHOW INDEXES YIELD name, state, owningConstraint WHERE state = 'ONLINE' RETURN name, coalesce(owningConstraint, '')", nil)
	if err != nil {
		return err
	}
	constrained := map[string]bool{} // by the name of each index that is online
	for _, r := range rows {
		constrained[r.text(0)] = r.text(1) != ""
	}
	for _, r := range rules {
		if has, online := constrained[r.name]; online && (has || !r.constraint) {
			continue
		}
		err := g.changeSchema(ctx, r.create)
		// A client that dies while it creates a constraint leaves the constraint's
		// index behind, and that holds the name until the server restarts.
		if r.constraint && hasCode(err, ".Schema.Index") {
			if err = g.changeSchema(ctx, "DROP INDEX "+quote(r.name)+" IF EXISTS"); err == nil {
				err = g.changeSchema(ctx, r.create)
			}
		}
		if err == nil && strings.HasPrefix(r.name, "_Readside") {
			_, err = run("CALL db.awaitIndex($name)", params{"name": r.name})
		}
		if err != nil {
			return fmt.Errorf("create the index %q: %w", r.name, err)
		}
	}
	g.prepared.Store(true)
	return nil
}

// changeSchema tries a few times, since processes that start together get in each
// other's way.
func (g *Graph) changeSchema(ctx context.Context, cypher string) error {
	racing := retry.Policy{First: 20 * time.Millisecond, Most: time.Second, Attempts: 6, If: func(err error) bool {
		return hasCode(err, "Deadlock") || hasCode(err, ".Schema.")
	}}
	_, err := retry.Do(ctx, racing, func() ([]row, error) { return g.server.writer(ctx)(cypher, nil) })
	return err
}

// hasCode reports whether err is from the server, with part in its status code.
func hasCode(err error, part string) bool {
	refusal, ok := errors.AsType[*neo4j.Neo4jError](err)
	return ok && strings.Contains(refusal.Code, part)
}
