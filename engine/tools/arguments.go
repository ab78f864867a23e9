package tools

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/schemas/strict"
)

// members is a JSON object whose values stay as the model wrote them.
type members = map[string]jsontext.Value

// decode judges a call's arguments as the model sent them. Nothing is completed, converted or ignored.
func (t tool) decode(sent []byte) (arguments, error) {
	var given members
	if err := json.Unmarshal(sent, &given, jsontext.AllowInvalidUTF8(true)); err != nil || given == nil {
		if jsontext.Value(sent).IsValid(jsontext.AllowDuplicateNames(true)) {
			return nil, errors.New("its arguments must be one JSON object, with each name once")
		}
		return nil, errors.New("its arguments are cut off, or are not valid JSON")
	}
	if t.unjudged {
		args := t.arguments()
		return args, json.Unmarshal(sent, args)
	}
	rules, err := rulesOf(t.parameters)
	if err != nil {
		return nil, err
	}
	// A model that was trained on strict schemas gives null for what it leaves out.
	maps.DeleteFunc(given, func(name string, value jsontext.Value) bool {
		return value.Kind() == 'n' && slices.Contains(rules.neverNull, name)
	})
	if t.reshape != nil {
		t.reshape(given)
	}
	encoded := mustEncode(given)
	if err := rules.schema.Validate(encoded); err != nil {
		return nil, fmt.Errorf("%w; its parameters are: %s", err, strings.Join(rules.names, ", "))
	}
	args := t.arguments()
	return args, json.Unmarshal(encoded, args, json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true))
}

func mustEncode(value any) jsontext.Value {
	// All of it was read from JSON.
	encoded, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return encoded
}

// rules are a tool's parameters, ready to judge by.
type rules struct {
	schema           *strict.Schema
	names, neverNull []string
}

// compiledRules has the rules for each schema that has been used.
var compiledRules sync.Map

func rulesOf(parameters string) (rules, error) {
	if known, ok := compiledRules.Load(parameters); ok {
		return known.(rules), nil
	}
	var schema object
	if err := json.Unmarshal([]byte(parameters), &schema); err != nil {
		return rules{}, err
	}
	closeObjects(schema)
	compiled, err := strict.Compile([]byte(encode(schema)))
	if err != nil {
		return rules{}, err
	}
	properties, _ := schema["properties"].(object)
	r := rules{schema: compiled, names: slices.Sorted(maps.Keys(properties))}
	for name, property := range properties {
		described, _ := property.(object)
		if kind, hasOneType := described["type"].(string); hasOneType && kind != "null" {
			r.neverNull = append(r.neverNull, name)
		}
	}
	compiledRules.Store(parameters, r)
	return r, nil
}

// closeObjects forbids the names that a schema does not list. A model is not shown that, since some providers refuse
// the keyword.
func closeObjects(value any) {
	schema, _ := value.(object)
	if schema == nil {
		return
	}
	properties, listsNames := schema["properties"].(object)
	if listsNames && schema["additionalProperties"] == nil {
		schema["additionalProperties"] = false
	}
	for _, property := range properties {
		closeObjects(property)
	}
	closeObjects(schema["items"])
}

// reshapeEdits accepts what models often give in place of a list of edits, and what can mean only one thing: the list
// as a JSON string, a lone edit, or oldText and newText beside the path.
func reshapeEdits(given members) {
	edits := given["edits"]
	var text string
	if edits.Kind() == '"' && json.Unmarshal(edits, &text) == nil {
		edits = jsontext.Value(text)
	}
	if edits.Kind() == '{' {
		edits = slices.Concat([]byte("["), edits, []byte("]"))
	}
	var list []members
	if edits != nil && json.Unmarshal(edits, &list, jsontext.AllowInvalidUTF8(true)) != nil {
		return
	}
	beside := members{}
	for _, name := range []string{"oldText", "newText"} {
		if value, ok := given[name]; ok {
			beside[name] = value
			delete(given, name)
		}
	}
	isBeside := func(edit members) bool { return slices.Equal(mustEncode(edit), mustEncode(beside)) }
	if len(beside) > 0 && !slices.ContainsFunc(list, isBeside) {
		list = append(list, beside)
	}
	if list != nil {
		given["edits"] = mustEncode(list)
	}
}
