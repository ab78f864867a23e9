package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"github.com/mosaic-agents/mosaic/internal/config/yamlfile"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Policy is the folder of policy files. An edit does nothing until the daemon publishes it.
type Policy struct{ Dir string }

// File is where a definition is kept.
func (p Policy) File(registry schemas.Registry, id schemas.ID) string {
	return filepath.Join(p.Dir, string(registry), string(id)+".yaml")
}

// IDs lists the definitions that have a file in a registry's folder.
func (p Policy) IDs(registry schemas.Registry) []schemas.ID {
	files, _ := os.ReadDir(filepath.Join(p.Dir, string(registry))) // a missing folder holds none
	var ids []schemas.ID
	for _, file := range files {
		ids = append(ids, schemas.ID(strings.TrimSuffix(file.Name(), ".yaml")))
	}
	return ids
}

// Read reads a file as far as it can, to supply defaults. The daemon is the one that judges it.
func (p Policy) Read(registry schemas.Registry, id schemas.ID, into any) bool {
	var fields map[string]any
	content, err := os.ReadFile(p.File(registry, id))
	if err != nil || yaml.Unmarshal(content, &fields) != nil {
		return false
	}
	encoded, err := json.Marshal(fields)
	return err == nil && json.Unmarshal(encoded, into) == nil
}

// Set sets keys to values in a file, and keeps its other keys and its comments.
// A nil value removes its key.
func (p Policy) Set(registry schemas.Registry, id schemas.ID, comment string, pairs ...any) error {
	path := p.File(registry, id)
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return fmt.Errorf("%s: %w; correct or remove it", path, err)
	} else if len(document.Content) == 0 {
		document = yaml.Node{
			Kind:        yaml.DocumentNode,
			HeadComment: comment,
			Content:     []*yaml.Node{{Kind: yaml.MappingNode}},
		}
	}
	fields := document.Content[0]
	for pair := range slices.Chunk(pairs, 2) {
		var value yaml.Node
		if err := value.Encode(pair[1]); err != nil {
			return err
		}
		at := 0
		for at < len(fields.Content) && fields.Content[at].Value != pair[0] {
			at += 2
		}
		switch {
		case pair[1] == nil:
			fields.Content = slices.Delete(fields.Content, at, min(at+2, len(fields.Content)))
		case at >= len(fields.Content):
			fields.Content = append(fields.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: pair[0].(string)}, &value)
		default:
			value.LineComment = fields.Content[at+1].LineComment
			fields.Content[at+1] = &value
		}
	}
	encoded, err := yamlfile.Encode(&document)
	if err != nil {
		return err
	}
	return WritePrivate(path, encoded)
}
