package setup

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/sandbox/toolchain"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
)

// What init derives from a repository is written as comments with this mark, which it then takes off unless the owner
// says otherwise. After that it is the owner's policy, and nothing in the repository changes it.
const suggestionMark = "#+ "

var suggestedLine = lazy.Regexp(`(?m)^` + regexp.QuoteMeta(suggestionMark))

func quoted(text string) string {
	encoded, _ := json.Marshal(strings.ToValidUTF8(text, "?")) // valid UTF-8 always can be
	return string(encoded)
}

func stackOf(ctx context.Context, c checkout.Checkout) (toolchain.Stack, error) {
	root, err := os.OpenRoot(c.Root)
	if err != nil {
		return toolchain.Stack{}, err
	}
	defer root.Close()
	tracked, err := c.Files().Tracked(ctx)
	return toolchain.Survey(ctx, root, tracked), err
}

// section explains a key, and gives what is suggested for it or else an example.
func section(explanation, key string, suggested []string, example ...string) string {
	mark := suggestionMark
	if len(suggested) == 0 {
		mark = "# "
		suggested = example
	}
	text := "\n# " + strings.ReplaceAll(explanation, "\n", "\n# ") + "\n" + mark + key + ":\n"
	for _, line := range suggested {
		text += mark + "  " + line + "\n"
	}
	return text
}

func listed(values []string) (lines []string) {
	for _, value := range values {
		lines = append(lines, "- "+quoted(value))
	}
	return lines
}

// plan is the projects of a checkout put together.
type plan struct {
	checks, installs, scripts, endpoints, path, packages []string
	env                                                  map[string]string
}

func planOf(projects []toolchain.Project) plan {
	all := plan{env: map[string]string{}}
	for _, p := range projects {
		add := func(to *[]string, script string, apart bool) {
			if script != "" && apart && p.Dir != "." {
				script = "(" + script + ")"
			}
			if script != "" {
				*to = append(*to, script)
			}
		}
		add(&all.checks, p.Check, false)
		add(&all.installs, p.Install, true)
		add(&all.scripts, p.Script, true)
		all.endpoints = values.Union(all.endpoints, p.Endpoints...)
		all.path = values.Union(all.path, p.Path...)
		if p.Packages != nil {
			all.packages = append(all.packages, "- "+packagesLine(*p.Packages))
		}
		for name, value := range p.Env {
			if earlier := all.env[name]; name == "PYTHONPATH" && earlier != "" {
				value = earlier + ":" + value
			}
			all.env[name] = value
		}
	}
	return all
}

func packagesLine(p schemas.Packages) string {
	line := "{kind: " + string(p.Kind)
	for _, field := range [][2]string{{"dir", string(p.Dir)}, {"from", string(p.From)}, {"into", string(p.Into)}} {
		if field[1] != "" {
			line += ", " + field[0] + ": " + quoted(field[1])
		}
	}
	return line + "}"
}

// stage writes the scripts of a stage so that the first to fail ends it.
func stage(key string, scripts []string) []string {
	if len(scripts) == 0 {
		return nil
	}
	return []string{key + ": " + quoted(strings.Join(scripts, " && "))}
}

func projectPolicy(project schemas.ID, stack toolchain.Stack) []byte {
	all := planOf(stack.Projects)
	setup := slices.Concat(stage("install", all.installs), stage("script", all.scripts))
	if all.endpoints != nil {
		setup = append(setup, "endpoints: ["+strings.Join(all.endpoints, ", ")+"]")
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(all.env)) {
		env = append(env, name+": "+quoted(all.env[name]))
	}
	text := "# How work in this project runs. An edit takes effect at `mosaic config apply`.\n" +
		"# Any lines that begin with #+ were detected and left off; `mosaic init --suggested` turns them on.\n" +
		fmt.Sprintf("sandbox: %[1]q\nsettings: %[1]q\n", project)
	text += section("For a task that names no check of its own.", "checks", listed(all.checks), "- make test")
	text += section("What the checkout has installed or names is brought from this machine, and no other package.",
		"packages", all.packages, "- {kind: npm, dir: web, from: /home/you/.npm}")
	text += section("Prepares each workspace, and each fresh copy before its checks. "+
		"install sees only lockfiles and manifests, and\n"+
		"is run once for each state of them. script sees every file, and is run every time. "+
		"Only they get these endpoints.\n"+
		"if-changed runs its first script only if the manifests differ from those that the packages were brought with.",
		"setup", setup, "install: npm ci", "script: npm run build", "endpoints: [npm]")
	text += section("Variables for every command. They are recorded, so keep secrets out.", "env", env, "APP_ENV: test")
	text += section("Folders that go first on the PATH.", "path", listed(all.path), "- /workspace/node_modules/.bin")
	text += section(
		"Git-ignored files to copy in from the checkout. The agent can read them, and they never enter a result.",
		"copy", nil, "- .env.test")
	text += "\n# Open to every command: HOST, HOST:PORT, or a set such as go, npm, pypi or cargo.\n# endpoints: [go]\n"
	return []byte(text)
}

func profileSuggestions(stack toolchain.Stack) string {
	var services []string
	for _, s := range stack.Services {
		services = append(services, fmt.Sprintf("- {name: %s, port: %d}", s.Name, s.Port))
	}
	text := section(
		"Servers that start, empty, inside a command's sandbox when it first connects. Docker cannot run there.",
		"services", services, "- {name: postgres, port: 5432}")
	text += section(
		"Ports of the sandbox's localhost that lead to a real server. Each use is recorded, and is never safe to repeat.",
		"forwards", nil, `- {port: 15432, to: "127.0.0.1:5432"}`)
	return text
}

// tell says what was detected, and what will not work.
func (o *policyWriter) tell(stack toolchain.Stack) {
	for _, p := range stack.Projects {
		found := p.Name
		if p.Dir != "." {
			found += " in " + inert.Line(p.Dir, 0)
		}
		if p.Check == "" {
			o.stderr.Line("Found %s, with no tests to run.", found)
		} else {
			o.stderr.Line("Found %s, checked by: %s", found, inert.Line(p.Check, 0))
		}
	}
	if endpoints := planOf(stack.Projects).endpoints; endpoints != nil {
		o.stderr.Line("Packages come from this machine. For any that it lacks, only the set-up may reach: %s.",
			strings.Join(endpoints, ", "))
	}
	for _, service := range stack.Services {
		o.stderr.Line("A command that connects to localhost:%d gets an empty %s.", service.Port, service.Name)
	}
	for _, warning := range stack.Warnings {
		o.stderr.Warn("%s", inert.Line(warning, 0))
	}
}

// takeSuggestions turns on what is marked in a project's two files, or says that it is there. It returns the
// definitions that it changed.
func (o *policyWriter) takeSuggestions(project schemas.ID, take bool) (changed []string, err error) {
	for _, registry := range []schemas.Registry{schemas.ProjectPolicies, schemas.SandboxProfiles} {
		path := o.policy.File(registry, project)
		content, err := os.ReadFile(path)
		switch {
		case err != nil:
			return nil, err
		case !suggestedLine().Match(content):
		case !take:
			o.stderr.Line("Suggestions for this checkout are marked #+ in %s; `mosaic init --suggested` turns them on.",
				path)
		default:
			if err := local.WritePrivate(path, suggestedLine().ReplaceAll(content, nil)); err != nil {
				return nil, err
			}
			o.stderr.Line("Turned on in %s.", path)
			changed = append(changed, string(registry)+"/"+string(project))
		}
	}
	return changed, nil
}
