package atomic

import (
	"context"
	"errors"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/readside/readside"
)

// Insert adds doc and returns it, with a new ObjectID if it had no _id. If a
// unique key is taken it returns ErrExists.
func (c *Collection[T]) Insert(ctx context.Context, doc T) (T, error) {
	encoded, err := c.withID(doc)
	if err != nil {
		return c.result("insert into", nil, err)
	}
	out, err := c.perform(ctx, "insert", Filter{}, func(ctx context.Context) (outcome, error) {
		_, err := request(ctx, c.core, writeError, func(ctx context.Context) (*mongo.InsertOneResult, error) {
			return c.coll.InsertOne(ctx, encoded)
		})
		return outcome{Doc: encoded}, err
	})
	return c.result("insert into", out.Doc, err)
}

// InsertIfAbsent adds doc unless a document has the same values in the key
// fields, _id by default. It returns the document that is there now. Only a
// unique index on other key fields keeps concurrent callers from each adding one.
func (c *Collection[T]) InsertIfAbsent(ctx context.Context, doc T, key ...string) (stored T, created bool, err error) {
	out, err := c.insertIfAbsent(ctx, doc, key)
	stored, err = c.result("insert into", out.Doc, err)
	return stored, out.Created, err
}

func (c *Collection[T]) insertIfAbsent(ctx context.Context, doc T, key []string) (outcome, error) {
	encoded, err := c.encodeDocument(doc)
	if err != nil {
		return outcome{}, err
	}
	q, err := c.sameKey(encoded, key)
	if err != nil {
		return outcome{}, err
	}
	if encoded, err = c.withID(doc); err != nil {
		return outcome{}, err
	}
	for _, field := range fieldsOf(encoded) {
		if strings.HasPrefix(field.Key, "$") || strings.Contains(field.Key, ".") {
			return outcome{}, invalidf("the field name %q would be read as a path", field.Key)
		}
	}
	return c.perform(ctx, "insert-if-absent", Filter{}, func(ctx context.Context) (outcome, error) {
		for attempt := 1; ; attempt++ {
			before, err := request(ctx, c.core, writeError, func(ctx context.Context) (bson.Raw, error) {
				return c.coll.FindOneAndUpdate(ctx, q.full, pair("$setOnInsert", encoded), options.FindOneAndUpdate().SetUpsert(true)).Raw()
			})
			if errors.Is(err, readside.ErrNotFound) {
				return outcome{Doc: encoded, Created: true}, nil
			}
			if !errors.Is(err, readside.ErrExists) || attempt == 2 || inTransaction(ctx) { // or else a lost race
				return outcome{Doc: before}, err
			}
		}
	})
}

func (c *core) sameKey(doc bson.Raw, key []string) (query, error) {
	if len(key) == 0 {
		key = []string{"_id"}
	}
	var same []Filter
	for _, field := range key {
		value, err := doc.LookupErr(strings.Split(field, ".")...)
		if err != nil {
			return query{}, invalidf("the document has no key field %q", field)
		}
		same = append(same, Eq(field, value))
	}
	return And(same...).encode(c.codec)
}

func (c *core) encodeDocument(doc any) (bson.Raw, error) {
	v, err := c.codec.value(doc)
	encoded, ok := v.DocumentOK()
	if err == nil && !ok {
		err = invalidf("got %s in place of a document", v.Type)
	}
	return encoded, err
}

// withID encodes doc and makes sure that it has an _id which T can hold.
func (c *Collection[T]) withID(doc T) (bson.Raw, error) {
	encoded, err := c.encodeDocument(doc)
	if err != nil || !encoded.Lookup("_id").IsZero() {
		return encoded, err
	}
	if encoded, err = c.codec.encode(append(pair("_id", bson.NewObjectID()), fieldsOf(encoded)...)); err != nil {
		return nil, err
	}
	if _, err := decode[T](c.codec, encoded); err != nil {
		return nil, invalidf("the document needs an _id, since it cannot hold a generated one: %w", err)
	}
	return encoded, nil
}
