package policyfiles

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

const pinned = "tools: [{name: look, parameters: '{}'}]\n"

func TestAServersFileIsReadWithItsWordsAsText(t *testing.T) {
	loader := folder(t, files{
		"mcp/notes.yaml": "command: [serve, 8080, true]\nendpoints: [a.example]\nrepeatable: [look]\n" + pinned,
	})
	server, err := loader.Server("notes")
	got := fmt.Sprint(server.Command, server.Endpoints, server.Repeatable, err)
	if got != "[serve 8080 true] [a.example:443] [look] <nil>" {
		t.Error(got)
	}
	if _, err := loader.Server("none"); !strings.Contains(fmt.Sprint(err), "there is no mcp/none.yaml") {
		t.Error(err)
	}
}

func TestAFaultAboutAServerNamesItsLine(t *testing.T) {
	const local, remote, project = "command: [serve]\n", "url: https://a.example\n", "sandbox: plain\nsettings: small\n"
	for _, c := range []struct{ file, content, says string }{
		{"mcp/a.yaml", "timeout: 1m\n", "needs a command or a url"},
		{"mcp/a.yaml", local + remote, "a.yaml:2: at /url: a server has a command or a url, not both"},
		{"mcp/a.yaml", "command: ['']\n", "name the program"},
		{"mcp/a.yaml", local + "mounts: [$HOME/data]\n", "Mosaic's own"},
		{"mcp/a.yaml", local + "mounts: [/run]\n", "runtime state"},
		{"mcp/a.yaml", local + "env: {'A B': c}\n", "not a valid environment variable"},
		{"mcp/a.yaml", remote + "env: {A: b}\n", "/env: is for a server with a command"},
		{"mcp/a.yaml", remote + "mounts: [/opt]\n", "/mounts: is for a server with a command"},
		{"mcp/a.yaml", remote + "endpoints: [a.example]\n", "/endpoints: is for a server with a command"},
		{"mcp/a.yaml", remote + "workspace: read\n", "/workspace: is for a server with a command"},
		{"mcp/a.yaml", remote + pinned + "repeatable: [other]\n", "not among the pinned tools"},
		{"mcp/a.yaml", remote + "tools: [{name: a, parameters: '[]'}]\n", "not a JSON object"},
		{"mcp/a.yaml", remote + "tools: [{name: a, parameters: '{}'}, {name: a, parameters: '{}'}]\n", "pinned twice"},
		{"projects/shop.yaml", project + "mcp: [notes, none]\n", "shop.yaml:3: at /mcp: there is no mcp/none.yaml"},
		{"roles/a.yaml", noGrant + "tools: ['*']\n", "must be SERVER/TOOL or SERVER/*"},
		{"roles/a.yaml", noGrant + "tools: [none/*]\n", "there is no mcp/none.yaml"},
		{"roles/a.yaml", noGrant + "tools: [notes/*, notes/look, notes/other]\n", `pins no tool "other"`},
	} {
		set, err := folder(t, files{"mcp/notes.yaml": local + pinned, c.file: c.content}).Load(nil)
		if err := cmp.Or(err, set.Check()); !strings.Contains(fmt.Sprint(err), c.says) {
			t.Errorf("%q: got %v, want %s", c.content, err, c.says)
		}
	}
}
