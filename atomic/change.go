package atomic

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A Change is one part of an update. The changes given to a call are applied
// together or not at all. Fields are dotted paths.
type Change struct {
	operator, field string
	value           any
}

// rawOperator marks a Change whose value is a whole update.
const rawOperator = "raw"

// Number is what [Inc] adds.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~float32 | ~float64 | bson.Decimal128
}

// Set gives the field a value. Zero, false and "" are stored like any other.
func Set(field string, value any) Change { return Change{"$set", field, value} }

// SetOnInsert is [Set] for a document that [Collection.Upsert] creates, and does
// nothing to one that exists.
func SetOnInsert(field string, value any) Change { return Change{"$setOnInsert", field, value} }

// SetNow sets the field to the time on the server's clock.
func SetNow(field string) Change { return Change{"$currentDate", field, true} }

// Unset removes the field.
func Unset(field string) Change { return Change{"$unset", field, ""} }

// Inc adds n to the field. A missing field counts as 0.
func Inc[N Number](field string, n N) Change { return Change{"$inc", field, n} }

// Max raises the field to value, if it is lower or missing.
func Max(field string, value any) Change { return Change{"$max", field, value} }

// Min lowers the field to value, if it is higher or missing.
func Min(field string, value any) Change { return Change{"$min", field, value} }

// Push appends values to an array.
func Push[V any](field string, values ...V) Change {
	return Change{"$push", field, pair("$each", listOf(values))}
}

// AddToSet appends those of values that an array does not hold yet.
func AddToSet[V any](field string, values ...V) Change {
	return Change{"$addToSet", field, pair("$each", listOf(values))}
}

// Pull removes the elements of an array that equal one of values.
func Pull[V any](field string, values ...V) Change { return Change{"$pullAll", field, listOf(values)} }

// RawChange takes an update in MongoDB's own language: a document of operators,
// or a pipeline, which must be the call's only change. In a pipeline, text that
// starts with "$" is an expression, so wrap users' values in [Literal].
func RawChange(update any) Change { return Change{operator: rawOperator, value: update} }

// Literal keeps a value from being read as an expression in a pipeline or $expr.
func Literal(value any) bson.D { return pair("$literal", value) }

// encodeChanges returns an update document or pipeline as the driver takes it.
func encodeChanges(c *codec, changes []Change) (any, error) {
	var update bson.D
	for _, change := range changes {
		switch change.operator {
		case "":
			return nil, invalidf("a change is the zero Change")
		case rawOperator:
			v, err := c.value(change.value)
			if err != nil {
				return nil, err
			}
			if v.Type == bson.TypeArray {
				return pipelineOf(v, len(changes))
			}
			if update, err = addRaw(update, v); err != nil {
				return nil, err
			}
		default:
			if err := checkField(change.field); err != nil {
				return nil, err
			}
			update = addChange(update, change)
		}
	}
	if len(update) == 0 {
		return nil, invalidf("the update changes nothing")
	}
	return c.encode(update)
}

func addChange(update bson.D, change Change) bson.D {
	i := slices.IndexFunc(update, func(e bson.E) bool { return e.Key == change.operator })
	if i < 0 {
		return append(update, bson.E{Key: change.operator, Value: pair(change.field, change.value)})
	}
	update[i].Value = append(update[i].Value.(bson.D), bson.E{Key: change.field, Value: change.value})
	return update
}

func addRaw(update bson.D, raw bson.RawValue) (bson.D, error) {
	doc, ok := raw.DocumentOK()
	if !ok {
		return nil, invalidf("a raw change must be a document or a pipeline, not %s", raw.Type)
	}
	for _, operator := range fieldsOf(doc) {
		operands, _ := operator.Value.(bson.RawValue).DocumentOK()
		fields := fieldsOf(operands)
		if !strings.HasPrefix(operator.Key, "$") || len(fields) == 0 {
			return nil, invalidf("%q in a raw change is not an operator with at least one field", operator.Key)
		}
		for _, field := range fields {
			update = addChange(update, Change{operator.Key, field.Key, field.Value})
		}
	}
	return update, nil
}

func pipelineOf(array bson.RawValue, changes int) (any, error) {
	var stages []bson.Raw
	for _, item := range itemsOf(array) {
		stage, ok := item.DocumentOK()
		if !ok || len(fieldsOf(stage)) != 1 || !readsAsOperator(item) {
			return nil, invalidf("%s is not a pipeline stage", item)
		}
		stages = append(stages, stage)
	}
	if len(stages) == 0 || changes > 1 {
		return nil, invalidf("a pipeline needs a stage, and cannot be joined with other changes")
	}
	return stages, nil
}
