package cli

import (
	"encoding/json"
	"strings"

	"github.com/readside/readside/internal/keys"
	"github.com/readside/readside/views"
)

// parseKey returns the keys of v that an argument stands for. A bare number or
// boolean is that value first, and then the same text. JSON is taken as written.
func parseKey(v views.View, arg string) ([]views.Key, error) {
	asText := views.Key{arg}
	if !json.Valid([]byte(arg)) || strings.TrimSpace(arg) != arg {
		if len(v.Key) > 1 && strings.HasPrefix(arg, "[") && strings.HasSuffix(arg, "]") {
			return nil, usagef(`the key %s is not JSON; quote it for the shell, as in '["WA","SEATTLE"]'`, arg)
		}
		return []views.Key{asText}, nil
	}
	decoder := json.NewDecoder(strings.NewReader(arg))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, usagef("the key %s: %w", arg, err)
	}
	switch value := value.(type) {
	case []any:
		return []views.Key{value}, nil
	case string, map[string]any:
		return []views.Key{{value}}, nil
	}
	if _, err := keys.Parse([]byte(arg)); err != nil { // null, or a number out of range
		return []views.Key{asText}, nil
	}
	return []views.Key{{value}, asText}, nil
}

// parseBound returns the one key that a range's bound stands for, or nil without one.
func parseBound(v views.View, bound optional) (views.Key, error) {
	if !bound.given {
		return nil, nil
	}
	meanings, err := parseKey(v, bound.text)
	if err != nil {
		return nil, err
	}
	return meanings[0], nil
}

// keyValue returns a key of v for output: an array if v's keys are compound, even
// when only their first part is given, and otherwise the one value.
func keyValue(v views.View, key views.Key) any {
	switch {
	case len(key) == 0:
		return nil
	case len(key) == 1 && len(v.Key) <= 1:
		return key[0]
	default:
		return key
	}
}

// nodeKey returns the text of a node's key, which is all that a graph compares.
func nodeKey(arg string) string {
	var text string
	if strings.HasPrefix(arg, `"`) && json.Unmarshal([]byte(arg), &text) == nil {
		return text
	}
	return arg
}
