package yamlfile

import (
	"bytes"
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// plainEscapes spell by number what the encoder spells with one of the oddEscapes.
var plainEscapes = strings.NewReplacer(`\\`, `\\`,
	`\0`, `\u0000`, `\a`, `\u0007`, `\b`, `\u0008`, `\v`, `\u000B`, `\f`, `\u000C`, `\e`, `\u001B`,
	`\N`, `\u0085`, `\_`, `\u00A0`, `\L`, `\u2028`, `\P`, `\u2029`)

// Encode writes a document with no escape that [Parse] would take for a slip.
func Encode(document *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	var written yaml.Node
	if err := cmp.Or(encoder.Encode(document), encoder.Close(), yaml.Unmarshal(out.Bytes(), &written)); err != nil {
		return nil, err
	}
	s := newSource(out.String())
	var text strings.Builder
	rest := s.text
	for _, node := range doubleQuoted(&written) {
		from := s.from(node)
		from = from[len(honestProperties.FindString(from)):]
		quoted := quotation.FindString(from)
		text.WriteString(rest[:len(rest)-len(from)] + plainEscapes.Replace(quoted))
		rest = from[len(quoted):]
	}
	return []byte(text.String() + rest), nil
}

// doubleQuoted gives such values in the order in which they stand.
func doubleQuoted(node *yaml.Node) (found []*yaml.Node) {
	if node.Style&yaml.DoubleQuotedStyle != 0 {
		return []*yaml.Node{node}
	}
	for _, child := range node.Content {
		found = append(found, doubleQuoted(child)...)
	}
	return found
}
