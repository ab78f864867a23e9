package tools

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// fieldsOf gives the JSON of each field that is not empty.
func fieldsOf(server schemas.ToolServer) map[string]string {
	encoded, _ := json.Marshal(server, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // it has only text
	var members map[string]jsontext.Value
	_ = json.Unmarshal(encoded, &members) // it has just been encoded
	fields := map[string]string{}
	for key, value := range members {
		if !slices.Contains([]string{"[]", "{}"}, string(value)) {
			fields[key] = string(value)
		}
	}
	return fields
}

// nodeOf gives JSON that has only strings, lists and objects as YAML.
func nodeOf(value string, onOneLine bool) *yaml.Node {
	node := nextNode(jsontext.NewDecoder(bytes.NewBufferString(value)))
	if onOneLine {
		node.Style = yaml.FlowStyle
	}
	return node
}

func nextNode(from *jsontext.Decoder) *yaml.Node {
	token, _ := from.ReadToken() // the JSON is valid
	node := &yaml.Node{Kind: yaml.SequenceNode}
	switch token.Kind() {
	case '"':
		return textNode(token.String())
	case '{':
		node.Kind = yaml.MappingNode
	}
	for kind := from.PeekKind(); kind != ']' && kind != '}'; kind = from.PeekKind() {
		node.Content = append(node.Content, nextNode(from))
	}
	_, _ = from.ReadToken() // its end
	return node
}

var plainWord = lazy.Regexp(`^[A-Za-z/][\w./-]*$`)

// textNode uses only styles in which any text reads back as it was.
func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: yaml.DoubleQuotedStyle}
	switch {
	case plainWord().MatchString(text):
		node.Style = 0
	case inert.Line(text, 0) == text:
		node.Style = yaml.SingleQuotedStyle
	}
	return node
}
