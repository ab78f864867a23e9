package e2e

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/mosaic-agents/mosaic/dev/manual"
	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// unrun turns a command that a test cannot run into one that does nothing.
const unrun = ": "

// reader is someone in the middle of a page. It returns pairs: a sample on the page, and what stands in for it.
type reader func(r *rig) (standIns []string)

var readers = map[string]reader{
	"tasks": func(r *rig) []string {
		return []string{
			"OPENAI_API_KEY", "SCRIPTED_KEY --base-url " + r.model.URL + "/v1", "http://localhost:11434", r.model.URL,
		}
	},
	"unattended": func(*rig) []string { return nil },
	"landing":    func(r *rig) []string { return []string{"3f2a", r.run(0, "mend the greeting").ID.Short()} },
	"steps": func(r *rig) []string {
		return []string{"3f2a", r.run(0, "mend the greeting").ID.Short(), "src/parse.go", "greet.sh"}
	},
	"conversations": func(r *rig) []string {
		r.ok("registration grant reviewer --role reviewer")
		r.ok("registration grant reviewer --role reviewer --workspace main")
		return []string{
			"coder  ", "coder -p hello ", "--write", "--write -p hello",
		} // one turn in place of the terminal
	},
	"console": func(r *rig) []string {
		return []string{
			"3f2a", r.run(0, "mend the greeting").ID.Short(), "ssh ", unrun, "temporal workflow list",
			`test -n "$TEMPORAL_ADDRESS"`,
		}
	},
	"notifications": func(r *rig) []string {
		local := " --url " + r.model.URL
		r.Env = append(r.Env, "BOT_TOKEN=123456:scripted", "MAIL_PASSWORD=scripted")
		return []string{
			"my-secret-topic", "my-secret-topic" + local, "BOT_TOKEN", "BOT_TOKEN" + local,
			"smtp://mail.example.com:587", strings.Replace(r.model.URL, "http", "smtp", 1), "https://example.com",
			r.model.URL, "mosaic notify test", unrun,
		}
	},
	"permissions": func(r *rig) []string {
		for _, agent := range []string{"writer", "planner"} {
			r.write("policy/agents/"+agent+"/agent.yaml", "ceiling: contributor\n")
			r.write("policy/agents/"+agent+"/SOUL.md", "You write.\n")
		}
		r.ok("config apply")
		r.ok("registration grant writer --role contributor")
		task := r.run(0, "mend the greeting", "--agent", "writer").ID.Short()
		r.exits(3, words("explain file.read --agent planner --task", task), "assignment create "+task+" --agent planner")
		return []string{"3f2a", task}
	},
	"recovery": func(r *rig) []string {
		server := newCounter(r.t)
		task := r.detach("deploy with: "+server.fetch()+"; touch half-done; sleep 600", "--allow-net", server.endpoint())
		r.appears("half-done")
		r.Kill()
		return []string{"3f2a", task, "9c1e", r.wait(4, task).Run.BlockedBy.Short()}
	},
	"format": func(r *rig) []string { return []string{"~/", r.Dir + "/"} },
}

var deployment = regexp.MustCompile(`deploy with: (.*)`)

// obliging runs the command that a task spells out, and otherwise mends the greeting.
func obliging(_ context.Context, request scripted.Request) scripted.Reply {
	if request.Turn() > 0 {
		return scripted.Say("Done.")
	} else if asked := deployment.FindStringSubmatch(request.Last().Text); asked != nil {
		return scripted.Bash(asked[1])
	}
	return scripted.Bash("sed -i s/Helo/Hello/ greet.sh")
}

func TestTheCommandsOnEachPageRun(t *testing.T) {
	t.Parallel()
	shop := files{
		"Makefile":    ".PHONY: docs\ntest:\n\tsh test.sh\ndocs:\n",
		"TODO.md":     "- [ ] mend the greeting\n",
		"docs/api.md": "# API\n",
	}
	maps.Copy(shop, greeter)
	for page, prepare := range readers {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			r := ready(t, shop, obliging)
			r.Env = append(r.Env, "XDG_CONFIG_HOME="+r.Dir, "DISPLAY=", "WAYLAND_DISPLAY=")
			script, standIns := manual.Read(t, "../../docs/"+page+".md").Script(t, ""), prepare(r)
			for i := 0; i < len(standIns); i += 2 {
				mentions(t, script, standIns[i])
			}
			if !t.Failed() { // or an address on the page might be reached
				r.sh(manual.Strictly(strings.NewReplacer(standIns...).Replace(script)))
			}
		})
	}
}

var samplePath = regexp.MustCompile(`^# (?:policy/)?([\w/-]+\.yaml)`)

func TestThePolicySamplesOnEachPageAreValid(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, nil)
	r.ok(
		"init --project shop --provider anthropic --model claude-haiku-4-5 --api-key-env SCRIPTED_KEY --base-url",
		r.model.URL)
	for path, text := range map[string]string{
		"settings/spare.yaml":                     "account: anthropic\nmodel: spare\n",
		"settings/small-model.yaml":               "account: anthropic\nmodel: small\n",
		"agents/writer/agent.yaml":                "ceiling: reader\n",
		"agents/writer/SOUL.md":                   "You write.\n",
		"agents/writer/style.md":                  "Be brief.\n",
		"agents/writer/skills/changelog/SKILL.md": "---\nname: changelog\ndescription: Keeps the changelog.\n---\nAdd a line.\n",
	} {
		r.write("policy/"+path, text)
	}
	samples := 0
	for _, page := range manual.All(t, "../..") {
		before := samples
		for _, sample := range page.Samples {
			if path := samplePath.FindStringSubmatch(sample); path != nil && path[1] != "config.yaml" {
				// A sample may show only some keys of a file that init wrote.
				keys := map[string]any{}
				written, _ := os.ReadFile(filepath.Join(r.Paths().Policy(), path[1]))
				check(t, errors.Join(yaml.Unmarshal(written, &keys), yaml.Unmarshal([]byte(sample), &keys)))
				merged, err := yaml.Marshal(keys)
				check(t, err)
				r.write("policy/"+path[1], string(merged))
				samples++
			}
		}
		if samples > before {
			r.sh("mosaicd check")
		}
	}
	if samples < 8 {
		t.Errorf("found only %d samples", samples)
	}
}
