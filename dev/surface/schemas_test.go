package surface

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/schemas"
)

// shape is as much of a JSON Schema as names things. Bounds and conditions are pinned by fixtures/schema.
type shape struct {
	Ref        string           `json:"$ref"`
	Type       any              `json:"type"`
	Enum       []any            `json:"enum"`
	Items      *shape           `json:"items"`
	AnyOf      []shape          `json:"anyOf"`
	OneOf      []shape          `json:"oneOf"`
	Required   []string         `json:"required"`
	Properties map[string]shape `json:"properties"`
	AllOf      []struct {
		If   shape `json:"if"`
		Then shape `json:"then"`
	} `json:"allOf"`
}

func (s shape) kind() string {
	var choices []string
	for _, choice := range slices.Concat(s.AnyOf, s.OneOf) {
		choices = append(choices, choice.kind())
	}
	switch {
	case s.Ref != "":
		return strings.TrimPrefix(s.Ref, "#/$defs/")
	case s.Items != nil:
		return "[]" + s.Items.kind()
	case s.Type != nil:
		return fmt.Sprint(s.Type)
	case choices == nil:
		return "any"
	}
	return strings.Join(choices, "|")
}

func definitions[T any](t *testing.T) map[string]T {
	var document struct {
		Defs map[string]T `json:"$defs"`
	}
	if err := json.Unmarshal([]byte(schemas.Document), &document); err != nil {
		t.Fatal(err)
	}
	return document.Defs
}

// inRequests returns the definitions that a request can hold.
func inRequests(t *testing.T) map[string]bool {
	texts, found := definitions[jsontext.Value](t), map[string]bool{"Request": true}
	reference := regexp.MustCompile(`#/\$defs/(\w+)`)
	for queue := []string{"Request"}; len(queue) > 0; queue = queue[1:] {
		for _, match := range reference.FindAllSubmatch(texts[queue[0]], -1) {
			if name := string(match[1]); !found[name] {
				found[name], queue = true, append(queue, name)
			}
		}
	}
	return found
}

func TestTheSurfaceOfTheSchemasIsKept(t *testing.T) {
	var facts []string
	sent := inRequests(t)
	for name, s := range definitions[shape](t) {
		facts = append(facts, name+" "+s.kind())
		for _, value := range s.Enum {
			facts = append(facts, fmt.Sprint(name, " = ", value))
		}
		for field, inner := range s.Properties {
			facts = append(facts, name+"."+field+" "+inner.kind())
			for _, value := range inner.Enum {
				facts = append(facts, fmt.Sprint(name, ".", field, " = ", value))
			}
		}
		// A reader relies on each required field, and a sender on there being no more of them.
		if sent[name] && s.Properties != nil {
			facts = append(facts, fmt.Sprint(name, " requires exactly ", slices.Sorted(slices.Values(s.Required))))
			continue
		}
		for _, field := range s.Required {
			facts = append(facts, name+" requires "+field)
		}
	}
	Keep(t, fixtures+"schemas.txt", facts)
}

func TestTheSurfaceOfOperationsIsKept(t *testing.T) {
	var facts []string
	for _, rule := range definitions[shape](t)["Request"].AllOf {
		if parameters := rule.Then.Properties["parameters"]; parameters.Ref != "" {
			for _, operation := range rule.If.Properties["operation"].Enum {
				facts = append(facts, fmt.Sprint(operation, " takes ", parameters.kind()))
			}
		}
	}
	Keep(t, fixtures+"operations.txt", facts)
}

var camel = regexp.MustCompile(`^[a-z][a-z0-9]*([A-Z][a-z0-9]+)*$`)

func TestEveryJSONFieldIsInLowerCamelCase(t *testing.T) {
	for name, s := range definitions[shape](t) {
		for field := range s.Properties {
			if !camel.MatchString(field) {
				t.Errorf("%s.%s", name, field)
			}
		}
	}
}
