package cli

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/sandbox/toolchain"
	"github.com/mosaic-agents/mosaic/schemas"
)

// What init derives from a repository is written as comments with this mark, and takes effect only when the
// owner says so: nothing in a repository may widen its own grants.
const suggestionMark = "#+ "

var suggestedLine = lazy.Regexp(`(?m)^` + regexp.QuoteMeta(suggestionMark))

func quoted(text string) string {
	encoded, _ := json.Marshal(strings.ToValidUTF8(text, "?"))
	return string(encoded)
}

func (a *app) stackOf(c checkout.Checkout) (toolchain.Stack, error) {
	root, err := os.OpenRoot(c.Root)
	if err != nil {
		return toolchain.Stack{}, err
	}
	defer root.Close()
	return toolchain.Suggest(a.ctx, root.FS()), nil
}

// section explains a key, and gives what is suggested for it or else an example.
func section(explanation, key string, suggested []string, example ...string) string {
	mark := suggestionMark
	if len(suggested) == 0 {
		mark, suggested = "# ", example
	}
	return "\n# " + strings.ReplaceAll(explanation, "\n", "\n# ") + "\n" + mark + strings.Join(append([]string{key + ":"}, suggested...), "\n"+mark+"  ") + "\n"
}

func listed(values []string) (lines []string) {
	for _, value := range values {
		lines = append(lines, "- "+quoted(value))
	}
	return lines
}

func projectPolicy(project schemas.ID, stack toolchain.Stack) []byte {
	var setup, env []string
	if stack.Install != nil {
		setup = append(setup, "install: "+quoted(strings.Join(stack.Install, " && ")))
	}
	if stack.Script != nil {
		setup = append(setup, "script: "+quoted(strings.Join(stack.Script, " && ")))
	}
	if setup != nil {
		setup = append(setup, "endpoints: ["+strings.Join(stack.Endpoints, ", ")+"]")
	}
	for _, name := range slices.Sorted(maps.Keys(stack.Env)) {
		env = append(env, name+": "+quoted(stack.Env[name]))
	}
	return []byte("# How work in this project runs. An edit takes effect at `mosaic config apply`.\n" +
		"# Lines that begin with #+ were suggested by the checkout's files; `mosaic init --suggested` turns them on.\n" +
		fmt.Sprintf("sandbox: %[1]q\nsettings: %[1]q\n", project) +
		section("For a task that names no check of its own.", "checks", listed(stack.Checks), "- make test") +
		section("Prepares each workspace, and each fresh copy before its checks. install sees only lockfiles and manifests, and\n"+
			"is run once for each state of them. script sees every file, and is run every time. Only they get these endpoints.",
			"setup", setup, "install: npm ci", "script: npm run build", "endpoints: [npm]") +
		section("Variables for every command. They are recorded, so keep secrets out.", "env", env, "APP_ENV: test") +
		section("Folders that go first on the PATH.", "path", listed(stack.Path), "- /workspace/node_modules/.bin") +
		section("Git-ignored files to copy in from the checkout. The agent can read them, and they never enter a result.", "copy", nil, "- .env.test") +
		"\n# Open to every command: HOST, HOST:PORT, or a set such as go, npm, pypi or cargo.\n# endpoints: [go]\n")
}

func profileSuggestions(stack toolchain.Stack) string {
	var caches, services []string
	for _, c := range stack.Caches {
		line := "- {from: " + quoted(string(c.From)) + ", to: " + quoted(string(c.To))
		if c.Copy {
			line += ", copy: true"
		}
		if c.InstallOnly {
			line += ", installOnly: true"
		}
		caches = append(caches, line+"}")
	}
	for _, s := range stack.Services {
		services = append(services, fmt.Sprintf("- {name: %s, port: %d}", s.Name, s.Port))
	}
	return section("Package caches of this machine that seed the sandbox's own, so that private packages need no credential.\nCommands can read every package in them.",
		"caches", caches, "- {from: /home/you/.npm/_cacache/content-v2, to: .npm/_cacache/content-v2}") +
		section("Servers that start, empty, inside a command's sandbox when it first connects. Docker cannot run there.", "services", services, "- {name: postgres, port: 5432}") +
		section("Ports of the sandbox's localhost that lead to a real server. Each use is recorded, and is never safe to repeat.", "forwards", nil, `- {port: 15432, to: "127.0.0.1:5432"}`)
}

// takeSuggestions turns on what is marked in a project's two files if wanted, and otherwise says that it is
// there. It returns the definitions that it changed.
func (a *app) takeSuggestions(project schemas.ID, wanted bool) (changed []string, err error) {
	for _, registry := range []schemas.Registry{schemas.ProjectPolicies, schemas.SandboxProfiles} {
		path := a.policyFile(registry, project)
		content, err := os.ReadFile(path)
		switch {
		case err != nil:
			return nil, err
		case !suggestedLine().Match(content):
		case !wanted:
			a.err.line("Suggestions for this checkout are marked #+ in %s; `mosaic init --suggested` turns them on.", path)
		default:
			if err := writePolicyFile(path, suggestedLine().ReplaceAll(content, nil)); err != nil {
				return nil, err
			}
			a.err.line("Turned on the suggestions in %s.", path)
			changed = append(changed, string(registry)+"/"+string(project))
		}
	}
	return changed, nil
}
