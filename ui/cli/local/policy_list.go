package local

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/mosaic-agents/mosaic/internal/config/yamlfile"
	"github.com/mosaic-agents/mosaic/schemas"
)

// SetList makes a list at the top of a file hold these items. Every other line stays as it is, and so do the comments
// of the items that stay.
func (p Policy) SetList(registry schemas.Registry, id schemas.ID, key string, items []string) error {
	path := p.File(registry, id)
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	edited, err := withList(string(content), key, items)
	if err != nil {
		return fmt.Errorf("%s: %w; correct it", path, err)
	}
	return WritePrivate(path, []byte(edited))
}

func withList(text, key string, items []string) (string, error) {
	_, fields, err := parseFields(text)
	if err != nil {
		return "", err
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	lines := strings.SplitAfter(text, "\n")
	from, to := linesOf(fields, key, lines)
	if part, err := rewriteList(strings.Join(lines[from:to], ""), key, items); err == nil {
		spliced := strings.Join(lines[:from], "") + part + strings.Join(lines[to:], "")
		_, fault := yamlfile.Parse([]byte(spliced))
		if fault == nil && fields.Style != yaml.FlowStyle && fields.Column == 1 {
			return spliced, nil
		}
	}
	return rewriteList(text, key, items) // the list's lines do not stand alone, as in JSON or with an alias
}

func parseFields(text string) (document, fields *yaml.Node, err error) {
	document = &yaml.Node{}
	if err := yaml.Unmarshal([]byte(cmp.Or(text, "{}")), document); err != nil {
		return nil, nil, err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, nil, errors.New("it has no keys")
	}
	if text == "" {
		document.Content[0].Style = 0
	}
	return document, document.Content[0], nil
}

func indexOfKey(fields *yaml.Node, key string) int {
	at := 0
	for at < len(fields.Content) && fields.Content[at].Value != key {
		at += 2
	}
	return at
}

// linesOf gives the lines of a key and its value, less the comments that follow. A missing key has none, at the end.
func linesOf(fields *yaml.Node, key string, lines []string) (from, to int) {
	at := indexOfKey(fields, key)
	to = len(lines)
	if at == len(fields.Content) {
		return to, to
	}
	if at+2 < len(fields.Content) {
		to = min(to, fields.Content[at+2].Line-1)
	}
	from = min(to, fields.Content[at].Line-1)
	for to > from {
		if line := strings.TrimSpace(lines[to-1]); line != "" && line[0] != '#' {
			break
		}
		to--
	}
	return from, to
}

func rewriteList(text, key string, items []string) (string, error) {
	document, fields, err := parseFields(text)
	if err != nil {
		return "", err
	}
	at := indexOfKey(fields, key)
	if at == len(fields.Content) {
		fields.Content = append(fields.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &yaml.Node{})
	}
	if len(items) == 0 && len(fields.Content) == 2 && !strings.Contains(text, "#") {
		return "", nil
	}
	list := fields.Content[at+1]
	if list.Kind != yaml.SequenceNode {
		*list = yaml.Node{Kind: yaml.SequenceNode, LineComment: list.LineComment}
	}
	isGone := func(old *yaml.Node) bool { return !slices.Contains(items, old.Value) }
	list.Content = slices.DeleteFunc(list.Content, isGone)
	for _, item := range items {
		if !slices.ContainsFunc(list.Content, func(old *yaml.Node) bool { return old.Value == item }) {
			list.Content = append(list.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: item})
		}
	}
	if name := fields.Content[at]; len(items) == 0 && name.LineComment != "" {
		// The encoder would put the empty list below the comment, where it is no value.
		list.LineComment = name.LineComment
		name.LineComment = ""
	}
	encoded, err := yamlfile.Encode(document)
	return string(encoded), err
}
