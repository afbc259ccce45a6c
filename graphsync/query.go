package graphsync

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"time"

	"github.com/neo4j/neo4j-go-driver/v6/neo4j"

	"github.com/readside/readside"
	"github.com/readside/readside/internal/rawjson"
)

// Query runs Cypher of the caller's own and streams its rows. The server refuses
// any write, with [readside.ErrReadOnly]. Until the graph is built, the error is
// feed.ErrNotBuilt.
//
// Rows are decoded by the rules of encoding/json. A struct or a map gets the
// columns by name; any other T, or a sole column that is a node or a map, gets the
// value itself. Nodes and relationships are their properties, and dates are text.
//
// The statement sees the whole database: see [Graph.Label].
func Query[T any](ctx context.Context, g *Graph, cypher string, parameters map[string]any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		if err := g.ready(ctx); err != nil {
			yield(zero, fmt.Errorf("query: %w", err))
			return
		}
		p, _ := parameterOf(parameters).(params)
		for record, err := range g.server.records(ctx, neo4j.AccessModeRead, cypher, p) {
			var value T
			if err == nil {
				err = decodeRecord(record, &value)
			}
			if err != nil {
				yield(zero, queryError(err))
				return
			}
			if !yield(value, nil) {
				return
			}
		}
	}
}

func queryError(err error) error {
	_, misused := errors.AsType[*neo4j.UsageError](err)
	switch {
	case hasCode(err, ".AccessMode"):
		return fmt.Errorf("query: %w: %w", readside.ErrReadOnly, err)
	case misused, hasCode(err, "ClientError.Statement."):
		return invalid("query: %w", err)
	default:
		return fmt.Errorf("query: %w", err)
	}
}

// parameterOf mends what the driver sends wrongly: a json.Number would go as text,
// and the server knows no time zone named Local.
func parameterOf(value any) any {
	switch v := value.(type) {
	case json.Number:
		return propertyOf(rawjson.Parse([]byte(v)))
	case time.Time:
		if _, offset := v.Zone(); v.Location() != time.UTC && !strings.Contains(v.Location().String(), "/") {
			return v.In(time.FixedZone("Offset", offset))
		}
		return v
	case []byte:
		return v
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Pointer && !v.IsNil():
		return parameterOf(v.Elem().Interface())
	case v.Kind() == reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = parameterOf(v.Index(i).Interface())
		}
		return list
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		members := make(params, v.Len())
		for name, member := range v.Seq2() {
			members[name.String()] = parameterOf(member.Interface())
		}
		return members
	default:
		return value
	}
}

func decodeRecord[T any](record *neo4j.Record, into *T) error {
	value := plain(record.AsMap())
	if len(record.Values) == 1 {
		sole := plain(record.Values[0])
		if _, isObject := sole.(params); isObject || !takesColumns(reflect.TypeFor[T]()) {
			value = sole
		}
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// Through JSON, an integer would reach an interface as a float64.
	if exact, ok := value.(T); ok {
		*into = exact
		return nil
	}
	return json.Unmarshal(text, into)
}

func takesColumns(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.Map || t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]()
}

// plain returns a value of the driver's as JSON can hold it.
func plain(value any) any {
	switch v := value.(type) {
	case neo4j.Entity:
		return plain(v.GetProperties())
	case neo4j.Path:
		steps := []any{plain(v.Nodes[0])}
		for i, r := range v.Relationships {
			steps = append(steps, plain(r), plain(v.Nodes[i+1]))
		}
		return steps
	case []any:
		list := make([]any, len(v))
		for i := range v {
			list[i] = plain(v[i])
		}
		return list
	case params:
		members := make(params, len(v))
		for name, member := range v {
			if !strings.HasPrefix(name, ownPrefix) {
				members[name] = plain(member)
			}
		}
		return members
	case neo4j.Date, neo4j.LocalTime, neo4j.LocalDateTime, neo4j.Time, neo4j.Duration:
		return fmt.Sprint(v)
	default:
		return value
	}
}
