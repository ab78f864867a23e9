// Package policyfiles reads and checks the reviewed policy folder. It publishes nothing. It is not API.
package policyfiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/schemas/strict"
)

// Name identifies a definition.
type Name struct {
	Registry schemas.Registry
	ID       schemas.ID
}

func (n Name) String() string { return string(n.Registry) + "/" + string(n.ID) }

// File is one definition in canonical form. Only an agent has texts.
type File struct {
	Content      jsontext.Value
	Soul         string
	Instructions []Instruction
	Skills       []Skill

	source *document // nil for one that came from the journal
}

// String renders all of a definition, so that two differ exactly when their renderings do.
func (f File) String() string {
	if f.Content == nil {
		return ""
	}
	content := f.Content.Clone()
	_ = errors.Join(content.Canonicalize(), content.Indent(jsontext.WithIndent("  "))) // it was validated
	parts := []string{string(content) + "\n"}
	if f.Soul != "" {
		parts = append(parts, "[SOUL.md]\n"+f.Soul)
	}
	for _, instruction := range f.Instructions {
		parts = append(parts, fmt.Sprintf("[instruction %s]\n%s", instruction.ID, instruction.Text))
	}
	for _, skill := range f.Skills {
		for _, name := range slices.Sorted(maps.Keys(skill.Files)) {
			parts = append(parts, fmt.Sprintf("[skill %s: %s]\n%s", skill.ID, name, skill.Files[name]))
		}
	}
	return strings.Join(parts, "\n")
}

// Digest fingerprints a definition with its texts.
func (f File) Digest() schemas.Digest {
	var subject any = f.Content
	if f.Soul != "" {
		subject = []any{f.Content, f.Soul, f.Instructions, f.Skills}
	}
	digest, _ := schemas.Fingerprint(subject) // it was validated
	return digest
}

// Set is a whole policy.
type Set map[Name]File

// Names lists the definitions in a fixed order.
func (s Set) Names() []Name {
	return slices.SortedFunc(maps.Keys(s), func(a, b Name) int { return cmp.Compare(a.String(), b.String()) })
}

// Loader reads one policy folder.
type Loader struct {
	Dir string
	// Expand turns a host or a named set into exact endpoints.
	Expand func(string) ([]string, error)
	// Private lists the folders that no sandbox profile may mount, in whole or as part of a larger one.
	Private []string
}

type reader func(Loader, schemas.ID, *document) (File, error)

var readers = map[schemas.Registry]reader{
	schemas.Accounts:        as(unchecked[schemas.Account]),
	schemas.Agents:          Loader.agent,
	schemas.CommandProfiles: as(checkCommand),
	schemas.ModelSettings:   as(unchecked[schemas.Settings]),
	schemas.Principals:      as(checkPrincipal),
	schemas.ProjectPolicies: as(checkProject),
	schemas.Roles:           as(unchecked[schemas.Role]),
	schemas.SandboxProfiles: as(checkSandbox),
	schemas.ToolServers:     as(checkServer),
}

func unchecked[T any](Loader, schemas.ID, T) error { return nil }

// as reads a document as a T, which check may then fault with a *strict.Error.
func as[T any](check func(Loader, schemas.ID, T) error) reader {
	return func(l Loader, id schemas.ID, d *document) (File, error) {
		content, err := strict.Decode[T](d.json)
		if err == nil {
			err = check(l, id, content)
		}
		if err != nil {
			return File{}, d.locate(err)
		}
		canonical, err := schemas.Canonical(content)
		return File{Content: canonical, source: d}, err
	}
}

// JSON reads one definition, named like roles/coder. It gives "" if that has no file.
func (l Loader) JSON(name string) (string, error) {
	set, err := l.Load([]string{name})
	registry, id, _ := strings.Cut(name, "/") // a name with no slash finds nothing
	return string(set[Name{schemas.Registry(registry), schemas.ID(id)}].Content), err
}

// Load reads the named definitions, or all if only is nil. Its error lists every faulty file, with the line.
func (l Loader) Load(only []string) (Set, error) {
	folders, err := os.ReadDir(l.Dir)
	if err != nil {
		return nil, fmt.Errorf("the policy folder cannot be read (%w); `mosaic init` makes one", err)
	}
	set := Set{}
	faults := []error{}
	for _, folder := range folders {
		registry := schemas.Registry(folder.Name())
		dir := filepath.Join(l.Dir, folder.Name())
		if ignored(folder.Name()) || filepath.Ext(dir) == ".md" {
			continue
		}
		if readers[registry] == nil {
			faults = append(faults, fmt.Errorf(
				"%s is none of the policy folders, which are %v", dir, slices.Sorted(maps.Keys(readers))))
			continue
		}
		entries, err := os.ReadDir(dir)
		faults = append(faults, err)
		for _, entry := range entries {
			name := Name{registry, schemas.ID(strings.TrimSuffix(strings.TrimSuffix(entry.Name(), ".yaml"), ".yml"))}
			selected := only == nil || slices.Contains(only, name.String())
			if !selected || ignored(entry.Name()) || filepath.Ext(entry.Name()) == ".md" {
				continue
			}
			if _, twice := set[name]; twice {
				faults = append(faults, fmt.Errorf("%s is defined by two files in %s; remove one", name, dir))
			}
			set[name], err = l.read(name, filepath.Join(dir, entry.Name()))
			faults = append(faults, err)
		}
	}
	return set, errors.Join(faults...)
}

// ignored picks out what editors and version control leave behind.
func ignored(name string) bool {
	hidden := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#")
	backup := strings.HasSuffix(name, "~") || strings.HasSuffix(name, ".bak")
	return hidden || backup
}

func (l Loader) read(name Name, path string) (File, error) {
	if name.Registry == schemas.Agents {
		path = filepath.Join(path, "agent.yaml")
	} else if filepath.Base(path) == string(name.ID) {
		return File{}, fmt.Errorf("%s: a policy file's name ends in .yaml", path)
	}
	if err := strict.Check(name.ID); err != nil {
		return File{}, fmt.Errorf("%s: the name %q %w", path, name.ID, err)
	}
	d, err := l.parse(path)
	if name.Registry == schemas.Agents && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		return File{}, fmt.Errorf("%s is missing; an agent is a folder with agent.yaml and SOUL.md", path)
	}
	if err != nil {
		return File{}, err
	}
	return readers[name.Registry](l, name.ID, d)
}
