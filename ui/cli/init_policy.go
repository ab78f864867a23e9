package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/internal/config/starter"
	"github.com/mosaic-agents/mosaic/sandbox/toolchain"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) policyFile(registry schemas.Registry, id schemas.ID) string {
	return filepath.Join(a.home.Policy(), string(registry), string(id)+".yaml")
}

// readPolicy reads a file as far as it can, to supply defaults. The daemon is the one that judges it.
func (a *app) readPolicy(registry schemas.Registry, id schemas.ID, into any) bool {
	var fields map[string]any
	content, err := os.ReadFile(a.policyFile(registry, id))
	if err != nil || yaml.Unmarshal(content, &fields) != nil {
		return false
	}
	encoded, err := json.Marshal(fields)
	return err == nil && json.Unmarshal(encoded, into) == nil
}

// setPolicy sets keys to values in a file, and keeps its other keys and its comments.
func (a *app) setPolicy(registry schemas.Registry, id schemas.ID, comment string, pairs ...any) error {
	path := a.policyFile(registry, id)
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return fmt.Errorf("%s: %w; correct or remove it", path, err)
	} else if len(document.Content) == 0 {
		document = yaml.Node{Kind: yaml.DocumentNode, HeadComment: comment, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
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
		if at >= len(fields.Content) {
			fields.Content = append(fields.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: pair[0].(string)}, &value)
		} else {
			value.LineComment, fields.Content[at+1] = fields.Content[at+1].LineComment, &value
		}
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := cmp.Or(encoder.Encode(&document), encoder.Close()); err != nil {
		return err
	}
	return writePolicyFile(path, out.Bytes())
}

func writePolicyFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(path, content, 0o600)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// accountName picks the provider's name, unless another project reaches a different server under it.
func (a *app) accountName(project schemas.ID, choice modelChoice) schemas.ID {
	name := cmp.Or(choice.settings.Account, choice.account.Provider)
	for n := 2; ; n++ {
		var taken schemas.Account
		if !a.readPolicy(schemas.Accounts, name, &taken) || taken.API == choice.account.API && taken.BaseURL == choice.account.BaseURL ||
			name == choice.settings.Account && !a.sharedAccount(name, project) {
			return name
		}
		name = schemas.ID(fmt.Sprintf("%s-%d", choice.account.Provider, n))
	}
}

func (a *app) sharedAccount(account, project schemas.ID) bool {
	files, _ := os.ReadDir(filepath.Join(a.home.Policy(), string(schemas.ModelSettings)))
	return slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		var settings schemas.Settings
		id := schemas.ID(strings.TrimSuffix(file.Name(), ".yaml"))
		return id != project && a.readPolicy(schemas.ModelSettings, id, &settings) && settings.Account == account
	})
}

// writePolicy writes the account and the model, and whichever other files are missing. It returns the
// definitions to publish: those that it wrote, and those that a new or lost journal lacks.
func (a *app) writePolicy(project schemas.ID, choice *modelChoice, status schemas.Status, stack toolchain.Stack) (names []string, err error) {
	account, id := choice.account, choice.settings.Account
	if choice.key != "" {
		if err := a.home.SetKey(id, choice.key); err != nil {
			return nil, err
		}
	}
	err = cmp.Or(
		a.setPolicy(schemas.Accounts, id, "A way to reach a provider. Its key is kept apart; `mosaic account set-key` replaces it.",
			"provider", account.Provider, "api", account.API, "baseUrl", account.BaseURL, "keyless", account.Keyless),
		a.setPolicy(schemas.ModelSettings, project, "The project's model. You may add thinking, contextWindow and maxTokens.", "account", id, "model", choice.settings.Model))
	published, unread := ask[schemas.Work](a, on(schemas.OpWorkRead, schemas.System()), schemas.ReadWork{View: schemas.ViewDefinitions})
	if err := cmp.Or(err, unread); err != nil {
		return nil, err
	}

	files := map[string]func() ([]byte, error){
		"projects/" + string(project) + ".yaml":  func() ([]byte, error) { return projectPolicy(project, stack), nil },
		"sandboxes/" + string(project) + ".yaml": func() ([]byte, error) { return append(a.sandboxProfile(status), profileSuggestions(stack)...), nil },
	}
	err = fs.WalkDir(starter.Policy(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = func() ([]byte, error) { return fs.ReadFile(starter.Policy(), name) }
		}
		return err
	})
	wanted := map[string]bool{"accounts/" + string(id): true, "settings/" + string(project): true}
	for name, render := range files {
		definition := strings.TrimSuffix(strings.Join(strings.Split(name, "/")[:2], "/"), ".yaml")
		if !slices.ContainsFunc(published.Definitions, func(ref schemas.RegistryRef) bool { return string(ref.Registry)+"/"+string(ref.ID) == definition }) {
			wanted[definition] = true
		}
		if path := filepath.Join(a.home.Policy(), name); err == nil && !exists(path) {
			var content []byte
			if content, err = render(); err == nil {
				wanted[definition], err = true, writePolicyFile(path, content)
			}
		}
	}
	return slices.Sorted(maps.Keys(wanted)), err
}

// sandboxProfile writes out the toolchains on the user's PATH, so that they can see and edit what is exposed.
func (a *app) sandboxProfile(status schemas.Status) []byte {
	var names []string
	sections, seen := map[string]string{}, map[string]bool{}
	add := func(section, key, line, toolchain string) {
		if !seen[section+key] {
			seen[section+key], sections[section] = true, sections[section]+fmt.Sprintf("  %s # %s\n", line, toolchain)
		}
	}
	for _, found := range toolchain.Detect(a.ctx) {
		names = append(names, strings.TrimSpace(found.Name+" "+found.Version))
		for _, mount := range found.Mounts {
			add("mounts", mount, "- "+quoted(mount), found.Name)
		}
		for _, dir := range found.Path {
			add("path", dir, "- "+quoted(dir), found.Name)
		}
		for _, name := range slices.Sorted(maps.Keys(found.Env)) {
			add("env", name, name+": "+quoted(found.Env[name]), found.Name)
		}
	}
	a.err.line("Toolchains for the sandbox: %s.", cmp.Or(strings.Join(names, ", "), "none beyond /usr"))

	profile := "# What a command sees of this machine: /usr, these mounts read-only, its workspace and a home folder\n" +
		"# of its own. An edit takes effect at `mosaic config apply`. To detect the toolchains again, remove\n# this file and run `mosaic init`.\n"
	for _, section := range []string{"mounts", "path", "env"} {
		if sections[section] != "" {
			profile += section + ":\n" + sections[section]
		}
	}
	profile += profileLimits
	if len(status.Unenforced) > 0 {
		waived := strings.Trim(strings.ReplaceAll(fmt.Sprint(status.Unenforced), " ", ", "), "[]")
		profile += "\n# This machine could not enforce these when the file was written. Wherever it can, it does.\nwaive: [" + waived + "]\n"
		a.err.styled(yellow, "This machine cannot enforce the ceiling on %s, so the profile waives it and each command's evidence says so. Fix: %s.", waived, status.Fix)
	}
	return []byte(profile)
}

const profileLimits = `
limits:
  time: 10m # for a command that names none, and so for each check
  maxTime: 2h
  memory: 4G
  processes: 2048 # threads count
  scratch: 2G # each of /tmp and /dev/shm
  output: 1M # kept of each stream: half from its start, half from its end

# An interrupted command that contacted nothing else needs no decision from you.
repeatable: [go, npm, pypi, cargo]
`
