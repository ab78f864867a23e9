package setup

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/config/starter"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/internal/outside/signin"
	"github.com/mosaic-agents/mosaic/sandbox/toolchain"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// policyWriter writes a project's policy files, and publishes them.
type policyWriter struct {
	stderr *output.Printer
	home   home.Home
	policy local.Policy
	api    client.Operations

	suggested, noSuggested bool
}

// publish writes the account and the model, and whichever other files are missing. It publishes what it wrote, and
// what a new or lost journal lacks.
func (o *policyWriter) publish(
	ctx context.Context, c checkout.Checkout, project schemas.ID, choice modelChoice, status schemas.Status,
) error {
	// Only a file that is missing is written, so the checkout is looked at only then.
	stack := sync.OnceValues(func() (toolchain.Stack, error) {
		stack, err := stackOf(ctx, c)
		o.tell(stack)
		return stack, err
	})
	_, unwritten := os.Stat(o.policy.File(schemas.ProjectPolicies, project))
	if err := o.writeModel(project, choice); err != nil {
		return err
	}
	files, err := starterFiles()
	if err != nil {
		return err
	}
	files["projects/"+string(project)+".yaml"] = func() ([]byte, error) {
		stack, err := stack()
		return projectPolicy(project, stack), err
	}
	files["sandboxes/"+string(project)+".yaml"] = func() ([]byte, error) {
		stack, err := stack()
		return []byte(o.sandboxProfile(ctx, stack.Tools, status) + profileSuggestions(stack)), err
	}
	unpublished, err := o.writeMissing(ctx, files)
	if err != nil {
		return err
	}
	taken, err := o.takeSuggestions(project, o.suggested || unwritten != nil && !o.noSuggested)
	if err != nil {
		return err
	}
	model := []string{"accounts/" + string(choice.settings.Account), "settings/" + string(project)}
	names := slices.Concat(model, unpublished, taken)
	slices.Sort(names)
	_, err = o.api.ApplyConfig(ctx, client.In(schemas.System()), schemas.ApplyConfig{Only: slices.Compact(names)})
	return err
}

func (o *policyWriter) writeModel(project schemas.ID, choice modelChoice) error {
	id := choice.settings.Account
	if choice.key != "" {
		if err := o.home.SetKey(id, choice.key); err != nil {
			return err
		}
	}
	const aboutAccount = "A way to reach a provider. Its key is kept apart; `mosaic account set-key` replaces it."
	about, credential, value := aboutAccount, "keyless", choice.account.Keyless
	if choice.account.SignIn {
		about, credential, value = "Your ChatGPT plan. `"+signin.Login+"` signs in.", "signIn", true
	}
	err := o.policy.Set(schemas.Accounts, id, about,
		"provider", choice.account.Provider,
		"api", choice.account.API,
		"baseUrl", choice.account.BaseURL,
		credential, value)
	if err != nil {
		return err
	}
	const aboutModel = "The project's model. You may add thinking, contextWindow and maxTokens."
	var window, vision any
	if choice.settings.Vision {
		vision = true
	}
	if choice.settings.ContextWindow > 0 {
		window = choice.settings.ContextWindow
	}
	fields := []any{"account", id, "model", choice.settings.Model, "contextWindow", window, "vision", vision}
	if !choice.account.SignIn {
		fields = append(fields, "forOthers", nil) // it means something only on a plan
	}
	return o.policy.Set(schemas.ModelSettings, project, aboutModel, fields...)
}

// policyFiles has a function that makes each file, by its path in the policy folder.
type policyFiles map[string]func() ([]byte, error)

func starterFiles() (policyFiles, error) {
	files := policyFiles{}
	err := fs.WalkDir(starter.Policy(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = func() ([]byte, error) { return fs.ReadFile(starter.Policy(), name) }
		}
		return err
	})
	return files, err
}

// writeMissing writes the files that are not there. It returns their definitions, and those that are not published.
func (o *policyWriter) writeMissing(ctx context.Context, files policyFiles) (names []string, err error) {
	definitions, err := o.api.ReadDefinitions(ctx, client.In(schemas.System()), schemas.ReadWork{})
	if err != nil {
		return nil, err
	}
	published := map[string]bool{}
	for _, ref := range definitions {
		published[string(ref.Registry)+"/"+string(ref.ID)] = true
	}
	for name, render := range files {
		definition := strings.TrimSuffix(strings.Join(strings.Split(name, "/")[:2], "/"), ".yaml")
		path := filepath.Join(o.policy.Dir, name)
		_, missing := os.Stat(path)
		if missing != nil || !published[definition] {
			names = append(names, definition)
		}
		if missing == nil {
			continue
		}
		content, err := render()
		if err != nil {
			return nil, err
		}
		if err := local.WritePrivate(path, content); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// sandboxProfile writes out the toolchains on the user's PATH, so that they can see and edit what is exposed.
func (o *policyWriter) sandboxProfile(ctx context.Context, own []toolchain.Found, status schemas.Status) string {
	var names []string
	sections := map[string]string{}
	seen := map[string]bool{}
	add := func(section, key, line, toolchain string) {
		if !seen[section+key] {
			seen[section+key] = true
			sections[section] += fmt.Sprintf("  %s # %s\n", line, toolchain)
		}
	}
	for _, found := range slices.Concat(toolchain.Detect(ctx), own) {
		if !seen[found.Name] {
			seen[found.Name] = true
			names = append(names, strings.TrimSpace(found.Name+" "+found.Version))
		}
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
	o.stderr.Line("Toolchains for the sandbox: %s.", cmp.Or(strings.Join(names, ", "), "none beyond /usr"))

	profile := "# What a command sees of this machine: /usr, these mounts read-only, " +
		"its workspace and a home folder\n" +
		"# of its own. An edit takes effect at `mosaic config apply`. To detect the toolchains again, remove\n" +
		"# this file and run `mosaic init`.\n"
	for _, section := range []string{"mounts", "path", "env"} {
		if sections[section] != "" {
			profile += section + ":\n" + sections[section]
		}
	}
	profile += profileLimits
	if len(status.Unenforced) > 0 {
		waived := output.Join(status.Unenforced, ", ")
		profile += "\n# This machine could not enforce these when the file was written. Wherever it can, it does.\n"
		profile += "waive: [" + waived + "]\n"
		o.stderr.Warn("This machine cannot enforce the ceiling on %s, "+
			"so the profile waives it and each command's evidence says so. Fix: %s.", waived, status.Fix)
	}
	return profile
}

const profileLimits = `
limits:
  time: 10m # for a command that names none, and so for each check
  maxTime: 2h
  memory: 4G
  processes: 2048 # threads count
  scratch: 2G # each of /tmp and /dev/shm
  disk: 20G # that one command may write to its workspace and home
  output: 1M # kept of each stream: half from its start, half from its end

# An interrupted command that contacted nothing else needs no decision from you.
repeatable: [go, npm, pypi, cargo, maven]
`
